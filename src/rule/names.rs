//! Checks the names and words in a rule's conditions and templates.
//!
//! Reading an unknown fact means "no finding", so a misspelling would switch a rule off for good.

use std::collections::BTreeSet;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::analysis::{Fact, Kind};
use crate::error::{Error, Result};
use crate::target::{self, Hardware, Version};
use crate::{template, text};

const VARIABLES: [&str; 5] = ["site", "settings", "limits", "variant", "family"];

/// A place where a rule reads a key of `[lint.settings]`.
#[derive(Debug)]
pub(crate) struct Setting {
    pub name: String,
    /// The rule treats it as a number there.
    pub is_number: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Expression,
    Template,
}

pub(super) fn is_template(source: &str) -> bool {
    source.contains("{{") || source.contains("{%")
}

pub(super) fn check_variables(names: impl IntoIterator<Item = String>) -> Result<()> {
    // They come in no fixed order, and the same rule should always get the same message.
    let unknown = names.into_iter().filter(|name| !is_variable(name)).min();
    let Some(name) = unknown else {
        return Ok(());
    };
    // The usual slip is a fact without its `site.`.
    let hint = format!("write `site.{name}`");
    Err(Error::unknown("variable", &name, VARIABLES, &hint))
}

fn is_variable(name: &str) -> bool {
    VARIABLES.contains(&name) || template::is_function(name)
}

/// Checks each fact, limit and chip that `source` names, and gives the settings that it reads.
pub(super) fn check_members(kind: Kind, source: &str, code: Code) -> Result<Vec<Setting>> {
    // The source has compiled, so it has no bad token.
    let is_expression = code == Code::Expression;
    let tokens: Vec<Token> = tokenize(source, is_expression, SyntaxConfig::default())
        .map_while(|token| Some(token.ok()?.0))
        .collect();
    let mut settings = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let after = &tokens[index + 1..];
        // In `settings.site`, `site` is no variable.
        if matches!(before.last(), Some(Token::Dot)) {
            continue;
        }
        match (token, Member::read(after)) {
            (Token::Ident("site"), Some(member)) => {
                let fact = find_fact(kind, member.name)?;
                for word in compared_words(before, member.rest) {
                    check_value(fact, word)?;
                }
            }
            (Token::Ident("limits"), Some(member)) => check_limit(member.name)?,
            (Token::Ident("settings"), Some(member)) => settings.push(Setting {
                name: member.name.to_owned(),
                is_number: is_ordered(before, member.rest),
            }),
            (Token::Ident("family"), None) => {
                for word in compared_words(before, after) {
                    check_family(word)?;
                }
            }
            (Token::Ident("variant"), None) => {
                for word in compared_words(before, after) {
                    check_variant(word)?;
                }
            }
            _ => {}
        }
    }
    Ok(settings)
}

/// What is asked of a variable: `.name`, `["name"]` or `.has("name")`.
struct Member<'a> {
    name: &'a str,
    /// The tokens that follow.
    rest: &'a [Token<'a>],
}

impl<'a> Member<'a> {
    fn read(tokens: &'a [Token<'a>]) -> Option<Self> {
        match tokens {
            [Token::Dot, Token::Ident("has"), Token::ParenOpen, name, ..] => Some(Self {
                name: string(name)?,
                // What follows is about the answer of `has`, and not about the member.
                rest: &[],
            }),
            [Token::Dot, Token::Ident(name), rest @ ..] => Some(Self { name, rest }),
            [Token::BracketOpen, name, Token::BracketClose, rest @ ..] => Some(Self {
                name: string(name)?,
                rest,
            }),
            _ => None,
        }
    }
}

/// The literal words that the value between `before` and `after` is tested against, as it is.
fn compared_words<'a>(before: &'a [Token], after: &'a [Token]) -> Vec<&'a str> {
    // In `"a" ~ site.name == "ab"`, the word is not a value of the fact.
    if let [.., Token::Tilde | Token::Plus] = before {
        return Vec::new();
    }
    if let Some(word) = equated_word(before, after) {
        return vec![word];
    }
    match after {
        [Token::Ident("in"), list @ ..] | [Token::Ident("not"), Token::Ident("in"), list @ ..] => {
            listed_words(list)
        }
        _ => Vec::new(),
    }
}

/// The word on the other side of `==` or `!=`.
fn equated_word<'a>(before: &'a [Token], after: &'a [Token]) -> Option<&'a str> {
    if let [Token::Eq | Token::Ne, word, rest @ ..] = after
        && ends_operand(rest)
    {
        return string(word);
    }
    if let [.., word, Token::Eq | Token::Ne] = before
        && ends_operand(after)
    {
        return string(word);
    }
    None
}

/// Whether the value between `before` and `after` is asked to be less or more than a number.
fn is_ordered(before: &[Token], after: &[Token]) -> bool {
    // Texts have an order too, and `settings.arch >= "sm_80"` asks for one.
    if let [relation, other, ..] = after
        && is_order(relation)
    {
        return string(other).is_none();
    }
    if let [.., other, relation] = before
        && is_order(relation)
    {
        return string(other).is_none() && ends_operand(after);
    }
    false
}

fn is_order(token: &Token) -> bool {
    matches!(token, Token::Lt | Token::Lte | Token::Gt | Token::Gte)
}

fn ends_operand(rest: &[Token]) -> bool {
    // After any of these, what is compared is something made from the value.
    !matches!(
        rest.first(),
        Some(Token::Pipe | Token::Tilde | Token::Plus | Token::Dot | Token::BracketOpen)
    )
}

fn listed_words<'a>(list: &'a [Token]) -> Vec<&'a str> {
    let [Token::BracketOpen | Token::ParenOpen, items @ ..] = list else {
        return Vec::new();
    };
    items
        .iter()
        .filter(|token| !matches!(token, Token::Comma))
        .map_while(string)
        .collect()
}

fn string<'a>(token: &'a Token) -> Option<&'a str> {
    match token {
        Token::Str(text) => Some(text),
        Token::String(text) => Some(text),
        _ => None,
    }
}

fn find_fact(kind: Kind, name: &str) -> Result<&'static Fact> {
    if let Some(fact) = kind.fact(name) {
        return Ok(fact);
    }
    let known: Vec<_> = kind.facts().map(|fact| fact.name).collect();
    let hint = format!("a `{}` site has {}", kind.name(), text::list(&known));
    Err(Error::unknown("fact", name, known, &hint))
}

fn check_value(fact: &Fact, word: &str) -> Result<()> {
    // A fact such as a name can be any word, and lists no values.
    if fact.values.is_empty() || fact.values.contains(&word) {
        return Ok(());
    }
    let what = format!("value of `site.{}`", fact.name);
    let hint = format!("it is one of {}", text::list(fact.values));
    Err(Error::unknown(
        &what,
        word,
        fact.values.iter().copied(),
        &hint,
    ))
}

fn check_limit(name: &str) -> Result<()> {
    let known: BTreeSet<_> = Hardware::limit_names().collect();
    if known.contains(name) {
        return Ok(());
    }
    let hint = format!("the limits are {}", text::list(&known));
    Err(Error::unknown("limit", name, known, &hint))
}

fn check_variant(word: &str) -> Result<()> {
    // It is empty when the target has no `@`, and for Triton it is usually a version.
    if word.is_empty() || word.parse::<Version>().is_ok() {
        return Ok(());
    }
    word.parse::<Hardware>()?;
    // What the user states is respelt, so no other spelling would ever be equal to it.
    let usual = target::usual_spelling(word);
    if usual != word {
        let message = format!("`variant` is never `{word}`");
        let hint = format!("write `{usual}`");
        return Err(Error::invalid(message).hint(hint));
    }
    Ok(())
}

fn check_family(word: &str) -> Result<()> {
    let known: Vec<_> = Hardware::all().map(|row| row.family).collect();
    // It is empty when no chip is stated.
    if word.is_empty() || known.contains(&word) {
        return Ok(());
    }
    let hint = format!("the families are {}", text::list(&known));
    Err(Error::unknown("family of chips", word, known, &hint))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn check(source: &str) -> Result<Vec<Setting>> {
        check_members(Kind::OpenMp, source, Code::Expression)
    }

    #[rstest]
    #[case("site.nmae", "nmae")]
    #[case("site.has('nmae')", "nmae")]
    #[case("site['nmae']", "nmae")]
    #[case("site.problem == 'temporarry'", "temporarry")]
    #[case("'temporarry' != site.problem", "temporarry")]
    #[case("site.problem not in ['break', 'temporarry']", "temporarry")]
    #[case("limits.static_shard > 0", "static_shard")]
    #[case("limits.has('static_shard')", "static_shard")]
    #[case("variant == 'sm_9O'", "sm_9O")]
    #[case("variant == 'SM90'", "SM90")]
    #[case("family == 'Hoper'", "Hoper")]
    fn a_misspelling_is_named(#[case] source: &str, #[case] word: &str) {
        assert!(check(source).unwrap_err().message.contains(word));
    }

    #[rstest]
    fn a_word_that_is_no_value_of_the_fact_is_left_alone(
        #[values(
            "site.name == 'anything'",
            "site.problem | upper == 'BREAK'",
            "site.problem == 'bre' ~ 'ak'",
            "'x' ~ site.problem == 'xbreak'"
        )]
        source: &str,
    ) {
        check(source).unwrap();
    }

    #[test]
    fn settings_are_found_however_they_are_read() {
        let found = check("settings.has('a') and settings.b.site > settings['c']");
        let found = found.unwrap();
        let names: Vec<_> = found.iter().map(|setting| &setting.name).collect();
        assert_eq!(names, ["a", "b", "c"]);
        let numbers: Vec<_> = found.iter().map(|setting| setting.is_number).collect();
        assert_eq!(numbers, [false, false, true]);
    }
}
