//! Reading YAML, with limits on what a small file may cost, and with positions for its errors.
//!
//! `serde_yaml` builds the values, and an ordinary document is parsed once, by it alone. Its values
//! have no positions, so `saphyr_parser` reads the text again when there is something to point at.

mod limits;
mod lookalike;
mod position;

use serde::de::DeserializeOwned;

pub(crate) use self::limits::may_have_aliases;
pub(crate) use self::lookalike::find_lookalike;
pub(crate) use self::position::{Feature, first_advanced_feature, locate};
use crate::diagnostic::{Diagnostic, SourceFile};

/// Why a text is not the YAML that was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ParseError {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub message: String,
    pub help: Option<&'static str>,
}

/// Parses a whole file.
pub(crate) fn parse<T: DeserializeOwned>(file: &SourceFile) -> Result<T, Box<Diagnostic>> {
    parse_text(file.text).map_err(|error| {
        let problem = error.into_diagnostic(file, 0);
        Box::new(problem)
    })
}

/// Parses a document that is not a file of its own.
pub(crate) fn parse_text<T: DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    limits::check(text)?;
    serde_yaml::from_str(text).map_err(|error| {
        let error = ParseError::from(error);
        // The parser blames the next line, and the real cause is invisible in an editor.
        lookalike::behind_error(text, error.offset).unwrap_or(error)
    })
}

impl ParseError {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
            help: None,
        }
    }

    /// The error as a fault of `file`, in which the YAML begins at the byte `start`.
    pub(crate) fn into_diagnostic(self, file: &SourceFile, start: usize) -> Diagnostic {
        let offset = start + self.offset;
        let end = file.text.ceil_char_boundary(offset + 1);
        let diagnostic = file.error(offset..end, "invalid-yaml", self.message);
        match self.help {
            Some(help) => diagnostic.help(help),
            None => diagnostic,
        }
    }
}

impl From<serde_yaml::Error> for ParseError {
    fn from(error: serde_yaml::Error) -> Self {
        let offset = match error.location() {
            Some(location) => location.index(),
            // Some faults, such as a second document, are of the text as a whole.
            None => 0,
        };
        // The library counts lines from the start of the YAML, which in a SKILL.md is not the
        // start of the file.
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Self::new(offset, cause)
    }
}

impl std::fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rstest::rstest;
    use serde_json::Value;

    use super::*;

    #[rstest]
    #[case::in_quotes(format!("a: \"{}\"", "[0, n) ".repeat(1000)))]
    #[case::in_a_block(format!("a: |\n  {}", "{".repeat(1000)))]
    #[case::in_a_comment(format!("a: 1 # {}", "[".repeat(1000)))]
    #[case::side_by_side(format!("a: [{}]", "[1],".repeat(1000)))]
    #[case::a_small_alias("a: &shared [1]\nb: *shared".to_owned())]
    fn an_ordinary_document_meets_no_limit(#[case] text: String) {
        assert!(parse_text::<Value>(&text).unwrap().get("a").is_some());
    }

    #[rstest]
    #[case::deep(format!("a: {}", "[".repeat(100_000)), "recursion limit")]
    #[case::deep_between_quotes(format!("a: {}", "[']', ".repeat(100_000)), "recursion limit")]
    #[case::wide(
        format!("a: &a [{}]\nb: [{}]", "x,".repeat(1000), "*a,".repeat(1000)),
        "aliases expand"
    )]
    #[case::no_break_space("a: 1\nb:\u{A0}2\nc: 3\n".to_owned(), "U+00A0")]
    #[case::full_width_colon("a: 1\nb：2\n\nc: 3\n".to_owned(), "U+FF1A")]
    fn a_refusal_names_its_cause(#[case] text: String, #[case] cause: &str) {
        let error = parse_text::<Value>(&text).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }

    #[test]
    fn a_lookalike_inside_a_text_is_not_taken_for_the_cause() {
        let error = parse_text::<Value>("a: |\n  b：c\nd: 1\ne: f: g\n").unwrap_err();
        assert!(error.message.contains("mapping values"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_position_lies_in_the_text(text in "[ab矩é\u{A0} \n:\\-\\[\\]{},&*!|>'\"#%]{0,40}") {
            if let Err(error) = parse_text::<Value>(&text) {
                prop_assert!(error.offset <= text.len());
            }
            prop_assert!(text.get(locate(&text, ["a", "0"])).is_some());
        }

        #[test]
        fn a_key_is_found_after_any_text(before in "[a-c矩😀 \n:#'\"\\[]{0,30}") {
            let value = serde_json::json!({"first": before, "outer": [{"inner": 1}]});
            let text = serde_yaml::to_string(&value).unwrap();
            prop_assert_eq!(&text[locate(&text, ["outer", "0", "inner"])], "inner");
        }
    }
}
