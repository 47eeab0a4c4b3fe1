//! Replaces macros by their definitions, within limits that keep the work linear.

use bumpalo::Bump;
use ruff_text_size::{TextRange, TextSize};

use super::definition::{Macro, Meaning};
use crate::analysis::cpp::syntax::{Lexer, Marks, Token, TokenKind, closing, spell};

/// How many tokens one use of a macro may make. A macro that defines a whole kernel fits.
const TOKENS_PER_USE: usize = 16_384;

/// How many tokens all uses may make for each token of the file, beyond a few full-sized uses.
const TOKENS_PER_TOKEN: usize = 16;
const FREE_USES: usize = 16;

/// How deeply macros may nest. Counting macros, such as Boost's, go deeper and are left alone.
const NESTING_LIMIT: usize = 64;

/// What a name means at an offset of the file.
pub(crate) type Lookup<'l, 'a> = &'l dyn Fn(&str, TextSize) -> Meaning<'a>;

/// A use of a macro with arguments, as it is written in the file.
#[derive(Debug, Clone)]
pub(crate) struct Invocation<'a> {
    pub name: &'a str,
    pub range: TextRange,
    pub arguments: Vec<TextRange>,
}

pub(crate) struct Expanded<'a> {
    pub tokens: Vec<Token<'a>>,
    pub invocations: Vec<Invocation<'a>>,
}

pub(crate) fn expand<'a>(
    arena: &'a Bump,
    tokens: &[Token<'a>],
    lookup: Lookup<'_, 'a>,
) -> Expanded<'a> {
    let mut expander = Expander {
        arena,
        lookup,
        active: Vec::new(),
        depth: 0,
        fuel: 0,
        invocations: Vec::new(),
    };
    let mut budget = FREE_USES * TOKENS_PER_USE + TOKENS_PER_TOKEN * tokens.len();
    let mut output = Vec::with_capacity(tokens.len());
    let mut rest = tokens;
    while let [token, after @ ..] = rest {
        rest = after;
        if !token.is_word() {
            output.push(*token);
            continue;
        }
        let length = output.len();
        let fuel = budget.min(TOKENS_PER_USE);
        expander.fuel = fuel;
        let recorded = expander.invocations.len();
        if let Some(consumed) = expander.word(*token, after, &mut output) {
            rest = &after[consumed..];
        } else {
            // Half an expansion would be misread, so the use stays as it is written.
            output.truncate(length);
            output.push(marked(*token, Marks::UNEXPANDED));
            expander.active.clear();
            expander.invocations.truncate(recorded);
            expander.depth = 0;
        }
        // A use that fails has cost its work all the same.
        budget -= fuel - expander.fuel;
    }
    // A use among another's arguments is recorded first.
    expander.invocations.sort_by_key(|used| used.range.start());
    Expanded {
        tokens: output,
        invocations: expander.invocations,
    }
}

struct Expander<'l, 'a> {
    arena: &'a Bump,
    lookup: Lookup<'l, 'a>,
    /// The macros whose bodies are being read, which do not expand again.
    active: Vec<&'a str>,
    depth: usize,
    /// How many more tokens the current use may make.
    fuel: usize,
    invocations: Vec<Invocation<'a>>,
}

/// One use of a macro.
struct Use<'t, 'a> {
    definition: &'a Macro<'a>,
    name: Token<'a>,
    arguments: Vec<&'t [Token<'a>]>,
    /// The place in the file of the outermost use that it is part of.
    used_at: TextRange,
}

impl<'a> Expander<'_, 'a> {
    fn all(&mut self, tokens: &[Token<'a>], output: &mut Vec<Token<'a>>) -> Option<()> {
        self.depth += 1;
        // Each level is a frame on our own stack.
        if self.depth > NESTING_LIMIT {
            return None;
        }
        let mut rest = tokens;
        while let [token, after @ ..] = rest {
            self.fuel = self.fuel.checked_sub(1)?;
            rest = &after[self.word(*token, after, output)?..];
        }
        self.depth -= 1;
        Some(())
    }

    /// Writes what a token stands for, and says how many of the following ones it took.
    fn word(
        &mut self,
        token: Token<'a>,
        following: &[Token<'a>],
        output: &mut Vec<Token<'a>>,
    ) -> Option<usize> {
        let Some(definition) = self.definition(token, output) else {
            return Some(0);
        };
        let mut used = Use {
            definition,
            name: token,
            arguments: Vec::new(),
            used_at: token.used_at,
        };
        let mut consumed = 0;
        if definition.parameters.is_some() {
            // Without parentheses, the name of such a macro is an ordinary word.
            if following.first().is_none_or(|next| next.text != "(") {
                output.push(token);
                return Some(0);
            }
            consumed = self.arguments(&mut used, following)?;
        }

        let start = output.len();
        let replaced = self.substitute(&used)?;
        self.active.push(token.text);
        self.all(&replaced, output)?;
        self.active.pop();

        // A macro may stand for the name of another, whose arguments follow it.
        let rest = &following[consumed..];
        if output.len() > start && rest.first().is_some_and(|next| next.text == "(") {
            let last = output.pop()?;
            consumed += self.word(last, rest, output)?;
        }
        Some(consumed)
    }

    /// The macro that a token names. If there is none to expand, the token is written.
    fn definition(&self, token: Token<'a>, output: &mut Vec<Token<'a>>) -> Option<&'a Macro<'a>> {
        let mut marks = Marks::empty();
        if token.is_word() && !token.marks.contains(Marks::RECURSIVE) {
            match (self.lookup)(token.text, token.used_at.start()) {
                Meaning::Unknown | Meaning::Undefined => {}
                // This is what lets `#define max(a, b) ::max(a, b)` work.
                _ if self.active.contains(&token.text) => marks = Marks::RECURSIVE,
                Meaning::Sure(definition) | Meaning::Likely(definition) => return Some(definition),
                Meaning::Unsure => marks = Marks::UNEXPANDED,
            }
        }
        output.push(marked(token, marks));
        None
    }

    /// Reads the arguments of a use, and says how many tokens they are.
    fn arguments<'t>(
        &mut self,
        used: &mut Use<'t, 'a>,
        following: &'t [Token<'a>],
    ) -> Option<usize> {
        // A parenthesis that never closes must not be looked for to the end of the file.
        let within_reach = &following[..following.len().min(self.fuel)];
        let Some(close) = closing(within_reach, 0) else {
            self.fuel -= within_reach.len();
            return None;
        };
        let inside = &following[1..close];
        // A macro that is given statements dispatches on a type, and would repeat them for each
        // case of each level. They are read once instead, as a block.
        let is_written = !used.name.marks.contains(Marks::FROM_MACRO);
        if is_written && inside.iter().any(|token| token.text == ";") {
            self.fuel -= close;
            return None;
        }
        used.arguments = split_arguments(inside, used.definition)?;
        used.used_at = used.used_at.cover(following[close].used_at);
        // An argument is expanded before the body, so this sees each written use once.
        if is_written {
            let arguments = used.arguments.iter();
            self.invocations.push(Invocation {
                name: used.name.text,
                range: used.name.range,
                arguments: arguments
                    .filter_map(|tokens| Some(tokens.first()?.range_to(tokens.last()?)))
                    .collect(),
            });
        }
        Some(close + 1)
    }

    /// The body of a macro, with arguments in place of its parameters.
    fn substitute(&mut self, used: &Use<'_, 'a>) -> Option<Vec<Token<'a>>> {
        let body = used.definition.body;
        let mut output = Vec::with_capacity(body.len());
        // Where the operand before a `##` starts in the output. It may have been empty.
        let mut operand_start = 0;
        let mut position = 0;
        while let Some(token) = body.get(position) {
            let next = body.get(position + 1);
            let start = output.len();
            position += 1;
            match (token.text, next) {
                ("#", Some(next)) if used.argument(next).is_some() => {
                    output.push(self.stringify(used, next)?);
                    position += 1;
                }
                ("##", Some(next)) => {
                    self.paste(used, next, operand_start, &mut output);
                    position += 1;
                    continue;
                }
                // It needs rules of its own, and is rare.
                ("__VA_OPT__", _) => return None,
                _ => match used.argument(token) {
                    // What is pasted is not expanded first.
                    Some(argument) if next.is_some_and(|next| next.text == "##") => {
                        output.extend(argument);
                    }
                    Some(argument) => self.all(argument, &mut output)?,
                    None => output.push(used.place(*token)),
                },
            }
            operand_start = start;
        }
        Some(output)
    }

    fn stringify(&self, used: &Use<'_, 'a>, parameter: &Token<'a>) -> Option<Token<'a>> {
        let text = format!("\"{}\"", spell(self.arena, used.argument(parameter)?));
        Some(Token {
            text: self.arena.alloc_str(&text),
            kind: TokenKind::Quoted,
            ..used.place(*parameter)
        })
    }

    fn paste(
        &self,
        used: &Use<'_, 'a>,
        right: &Token<'a>,
        left_start: usize,
        output: &mut Vec<Token<'a>>,
    ) {
        let literal = [used.place(*right)];
        let operand = used.argument(right).unwrap_or(&literal);
        let Some(left) = output[left_start..].last_mut() else {
            output.extend(operand);
            return;
        };
        match operand {
            // GCC's `, ## __VA_ARGS__` drops the comma before nothing, and joins nothing to it.
            [] if left.text == "," => drop(output.pop()),
            [first, rest @ ..] if left.text != "," => {
                left.text = self.arena.alloc_str(&[left.text, first.text].concat());
                // `x ## 1` is a word, and `1 ## u` a number.
                left.kind = Lexer::new(left.text).next().map_or(left.kind, |it| it.kind);
                // The new word is written nowhere, so no fix may replace it.
                left.marks =
                    (left.marks - Marks::RECURSIVE - Marks::UNEXPANDED) | Marks::FROM_MACRO;
                output.extend(rest);
            }
            _ => output.extend(operand),
        }
    }
}

impl<'t, 'a> Use<'t, 'a> {
    fn argument(&self, token: &Token) -> Option<&'t [Token<'a>]> {
        let parameters = self.definition.parameters?;
        let position = parameters.iter().position(|name| *name == token.text)?;
        Some(self.arguments.get(position).copied().unwrap_or_default())
    }

    /// A token of the definition, as it stands at this use.
    fn place(&self, mut token: Token<'a>) -> Token<'a> {
        token.used_at = self.used_at;
        token.marks |= self.name.marks & Marks::CONDITIONAL;
        // A place in a header cannot be shown in this file.
        if token.marks.contains(Marks::FOREIGN) {
            token.range = self.used_at;
        }
        token
    }
}

/// Splits at the commas outside parentheses. Gives nothing if the count does not fit.
fn split_arguments<'t, 'a>(
    inside: &'t [Token<'a>],
    definition: &Macro,
) -> Option<Vec<&'t [Token<'a>]>> {
    let expected = definition.parameters?.len();
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (position, token) in inside.iter().enumerate() {
        let is_in_rest = definition.is_variadic && arguments.len() + 1 == expected;
        match token.text {
            "(" => depth += 1,
            ")" => depth -= 1,
            "," if depth == 0 && !is_in_rest => {
                arguments.push(&inside[start..position]);
                start = position + 1;
            }
            _ => {}
        }
    }
    // `F()` passes one empty argument to a macro that takes one, and none otherwise.
    if expected > 0 || !inside.is_empty() {
        arguments.push(&inside[start..]);
    }
    // The variadic part may be left out altogether.
    let missing = expected.checked_sub(arguments.len())?;
    if missing > usize::from(definition.is_variadic) {
        return None;
    }
    Some(arguments)
}

fn marked(mut token: Token, marks: Marks) -> Token {
    token.marks |= marks;
    token
}
