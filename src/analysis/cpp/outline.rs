//! What a translation unit declares at its top level: functions, with the side that each runs on, and everything else.

use rustc_hash::FxHashMap;

use super::preprocess::is_word;
use super::syntax::{Declarator, Node, Syntax};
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
}

impl Function<'_> {
    pub(super) fn required(&self) -> usize {
        self.parameters.iter().filter(|parameter| parameter.kind() == "parameter_declaration").count()
    }
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub functions: Vec<Function<'a>>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
    /// Declarations of variables, aliases and enumerations, in order.
    pub globals: Vec<Node<'a>>,
    /// Statements outside any function, as a fragment has them.
    pub loose: Vec<Node<'a>>,
}

impl<'a> Outline<'a> {
    pub(super) fn new(root: Node<'a>, source: &'a str, code: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.gather(root, source, code, None, false);
        outline
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Function<'a>> + Clone {
        self.by_name.get(name).into_iter().flatten().map(|index| &self.functions[*index])
    }

    fn gather(&mut self, parent: Node<'a>, source: &'a str, code: &[u8], template: Option<Node<'a>>, is_nested: bool) {
        let mut previous_end = parent.start_byte();
        for node in parent.parts() {
            let declarator = Declarator::read(node.field("declarator"));
            match (node.kind(), declarator.name.zip(declarator.parameters)) {
                ("function_definition" | "declaration" | "field_declaration", Some((name, parameters))) => {
                    // Qualifiers that were blanked, or that the parser split off, lie before the node.
                    let gap = &code[..node.start_byte()];
                    let line =
                        gap.iter().rposition(|byte| matches!(byte, b'\n' | b';' | b'}')).map_or(0, |end| end + 1);
                    let before = gap[..line].trim_ascii_end();
                    let follows_macro = before.last().is_some_and(|byte| is_word(*byte) || *byte == b')')
                        && previous_end >= before.len();
                    let head = &source[source.ceil_char_boundary(line)..name.start_byte()];
                    self.add(node, (name, &source[name.byte_range()]), parameters, source, head, template, is_nested);
                    if let Some(function) =
                        self.functions.last_mut().filter(|function| follows_macro && function.side == Side::Host)
                    {
                        function.side = Side::Either;
                    }
                }
                ("template_declaration", _) => self.gather(node, source, code, node.field("parameters"), is_nested),
                ("namespace_definition", _) => {
                    self.gather(node, source, code, None, is_nested || node.field("name").is_some())
                }
                ("struct_specifier" | "class_specifier", _) => self.gather(node, source, code, template, true),
                ("linkage_specification" | "declaration_list" | "field_declaration_list" | "ERROR", _) => {
                    self.gather(node, source, code, template, is_nested)
                }
                ("declaration" | "type_definition" | "alias_declaration" | "enum_specifier", _)
                    if template.is_none() =>
                {
                    self.globals.push(node)
                }
                (kind, _) if kind.ends_with("_statement") => self.loose.push(node),
                _ => {}
            }
            previous_end = node.end_byte();
        }
    }

    #[expect(clippy::too_many_arguments, reason = "the parts of one declaration")]
    fn add(
        &mut self,
        node: Node<'a>,
        (at, name): (Node, &'a str),
        parameters: Node<'a>,
        source: &str,
        head: &'a str,
        template: Option<Node<'a>>,
        is_nested: bool,
    ) {
        let is_macro = |word: &str| {
            word.len() > 2 && word.contains('_') && !word.contains(char::is_lowercase)
                || word.starts_with("__") && !word.starts_with("__half")
        };
        let side = match ["__global__", "__device__", "__host__"].map(|qualifier| head.contains(qualifier)) {
            [true, ..] => Side::Kernel,
            [_, true, false] => Side::Device,
            [_, false, true] => Side::Host,
            _ if head.contains("constexpr") || head.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_macro) => {
                Side::Either
            }
            _ if source[node.start_byte()..at.start_byte()].split_whitespace().count()
                < head.split_whitespace().count() =>
            {
                Side::Either
            }
            _ => Side::Host,
        };
        let written = &source[parameters.byte_range()];
        let bare = name.rsplit("::").next().unwrap_or(name).split('<').next().unwrap_or(name);
        self.by_name.entry(bare).or_default().push(self.functions.len());
        self.functions.push(Function {
            name: bare,
            node,
            name_span: at.byte_range(),
            parameters: parameters.parts().filter(|parameter| &source[parameter.byte_range()] != "void").collect(),
            body: node.field("body"),
            side,
            template,
            is_nested: is_nested || bare != name,
            is_variadic: written.contains("...") || parameters.has_error(),
        });
    }
}
