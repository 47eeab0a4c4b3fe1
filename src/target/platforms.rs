//! Sets of compilers. A file is analysed once, and each fact carries the set on which it holds.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not};
use std::str::FromStr;

use super::Target;
use crate::error::{Error, Result};

/// Every compiler that rules can tell apart, oldest first within a target.
const COMPILERS: &[Compiler] = &[
    Compiler::at(Target::Triton, 3, 2),
    Compiler::at(Target::Triton, 3, 6),
    Compiler::at(Target::Triton, 3, 8),
    Compiler::at(Target::Triton, 3, 9),
    Compiler::at(Target::Ascend, 3, 2),
    Compiler::at(Target::Ascend, 3, 6),
    Compiler::any(Target::Cuda),
    Compiler::any(Target::Hip),
    Compiler::any(Target::Cpu),
    Compiler::any(Target::Glsl),
];

#[derive(Debug, Clone, Copy)]
struct Compiler {
    target: Target,
    /// Nothing for a target whose versions no rule tells apart.
    version: Option<Version>,
}

impl Compiler {
    const fn at(target: Target, major: u32, minor: u32) -> Self {
        Self {
            target,
            version: Some(Version { major, minor }),
        }
    }

    fn name(self) -> String {
        let target = self.target.name();
        match self.version {
            Some(version) => format!("{target}@{version}"),
            None => target.to_owned(),
        }
    }

    const fn any(target: Target) -> Self {
        Self {
            target,
            version: None,
        }
    }
}

/// A compiler's release. Patch releases do not change the language, so they are not told apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // Whatever follows the two numbers, as in `3.6.1` or `3.7rc1`, is of the same release.
        let mut numbers = text.splitn(3, ['.', '+']);
        if let Some(major) = numbers.next()
            && let Some(minor) = numbers.next().map(without_candidate)
            && let Ok(major) = major.parse()
            && let Ok(minor) = minor.parse()
        {
            return Ok(Self { major, minor });
        }
        let message = format!("`{text}` is not a version");
        Err(Error::invalid(message).hint("write it like `3.2`"))
    }
}

fn without_candidate(number: &str) -> &str {
    match number.split_once("rc") {
        Some((release, _)) => release,
        None => number,
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// A text such as `>= 3.6`, in its two parts.
pub(crate) struct Comparison<'a> {
    pub relation: &'a str,
    pub number: &'a str,
}

impl<'a> Comparison<'a> {
    pub(crate) fn split(text: &'a str) -> Self {
        let number = text.trim_start_matches(|sign| "@=<>~! ".contains(sign));
        let relation = &text[..text.len() - number.len()];
        Self {
            relation: relation.trim(),
            number,
        }
    }
}

/// A set of known compilers: one bit for each row of the table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Platforms(u32);

impl Platforms {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self((1 << COMPILERS.len()) - 1);
    /// Upstream and Ascend Triton at version 3.2, whose front ends are the same.
    pub(crate) const TRITON_3_2: Self = Self::at_version(3, 2);

    // These two use `while` because iterators are not available in constants.
    pub(super) const fn of(target: Target) -> Self {
        let mut bits = 0;
        let mut row = 0;
        while row < COMPILERS.len() {
            if COMPILERS[row].target as u8 == target as u8 {
                bits |= 1 << row;
            }
            row += 1;
        }
        Self(bits)
    }

    /// The compilers of any target that have this version.
    pub(crate) const fn at_version(major: u32, minor: u32) -> Self {
        let mut bits = 0;
        let mut row = 0;
        while row < COMPILERS.len() {
            if let Some(version) = COMPILERS[row].version
                && version.major == major
                && version.minor == minor
            {
                bits |= 1 << row;
            }
            row += 1;
        }
        Self(bits)
    }

    /// The compilers that decide for any version from `oldest` to `newest`. A version that we have
    /// not measured is judged by its known neighbours on both sides.
    pub(crate) fn spanning(
        target: Target,
        oldest: Option<Version>,
        newest: Option<Version>,
    ) -> Self {
        let mut span = Self::of(target);
        for known in span.compilers().filter_map(|row| row.version) {
            if oldest.is_some_and(|oldest| known <= oldest) {
                span = span.with_versions(|version| version >= known);
            }
            if newest.is_some_and(|newest| known >= newest) {
                span = span.with_versions(|version| version <= known);
            }
        }
        span
    }

    pub(crate) fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// The last of these in the table, which for one target is the newest version.
    pub(crate) fn newest(self) -> Self {
        self.0
            .checked_ilog2()
            .map_or(Self::NONE, |row| Self(1 << row))
    }

    pub(crate) fn covers(self, other: Self) -> bool {
        self & other == other
    }

    /// Whether rules can tell versions of these compilers apart.
    pub(crate) fn has_versions(self) -> bool {
        self.compilers().any(|compiler| compiler.version.is_some())
    }

    /// Whether any of these compilers is as old as `version`.
    pub(crate) fn reaches_back_to(self, version: Version) -> bool {
        !self.with_versions(|known| known <= version).is_empty()
    }

    /// Names such as `triton@3.9`.
    pub(crate) fn names(self) -> Vec<String> {
        self.compilers().map(Compiler::name).collect()
    }

    fn compilers(self) -> impl Iterator<Item = Compiler> + Clone {
        (0..COMPILERS.len())
            .filter(move |row| self.meets(Self(1 << row)))
            .map(|row| COMPILERS[row])
    }

    fn with_versions(self, is_wanted: impl Fn(Version) -> bool) -> Self {
        let mut chosen = Self::NONE;
        for (row, compiler) in COMPILERS.iter().enumerate() {
            if compiler.version.is_some_and(&is_wanted) {
                chosen.0 |= 1 << row;
            }
        }
        self & chosen
    }
}

/// Reads `ascend`, `ascend@3.2`, `triton>=3.6` or `triton<3.8`.
impl FromStr for Platforms {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name_end = text.find(['@', '<', '>']).unwrap_or(text.len());
        let (name, rest) = text.split_at(name_end);
        let target: Target = name.trim().parse()?;
        let all = target.platforms();
        if rest.is_empty() {
            return Ok(all);
        }
        let Comparison { relation, number } = Comparison::split(rest);
        let bound: Version = number.parse()?;
        let chosen = match relation {
            "@" => all.with_versions(|version| version == bound),
            "<" => all.with_versions(|version| version < bound),
            "<=" => all.with_versions(|version| version <= bound),
            ">" => all.with_versions(|version| version > bound),
            ">=" => all.with_versions(|version| version >= bound),
            _ => Self::NONE,
        };
        // A rule for no compiler at all would be switched off without a word.
        if chosen.is_empty() {
            let error = Error::invalid(format!("`{text}` matches no known version"));
            let known = all.names().join(", ");
            return Err(error.hint(format!("known are {known}")));
        }
        Ok(chosen)
    }
}

impl BitAnd for Platforms {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Platforms {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Platforms {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Not for Platforms {
    type Output = Self;

    fn not(self) -> Self {
        // Bits past the table would make a set that names nothing and is not empty.
        Self(!self.0) & Self::ALL
    }
}

impl FromIterator<Self> for Platforms {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::bitor)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("ascend", "ascend@3.2 ascend@3.6")]
    #[case("triton@3.6", "triton@3.6")]
    #[case("triton >= 3.8", "triton@3.8 triton@3.9")]
    #[case("triton<3.8", "triton@3.2 triton@3.6")]
    #[case("cuda", "cuda")]
    fn a_rule_names_its_compilers(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(
            text.parse::<Platforms>().unwrap().names().join(" "),
            expected
        );
    }

    #[rstest]
    fn a_set_with_no_member_is_refused(
        #[values("triton<3.0", "cuda@12.0", "triton<>3.6")] text: &str,
    ) {
        assert!(text.parse::<Platforms>().is_err());
    }

    #[test]
    fn a_constant_follows_the_table() {
        assert_eq!(Platforms::TRITON_3_2.names(), ["triton@3.2", "ascend@3.2"]);
    }

    #[test]
    fn every_target_has_a_compiler() {
        assert!(Target::all().all(|target| !target.platforms().is_empty()));
    }
}
