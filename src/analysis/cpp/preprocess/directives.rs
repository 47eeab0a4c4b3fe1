//! The directives of one file. The summary borrows nothing, so a header's can be kept for a run.

use ruff_text_size::{TextRange, TextSize};

use crate::analysis::cpp::syntax::{Lexer, Token, text_range};

/// An index into [`Directives::arms`].
pub(crate) type ArmId = usize;

#[derive(Debug, Default)]
pub(crate) struct Directives {
    /// In the order in which they start.
    pub arms: Vec<Arm>,
    pub includes: Vec<Include>,
    pub definitions: Vec<Definition>,
    /// The lines of the rest, such as `#pragma` and `#extension`.
    pub others: Vec<TextRange>,
}

/// The text from an `#if`, `#elif` or `#else` to the next directive of its group.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Arm {
    pub line: TextRange,
    pub end: TextSize,
    pub parent: Option<ArmId>,
    /// The arm before it in its group.
    pub previous: Option<ArmId>,
    /// It is `#ifndef X` followed by `#define X`: an include guard, or a default for a setting.
    pub supplies_default: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Include {
    pub name: String,
    pub line: TextRange,
    pub is_angled: bool,
    /// It is under an `#if` other than an include guard.
    pub is_conditional: bool,
}

/// A `#define` or an `#undef`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Definition {
    pub name: TextRange,
    pub line: TextRange,
    pub arm: Option<ArmId>,
    pub is_removal: bool,
    /// It applies only if nothing else defines the name.
    pub is_default: bool,
}

impl Directives {
    pub(crate) fn scan(text: &str) -> Self {
        let mut scanner = Scanner {
            text,
            directives: Self::default(),
            open: None,
            awaited: None,
        };
        let mut lexer = Lexer::new(text);
        while let Some(line) = lexer.next_directive() {
            scanner.directive(line.range);
        }
        scanner.directives
    }

    /// The innermost arm that holds an offset.
    pub(crate) fn arm_at(&self, offset: TextSize) -> Option<ArmId> {
        // The last arm that started may have ended, but then one around it holds the offset.
        let started = self.arms.partition_point(|arm| arm.line.start() <= offset);
        self.enclosing(started.checked_sub(1))
            .find(|arm| offset < self.arms[*arm].end)
    }

    /// An arm and those around it, from the inside out.
    pub(crate) fn enclosing(&self, arm: Option<ArmId>) -> impl Iterator<Item = ArmId> {
        std::iter::successors(arm, |arm| self.arms[*arm].parent)
    }
}

struct Scanner<'a> {
    text: &'a str,
    directives: Directives,
    open: Option<ArmId>,
    /// The name that the last directive tested for being undefined.
    awaited: Option<&'a str>,
}

impl<'a> Scanner<'a> {
    fn directive(&mut self, line: TextRange) {
        let mut words = Lexer::of_directive(self.text, line);
        // Only the very next directive can make an `#ifndef` a default.
        let awaited = self.awaited.take();
        match words.next().map_or("", |keyword| keyword.text) {
            "if" | "ifdef" | "ifndef" => {
                self.open_arm(line, self.open, None);
                self.awaited = undefined_name(Lexer::of_directive(self.text, line));
            }
            "elif" | "elifdef" | "elifndef" | "else" => {
                if let Some(previous) = self.close_arm(line) {
                    self.open_arm(line, self.open, Some(previous));
                }
            }
            "endif" => drop(self.close_arm(line)),
            "include" | "include_next" => self.include(line, words.next()),
            keyword @ ("define" | "undef") => {
                let Some(name) = words.next() else {
                    return;
                };
                let is_removal = keyword == "undef";
                let is_default = !is_removal && awaited == Some(name.text);
                if is_default && let Some(arm) = self.open {
                    self.directives.arms[arm].supplies_default = true;
                }
                self.directives.definitions.push(Definition {
                    name: name.range,
                    line,
                    arm: self.open,
                    is_removal,
                    is_default,
                });
            }
            _ => self.directives.others.push(line),
        }
    }

    fn open_arm(&mut self, line: TextRange, parent: Option<ArmId>, previous: Option<ArmId>) {
        self.open = Some(self.directives.arms.len());
        self.directives.arms.push(Arm {
            line,
            // An arm that is never closed runs to the end of the file.
            end: text_range(0, self.text.len()).end(),
            parent,
            previous,
            supplies_default: false,
        });
    }

    fn close_arm(&mut self, line: TextRange) -> Option<ArmId> {
        // A stray `#endif` closes nothing.
        let closed = self.open?;
        let arm = &mut self.directives.arms[closed];
        arm.end = line.start();
        self.open = arm.parent;
        Some(closed)
    }

    fn include(&mut self, line: TextRange, first: Option<Token<'a>>) {
        let Some(first) = first else {
            return;
        };
        // A header's name is not made of tokens: it may hold `//` or a backslash.
        let written = &self.text[TextRange::new(first.range.start(), line.end())];
        let name = written
            .trim_start_matches(['<', '"'])
            .split(['>', '"'])
            .next();
        let arms = &self.directives.arms;
        let is_conditional = self
            .directives
            .enclosing(self.open)
            .any(|arm| !arms[arm].supplies_default);
        self.directives.includes.push(Include {
            name: name.unwrap_or_default().to_owned(),
            line,
            is_angled: written.starts_with('<'),
            is_conditional,
        });
    }
}

/// `X` in `#ifndef X` or `#if !defined(X)`.
fn undefined_name(line: Lexer<'_>) -> Option<&str> {
    let words: Vec<_> = line.map(|token| token.text).collect();
    match words[..] {
        ["ifndef", name]
        | ["if", "!", "defined", name]
        | ["if", "!", "defined", "(", name, ")"] => Some(name),
        _ => None,
    }
}
