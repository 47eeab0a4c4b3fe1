//! Families of chips, the names that they go by, and their limits. The facts are in `hardware.tsv`.

use std::str::FromStr;

use crate::error::{Error, Result};

/// What `nvidia-smi` and `rocm-smi` print before a product's name, in the order that they do.
const BRANDS: [&str; 8] = [
    "nvidia", "amd", "tesla", "geforce", "quadro", "jetson", "instinct", "radeon",
];

/// The families whose limits apply when no chip is stated: the commonest of each backend.
const DEFAULT_FAMILIES: [&str; 2] = ["Atlas A2", "Ampere"];

/// A family of chips: a row of `hardware.tsv`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hardware {
    pub family: &'static str,
    pub backend: &'static str,
    architectures: &'static str,
    products: &'static str,
    limits: &'static str,
}

/// The size of one of a chip's memories.
pub struct Limit {
    pub name: &'static str,
    pub bytes: i64,
}

impl Hardware {
    /// The family of a chip such as `ascend910b4`, `sm_90`, `Atlas A2` or `NVIDIA H100 80GB HBM3`.
    pub fn find(name: &str) -> Option<Self> {
        let name = squash(name);
        if let Some(family) = Self::all().find(|family| family.is_called(&name)) {
            return Some(family);
        }
        let mut product = name.as_str();
        for brand in BRANDS {
            product = product.strip_prefix(brand).unwrap_or(product);
        }
        // The longest match wins: an `rtx5000ada` is no `rtx50`.
        Self::all()
            .filter_map(|family| Some((family.longest_product_prefix(product)?, family)))
            .max_by_key(|(length, _)| *length)
            .map(|(_, family)| family)
    }

    pub fn defaults() -> impl Iterator<Item = Self> {
        Self::all().filter(|row| DEFAULT_FAMILIES.contains(&row.family))
    }

    /// The name of every limit that some chip has, with repeats.
    pub fn limit_names() -> impl Iterator<Item = &'static str> {
        Self::all().flat_map(Self::limits).map(|limit| limit.name)
    }

    pub fn limits(self) -> impl Iterator<Item = Limit> {
        self.limits.split(' ').filter_map(|limit| {
            let (name, bytes) = limit.split_once('=')?;
            let bytes = bytes.parse().ok()?;
            Some(Limit { name, bytes })
        })
    }

    fn all() -> impl Iterator<Item = Self> {
        include_str!("hardware.tsv").lines().skip(1).map(|row| {
            let mut cells = row.split('\t');
            Self {
                family: cells.next().unwrap_or_default(),
                backend: cells.next().unwrap_or_default(),
                architectures: cells.next().unwrap_or_default(),
                products: cells.next().unwrap_or_default(),
                limits: cells.next().unwrap_or_default(),
            }
        })
    }

    fn is_called(self, name: &str) -> bool {
        // nvcc's `sm_90a` and `sm_100f` switch on more instructions of the same chip.
        let plain = name.strip_suffix(['a', 'f']).unwrap_or(name);
        squash(self.family) == name
            || self
                .architectures
                .split_whitespace()
                .any(|known| known == name || known == plain)
    }

    fn longest_product_prefix(self, product: &str) -> Option<usize> {
        self.products
            .split_whitespace()
            .filter(|prefix| product.starts_with(prefix))
            .map(str::len)
            .max()
    }
}

impl FromStr for Hardware {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::find(name).ok_or_else(|| {
            Error::not_found(format!("unknown hardware `{name}`"))
                .hint("name a chip, such as `sm_90`, `H100`, `gfx942`, `ascend910b4` or `aarch64`")
        })
    }
}

/// A label without what people vary: case, spaces, `-` and `_`.
pub fn squash(label: &str) -> String {
    label
        .chars()
        .filter(|character| !matches!(character, '-' | '_' | ' '))
        .flat_map(char::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("sm_90a", "Hopper")]
    #[case("NVIDIA H100 80GB HBM3", "Hopper")]
    #[case("NVIDIA GH200 480GB", "Hopper")]
    #[case("Tesla V100-SXM2-16GB", "Volta")]
    #[case("NVIDIA GeForce RTX 5090", "Blackwell")]
    #[case("NVIDIA RTX 5000 Ada Generation", "Ada")]
    #[case("NVIDIA RTX A6000", "Ampere")]
    #[case("NVIDIA A10G", "Ampere")]
    #[case("AMD Instinct MI300X", "CDNA 3")]
    #[case("gfx90a", "CDNA 2")]
    #[case("amd64", "x86_64")]
    #[case("Ascend910B4", "Atlas A2")]
    fn a_chip_is_known_as_its_tools_print_it(#[case] name: &str, #[case] family: &str) {
        assert_eq!(Hardware::find(name).unwrap().family, family);
    }
}
