//! Defines the full result of a comparison: its verdict, and what that verdict covers.

use serde::Serialize;

use super::chain::Stage;
use super::comparison::Comparison;
use super::result_type::ResultType;
use super::statistical::StatisticalCheck;

/// The kind of limit that determined a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AppliedRule {
    /// The tolerance that is derived from the operator.
    Operator,
    /// A bound for each output, which is derived from that output's terms.
    Inputs,
    /// WebNN's tolerance, as requested by [`super::Limit::Webnn`].
    Webnn,
    /// The caller's tolerance, as requested by [`super::Limit::Explicit`].
    #[serde(rename = "own")]
    Explicit,
}

/// The result of checking both arrays against the operator's inputs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct InputCheck {
    /// The type in which the sums are assumed to have been computed.
    pub acc_format: ResultType,
    /// The number of terms of each output.
    #[serde(rename = "terms")]
    pub term_count: usize,
    /// The largest ratio of a finite output's error to its bound. It is `None` for integers.
    pub max_error_over_bound: Option<f64>,
    /// The number of expected values that are inconsistent with the inputs. A nonzero count
    /// prevents a pass.
    #[serde(rename = "unexplained")]
    pub inconsistent_expected_count: usize,
    /// Whether the statistical check affects the verdict.
    pub is_strict: bool,
}

/// The result of [`super::judge_arrays`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ComparisonReport {
    /// The comparison of the elements. Its verdict also covers `inputs` and `statistical`.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The type in which the arrays were compared.
    pub format: ResultType,
    /// The kind of limit that was applied.
    pub rule: AppliedRule,
    /// Whether an array of zeros, or of doubled results, would meet that limit.
    pub is_limit_wide: bool,
    /// The number of elements near zero that pass a derived limit despite a large relative error.
    #[serde(rename = "large_relative_errors")]
    pub large_relative_error_count: usize,
    /// The derivation of the operator's tolerance. It is empty if that tolerance was not applied.
    pub stages: Vec<Stage>,
    /// The check against the inputs, if the request had any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<InputCheck>,
    /// The statistical check, if the request had inputs and the results are floating-point values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistical: Option<StatisticalCheck>,
}
