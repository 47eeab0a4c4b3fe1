//! Families of chips, the names that they go by, and their limits. The facts are in `hardware.tsv`.

use std::str::FromStr;

use crate::error::{Error, Result};

/// What `nvidia-smi` and `rocm-smi` print before a product's name, in the order that they do.
const BRANDS: [&str; 8] = [
    "nvidia", "amd", "tesla", "geforce", "quadro", "jetson", "instinct", "radeon",
];

/// What people put between the words of a name, or leave out.
const SEPARATORS: [char; 3] = ['-', '_', ' '];

/// The families whose limits apply when no chip is stated: the commonest of each backend.
const DEFAULT_FAMILIES: [&str; 2] = ["Atlas A2", "Ampere"];

/// A family of chips: a row of `hardware.tsv`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Hardware {
    pub family: &'static str,
    pub backend: &'static str,
    architectures: &'static str,
    products: &'static str,
    limits: &'static str,
}

/// The size of one of a chip's memories.
pub(crate) struct Limit {
    pub name: &'static str,
    pub bytes: i64,
}

impl Hardware {
    /// The family of a chip such as `ascend910b4`, `sm_90`, `Atlas A2` or `NVIDIA H100 80GB HBM3`.
    pub(crate) fn find(name: &str) -> Option<Self> {
        let spelt = usual_spelling(name);
        let squashed = squash(&spelt);
        let product = without_brands(&spelt);
        let mut best = None;
        let mut longest = 0;
        for family in Self::all() {
            if family.is_called(&squashed) {
                return Some(family);
            }
            // The longest match wins: an `rtx5000ada` is no `rtx50`.
            if let Some(length) = family.longest_product_prefix(product)
                && length > longest
            {
                best = Some(family);
                longest = length;
            }
        }
        best
    }

    pub(crate) fn defaults() -> impl Iterator<Item = Self> {
        Self::all().filter(|row| DEFAULT_FAMILIES.contains(&row.family))
    }

    /// The name of every limit that some chip has, with repeats.
    pub(crate) fn limit_names() -> impl Iterator<Item = &'static str> {
        Self::all().flat_map(Self::limits).map(|limit| limit.name)
    }

    pub(crate) fn limits(self) -> impl Iterator<Item = Limit> {
        self.limits.split(' ').filter_map(|limit| {
            let (name, bytes) = limit.split_once('=')?;
            let bytes = bytes.parse().ok()?;
            Some(Limit { name, bytes })
        })
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let rows = include_str!("hardware.tsv").lines().skip(1);
        rows.map(Self::from_row)
    }

    fn from_row(row: &'static str) -> Self {
        // A row leaves out the empty cells at its end.
        let mut cells = row.split('\t');
        Self {
            family: cells.next().unwrap_or_default(),
            backend: cells.next().unwrap_or_default(),
            architectures: cells.next().unwrap_or_default(),
            products: cells.next().unwrap_or_default(),
            limits: cells.next().unwrap_or_default(),
        }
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
            .filter(|prefix| starts_like(product, prefix))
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

fn without_brands(name: &str) -> &str {
    // This one only starts like a brand.
    if name.starts_with("amd64") {
        return name;
    }
    let mut product = name;
    for brand in BRANDS {
        if let Some(rest) = product.strip_prefix(brand) {
            product = rest.trim_start_matches(SEPARATORS);
        }
    }
    product
}

/// Whether a product's name starts with a prefix from the table. One that ends in `*` is a series.
fn starts_like(product: &str, prefix: &str) -> bool {
    let stem = prefix.trim_end_matches('*');
    let mut rest = product;
    for expected in stem.chars() {
        match rest.trim_start_matches(SEPARATORS).strip_prefix(expected) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    // `H100 80GB` is an H100, and `H1000` is a slip.
    if stem.ends_with(char::is_numeric) && rest.starts_with(char::is_numeric) {
        return prefix.ends_with('*');
    }
    true
}

/// A chip's name as rules see it: in lower case, and for an architecture, as its compiler has it.
pub(crate) fn usual_spelling(name: &str) -> String {
    let name = name.trim().to_lowercase();
    // `rocminfo` adds features, as in `gfx942:sramecc+:xnack-`.
    if let Some((architecture, _)) = name.split_once(':') {
        return architecture.to_owned();
    }
    // `sm90`, nvcc's `compute_90` and torch's `9.0` are all `sm_90`.
    let squashed = squash(&name).replace('.', "");
    let number = match squashed
        .strip_prefix("sm")
        .or(squashed.strip_prefix("compute"))
    {
        Some(number) => number,
        None if name.contains('.') => &squashed,
        None => "",
    };
    if number.starts_with(char::is_numeric) {
        return format!("sm_{number}");
    }
    name
}

/// A label without what people vary: case, spaces, `-` and `_`.
pub(crate) fn squash(label: &str) -> String {
    label
        .chars()
        .filter(|character| !SEPARATORS.contains(character))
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
    #[case("amd64v3", "x86_64")]
    #[case("ARM Cortex-A76", "aarch64")]
    #[case("compute_90", "Hopper")]
    #[case("8.6", "Ampere")]
    #[case("L40S", "Ada")]
    #[case("gfx942:sramecc+:xnack-", "CDNA 3")]
    #[case("Ascend910_9391", "Atlas A3")]
    #[case("Ascend910B4", "Atlas A2")]
    fn a_chip_is_known_as_its_tools_print_it(#[case] name: &str, #[case] family: &str) {
        assert_eq!(Hardware::find(name).unwrap().family, family);
    }

    #[rstest]
    fn a_digit_too_many_is_no_chip(#[values("h1000", "v1000", "mi3000")] name: &str) {
        assert_eq!(Hardware::find(name), None);
    }
}
