//! The name of the folder that a skill is installed in.

use crate::error::{Error, Result};
use crate::lockfile::Entry;
use crate::text;

/// npm's folder for a name that has no usable character.
const UNNAMED: &str = "unnamed-skill";

/// File systems allow 255 bytes, and a suffix may follow.
const BYTE_LIMIT: usize = 240;

/// Enough hexadecimal digits to keep apart the few names that share a folder.
const SUFFIX_LENGTH: usize = 8;

/// The folder for a new skill. It keeps letters of any script.
pub(super) fn for_name(name: &str) -> String {
    slug(name, char::is_alphanumeric)
}

/// The folder for a new skill when another skill has the one from [`for_name`].
pub(super) fn with_suffix(name: &str) -> String {
    // A hash, unlike a counter, gives the same folder whatever the order of installing.
    let hash = text::sha256([name]);
    format!("{}-{}", for_name(name), &hash[..SUFFIX_LENGTH])
}

/// The folder that npm `skills` would choose, which is the same for many names.
pub(super) fn as_npm_would(name: &str) -> String {
    slug(name, |character| character.is_ascii_alphanumeric())
}

/// The folder of a locked skill.
pub(super) fn of_entry(name: &str, entry: &Entry) -> Result<String> {
    let Some(folder) = &entry.folder else {
        return Ok(as_npm_would(name));
    };
    // A lock comes with a repository, so it must not be able to point at other files.
    if !is_plain(folder) {
        let message =
            format!("the lock gives `{name}` the folder `{folder}`, which is not a plain name");
        return Err(Error::invalid(message).hint("remove that `folder` from the lock"));
    }
    Ok(folder.clone())
}

/// Whether a name means a visible folder directly inside another.
pub(super) fn is_plain(folder: &str) -> bool {
    !folder.is_empty() && !folder.starts_with('.') && !folder.contains(['/', '\0'])
}

fn slug(name: &str, is_letter: fn(char) -> bool) -> String {
    let lower_case = name.to_lowercase();
    let words: Vec<&str> = lower_case
        .split(|character| !is_letter(character) && !matches!(character, '.' | '_'))
        .filter(|word| !word.is_empty())
        .collect();
    let joined = words.join("-");
    let slug = joined.trim_matches(['.', '-']);
    if slug.is_empty() {
        return UNNAMED.to_owned();
    }
    let end = slug.floor_char_boundary(BYTE_LIMIT);
    slug[..end].to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Split K", "split-k", "split-k")]
    #[case("../up", "up", "up")]
    #[case("cuda-优化", "cuda-优化", "cuda")]
    #[case("归约", "归约", "unnamed-skill")]
    fn names_become_folders(#[case] name: &str, #[case] ours: &str, #[case] npms: &str) {
        assert_eq!(for_name(name), ours);
        assert_eq!(as_npm_would(name), npms);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn every_name_gives_a_plain_folder(name in "[./ a\0矩]{0,200}") {
            let folder = with_suffix(&name);
            prop_assert!(is_plain(&folder) && folder.len() <= 255);
        }
    }
}
