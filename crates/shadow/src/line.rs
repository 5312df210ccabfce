//! The report of one source line.

use std::collections::{BTreeMap, BTreeSet};

use dotcheck_core::number::Format;
use serde::{Serialize, Serializer};

use crate::location::SourceLocation;

/// A reason for which a line is flagged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LineFinding {
    /// The line computed a NaN or an infinity from finite operands.
    Exception,
    /// The line computed a subnormal, or rounded a nonzero result to zero.
    Underflow,
    /// The line's sums of inexact operands lose half of the format's precision by cancellation,
    /// more often than sums of random terms would.
    Cancellation,
    /// On average, rounding in the line's sums discards more than two thirds of the precision of
    /// their smaller addends.
    Swamping,
}

/// The recommended change to the precision of a line.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "action")]
pub enum Advice {
    /// The line should keep its format.
    Keep,
    /// The line needs more precision or more range.
    Widen {
        /// The flagged lines that require it: the line itself, or lines that cancel its results.
        #[serde(rename = "because_of")]
        causes: Vec<SourceLocation>,
    },
    /// A narrower format is estimated to be sufficient.
    Narrow {
        /// The narrowest sufficient format.
        #[serde(rename = "to", serialize_with = "serialize_format")]
        format: Format,
    },
}

/// The statistics of a line that computed floating-point results. All counts are of results.
#[derive(Debug, Serialize)]
pub struct LineReport {
    /// The line.
    #[serde(flatten)]
    pub location: SourceLocation,
    /// The narrowest format in which the line computed.
    #[serde(serialize_with = "serialize_format")]
    pub format: Format,
    /// The number of all results.
    #[serde(rename = "operations")]
    pub operation_count: u64,
    /// The number of NaNs, including propagated ones.
    #[serde(rename = "nans")]
    pub nan_count: u64,
    /// The number of infinities, including propagated ones.
    #[serde(rename = "infinities")]
    pub infinity_count: u64,
    /// The number of divisions whose divisor was zero.
    #[serde(rename = "divisions_by_zero")]
    pub division_by_zero_count: u64,
    /// The number of subnormal results.
    #[serde(rename = "subnormals")]
    pub subnormal_count: u64,
    /// The number of nonzero results that were rounded to zero.
    #[serde(rename = "underflows")]
    pub underflow_count: u64,
    /// The number of normal results in the top 5% of the format's exponents.
    #[serde(rename = "near_overflow")]
    pub near_overflow_count: u64,
    /// The number of normal results in the bottom 5% of the format's exponents.
    #[serde(rename = "near_underflow")]
    pub near_underflow_count: u64,
    /// The number of sums whose magnitude is below that of their larger addend by more than half
    /// the bits of the format's precision.
    #[serde(rename = "cancellations")]
    pub cancellation_count: u64,
    /// The number of zeros, whatever their cause.
    #[serde(rename = "zeros")]
    pub zero_count: u64,
    /// The largest relative error against the shadow, including error inherited from other lines.
    #[serde(rename = "relative_error")]
    pub accumulated_error: f64,
    /// The relative error that the line itself introduces. It is the sum of two terms. The first is
    /// the fraction of the line's smaller addends that rounding discards, or else its largest
    /// rounding error. The second is the unit roundoff times the amplification of each cancellation
    /// of inexact operands, averaged over all results.
    #[serde(rename = "lost_error")]
    pub local_error: f64,
    /// The number of finite, nonzero results for each value of `floor(log2 |x|)`. Subnormal doubles
    /// count as -1023.
    #[serde(rename = "exponents")]
    pub exponent_counts: BTreeMap<i32, u64>,
    /// The formats whose normal range contains all those results.
    #[serde(rename = "fits", serialize_with = "serialize_formats")]
    pub formats_in_range: Vec<Format>,
    /// The reasons for which the line is flagged, if it is.
    pub findings: BTreeSet<LineFinding>,
    /// The recommended change of precision.
    pub advice: Advice,
}

fn serialize_format<S: Serializer>(format: &Format, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(format)
}

fn serialize_formats<S: Serializer>(formats: &[Format], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(formats.iter().map(Format::to_string))
}
