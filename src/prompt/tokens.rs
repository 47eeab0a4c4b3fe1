//! An estimate of how many tokens a text takes. It errs high, and needs no vocabulary, which would take longer to load
//! than everything else that a prompt needs.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Space,
    Other,
}

pub fn estimate(text: &str) -> usize {
    // Counted in halves of a token.
    let (mut halves, mut previous, mut run) = (0, Class::Other, 0);
    for character in text.chars() {
        let class = match character {
            'a'..='z' => Class::Lower,
            'A'..='Z' => Class::Upper,
            '0'..='9' => Class::Digit,
            ' ' => Class::Space,
            _ => Class::Other,
        };
        run = if class == previous || (previous, class, run) == (Class::Upper, Class::Lower, 0) {
            run + 1
        } else {
            0
        };
        halves += match class {
            Class::Lower => 2 * usize::from(run % 6 == 0),
            Class::Upper => 2 * usize::from(run % 3 == 0),
            // A space does not join the number after it, as it does a word.
            Class::Digit => {
                2 * usize::from(run % 3 == 0) + 2 * usize::from(previous == Class::Space)
            }
            Class::Space => 2 * usize::from(run % 16 == 1),
            Class::Other if character.is_ascii() => 2,
            Class::Other if ('\u{3000}'..='\u{FFEF}').contains(&character) => 3,
            Class::Other => 2 * (character.len_utf8() - 1),
        };
        previous = class;
    }
    halves.div_ceil(2)
}
