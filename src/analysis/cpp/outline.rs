//! What a translation unit declares at its top level: functions, with the side that each runs on, and everything else.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::preprocess::{Preprocessed, is_word};
use super::survey::words;
use super::syntax::{Declarator, Node, Syntax};
use super::types::without_template;
use crate::diagnostic::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Kernel,
    Device,
    /// Both sides, or annotated through a macro.
    Either,
}

pub(super) struct Function<'a> {
    pub name: &'a str,
    pub node: Node<'a>,
    pub name_span: Span,
    pub parameters: Vec<Node<'a>>,
    pub body: Option<Node<'a>>,
    pub side: Side,
    pub template: Option<Node<'a>>,
    /// It is a member of a class or a namespace, so its bare name may mean something else elsewhere.
    pub is_nested: bool,
    pub is_variadic: bool,
    /// An attribute chooses its instruction set.
    pub has_target: bool,
}

impl Function<'_> {
    pub(super) fn required(&self) -> usize {
        self.parameters
            .iter()
            .filter(|parameter| parameter.kind() == "parameter_declaration")
            .count()
    }
}

pub(super) struct Outline<'a> {
    root: Node<'a>,
    source: &'a str,
    pub functions: Vec<Function<'a>>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
    /// Declarations of variables, aliases and enumerations, in order.
    pub globals: Vec<Node<'a>>,
    /// Statements outside any function, as a fragment has them.
    pub loose: Vec<Node<'a>>,
    /// The declaration of each field of each plain struct, by their names; nothing if there are several.
    fields: FxHashMap<(&'a str, &'a str), Option<(Node<'a>, u8)>>,
    /// The names of all variables and parameters, wherever they are declared.
    variables: OnceCell<FxHashSet<&'a str>>,
    /// For each function that is called, the first template argument of each call that has one.
    calls: OnceCell<FxHashMap<&'a str, Vec<&'a str>>>,
}

/// What surrounds a declaration.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    template: Option<Node<'a>>,
    is_nested: bool,
}

impl<'a> Outline<'a> {
    pub(super) fn new(root: Node<'a>, source: &'a str, text: &Preprocessed) -> Self {
        let (functions, by_name, globals, loose, fields, variables, calls) = Default::default();
        let mut outline = Self {
            root,
            source,
            functions,
            by_name,
            globals,
            loose,
            fields,
            variables,
            calls,
        };
        outline.gather(root, text, Scope::default());
        outline
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Function<'a>> {
        self.by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|index| &self.functions[*index])
    }

    /// The type of a struct's field, and how many pointers and dimensions it adds.
    pub(super) fn field(&self, owner: &'a str, name: &'a str) -> Option<(Node<'a>, u8)> {
        *self
            .fields
            .get(&(owner.trim_start_matches("struct "), name))?
    }

    pub(super) fn has_variable(&self, name: &str) -> bool {
        let variables = self.variables.get_or_init(|| {
            let mut names = FxHashSet::default();
            self.root.each(&mut |node| {
                if matches!(node.kind(), "declaration" | "parameter_declaration") {
                    let declarators = Declarator::all(node)
                        .into_iter()
                        .filter(|declarator| declarator.parameters.is_none());
                    names.extend(declarators.filter_map(|declarator| {
                        Some(&self.source[declarator.name?.byte_range()])
                    }));
                }
            });
            names
        });
        variables.contains(name)
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        self.calls().contains_key(name)
    }

    pub(super) fn calls_any(&self, test: impl Fn(&str) -> bool) -> bool {
        self.calls().keys().any(|name| test(name))
    }

    /// The first template argument in each call to a function.
    pub(super) fn instances(&self, name: &str) -> &[&'a str] {
        self.calls().get(name).map_or(&[], Vec::as_slice)
    }

    fn calls(&self) -> &FxHashMap<&'a str, Vec<&'a str>> {
        self.calls.get_or_init(|| {
            let mut calls = FxHashMap::<_, Vec<_>>::default();
            self.root.each(&mut |node| {
                let Some(callee) = node.field("function") else {
                    return;
                };
                let argument = callee
                    .field("arguments")
                    .and_then(|arguments| arguments.named_child(0));
                let instances = calls
                    .entry(without_template(&self.source[callee.byte_range()]))
                    .or_default();
                instances.extend(argument.map(|argument| &self.source[argument.byte_range()]));
            });
            calls
        })
    }

    fn gather(&mut self, parent: Node<'a>, text: &Preprocessed, scope: Scope<'a>) {
        for node in parent.parts() {
            let declarator = Declarator::of(node);
            match node.kind() {
                "struct_specifier" if scope.template.is_none() => {
                    self.add_fields(node.field("name"), Some(node))
                }
                "type_definition" if declarator.pointers == 0 => {
                    self.add_fields(declarator.name, node.field("type"))
                }
                _ => {}
            }
            match (node.kind(), declarator.name.zip(declarator.parameters)) {
                (
                    "function_definition" | "declaration" | "field_declaration",
                    Some((name, parameters)),
                ) => {
                    self.add(node, name, parameters, text, scope);
                }
                ("template_declaration", _) => {
                    self.gather(
                        node,
                        text,
                        Scope {
                            template: node.field("parameters"),
                            ..scope
                        },
                    );
                }
                ("namespace_definition", _) => {
                    let is_nested = scope.is_nested || node.field("name").is_some();
                    self.gather(
                        node,
                        text,
                        Scope {
                            template: None,
                            is_nested,
                        },
                    );
                }
                ("struct_specifier" | "class_specifier", _) => {
                    self.gather(
                        node,
                        text,
                        Scope {
                            is_nested: true,
                            ..scope
                        },
                    );
                }
                (
                    "linkage_specification"
                    | "declaration_list"
                    | "field_declaration_list"
                    | "ERROR",
                    _,
                ) => {
                    self.gather(node, text, scope);
                }
                ("declaration" | "type_definition" | "alias_declaration" | "enum_specifier", _)
                    if scope.template.is_none() =>
                {
                    self.globals.push(node);
                }
                (kind, _) if kind.ends_with("_statement") => self.loose.push(node),
                _ => {}
            }
        }
    }

    fn add_fields(&mut self, name: Option<Node<'a>>, specifier: Option<Node<'a>>) {
        let (Some(owner), Some(body)) = (
            name,
            specifier.and_then(|specifier| specifier.field("body")),
        ) else {
            return;
        };
        for declaration in body
            .parts()
            .filter(|part| part.kind() == "field_declaration")
        {
            for declarator in Declarator::all(declaration)
                .into_iter()
                .filter(|field| field.parameters.is_none())
            {
                let (Some(name), Some(kind)) = (declarator.name, declaration.field("type")) else {
                    continue;
                };
                let depth = declarator
                    .pointers
                    .saturating_add(declarator.sizes.len().try_into().unwrap_or(u8::MAX));
                let key = (
                    &self.source[owner.byte_range()],
                    &self.source[name.byte_range()],
                );
                self.fields
                    .entry(key)
                    .and_modify(|earlier| *earlier = None)
                    .or_insert(Some((kind, depth)));
            }
        }
    }

    fn add(
        &mut self,
        node: Node<'a>,
        at: Node<'a>,
        parameters: Node<'a>,
        text: &Preprocessed,
        scope: Scope<'a>,
    ) {
        let source = self.source;
        let start = text.qualifiers_start(node.start_byte());
        let head = &source[start..at.start_byte()];
        // The parser splits off a macro that it cannot place, and that macro may be a qualifier.
        let follows_macro = text.code[..start]
            .trim_ascii_end()
            .last()
            .is_some_and(|byte| is_word(*byte) || *byte == b')');
        let written = &source[at.byte_range()];
        let name = without_template(written.rsplit("::").next().unwrap_or(written));
        self.by_name
            .entry(name)
            .or_default()
            .push(self.functions.len());
        self.functions.push(Function {
            name,
            node,
            name_span: at.byte_range(),
            parameters: parameters
                .parts()
                .filter(|parameter| &source[parameter.byte_range()] != "void")
                .collect(),
            body: node.field("body"),
            side: side(head, text).unwrap_or(if follows_macro {
                Side::Either
            } else {
                Side::Host
            }),
            template: scope.template,
            is_nested: scope.is_nested || name != written,
            is_variadic: source[parameters.byte_range()].contains("...") || parameters.has_error(),
            has_target: head.contains("target"),
        });
    }
}

/// The side that the words before a function's name give it, if any.
fn side(head: &str, text: &Preprocessed) -> Option<Side> {
    let may_qualify = |word: &str| {
        let is_reserved =
            word.starts_with("__") && !word.starts_with("__half") && word != "__attribute__";
        let is_shouted = word.len() > 2 && word.contains('_') && !word.contains(char::is_lowercase);
        word == "constexpr" || is_reserved || is_shouted || text.macros.contains_key(word)
    };
    match ["__global__", "__device__", "__host__"]
        .map(|qualifier| words(head).any(|word| word == qualifier))
    {
        [true, ..] => Some(Side::Kernel),
        [_, true, false] => Some(Side::Device),
        _ if words(head)
            .filter(|word| *word != "__host__")
            .any(may_qualify) =>
        {
            Some(Side::Either)
        }
        _ => None,
    }
}
