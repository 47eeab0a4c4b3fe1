//! Fetching from git, archives and sites. Every server is one that the test starts on loopback.

mod archives;
mod git;
mod git_servers;
mod network;
mod server;
mod sites;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use crate::project::{Output, Project};

const INSTALLED: &str = ".agents/skills/demo/SKILL.md";

fn skill_text(name: &str) -> String {
    format!("---\nname: {name}\ndescription: All about {name}.\n---\n")
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Runs a shell script in a folder, with a name to commit under, and gives what it printed.
#[track_caller]
fn shell(project: &Project, folder: &str, script: &str) -> String {
    let mut command = project.program("sh");
    command
        .args(["-ec", script])
        .current_dir(project.path(folder));
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "test");
        command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    Output::of(&mut command).exits(0).stdout.trim().to_owned()
}

/// Writes a shell script that can be run, and gives its path.
fn script(project: &Project, path: &str, body: &str) -> String {
    project.write(path, format!("#!/bin/sh\n{body}\n"));
    let path = project.path(path);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Runs `skills` with some more of an environment.
fn run_with_variables(project: &Project, line: &str, variables: &[(&str, &str)]) -> Output {
    let arguments: Vec<_> = line.split(' ').collect();
    Output::of(project.command(&arguments).envs(variables.iter().copied()))
}

/// Leaves the project as a fresh clone of it on another machine would be.
fn forget_all_but_the_lock(project: &Project) {
    shell(project, ".", "rm -rf .agents ../home/.cache");
}
