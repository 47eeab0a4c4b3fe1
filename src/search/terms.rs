//! From text to terms, the same for skills and queries: stemmed English, identifiers in parts and whole, and Chinese as
//! overlapping pairs of characters.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, TextAnalyzer};
use unicode_normalization::UnicodeNormalization;

const STOP_WORDS: &str = "a about an and are as at be but by can do does for from has have how i if in into is it its me my no not of on or \
    should so such than that the their then there these they this to was we what when where which while why will with you your";
const LENGTH_LIMIT: usize = 64;

struct Stems {
    analyzer: TextAnalyzer,
    /// A stop word's stem is empty.
    known: FxHashMap<Box<str>, Box<str>>,
    lower: String,
}

thread_local! {
    static STEMS: RefCell<Stems> = RefCell::new(Stems {
        analyzer: TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::new(Language::English)).build(),
        known: STOP_WORDS.split_whitespace().map(|word| (word.into(), "".into())).collect(),
        lower: String::new(),
    });
}

pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    each_term(text, &mut |term| terms.push(term.to_owned()));
    terms
}

pub(super) fn each_term(text: &str, emit: &mut impl FnMut(&str)) {
    STEMS.with_borrow_mut(|stems| {
        let mut rest = text;
        while let Some(start) = rest.find(char::is_alphanumeric) {
            let is_chinese = rest[start..].starts_with(is_ideograph);
            let continues = |c: char| {
                if is_chinese {
                    is_ideograph(c)
                } else {
                    matches!(c, '_' | '.' | '-') || c.is_alphanumeric() && !is_ideograph(c)
                }
            };
            let end = rest[start..]
                .find(|c| !continues(c))
                .map_or(rest.len(), |length| start + length);
            match &rest[start..end] {
                run if is_chinese => pairs(run, emit),
                word if word.is_ascii() => stems.identifier(word, emit),
                word => stems.identifier(&word.nfkc().collect::<String>(), emit),
            }
            rest = &rest[end..];
        }
    });
}

pub(super) fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{2FFFF}')
}

fn pairs(run: &str, emit: &mut impl FnMut(&str)) {
    let starts = run.char_indices().map(|(start, _)| start);
    let mut pairs = starts
        .clone()
        .zip(starts.chain([run.len()]).skip(2))
        .peekable();
    if pairs.peek().is_none() {
        emit(run);
    }
    pairs.for_each(|(start, end)| emit(&run[start..end]));
}

impl Stems {
    /// `tl.atomicAdd` gives `tl`, `atomic`, `add`, `atomicadd` and `tlatomicadd`.
    fn identifier(&mut self, word: &str, emit: &mut impl FnMut(&str)) {
        if word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
            && !word.starts_with(|c: char| c.is_ascii_digit())
        {
            return self.word(word, emit);
        }
        let segments: Vec<_> = word
            .split('.')
            .filter(|segment| !segment.is_empty())
            .collect();
        for segment in &segments {
            let pieces: Vec<_> = segment
                .split(['_', '-'])
                .filter(|piece| !piece.is_empty())
                .collect();
            for piece in &pieces {
                self.piece(piece, emit);
            }
            if pieces.len() > 1 {
                self.word(&pieces.concat(), emit);
            }
        }
        if segments.len() > 1 {
            self.word(&word.replace(['.', '_', '-'], ""), emit);
        }
    }

    /// Splits at changes of case and between letters and digits.
    fn piece(&mut self, piece: &str, emit: &mut impl FnMut(&str)) {
        let mut start = 0;
        for ((_, before), (at, after)) in piece.char_indices().zip(piece.char_indices().skip(1)) {
            if before.is_lowercase() && after.is_uppercase()
                || before.is_ascii_digit() != after.is_ascii_digit()
            {
                self.word(&piece[start..at], emit);
                start = at;
            }
        }
        self.word(&piece[start..], emit);
        if start > 0 {
            self.word(piece, emit);
        }
    }

    fn word(&mut self, word: &str, emit: &mut impl FnMut(&str)) {
        if word.len() > LENGTH_LIMIT {
            return;
        }
        if let Some(stem) = self.known.get(word) {
            return if stem.is_empty() {
            } else {
                emit(stem);
            };
        }
        self.lower = word.to_lowercase();
        let stem = self
            .known
            .get(self.lower.as_str())
            .cloned()
            .unwrap_or_else(|| {
                self.analyzer
                    .token_stream(&self.lower)
                    .next()
                    .map(|token| token.text.as_str().into())
                    .unwrap_or_default()
            });
        self.known.insert(word.into(), stem);
        self.word(word, emit);
    }
}
