//! The YAML between the two `---` lines, including the mistakes that people make in it.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::unquoted::{self, Line, Written};
use crate::diagnostic::{Diagnostic, Severity, SourceFile, Span};
use crate::{text, yaml};

const FENCE: &str = "---";
const INVALID: &str = "invalid-front-matter";

pub(super) struct FrontMatter {
    pub name: String,
    pub description: String,
    pub version: Option<String>,
    pub keys: Map<String, Value>,
    pub flaws: Vec<Diagnostic>,
    pub layout: Layout,
}

/// Where the parts of a `SKILL.md` are.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub yaml: Span,
    pub body_start: usize,
}

pub(super) fn parse(file: &SourceFile) -> Result<FrontMatter, Box<Diagnostic>> {
    let mut flaws = Vec::new();
    let layout = delimit(file, &mut flaws)?;
    let mut reader = Reader {
        file,
        yaml: &file.text[layout.yaml.clone()],
        start: layout.yaml.start,
        flaws,
    };
    let keys = reader.keys()?;
    reader.check_description();
    reader.check_indentation(&keys);
    Ok(FrontMatter {
        name: reader.required(&keys, "name")?,
        description: reader.required(&keys, "description")?,
        version: version(&keys).map(str::to_owned),
        keys,
        flaws: reader.flaws,
        layout,
    })
}

fn version(keys: &Map<String, Value>) -> Option<&str> {
    if let Some(version) = keys.get("version") {
        return version.as_str();
    }
    // The specification allows it only here.
    let metadata = keys.get("metadata")?;
    metadata.get("version")?.as_str()
}

/// Where a key is written in `yaml`, even if it stands after a value that lacks its quotes.
pub(super) fn locate<'a>(yaml: &str, path: impl IntoIterator<Item = &'a str>) -> Span {
    let unquoted = unquoted::needing_quotes(yaml);
    let readable = unquoted::cross_out(yaml, &unquoted);
    yaml::locate(&readable, path)
}

fn delimit(file: &SourceFile, flaws: &mut Vec<Diagnostic>) -> Result<Layout, Box<Diagnostic>> {
    // Blank lines above the dashes are a common slip, and can mean nothing else.
    let mut lines = unquoted::lines(file.text).skip_while(Line::is_blank);
    let Some(opening) = lines.next().filter(|line| line.text.trim() == FENCE) else {
        let help = "start it with `---`, `name: ...`, `description: ...` and `---`, a line each";
        let problem = file
            .error(0..1, INVALID, "the file does not start with front matter")
            .help(help);
        return Err(problem.into());
    };
    let start = opening.end();
    // As in npm `skills`, whatever follows the dashes on their line is passed over.
    if let Some(closing) = lines.find(|line| line.text.starts_with(FENCE)) {
        return Ok(Layout {
            yaml: start..closing.start,
            body_start: closing.end(),
        });
    }
    let fence = opening.start..opening.start + FENCE.len();
    let problem = file
        .error(fence, INVALID, "the front matter is never closed")
        .help("end it with a line of `---`");
    // Some skills are YAML from top to bottom, with their instructions under a key. The YAML is
    // then the body too.
    let rest = &file.text[start..];
    if yaml::parse_text::<serde_yaml::Mapping>(rest).is_err() {
        return Err(problem.into());
    }
    flaws.push(problem);
    Ok(Layout {
        yaml: start..file.text.len(),
        body_start: start,
    })
}

struct Reader<'a> {
    file: &'a SourceFile<'a>,
    yaml: &'a str,
    /// Where `yaml` starts in the file.
    start: usize,
    flaws: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn keys(&mut self) -> Result<Map<String, Value>, Box<Diagnostic>> {
        // Valid YAML is never second-guessed, and costs one parse.
        if let Some(keys) = parse_keys(self.yaml) {
            return Ok(keys);
        }
        let unquoted = unquoted::needing_quotes(self.yaml);
        let quoted = unquoted::quote(self.yaml, &unquoted);
        let Some(keys) = parse_keys(&quoted) else {
            return Err(self.explain_failure(&unquoted).into());
        };
        for Written { key, span, .. } in unquoted {
            let subject = match key {
                "" => "this item".to_owned(),
                key => format!("`{key}`"),
            };
            let message = format!(
                "{subject} is not valid YAML without quotes, so some tools skip this skill"
            );
            let flaw = self
                .file
                .warning(self.in_file(span), "unquoted-value", message)
                .help("put the value in double quotes");
            self.flaws.push(flaw);
        }
        Ok(keys)
    }

    /// The fault that is left when the missing quotes are forgiven.
    fn explain_failure(&self, unquoted: &[Written]) -> Diagnostic {
        // Adding quotes would move the text, and the error would point at the wrong column.
        let readable = unquoted::cross_out(self.yaml, unquoted);
        if let Err(error) = yaml::parse_text::<serde_yaml::Value>(&readable) {
            return error.into_diagnostic(self.file, self.start);
        }
        // With no real colon and space on any line, the whole document is one valid text.
        if let Some(lookalike) = yaml::find_lookalike(self.yaml) {
            return lookalike.into_diagnostic(self.file, self.start);
        }
        let everything = self.in_file(0..self.yaml.len());
        let message = "the front matter is not a set of keys and values";
        self.file
            .error(everything, INVALID, message)
            .help("write `name: ...` and `description: ...`, each on its own line")
    }

    fn required(&self, keys: &Map<String, Value>, key: &str) -> Result<String, Box<Diagnostic>> {
        let written = keys.get(key).and_then(Value::as_str).unwrap_or_default();
        // Names and descriptions go into tables and lists, where a line break would start a new
        // entry.
        let value = text::one_line(written, usize::MAX);
        if !value.is_empty() {
            return Ok(value);
        }
        // The key may be there to the eye, with an invisible character in it.
        if !keys.contains_key(key)
            && let Some(lookalike) = yaml::find_lookalike(self.yaml)
        {
            return Err(lookalike.into_diagnostic(self.file, self.start).into());
        }
        let place = self.in_file(locate(self.yaml, [key]));
        let message = format!("the front matter has no `{key}` that is text");
        let problem = self
            .file
            .error(place, INVALID, message)
            .help(format!("write `{key}: \"...\"`"));
        Err(problem.into())
    }

    /// Reports a description that YAML cuts at a `#`, as in `adding #pragma unroll`.
    fn check_description(&mut self) {
        if !self.yaml.contains(" #") {
            return;
        }
        let description = unquoted::values(self.yaml)
            .into_iter()
            .find(|written| written.key == "description" && written.indent == 0);
        let Some(Written { span, .. }) = description else {
            return;
        };
        let value = &self.yaml[span.clone()];
        // Quotes and blocks keep their `#`, and so does a value that we had to quote ourselves.
        if value.starts_with(['"', '\'', '|', '>']) {
            return;
        }
        let quoted = unquoted::needing_quotes(self.yaml);
        if quoted.iter().any(|written| written.span == span) {
            return;
        }
        let Some((kept, lost)) = value.split_once(" #") else {
            return;
        };
        // With a space after the `#`, the author may well have meant a comment.
        let severity = if lost.starts_with(' ') {
            Severity::Warning
        } else {
            Severity::Error
        };
        let flaw = self.file.diagnostic(
            self.in_file(span.start + kept.len() + 1..span.end),
            severity,
            "truncated-description",
            "the description is cut short here, because YAML reads ` #` as the start of a comment",
        );
        let flaw = flaw.help("put the description in double quotes");
        self.flaws.push(flaw);
    }

    /// Lines indented with no-break spaces parse, but as keys of the top level that nothing reads.
    fn check_indentation(&mut self, keys: &Map<String, Value>) {
        if keys.keys().any(|key| key.starts_with(char::is_whitespace))
            && let Some(lookalike) = yaml::find_lookalike(self.yaml)
        {
            let flaw = lookalike.into_diagnostic(self.file, self.start);
            self.flaws.push(flaw);
        }
    }

    fn in_file(&self, span: Span) -> Span {
        self.start + span.start..self.start + span.end
    }
}

fn parse_keys(yaml: &str) -> Option<Map<String, Value>> {
    // Parsing straight into JSON would let a repeated key replace the first without a word.
    let value: serde_yaml::Value = yaml::parse_text(yaml).ok()?;
    let json = serde_json::to_value(value).ok()?;
    let Value::Object(mut keys) = json else {
        return None;
    };
    if has_numbers(&keys)
        && let Ok(spelling) = yaml::parse_text::<Spelling>(yaml)
    {
        spelling.restore(&mut keys);
    }
    Some(keys)
}

/// YAML reads `version: 1.10` as the number 1.1; asking for a string gives back what was written.
#[derive(Deserialize)]
struct Spelling {
    name: Option<String>,
    version: Option<String>,
    metadata: Option<Box<Spelling>>,
}

impl Spelling {
    fn restore(self, keys: &mut Map<String, Value>) {
        if let Some(name) = self.name {
            keys.insert("name".into(), name.into());
        }
        if let Some(version) = self.version {
            keys.insert("version".into(), version.into());
        }
        if let Some(spelling) = self.metadata
            && let Some(Value::Object(metadata)) = keys.get_mut("metadata")
        {
            spelling.restore(metadata);
        }
    }
}

fn has_numbers(keys: &Map<String, Value>) -> bool {
    for key in ["name", "version"] {
        if let Some(Value::Number(_)) = keys.get(key) {
            return true;
        }
    }
    match keys.get("metadata") {
        Some(Value::Object(metadata)) => has_numbers(metadata),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rstest::rstest;

    use super::*;

    fn parse_yaml(yaml: &str) -> Result<FrontMatter, Box<Diagnostic>> {
        let text = format!("---\n{yaml}\n---\nbody\n");
        parse(&SourceFile::new("SKILL.md".as_ref(), &text))
    }

    #[rstest]
    #[case("[file] [size]")]
    #[case("[a|b] <path>")]
    #[case("Use when: it's #1")]
    #[case("\"this\" or \"that\"")]
    #[case("*.cu")]
    #[case("@someone")]
    #[case("`code` first")]
    #[case("{{placeholder}}")]
    #[case("> not a block")]
    #[case("ends in:")]
    fn a_value_without_its_quotes_is_text_at_any_depth(#[case] value: &str) {
        let yaml = format!("name: a\ndescription: {value}\nmetadata:\n  hint: {value}\n  n: [1]");
        let parsed = parse_yaml(&yaml).unwrap();
        assert_eq!(parsed.description, value);
        assert_eq!(parsed.keys["metadata"]["hint"], value);
        assert_eq!(parsed.keys["metadata"]["n"][0], 1);
        let rules: Vec<_> = parsed.flaws.iter().map(|flaw| &flaw.rule).collect();
        assert_eq!(rules, ["unquoted-value"; 2]);
    }

    #[test]
    fn an_item_without_its_quotes_is_text() {
        let parsed = parse_yaml("name: a\ndescription: b\npaths:\n  - *.cu\n  - src").unwrap();
        assert_eq!(parsed.keys["paths"], serde_json::json!(["*.cu", "src"]));
    }

    #[rstest]
    #[case::an_open_list("name: a\ndescription: b\ntags: [c", 5, "did not find")]
    #[case::after_a_forgiven_value("description: a: b\nname: c\n\tx: y", 4, "tab")]
    #[case::a_no_break_space("name: a\ndescription:\u{A0}b\nlicense: c", 3, "no-break")]
    #[case::only_no_break_spaces("name:\u{A0}a\ndescription:\u{A0}b", 2, "no-break")]
    #[case::a_list_for_a_name("description: a: b\nname: [c]", 3, "no `name`")]
    fn a_fault_is_reported_on_its_line(
        #[case] yaml: &str,
        #[case] line: usize,
        #[case] cause: &str,
    ) {
        let problem = parse_yaml(yaml).err().unwrap();
        assert!(problem.message.contains(cause), "{}", problem.message);
        assert_eq!(problem.line, line);
    }

    #[test]
    fn indentation_with_no_break_spaces_is_a_flaw() {
        let parsed = parse_yaml("name: a\ndescription: b\nmetadata:\n\u{A0} dsl: cpp").unwrap();
        assert_eq!(parsed.flaws[0].line, 5);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_loads_or_is_explained(rest in "[ab矩\u{A0}： \n:\\-\\[\\]{}&*|>'\"#]{0,40}") {
            match parse_yaml(&format!("name: n\ndescription: {rest}")) {
                Ok(parsed) => prop_assert!(!parsed.description.is_empty()),
                Err(problem) => prop_assert!(!problem.message.is_empty()),
            }
        }

        #[test]
        fn a_sentence_is_kept_as_written(sentence in "Use( [a-z矩:'\"\\[\\]*\\\\]{1,6}){1,6}") {
            let parsed = parse_yaml(&format!("description: {sentence}\nname: n")).unwrap();
            prop_assert_eq!(parsed.description, sentence);
        }
    }
}
