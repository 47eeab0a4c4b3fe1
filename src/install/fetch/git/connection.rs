//! Runs git against one server, with the user's keys, credentials and certificates.

use std::env;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::credentials::Credentials;
use super::run::{self, Reply, Terminal, Watch};
use crate::error::{Error, Result};
use crate::install::fetch::network_timeout;
use crate::source::Address;
use crate::text;

/// The remote's name. `origin` could have settings in the user's global configuration.
pub(super) const REMOTE: &str = "skills-source";

/// Enough for git's reason and a server's, and not for a whole HTML page.
pub(super) const MESSAGE_LENGTH: usize = 400;

/// Settings that hold whatever the user's own are.
const SETTINGS: [&str; 7] = [
    // The earlier protocols let a client ask only for the commit at the tip of a ref.
    "protocol.version=2",
    // Each repository of ours is new or holds only the wanted commit, so there is nothing to agree
    // on.
    "fetch.negotiationAlgorithm=noop",
    // One pack is written faster than a file for each object.
    "fetch.unpackLimit=1",
    "fetch.writeCommitGraph=false",
    // A cache can be fetched again after a power cut.
    "core.fsync=none",
    // A reflog would record the address.
    "core.logAllRefUpdates=false",
    "core.hooksPath=/dev/null",
];

/// For a `file://` source we start the server ourselves, and can let it send single files.
const LOCAL_SERVER: &str =
    "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack";

const OWNER_ONLY: u32 = 0o700;

pub(super) struct Connection {
    address: Address,
    /// A folder that is no repository, for the commands that need none.
    scratch: PathBuf,
    timeout: Duration,
    credentials: Credentials,
    ssh: Ssh,
    certificates: Option<String>,
}

/// What ssh may do when it needs a passphrase or a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ssh {
    /// Fail, since nobody is there to ask, or the transport is another.
    Fails,
    /// Fail, after which we let it ask.
    TriesUnattended,
    Asks,
}

impl Connection {
    /// `terminal` says whether there is a user to ask.
    pub(super) fn new(address: Address, scratch: &Path, terminal: Terminal) -> Result<Self> {
        let timeout = network_timeout()?;
        let key = address.with_credentials().to_owned();
        let scratch = scratch.join("connection");
        // Git's questions are left here. They name the user, and a token can stand in a user's
        // place.
        let mut builder = std::fs::DirBuilder::new();
        builder.mode(OWNER_ONLY).create(&scratch)?;
        let mut connection = Self {
            credentials: Credentials::new(key, scratch.clone(), terminal, timeout),
            address,
            scratch,
            timeout,
            ssh: Ssh::Fails,
            certificates: None,
        };
        if terminal == Terminal::Shared && connection.uses_ssh()? {
            // We cannot know which options the user's own ssh command takes.
            connection.ssh = if connection.has_own_ssh_command()? {
                Ssh::Asks
            } else {
                Ssh::TriesUnattended
            };
        }
        connection.certificates = connection.certificates_for_git()?;
        Ok(connection)
    }

    /// Whether each run of git may cost the user a prompt.
    pub(super) fn prompts_each_time(&self) -> bool {
        self.ssh == Ssh::Asks
    }

    /// Lets ssh ask the user from now on. Says whether that is a change.
    pub(super) fn allow_prompts(&mut self) -> bool {
        if self.ssh != Ssh::TriesUnattended {
            return false;
        }
        self.ssh = Ssh::Asks;
        true
    }

    /// Runs git in the repository at `folder`, if the command needs one.
    pub(super) fn run(
        &mut self,
        folder: Option<&Path>,
        arguments: &[&str],
        input: &str,
    ) -> Result<Reply> {
        let folder = folder.unwrap_or(&self.scratch).to_owned();
        let mut watch = Watch {
            folder: &folder,
            timeout: self.timeout,
            terminal: Terminal::Withheld,
        };
        if self.prompts_each_time() {
            watch.terminal = Terminal::Shared;
            // Nothing arrives while the user types. By default this gives them sshd's own two
            // minutes.
            watch.timeout *= 2;
        }
        // It goes round twice at most, because credentials are asked for only once.
        loop {
            let mut command = self.command(&folder);
            command.args(arguments);
            let reply = run::watched(&mut command, input.into(), &watch)?;
            if let Reply::Output(_) = reply {
                self.credentials.after_success();
                return Ok(reply);
            }
            if !self.credentials.after_refusal()? {
                return Ok(reply);
            }
        }
    }

    /// The error for what git printed.
    pub(super) fn failure(&self, refusal: &str) -> Error {
        // Cutting comes second, or it could leave half of a secret that no longer matches.
        let message = self.address.redact(refusal);
        Error::network(text::one_line(&message, MESSAGE_LENGTH))
            .hint("check the address and your access")
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = run::git(folder);
        // The user's settings could allow `ext::`, and rewrite an address to it.
        command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        for setting in self.settings() {
            command.arg("-c").arg(setting);
        }
        if let Some(file) = &self.certificates {
            command.env("GIT_SSL_CAINFO", file);
        }
        match self.ssh {
            // One who has set a command has also settled how it gets its passphrase.
            Ssh::Fails if env::var_os("GIT_SSH_COMMAND").is_none() => {
                command.env("SSH_ASKPASS_REQUIRE", "force");
                command.env("SSH_ASKPASS", "false");
            }
            Ssh::TriesUnattended => {
                command.env("GIT_SSH_COMMAND", "ssh -o BatchMode=yes");
            }
            Ssh::Fails | Ssh::Asks => {}
        }
        self.credentials.attach(&mut command);
        command
    }

    fn settings(&self) -> Vec<String> {
        let mut settings = SETTINGS.map(String::from).to_vec();
        // The remote exists only on the command line, so that its credentials stay off the disk.
        let url = self.address.with_credentials();
        settings.push(format!("remote.{REMOTE}.url={url}"));
        if url.starts_with("file:") {
            settings.push(format!("remote.{REMOTE}.uploadpack={LOCAL_SERVER}"));
        }
        settings
    }

    fn uses_ssh(&self) -> Result<bool> {
        // Many people have `url.<base>.insteadOf` turn every GitHub address into an ssh one.
        let address = self.address.to_string();
        let url = self.ask_git(&["ls-remote", "--get-url", &address])?;
        Ok(match url.split_once("://") {
            Some((scheme, _)) => scheme == "ssh",
            None => !url.starts_with('/'),
        })
    }

    fn has_own_ssh_command(&self) -> Result<bool> {
        for name in ["GIT_SSH_COMMAND", "GIT_SSH"] {
            if env::var_os(name).is_some() {
                return Ok(true);
            }
        }
        Ok(!self.ask_git(&["config", "core.sshCommand"])?.is_empty())
    }

    /// `SSL_CERT_FILE`, which a git built on `gnutls` ignores, unless git has a setting of its own.
    fn certificates_for_git(&self) -> Result<Option<String>> {
        let address = self.address.to_string();
        let file = env::var("SSL_CERT_FILE").unwrap_or_default();
        if file.is_empty()
            || !address.starts_with("https:")
            || env::var_os("GIT_SSL_CAINFO").is_some()
        {
            return Ok(None);
        }
        let own = self.ask_git(&["config", "--get-urlmatch", "http.sslCAInfo", &address])?;
        if !own.is_empty() {
            return Ok(None);
        }
        Ok(Some(file))
    }

    /// The answer to a question about the user's settings; empty for one that is not set.
    fn ask_git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = run::git(&self.scratch);
        command.args(arguments);
        let answer = run::local(&mut command)?.text();
        Ok(answer.unwrap_or_default())
    }
}
