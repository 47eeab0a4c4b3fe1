//! A site's index of skills.

use rstest::rstest;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::server::{Response, Server};
use super::{INSTALLED, gzip, skill_text};
use crate::project::Project;

const INDEX: &str = "/.well-known/agent-skills/index.json";

fn index(entries: &[Value]) -> Vec<u8> {
    let schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
    json!({"$schema": schema, "skills": entries})
        .to_string()
        .into_bytes()
}

/// The entry for a skill at `NAME/SKILL.md` beside the index.
fn entry(name: &str, text: &str) -> Value {
    let digest = Sha256::digest(text);
    let digest: Vec<_> = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    json!({
        "name": name,
        "type": "skill-md",
        "url": format!("{name}/SKILL.md"),
        "digest": format!("sha256:{}", digest.concat()),
    })
}

/// A site with the skills `demo` and `other`, and these entries after theirs.
fn site(more: &[Value]) -> Server {
    let mut entries = vec![
        entry("demo", &skill_text("demo")),
        entry("other", &skill_text("other")),
    ];
    entries.extend_from_slice(more);
    Server::with_files(vec![
        (INDEX, index(&entries)),
        (
            "/.well-known/agent-skills/demo/SKILL.md",
            skill_text("demo").into(),
        ),
        (
            "/.well-known/agent-skills/other/SKILL.md",
            skill_text("other").into(),
        ),
        (
            "/.well-known/agent-skills/forged/SKILL.md",
            skill_text("forged").into(),
        ),
        (
            "/.well-known/agent-skills/needy/SKILL.md",
            needy_text().into(),
        ),
    ])
}

fn needy_text() -> String {
    "---\nname: needy\ndescription: Needs another.\nmetadata:\n  requires: other\n---\n".into()
}

#[rstest]
#[case::site("", &["demo", "other"])]
#[case::index(INDEX, &["demo", "other"])]
#[case::one_folder("/.well-known/agent-skills/other", &["other"])]
#[case::one_file("/.well-known/agent-skills/other/SKILL.md", &["other"])]
fn a_url_means_the_whole_index_or_one_skill(#[case] path: &str, #[case] names: &[&str]) {
    let project = Project::new();
    let added = project.run(&format!("add {} -y --json", site(&[]).url(path)));
    assert_eq!(added.exits(0).column("name"), names);
    assert!(project.read("skills-lock.json").contains("wellKnownDigest"));
    project.run("check").exits(0);
}

#[rstest]
#[case::by_name(" --skill needy")]
#[case::by_url("/.well-known/agent-skills/needy")]
fn only_one_skill_and_what_it_requires_are_downloaded(#[case] choice: &str) {
    let project = Project::new();
    let server = site(&[entry("needy", &needy_text())]);
    let added = project.run(&format!("add {} --json", server.url(choice)));
    assert_eq!(added.exits(0).column("name"), ["needy", "other"]);
    assert!(
        !server
            .requests()
            .iter()
            .any(|request| request.path.contains("demo"))
    );
}

#[rstest]
#[case::unknown_type(json!({"name": "odd", "type": "oci", "url": "x"}), "the type `oci` is unknown")]
#[case::no_digest(json!({"name": "odd", "url": "demo/SKILL.md"}), "no `digest`")]
#[case::bad_name(entry("../odd", ""), "lower-case letters")]
#[case::no_object(json!(7), "entry 3")]
#[case::repeated(entry("demo", ""), "same name")]
#[case::absent(entry("odd", ""), "404")]
#[case::forged(entry("forged", "something else"), "does not match its digest")]
#[case::climbing(json!({"name": "odd", "files": ["../demo/SKILL.md"]}), "leads out")]
#[case::local_file(json!({"name": "odd", "url": "file:///x", "digest": ""}), "not an HTTP URL")]
fn a_bad_entry_is_skipped_and_named(#[case] bad: Value, #[case] reason: &str) {
    let project = Project::new();
    let added = project.run(&format!("add {} -y --json", site(&[bad]).url("")));
    let statuses = added.exits(0).stdout_has(reason).column("status");
    assert_eq!(statuses, ["installed", "installed", "skipped"]);
}

#[test]
fn the_url_of_a_listed_file_installs_that_skill() {
    let mut listed = entry("demo", &skill_text("demo"));
    listed["url"] = "demo-1.2.md".into();
    let server = Server::with_files(vec![
        (INDEX, index(&[listed, entry("other", "")])),
        (
            "/.well-known/agent-skills/demo-1.2.md",
            skill_text("demo").into(),
        ),
    ]);
    let url = server.url("/.well-known/agent-skills/demo-1.2.md");
    let added = Project::new().run(&format!("add {url} -y --json"));
    assert_eq!(added.exits(0).column("name"), ["demo"]);
}

#[test]
fn a_bad_entry_that_is_asked_for_is_an_error() {
    let server = site(&[entry("forged", "something else")]);
    let output = Project::new().run(&format!("add {} --skill forged", server.url("")));
    output.exits(2).stderr_has("does not match its digest");
}

#[test]
fn the_first_drafts_index_installs() {
    let listing = json!({"skills": [{"name": "demo", "files": ["SKILL.md", "docs/C#.md"]}]});
    let server = Server::with_files(vec![
        (
            "/team/.well-known/skills/index.json",
            listing.to_string().into(),
        ),
        (
            "/team/.well-known/skills/demo/SKILL.md",
            skill_text("demo").into(),
        ),
        ("/team/.well-known/skills/demo/docs/C%23.md", "sharp".into()),
    ]);
    let project = Project::new();
    project
        .run(&format!("add {}", server.url("/team")))
        .exits(0);
    assert_eq!(project.read(".agents/skills/demo/docs/C#.md"), "sharp");
}

#[rstest]
#[case::private(|| Response::status(401), "401 Unauthorized")]
#[case::limited(|| Response::status(429).header("Retry-After: 3600"), "try again in 3600 s")]
#[case::down(|| Response::status(503), "503 Service Unavailable")]
#[case::cut_short(|| Response::ok(r#"{"skills": ["#), "EOF while parsing")]
#[case::newer(|| Response::ok(r#"{"$schema": "9", "skills": []}"#), "the schema `9` is unknown")]
fn a_failing_index_is_reported_as_that(#[case] answer: fn() -> Response, #[case] reason: &str) {
    let server = Server::start(move |request| match request.path.as_str() {
        INDEX => answer(),
        // The front page answers, and must not be what gets the blame.
        _ => Response::ok("<!doctype html>"),
    });
    let output = Project::new().run(&format!("add {}", server.url("")));
    output.exits(2).stderr_has(INDEX).stderr_has(reason);
}

#[test]
fn a_file_store_that_forbids_the_index_still_gives_its_file() {
    let server = Server::start(|request| match request.path.as_str() {
        "/demo.md" => Response::ok(skill_text("demo")),
        _ => Response::status(403),
    });
    Project::new()
        .run(&format!("add {}", server.url("/demo.md")))
        .exits(0);
}

#[test]
fn gzipped_answers_are_decoded_before_their_digest_is_checked() {
    let server = Server::start(|request| {
        let body = match request.path.as_str() {
            INDEX => index(&[entry("demo", &skill_text("demo"))]),
            _ => skill_text("demo").into(),
        };
        Response::ok(gzip(body)).header("Content-Encoding: gzip")
    });
    let project = Project::new();
    project.run(&format!("add {}", server.url(""))).exits(0);
    assert_eq!(project.read(INSTALLED), skill_text("demo"));
}
