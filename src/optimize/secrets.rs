//! Keeps passwords out of what a run prints and logs. A failing agent often repeats its command or its key.

use std::cmp::Reverse;
use std::ffi::OsString;

use base64::Engine;
use percent_encoding::percent_decode_str;

/// A variable, flag or header whose name ends with one of these holds a secret.
const SECRET_ENDINGS: [&str; 10] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "pass",
    "auth",
    "authorization",
    "credentials",
    "bearer",
];

/// The flags with which `curl` and its kin take `user:password`.
const USER_FLAGS: [&str; 3] = ["-u", "--user", "--proxy-user"];

/// Hiding every `1` or `yes` would make a message unreadable, and protect nothing.
const SHORTEST_SECRET: usize = 4;

/// Each secret costs a pass over the text, so only the last URLs are read: the end is what is shown.
const URL_LIMIT: usize = 200;

const MASK: &str = "***";

/// The secrets that an agent was given.
#[derive(Debug, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn of(
        command: &str,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let mut secrets = Self::default();
        secrets.add_from_command(command);
        for (name, value) in variables {
            let value = value.to_string_lossy();
            if is_secret_name(&name.to_string_lossy()) {
                secrets.add(&value);
            }
            // The proxy variables hold their passwords in URLs.
            secrets.add_from_urls(&value);
        }
        secrets
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let mut secrets = Self(self.0.clone());
        // The agent may name a URL from a config file of its own.
        secrets.add_from_urls(text);
        // A secret that is part of a longer one must not leave the rest of that showing.
        secrets.0.sort_by_key(|secret| Reverse(secret.len()));

        let mut hidden = text.to_owned();
        for secret in &secrets.0 {
            hidden = hidden.replace(secret, MASK);
        }
        hidden
    }

    fn add_from_command(&mut self, command: &str) {
        self.add_from_urls(command);
        // Splitting at these finds `NAME=value`, `--flag value`, `Header: value` and a URL's query alike.
        let words: Vec<_> = command
            .split(|c: char| c.is_whitespace() || "'\"=?&;".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        for [name, value] in words.array_windows() {
            if USER_FLAGS.contains(name) && value.contains(':') {
                self.add_credentials(value);
            } else if is_secret_name(name.trim_end_matches(':')) || *name == "Basic" {
                self.add(value);
            }
        }
    }

    fn add_from_urls(&mut self, text: &str) {
        for credentials in url_credentials(text).take(URL_LIMIT) {
            self.add_credentials(credentials);
        }
    }

    /// Takes `user:password`, or a token that stands alone.
    fn add_credentials(&mut self, credentials: &str) {
        let password = match credentials.split_once(':') {
            Some((_, password)) => password,
            None => credentials,
        };
        self.add(password);
        // A verbose client shows the password decoded, and the header that it made of it.
        self.add(&percent_decode_str(password).decode_utf8_lossy());
        let decoded: Vec<u8> = percent_decode_str(credentials).collect();
        self.add(&base64::prelude::BASE64_STANDARD.encode(decoded));
    }

    fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET {
            self.0.push(secret.to_owned());
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What stands between `://` and `@` in each URL, from the last URL to the first.
fn url_credentials(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().rev().filter_map(|word| {
        let (_, address) = word.split_once("://")?;
        // People leave `@` unescaped in a password, so the last one counts.
        let (credentials, _) = address.rsplit_once('@')?;
        // They do the same with `/`, but with no colon before it, the `@` is in a path.
        let user = credentials.split(':').next()?;
        if user.contains('/') {
            return None;
        }
        Some(credentials)
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::variable("agent", "bad key sk-from-env", "bad key ***")]
    #[case::assignment("API_TOKEN='hunter22' agent", "hunter22 expired", "*** expired")]
    #[case::flag(
        "agent --api-key hunter22",
        "+ agent --api-key hunter22",
        "+ agent --api-key ***"
    )]
    #[case::header(
        "curl -H 'Authorization: Bearer hunter22'",
        "sent hunter22",
        "sent ***"
    )]
    #[case::user("curl -u me:hunter22", "Basic bWU6aHVudGVyMjI=", "Basic ***")]
    #[case::encoded("curl https://me:p%40ssword@host", "p@ssword p%40ssword", "*** ***")]
    #[case::unknown_url("agent", "at https://me:a/b@c9@host/x", "at https://me:***@host/x")]
    #[case::no_secret(
        "agent --max-tokens 4096",
        "4096 https://host/@scope",
        "4096 https://host/@scope"
    )]
    fn secrets_are_hidden(#[case] command: &str, #[case] said: &str, #[case] shown: &str) {
        let variables = [("MODEL_API_KEY".into(), "sk-from-env".into())];
        assert_eq!(Secrets::of(command, variables).hide(said), shown);
    }
}
