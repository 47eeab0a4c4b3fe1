//! The spellings of a source, archives, and sites, against a server on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use kernel_skills::source::{Place, Source};
use kernel_skills::text::sha256;
use serde_json::json;

use crate::project::Project;

const SKILL: &[u8] = b"---\nname: demo\ndescription: A demo.\n---\n";

/// Serves files until the tests end, and gives the host and port.
fn serve(files: BTreeMap<&'static str, Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let body = files.get(request[0].split([' ', '?']).nth(1).unwrap());
            let head = format!(
                "HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                if body.is_some() { 200 } else { 404 },
                body.map_or(0, Vec::len)
            );
            _ = stream.write_all(&[head.as_bytes(), body.map_or(&[], Vec::as_slice)].concat());
        }
    });
    address
}

fn zip(path: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive
        .start_file(path, zip::write::SimpleFileOptions::default())
        .unwrap();
    archive.write_all(SKILL).unwrap();
    archive.finish().unwrap().into_inner()
}

fn tar_gz() -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    let mut header = tar::Header::new_gnu();
    header.set_size(SKILL.len() as u64);
    header.set_mode(0o644);
    archive
        .append_data(&mut header, "./SKILL.md", SKILL)
        .unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}

/// These name real hosts, so they are parsed and not fetched.
#[test]
fn git_spellings_mean_what_they_mean_to_npm() {
    let cases = [
        ("o/r", "https://github.com/o/r.git   "),
        ("o/r.git", "https://github.com/o/r.git   "),
        ("o/r/a/b#v1", "https://github.com/o/r.git v1 a/b "),
        ("github:o/r@demo", "https://github.com/o/r.git   demo"),
        (
            "o/r#feat%2Fx@demo",
            "https://github.com/o/r.git feat/x  demo",
        ),
        ("github.com/o/r", "https://github.com/o/r.git   "),
        (
            "https://github.com/o/r/tree/main/skills/x",
            "https://github.com/o/r.git main skills/x ",
        ),
        ("gitlab:g/sub/r", "https://gitlab.com/g/sub/r.git   "),
        (
            "https://git.example.com/g/r/-/tree/dev/x",
            "https://git.example.com/g/r.git dev x ",
        ),
        (
            "https://dev.example.com/o/p/_git/r?path=/x&version=GBdev",
            "https://dev.example.com/o/p/_git/r dev x ",
        ),
        ("git@example.com:o/r.git#v2", "git@example.com:o/r.git v2  "),
        (
            "ssh://git:hunter2@example.com/o/r",
            "ssh://git@example.com/o/r   ",
        ),
        (
            "https://user:hunter2@example.com/r.git",
            "https://example.com/r.git   ",
        ),
    ];
    for (text, expected) in cases {
        let Source {
            place: Place::Git(git),
            skill,
        } = Source::parse(text, "github.com", "/home".as_ref()).unwrap()
        else {
            panic!("{text}")
        };
        assert_eq!(
            format!(
                "{} {} {} {}",
                git.address,
                git.reference.unwrap_or_default(),
                git.folder,
                skill.unwrap_or_default()
            ),
            expected
        );
    }
    for text in [
        "ext::sh -c id",
        "o/r#--upload-pack=id",
        "o/r/../x",
        "ssh://-oProxyCommand=id/x",
        "-u:x",
        "o/r#a:refs/heads/b",
        "word",
    ] {
        assert!(
            Source::parse(text, "github.com", "/home".as_ref()).is_err(),
            "{text}"
        );
    }
}

#[test]
fn a_ref_a_commit_and_the_home_folder_are_sources() {
    let project = Project::new();
    let url = project
        .skill("../home/up", "demo", "one")
        .commit("../home/up");
    let first = project.read("../home/up/.git/refs/heads/main");
    project
        .skill("../home/up", "demo", "two")
        .commit("../home/up");
    for (source, body) in [
        (format!("{url}#{}", first.trim()), "one"),
        (format!("{url}#main"), "two"),
        ("~/up".into(), "two"),
    ] {
        project.run(&format!("add {source} -g")).exits(0);
        assert!(
            project
                .read("../home/.agents/skills/demo/SKILL.md")
                .contains(body)
        );
    }
    assert_eq!(
        project.run("list -g --json").column("sourceType"),
        ["local"]
    );
    project
        .run(&format!("add {url}#nope"))
        .exits(2)
        .says("cannot fetch `nope`");
    project.run(&format!("use {url}")).exits(0).says("two");
}

#[test]
fn downloads_and_indexes_install() {
    let index = |digest: &str| {
        let entry = json!({"name": "demo", "type": "archive", "description": "A demo.", "url": "/demo.tgz", "digest": format!("sha256:{digest}")});
        json!({"$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json", "skills": [entry]})
            .to_string()
            .into_bytes()
    };
    let host = serve(BTreeMap::from([
        ("/SKILL.md", SKILL.to_vec()),
        ("/demo.zip", zip("top/SKILL.md")),
        ("/demo.tgz", tar_gz()),
        ("/escape.zip", zip("../SKILL.md")),
        (
            "/new/.well-known/agent-skills/index.json",
            index(&sha256([tar_gz()])),
        ),
        (
            "/forged/.well-known/agent-skills/index.json",
            index(&sha256(["other"])),
        ),
        (
            "/old/.well-known/skills/index.json",
            json!({"skills": [{"name": "demo", "files": ["SKILL.md"]}]})
                .to_string()
                .into_bytes(),
        ),
        ("/old/.well-known/skills/demo/SKILL.md", SKILL.to_vec()),
    ]));
    for path in [
        "SKILL.md",
        "demo.zip?token=hunter2",
        "demo.tgz",
        "new",
        "old",
    ] {
        let project = Project::new();
        project
            .run(&format!("add http://user:hunter2@{host}/{path} --json"))
            .exits(0)
            .never_says("hunter2");
        assert!(
            project.read(".agents/skills/demo/SKILL.md").as_bytes() == SKILL
                && !project.read("skills-lock.json").contains("hunter2")
        );
        project.run("check").exits(0);
    }
    for (path, message) in [
        ("escape.zip", "leads out"),
        ("forged", "does not match its digest"),
        ("nothing", "404"),
        ("r.git", "cannot fetch"),
    ] {
        Project::new()
            .run(&format!("add http://user:hunter2@{host}/{path}"))
            .exits(2)
            .says(message)
            .never_says("hunter2");
    }
}
