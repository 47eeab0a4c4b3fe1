//! The tree-sitter parser, and the few ways in which its tree is read.

use std::cell::RefCell;

pub(super) use tree_sitter::{Node, Tree};

use crate::analysis::DEPTH_LIMIT;

/// Gives nothing for code that nests too deeply to walk.
pub(super) fn parse(code: &[u8]) -> Option<Tree> {
    thread_local! {
        static PARSER: RefCell<tree_sitter::Parser> = {
            let mut parser = tree_sitter::Parser::new();
            parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
            RefCell::new(parser)
        };
    }
    PARSER
        .with_borrow_mut(|parser| parser.parse(code, None))
        .filter(|tree| !is_too_deep(tree.root_node(), 0))
}

fn is_too_deep(node: Node, depth: usize) -> bool {
    depth > DEPTH_LIMIT
        || depth + node.descendant_count() > DEPTH_LIMIT
            && node.parts().any(|child| is_too_deep(child, depth + 1))
}

pub(super) trait Syntax<'t>: Sized {
    fn field(self, name: &str) -> Option<Self>;
    /// The named children.
    fn parts(self) -> std::vec::IntoIter<Self>;
    /// Visits this node and all below it, in source order.
    fn each(self, visit: &mut impl FnMut(Self));
    /// The expression without the parentheses around it.
    fn bare(self) -> Self;
    /// The symbol of an operator, or an empty string.
    fn operator(self) -> &'t str;
    /// What a place starts from: `a` in `a[i].b` or `*a`.
    fn root(self) -> Self;
    /// The arguments of a call.
    fn arguments(self) -> Vec<Self>;
    /// The `<<<...>>>` of a call.
    fn launch_configuration(self) -> Option<Self>;
}

impl<'t> Syntax<'t> for Node<'t> {
    fn field(self, name: &str) -> Option<Self> {
        self.child_by_field_name(name)
    }

    fn parts(self) -> std::vec::IntoIter<Self> {
        self.named_children(&mut self.walk())
            .collect::<Vec<_>>()
            .into_iter()
    }

    fn each(self, visit: &mut impl FnMut(Self)) {
        let mut cursor = self.walk();
        loop {
            visit(cursor.node());
            if !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        return;
                    }
                }
            }
        }
    }

    fn bare(self) -> Self {
        let is_wrapper = matches!(self.kind(), "parenthesized_expression" | "condition_clause")
            && self.named_child_count() == 1;
        self.named_child(0)
            .filter(|_| is_wrapper)
            .map_or(self, Self::bare)
    }

    fn operator(self) -> &'t str {
        self.field("operator")
            .map_or("", |operator| operator.kind())
    }

    fn root(self) -> Self {
        let node = self.bare();
        let is_step = matches!(
            node.kind(),
            "subscript_expression" | "field_expression" | "pointer_expression"
        );
        node.field("argument")
            .filter(|_| is_step)
            .map_or(node, Self::root)
    }

    fn arguments(self) -> Vec<Self> {
        self.field("arguments")
            .map(|arguments| arguments.parts().collect())
            .unwrap_or_default()
    }

    fn launch_configuration(self) -> Option<Self> {
        self.named_child(1)
            .filter(|part| part.kind() == "kernel_call_syntax")
    }
}

/// What a declarator adds to the type in front of it.
#[derive(Default)]
pub(super) struct Declarator<'t> {
    pub name: Option<Node<'t>>,
    pub pointers: u8,
    pub is_reference: bool,
    /// The size of each dimension, outermost first.
    pub sizes: Vec<Option<Node<'t>>>,
    pub parameters: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
}

impl<'t> Declarator<'t> {
    /// The first declarator of a declaration.
    pub(super) fn of(declaration: Node<'t>) -> Self {
        Self::read(declaration.field("declarator"))
    }

    pub(super) fn read(outermost: Option<Node<'t>>) -> Self {
        let mut declarator = Self::default();
        let mut next = outermost;
        while let Some(node) = next {
            next = node.field("declarator");
            match node.kind().trim_start_matches("abstract_") {
                "init_declarator" => declarator.value = node.field("value"),
                "pointer_declarator" => declarator.pointers = declarator.pointers.saturating_add(1),
                "array_declarator" => declarator.sizes.insert(0, node.field("size")),
                "function_declarator" => declarator.parameters = node.field("parameters"),
                "reference_declarator" => {
                    (declarator.is_reference, next) = (true, node.named_child(0))
                }
                "parenthesized_declarator" | "attributed_declarator" => next = node.named_child(0),
                _ => declarator.name = Some(node),
            }
        }
        declarator
    }

    pub(super) fn all(declaration: Node<'t>) -> Vec<Self> {
        declaration
            .children_by_field_name("declarator", &mut declaration.walk())
            .map(|node| Self::read(Some(node)))
            .collect()
    }
}
