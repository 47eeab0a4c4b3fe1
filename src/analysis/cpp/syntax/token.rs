//! A token, and where it came from.

use bitflags::bitflags;
use bumpalo::Bump;
use ruff_text_size::TextRange;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    /// A string or a character.
    Quoted,
    Punctuation,
    /// A whole line that starts with `#`. The preprocessor takes these out.
    Directive,
    /// An OpenMP directive, whose text is what follows `pragma`.
    OpenMp,
    /// `#if`, `#else` or `#endif` around whole statements, of which every arm is kept.
    Arm,
    End,
}

bitflags! {
    /// What the preprocessor did to a token.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Marks: u8 {
        /// It is written in a macro's definition.
        const FROM_MACRO = 1;
        /// It is written in another file.
        const FOREIGN = 1 << 1;
        /// It names the macro that it came from, and so is never expanded again.
        const RECURSIVE = 1 << 2;
        /// It names a macro that was left as it is, and may stand for anything.
        const UNEXPANDED = 1 << 3;
        /// An undecided `#if` in the middle of a construct may put other tokens here.
        const CONDITIONAL = 1 << 4;
        /// It is a parameter of a macro whose definition is read by itself.
        const PARAMETER = 1 << 5;
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub kind: TokenKind,
    pub marks: Marks,
    /// Where it is written or, if that is another file, where its macro is used.
    pub range: TextRange,
    /// Where it takes effect: its own place, or that of the outermost macro that produced it.
    pub used_at: TextRange,
}

impl<'a> Token<'a> {
    pub(crate) fn new(kind: TokenKind, text: &'a str, range: TextRange) -> Self {
        Self {
            text,
            kind,
            marks: Marks::empty(),
            range,
            used_at: range,
        }
    }

    pub(crate) fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    /// The part of the file to show for the tokens from this one to `last`.
    pub(crate) fn range_to(&self, last: &Self) -> TextRange {
        // Only within one expansion is the text between two tokens of a definition meaningful.
        let is_one_definition = self.used_at == last.used_at
            && self.marks.contains(Marks::FOREIGN) == last.marks.contains(Marks::FOREIGN)
            && self.range.start() <= last.range.start();
        if is_one_definition {
            self.range.cover(last.range)
        } else {
            self.used_at.cover(last.used_at)
        }
    }
}

/// The position of the bracket that closes the one at `open`.
pub(crate) fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let opener = tokens.get(open)?.text;
    // Other kinds of bracket are not counted, so that a stray one does no harm out here.
    let closer = match opener {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        _ => return None,
    };
    let mut depth = 0_usize;
    for (position, token) in tokens.iter().enumerate().skip(open) {
        if token.text == opener {
            depth += 1;
        } else if token.text == closer {
            depth -= 1;
            if depth == 0 {
                return Some(position);
            }
        }
    }
    None
}

/// Tokens as text that does not depend on how they were spaced.
pub(crate) fn spell<'a>(arena: &'a Bump, tokens: &[Token<'a>]) -> &'a str {
    if let [only] = tokens {
        return only.text;
    }
    let mut text = bumpalo::collections::String::new_in(arena);
    let mut follows_word = false;
    for token in tokens {
        let is_word = matches!(token.kind, TokenKind::Word | TokenKind::Number);
        // `unsigned int` must stay two words.
        if is_word && follows_word {
            text.push(' ');
        }
        text.push_str(token.text);
        follows_word = is_word;
    }
    text.into_bump_str()
}

/// Whether a name is written as macros are. It is asked only of names that nothing declares.
pub(crate) fn is_capitals(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase())
        && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}
