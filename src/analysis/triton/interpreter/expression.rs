//! The way into every expression, and the small ones that need no file of their own.

use super::Interpreter;
use crate::analysis::Kind;
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, span};
use crate::analysis::triton::value::Value;

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn evaluate(&mut self, expression: &'a Expr) -> Value<'a> {
        match expression {
            Expr::Name(name) => self.name(name),
            Expr::Attribute(attribute) => {
                let receiver = self.evaluate(&attribute.value);
                self.attribute(&receiver, attribute)
            }
            Expr::Subscript(subscript) => self.subscript(subscript),
            Expr::Call(call) => self.call(call),
            Expr::BinOp(binary) => {
                let left = self.evaluate(&binary.left);
                let right = self.evaluate(&binary.right);
                self.binary(span(binary), &left, binary.op, &right)
            }
            Expr::UnaryOp(unary) => self.unary(unary),
            Expr::Compare(comparison) => self.compare(comparison),
            Expr::BoolOp(boolean) => self.boolean(boolean),
            Expr::If(choice) => self.ternary(choice),
            Expr::Tuple(tuple) => self.sequence(&tuple.elts),
            Expr::List(list) => self.sequence(&list.elts),
            Expr::Named(named) => {
                // Newer compilers take `:=`, so its name must be bound.
                let value = self.evaluate(&named.value);
                self.assign(&named.target, value);
                self.unsupported(named, "walrus")
            }
            // Newer compilers take a comprehension over a tuple, but none over `range`.
            Expr::ListComp(list) if list.generators.iter().any(is_over_range) => {
                self.unsupported(list, "range-comprehension")
            }
            Expr::ListComp(list) => self.unsupported(list, "comprehension"),
            Expr::FString(string) => self.formatted_string(string),
            Expr::Lambda(_) => self.unsupported(expression, "lambda"),
            Expr::Dict(_) | Expr::DictComp(_) => self.unsupported(expression, "dict"),
            Expr::Set(_) | Expr::SetComp(_) => self.unsupported(expression, "set"),
            Expr::Generator(_) => self.unsupported(expression, "generator"),
            _ => Value::literal(expression),
        }
    }

    fn sequence(&mut self, elements: &'a [Expr]) -> Value<'a> {
        if let Some(starred) = elements.iter().find(|each| each.is_starred_expr()) {
            return self.unsupported(starred, "starred");
        }
        Value::tuple(elements.iter().map(|each| self.evaluate(each)))
    }

    fn formatted_string(&mut self, string: &'a ast::ExprFString) -> Value<'a> {
        // The string is built while compiling, when no run-time value exists.
        for element in string.value.elements() {
            if let Some(field) = element.as_interpolation()
                && self.evaluate(&field.expression).is_run_time()
                // Under a flag, it is a print for Triton's interpreter, which is plain Python.
                && self.context.is_certain
            {
                self.problem(Kind::CompileTime, string, "f-string");
            }
        }
        Value::SOME_CONSTANT
    }
}

fn is_over_range(generator: &ast::Comprehension) -> bool {
    let call = generator.iter.as_call_expr();
    call.is_some_and(|call| python::last_name(&call.func) == Some("range"))
}
