//! What other tools refuse in a skill that we load. The measure is `skills-ref`, the validator of
//! the Agent Skills specification.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::Options;
use super::locate::absolute_folder;
use crate::diagnostic::{Diagnostic, Severity, SourceFile, Span};
use crate::skill::{self, NAME_LIMIT, Skill};
use crate::yaml::{self, Feature};
use crate::{fs, text};

/// The only keys that the specification allows at the top level.
const STANDARD_KEYS: [&str; 6] = [
    "name",
    "description",
    "license",
    "compatibility",
    "allowed-tools",
    "metadata",
];

/// In characters, by the specification.
const DESCRIPTION_LIMIT: usize = 1024;

const NAME_HELP: &str = "use up to 64 lower-case letters, digits and single hyphens";

pub(super) fn check(skill: &Skill, file: &SourceFile, options: Options) -> Vec<Diagnostic> {
    let mut checker = Checker {
        skill,
        file,
        severity: if options.strict {
            Severity::Warning
        } else {
            Severity::Advice
        },
        findings: Vec::new(),
    };
    checker.check_description();
    // The rest reads and parses the file again, for findings that would not be shown.
    if options.strict || options.advice {
        checker.check_name();
        checker.check_keys();
        checker.check_yaml();
        checker.check_file();
    }
    checker.findings
}

struct Checker<'a> {
    skill: &'a Skill,
    file: &'a SourceFile<'a>,
    severity: Severity,
    findings: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn report(&mut self, place: Span, rule: &str, message: &str, help: &str) {
        let finding = self
            .file
            .diagnostic(place, self.severity, rule, message)
            .help(help);
        self.findings.push(finding);
    }

    /// Agents themselves refuse a long description, so this is always a warning.
    fn check_description(&mut self) {
        // They count it as it is written, with its line breaks.
        let written = self.skill.front_matter.get("description");
        let written = written.and_then(Value::as_str).unwrap_or_default();
        if written.chars().count() > DESCRIPTION_LIMIT {
            self.findings.push(self.file.warning(
                self.skill.locate(["description"]),
                "long-description",
                "the description is longer than the 1,024 characters that agents accept",
            ));
        }
    }

    fn check_name(&mut self) {
        // That validator compares names in this form, in which macOS's and Linux's spellings of an
        // accent are equal.
        let name: String = self.skill.name.nfkc().collect();
        if !skill::is_standard_name(&self.skill.name) {
            // The specification allows letters of any script, though several installers do not.
            let severity = if is_allowed_name(&name) {
                Severity::Advice
            } else {
                self.severity
            };
            let place = self.skill.locate(["name"]);
            let message = "other tools may refuse or mangle this name";
            let finding = self
                .file
                .diagnostic(place, severity, "nonstandard-name", message);
            self.findings.push(finding.help(NAME_HELP));
        }
        let folder = absolute_folder(self.skill);
        let folder = folder.file_name().unwrap_or_default().to_string_lossy();
        if folder.nfkc().ne(name.chars()) {
            self.report(
                self.skill.locate(["name"]),
                "name-differs-from-folder",
                &format!("other tools want the name to be that of the folder, `{folder}`"),
                "rename one of them",
            );
        }
    }

    fn check_keys(&mut self) {
        let unknown: Vec<_> = self
            .skill
            .front_matter
            .keys()
            .map(String::as_str)
            .filter(|key| !STANDARD_KEYS.contains(key))
            .collect();
        let Some(first) = unknown.first() else {
            return;
        };
        // One finding names them all, since the remedy is one edit.
        let listed = text::list(unknown.iter().map(|key| format!("`{key}`")));
        self.report(
            self.skill.locate([*first]),
            "nonstandard-key",
            &format!("the Agent Skills specification does not allow {listed} at the top level"),
            "move such keys under `metadata`",
        );
    }

    fn check_yaml(&mut self) {
        let span = self.skill.front_matter_span();
        let text = &self.skill.text[span.clone()];
        // That validator ends the front matter at the first three dashes, wherever they stand.
        if let Some(offset) = text.find("---") {
            let start = span.start + offset;
            self.report(
                start..start + "---".len(),
                "nonstandard-yaml",
                "other tools take these dashes for the end of the front matter",
                "write the value without them",
            );
        }
        // Its parser stops at the first of these, and a list of every bracket would be noise.
        let Some((feature, place)) = yaml::first_advanced_feature(text) else {
            return;
        };
        let (what, help) = match feature {
            Feature::FlowStyle => ("brackets", "write each item or key on a line of its own"),
            Feature::Anchor => ("anchors", "write the value out wherever it is used"),
            Feature::Tag => ("tags", "remove the tag, or put the value in double quotes"),
            Feature::Tab => ("tabs", "use spaces"),
            Feature::UnevenIndentation => ("uneven indentation", "indent it like the others"),
        };
        self.report(
            span.start + place.start..span.start + place.end,
            "nonstandard-yaml",
            &format!("other tools refuse {what} in front matter"),
            help,
        );
    }

    fn check_file(&mut self) {
        let path = self.skill.location.file();
        let name = path.file_name().unwrap_or_default();
        // It looks for just these two spellings.
        if name != skill::FILE_NAME && name != "skill.md" {
            let message = "other tools do not find a file with these capitals";
            self.report(0..1, "nonstandard-file", message, "rename it to `SKILL.md`");
        }
        // Our own text has lost its byte-order mark, so only the bytes can tell.
        let bytes = self.skill.location.read(name.as_ref(), fs::TEXT_LIMIT);
        if bytes.is_ok_and(|bytes| !bytes.starts_with(b"---")) {
            self.report(
                0..1,
                "nonstandard-file",
                "other tools want `---` as the very first bytes of the file",
                "save it as UTF-8 with no byte-order mark, and nothing above the front matter",
            );
        }
    }
}

fn is_allowed_name(name: &str) -> bool {
    name.chars().count() <= NAME_LIMIT
        && name == name.to_lowercase()
        && name.split('-').all(is_word)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(char::is_alphanumeric)
}
