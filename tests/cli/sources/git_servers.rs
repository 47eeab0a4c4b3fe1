//! Git over HTTP and ssh: old servers, plain web servers and private ones.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rstest::rstest;

use super::server::{REQUEST_LIMIT, Request, Response, Server};
use super::{INSTALLED, forget_all_but_the_lock, run_with_variables, script, shell};
use crate::project::{BINARY, Output, Project, eventually, is_alive};

const NOTES: &str = ".agents/skills/demo/notes.md";
const PASSWORD: &str = "hunter2";

#[derive(Debug, Clone, Copy)]
enum Protocol {
    Version2,
    Version0,
    /// Files on a plain web server.
    Dumb,
}

/// A project beside the repository `../up/r.git`, whose skill takes more than one request to fetch.
fn project_with_upstream() -> Project {
    let project = Project::new();
    project.skill("../up/r.git/demo", "demo", "one");
    project.write("../up/r.git/demo/notes.md", "notes");
    // The files of a lone skill would come with its `SKILL.md`.
    project.skill("../up/r.git/other", "other", "one");
    commit(&project);
    // With protocol 0, such a server leaves files out and then refuses to send them singly.
    shell(
        &project,
        "../up/r.git",
        "git config uploadpack.allowFilter true",
    );
    project
}

fn commit(project: &Project) {
    project.commit("../up/r.git");
    shell(project, "../up/r.git", "git update-server-info");
}

fn git_folder(project: &Project) -> PathBuf {
    project.path("../up/r.git/.git").canonicalize().unwrap()
}

/// Answers for the repository at `/r.git`, as a git host would.
fn answer(folder: &Path, protocol: Protocol, request: &Request) -> Response {
    let path = request.path.trim_start_matches("/r.git");
    let version = match protocol {
        Protocol::Version2 => request.header("git-protocol").unwrap_or_default(),
        // A server that never sees the header speaks the old protocol.
        Protocol::Version0 => "",
        Protocol::Dumb => {
            let file = std::fs::read(folder.join(&path[1..]));
            return file.map_or(Response::status(404), Response::ok);
        }
    };
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("GIT_PROJECT_ROOT", folder)
        .env("GIT_PROTOCOL", version)
        .env("PATH_INFO", path)
        .env("QUERY_STRING", &request.query)
        .env("REQUEST_METHOD", &request.method)
        .env(
            "CONTENT_TYPE",
            request.header("content-type").unwrap_or_default(),
        )
        .env(
            "HTTP_CONTENT_ENCODING",
            request.header("content-encoding").unwrap_or_default(),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    _ = backend.stdin.take().unwrap().write_all(&request.body);
    let output = backend.wait_with_output().unwrap().stdout;
    // A CGI program prints its headers before the body.
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    Response::ok(&output[end + 4..]).header(str::from_utf8(&output[..end]).unwrap())
}

fn private_server(project: &Project, protocol: Protocol) -> Server {
    let folder = git_folder(project);
    Server::start(move |request| {
        if request.credentials() == Some(format!("me:{PASSWORD}")) {
            return answer(&folder, protocol, request);
        }
        Response::status(401).header("WWW-Authenticate: Basic realm=\"git\"")
    })
}

#[track_caller]
fn assert_password_is_not_stored(project: &Project) {
    let found = shell(
        project,
        "..",
        &format!("grep -rl {PASSWORD} project home || true"),
    );
    assert_eq!(found, "");
}

#[rstest]
fn every_protocol_installs_and_restores_an_older_commit(
    #[values(Protocol::Version2, Protocol::Version0, Protocol::Dumb)] protocol: Protocol,
) {
    let project = project_with_upstream();
    let folder = git_folder(&project);
    let server = Server::start(move |request| answer(&folder, protocol, request));
    project
        .run(&format!("add {} -y", server.url("/r.git")))
        .exits(0);
    assert_eq!(project.read(NOTES), "notes");

    project.skill("../up/r.git/demo", "demo", "two");
    commit(&project);
    forget_all_but_the_lock(&project);
    project.run("install --frozen").exits(0);
    assert!(project.read(INSTALLED).contains("one") && project.has(NOTES));
    assert!(server.requests().len() < REQUEST_LIMIT);
}

#[test]
fn a_named_skill_takes_fewer_requests_than_one_chosen_later() {
    let mut counts = Vec::new();
    for choice in ["--skill demo", "-y"] {
        let project = project_with_upstream();
        let folder = git_folder(&project);
        let server = Server::start(move |request| answer(&folder, Protocol::Version2, request));
        project
            .run(&format!("add {} {choice}", server.url("/r.git")))
            .exits(0);
        assert_eq!(project.read(NOTES), "notes");
        counts.push(server.requests().len());
    }
    assert!(counts[0] < counts[1], "{counts:?}");
}

/// A git from before `GIT_NO_LAZY_FETCH` would start a fetch for each file, and each of those
/// another.
#[test]
fn a_server_that_turns_plain_midway_starts_no_chain_of_fetches() {
    let project = project_with_upstream();
    let folder = git_folder(&project);
    let switch = project.path("../plain");
    let server = Server::start(move |request| {
        let protocol = if switch.exists() {
            Protocol::Dumb
        } else {
            Protocol::Version2
        };
        answer(&folder, protocol, request)
    });
    project
        .run(&format!("add {} --list", server.url("/r.git")))
        .exits(0);
    project.write("../plain", "");

    let commit = shell(&project, "../up/r.git", "git rev-parse HEAD");
    project
        .run(&format!("add {}#{commit} -y", server.url("/r.git")))
        .exits(0);
    assert_eq!(project.read(NOTES), "notes");
    assert!(server.requests().len() < REQUEST_LIMIT);
}

#[rstest]
fn a_private_source_asks_for_credentials_once(
    #[values(Protocol::Version2, Protocol::Version0)] protocol: Protocol,
) {
    let project = project_with_upstream();
    let server = private_server(&project, protocol);
    let body =
        format!("echo \"$1\" >>../asked; case $1 in User*) echo me;; *) echo {PASSWORD};; esac");
    let askpass = script(&project, "../askpass", &body);

    let line = format!("add {} -y", server.url("/r.git"));
    let added = run_with_variables(&project, &line, &[("GIT_ASKPASS", &askpass)]);
    added.exits(0).never_says(PASSWORD);
    assert_eq!(project.read(NOTES), "notes");
    assert_eq!(
        project.read("../asked").lines().count(),
        2,
        "a user and a password"
    );
    assert_password_is_not_stored(&project);
}

#[rstest]
#[case::right(PASSWORD, 0, "get\nstore\n")]
#[case::wrong("wrong", 2, "get\nerase\n")]
fn the_users_helper_learns_whether_its_answer_worked(
    #[case] password: &str,
    #[case] code: i32,
    #[case] actions: &str,
) {
    let project = project_with_upstream();
    let server = private_server(&project, Protocol::Version2);
    let body = format!("echo $1 >>../asked; echo username=me; echo password={password}");
    let helper = script(&project, "../helper", &body);
    shell(
        &project,
        ".",
        &format!("git config --global credential.helper {helper}"),
    );

    project
        .run(&format!("add {} -y", server.url("/r.git")))
        .exits(code);
    assert_eq!(project.read("../asked"), actions);
}

#[rstest]
#[case::right("me:hunter2@", 0, "installed")]
#[case::wrong("me:hunter2x@", 2, "refused the credentials")]
#[case::token_alone("hunter2@", 2, "credentials")]
#[case::none("", 2, "wants credentials")]
#[case::slash("me:12/hunter2@", 2, "where the password ends")]
fn credentials_in_a_url_are_neither_shown_nor_stored(
    #[case] credentials: &str,
    #[case] code: i32,
    #[case] message: &str,
) {
    let project = project_with_upstream();
    let server = private_server(&project, Protocol::Version2);
    let output = project.run(&format!(
        "add http://{credentials}{}/r.git -y --json",
        server.host
    ));
    output.exits(code).stdout_has(message).never_says(PASSWORD);
    assert_password_is_not_stored(&project);
}

/// Runs `skills` on a terminal, with the programs in `../bin` first on its path.
#[cfg(target_os = "linux")]
fn run_on_a_terminal(project: &Project, arguments: &str, timeout: &str) -> Output {
    let line = format!("PATH=$PWD/../bin:$PATH {BINARY} {arguments}");
    // These are the options of util-linux's `script`.
    let mut command = project.program("script");
    command.args(["-qec", &line, "/dev/null"]);
    Output::of(command.env("SKILLS_NETWORK_TIMEOUT", timeout))
}

#[test]
#[cfg(target_os = "linux")]
fn an_ssh_that_needs_the_terminal_is_started_on_it_once() {
    let project = project_with_upstream();
    // It stands for a key with a passphrase, and runs the server's side here.
    let body = r#"case "$*" in *BatchMode*|*-G*) exit 255;; esac
        echo asked >>../asked; for last; do :; done; exec sh -c "$last""#;
    script(&project, "../bin/ssh", body);
    let arguments = format!("add host:{} -y", git_folder(&project).display());
    run_on_a_terminal(&project, &arguments, "60").exits(0);
    assert_eq!(project.read(NOTES), "notes");
    assert_eq!(project.read("../asked"), "asked\n");
}

#[test]
#[cfg(target_os = "linux")]
fn an_ssh_that_stalls_on_the_terminal_is_ended() {
    let project = Project::new();
    // It ignores the hang-up, or the terminal's closing would end it for us.
    let body = r#"case "$*" in *BatchMode*|*-G*) exit 255;; esac
        trap '' HUP; echo $$ >../pid; exec sleep 90"#;
    script(&project, "../bin/ssh", body);
    run_on_a_terminal(&project, "add host:r.git", "2")
        .exits(2)
        .stdout_has("sent nothing");
    eventually(|| !is_alive(&project.read("../pid")));
}
