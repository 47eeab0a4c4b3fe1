use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use super::*;

fn parse(text: &str) -> Result<Source> {
    Source::parse(text, "github.com", Path::new("/home"))
}

/// The kind of source and its address, then `#ref`, `/folder` and `@skill` where it has them.
fn describe(source: &Source) -> String {
    let mut words = vec![source.entry(None).source_type, source.to_string()];
    if let Place::Git(repository) = &source.place {
        if let Some(reference) = &repository.reference {
            words.push(format!("#{reference}"));
        }
        if !repository.folder.is_empty() {
            words.push(format!("/{}", repository.folder));
        }
    }
    if let Some(skill) = &source.skill {
        words.push(format!("@{skill}"));
    }
    words.join(" ")
}

/// Everything that the program could print or store of a source.
fn all_output(text: &str) -> String {
    match parse(text) {
        Ok(source) => format!("{source} {source:?} {:?}", source.entry(None)),
        Err(error) => error.to_string(),
    }
}

#[rstest]
#[case("o/r", "github https://github.com/o/r.git")]
#[case("o/r.git", "github https://github.com/o/r.git")]
#[case("o/r/a/b#v1", "github https://github.com/o/r.git #v1 /a/b")]
#[case("github:o/r@demo", "github https://github.com/o/r.git @demo")]
#[case("o/r#feat%2Fx@demo", "github https://github.com/o/r.git #feat/x @demo")]
#[case("github.com/o/r", "github https://github.com/o/r.git")]
#[case(
    "https://github.com/o/r/tree/main/a/b",
    "github https://github.com/o/r.git #main /a/b"
)]
#[case(
    "https://github.com/o/r/blob/v1/%E5%BD%92/SKILL.md",
    "github https://github.com/o/r.git #v1 /归"
)]
#[case(
    "https://github.com/o/r/archive/v1.zip",
    "download https://github.com/o/r/archive/v1.zip"
)]
#[case("gitlab:g/sub/r", "gitlab https://gitlab.com/g/sub/r.git")]
#[case(
    "https://h.example/g/r/-/tree/dev/x",
    "gitlab https://h.example/g/r.git #dev /x"
)]
#[case(
    "https://h.example/o/_git/r?path=/x&version=GBdev",
    "git https://h.example/o/_git/r #dev /x"
)]
#[case("git@h.example:o/r.git#v2@demo", "git git@h.example:o/r.git #v2 @demo")]
#[case("ssh://git:hunter2@h.example/o/r", "git ssh://git@h.example/o/r")]
#[case(
    "https://me:a@b@h.example:8443/r.git#v1@demo",
    "git https://h.example:8443/r.git #v1 @demo"
)]
#[case(
    "https://h.example:4873/@team/a.tgz",
    "well-known https://h.example:4873/@team/a.tgz"
)]
#[case(
    "https://h.example/a@1.2/SKILL.md",
    "well-known https://h.example/a@1.2/SKILL.md"
)]
#[case("file:///srv/a:b@c/r", "git file:///srv/a:b@c/r")]
#[case("~/a#b@c", "local /home/a#b@c")]
fn spellings_mean_what_they_mean_to_npm(#[case] text: &str, #[case] expected: &str) {
    assert_eq!(describe(&parse(text).unwrap()), expected);
}

#[rstest]
#[case("ext::sh -c id", "not a safe git source")]
#[case("o/r/../x", "not a safe git source")]
#[case("ssh://-oProxyCommand=id/x", "not a safe git source")]
#[case("-u:x", "not a safe git source")]
#[case("o/r#--upload-pack=id", "not a git ref")]
#[case("o/r#a:refs/heads/b", "not a git ref")]
#[case("word", "not a source")]
#[case("https://h.example:port/r.git", "not a URL")]
#[case("https://me:12/34@h.example/r.git", "where the password ends")]
fn what_git_could_misread_is_refused(#[case] text: &str, #[case] reason: &str) {
    let error = parse(text).unwrap_err();
    assert!(error.message.contains(reason), "{error}");
}

#[rstest]
#[case(
    "file=a.tgz&author=team&keyword=gemm",
    "?file=a.tgz&author=team&keyword=gemm"
)]
#[case("key=kernels/gemm128.tgz", "?key=kernels/gemm128.tgz")]
#[case("key=AIzaSyB7x9q2Lk0&file=a", "?file=a")]
#[case("file=a&private_token=x&apiKey=x&ACCESSTOKEN=x", "?file=a")]
#[case("X-Amz-Signature=x&X-Amz-Credential=x&sig=x", "")]
#[case("pass%77ord=x", "")]
fn only_secret_parameters_are_dropped(#[case] query: &str, #[case] expected: &str) {
    let source = parse(&format!("https://h.example/get?{query}")).unwrap();
    assert_eq!(
        source.to_string(),
        format!("https://h.example/get{expected}")
    );
}

#[test]
fn a_message_loses_the_credentials_of_other_urls_too() {
    let address = Address::new("ssh://git:pw@h.example/r");
    assert_eq!(
        address.redact("git:pw@h.example: no way to 'https://bot:t0ken@mirror.example/r'\n"),
        "git@h.example: no way to 'https://mirror.example/r'\n"
    );
}

#[test]
fn a_message_loses_a_malformed_proxys_password() {
    let address = Address::new("https://h.example/r.git");
    let redacted = address.redact("Unsupported proxy syntax in 'me:a/hunter2@proxy:3128'");
    assert_eq!(redacted, "Unsupported proxy syntax in ***@proxy:3128'");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn no_spelling_of_a_password_is_shown(
        start in "(https?://|ssh://|git://|file://|git\\+https://|HTTPS://|https:/|https:///|github:|gitlab:|)",
        before in "[a1/#?@:%\\\\ ]{0,3}",
        after in "[a1/#?@:%\\\\ ]{0,3}",
        end in "h\\.example(:8443)?/(r\\.git|a\\.zip|r\\.git#v1@demo)",
    ) {
        let output = all_output(&format!("{start}me:{before}Secret{after}@{end}"));
        prop_assert!(!output.to_lowercase().contains("secret"), "{output}");
    }

    #[test]
    fn a_message_that_repeats_the_password_is_redacted(password in "Secret(%2F|%40|[a-z@:]){0,4}") {
        let text = format!("https://me:{password}@h.example/r.git");
        let message = format!("cannot reach '{text}' as {}", decode(&password));
        let redacted = Address::new(text).redact(&message);
        prop_assert_eq!(redacted, "cannot reach 'https://h.example/r.git' as ***");
    }

    #[test]
    fn a_parsed_source_is_safe_for_git_and_survives_the_lock(
        text in "(https://h\\.example/|ssh://|git@h:|github:|file:///|)([a-c/#@:-]|\\.\\.|\\.git|%2F|归){0,10}",
    ) {
        if let Ok(source) = parse(&text)
            && let Place::Git(repository) = &source.place
        {
            prop_assert!(!repository.address.with_credentials().starts_with('-'));
            prop_assert!(!repository.folder.split('/').any(|part| part == ".."));
            let entry = source.entry(None);
            let restored = Source::of_entry(&entry, Path::new("/")).unwrap();
            prop_assert_eq!(restored.entry(None), entry);
        }
    }
}
