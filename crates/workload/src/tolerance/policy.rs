//! Defines how signs, NaNs, subnormals and overflows are compared.

use serde::Serialize;
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

/// Specifies when an expected and an actual value may have opposite signs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SignPolicy {
    /// Signs may differ: the distance is measured across zero, and +0 equals -0
    #[default]
    Any,
    /// Signs may differ only if both values are zero
    Zeros,
    /// Signs must match, so +0 differs from -0
    Same,
}

/// Specifies how NaNs are compared.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NanPolicy {
    /// A NaN matches any other NaN, and no number
    #[default]
    Match,
    /// A NaN in either array fails
    Forbid,
    /// An element whose expected value is a NaN is not compared
    Ignore,
}

/// Specifies how special values are compared, and how many elements a report lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Policy {
    /// The treatment of opposite signs and signed zeros.
    pub signs: SignPolicy,
    /// The treatment of NaNs.
    pub nans: NanPolicy,
    /// Whether an actual zero matches an expected subnormal value.
    pub flush: bool,
    /// Whether the largest finite value matches an expected overflow or infinity.
    pub saturate: bool,
    /// The maximum number of worst elements that are listed.
    #[serde(skip)]
    pub worst: usize,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            signs: SignPolicy::Any,
            nans: NanPolicy::Match,
            flush: false,
            saturate: false,
            worst: 10,
        }
    }
}

impl Policy {
    /// Returns whether an element with this `expected` value is excluded from the comparison.
    pub(super) fn is_ignored(&self, expected: f64) -> bool {
        expected.is_nan() && self.nans == NanPolicy::Ignore
    }
}
