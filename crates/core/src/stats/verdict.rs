//! The three outcomes of a check.

use serde::{Deserialize, Serialize};

/// The outcome of a check. The verdict of several checks together is their maximum.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Everything that was checked agrees.
    Pass,
    /// Nothing failed, but there is not enough evidence for a pass.
    Inconclusive,
    /// At least one check failed.
    Fail,
}
