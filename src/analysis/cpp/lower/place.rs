//! Places in memory: where an index leads, and what is done there.

use ruff_text_size::TextRange;

use super::Lowering;
use super::builtin::axis_named;
use super::scope::Binding;
use crate::analysis::cpp::model::{
    Access, Detail, EventKind, Index, Memory, Operation, Pointer, Sources, Spread, Storage,
    Symbols, Traits, Type, Usage, Value, VariableId,
};
use crate::analysis::cpp::syntax::{Expr, ExprKind, Name};

/// A pointer and the indices that pick an element. There are none for `*p`, or for a shared scalar.
struct Place<'a> {
    pointer: Value<'a>,
    pointer_range: TextRange,
    indices: Vec<Index<'a>>,
}

impl<'a> Lowering<'_, 'a> {
    /// `a[i][j]` or `*p`, or one field of that.
    pub(super) fn element(
        &mut self,
        node: &'a Expr<'a>,
        usage: Usage,
        field: Option<&'a Name<'a>>,
    ) -> Value<'a> {
        let mut base = node;
        let mut subscripts = Vec::new();
        if let ExprKind::Unary { operand, .. } = node.kind {
            base = operand;
        } else {
            while let ExprKind::Index { base: inner, index } = base.kind {
                subscripts.push(index);
                base = inner;
            }
        }
        let mut place = Place {
            pointer: self.read(base),
            pointer_range: base.range,
            indices: Vec::new(),
        };
        while let Some(subscript) = subscripts.pop() {
            // Indices beyond an array's own apply to its element: a pointer, or a vector.
            if place.indices.len() == place.pointer.pointer().rank.max(1) {
                let pointer_range = place.pointer_range;
                // A store to one part of a vector would otherwise go unseen.
                self.escape(&place.pointer);
                place = Place {
                    pointer: self.access(node, place, Usage::Read, None),
                    pointer_range,
                    indices: Vec::new(),
                };
            }
            place.indices.push(Index {
                value: self.read(subscript),
                range: subscript.range,
            });
        }
        self.access(node, place, usage, field)
    }

    /// A use of a scalar in memory that threads share, or of what a pointer points to.
    pub(super) fn whole_cell(
        &mut self,
        node: &'a Expr<'a>,
        pointer: Value<'a>,
        usage: Usage,
    ) -> Value<'a> {
        self.access(node, Place::behind(pointer, node), usage, None)
    }

    fn access(
        &mut self,
        node: &'a Expr<'a>,
        place: Place<'a>,
        mut usage: Usage,
        field: Option<&'a Name<'a>>,
    ) -> Value<'a> {
        let mut address = self.address(&place);
        let mut ty = place.pointer.ty;
        for _ in 0..place.indices.len().max(1) {
            ty = ty.and_then(Type::element);
        }
        if let Some(field) = field {
            // The field may be an array, through which the memory is reached unseen.
            self.escape(&address);
            ty = self.field_type(ty, field);
        }
        // A row of an array is an address, and nothing is read to get it.
        if address.pointer().rank > 0 {
            usage = Usage::Address;
            address.ty = ty;
        } else {
            address.ty = ty.map(|ty| ty.behind(1));
        }

        let result = match (usage, field) {
            (Usage::Address, None) => address.clone(),
            (Usage::Address, Some(field)) => {
                let memory = address.pointer().memory;
                let inside = self.body.symbols.function_of(field.text, &[&address]);
                inside.typed(address.ty).pointing(Pointer {
                    memory,
                    ..Pointer::default()
                })
            }
            _ => self.load(&address, field).typed(ty),
        };
        if !matches!(usage, Usage::Read | Usage::Address) {
            self.stores += 1;
        }
        let access = Access {
            usage,
            pointer: place.pointer,
            pointer_range: place.pointer_range,
            indices: place.indices,
            address,
            field: field.map(|field| field.text),
            value: if usage == Usage::Read {
                Some(result.clone())
            } else {
                None
            },
        };
        self.emit(EventKind::Access(Box::new(access)), node.range, node.marks);
        result
    }

    fn address(&mut self, place: &Place<'a>) -> Value<'a> {
        let mut pointer = place.pointer.pointer();
        let mut address = place.pointer.clone();
        // `*rows` is `rows[0]`.
        if place.indices.is_empty() {
            pointer.rank = pointer.rank.saturating_sub(1);
        }
        for index in &place.indices {
            pointer.rank = pointer.rank.saturating_sub(1);
            let offset = self.scale(&index.value, pointer);
            address = self.body.symbols.binary(&address, "+", &offset);
        }
        Value {
            detail: Detail::Pointer(pointer),
            ..address
        }
    }

    /// An index times the size of the dimensions that are left after it.
    fn scale(&mut self, index: &Value<'a>, pointer: Pointer<'a>) -> Value<'a> {
        let mut offset = index.clone();
        let Some(array) = pointer.base else {
            return offset;
        };
        let sizes = &self.body.variables[array.0].sizes;
        for size in &sizes[sizes.len().saturating_sub(pointer.rank)..] {
            // What a size was computed from says nothing about the index.
            let size = match size {
                Some(size) => Value {
                    sources: Sources::empty(),
                    ..size.clone()
                },
                None => self.body.symbols.opaque(),
            };
            offset = self.body.symbols.binary(&offset, "*", &size);
        }
        offset
    }

    fn load(&mut self, address: &Value<'a>, field: Option<&'a Name<'a>>) -> Value<'a> {
        // What was loaded is no product or quotient, however its address came about.
        let inherited = Sources::THREAD_X
            | Sources::BLOCK_INDEX
            | Sources::COUNTER
            | Sources::CHANGING
            | Sources::OPAQUE;
        let mut sources = address.sources & inherited | Sources::DATA | Sources::LOAD;
        // An entry of a constexpr table, at a constant index, is itself a constant.
        let is_shared = matches!(
            self.body.storage_behind(address),
            Some(Storage::Shared | Storage::Device)
        );
        if is_shared || address.has(Sources::RUN_TIME) {
            sources |= Sources::RUN_TIME;
        }
        // A thread's own array holds whatever that thread put there.
        let spread = match self.body.storage_behind(address) {
            Some(Storage::Local) => Spread::Unknown,
            _ => address.spread,
        };
        let symbols = &mut self.body.symbols;
        // Two reads of one address with no store between give one value.
        let whole = symbols.apply(
            Operation::Load(self.stores),
            &[address],
            Traits::new(spread, sources),
        );
        match field {
            Some(field) => self.member_of(&whole, field),
            None => whole,
        }
    }

    pub(super) fn member(
        &mut self,
        node: &'a Expr<'a>,
        object: &'a Expr<'a>,
        name: &'a Name<'a>,
        usage: Usage,
    ) -> Value<'a> {
        if let Some(word) = object.as_word() {
            if let Some(value) = self.thread_member(word, name.text) {
                return value;
            }
            match self.block_member(Some(word), name.text) {
                // A local variable hides a block's instance name.
                _ if self.scopes.get(word).is_some() => {}
                Some(Binding::Variable(member)) => return self.variable(node, member, usage),
                _ => {}
            }
        }
        match object.kind {
            ExprKind::Index { .. } | ExprKind::Unary { operator: "*", .. } => {
                return self.element(object, usage, Some(name));
            }
            ExprKind::Name(variable) => {
                if let Some(Binding::Variable(id)) = self.binding(variable)
                    && self.body[id].is_cell()
                {
                    self.body.variables[id.0].is_used = true;
                    let place = Place::behind(self.values[id.0].clone(), object);
                    return self.access(node, place, usage, Some(name));
                }
            }
            _ => {}
        }

        let owner = self.evaluate(object, usage);
        if let (Detail::Sizes(sizes), Some(axis)) = (&owner.detail, axis_named(name.text)) {
            return sizes[axis].clone().typed(Some(Type::UNSIGNED));
        }
        if let Some(owner) = owner.ty {
            self.emit(
                EventKind::Member {
                    owner,
                    name: name.text,
                },
                node.range,
                node.marks,
            );
        }
        let ty = match usage {
            Usage::Address => self
                .field_type(owner.ty.and_then(Type::pointee), name)
                .map(|ty| ty.behind(1)),
            _ => self.field_type(owner.ty, name),
        };
        self.member_of(&owner, name).typed(ty)
    }

    fn member_of(&mut self, owner: &Value<'a>, name: &'a Name<'a>) -> Value<'a> {
        let mut traits = Symbols::inherited(&[owner]);
        // It may be a constant of the class, whatever object it is reached through.
        traits.sources |= Sources::OPAQUE;
        // Only some members of what was built from the thread's index need depend on it.
        if owner.spread == Spread::PerThread && !owner.has(Sources::LOAD) {
            traits = Traits::new(Spread::Unknown, traits.sources);
        }
        self.body
            .symbols
            .apply(Operation::Member(name.text), &[owner], traits)
    }

    /// The address of one of the thread's own scalars, through which it may change at any time.
    pub(super) fn address_of_own(&mut self, node: &'a Expr<'a>, id: VariableId) -> Value<'a> {
        let variable = &self.body[id];
        let ty = variable.ty.map(|ty| ty.behind(1));
        // This tells which way a copy to `&result` goes.
        let is_on_host = variable.storage == Storage::Local && !self.context.is_device;
        if self.assignable_in(node).is_some() {
            self.forget(id);
            self.body.variables[id.0].escapes = true;
        }
        self.body.symbols.opaque().typed(ty).pointing(Pointer {
            memory: if is_on_host { Some(Memory::Host) } else { None },
            ..Pointer::default()
        })
    }
}

impl<'a> Place<'a> {
    fn behind(pointer: Value<'a>, node: &Expr) -> Self {
        Self {
            pointer,
            pointer_range: node.range,
            indices: Vec::new(),
        }
    }
}
