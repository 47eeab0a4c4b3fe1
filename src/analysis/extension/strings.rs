//! The text of a Python expression made of string literals, with each piece tied to its place in the file.

use crate::analysis::embedded::Embedded;
use crate::analysis::python::ast::{self, Expr, StringFlags};
use crate::analysis::python::{self, Module, ScopeId, span};
use crate::diagnostic::Span;

/// Sources are joined from a handful of pieces; this stops text that doubles with every assignment.
const PIECE_LIMIT: usize = 256;

/// A source that `load_inline` is given.
#[derive(Default)]
pub(super) struct Source {
    pub code: Embedded,
    /// Some of its text is computed at run time.
    pub is_partial: bool,
    pieces: usize,
}

impl Source {
    pub(super) fn read<'a>(
        module: &Module<'a>,
        expression: Option<&'a Expr>,
        scope: ScopeId,
    ) -> Self {
        let mut source = Self::default();
        if let Some(expression) = expression {
            source.add(module, expression, scope);
        }
        source
    }

    fn add<'a>(&mut self, module: &Module<'a>, expression: &'a Expr, scope: ScopeId) {
        self.pieces += 1;
        match module.resolve(expression, scope) {
            _ if self.pieces > PIECE_LIMIT => self.is_partial = true,
            (Expr::StringLiteral(literal), _) => {
                for part in &literal.value {
                    self.literal(
                        module.source,
                        part.content_range().into(),
                        part.flags.into(),
                        false,
                    );
                }
            }
            (Expr::FString(string), scope) => string
                .value
                .iter()
                .for_each(|part| self.formatted(module, part, scope)),
            (Expr::BinOp(sum), scope) if sum.op == ast::Operator::Add => {
                self.add(module, &sum.left, scope);
                self.add(module, &sum.right, scope);
            }
            // These change only white space.
            (Expr::Call(call), scope) => match (
                python::last_name(&call.func),
                &*call.func,
                &call.arguments.args[..],
            ) {
                (Some("dedent"), _, [text]) => self.add(module, text, scope),
                (Some("strip" | "lstrip"), Expr::Attribute(method), []) => {
                    self.add(module, &method.value, scope)
                }
                _ => self.is_partial = true,
            },
            (Expr::NoneLiteral(_), _) => {}
            (list, scope) => match python::elements(list) {
                Some(parts) => {
                    for part in parts {
                        self.add(module, part, scope);
                        self.code.push("\n", span(part).end..span(part).end);
                    }
                }
                None => self.is_partial = true,
            },
        }
    }

    fn formatted<'a>(&mut self, module: &Module<'a>, part: &'a ast::FStringPart, scope: ScopeId) {
        let string = match part {
            ast::FStringPart::Literal(part) => {
                return self.literal(
                    module.source,
                    part.content_range().into(),
                    part.flags.into(),
                    false,
                );
            }
            ast::FStringPart::FString(string) => string,
        };
        for element in &string.elements {
            let Some(field) = element.as_interpolation() else {
                self.literal(module.source, span(element), string.flags.into(), true);
                continue;
            };
            let start = span(field).start;
            match module.resolve(&field.expression, scope) {
                (number @ Expr::NumberLiteral(_), _) => {
                    self.code.push(module.text(number), start..start)
                }
                (text @ Expr::StringLiteral(_), scope) => self.add(module, text, scope),
                _ => {
                    self.code.push("UNKNOWN_VALUE", start..start);
                    self.is_partial = true;
                }
            }
        }
    }

    fn literal(
        &mut self,
        source: &str,
        content: Span,
        flags: ast::AnyStringFlags,
        is_formatted: bool,
    ) {
        let written = &source[content.clone()];
        if self.code.text.is_empty()
            && flags.is_triple_quoted()
            && written.trim_start_matches('\r').starts_with('\n')
        {
            self.code.includes_at = written.find('\n').map(|end| content.start + end + 1);
        }
        let mut start = content.start;
        let mut offset = start;
        while offset + 1 < content.end {
            let replacement = match &source.as_bytes()[offset..offset + 2] {
                b"{{" if is_formatted => Some("{"),
                b"}}" if is_formatted => Some("}"),
                [b'\\', escaped] if !flags.is_raw_string() => unescape(*escaped),
                _ => None,
            };
            let Some(replacement) = replacement else {
                offset += 1;
                continue;
            };
            self.code.push(&source[start..offset], start..offset);
            self.code.push(replacement, offset..offset + 2);
            offset += 2;
            start = offset;
        }
        self.code
            .push(&source[start..content.end], start..content.end);
    }
}

fn unescape(escaped: u8) -> Option<&'static str> {
    Some(match escaped {
        b'n' => "\n",
        b't' | b'r' => " ",
        b'\n' => "",
        b'\\' => "\\",
        b'"' => "\"",
        b'\'' => "'",
        _ => return None,
    })
}

/// The strings in a list, in the keys of a dictionary, or alone; nothing if any cannot be read.
pub(super) fn list<'a>(
    module: &Module<'a>,
    expression: &'a Expr,
    scope: ScopeId,
) -> Option<Vec<(&'a str, &'a Expr)>> {
    let (expression, scope) = module.resolve(expression, scope);
    let item = |item: &'a Expr| Some((python::string(module.resolve(item, scope).0)?, item));
    match expression {
        Expr::Dict(dictionary) => dictionary
            .items
            .iter()
            .map(|entry| item(entry.key.as_ref()?))
            .collect(),
        Expr::NoneLiteral(_) => Some(Vec::new()),
        _ => python::elements(expression)
            .unwrap_or(std::slice::from_ref(expression))
            .iter()
            .map(item)
            .collect(),
    }
}
