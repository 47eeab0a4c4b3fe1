//! What stands before a declared name: qualifiers, attributes and a type.

use super::Parser;
use super::name::Place;
use crate::analysis::cpp::syntax::token::{Marks, is_capitals};
use crate::analysis::cpp::syntax::tree::{Expr, Name, Qualifiers, Setting, TypeName};

/// How many names and macros may stand before a declarator. Without it, each entry of a long list
/// of macros would read all those after it.
const WORD_LIMIT: usize = 12;

/// What a declaration says of all the names in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Specifiers<'a> {
    pub qualifiers: Qualifiers,
    pub type_name: Option<Name<'a>>,
    pub alignment: Option<&'a Expr<'a>>,
    pub layout: &'a [Setting<'a>],
}

impl<'a> Parser<'a> {
    /// Reads up to the first declarator. A lone name is taken for the type.
    pub(super) fn specifiers(&mut self) -> Specifiers<'a> {
        let mut specifiers = Specifiers::default();
        for _ in 0..WORD_LIMIT {
            self.qualifiers(&mut specifiers);
            let start = self.position;
            if self.at_definition() {
                return specifiers;
            }
            if matches!(
                self.peek().text,
                "typename" | "struct" | "class" | "union" | "enum"
            ) {
                self.advance();
                continue;
            }
            if self.skip_macro_with_arguments() {
                specifiers.qualifiers |= Qualifiers::UNKNOWN;
                continue;
            }
            let is_builtin = is_builtin_type(self.peek().text);
            let Some(name) = self.attempt(Self::type_name_part) else {
                return specifiers;
            };
            let Some(earlier) = specifiers.type_name else {
                specifiers.type_name = Some(name);
                continue;
            };
            if !is_builtin && !self.at_more_of_declaration() {
                self.position = start;
                return specifiers;
            }
            // A declaration has one type, so one of the two names is a macro.
            specifiers.qualifiers |= Qualifiers::UNKNOWN;
            if is_capitals(earlier.text) || !is_capitals(name.text) {
                specifiers.type_name = Some(name);
            }
        }
        // This is a list of macros, and no declaration.
        Specifiers::default()
    }

    fn type_name_part(&mut self) -> Option<Name<'a>> {
        let start = self.position;
        while is_builtin_type(self.peek().text) {
            self.advance();
        }
        if self.position > start {
            let text = super::super::spell(self.arena, self.since(start));
            return Some(Name {
                text,
                last: text,
                range: self.range_since(start),
                ..Name::of(self.token_at(start))
            });
        }
        if !self.at_name() || self.at("operator") {
            return None;
        }
        self.name(Place::Type)
    }

    /// Whether a declared name is still to come.
    pub(super) fn at_more_of_declaration(&self) -> bool {
        match self.peek().text {
            "*" | "&" | "&&" => true,
            // These follow the name.
            "__attribute__" | "__align__" | "alignas" => false,
            _ => self.peek().is_word() && self.at_name(),
        }
    }

    /// Steps over `LAUNCH_BOUNDS(256)` before the rest of a declaration.
    fn skip_macro_with_arguments(&mut self) -> bool {
        let word = self.peek();
        let is_macro = word.marks.contains(Marks::UNEXPANDED) || is_capitals(word.text);
        if self.ahead(1).text != "(" || !word.is_word() || !is_macro {
            return false;
        }
        let Some(close) = self.closing(self.position + 1) else {
            return false;
        };
        // A function may be named in capitals too, and these words follow its parameters.
        let next = self.token_at(close + 1);
        if !next.is_word() || matches!(next.text, "const" | "noexcept" | "override") {
            return false;
        }
        self.position = close + 1;
        true
    }

    /// Reads any qualifiers and attributes at the cursor.
    pub(super) fn qualifiers(&mut self, specifiers: &mut Specifiers<'a>) {
        loop {
            if let Some(qualifier) = self.qualifier() {
                specifiers.qualifiers |= qualifier;
                self.advance();
            } else if self
                .attempt(|parser| parser.attribute(specifiers))
                .is_none()
            {
                return;
            }
        }
    }

    fn qualifier(&self) -> Option<Qualifiers> {
        let word = self.peek().text;
        if self.grammar.is_glsl
            && self.ahead(1).is_word()
            && let Some(qualifier) = glsl_qualifier(word)
        {
            return Some(qualifier);
        }
        Some(match word {
            "const" => Qualifiers::CONST,
            "constexpr" | "consteval" => Qualifiers::CONST | Qualifiers::CONSTEXPR,
            "static" | "thread_local" => Qualifiers::STATIC,
            "extern" => Qualifiers::EXTERN,
            "volatile" => Qualifiers::VOLATILE,
            "typedef" => Qualifiers::TYPE,
            "__global__" => Qualifiers::GLOBAL,
            "__device__" => Qualifiers::DEVICE,
            "__host__" => Qualifiers::HOST,
            "__shared__" => Qualifiers::SHARED,
            "__constant__" | "__managed__" => Qualifiers::DEVICE_MEMORY,
            "inline" | "__inline" | "__inline__" | "__forceinline" | "__forceinline__"
            | "__noinline__" | "__restrict" | "__restrict__" | "__grid_constant__" | "register"
            | "mutable" | "virtual" | "explicit" | "friend" | "constinit" | "__extension__" => {
                Qualifiers::empty()
            }
            _ => return None,
        })
    }

    fn attribute(&mut self, specifiers: &mut Specifiers<'a>) -> Option<()> {
        if self.at("[") && self.ahead(1).text == "[" {
            return self.attribute_list(specifiers);
        }
        if self.ahead(1).text != "(" {
            return None;
        }
        match self.advance().text {
            "alignas" | "__align__" => self.alignment(specifiers),
            "__attribute__" | "__attribute" | "__declspec" => self.attribute_list(specifiers)?,
            "__launch_bounds__" | "__cluster_dims__" | "__maxnreg__" | "__pragma" => {
                self.skip_brackets()?;
            }
            "layout" if self.grammar.is_glsl => {
                specifiers.layout = self.layout(specifiers.layout)?;
            }
            _ => return None,
        }
        Some(())
    }

    fn attribute_list(&mut self, specifiers: &mut Specifiers<'a>) -> Option<()> {
        self.in_brackets(|parser| {
            while !parser.is_done() {
                match parser.advance().text {
                    "aligned" => parser.alignment(specifiers),
                    "target" | "__target__" | "target_clones" => {
                        specifiers.qualifiers |= Qualifiers::TARGET;
                    }
                    // This is what CUDA's own keywords expand to.
                    "device" | "global" | "shared" | "constant" | "address_space" => {
                        specifiers.qualifiers |= Qualifiers::UNKNOWN;
                    }
                    _ => {}
                }
            }
            Some(())
        })
    }

    fn alignment(&mut self, specifiers: &mut Specifiers<'a>) {
        // `alignas(T)` may not parse as an expression, and then says nothing that we can use.
        if let Some(bytes) = self.in_brackets(Self::expression) {
            specifiers.alignment = Some(self.keep(bytes));
        }
    }

    fn layout(&mut self, earlier: &[Setting<'a>]) -> Option<&'a [Setting<'a>]> {
        // A declaration may have several layouts, which add up.
        let mut settings = earlier.to_vec();
        self.in_brackets(|parser| {
            while !parser.is_done() {
                let name = parser.advance().text;
                let mut value = None;
                if parser.eat("=") {
                    value = Some(parser.assignment()?);
                }
                settings.push(Setting { name, value });
                parser.eat(",");
            }
            Some(())
        })?;
        Some(self.keep_all(&settings))
    }

    /// Reads the `*` and `&` after a type.
    pub(super) fn indirection(&mut self, specifiers: &mut Specifiers<'a>) -> TypeName<'a> {
        let mut written = TypeName {
            name: specifiers.type_name.unwrap_or_default(),
            ..TypeName::default()
        };
        loop {
            match self.peek().text {
                "*" => written.pointers = written.pointers.saturating_add(1),
                "&" | "&&" => written.is_reference = true,
                _ => return written,
            }
            self.advance();
            // A `const` here is the pointer's own, which no check asks about.
            let pointee = specifiers.qualifiers & Qualifiers::CONST;
            self.qualifiers(specifiers);
            specifiers.qualifiers = (specifiers.qualifiers - Qualifiers::CONST) | pointee;
            // C's `restrict`, or a macro for it.
            if self.at_name() && self.peek().is_word() {
                self.advance();
                if !self.peek().is_word() || !self.at_more_of_declaration() {
                    self.position -= 1;
                }
            }
        }
    }

    /// A type with no declared name, as in a cast.
    pub(super) fn type_name(&mut self) -> Option<TypeName<'a>> {
        let mut specifiers = self.specifiers();
        specifiers.type_name?;
        // In `(a b * c)` or `(MASK(x) and y)`, what looked like a macro is not one.
        if specifiers.qualifiers.contains(Qualifiers::UNKNOWN) {
            specifiers.type_name = None;
        }
        Some(self.indirection(&mut specifiers))
    }
}

pub(super) fn is_builtin_type(word: &str) -> bool {
    matches!(
        word,
        "void"
            | "bool"
            | "char"
            | "short"
            | "int"
            | "long"
            | "signed"
            | "unsigned"
            | "float"
            | "double"
            | "auto"
    )
}

fn glsl_qualifier(word: &str) -> Option<Qualifiers> {
    Some(match word {
        "shared" => Qualifiers::SHARED,
        "buffer" => Qualifiers::BUFFER,
        "uniform" => Qualifiers::UNIFORM,
        "readonly" => Qualifiers::READONLY,
        "out" | "inout" => Qualifiers::OUT,
        "in" | "writeonly" | "precise" | "highp" | "mediump" | "lowp" | "coherent" | "restrict"
        | "flat" => Qualifiers::empty(),
        _ => return None,
    })
}
