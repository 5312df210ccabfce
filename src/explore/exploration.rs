//! The result of a sweep, and the ranking of its designs.

use dotcheck_core::stats::Verdict;
use dotcheck_core::stimulus::Distribution;
use serde::Serialize;

use super::cost::Cost;

/// The measurements of one design of a sweep.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DesignPoint {
    /// One block of the design, in the syntax of a UNIT argument.
    pub unit: String,
    /// The design's value of each swept key.
    pub values: Vec<String>,
    /// The mean-square error, in eps^2, where eps is 2^-23.
    pub mse: f64,
    /// The standard error of `mse`.
    pub standard_error: f64,
    /// The mean error, in eps.
    pub bias: f64,
    /// The mean-square error that theory predicts, if there is a theory for the design.
    pub theory: Option<f64>,
    /// `mse` divided by [`Exploration::fp32_mse`], unless that is zero.
    pub times_fp32: Option<f64>,
    /// The hardware cost of one block, if it was synthesized.
    pub cost: Option<Cost>,
    /// Whether the design has a cost, and no other design is better in error or area per product
    /// without being worse in the other.
    pub is_pareto: bool,
    /// The result of the budget test: a pass if the error is significantly below the budget, a
    /// failure if it is significantly above, and otherwise inconclusive.
    pub budget: Option<Verdict>,
}

/// The result of a sweep.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exploration {
    /// The best budget verdict of any design. Without a budget, it is a pass.
    pub verdict: Verdict,
    /// The base unit, from which all designs take the keys that are not swept.
    pub base: String,
    /// The names of the swept keys.
    pub keys: Vec<String>,
    /// The length of the dot product.
    pub lanes: usize,
    /// The distribution of the operands.
    pub inputs: Distribution,
    /// The mean-square error of adding the exact products sequentially in fp32, in eps^2.
    pub fp32_mse: f64,
    /// The error budget: the largest mean-square error that a design may have, in eps^2.
    pub budget: Option<f64>,
    /// The unit with the smallest area per product among the designs within the budget.
    pub cheapest: Option<String>,
    /// The distinct reasons why designs have no cost.
    #[serde(rename = "missing")]
    pub missing_cost_reasons: Vec<String>,
    /// All designs, ordered so that the last key changes fastest.
    pub designs: Vec<DesignPoint>,
}

/// The two quantities that a sweep minimizes. They are ordered by area first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Objectives {
    area_per_product: f64,
    mse: f64,
}

impl Objectives {
    fn from_design(design: &DesignPoint) -> Option<Self> {
        Some(Self {
            area_per_product: design.cost?.area_per_product,
            mse: design.mse,
        })
    }

    fn is_dominated_by(self, other: Self) -> bool {
        other != self && other.area_per_product <= self.area_per_product && other.mse <= self.mse
    }
}

/// Sets [`DesignPoint::is_pareto`] in each design.
pub(super) fn mark_pareto_front(designs: &mut [DesignPoint]) {
    let all_objectives: Vec<_> = designs.iter().filter_map(Objectives::from_design).collect();
    for design in designs {
        design.is_pareto = Objectives::from_design(design).is_some_and(|objectives| {
            !all_objectives
                .iter()
                .any(|&other| objectives.is_dominated_by(other))
        });
    }
}

/// Returns the design within the budget that has the smallest area per product. Of designs with
/// equal areas, it returns the one with the smallest error.
pub(super) fn find_cheapest_design(designs: &[DesignPoint]) -> Option<&DesignPoint> {
    let is_candidate =
        |design: &&DesignPoint| design.budget == Some(Verdict::Pass) && design.cost.is_some();
    designs.iter().filter(is_candidate).min_by(|left, right| {
        let ordering = Objectives::from_design(left).partial_cmp(&Objectives::from_design(right));
        ordering.expect("areas and errors are finite")
    })
}
