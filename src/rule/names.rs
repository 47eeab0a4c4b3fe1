//! Checks the names and words in a rule's conditions and templates.
//!
//! Reading an unknown fact means "no finding", so a misspelling would switch a rule off for good.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::analysis::{Fact, Kind};
use crate::error::{Error, Result};
use crate::target::Hardware;
use crate::template::EXPRESSIONS;
use crate::text;

const VARIABLES: [&str; 4] = ["site", "settings", "limits", "variant"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Expression,
    Template,
}

pub(super) fn is_template(source: &str) -> bool {
    source.contains("{{") || source.contains("{%")
}

pub(super) fn check_variables(names: impl IntoIterator<Item = String>) -> Result<()> {
    let unknown = names.into_iter().filter(|name| {
        !VARIABLES.contains(&name.as_str())
            && !EXPRESSIONS.globals().any(|(known, _)| known == name)
    });
    // They come in no fixed order, and the same rule should always get the same message.
    match unknown.min() {
        Some(name) => {
            let hint = format!("write `site.{name}`");
            Err(Error::unknown("variable", &name, VARIABLES, &hint))
        }
        None => Ok(()),
    }
}

/// Checks each fact, limit and chip that `source` names, and gives the settings that it reads.
pub(super) fn check_members(kind: Kind, source: &str, code: Code) -> Result<Vec<String>> {
    // The source has compiled, so it has no bad token.
    let tokens: Vec<Token> = tokenize(source, code == Code::Expression, SyntaxConfig::default())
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
            (Token::Ident("settings"), Some(member)) => settings.push(member.name.to_owned()),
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
    match (before, after) {
        // In `"a" ~ site.name == "ab"`, the word is not a value of the fact.
        ([.., Token::Tilde | Token::Plus], _) => Vec::new(),
        (_, [Token::Eq | Token::Ne, word, rest @ ..]) if ends_operand(rest) => {
            string(word).into_iter().collect()
        }
        (
            _,
            [Token::Ident("in"), list @ ..] | [Token::Ident("not"), Token::Ident("in"), list @ ..],
        ) => listed_words(list),
        ([.., word, Token::Eq | Token::Ne], _) if ends_operand(after) => {
            string(word).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn ends_operand(rest: &[Token]) -> bool {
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
    kind.fact(name).ok_or_else(|| {
        let names = kind.facts().map(|fact| fact.name);
        let hint = format!("a `{}` site has {}", kind.name(), text::list(names.clone()));
        Error::unknown("fact", name, names, &hint)
    })
}

fn check_value(fact: &Fact, word: &str) -> Result<()> {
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
    if Hardware::limit_names().any(|known| known == name) {
        return Ok(());
    }
    let known: std::collections::BTreeSet<_> = Hardware::limit_names().collect();
    let hint = format!("the limits are {}", text::list(&known));
    Err(Error::unknown("limit", name, known, &hint))
}

fn check_variant(word: &str) -> Result<()> {
    // It is empty when the target has no `@`, and for Triton it is usually a version.
    if word.is_empty() || word.parse::<crate::target::Version>().is_ok() {
        return Ok(());
    }
    word.parse::<Hardware>().map(drop)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn check(source: &str) -> Result<Vec<String>> {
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
        assert_eq!(found.unwrap(), ["a", "b", "c"]);
    }
}
