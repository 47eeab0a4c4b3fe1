//! Archives and single files.

use std::io::{Cursor, Write};

use rstest::rstest;
use zip::write::SimpleFileOptions;

use super::server::Server;
use super::{INSTALLED, gzip, shell, skill_text};
use crate::project::{Project, utf16};

/// A zip with the skill `demo` at `path`, and with these links and their targets.
fn zip(path: &str, links: &[[&str; 2]]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    for [link, target] in links {
        archive.add_symlink(link, target, options).unwrap();
    }
    archive.start_file(path, options).unwrap();
    archive.write_all(skill_text("demo").as_bytes()).unwrap();
    archive.finish().unwrap().into_inner()
}

fn tar() -> Vec<u8> {
    let text = skill_text("demo");
    let mut header = tar::Header::new_gnu();
    header.set_size(text.len() as u64);
    header.set_mode(0o644);
    let mut archive = tar::Builder::new(Vec::new());
    archive
        .append_data(&mut header, "./SKILL.md", text.as_bytes())
        .unwrap();
    archive.into_inner().unwrap()
}

#[rstest]
#[case::skill_file(skill_text("demo").into_bytes())]
#[case::utf16_skill_file(utf16(&skill_text("demo")))]
#[case::gzipped_skill_file(gzip(skill_text("demo")))]
#[case::zip(zip("top/SKILL.md", &[]))]
#[case::zip_from_windows(zip("top\\demo\\SKILL.md", &[]))]
#[case::tar(tar())]
#[case::gzipped_tar(gzip(tar()))]
#[case::gzip_of_several_members([gzip(&tar()[..520]), gzip(&tar()[520..])].concat())]
fn a_download_is_known_by_its_content(#[case] bytes: Vec<u8>) {
    let project = Project::new();
    let server = Server::with_files(vec![("/get", bytes)]);
    project.run(&format!("add {}", server.url("/get"))).exits(0);
    assert!(project.has(INSTALLED));
    project.run("check").exits(0);
}

#[rstest]
#[case::climbing(zip("../SKILL.md", &[]), "leads out of the source")]
#[case::cut_short(zip("SKILL.md", &[])[..60].to_vec(), "the archive cannot be read")]
#[case::web_page(b"<!doctype html>".to_vec(), "neither a SKILL.md nor a zip")]
fn a_bad_archive_is_refused(#[case] bytes: Vec<u8>, #[case] reason: &str) {
    let project = Project::new();
    project.write("bad.zip", bytes);
    project
        .run("add ./bad.zip")
        .exits(2)
        .stderr_has("bad.zip")
        .stderr_has(reason);
}

#[test]
fn a_tars_links_are_installed_or_named() {
    let project = Project::new();
    project.skill("../up/demo", "demo", "one");
    project
        .write("../up/common/notes.md", "notes")
        .write("../home/secret", "secret");
    let setup = "cd up/demo
        ln -s ../common shared; ln ../common/notes.md hard.md; ln -s $HOME/secret outside.md; mkfifo pipe
        cd ../..; tar -cf up.tar up/common up/demo";
    shell(&project, "..", setup);

    let output = project.run("add ../up.tar").exits(0);
    output
        .stdout_has("left out the link `outside.md`")
        .stdout_has("left out `pipe`");
    assert_eq!(project.read(".agents/skills/demo/shared/notes.md"), "notes");
    assert_eq!(project.read(".agents/skills/demo/hard.md"), "notes");
    assert!(!project.has(".agents/skills/demo/outside.md"));
}

#[test]
fn no_file_is_written_through_a_link() {
    let project = Project::new();
    let home = project.path("../home").canonicalize().unwrap();
    let links = [
        ["demo", home.to_str().unwrap()],
        ["demo/copy.md", "SKILL.md"],
    ];
    project.write("up.zip", zip("demo/SKILL.md", &links));
    project.run("add ./up.zip").exits(0);
    assert!(!project.has("../home/SKILL.md") && !project.has("../home/copy.md"));
}
