//! What a kernel is written for: targets, the compiler versions that we know, and hardware.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Cuda,
    Cpu,
    Triton,
    Ascend,
    Glsl,
}

type Version = (u32, u32);

/// Every compiler that rules can tell apart, oldest first within a target.
const KNOWN: [(Target, Option<Version>); 9] = [
    (Target::Triton, Some((3, 2))),
    (Target::Triton, Some((3, 6))),
    (Target::Triton, Some((3, 8))),
    (Target::Triton, Some((3, 9))),
    (Target::Ascend, Some((3, 2))),
    (Target::Ascend, Some((3, 6))),
    (Target::Cuda, None),
    (Target::Cpu, None),
    (Target::Glsl, None),
];

impl Target {
    pub const ALL: [Self; 5] = [
        Self::Cuda,
        Self::Cpu,
        Self::Triton,
        Self::Ascend,
        Self::Glsl,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Triton => "triton",
            Self::Ascend => "ascend",
            Self::Glsl => "glsl",
        }
    }

    pub fn platforms(self) -> Platforms {
        Platforms::matching(|target, _| target == self)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL
            .into_iter()
            .find(|target| target.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            Error::unknown(
                "target",
                name,
                Self::ALL.map(Self::name),
                "use `cuda`, `cpu`, `triton`, `ascend` or `glsl`",
            )
        })
    }
}

/// A set of known compilers, each a target at a version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Platforms(u16);

impl Platforms {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << KNOWN.len()) - 1);
    /// Upstream and Ascend Triton at version 3.2, whose front ends are the same.
    pub const TRITON_3_2: Self = Self(0b1_0001);

    fn matching(test: impl Fn(Target, Option<Version>) -> bool) -> Self {
        Self(
            KNOWN
                .iter()
                .enumerate()
                .filter(|(_, known)| test(known.0, known.1))
                .map(|(bit, _)| 1 << bit)
                .sum(),
        )
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn covers(self, other: Self) -> bool {
        self & other == other
    }

    /// Names such as `triton@3.9`.
    pub fn names(self) -> Vec<String> {
        let members = KNOWN
            .iter()
            .enumerate()
            .filter(|(bit, _)| self.0 >> bit & 1 == 1);
        let name = |(_, (target, version)): (_, &(Target, Option<Version>))| match version {
            Some((major, minor)) => format!("{}@{major}.{minor}", target.name()),
            None => target.name().to_owned(),
        };
        members.map(name).collect()
    }
}

/// Reads `ascend`, `ascend@3.2`, `triton>=3.6` or `triton<3.8`.
impl FromStr for Platforms {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, rest) = text.split_at(text.find(['@', '<', '>']).unwrap_or(text.len()));
        let target: Target = name.trim().parse()?;
        if rest.is_empty() {
            return Ok(target.platforms());
        }
        let number = rest.trim_start_matches(['@', '<', '>', '=', ' ']);
        let (relation, bound) = (
            rest[..rest.len() - number.len()].trim(),
            Some(version(number)?),
        );
        let chosen = Self::matching(|known, version| {
            let order = version.cmp(&bound);
            known == target
                && version.is_some()
                && (order.is_eq() && relation.contains(['@', '='])
                    || order.is_lt() && relation.starts_with('<')
                    || order.is_gt() && relation.starts_with('>'))
        });
        if chosen.is_empty() {
            let known = target.platforms().names().join(", ");
            return Err(Error::new(format!("`{text}` matches no known version"))
                .hint(format!("known are {known}")));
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

impl Not for Platforms {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0) & Self::ALL
    }
}

impl FromIterator<Self> for Platforms {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::bitor)
    }
}

/// A target as a user states it: `ascend`, `triton@3.9`, `cuda@sm_90a`, `cpu@aarch64`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct StatedTarget {
    pub target: Target,
    pub platforms: Platforms,
    /// What followed the `@`.
    pub variant: Option<String>,
}

impl From<Target> for StatedTarget {
    fn from(target: Target) -> Self {
        Self {
            target,
            platforms: target.platforms(),
            variant: None,
        }
    }
}

impl FromStr for StatedTarget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, variant)) = text.split_once('@') else {
            return Ok(text.parse::<Target>()?.into());
        };
        let target: Target = name.parse()?;
        let mut platforms = target.platforms();
        if matches!(target, Target::Triton | Target::Ascend) {
            // A version that we have not measured is judged by its neighbours on both sides.
            let stated = Some(version(variant)?);
            let versions = || {
                KNOWN
                    .iter()
                    .filter(|known| known.0 == target)
                    .map(|known| known.1)
            };
            let neighbours = [
                versions().filter(|v| *v <= stated).max(),
                versions().filter(|v| *v >= stated).min(),
            ];
            platforms = Platforms::matching(|known, version| {
                known == target && neighbours.contains(&Some(version))
            });
        }
        Ok(Self {
            target,
            platforms,
            variant: Some(variant.to_lowercase()),
        })
    }
}

impl TryFrom<String> for StatedTarget {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for StatedTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.target.name())?;
        self.variant
            .iter()
            .try_for_each(|variant| write!(f, "@{variant}"))
    }
}

fn version(text: &str) -> Result<Version> {
    let mut numbers = text.split('.').map(str::parse);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) => Ok((major, minor)),
        _ => Err(Error::new(format!("`{text}` is not a version")).hint("write it like `3.2`")),
    }
}

/// A family of chips: a row of `hardware.tsv`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hardware {
    pub family: &'static str,
    pub backend: &'static str,
    prefixes: &'static str,
    limits: &'static str,
}

impl Hardware {
    /// The family of a chip such as `ascend910b4`, `sm_90` or `Atlas A2`.
    pub fn find(name: &str) -> Option<Self> {
        let name = squash(name);
        let name = name.strip_prefix("nvidia").unwrap_or(&name);
        Self::all().find(|row| {
            squash(row.family) == name
                || row
                    .prefixes
                    .split(' ')
                    .any(|prefix| name.starts_with(prefix))
        })
    }

    /// The families whose limits apply when no hardware is stated.
    pub fn defaults() -> impl Iterator<Item = Self> {
        Self::all().filter(|row| matches!(row.family, "Atlas A2" | "Ampere"))
    }

    fn all() -> impl Iterator<Item = Self> {
        include_str!("hardware.tsv").lines().skip(1).map(|row| {
            let mut cells = row.split('\t');
            let [family, backend, prefixes, limits] =
                [(); 4].map(|()| cells.next().unwrap_or_default());
            Self {
                family,
                backend,
                prefixes,
                limits,
            }
        })
    }

    /// Each limit's name and size in bytes.
    pub fn limits(self) -> impl Iterator<Item = (&'static str, i64)> {
        self.limits.split(' ').filter_map(|limit| {
            let (name, bytes) = limit.split_once('=')?;
            Some((name, bytes.parse().ok()?))
        })
    }
}

/// A label without what people vary: case, spaces, `-` and `_`.
pub fn squash(label: &str) -> String {
    label
        .chars()
        .filter(|c| !matches!(c, '-' | '_' | ' '))
        .flat_map(char::to_lowercase)
        .collect()
}
