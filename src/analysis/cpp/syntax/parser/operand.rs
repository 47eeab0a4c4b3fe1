//! What operators apply to: literals, names, lists, lambdas, and the operators spelt as words.

use super::Parser;
use super::declarator::untyped;
use super::name::Place;
use super::specifiers::{Specifiers, is_builtin_type};
use crate::analysis::cpp::syntax::token::{Marks, TokenKind};
use crate::analysis::cpp::syntax::tree::{
    Declarator, Expr, ExprKind, Lambda, Name, Qualifiers, TypeName,
};

impl<'a> Parser<'a> {
    pub(super) fn operand(&mut self) -> Option<Expr<'a>> {
        let start = self.position;
        let first = self.peek();
        let kind = match first.text {
            _ if first.kind == TokenKind::Number => ExprKind::Number(self.advance().text),
            _ if first.kind == TokenKind::Quoted => self.strings(),
            "true" | "false" => ExprKind::Number(self.advance().text),
            "(" => return self.parenthesized(),
            "{" => self.braces()?,
            "[" => self.lambda()?,
            "sizeof" | "alignof" | "__alignof__" => self.size_of()?,
            "new" => self.allocation()?,
            "delete" | "throw" => self.keyword_operator()?,
            "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast" => {
                self.named_cast()?
            }
            // What a fold repeats.
            "..." => {
                self.advance();
                ExprKind::Other(&[])
            }
            word if is_builtin_type(word) => self.builtin_conversion()?,
            _ => self.named_operand()?,
        };
        let mut operand = self.finish(start, kind);
        // A list whose entries depend on an `#if` has no length that we can rely on.
        if matches!(kind, ExprKind::List(_)) && self.is_conditional_since(start) {
            operand.marks |= Marks::CONDITIONAL;
        }
        Some(operand)
    }

    fn strings(&mut self) -> ExprKind<'a> {
        // A word among strings is a macro such as `PRId64`, or a literal's suffix.
        while self.peek().kind == TokenKind::Quoted || self.peek().is_word() && self.at_name() {
            self.advance();
        }
        ExprKind::Other(&[])
    }

    fn parenthesized(&mut self) -> Option<Expr<'a>> {
        self.in_brackets(Self::expression)
    }

    fn named_operand(&mut self) -> Option<ExprKind<'a>> {
        let start = self.position;
        self.eat("typename");
        let name = self.name(Place::Expression)?;
        if self.peek().kind == TokenKind::Quoted {
            return Some(self.strings());
        }
        let callee = self.finish(start, ExprKind::Name(self.keep(name)));
        // GLSL builds an array with `float[4](...)`, which reads well enough as a call.
        if self.at("[") && self.ahead(1).text == "]" {
            self.skip_brackets();
        }
        if self.at("{") && !self.holds_statements() {
            return self.call(callee, None);
        }
        Some(callee.kind)
    }

    /// `float(x)` or `int{}`; or a type alone, as a macro or a builtin may be given.
    fn builtin_conversion(&mut self) -> Option<ExprKind<'a>> {
        let to = self.type_name()?;
        while self.at("[") {
            self.skip_brackets()?;
        }
        if !matches!(self.peek().text, "(" | "{") {
            return Some(ExprKind::Other(&[]));
        }
        Some(match self.entries()? {
            [operand] => ExprKind::Cast {
                to: self.keep(to),
                operand,
            },
            operands => ExprKind::Other(operands),
        })
    }

    fn named_cast(&mut self) -> Option<ExprKind<'a>> {
        self.advance();
        let open = self.position;
        if !self.skip_template_arguments(Place::Type) {
            return None;
        }
        let end = self.position;
        // The last token may be a `>>` that also closes the type's own arguments.
        self.position = open + 1;
        let mut to = self.type_name().unwrap_or_default();
        if self.position != end - 1 || !self.at(">") {
            to = TypeName::default();
        }
        self.position = end;
        let operand = self.parenthesized()?;
        Some(ExprKind::Cast {
            to: self.keep(to),
            operand: self.keep(operand),
        })
    }

    fn size_of(&mut self) -> Option<ExprKind<'a>> {
        // `alignof` and `sizeof...` are constants too, but not sizes in bytes.
        let is_size = self.advance().text == "sizeof" && !self.eat("...");
        // The operand is never evaluated, so it is dropped unless it is a type.
        if !self.at("(") {
            self.nested(Self::unary)?;
            return Some(ExprKind::SizeOf(None));
        }
        let close = self.closing(self.position)?;
        let measured = self.in_brackets(Self::type_name);
        self.position = close + 1;
        match measured {
            Some(measured) if is_size => Some(ExprKind::SizeOf(Some(self.keep(measured)))),
            _ => Some(ExprKind::SizeOf(None)),
        }
    }

    fn allocation(&mut self) -> Option<ExprKind<'a>> {
        self.advance();
        let mut operands = Vec::new();
        let is_placed = self.at("(");
        if is_placed {
            operands.extend(self.entries()?);
        }
        let of = self.type_name()?;
        while matches!(self.peek().text, "[" | "(" | "{") {
            operands.extend(self.entries()?);
        }
        let operands = self.keep_all(&operands);
        // `new (place) T` builds in memory that is already there.
        if is_placed {
            return Some(ExprKind::Other(operands));
        }
        Some(ExprKind::New {
            of: self.keep(of),
            operands,
        })
    }

    fn keyword_operator(&mut self) -> Option<ExprKind<'a>> {
        self.advance();
        if self.at("[") {
            self.skip_brackets()?;
        }
        let operand = self.nested(Self::unary)?;
        Some(ExprKind::Other(self.keep_all(&[operand])))
    }

    /// A list of values, or a block that a macro is given.
    fn braces(&mut self) -> Option<ExprKind<'a>> {
        if !self.holds_statements() {
            return self.list();
        }
        let body = self.block()?;
        Some(ExprKind::Lambda(self.keep(Lambda {
            qualifiers: Qualifiers::empty(),
            parameters: &[],
            body,
        })))
    }

    /// Whether the braces at the cursor are a block.
    fn holds_statements(&self) -> bool {
        let mut position = self.position + 1;
        // A list has a comma or its end before any of these, which keeps this look short.
        loop {
            match self.token_at(position).text {
                ";" | "if" | "for" | "while" | "switch" | "#if" => return true,
                "}" | "" => return false,
                "(" | "[" | "{" => position = self.closing(position).unwrap_or(position),
                _ => {}
            }
            position += 1;
        }
    }

    pub(super) fn list(&mut self) -> Option<ExprKind<'a>> {
        Some(ExprKind::List(self.entries()?))
    }

    /// The expressions between the brackets at the cursor.
    pub(super) fn entries(&mut self) -> Option<&'a [Expr<'a>]> {
        self.in_brackets(|parser| {
            let mut entries = Vec::new();
            while !parser.is_done() {
                entries.push(parser.entry()?);
                // A macro may be given statements where a function is given arguments.
                if !parser.eat(",") && !parser.eat(";") {
                    break;
                }
            }
            Some(parser.keep_all(&entries))
        })
    }

    fn entry(&mut self) -> Option<Expr<'a>> {
        let start = self.position;
        // A designator, `.size = 4`, names a field and not a variable.
        if self.at(".") && self.ahead(1).is_word() {
            self.position += 2;
            self.eat("=");
        }
        if self.attempt(Self::type_argument).is_some() {
            return Some(self.finish(start, ExprKind::Other(&[])));
        }
        let entry = self.assignment()?;
        if self.eat("...") {
            return Some(self.finish(start, ExprKind::Pack(self.keep(entry))));
        }
        Some(entry)
    }

    /// `const T*` among the arguments of a macro, or of a builtin such as `va_arg`.
    fn type_argument(&mut self) -> Option<()> {
        let is_likely = matches!(self.peek().text, "const" | "struct")
            || matches!(self.ahead(1).text, "*" | "&") && matches!(self.ahead(2).text, "," | "");
        if !is_likely {
            return None;
        }
        self.type_name().map(drop)
    }

    fn lambda(&mut self) -> Option<ExprKind<'a>> {
        let captures = self.skip_brackets()?;
        let mut parameters: Vec<Declarator> = Vec::new();
        for pair in captures.windows(2) {
            // `[n = size]` declares `n`.
            if pair[0].is_word() && pair[1].text == "=" {
                parameters.push(untyped(Name::of(&pair[0])));
            }
        }
        if self.at("<") {
            parameters.extend(self.template_parameters()?);
        }
        let mut specifiers = Specifiers::default();
        self.qualifiers(&mut specifiers);
        // A macro here is nearly always one for `__device__`.
        if self.peek().is_word() {
            self.advance();
            specifiers.qualifiers |= Qualifiers::UNKNOWN;
        }
        if self.at("(") {
            parameters.extend(self.parameters()?.declarators);
        }
        specifiers.qualifiers |= self.skip_to_body()?;
        let body = self.block()?;
        Some(ExprKind::Lambda(self.keep(Lambda {
            qualifiers: specifiers.qualifiers,
            parameters: self.keep_all(&parameters),
            body,
        })))
    }
}
