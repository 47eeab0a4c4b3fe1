//! What a look over a whole function tells before it is walked: what the walk cannot know in time, and what a caller
//! needs to know of its callees. Each question is answered once, which keeps the analysis linear.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Function, Side};
use super::syntax::{Declarator, Node, Syntax};
use super::walker::Walker;

pub(super) const BARRIERS: [&str; 5] = [
    "__syncthreads",
    "__syncthreads_or",
    "__syncthreads_and",
    "__syncthreads_count",
    "barrier",
];

/// How long a chain of calls is followed.
const CALL_DEPTH: usize = 32;

/// Code without its comments and strings, which remembers what it has been searched for.
#[derive(Default)]
pub(super) struct Searchable<'a> {
    code: &'a [u8],
    found: RefCell<FxHashMap<&'static str, bool>>,
}

impl<'a> Searchable<'a> {
    pub(super) fn new(code: &'a [u8]) -> Self {
        Self {
            code,
            found: RefCell::default(),
        }
    }

    pub(super) fn mentions(&self, parts: &[&'static str]) -> bool {
        let mut found = self.found.borrow_mut();
        let search = |part: &str| memchr::memmem::find(self.code, part.as_bytes()).is_some();
        parts
            .iter()
            .any(|part| *found.entry(part).or_insert_with(|| search(part)))
    }
}

/// How a function uses its names.
#[derive(Default)]
pub(super) struct Survey<'a> {
    /// Assigned after their declaration, or given away by address.
    pub changed: FxHashSet<&'a str>,
    /// In a comparison, a remainder or a `min`.
    pub compared: FxHashSet<&'a str>,
    /// On the left of `%` or `&`.
    pub divided: FxHashSet<&'a str>,
    /// Passed to a kernel, alone or as `name.data_ptr()`.
    pub launched: FxHashSet<&'a str>,
    /// The walk may not see where some names are declared: in a macro's arguments, or in syntax that it skips.
    pub hides_declarations: bool,
    /// Something is compared with zero.
    pub tests_sign: bool,
    /// Where the last call that may query an error starts.
    pub last_check: usize,
}

impl<'a> Survey<'a> {
    pub(super) fn add(&mut self, root: Node<'a>, source: &'a str) {
        root.each(&mut |node| match node.kind() {
            "assignment_expression" | "update_expression" | "pointer_expression"
                if node.operator() != "*" =>
            {
                let target = node.field("left").or_else(|| node.field("argument"));
                let target = target
                    .filter(|target| matches!(target.kind(), "identifier" | "field_expression"));
                self.changed
                    .extend(target.and_then(|target| words(&source[target.byte_range()]).next()));
            }
            "structured_binding_declarator"
            | "lambda_capture_initializer"
            | "catch_clause"
            | "function_definition"
            | "using_declaration"
            | "init_statement" => {
                self.hides_declarations = true;
            }
            "binary_expression" => self.add_operator(node, source),
            "call_expression" => self.add_call(node, source),
            _ => {}
        });
    }

    fn add_operator(&mut self, node: Node<'a>, source: &'a str) {
        /// Bounds the work on a long chain of operators, each of which spans all the earlier ones.
        const LENGTH_LIMIT: usize = 400;
        let operator = node.operator();
        let is_order = matches!(operator, "<" | "<=" | ">" | ">=");
        if node.byte_range().len() > LENGTH_LIMIT {
            return;
        }
        if is_order || matches!(operator, "==" | "!=" | "%") {
            self.compared.extend(words(&source[node.byte_range()]));
        }
        if let ("%" | "&", Some(left)) = (operator, node.field("left")) {
            self.divided.extend(words(&source[left.byte_range()]));
        }
        self.tests_sign |= is_order && node.parts().any(|side| is_zero(&source[side.byte_range()]));
    }

    fn add_call(&mut self, node: Node<'a>, source: &'a str) {
        let callee = callee_name(node, source);
        self.hides_declarations |= !callee.contains(char::is_lowercase)
            && !callee.contains("CHECK")
            && !callee.starts_with("AT_");
        if words(callee).any(|word| word == "min") {
            self.compared.extend(words(&source[node.byte_range()]));
        }
        if ["LastError", "CHECK", "Check", "check"]
            .iter()
            .any(|part| callee.contains(part))
        {
            self.last_check = node.start_byte();
        }
        if node.launch_configuration().is_some() {
            let arguments = node
                .arguments()
                .into_iter()
                .map(|argument| &source[argument.byte_range()]);
            let name = |text: &'a str| {
                text.split_once(".data_ptr")
                    .map_or(text, |(tensor, _)| tensor)
            };
            self.launched.extend(arguments.map(name));
        }
    }
}

/// What a call to a function of the file does, itself or through its callees.
#[derive(Debug, Clone, Copy, Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "independent facts about one function"
)]
pub(super) struct Effects {
    pub has_barrier: bool,
    pub has_fence: bool,
    /// It calls something that may make threads wait for each other, such as `__syncwarp` or `group.sync`.
    pub may_wait: bool,
    pub takes_lock: bool,
    pub releases_lock: bool,
    /// It is one `return` of arithmetic on `threadIdx`.
    pub returns_thread_index: bool,
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn effects(&mut self, name: &'a str, depth: usize) -> Effects {
        if let Some(known) = self.effects.get(name) {
            return *known;
        }
        // The entry also stops recursion.
        self.effects.insert(name, Effects::default());
        let unit = self.unit;
        let functions = unit
            .outline
            .named(name)
            .filter(|function| function.side != Side::Kernel && depth < CALL_DEPTH);
        let overloads = functions
            .filter_map(|function| function.body)
            .map(|body| self.body_effects(body, depth));
        let effects = overloads
            .reduce(|a, b| Effects {
                has_barrier: a.has_barrier && b.has_barrier,
                has_fence: a.has_fence || b.has_fence,
                may_wait: a.may_wait || b.may_wait,
                ..Effects::default()
            })
            .unwrap_or_default();
        self.effects.insert(name, effects);
        effects
    }

    fn body_effects(&mut self, body: Node<'a>, depth: usize) -> Effects {
        let only = body
            .named_child(0)
            .filter(|first| first.kind() == "return_statement");
        let mut effects = Effects {
            returns_thread_index: only.is_some_and(|only| self.text(only).contains("threadIdx")),
            ..Effects::default()
        };
        body.each(&mut |node| {
            if node.kind() != "call_expression" {
                effects.may_wait |= node.kind() == "gnu_asm_expression";
                return;
            }
            let callee = callee_name(node, self.unit.source);
            effects.returns_thread_index = false;
            let inner = self.effects(callee, depth + 1);
            effects.has_barrier |= inner.has_barrier || BARRIERS.contains(&callee);
            effects.has_fence |= inner.has_fence || is_fence(callee);
            effects.may_wait |= inner.may_wait || effects.has_barrier || is_wait(callee);
            if matches!(callee, "atomicCAS" | "atomicExch") {
                let stored = node
                    .arguments()
                    .pop()
                    .filter(|stored| stored.kind() == "number_literal");
                match stored.map(|stored| is_zero(self.text(stored))) {
                    Some(true) => effects.releases_lock = true,
                    Some(false) => effects.takes_lock = true,
                    None => {}
                }
            }
        });
        effects
    }

    /// Whether a kernel declares an `extern __shared__` array and uses it, with no template flag to switch that off.
    pub(super) fn needs_dynamic_shared(&mut self, kernel: &Function<'a>) -> bool {
        let source = self.unit.source;
        let text = |node: Node| &source[node.byte_range()];
        *self
            .dynamic_shared
            .entry(kernel.node.id())
            .or_insert_with(|| {
                let mut parameters = kernel.template.into_iter().flat_map(Syntax::parts);
                let is_switched =
                    parameters.any(|parameter| !parameter.kind().contains("type_parameter"));
                let Some(body) = kernel.body.filter(|_| !is_switched) else {
                    return false;
                };
                let is_dynamic = |node: &Node| {
                    node.kind() == "declaration"
                        && ["extern", "__shared__"]
                            .iter()
                            .all(|word| text(*node).contains(word))
                };
                let mut names = body
                    .parts()
                    .filter(is_dynamic)
                    .filter_map(|node| Declarator::of(node).name);
                names.any(|name| words(text(body)).filter(|word| *word == text(name)).count() > 1)
            })
    }
}

/// The callee without template arguments; for a method, without its object.
fn callee_name<'a>(call: Node, source: &'a str) -> &'a str {
    let Some(callee) = call.field("function") else {
        return "";
    };
    let name = callee.field("field").or_else(|| {
        callee
            .field("name")
            .filter(|_| callee.kind() == "template_function")
    });
    &source[name.unwrap_or(callee).byte_range()]
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

pub(super) fn is_zero(literal: &str) -> bool {
    literal.starts_with(['0', '.'])
        && literal
            .trim_end_matches(['0', '.', 'f', 'F', 'u', 'U'])
            .is_empty()
}

pub(super) fn is_fence(callee: &str) -> bool {
    callee.starts_with("__threadfence")
        || callee.contains("emoryBarrier")
        || callee.ends_with("thread_fence")
}

pub(super) fn is_wait(callee: &str) -> bool {
    let is_register_exchange = callee.starts_with("__shfl") || callee.starts_with("__ballot");
    !is_register_exchange
        && ["sync", "Sync", "SYNC", "wait", "Barrier"]
            .iter()
            .any(|part| callee.contains(part))
}
