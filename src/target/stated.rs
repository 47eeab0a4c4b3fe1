//! A target as a user states it, with its version or its chip.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Hardware, Platforms, Target, Version, usual_spelling};
use crate::error::{Error, Result};

/// A target as a user states it: `ascend`, `triton@3.9`, `cuda@sm_90a`, `cpu@aarch64`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct StatedTarget {
    pub(crate) target: Target,
    pub(crate) platforms: Platforms,
    /// What followed the `@`.
    pub(crate) variant: Option<String>,
    /// The chip, if that is what followed it.
    pub(crate) hardware: Option<Hardware>,
}

impl From<Target> for StatedTarget {
    fn from(target: Target) -> Self {
        Self {
            target,
            platforms: target.platforms(),
            variant: None,
            hardware: None,
        }
    }
}

impl FromStr for StatedTarget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, variant)) = text.split_once('@') else {
            let target: Target = text.parse()?;
            return Ok(target.into());
        };
        let target: Target = name.parse()?;
        // `910b` is a chip, though it starts as a version does; and `8.0` after `cuda@` is a chip too.
        let is_chip = !variant.contains('.') && Hardware::find(variant).is_some();
        if target.platforms().has_versions() && !is_chip {
            Self::at_version(target, variant)
        } else {
            Self::on_chip(target, variant)
        }
    }
}

impl StatedTarget {
    fn at_version(target: Target, written: &str) -> Result<Self> {
        let version = Some(written.parse::<Version>()?);
        Ok(Self {
            platforms: Platforms::spanning(target, version, version),
            variant: Some(written.to_lowercase()),
            ..target.into()
        })
    }

    fn on_chip(target: Target, chip: &str) -> Result<Self> {
        let hardware: Hardware = chip.parse()?;
        let language = target.language();
        // The chip's limits would be applied to kernels that never meet them.
        if !language.runs_on.contains(&hardware.backend) {
            let message = format!("`{}` kernels do not run on `{chip}`", language.name);
            return Err(Error::invalid(message).hint("name another target or another chip"));
        }
        Ok(Self {
            hardware: Some(hardware),
            variant: Some(usual_spelling(chip)),
            ..target.into()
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
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.target.name())?;
        if let Some(variant) = &self.variant {
            write!(formatter, "@{variant}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("triton@3.6.1", "triton@3.6")]
    #[case("triton@3.4", "triton@3.2 triton@3.6")]
    #[case("triton@2.1", "triton@3.2")]
    #[case("triton@4.0", "triton@3.9")]
    #[case("ascend@910b", "ascend@3.2 ascend@3.6")]
    fn a_version_is_judged_by_its_known_neighbours(#[case] text: &str, #[case] expected: &str) {
        let stated: StatedTarget = text.parse().unwrap();
        assert_eq!(stated.platforms.names().join(" "), expected);
    }

    #[rstest]
    fn a_chip_that_is_misspelt_or_runs_no_such_kernel_is_refused(
        #[values("cuda@sm_9O", "cuda@sm_900", "cuda@", "cuda@gfx942", "cpu@h100")] text: &str,
    ) {
        assert!(text.parse::<StatedTarget>().is_err());
    }
}
