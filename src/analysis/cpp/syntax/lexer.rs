//! Splits text into tokens. Comments end here, so nothing later can depend on one.

use memchr::{memchr, memchr_iter, memchr3, memmem};
use ruff_text_size::{TextRange, TextSize};

use super::token::{Token, TokenKind};

/// The standard's limit on the `x` in `R"x(...)x"`.
const RAW_DELIMITER_LIMIT: usize = 16;

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    /// The file up to the end of the part that is read, so that offsets are the file's.
    text: &'a str,
    offset: usize,
    /// Inside a directive, `#` is an operator.
    finds_directives: bool,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self::within(text, text_range(0, text.len()))
    }

    pub(crate) fn within(text: &'a str, range: TextRange) -> Self {
        let text = &text[..range.end().into()];
        // A byte-order mark would otherwise be read as a word.
        let rest = text[range.start().into()..].trim_start_matches('\u{feff}');
        Self {
            text,
            offset: text.len() - rest.len(),
            finds_directives: true,
        }
    }

    /// All the tokens of a text, with those of its directives among them.
    pub(crate) fn ignoring_directives(text: &'a str) -> Self {
        Self {
            finds_directives: false,
            ..Self::new(text)
        }
    }

    /// The tokens of a directive's line, after its `#`.
    pub(crate) fn of_directive(text: &'a str, line: TextRange) -> Self {
        Self {
            text: &text[..line.end().into()],
            offset: usize::from(line.start()) + 1,
            finds_directives: false,
        }
    }

    pub(crate) fn skip_to(&mut self, offset: TextSize) {
        self.offset = usize::from(offset).clamp(self.offset, self.text.len());
    }

    /// The next directive. It is several times quicker than reading every token before it.
    pub(crate) fn next_directive(&mut self) -> Option<Token<'a>> {
        loop {
            self.offset += memchr3(b'#', b'/', b'"', self.rest())?;
            if let Some(token) = self.structural_token() {
                return Some(token);
            }
        }
    }

    /// The next directive or brace, for skipping a body.
    pub(crate) fn next_brace_or_directive(&mut self) -> Option<Token<'a>> {
        loop {
            self.offset += self
                .rest()
                .iter()
                .position(|byte| matches!(byte, b'#' | b'/' | b'"' | b'{' | b'}'))?;
            if let Some(token) = self.structural_token() {
                return Some(token);
            }
        }
    }

    /// Steps over what stands at the offset, and returns it if it is a directive or a brace.
    fn structural_token(&mut self) -> Option<Token<'a>> {
        let start = self.offset;
        let bytes = self.text.as_bytes();
        // The search did not stop at the quote that opens a character such as `'{'`.
        let is_character = bytes[..start].ends_with(b"'") && bytes.get(start + 1) == Some(&b'\'');
        match bytes[start] {
            _ if is_character => self.offset += 1,
            b'/' => self.offset = self.comment_end(start).unwrap_or(start + 1),
            b'"' => self.offset = self.quoted_end(start),
            b'#' if !self.starts_line(start) => self.offset += 1,
            _ => return self.next(),
        }
        None
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn starts_line(&self, offset: usize) -> bool {
        let before = self.text[..offset].trim_end_matches([' ', '\t', '\u{feff}']);
        // A comment counts as a space, even one that began on an earlier line.
        before.is_empty() || before.ends_with('\n') || before.ends_with("*/")
    }

    fn skip_space(&mut self) {
        while let Some(&byte) = self.rest().first() {
            // Outside a literal, a backslash only ever joins two lines.
            if byte <= b' ' || byte == b'\\' {
                self.offset += 1;
            } else if byte == b'/'
                && let Some(end) = self.comment_end(self.offset)
            {
                self.offset = end;
            } else {
                return;
            }
        }
    }

    fn comment_end(&self, start: usize) -> Option<usize> {
        let rest = &self.text.as_bytes()[start..];
        if rest.starts_with(b"//") {
            return Some(self.line_end(start));
        }
        let inside = rest.strip_prefix(b"/*")?;
        // Banners are full of stars, and hold few slashes.
        let slash = memchr_iter(b'/', inside).find(|slash| inside[..*slash].ends_with(b"*"));
        Some(slash.map_or(self.text.len(), |slash| start + slash + 3))
    }

    /// The end of a line, taking in the lines that backslashes join to it.
    fn line_end(&self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        for length in memchr_iter(b'\n', rest) {
            let line = &rest[..length];
            if !line.ends_with(b"\\") && !line.ends_with(b"\\\r") {
                return start + length;
            }
        }
        self.text.len()
    }

    /// The end of a directive's last token. A comment in it may run over several lines.
    fn directive_end(&self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let mut line_end = self.line_end(start);
        let mut offset = start + 1;
        let mut end = offset;
        while offset < line_end {
            if let Some(comment_end) = self.comment_end(offset) {
                offset = comment_end;
                if offset > line_end {
                    line_end = self.line_end(offset);
                }
                continue;
            }
            let byte = bytes[offset];
            offset = match byte {
                // The `//` in a quoted address does not start a comment.
                b'"' => self.quoted_end(offset).min(line_end),
                _ => offset + 1,
            };
            if byte > b' ' {
                end = offset;
            }
        }
        end
    }

    fn quoted_end(&self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        if let Some(end) = self.raw_string_end(start) {
            return end;
        }
        let mut offset = start + 1;
        while let Some(&byte) = bytes.get(offset) {
            match byte {
                b'\\' if bytes[offset..].starts_with(b"\\\r\n") => offset += 3,
                b'\\' => offset += 2,
                // An apostrophe in prose under `#if 0` must not swallow the lines after it.
                b'\n' => return offset,
                _ if byte == bytes[start] => return offset + 1,
                _ => offset += 1,
            }
        }
        bytes.len()
    }

    fn raw_string_end(&self, start: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        if !bytes[..=start].ends_with(b"R\"") {
            return None;
        }
        let rest = &bytes[start + 1..];
        let open = memchr(b'(', &rest[..rest.len().min(RAW_DELIMITER_LIMIT + 1)])?;
        let closer = [b")", &rest[..open], b"\""].concat();
        let close = memmem::find(rest, &closer)?;
        Some(start + 1 + close + closer.len())
    }

    fn word_end(&self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        let length = rest.iter().position(|byte| !is_word_byte(*byte));
        start + length.unwrap_or(rest.len())
    }

    fn number_end(&self, start: usize) -> usize {
        let mut offset = start;
        loop {
            match self.text.as_bytes()[offset..] {
                // The sign of an exponent, and the quote in `1'000`, belong to the number.
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => offset += 2,
                [b'\'', digit, ..] if digit.is_ascii_hexdigit() => offset += 2,
                [byte, ..] if byte == b'.' || is_word_byte(byte) => offset += 1,
                _ => return offset,
            }
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_space();
        let start = self.offset;
        let (mut kind, mut end) = match self.rest() {
            [] => return None,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (TokenKind::Number, self.number_end(start))
            }
            [byte, ..] if is_word_byte(*byte) => (TokenKind::Word, self.word_end(start)),
            [b'"' | b'\'', ..] => (TokenKind::Quoted, self.quoted_end(start)),
            [b'#', ..] if self.finds_directives && self.starts_line(start) => {
                (TokenKind::Directive, self.directive_end(start))
            }
            rest => (TokenKind::Punctuation, start + punctuation_length(rest)),
        };
        // A prefix, as in `L"wide"`, is part of its literal.
        let is_quote_next = matches!(self.text.as_bytes().get(end), Some(b'"' | b'\''));
        if is_quote_next && matches!(&self.text[start..end], "R" | "L" | "u" | "U" | "u8" | "LR") {
            kind = TokenKind::Quoted;
            end = self.quoted_end(end);
        }
        self.offset = end;
        let range = text_range(start, end);
        Some(Token::new(kind, &self.text[start..end], range))
    }
}

fn is_word_byte(byte: u8) -> bool {
    // Taking in all that is not ASCII keeps every token on the boundaries of characters.
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

fn punctuation_length(text: &[u8]) -> usize {
    match text {
        [b'<', b'<', b'<' | b'=', ..] | [b'>', b'>', b'>' | b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'-', b'>', ..] => 2,
        [first, b'=', ..] if b"+-*/%&|^<>=!".contains(first) => 2,
        [first, second, ..] if first == second && b"+-&|<>:#".contains(first) => 2,
        _ => 1,
    }
}

pub(crate) fn text_range(start: usize, end: usize) -> TextRange {
    // Files are refused long before their offsets need more than 32 bits.
    let start = u32::try_from(start).unwrap_or(u32::MAX);
    let end = u32::try_from(end).unwrap_or(u32::MAX);
    TextRange::new(TextSize::new(start), TextSize::new(end))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a/* b */+=// c\nd", &["a", "+=", "d"])]
    #[case("1'000 1e-5f .5", &["1'000", "1e-5f", ".5"])]
    #[case("k<<<1,2>>>()", &["k", "<<<", "1", ",", "2", ">>>", "(", ")"])]
    #[case("R\"x(a)\" // b)x\" c", &["R\"x(a)\" // b)x\"", "c"])]
    #[case("#define A \\\n 1 /* x\n y */ + 2 // z\nb", &["#define A \\\n 1 /* x\n y */ + 2", "b"])]
    #[case("\u{feff}#pragma once\r\n行", &["#pragma once", "行"])]
    #[case("don't\nx", &["don", "'t", "x"])]
    fn splits(#[case] text: &str, #[case] expected: &[&str]) {
        let tokens: Vec<_> = Lexer::new(text).map(|token| token.text).collect();
        assert_eq!(tokens, expected);
    }

    #[test]
    fn directives_in_comments_and_strings_are_passed_over() {
        let mut lexer = Lexer::new("/*\n#if A\n*/ char c = '\"'; f(R\"(\n#if B\n)\");\n#if C\n");
        assert_eq!(lexer.next_directive().map(|line| line.text), Some("#if C"));
    }
}
