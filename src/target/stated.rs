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
            return Ok(text.parse::<Target>()?.into());
        };
        let mut stated = Self::from(name.parse::<Target>()?);
        stated.variant = Some(variant.to_lowercase());
        // `910b` is a chip, though it starts as a version does.
        let is_chip = !variant.contains('.') && Hardware::find(variant).is_some();
        let is_version = stated.platforms.has_versions() && !is_chip;
        if is_version {
            let version: Version = variant.parse()?;
            stated.platforms = Platforms::spanning(stated.target, Some(version), Some(version));
            return Ok(stated);
        }
        let hardware: Hardware = variant.parse()?;
        stated.variant = Some(usual_spelling(variant));
        // The chip's limits would be applied to kernels that never meet them.
        if !stated.target.language().runs_on.contains(&hardware.backend) {
            let message = format!("`{name}` kernels do not run on `{variant}`");
            return Err(Error::invalid(message).hint("name another target or another chip"));
        }
        stated.hardware = Some(hardware);
        Ok(stated)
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
        match &self.variant {
            Some(variant) => write!(formatter, "{}@{variant}", self.target.name()),
            None => formatter.write_str(self.target.name()),
        }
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
