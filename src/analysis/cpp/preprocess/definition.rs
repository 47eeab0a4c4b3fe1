//! A macro's definition, and what a name can mean to the preprocessor.

use bumpalo::Bump;
use ruff_text_size::TextRange;

use crate::analysis::cpp::syntax::{Lexer, Marks, Token, TokenKind, closing};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Meaning<'a> {
    /// No definition is in sight.
    Unknown,
    /// A flag or an `#undef` has removed it.
    Undefined,
    Sure(&'a Macro<'a>),
    /// Code may be read with this definition, but no `#if` is decided by it.
    Likely(&'a Macro<'a>),
    /// It has definitions that differ in ways that matter.
    Unsure,
}

#[derive(Debug)]
pub(crate) struct Macro<'a> {
    /// Nothing for a macro that takes no parentheses.
    pub parameters: Option<&'a [&'a str]>,
    /// The last parameter takes all the remaining arguments.
    pub is_variadic: bool,
    pub body: &'a [Token<'a>],
}

impl<'a> Macro<'a> {
    /// Reads a `#define`, and puts `marks` on each token of its body.
    pub(crate) fn parse(arena: &'a Bump, text: &'a str, line: TextRange, marks: Marks) -> Self {
        let mut tokens: Vec<_> = Lexer::of_directive(text, line).skip(1).collect();
        for token in &mut tokens {
            token.marks = marks;
        }
        // A space before the parenthesis makes it part of the body.
        let close = match &tokens[..] {
            [name, open, ..] if open.text == "(" && open.range.start() == name.range.end() => {
                closing(&tokens, 1)
            }
            _ => None,
        };
        let Some(close) = close else {
            return Self {
                parameters: None,
                is_variadic: false,
                body: arena.alloc_slice_copy(tokens.get(1..).unwrap_or_default()),
            };
        };

        let list = &tokens[2..close];
        let mut parameters = Vec::new();
        if !list.is_empty() {
            for parameter in list.split(|token| token.text == ",") {
                // GCC lets the variadic parameter have a name, as in `arguments...`.
                let name = parameter.first().filter(|token| token.is_word());
                parameters.push(name.map_or("__VA_ARGS__", |name| name.text));
            }
        }
        Self {
            parameters: Some(arena.alloc_slice_copy(&parameters)),
            is_variadic: list.last().is_some_and(|token| token.text == "..."),
            body: arena.alloc_slice_copy(&tokens[close + 1..]),
        }
    }

    /// The body as it reads with no use at hand, with marks on what a use would replace.
    pub(crate) fn as_statements(&self, is_macro: &dyn Fn(&str) -> bool) -> Vec<Token<'a>> {
        let parameters = self.parameters.unwrap_or_default();
        let mut tokens = self.body.to_vec();
        for token in &mut tokens {
            let is_rest = self.is_variadic && parameters.last() == Some(&token.text);
            // Either may stand for several arguments. A plain parameter is always one.
            if is_rest || is_macro(token.text) {
                token.marks |= Marks::UNEXPANDED;
            } else if parameters.contains(&token.text) {
                token.marks |= Marks::PARAMETER;
            }
        }
        // The last `;` is usually left to whoever uses the macro.
        if let Some(&last) = tokens.last() {
            tokens.push(Token::new(TokenKind::Punctuation, ";", last.range));
        }
        tokens
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let own = self.body.iter().map(|token| token.text);
        self.parameters == other.parameters && own.eq(other.body.iter().map(|token| token.text))
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.body.iter().any(|token| token.text == word)
    }

    /// Whether it stands only for qualifiers, attributes and hints, or for nothing.
    pub(crate) fn is_annotation(&self) -> bool {
        // An empty macro with arguments, such as a disabled assertion, swallows code.
        if self.body.is_empty() {
            return self.parameters.is_none();
        }
        let mut position = 0;
        while let Some(token) = self.body.get(position) {
            match token.text {
                "inline" | "static" | "constexpr" | "const" | "restrict" | "noexcept"
                | "__restrict" | "__forceinline" | "__inline" => {}
                "__attribute__" | "__declspec" | "_Pragma" | "__pragma" | "__launch_bounds__"
                | "alignas" => position = closing(self.body, position + 1).unwrap_or(position),
                "[" => position = closing(self.body, position).unwrap_or(position),
                // CUDA's qualifiers all have this form.
                word if word.starts_with("__") && word.ends_with("__") => {}
                _ => return false,
            }
            position += 1;
        }
        true
    }
}
