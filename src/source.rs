//! Where skills come from, in every spelling that npm `skills` takes. Parsing touches neither disk nor network.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

use crate::error::{Error, Result};
use crate::fs;
use crate::lockfile::Entry;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub place: Place,
    /// The skill that `owner/repo@skill` selects.
    pub skill: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    /// A folder, an archive or a `SKILL.md`.
    Local(PathBuf),
    Git(Repository),
    /// An archive or a `SKILL.md`.
    Download(Address),
    /// A site with an index of skills, or else something to download.
    WellKnown(Address),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    pub address: Address,
    /// `github`, `gitlab` or `git`.
    pub host: &'static str,
    pub reference: Option<String>,
    /// The folder to look in; empty for the whole repository.
    pub folder: String,
}

/// A URL that may hold credentials. It prints without them.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(String);

impl Address {
    pub fn with_credentials(&self) -> &str {
        &self.0
    }

    /// Removes this address's credentials from a message of another program.
    pub fn redact(&self, message: &str) -> String {
        let Ok(url) = Url::parse(&self.0) else {
            return message.to_owned();
        };
        let user = Some(url.username()).filter(|_| url.scheme().starts_with("http"));
        let secrets = url
            .query_pairs()
            .filter(|(name, _)| is_secret(name))
            .map(|(_, value)| value.into_owned());
        let secrets = secrets
            .chain(
                [user, url.password()]
                    .into_iter()
                    .flatten()
                    .map(str::to_owned),
            )
            .filter(|secret| secret.len() > 3);
        secrets.fold(
            message.replace(&self.0, &self.to_string()),
            |message, secret| message.replace(&secret, "***"),
        )
    }
}

impl From<Url> for Address {
    fn from(url: Url) -> Self {
        Self(url.into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(mut url) = Url::parse(&self.0).ok().filter(url::Url::has_host) else {
            return f.write_str(&self.0);
        };
        _ = url.set_password(None);
        if url.scheme() != "ssh" {
            _ = url.set_username("");
        }
        if url.query_pairs().any(|(name, _)| is_secret(&name)) {
            url.set_query(None);
        }
        url.fmt(f)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn is_secret(parameter: &str) -> bool {
    [
        "token",
        "key",
        "sig",
        "secret",
        "auth",
        "pass",
        "credential",
    ]
    .iter()
    .any(|word| parameter.to_lowercase().contains(word))
}

impl Source {
    /// `github_host` is the host that `owner/repo` means.
    pub fn parse(text: &str, github_host: &str, home: &Path) -> Result<Self> {
        let local = |path| {
            Ok(Self {
                place: Place::Local(path),
                skill: None,
            })
        };
        if let Some(rest) = text
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            return local(home.join(rest.trim_start_matches('/')));
        }
        if text.starts_with(['/', '.']) {
            return local(text.into());
        }
        let (location, fragment) = text
            .split_once('#')
            .map_or((text, None), |(location, fragment)| {
                (location, Some(decode(fragment)))
            });
        let (reference, mut skill) = match fragment
            .as_deref()
            .map(|fragment| fragment.split_once('@').unwrap_or((fragment, "")))
        {
            Some((reference, skill)) => (
                Some(reference.to_owned()).filter(|text| !text.is_empty()),
                Some(skill.to_owned()).filter(|text| !text.is_empty()),
            ),
            None => (None, None),
        };
        let location = match location.split_once(':') {
            Some(("github", rest)) => rest.to_owned(),
            Some(("gitlab", rest)) => format!("https://gitlab.com/{rest}"),
            None if location.starts_with("github.com/") || location.starts_with("gitlab.com/") => {
                format!("https://{location}")
            }
            _ => location.to_owned(),
        };
        let mut place = match Url::parse(&location) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => web(url, github_host),
            _ if location
                .split('/')
                .next()
                .is_some_and(|first| first.contains(':')) =>
            {
                Place::Git(Repository::plain(location.clone(), "git"))
            }
            _ => {
                let (path, selected) = location
                    .split_once('@')
                    .map_or((location.as_str(), None), |(path, skill)| {
                        (path, Some(skill.to_owned()))
                    });
                let [owner, name, folder @ ..] = &path
                    .split('/')
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()[..]
                else {
                    return Err(Error::new(format!("`{text}` is not a source"))
                        .hint("use `owner/repo`, a URL, or a path that starts with `./`"));
                };
                skill = skill.or(selected);
                let address = format!(
                    "https://{github_host}/{owner}/{}.git",
                    name.trim_end_matches(".git")
                );
                Place::Git(Repository {
                    folder: folder.join("/"),
                    ..Repository::plain(
                        address,
                        if github_host == "github.com" {
                            "github"
                        } else {
                            "git"
                        },
                    )
                })
            }
        };
        if let Place::Git(repository) = &mut place {
            repository.reference = reference.or(repository.reference.take());
            // Parsing a URL resolves `..`, so look for it in what was typed.
            repository.check(
                !location.starts_with("file:") && location.split('/').any(|part| part == "..")
                    || location.starts_with('-'),
            )?;
        }
        Ok(Self { place, skill })
    }

    /// The source that a lock entry records. Local paths are relative to `base`.
    pub fn of_entry(entry: &Entry, base: &Path) -> Result<Self> {
        let url = entry.source_url.as_ref().unwrap_or(&entry.source);
        let address = || {
            Url::parse(
                entry
                    .other
                    .get("sourceBaseUrl")
                    .and_then(|url| url.as_str())
                    .unwrap_or(url),
            )
            .map(Address::from)
            .map_err(Error::new)
        };
        let place = match entry.source_type.as_str() {
            "local" => Place::Local(base.join(&entry.source)),
            "well-known" => Place::WellKnown(address()?),
            "download" => Place::Download(address()?),
            kind @ ("github" | "gitlab" | "git") => {
                let url = if kind == "github" && !url.contains(':') {
                    format!("https://github.com/{url}.git")
                } else {
                    url.clone()
                };
                let host = ["github", "gitlab"]
                    .into_iter()
                    .find(|host| *host == kind)
                    .unwrap_or("git");
                let repository = Repository {
                    reference: entry.reference.clone(),
                    ..Repository::plain(url, host)
                };
                repository.check(false)?;
                Place::Git(repository)
            }
            kind => {
                return Err(
                    Error::new(format!("sources of the type `{kind}` are not supported"))
                        .hint("manage this skill with the tool that added it"),
                );
            }
        };
        Ok(Self { place, skill: None })
    }

    /// The fields of a lock entry that say where a skill came from. `base` is the folder of a project's lock.
    pub fn entry(&self, base: Option<&Path>) -> Entry {
        let entry = |kind: &str, source: String, source_url| Entry {
            source_type: kind.into(),
            source,
            source_url,
            ..Entry::default()
        };
        match &self.place {
            Place::Local(path) => {
                let path = base
                    .map_or_else(|| path.clone(), |base| fs::relative(base, path))
                    .to_string_lossy()
                    .into_owned();
                let is_marked = path.starts_with('/') || path.starts_with("../") || path == "..";
                entry(
                    "local",
                    if is_marked {
                        path
                    } else {
                        format!("./{path}").trim_end_matches('/').to_owned()
                    },
                    None,
                )
            }
            Place::Git(Repository {
                address,
                host,
                reference,
                ..
            }) => {
                let url = address.to_string();
                let short = url
                    .strip_prefix("https://github.com/")
                    .filter(|_| *host == "github")
                    .map(|path| path.trim_end_matches(".git").to_owned());
                let source_url = (short.is_none() || base.is_none()).then(|| url.clone());
                Entry {
                    reference: reference.clone(),
                    ..entry(host, short.unwrap_or(url), source_url)
                }
            }
            Place::Download(address) => {
                entry("download", address.to_string(), Some(address.to_string()))
            }
            Place::WellKnown(address) => {
                let host = Url::parse(&address.0)
                    .ok()
                    .and_then(|url| Some(url.host_str()?.trim_start_matches("www.").to_owned()));
                entry(
                    "well-known",
                    host.unwrap_or_default(),
                    Some(address.to_string()),
                )
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Local(path) => path.display().fmt(f),
            Place::Git(Repository { address, .. })
            | Place::Download(address)
            | Place::WellKnown(address) => address.fmt(f),
        }
    }
}

impl Repository {
    fn plain(address: String, host: &'static str) -> Self {
        Self {
            address: Address(address),
            host,
            reference: None,
            folder: String::new(),
        }
    }

    /// Refuses whatever git could take for an option, a refspec or a program to run.
    fn check(&self, is_suspect: bool) -> Result<()> {
        let url = &self.address.0;
        let is_known_transport = match url.split_once("://") {
            Some((scheme, rest)) => {
                matches!(scheme, "http" | "https" | "ssh" | "git" | "file")
                    && !rest.starts_with('-')
            }
            None => !url.contains("::"),
        };
        if is_suspect
            || !is_known_transport
            || url.starts_with('-')
            || url.contains(char::is_control)
            || !fs::stays_inside(&self.folder)
        {
            return Err(
                Error::new(format!("`{}` is not a safe git source", self.address))
                    .hint("use an https, ssh, git or file URL with no `..` in it"),
            );
        }
        match &self.reference {
            Some(reference)
                if reference.starts_with(['-', '+'])
                    || reference.contains(|c: char| c.is_control() || " :*?[\\^~".contains(c)) =>
            {
                Err(Error::new(format!("`{reference}` is not a git ref"))
                    .hint("name a branch, a tag or a full commit id"))
            }
            _ => Ok(()),
        }
    }
}

fn web(url: Url, github_host: &str) -> Place {
    let host = url
        .host_str()
        .unwrap_or_default()
        .trim_start_matches("www.");
    let decoded: Vec<_> = url
        .path()
        .split('/')
        .filter(|part| !part.is_empty())
        .map(decode)
        .collect();
    let parts: Vec<_> = decoded.iter().map(String::as_str).collect();
    let repository =
        |count: usize, suffix: &str, host, reference: Option<&str>, folder: &[&str]| {
            let mut address = url.clone();
            address.set_query(None);
            address.set_path(&format!(
                "{}{suffix}",
                parts[..count].join("/").trim_end_matches(".git")
            ));
            let folder = folder
                .strip_suffix(&[crate::skill::FILE_NAME])
                .unwrap_or(folder)
                .join("/");
            Place::Git(Repository {
                address: address.into(),
                host,
                reference: reference.map(str::to_owned),
                folder,
            })
        };
    let is_github = host == "github.com" || host == github_host;
    let kind = if host == "github.com" {
        "github"
    } else {
        "git"
    };
    let dash = parts.iter().position(|part| *part == "-");
    match (&parts[..], dash.map(|dash| &parts[dash + 1..])) {
        _ if matches!(host, "raw.githubusercontent.com" | "codeload.github.com") => {
            Place::Download(url.into())
        }
        ([_, _, "archive" | "raw" | "releases", ..], _) if is_github => Place::Download(url.into()),
        ([_, _, "tree" | "blob", reference, folder @ ..], _) if is_github => {
            repository(2, ".git", kind, Some(reference), folder)
        }
        ([_, _, ..], _) if is_github => repository(2, ".git", kind, None, &[]),
        (_, Some(["archive" | "raw", ..])) => Place::Download(url.into()),
        (_, Some(["tree" | "blob", reference, folder @ ..])) => {
            repository(dash.unwrap_or(0), ".git", "gitlab", Some(reference), folder)
        }
        ([_, _, ..], _) if host == "gitlab.com" => {
            repository(dash.unwrap_or(parts.len()), ".git", "gitlab", None, &[])
        }
        ([.., "_git", _], _) => {
            let query = |key: &str| {
                url.query_pairs()
                    .find(|(name, _)| name == key)
                    .map(|(_, value)| value.into_owned())
            };
            let (version, folder) = (query("version"), query("path").unwrap_or_default());
            repository(
                parts.len(),
                "",
                "git",
                version.as_deref().and_then(|version| version.get(2..)),
                &[folder.trim_matches('/')],
            )
        }
        _ if url
            .path()
            .trim_end_matches('/')
            .as_bytes()
            .ends_with(b".git") =>
        {
            repository(parts.len(), ".git", "git", None, &[])
        }
        _ => Place::WellKnown(url.into()),
    }
}

fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}
