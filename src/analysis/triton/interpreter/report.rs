//! Adding sites from inside a jit function.

use ruff_text_size::Ranged;

use super::{Interpreter, Reported};
use crate::analysis::python::span;
use crate::analysis::triton::shape::Shape;
use crate::analysis::triton::tensor::Tensor;
use crate::analysis::triton::value::Value;
use crate::analysis::{Kind, Site};
use crate::diagnostic::Span;

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn emit(&mut self, kind: Kind, node: &impl Ranged) -> &mut Site {
        self.emit_at(kind, span(node))
    }

    pub(super) fn emit_at(&mut self, kind: Kind, at: Span) -> &mut Site {
        let site = self.runner.sites.add(kind, at);
        // This is what turns an error into a warning under an unknown condition.
        site.is_certain = self.context.is_certain;
        site.with("function", self.kernel.name())
            .with("device", true)
    }

    /// Whether a fault that shows at many places has yet to be reported in this function.
    pub(super) fn is_first(&mut self, kind: Kind, subject: &'a str) -> bool {
        let certain = Reported {
            kind,
            subject,
            is_certain: true,
        };
        // A report from code that may never be compiled must not hide a later error.
        let current = Reported {
            is_certain: self.context.is_certain,
            ..certain
        };
        !self.reported.contains(&certain) && self.reported.insert(current)
    }

    /// Adds a site with its `problem`.
    pub(super) fn problem(
        &mut self,
        kind: Kind,
        node: &impl Ranged,
        problem: &'static str,
    ) -> &mut Site {
        self.emit(kind, node).with("problem", problem)
    }

    /// Reports syntax that some compiler lacks, and gives the value to go on with.
    pub(super) fn unsupported(&mut self, node: &impl Ranged, construct: &'static str) -> Value<'a> {
        self.emit(Kind::UnsupportedSyntax, node)
            .with("construct", construct);
        Value::Unknown
    }

    /// Reports a value whose type differs between two run-time paths, if it does.
    pub(super) fn type_change(
        &mut self,
        construct: &'static str,
        name: &str,
        before: Tensor,
        after: Tensor,
        at: Span,
    ) {
        if before.differs(after) {
            self.emit_at(Kind::TypeChange, at)
                .with("construct", construct)
                .with("name", name)
                .with("before", before.to_string())
                .with("after", after.to_string());
        }
    }

    /// Adds a site with an operator and the types of its operands.
    pub(super) fn operands(
        &mut self,
        kind: Kind,
        at: Span,
        operator: &str,
        left: Tensor,
        right: Tensor,
    ) {
        self.emit_at(kind, at)
            .with("operator", operator)
            .with("left", left.to_string())
            .with("right", right.to_string());
    }

    pub(super) fn shape_mismatch(
        &mut self,
        at: Span,
        operation: &str,
        left: Shape,
        right: Shape,
    ) -> &mut Site {
        self.emit_at(Kind::ShapeMismatch, at)
            .with("operation", operation)
            .with("left", left.to_string())
            .with("right", right.to_string())
    }

    /// Reports an attribute that a tensor, a constant or a dtype lacks.
    pub(super) fn missing_attribute(
        &mut self,
        node: &impl Ranged,
        name: &str,
        on: &'static str,
    ) -> &mut Site {
        self.emit(Kind::TensorMethod, node)
            .with("name", name)
            .with("on", on)
    }
}
