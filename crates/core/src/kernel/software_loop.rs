//! The specification of a software loop, such as `simd-sum:len=64,simd=4`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use itertools::Itertools;
use strum::{Display, EnumString, VariantNames};

use crate::error::{Result, bail};
use crate::key_values::parse_key_values;
use crate::unit::parse_integer;

/// The algorithm of a software loop.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum LoopKind {
    /// One rounding of an fp64 value.
    Round,
    /// One addition of two values.
    Add,
    /// A sum that is computed with `simd` SIMD lanes.
    SimdSum,
    /// A sum in the order of a binary tree.
    TreeSum,
    /// A sum of blocks, each of which is aligned, added and rounded once.
    BlockSum,
    /// A sequential dot product.
    Dot,
    /// A matrix product whose elements are sequential dot products.
    Matmul,
}

impl LoopKind {
    /// Returns the keys that are specific to this algorithm. A loop also accepts most keys of a
    /// unit.
    pub fn get_keys(self) -> &'static [&'static str] {
        match self {
            Self::Round => &["format", "sigma"],
            Self::Add => &["format", "sigma", "ratio"],
            Self::SimdSum => &["format", "len", "simd", "strided"],
            Self::TreeSum => &["format", "len", "order"],
            Self::BlockSum => &["format", "len", "block", "extra_bits"],
            Self::Dot => &["format", "len", "fma"],
            Self::Matmul => &["format", "m", "n", "k", "fma"],
        }
    }
}

/// An algorithm and the unparsed values of its keys.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SoftwareLoop {
    pub kind: LoopKind,
    pub values: BTreeMap<String, String>,
}

impl SoftwareLoop {
    pub fn new(kind: LoopKind, key_value_list: &str) -> Result<Self> {
        let entries = parse_key_values(key_value_list)?;
        let values = entries
            .into_iter()
            .map(|entry| (entry.key, entry.value))
            .collect();
        Ok(Self { kind, values })
    }

    pub fn get_text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn get_integer(
        &self,
        key: &str,
        default: usize,
        range: RangeInclusive<usize>,
    ) -> Result<usize> {
        let Some(text) = self.get_text(key) else {
            return Ok(default);
        };
        parse_integer(text, range).map_err(|error| error.with_context(key))
    }

    /// Returns the value of `key`, which is a number or a fraction. The default is 1.
    pub fn get_real(&self, key: &str) -> Result<f64> {
        let text = self.get_text(key).unwrap_or("1");
        let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
        if let Ok(numerator) = numerator.parse::<f64>()
            && let Ok(denominator) = denominator.parse::<f64>()
            && (1e-4..=1e4).contains(&(numerator / denominator))
        {
            return Ok(numerator / denominator);
        }
        bail!("{key}: `{text}` is not a number or a fraction from 0.0001 to 10000")
    }

    pub fn get_boolean(&self, key: &str, default: bool) -> Result<bool> {
        match self.get_text(key) {
            None => Ok(default),
            Some("true" | "yes") => Ok(true),
            Some("false" | "no") => Ok(false),
            Some(text) => bail!("{key}: `{text}` is neither true nor false"),
        }
    }

    /// Returns the common loops that compute the same sum of `lane_count` terms with other
    /// roundings. The list may also include this loop, and loops whose keys are out of range.
    pub fn list_alternatives(&self, lane_count: usize) -> Vec<Self> {
        let mut alternatives = Vec::new();
        let mut add_alternative = |kind, changes: &[(&str, &str)]| {
            alternatives.push(self.with_algorithm(kind, changes));
        };
        match self.kind {
            LoopKind::SimdSum | LoopKind::TreeSum => {
                let is_common_width =
                    |width: &usize| width.is_power_of_two() || lane_count.is_multiple_of(*width);
                for simd_width in (1..lane_count).filter(is_common_width) {
                    let simd = &*simd_width.to_string();
                    add_alternative(LoopKind::SimdSum, &[("simd", simd)]);
                    if simd_width > 1 {
                        add_alternative(LoopKind::SimdSum, &[("simd", simd), ("strided", "true")]);
                    }
                }
                add_alternative(LoopKind::TreeSum, &[]);
                add_alternative(LoopKind::TreeSum, &[("order", "strided")]);
            }
            LoopKind::Dot | LoopKind::Matmul => {
                add_alternative(self.kind, &[("fma", "true")]);
                add_alternative(self.kind, &[("fma", "false")]);
            }
            LoopKind::Round | LoopKind::Add | LoopKind::BlockSum => {}
        }
        alternatives
    }

    /// Returns a loop of `kind` in which `changes` replace the keys that set the summation order.
    fn with_algorithm(&self, kind: LoopKind, changes: &[(&str, &str)]) -> Self {
        let mut values = self.values.clone();
        values.retain(|key, _| !["simd", "strided", "order"].contains(&key.as_str()));
        values.extend(
            changes
                .iter()
                .map(|&(key, value)| (key.into(), value.into())),
        );
        Self { kind, values }
    }
}

impl fmt::Display for SoftwareLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self
            .values
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        write!(f, "{}:{}", self.kind, entries.format(","))
    }
}
