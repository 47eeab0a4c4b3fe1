//! Downloads, and the index of skills that a site can publish under `/.well-known`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::{archive, write_file};
use crate::error::{Error, Result};
use crate::source::Address;
use crate::{fs, skill, text};

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    skills: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    url: Option<String>,
    digest: Option<String>,
    /// The older form lists files instead.
    #[serde(default)]
    files: Vec<String>,
}

pub(super) fn download(address: &Address) -> Result<Vec<u8>> {
    #[expect(deprecated, reason = "the other provider takes minutes of C to build")]
    let provider = rustls::crypto::ring::default_provider().into();
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_global(Some(Duration::from_mins(2)));
    let response = config
        .build()
        .new_agent()
        .get(address.with_credentials())
        .call();
    let bytes = response.and_then(|mut response| {
        response
            .body_mut()
            .with_config()
            .limit(archive::SIZE_LIMIT)
            .read_to_vec()
    });
    bytes.map_err(|error| {
        Error::new(format!(
            "cannot download `{address}`: {}",
            address.redact(&error.to_string())
        ))
        .hint("check the address and your access")
    })
}

/// Downloads the named skills of a site's index, or all, and gives each one's digest. Gives nothing if there is no index.
pub(super) fn read_index(
    site: &Address,
    root: &Path,
    names: &[String],
) -> Result<Option<BTreeMap<PathBuf, String>>> {
    let site = Url::parse(site.with_credentials()).map_err(Error::new)?;
    let base = site
        .path()
        .split("/.well-known/")
        .next()
        .unwrap_or_default()
        .trim_end_matches('/');
    let read = |kind: &str| {
        let mut url = site.clone();
        url.set_path(&format!("{base}/.well-known/{kind}/index.json"));
        let index: Index =
            serde_json::from_str(&fs::Text::decode(&download(&url.clone().into()).ok()?).content)
                .ok()?;
        Some((url, index))
    };
    let Some((url, index)) = read("agent-skills").or_else(|| read("skills")) else {
        return Ok(None);
    };
    let about = |error: Error| error.about(format!("the index `{}`", Address::from(url.clone())));
    if let Some(schema) = index.schema.filter(|schema| schema != SCHEMA) {
        return Err(about(
            Error::new(format!("the schema `{schema}` is unknown"))
                .hint("a newer `skills` may know it"),
        ));
    }
    let is_listed = |name: &String| {
        index
            .skills
            .iter()
            .any(|listed| listed.name.eq_ignore_ascii_case(name))
    };
    let is_wanted = |listed: &&Listed| {
        !names.iter().all(is_listed)
            || names.is_empty()
            || names
                .iter()
                .any(|name| listed.name.eq_ignore_ascii_case(name))
    };
    let fetch = |listed: &Listed| {
        Ok((
            root.join(&listed.name),
            fetch_skill(&url, listed, root)
                .map_err(|error| about(error.about(format!("`{}`", listed.name))))?,
        ))
    };
    index
        .skills
        .iter()
        .filter(is_wanted)
        .map(fetch)
        .collect::<Result<_>>()
        .map(Some)
}

fn fetch_skill(index: &Url, listed: &Listed, root: &Path) -> Result<String> {
    if !skill::is_standard_name(&listed.name) {
        return Err(Error::new("that is not a valid name"));
    }
    let folder = root.join(&listed.name);
    let get = |path: &str| download(&index.join(path).map_err(Error::new)?.into());
    let Some(url) = &listed.url else {
        let mut parts = Vec::new();
        for file in listed
            .files
            .iter()
            .collect::<std::collections::BTreeSet<_>>()
        {
            let bytes = if fs::stays_inside(file) {
                get(&format!("{}/{file}", listed.name))?
            } else {
                Vec::new()
            };
            write_file(&folder, file.as_ref(), &bytes, false)?;
            parts.extend([file.clone().into_bytes(), vec![0], bytes, vec![0]]);
        }
        return Ok(format!("sha256:{}", text::sha256(parts)));
    };
    let bytes = get(url)?;
    let digest = format!("sha256:{}", text::sha256([&bytes]));
    if listed.digest.as_ref() != Some(&digest) {
        return Err(
            Error::new("the download does not match its digest").hint("tell the site's owner")
        );
    }
    archive::unpack(&bytes, &folder).map(|_| digest)
}
