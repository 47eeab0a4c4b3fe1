//! The text of a Python expression made of string literals, with each piece tied to its place in
//! the file.

use super::attributes::Scoped;
use crate::analysis::embedded::Embedded;
use crate::analysis::python::ast::{self, AnyStringFlags, Expr, StringFlags};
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
}

impl Source {
    pub(super) fn read<'a>(
        module: &Module<'a>,
        expression: Option<&'a Expr>,
        scope: ScopeId,
    ) -> Self {
        let mut reader = Reader {
            module,
            source: Self::default(),
            pieces: 0,
        };
        if let Some(expression) = expression {
            reader.expression(expression, scope);
        }
        reader.source
    }
}

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    source: Source,
    pieces: usize,
}

impl<'a> Reader<'_, 'a> {
    fn expression(&mut self, expression: &'a Expr, scope: ScopeId) {
        self.pieces += 1;
        if self.pieces > PIECE_LIMIT {
            self.source.is_partial = true;
            return;
        }
        let Scoped { expression, scope } = Scoped::resolve(self.module, expression, scope);
        match expression {
            Expr::StringLiteral(literal) => {
                for part in &literal.value {
                    self.plain_string(part);
                }
            }
            Expr::FString(string) => {
                for part in &string.value {
                    match part {
                        ast::FStringPart::Literal(part) => self.plain_string(part),
                        ast::FStringPart::FString(part) => self.formatted_string(part, scope),
                    }
                }
            }
            Expr::BinOp(sum) if sum.op == ast::Operator::Add => {
                self.expression(&sum.left, scope);
                self.expression(&sum.right, scope);
            }
            Expr::Call(call) => match trimmed_text(call) {
                Some(text) => self.expression(text, scope),
                None => self.source.is_partial = true,
            },
            Expr::NoneLiteral(_) => {}
            _ => self.lines(expression, scope),
        }
    }

    fn lines(&mut self, list: &'a Expr, scope: ScopeId) {
        let Some(parts) = python::elements(list) else {
            self.source.is_partial = true;
            return;
        };
        for part in parts {
            self.expression(part, scope);
            // torch joins a list of sources with line ends.
            let end = span(part).end;
            self.source.code.push("\n", end..end);
        }
    }

    fn plain_string(&mut self, string: &ast::StringLiteral) {
        self.literal(string.content_range().into(), string.flags.into());
    }

    fn formatted_string(&mut self, string: &'a ast::FString, scope: ScopeId) {
        for element in &string.elements {
            let Some(field) = element.as_interpolation() else {
                self.literal(span(element), string.flags.into());
                continue;
            };
            let start = span(field).start;
            let value = Scoped::resolve(self.module, &field.expression, scope);
            match value.expression {
                // It has no place of its own in the string, so it is tied to the field's start.
                Expr::NumberLiteral(number) => {
                    let digits = self.module.text(number);
                    self.source.code.push(digits, start..start);
                }
                Expr::StringLiteral(_) => self.expression(value.expression, value.scope),
                _ => {
                    // A name keeps the code around the field parsing.
                    self.source.code.push("UNKNOWN_VALUE", start..start);
                    self.source.is_partial = true;
                }
            }
        }
    }

    /// Adds the text between a string's quotes, with its escapes replaced.
    fn literal(&mut self, content: Span, flags: AnyStringFlags) {
        let file = self.module.source;
        let code = &mut self.source.code;
        // Only at the top of a multi-line string can a fix add a line with no quoting.
        if code.text.is_empty() && flags.is_triple_quoted() {
            let rest = file[content.clone()].trim_start_matches('\r');
            if rest.starts_with('\n') {
                code.includes_at = Some(content.end - rest.len() + 1);
            }
        }

        let mut start = content.start;
        let mut offset = start;
        while offset + 1 < content.end {
            let pair = &file.as_bytes()[offset..offset + 2];
            let Some(replacement) = unescape(pair, flags) else {
                offset += 1;
                continue;
            };
            code.push(&file[start..offset], start..offset);
            code.push(replacement, offset..offset + 2);
            offset += 2;
            start = offset;
        }
        code.push(&file[start..content.end], start..content.end);
    }
}

/// The text in `dedent(text)` or `text.strip()`, which change only white space.
fn trimmed_text(call: &ast::ExprCall) -> Option<&Expr> {
    let name = python::last_name(&call.func)?;
    match &call.arguments.args[..] {
        [text] if name == "dedent" => Some(text),
        [] if matches!(name, "strip" | "lstrip") => Some(&call.func.as_attribute_expr()?.value),
        _ => None,
    }
}

/// What two bytes of a string stand for, if they are an escape.
fn unescape(pair: &[u8], flags: AnyStringFlags) -> Option<&'static str> {
    let replacement = match pair {
        b"{{" if flags.is_interpolated_string() => "{",
        b"}}" if flags.is_interpolated_string() => "}",
        _ if flags.is_raw_string() => return None,
        br"\n" => "\n",
        // To C++, one kind of white space is as good as another.
        br"\t" | br"\r" => " ",
        b"\\\n" => "",
        br"\\" => "\\",
        br#"\""# => "\"",
        br"\'" => "'",
        _ => return None,
    };
    Some(replacement)
}

/// One string of a list, and where the list names it.
pub(super) struct Item<'a> {
    pub text: &'a str,
    pub node: &'a Expr,
}

/// The strings in a list, in the keys of a dictionary, or alone; nothing if any cannot be read.
pub(super) fn list<'a>(
    module: &Module<'a>,
    expression: &'a Expr,
    scope: ScopeId,
) -> Option<Vec<Item<'a>>> {
    let Scoped { expression, scope } = Scoped::resolve(module, expression, scope);
    match expression {
        // `functions` may map each name to its docstring.
        Expr::Dict(dictionary) => dictionary
            .items
            .iter()
            .map(|entry| item(module, entry.key.as_ref()?, scope))
            .collect(),
        Expr::NoneLiteral(_) => Some(Vec::new()),
        _ => python::elements(expression)
            .unwrap_or(std::slice::from_ref(expression))
            .iter()
            .map(|node| item(module, node, scope))
            .collect(),
    }
}

fn item<'a>(module: &Module<'a>, node: &'a Expr, scope: ScopeId) -> Option<Item<'a>> {
    let value = Scoped::resolve(module, node, scope);
    let text = python::string(value.expression)?;
    Some(Item { text, node })
}
