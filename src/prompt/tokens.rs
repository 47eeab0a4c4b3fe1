//! An estimate of how many tokens a text takes. It errs high, and needs no vocabulary, which would
//! take longer to load than everything else that a prompt needs.

/// Costs are counted in halves of a token.
const TOKEN: usize = 2;

/// A common Chinese character is one token, and a rare one is two or three.
const IDEOGRAPH: usize = 3;

// The longest run of each class that the `o200k` and `cl100k` vocabularies reliably keep in one
// token.
const LOWER_RUN: usize = 6;
const UPPER_RUN: usize = 3;
const DIGIT_RUN: usize = 3;
const SPACE_RUN: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Space,
    Other,
}

impl Class {
    fn of(character: char) -> Self {
        match character {
            'a'..='z' => Self::Lower,
            'A'..='Z' => Self::Upper,
            '0'..='9' => Self::Digit,
            ' ' => Self::Space,
            _ => Self::Other,
        }
    }
}

pub(crate) fn estimate(text: &str) -> usize {
    let mut halves = 0;
    let mut previous = Class::Other;
    let mut position = 0;
    for character in text.chars() {
        let class = Class::of(character);
        // One capital belongs to the word that it starts.
        let follows_initial = previous == Class::Upper && position == 0 && class == Class::Lower;
        if class == previous || follows_initial {
            position += 1;
        } else {
            position = 0;
        }
        halves += cost(character, class, position);
        // A space does not join the number after it, as it does a word.
        if class == Class::Digit && previous == Class::Space {
            halves += TOKEN;
        }
        previous = class;
    }
    halves.div_ceil(TOKEN)
}

/// What a character adds, at a position in a run of its class.
fn cost(character: char, class: Class, position: usize) -> usize {
    let starts_token = match class {
        Class::Lower => position.is_multiple_of(LOWER_RUN),
        Class::Upper => position.is_multiple_of(UPPER_RUN),
        Class::Digit => position.is_multiple_of(DIGIT_RUN),
        // A single space is free, since the next word takes it in.
        Class::Space => position % SPACE_RUN == 1,
        Class::Other => match character {
            '\0'..='\x7F' => true,
            '\u{3000}'..='\u{FFEF}' => return IDEOGRAPH,
            // A character that a vocabulary lacks is spelt out nearly byte by byte.
            _ => return TOKEN * (character.len_utf8() - 1),
        },
    };
    if starts_token { TOKEN } else { 0 }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn the_estimate_is_never_below_a_real_count() {
        let chinese = "当矩阵乘法的归约维度远大于输出维度时，应当沿该维度切分任务，\
            再把各个部分和累加起来。注意：片上缓冲区溢出会导致编译失败。";
        let mut texts = vec![chinese.to_owned()];
        for file in [
            "skills/reduce/SKILL.md",
            "skills/split-k/fixtures/matmul/matmul.cu",
            "skills/split-k/fixtures/matmul/matmul.py",
            "src/search/glossary.tsv",
            "LICENSE-MIT",
        ] {
            texts.push(
                std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap(),
            );
        }
        // One test for all the texts, since loading a vocabulary is what takes the time.
        for tokenizer in [tiktoken_rs::o200k_base(), tiktoken_rs::cl100k_base()] {
            let tokenizer = tokenizer.unwrap();
            for text in &texts {
                let real = tokenizer.encode_ordinary(text).len();
                let estimated = estimate(text);
                let is_close = (real..=5 * real / 2).contains(&estimated);
                assert!(is_close, "{estimated} for {real}: {text:.40}");
            }
        }
    }
}
