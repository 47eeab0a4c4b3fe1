//! The temporary project that each test works in.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_skills");

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The folder that `.ci/toolchains` fills. Without it, a test that needs it says that it was skipped.
pub(crate) fn toolchains() -> Option<PathBuf> {
    let folder = env::var_os("SKILLS_TOOLCHAINS").map(PathBuf::from);
    if folder.is_none() {
        assert!(env::var_os("CI").is_none(), "CI allows no skip");
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        // Unlike `eprintln!`, this is not hidden when the test returns.
        std::io::stderr()
            .write_all(
                format!("SKIPPED {test}: it needs `eval \"$(.ci/toolchains)\"`\n").as_bytes(),
            )
            .unwrap();
    }
    folder
}

pub(crate) struct Project {
    folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in &["project", "home"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        Self { folder }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join("project").join(relative)
    }

    pub(crate) fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), contents).unwrap();
        self
    }

    pub(crate) fn skill(&self, folder: &str, name: &str, body: &str) -> &Self {
        self.write(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: All about {name}.\n---\n{body}\n"),
        )
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub(crate) fn has(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("HOME", self.path("../home"))
            .stdin(Stdio::null());
        command.envs(env::vars().filter(|(name, _)| name == "PATH" || name.starts_with("SKILLS_")));
        command
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    /// Runs `skills` with arguments that hold no spaces.
    pub(crate) fn run(&self, line: &str) -> Output {
        self.run_with(&line.split(' ').collect::<Vec<_>>())
    }

    pub(crate) fn run_with(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// Commits everything in a folder, and gives its URL.
    pub(crate) fn commit(&self, folder: &str) -> String {
        let script = "git init -qb main && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm change";
        Output::of(
            self.program("sh")
                .args(["-c", script])
                .current_dir(self.path(folder)),
        )
        .exits(0);
        format!(
            "file://{}",
            self.path(folder).canonicalize().unwrap().display()
        )
    }
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// One key of every object in a JSON array.
    #[track_caller]
    pub(crate) fn column(&self, key: &str) -> Vec<String> {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        self.json()
            .as_array()
            .unwrap()
            .iter()
            .map(|row| text(&row[key]))
            .collect()
    }
}

/// The rows of a file of labels, without its header.
pub(crate) fn labels(path: &str) -> Vec<Vec<String>> {
    fs::read_to_string(repository(path))
        .unwrap()
        .lines()
        .skip(1)
        .map(|row| row.split('\t').map(str::to_owned).collect())
        .collect()
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

/// Waits up to a minute for something that another process is bringing about.
#[track_caller]
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) {
    assert!((0..3000).any(|_| condition() || {
        std::thread::sleep(std::time::Duration::from_millis(20));
        false
    }));
}

pub(crate) fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap()
        .stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}
