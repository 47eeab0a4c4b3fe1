//! Numbers as they are written, and arithmetic on those that are integers.

/// What a number's spelling says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Number {
    /// The name of its type.
    pub type_name: &'static str,
    /// Its value, if it is an integer that fits.
    pub value: Option<i64>,
    pub is_zero: bool,
}

impl Number {
    /// Reads a literal such as `0x1Fu`, `0.5f` or `true`.
    pub(crate) fn parse(written: &str) -> Self {
        // Nearly all numbers are short and plain, and need no copy.
        if let Ok(value) = written.parse::<i32>()
            && (value == 0 || !written.starts_with('0'))
        {
            return Self::integer("int", Some(value.into()));
        }
        if let Ok(truth) = written.parse::<bool>() {
            return Self::integer("bool", Some(truth.into()));
        }
        // Letters in a number mean the same in either case.
        let text = written.to_ascii_lowercase().replace('\'', "");
        // This comes first, since `e` and `f` are digits in hexadecimal.
        if let Some(digits) = text.strip_prefix("0x") {
            if digits.contains(['.', 'p']) {
                return Self::floating(&text);
            }
            return Self::digits(digits, 16);
        }
        if let Some(digits) = text.strip_prefix("0b") {
            return Self::digits(digits, 2);
        }
        if text.contains(['.', 'e']) {
            return Self::floating(&text);
        }
        Self::digits(&text, if text.starts_with('0') { 8 } else { 10 })
    }

    fn integer(type_name: &'static str, value: Option<i64>) -> Self {
        Self {
            type_name,
            value,
            is_zero: value == Some(0),
        }
    }

    fn floating(text: &str) -> Self {
        let type_name = match text.trim_start_matches(|it: char| !it.is_ascii_alphabetic()) {
            // Halves, long doubles and a user's suffixes are types that no check follows.
            _ if text.ends_with("hf") || text.ends_with('l') || text.contains('_') => "",
            suffix if suffix.ends_with('f') && !suffix.ends_with("lf") => "float",
            _ => "double",
        };
        Self {
            type_name,
            value: None,
            is_zero: text.trim_end_matches('f').parse() == Ok(0.0_f64),
        }
    }

    fn digits(text: &str, radix: u32) -> Self {
        let digits = text.trim_end_matches(['u', 'l']);
        let suffix = &text[digits.len()..];
        let Ok(value) = i64::from_str_radix(digits, radix) else {
            // It needs all 64 bits, or has a suffix of the user's own.
            return Self::integer("", None);
        };
        let fits_signed = i32::try_from(value).is_ok();
        let fits_unsigned = u32::try_from(value).is_ok();
        let longs = suffix.matches('l').count();
        // Only a decimal number skips `unsigned` on its way to a wider type.
        let needs_unsigned = radix != 10 && longs == 0 && !fits_signed && fits_unsigned;
        let type_name = match (suffix.contains('u') || needs_unsigned, longs) {
            (false, 0) if fits_signed => "int",
            (true, 0) if fits_unsigned => "unsigned",
            (false, 0 | 1) => "long",
            (true, 0 | 1) => "unsigned long",
            (false, _) => "long long",
            (true, _) => "unsigned long long",
        };
        Self::integer(type_name, Some(value))
    }
}

/// The value of `left operator right`, unless it overflows or is undefined.
pub(crate) fn fold(left: i64, operator: &str, right: i64) -> Option<i64> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        // `checked_shl` would let bits fall off the top unnoticed.
        "<<" => left.checked_mul(2_i64.checked_pow(right.try_into().ok()?)?),
        ">>" => left.checked_shr(right.try_into().ok()?),
        "&" => Some(left & right),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "<" => Some((left < right).into()),
        "<=" => Some((left <= right).into()),
        ">" => Some((left > right).into()),
        ">=" => Some((left >= right).into()),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "&&" => Some((left != 0 && right != 0).into()),
        "||" => Some((left != 0 || right != 0).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("010", "int", Some(8))]
    #[case("1'024", "int", Some(1024))]
    #[case("0xFFFFFFFF", "unsigned", Some(0xFFFF_FFFF))]
    #[case("4294967295", "long", Some(0xFFFF_FFFF))]
    #[case("1ULL", "unsigned long long", Some(1))]
    #[case("0x1e", "int", Some(30))]
    #[case("1e3f", "float", None)]
    #[case("0.5", "double", None)]
    fn reads(#[case] text: &str, #[case] type_name: &str, #[case] value: Option<i64>) {
        let number = Number::parse(text);
        assert_eq!((number.type_name, number.value), (type_name, value));
    }
}
