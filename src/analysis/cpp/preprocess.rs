//! Stands in for the preprocessor. It overwrites comments, directives and untaken branches with spaces, so that the
//! parser sees plain code at its true offsets, and keeps what the directives said.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Span;

/// Annotations that the grammar trips over, and that no rule needs to see in the tree.
const NOISE: [&str; 8] = [
    "__align__",
    "alignas",
    "__attribute__",
    "__launch_bounds__",
    "__cluster_dims__",
    "__declspec",
    "__maxnreg__",
    "_Pragma",
];

#[derive(Debug, Default)]
pub(super) struct Preprocessed<'a> {
    pub code: Vec<u8>,
    pub includes: Vec<Include<'a>>,
    /// The start of the line of the first `#include` that no condition governs.
    pub first_include: Option<usize>,
    /// What each macro stands for; nothing if it takes arguments or has several definitions.
    pub macros: FxHashMap<&'a str, Option<&'a str>>,
    /// The macros that are defined only if a flag has not defined them.
    pub defaults: FxHashSet<&'a str>,
    /// Some code was blanked because a condition is, or may be, false.
    pub has_untaken_branch: bool,
    /// A pragma chooses the instruction set.
    pub selects_target: bool,
    /// The qualifiers and attributes that were blanked, in order.
    pub blanked: Vec<Span>,
    /// The words of each directive other than those above, such as `pragma omp parallel`.
    pub directives: Vec<(String, Span)>,
    /// The text that is compiled only if a condition that we cannot decide holds.
    pub guarded: Vec<Span>,
    /// Where each `#elif`, `#else` and `#endif` stands.
    branch_ends: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Include<'a> {
    pub name: &'a str,
    pub span: Span,
    pub is_angled: bool,
    /// It is not in an untaken branch.
    pub is_active: bool,
}

struct Conditional {
    is_active: bool,
    is_settled: bool,
    guarded_from: Option<usize>,
}

pub(super) fn preprocess(source: &str) -> Preprocessed<'_> {
    let mut result = Preprocessed {
        code: source.as_bytes().to_vec(),
        ..Preprocessed::default()
    };
    blank_comments(&mut result.code);
    let mut open: Vec<Conditional> = Vec::new();
    let mut start = 0;
    while start < source.len() {
        let end = line_end(&result.code, start);
        let is_active = open.last().is_none_or(|conditional| conditional.is_active);
        let is_directive = result.code[start..end].trim_ascii_start().starts_with(b"#");
        if is_directive {
            result.directive(source, start..end, &mut open);
        }
        result.has_untaken_branch |= !is_active;
        if is_directive || !is_active {
            blank(&mut result.code, start..end);
        }
        start = end + 1;
    }
    result.guarded.extend(
        open.iter()
            .filter_map(|conditional| Some(conditional.guarded_from?..source.len())),
    );
    result.guarded.sort_by_key(|span| span.start);
    result
        .guarded
        .dedup_by(|inner, outer| inner.end <= outer.end);
    result.blank_noise(source);
    result
}

impl<'a> Preprocessed<'a> {
    fn directive(&mut self, source: &'a str, line: Span, open: &mut Vec<Conditional>) {
        let visible = &self.code[line.clone()];
        let at = line.end - visible.trim_ascii_start().len()
            ..line.start + visible.trim_ascii_end().len();
        let text = source[at.start + 1..at.end].trim_start();
        let (word, rest) = split_word(text);
        let is_active = open.last().is_none_or(|conditional| conditional.is_active);
        match word {
            "if" | "ifdef" | "ifndef" => {
                let truth = if is_active {
                    self.decide(word, rest, &source[line.end..])
                } else {
                    Some(false)
                };
                self.defaults.extend((word == "ifndef").then_some(rest));
                let is_taken = truth != Some(false);
                open.push(Conditional {
                    is_active: is_taken,
                    is_settled: is_taken || !is_active,
                    guarded_from: truth.is_none().then_some(at.start),
                });
            }
            "elif" | "else" | "endif" => {
                let Some(conditional) = open.last_mut() else {
                    return;
                };
                self.branch_ends.push(at.start);
                self.guarded
                    .extend(conditional.guarded_from.take().map(|start| start..at.start));
                conditional.is_active = !std::mem::replace(&mut conditional.is_settled, true);
                conditional.guarded_from =
                    (word == "elif" && conditional.is_active).then_some(at.start);
                if word == "endif" {
                    open.pop();
                }
            }
            // What an untaken branch includes or defines may be what the real build uses.
            "include" => {
                let name = rest
                    .trim_start_matches(['<', '"'])
                    .split(['>', '"'])
                    .next()
                    .unwrap_or_default();
                if open.is_empty() && source[line.start..].starts_with('#') {
                    self.first_include.get_or_insert(line.start);
                }
                self.includes.push(Include {
                    name,
                    span: at,
                    is_angled: rest.starts_with('<'),
                    is_active,
                });
            }
            "define" | "undef" => {
                let (name, _) = split_word(rest);
                let is_sure = is_active
                    && word == "define"
                    && open
                        .iter()
                        .all(|conditional| conditional.guarded_from.is_none());
                let body = Some(&rest[name.len()..])
                    .filter(|body| is_sure && !body.starts_with('('))
                    .map(str::trim);
                self.macros
                    .entry(name)
                    .and_modify(|earlier| *earlier = body.filter(|_| *earlier == body))
                    .or_insert(body);
            }
            _ if is_active => {
                let words =
                    String::from_utf8_lossy(&self.code[at.start + 1..at.end]).replace('\\', " ");
                self.selects_target |=
                    word == "pragma" && !rest.starts_with("omp") && words.contains("target");
                self.directives
                    .push((crate::text::one_line(&words, usize::MAX), at));
            }
            _ => {}
        }
    }

    fn decide(&self, word: &str, condition: &str, following: &str) -> Option<bool> {
        let is_defined = self.macros.get(condition).is_some_and(Option::is_some);
        let defines_it = || {
            following
                .trim_start()
                .strip_prefix("#define ")
                .is_some_and(|rest| split_word(rest).0 == condition)
        };
        match word {
            "if" => {
                let number = self
                    .macros
                    .get(condition)
                    .copied()
                    .flatten()
                    .unwrap_or(condition);
                number.parse::<i64>().ok().map(|value| value != 0)
            }
            _ if is_defined => Some(word == "ifdef"),
            // An include guard, or a default for a setting.
            "ifndef" if defines_it() => Some(true),
            _ => None,
        }
    }

    fn blank_noise(&mut self, source: &str) {
        let mut offset = 0;
        while let Some(word) = next_word(&self.code, offset) {
            offset = word.end;
            let name = &source[word.clone()];
            let is_qualifier = |body: &&str| {
                body.is_empty()
                    || body.starts_with("__") && body.contains("__ ")
                    || body.ends_with("__")
                    || *body == "inline"
            };
            if name.starts_with(['_', 'a']) && NOISE.contains(&name) {
                offset = closing(&self.code, word.end).unwrap_or(word.end);
            } else if !name.ends_with("_RESTRICT")
                && !self
                    .macros
                    .get(name)
                    .is_some_and(|body| body.as_ref().is_some_and(is_qualifier))
            {
                continue;
            }
            blank(&mut self.code, word.start..offset);
            self.blanked.push(word.start..offset);
        }
    }

    /// Where a declaration starts, counting the qualifiers before it that were blanked.
    pub(super) fn qualifiers_start(&self, start: usize) -> usize {
        let earlier = self.blanked[..self.blanked.partition_point(|span| span.end <= start)]
            .iter()
            .rev();
        let adjacent =
            earlier.take_while(|span| self.code[span.end..start].trim_ascii_end().is_empty());
        adjacent.last().map_or(start, |span| span.start)
    }

    /// Whether the code at `earlier` is surely compiled if the code at `later` is.
    pub(super) fn is_compiled_with(&self, earlier: usize, later: usize) -> bool {
        let next_end = self
            .branch_ends
            .get(self.branch_ends.partition_point(|end| *end < earlier));
        !self.is_guarded(earlier) || next_end.is_none_or(|end| *end > later)
    }

    pub(super) fn is_guarded(&self, offset: usize) -> bool {
        self.guarded[..self.guarded.partition_point(|span| span.start <= offset)]
            .last()
            .is_some_and(|span| offset < span.end)
    }
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(super) fn next_word(code: &[u8], from: usize) -> Option<Span> {
    let start = from + code[from..].iter().position(|byte| is_word(*byte))?;
    Some(
        start
            ..code[start..]
                .iter()
                .position(|byte| !is_word(*byte))
                .map_or(code.len(), |length| start + length),
    )
}

/// The offset just past the bracket that closes the one at or after `from`.
pub(super) fn closing(code: &[u8], from: usize) -> Option<usize> {
    let start = code.len() - code[from..].trim_ascii_start().len();
    let (open, close) = [(b'(', b')'), (b'{', b'}')]
        .into_iter()
        .find(|(open, _)| code.get(start) == Some(open))?;
    let mut depth = 0;
    let length = code[start..].iter().take(1 << 16).position(|byte| {
        depth += i32::from(*byte == open) - i32::from(*byte == close);
        depth == 0
    })?;
    Some(start + length + 1)
}

pub(super) fn blank(code: &mut [u8], span: Span) {
    code[span]
        .iter_mut()
        .filter(|byte| **byte != b'\n')
        .for_each(|byte| *byte = b' ');
}

fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(
        text.bytes()
            .position(|byte| !is_word(byte))
            .unwrap_or(text.len()),
    );
    (word, rest.trim())
}

/// The end of a line, taking in the lines that backslashes join to it.
fn line_end(code: &[u8], start: usize) -> usize {
    let ends = memchr::memchr_iter(b'\n', &code[start..]).map(|length| start + length);
    ends.into_iter()
        .find(|end| !code[start..*end].ends_with(b"\\") && !code[start..*end].ends_with(b"\\\r"))
        .unwrap_or(code.len())
}

/// Also empties string literals, apart from those of directives, so that no word in them is taken for code.
fn blank_comments(code: &mut [u8]) {
    let mut offset = 0;
    while let Some(skipped) = memchr::memchr3(b'/', b'"', b'\'', &code[offset..]) {
        let start = offset + skipped;
        let after = |needle: &[u8]| {
            memchr::memmem::find(&code[start + 2..], needle)
                .map_or(code.len(), |at| start + 2 + at + needle.len())
        };
        let previous = start.checked_sub(1).map(|before| code[before]);
        offset = match &code[start..] {
            [b'/', b'/', ..] => line_end(code, start),
            [b'/', b'*', ..] => after(b"*/"),
            [b'"', b'(', ..] if previous == Some(b'R') => after(b")\""),
            // A quote after a digit separates the digits of a number.
            [b'\'', ..] if previous.is_some_and(|byte| byte.is_ascii_hexdigit()) => start + 1,
            [b'"' | b'\'', ..] => literal_end(code, start),
            _ => start + 1,
        };
        match code[start] {
            b'/' if offset > start + 1 => blank(code, start..offset),
            b'"' if previous == Some(b'R') && offset > start + 4 => {
                blank(code, start + 2..offset - 2)
            }
            b'"' if offset > start + 2 && code[offset - 1] == b'"' => {
                blank(code, start + 1..offset - 1)
            }
            _ => {}
        }
    }
}

/// The offset past the quote that closes the one at `start`, or past the line if none does.
fn literal_end(code: &[u8], start: usize) -> usize {
    let mut offset = start + 1;
    while let Some(&byte) = code.get(offset) {
        offset += if byte == b'\\' { 2 } else { 1 };
        if byte == code[start] || byte == b'\n' {
            return offset;
        }
    }
    code.len()
}
