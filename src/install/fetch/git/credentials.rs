//! Asking for a server's credentials once, though fetching takes several runs of git.
//!
//! Each run gets a credential helper of ours and no other. When git asks it for what it does not
//! know, we put the same question to `git credential fill`, which tries the user's helpers and
//! prompts, and run git again. The answer is kept in memory only.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::run::{self, Reply, Terminal, Watch};
use crate::error::{Error, Result};

/// Leaves a file named for each action that git asks for: `get`, `store` or `erase`.
///
/// Only `get` keeps its input, since the others' holds the password. The host is checked because a
/// redirect or a proxy makes git ask for another one's.
const HELPER: &str = r#"!f() {
  if [ "$1" != get ]; then : >"$SKILLS_GIT_ASKED/$1"; return; fi
  cat >"$SKILLS_GIT_ASKED/get"
  if grep -qxF "$SKILLS_GIT_HOST" "$SKILLS_GIT_ASKED/get"; then printf %s "$SKILLS_GIT_ANSWER"; fi
}; f"#;

/// The answers so far, by address. It is global because `install` opens a repository once for
/// each locked commit, and the user is the same person each time.
static ANSWERS: Mutex<BTreeMap<String, Answer>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Answer {
    /// The `host=` line of the question.
    host: String,
    /// In the format of `git credential`.
    text: String,
}

pub(super) struct Credentials {
    address: String,
    /// Where the helper leaves its files.
    folder: PathBuf,
    /// Whether there is a user at the terminal.
    terminal: Terminal,
    timeout: Duration,
    answer: Option<Answer>,
    /// The user's helpers have not yet been told whether the answer works.
    is_untried: bool,
}

impl Credentials {
    pub(super) fn new(
        address: String,
        folder: PathBuf,
        terminal: Terminal,
        timeout: Duration,
    ) -> Self {
        Self {
            address,
            folder,
            terminal,
            timeout,
            answer: None,
            is_untried: false,
        }
    }

    /// Makes a git command use our helper, and never prompt.
    pub(super) fn attach(&self, command: &mut Command) {
        // An empty value clears the list of helpers that the user's settings have built.
        command
            .args(["-c", "credential.helper="])
            .args(["-c", &format!("credential.helper={HELPER}")])
            // An empty `GIT_ASKPASS` also turns off `core.askPass` and the use of `SSH_ASKPASS`.
            .env("GIT_ASKPASS", "")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("SKILLS_GIT_ASKED", &self.folder);
        // Unlike its arguments, a process's environment is hidden from other users.
        if let Some(answer) = &self.answer {
            command
                .env("SKILLS_GIT_HOST", &answer.host)
                .env("SKILLS_GIT_ANSWER", &answer.text);
        }
    }

    /// Deals with what a failed command asked. Says whether to run it again.
    pub(super) fn after_refusal(&mut self) -> Result<bool> {
        if self.was_asked_to("erase") {
            self.report("reject");
            return Err(Error::network("the server refused the credentials")
                .hint("check the user and the password or token"));
        }
        if self.answer.is_some() {
            return Ok(false);
        }
        // If git asked our helper nothing, it failed for another reason than credentials.
        let question_file = self.folder.join("get");
        let Ok(question) = std::fs::read_to_string(question_file) else {
            return Ok(false);
        };
        // The lock is held while we ask, so that two prompts never share the terminal.
        let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        if !answers.contains_key(&self.address) {
            let answer = self.ask(&question)?;
            answers.insert(self.address.clone(), answer);
            self.is_untried = true;
        }
        self.answer = answers.get(&self.address).cloned();
        Ok(true)
    }

    /// Lets the user's helpers store an answer that has worked, as git would have.
    pub(super) fn after_success(&mut self) {
        if self.is_untried && self.was_asked_to("store") {
            self.report("approve");
        }
    }

    fn was_asked_to(&self, action: &str) -> bool {
        self.folder.join(action).exists()
    }

    fn ask(&self, question: &str) -> Result<Answer> {
        let Reply::Output(text) = self.run("fill", question)? else {
            return Err(
                Error::network("the server wants credentials, and git has none").hint(
                    "check the address; if it is private, run this in a terminal, set up a git \
                 credential helper, or use an ssh URL",
                ),
            );
        };
        // The passphrase of a client certificate has no host, and is known by its protocol.
        let host = ["host=", "protocol="]
            .into_iter()
            .find_map(|key| question.lines().find(|line| line.starts_with(key)));
        Ok(Answer {
            host: host.unwrap_or_default().to_owned(),
            text: String::from_utf8_lossy(&text).into_owned(),
        })
    }

    fn report(&mut self, action: &str) {
        self.is_untried = false;
        if let Some(answer) = &self.answer {
            // Git too goes on when a helper cannot store or erase.
            _ = self.run(action, &answer.text);
        }
    }

    fn run(&self, action: &str, input: &str) -> Result<Reply> {
        let mut command = run::git(&self.folder);
        command.args(["credential", action]);
        if self.terminal == Terminal::Shared {
            return run::attended(&mut command, input.as_bytes());
        }
        command.env("GIT_TERMINAL_PROMPT", "0");
        let watch = Watch {
            folder: &self.folder,
            timeout: self.timeout,
            terminal: Terminal::Withheld,
        };
        run::watched(&mut command, input.into(), &watch)
            .map_err(|error| error.about("waiting for git's credential helper"))
    }
}
