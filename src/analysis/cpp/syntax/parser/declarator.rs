//! Declarations of variables and types, in a function or outside one.

use super::Parser;
use super::name::Place;
use super::specifiers::Specifiers;
use crate::analysis::cpp::syntax::tree::{Declarator, Expr, ExprKind, Name, Qualifiers, TypeName};

impl<'a> Parser<'a> {
    /// The specifiers of a declaration, if one starts at the cursor and not an expression.
    pub(super) fn declaration_start(&mut self) -> Option<Specifiers<'a>> {
        self.attempt(|parser| {
            let specifiers = parser.specifiers();
            if parser.at_definition() {
                return Some(specifiers);
            }
            specifiers.type_name?;
            let start = parser.position;
            let is_declaration = parser.at_declarator(specifiers);
            parser.position = start;
            if is_declaration {
                Some(specifiers)
            } else {
                None
            }
        })
    }

    /// Whether a declared name follows. It leaves the cursor anywhere.
    fn at_declarator(&mut self, mut specifiers: Specifiers<'a>) -> bool {
        let written = self.indirection(&mut specifiers);
        if self.at("[") {
            let is_binding = written.name.text == "auto";
            // GLSL may put the size first: `float[4] row`.
            return is_binding || self.skip_brackets().is_some() && self.peek().is_word();
        }
        if self.at("(") {
            return self.at_parenthesized_declarator();
        }
        if !self.at_name() {
            return false;
        }
        self.advance();
        match self.peek().text {
            "=" | ":" | "{" => true,
            // `done && report(x);` is an expression, and a reference needs an initialiser.
            _ if written.is_reference => specifiers.qualifiers.contains(Qualifiers::TYPE),
            ";" | "," | "[" | "(" => true,
            // An attribute or a macro may follow the name.
            _ => self.peek().is_word() && written.pointers == 0,
        }
    }

    /// Whether `(*name)[...]` or `(*name)(...)` follows.
    pub(super) fn at_parenthesized_declarator(&self) -> bool {
        if !self.at("(") || !matches!(self.ahead(1).text, "*" | "&") {
            return false;
        }
        let Some(close) = self.closing(self.position) else {
            return false;
        };
        let inside = &self.tokens[self.position + 2..close];
        inside
            .iter()
            .all(|token| token.is_word() || token.text == "*")
            && matches!(self.token_at(close + 1).text, "[" | "(")
    }

    /// The names that a declaration declares, up to but without its `;`.
    pub(super) fn declarators(
        &mut self,
        specifiers: Specifiers<'a>,
    ) -> Option<Vec<Declarator<'a>>> {
        let mut declarators = Vec::new();
        if specifiers.type_name.is_some_and(|name| name.text == "auto")
            && let Some(bindings) = self.attempt(Self::structured_bindings)
        {
            return Some(bindings);
        }
        loop {
            let mut declarator = self.declarator(specifiers)?;
            declarator.initializer = self.initializer()?.map(|value| self.keep(value));
            declarators.push(declarator);
            if !self.eat(",") {
                return Some(declarators);
            }
        }
    }

    fn structured_bindings(&mut self) -> Option<Vec<Declarator<'a>>> {
        self.indirection(&mut Specifiers::default());
        if !self.at("[") {
            return None;
        }
        let names = self.skip_brackets()?.iter().filter(|token| token.is_word());
        let mut bindings: Vec<_> = names.map(|name| untyped(Name::of(name))).collect();
        if let Some(whole) = self.initializer()? {
            // No one name has the value of the whole, but it must still be evaluated once.
            bindings.first_mut()?.initializer = Some(self.keep(Expr {
                kind: ExprKind::Other(self.keep_all(&[whole])),
                ..whole
            }));
        }
        Some(bindings)
    }

    /// One declarator without its initialiser. The name is empty if there is none.
    pub(super) fn declarator(&mut self, mut specifiers: Specifiers<'a>) -> Option<Declarator<'a>> {
        let mut written_type = self.indirection(&mut specifiers);
        if self.eat("...") {
            specifiers.qualifiers |= Qualifiers::PACK;
        }
        let leading_sizes = self.sizes()?;
        let mut name = Name::default();
        if self.at_parenthesized_declarator() {
            let inside = self.skip_brackets()?;
            if let Some(word) = inside.last().filter(|token| token.is_word()) {
                name = Name::of(word);
            }
            // Pointers to arrays and to functions are types that no check follows.
            written_type = TypeName {
                is_reference: inside[0].text == "&",
                ..TypeName::default()
            };
            while matches!(self.peek().text, "(" | "[") {
                self.skip_brackets()?;
            }
        } else if self.at_name() {
            name = self.name(Place::Type)?;
        }
        let mut sizes = self.sizes()?;
        // In GLSL's `float[4] rows[2]`, the size after the name is the outer one.
        sizes.extend(leading_sizes);
        self.qualifiers(&mut specifiers);
        Some(Declarator {
            name,
            qualifiers: specifiers.qualifiers,
            written_type,
            sizes: self.keep_all(&sizes),
            initializer: None,
            alignment: specifiers.alignment,
        })
    }

    fn sizes(&mut self) -> Option<Vec<Option<Expr<'a>>>> {
        let mut sizes = Vec::new();
        while self.at("[") && self.ahead(1).text != "[" {
            if self.ahead(1).text == "]" {
                self.skip_brackets();
                sizes.push(None);
            } else {
                sizes.push(Some(self.in_brackets(Self::expression)?));
            }
        }
        Some(sizes)
    }

    #[expect(
        clippy::option_option,
        reason = "the outer one is the parser's failure, as in every method"
    )]
    fn initializer(&mut self) -> Option<Option<Expr<'a>>> {
        let start = self.position;
        let value = match self.peek().text {
            "=" => {
                self.advance();
                self.assignment()?
            }
            "(" | "{" => {
                let list = self.list()?;
                self.finish(start, list)
            }
            _ => return Some(None),
        };
        Some(Some(value))
    }

    /// `using Name = Type`, after `using`.
    pub(super) fn alias(&mut self) -> Option<Declarator<'a>> {
        let name = Name::of(self.advance());
        self.expect("=")?;
        let start = self.position;
        let mut written_type = self.type_name().unwrap_or_default();
        // An array or a function type is left unknown.
        if !self.at(";") {
            written_type = TypeName::default();
            self.skip_unread(start);
            self.position -= 1;
        }
        Some(Declarator {
            qualifiers: Qualifiers::TYPE,
            written_type,
            ..untyped(name)
        })
    }

    /// Whether the definition of a class or an enumeration starts at the cursor.
    pub(super) fn at_definition(&self) -> bool {
        if !matches!(self.peek().text, "struct" | "class" | "union" | "enum") {
            return false;
        }
        let mut position = self.position + 1;
        let mut has_list = false;
        loop {
            match self.token_at(position).text {
                // `struct Pair make() {` defines a function.
                "{" => return has_list || !self.follows_parameters(position),
                // Among bases or template arguments, any of the signs below may stand.
                ":" | "<" => has_list = true,
                "=" | "," | "*" | "&" | ">" if !has_list => return false,
                ";" | ")" | "" => return false,
                "(" => position = self.closing(position).unwrap_or(position),
                _ => {}
            }
            position += 1;
        }
    }

    fn follows_parameters(&self, brace: usize) -> bool {
        // In `struct alignas(16) {`, the parentheses come straight after the keyword.
        self.token_at(brace - 1).text == ")" && self.ahead(2).text != "("
    }

    /// The names between the braces of an enumeration.
    pub(super) fn enumerators(&mut self) -> Option<Vec<Declarator<'a>>> {
        let mut enumerators = Vec::new();
        self.in_brackets(|parser| {
            while !parser.is_done() {
                let name = parser.advance();
                let mut value = None;
                if parser.eat("=") {
                    value = Some(parser.assignment()?);
                }
                if name.is_word() {
                    enumerators.push(Declarator {
                        qualifiers: Qualifiers::CONST | Qualifiers::CONSTEXPR,
                        initializer: value.map(|value| parser.keep(value)),
                        ..untyped(Name::of(name))
                    });
                }
            }
            Some(())
        })?;
        Some(enumerators)
    }
}

/// A declared name whose type we do not follow.
pub(super) fn untyped(name: Name) -> Declarator {
    Declarator {
        name,
        ..Declarator::default()
    }
}
