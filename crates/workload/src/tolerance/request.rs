//! Defines the parameters of a comparison.

use dotcheck_core::number::Format;

use super::chain::Chain;
use super::limit::{Limit, Tolerance};
use super::policy::Policy;
use super::report::AppliedRule;
use crate::array::Array;

/// The parameters of [`super::judge_arrays`].
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The operator that computed the results. It is optional only for a [`Limit::Explicit`]
    /// without `inputs`.
    pub chain: Option<Chain>,
    /// The source of the limit.
    pub limit: Limit,
    /// The operator's inputs, which are optional: A, B and optionally C for a product, or one array
    /// whose last axes are reduced.
    pub inputs: Vec<Array>,
    /// The format of the results. The default is the type of the actual array.
    pub format: Option<Format>,
    /// The format of the accumulator. The default is fp32, or `format` if that is more precise.
    pub acc_format: Option<Format>,
    /// Whether the errors must also be statistically consistent with rounding to nearest.
    pub is_strict: bool,
    /// The treatment of special values.
    pub policy: Policy,
}

impl Request {
    /// Returns the explicit tolerance if there is one, and otherwise that of the operator.
    pub(super) fn get_tolerance(&self, format: Format) -> Tolerance {
        match (self.limit, &self.chain) {
            (Limit::Explicit(tolerance), _) => tolerance,
            (_, Some(chain)) => chain.tolerance(format),
            (_, None) => Tolerance::default(),
        }
    }

    /// Returns the rule that [`Self::get_tolerance`] applies.
    pub(super) fn get_tolerance_rule(&self) -> AppliedRule {
        match self.limit {
            Limit::Derived => AppliedRule::Operator,
            Limit::Webnn => AppliedRule::Webnn,
            Limit::Explicit(_) => AppliedRule::Explicit,
        }
    }

    /// Returns the explicit tolerance if there is one, and otherwise a tolerance of zero.
    pub(super) fn get_explicit_tolerance(&self) -> Tolerance {
        if let Limit::Explicit(tolerance) = self.limit {
            tolerance
        } else {
            Tolerance::default()
        }
    }
}
