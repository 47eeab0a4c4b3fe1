//! Finding the expressions that use a word, without walking the whole syntax tree.

use memchr::memmem;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

use super::{Module, span};

impl<'a> Module<'a> {
    /// Whether an expression whose text holds `word` passes a test.
    ///
    /// The text only says where to look. The test decides, so a comment never counts.
    pub(crate) fn has_expression(&self, word: &str, test: impl FnMut(&'a Expr) -> bool) -> bool {
        let offsets = whole_word_offsets(self.source, word);
        if offsets.is_empty() {
            return false;
        }
        let mut search = Search {
            offsets,
            test,
            is_found: false,
        };
        search.visit_body(self.body);
        search.is_found
    }
}

fn whole_word_offsets(source: &str, word: &str) -> Vec<usize> {
    let bytes = source.as_bytes();
    let mut offsets = Vec::new();
    for start in memmem::find_iter(bytes, word) {
        // Without this, `npu` would lead into every statement that has an `input`.
        let before = bytes[..start].last();
        let after = bytes.get(start + word.len());
        if !before.into_iter().chain(after).any(u8::is_ascii_alphabetic) {
            offsets.push(start);
        }
    }
    offsets
}

struct Search<Test> {
    /// Where the word stands, in order.
    offsets: Vec<usize>,
    test: Test,
    is_found: bool,
}

impl<Test> Search<Test> {
    fn should_enter(&self, node: &impl Ranged) -> bool {
        if self.is_found {
            return false;
        }
        let span = span(node);
        // A search by halves keeps a file with the word on every line from taking quadratic time.
        let next = self.offsets.partition_point(|offset| *offset < span.start);
        match self.offsets.get(next) {
            Some(offset) => *offset < span.end,
            None => false,
        }
    }
}

impl<'a, Test: FnMut(&'a Expr) -> bool> Visitor<'a> for Search<Test> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if self.should_enter(statement) {
            visitor::walk_stmt(self, statement);
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if self.should_enter(expression) {
            self.is_found = (self.test)(expression);
            visitor::walk_expr(self, expression);
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use crate::analysis::python::{self, Module};

    #[rstest]
    #[case("y = x.npu()", true)]
    #[case("def f(x):\n    return [x . npu ()]", true)]
    #[case("y = x  # x.npu()", false)]
    #[case("'x.npu()'", false)]
    #[case("y = x.input()", false)]
    fn only_code_uses_a_word(#[case] source: &str, #[case] expected: bool) {
        let syntax = python::parse(source).expect("the text is Python");
        let module = Module::bind(&syntax, source, false).expect("the text is shallow");
        let is_used = module.has_expression("npu", |each| python::callee_name(each) == Some("npu"));
        assert_eq!(is_used, expected);
    }
}
