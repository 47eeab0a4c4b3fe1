//! The order in which npm `skills` hashes a skill's files, which is ICU's in the user's locale.
//!
//! The order is exact for ASCII, and close for other scripts without ICU's megabytes of tables. A
//! wrong order only fails to match a hash; it never matches a wrong one.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const ASCII_ORDER: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

/// How far each katakana lies after the hiragana that it sorts with.
const KATAKANA_OFFSET: u32 = 0x60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Locale {
    /// English, and most languages of Europe.
    Root,
    /// Chinese characters come before Latin letters, in the order of their pinyin.
    Chinese,
}

/// Paths compare by their letters first, then by accents, and last by case.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey {
    letters: Vec<Weight>,
    accents: Vec<char>,
    is_upper_case: Vec<bool>,
}

/// The place of a character, with the groups in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Punctuation(usize),
    Symbol(char),
    Digit(char),
    Pinyin(Vec<u8>),
    Letter(u32),
}

pub(super) fn sort_key(path: &str, locale: Locale) -> SortKey {
    let mut key = SortKey {
        letters: Vec::new(),
        accents: Vec::new(),
        is_upper_case: Vec::new(),
    };
    // This splits accents from their letters, and narrows full-width punctuation.
    for character in path.nfkd() {
        if is_combining_mark(character) {
            key.accents.push(character);
            continue;
        }
        let lower_case = character.to_lowercase().next().unwrap_or(character);
        key.letters.push(weight(lower_case, locale));
        key.accents.push('\0');
        key.is_upper_case.push(character.is_uppercase());
    }
    key
}

fn weight(character: char, locale: Locale) -> Weight {
    match character {
        '0'..='9' => Weight::Digit(character),
        'ァ'..='ヶ' => Weight::Letter(u32::from(character) - KATAKANA_OFFSET),
        '\u{4E00}'..='\u{9FFF}' if locale == Locale::Chinese => {
            // GBK numbers the 3,755 commonest characters in the order of their pinyin.
            let text = character.to_string();
            let (bytes, ..) = encoding_rs::GBK.encode(&text);
            Weight::Pinyin(bytes.into_owned())
        }
        _ if character.is_alphanumeric() => Weight::Letter(character.into()),
        _ => match ASCII_ORDER.find(character) {
            Some(position) => Weight::Punctuation(position),
            None => Weight::Symbol(character),
        },
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Locale::Root, "a_b a-b a.b a/b a1 ab Ab references/a SKILL.md")]
    #[case(Locale::Root, "😀 1 e é É eb éc z α я 矩阵 说明 阿")]
    #[case(Locale::Chinese, "1 阿 矩阵 说明 a SKILL.md")]
    fn paths_sort_as_in_icu(#[case] locale: Locale, #[case] expected: &str) {
        let mut paths: Vec<&str> = expected.split(' ').rev().collect();
        paths.sort_by_key(|path| sort_key(path, locale));
        assert_eq!(paths.join(" "), expected);
    }
}
