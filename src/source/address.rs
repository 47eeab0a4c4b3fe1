//! Addresses that may hold credentials, and the one place that decides what of them can be shown.
//!
//! It works on the text, because the addresses that leak are those that a URL parser refuses or
//! misreads.

use std::fmt;

use url::Url;

use super::decode;
use crate::error::{Error, Result};

const HIDDEN: &str = "***";

/// Where a host ends. For HTTP, URL parsers read a backslash as a slash.
const HOST_ENDS: [char; 4] = ['/', '\\', '?', '#'];

/// Replacing a shorter secret wherever it stands would garble ordinary words.
const SHORTEST_REPLACED_SECRET: usize = 4;

/// Generated keys run to at least this many letters and digits, and words seldom do.
const KEY_LENGTH: usize = 16;

/// Names such as `gemm128` mix letters with digits too, in shorter runs than this.
const MIXED_KEY_LENGTH: usize = 8;

/// A URL, or git's `user@host:path`. It prints without its credentials.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Address(String);

impl Address {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text to give to git or to a server, and to nobody else.
    pub(crate) fn with_credentials(&self) -> &str {
        &self.0
    }

    /// The parsed address, with its credentials.
    pub(crate) fn url(&self) -> Result<Url> {
        Url::parse(&self.0).map_err(|error| not_a_url(&self.0, error))
    }

    /// Removes credentials from another program's message: ours, and those of any URL in it.
    pub(crate) fn redact(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for secret in self.secrets() {
            for spelling in [secret.to_owned(), decode(secret)] {
                // ssh repeats `user:password@host` with no scheme before it.
                message = message.replace(&format!(":{spelling}@"), "@");
                if spelling.len() >= SHORTEST_REPLACED_SECRET {
                    message = message.replace(&spelling, HIDDEN);
                }
            }
        }
        // Git's settings can rewrite our address to one with other credentials, or add a proxy.
        message
            .split_inclusive(char::is_whitespace)
            .map(redact_word)
            .collect()
    }

    fn secrets(&self) -> Vec<&str> {
        let mut secrets = Vec::new();
        let Some(parts) = Parts::of(&self.0) else {
            return secrets;
        };
        if let Some(password) = parts.password {
            secrets.push(password);
        }
        // A token can stand in the user's place, with or without a dummy password.
        let may_be_token = parts.password.is_none() || looks_generated(parts.user);
        if may_be_token && !parts.shows_user() {
            secrets.push(parts.user);
        }
        for parameter in parts.query.split('&') {
            if let Some(value) = secret_value(parameter) {
                secrets.push(value);
            }
        }
        secrets.retain(|secret| !secret.is_empty());
        // One secret can be a part of another, which must not be left half hidden.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }
}

impl From<Url> for Address {
    fn from(url: Url) -> Self {
        Self(url.into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_credentials(&self.0))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The pieces of `scheme://user:password@location?query`, as they were written.
struct Parts<'a> {
    scheme: &'a str,
    user: &'a str,
    password: Option<&'a str>,
    /// The host, the port and the path.
    location: &'a str,
    query: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let host_end = rest.find(HOST_ENDS).unwrap_or(rest.len());
        // The last `@` counts, since a password may hold one too.
        let (credentials, rest) = match rest[..host_end].rfind('@') {
            Some(at) => (&rest[..at], &rest[at + 1..]),
            None => ("", rest),
        };
        let (user, password) = match credentials.split_once(':') {
            Some((user, password)) => (user, Some(password)),
            None => (credentials, None),
        };
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        Some(Self {
            scheme,
            user,
            password,
            location,
            query,
        })
    }

    /// An ssh user is no secret, and a lock could not be restored without it.
    fn shows_user(&self) -> bool {
        self.scheme == "ssh" && !self.user.is_empty()
    }
}

/// A source as it was typed or as npm `skills` locked it, fit to print even if it does not parse.
pub(crate) fn redacted(source: &str) -> String {
    // In a path, `:` and `@` are ordinary characters.
    if source.starts_with(['/', '.', '~']) {
        return source.to_owned();
    }
    redact_word(source)
}

fn redact_word(word: &str) -> String {
    // curl repeats a proxy's address as it was written, when it cannot parse it.
    match check_credentials(word) {
        Ok(()) => without_credentials(word),
        Err(_) => mask(word),
    }
}

fn without_credentials(text: &str) -> String {
    let Some(parts) = Parts::of(text) else {
        return text.to_owned();
    };
    let mut shown = format!("{}://", parts.scheme);
    if parts.shows_user() {
        shown.push_str(parts.user);
        shown.push('@');
    }
    shown.push_str(parts.location);
    // The other parameters stay, because they may say which file to send.
    let mut separator = '?';
    for parameter in parts.query.split('&') {
        if !parameter.is_empty() && secret_value(parameter).is_none() {
            shown.push(separator);
            shown.push_str(parameter);
            separator = '&';
        }
    }
    shown
}

/// The value of `name=value`, if it is a credential.
fn secret_value(parameter: &str) -> Option<&str> {
    let (name, value) = parameter.split_once('=').unwrap_or(("", parameter));
    let words = words(&decode(name));
    let is_secret = match words.as_slice() {
        // `key` is Google's name for a credential, and S3's for a path, so the value has to tell.
        [] => looks_generated(value),
        [word] if word == "key" || word == "code" => looks_generated(value),
        _ => words.iter().any(|word| is_secret_word(word)),
    };
    if is_secret { Some(value) } else { None }
}

fn is_secret_word(word: &str) -> bool {
    // These count only as whole words, so that `author`, `design` and `keyword` do not.
    const WORDS: [&str; 11] = [
        "auth",
        "authorization",
        "bearer",
        "hmac",
        "jwt",
        "key",
        "pass",
        "pat",
        "pw",
        "pwd",
        "sig",
    ];
    // Names such as `accesstoken` are also written as one word.
    const ENDINGS: [&str; 12] = [
        "accesskey",
        "apikey",
        "authkey",
        "credential",
        "passcode",
        "passphrase",
        "passwd",
        "password",
        "secret",
        "secretkey",
        "signature",
        "token",
    ];
    let singular = word.strip_suffix('s').unwrap_or(word);
    if WORDS.contains(&word) {
        return true;
    }
    ENDINGS.iter().any(|ending| singular.ends_with(ending))
}

/// The words of `X-Amz-Signature`, `api_key` or `accessKeyId`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        if character.is_alphabetic() {
            spaced.push(character.to_ascii_lowercase());
        } else {
            spaced.push(' ');
        }
        previous = character;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn looks_generated(value: &str) -> bool {
    let value = decode(value);
    for run in value.split(|character: char| !character.is_ascii_alphanumeric()) {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        let is_mixed = digits > 0 && digits < run.len();
        let least_length = if is_mixed {
            MIXED_KEY_LENGTH
        } else {
            KEY_LENGTH
        };
        if run.len() >= least_length {
            return true;
        }
    }
    false
}

/// Refuses a text in which a password may reach past the place where parsers end it.
///
/// In `https://me:a/b@host/r.git` they would take `me` for the host, and send it the password as a
/// path.
pub(super) fn check_credentials(text: &str) -> Result<()> {
    let is_unclear = match text.split_once("://") {
        // The `://` is then inside a password, as in `me:a://b@host`.
        Some((scheme, _)) if scheme.contains(':') => text.contains('@'),
        Some(("file", rest)) if rest.starts_with('/') => false,
        Some((_, rest)) => url_has_stray_at(rest.trim_start_matches('/')),
        None => short_form_has_password(text),
    };
    if !is_unclear {
        return Ok(());
    }
    let message = format!("cannot tell where the password ends in `{}`", mask(text));
    Err(Error::invalid(message).hint(
        "use `https://user:password@host/path`, and write `/`, `#`, `?` and `@` in a password \
         or a path as `%2F`, `%23`, `%3F` and `%40`",
    ))
}

/// Whether an `@` after the apparent host could be the one that ends `user:password`.
fn url_has_stray_at(text: &str) -> bool {
    let host_end = text.find(HOST_ENDS).unwrap_or(text.len());
    let (authority, rest) = text.split_at(host_end);
    // The colons of an IPv6 address start no password.
    if !authority.contains(':') || authority.starts_with('[') {
        return false;
    }
    // What is no valid `host:port` can only be `user:password`.
    if Url::parse(&format!("http://{authority}")).is_err() {
        return rest.contains('@');
    }
    for (at, _) in rest.match_indices('@') {
        let before = &rest[..at];
        let after = &rest[at + 1..];
        if !is_ordinary_at(before, after) {
            return true;
        }
    }
    false
}

/// Whether the text around an `@` shows that no host follows it.
fn is_ordinary_at(before: &str, after: &str) -> bool {
    if !before.starts_with('/') {
        return false;
    }
    // As in `r.git#main@skill` or `get?author=me@example.com`.
    if before.contains(['#', '?']) {
        return !after.contains('/');
    }
    // As in npm's `/@scope/package`.
    let segment = after.split('/').next().unwrap_or_default();
    let may_be_host = segment.contains(['.', ':']) || segment == "localhost";
    before.ends_with('/') && !may_be_host
}

/// Whether a source with no scheme has the form `user:password@host`.
fn short_form_has_password(text: &str) -> bool {
    let Some((_, path)) = text.split_once(':') else {
        return false;
    };
    let Some((before, after)) = path.split_once('@') else {
        return false;
    };
    // As in `git@host:r.git#main@skill`.
    let selects_skill = before.contains('#') && !after.contains(['/', ':', '@']);
    !selects_skill
}

/// What is safe to show of a text that could not be understood.
pub(super) fn mask(text: &str) -> String {
    let mut shown = text.to_owned();
    if let Some((before, after)) = text.rsplit_once('@') {
        shown = match before.split_once("://") {
            Some((scheme, _)) if !scheme.contains(':') => format!("{scheme}://{HIDDEN}@{after}"),
            _ => format!("{HIDDEN}@{after}"),
        };
    }
    if let Some((before, _)) = shown.split_once('?') {
        return format!("{before}?{HIDDEN}");
    }
    shown
}

pub(super) fn not_a_url(text: &str, error: url::ParseError) -> Error {
    Error::invalid(error)
        .about(format!("`{}` is not a URL", mask(text)))
        .hint("check its spelling")
}
