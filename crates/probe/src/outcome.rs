//! The result of a probe.

use dotcheck_core::number::Round;
use dotcheck_core::stats::Verdict;
use dotcheck_core::unit::{Key, Unit};

use crate::observations::Observation;
use crate::shape::Shape;

/// The result of a probe.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The formats, lanes and operands of the device under test.
    pub shape: Shape,
    /// The number of vectors that the device evaluated.
    pub vector_count: usize,
    /// The number of batches in which those vectors were sent.
    pub invocation_count: usize,
    /// What the probe concluded from the results.
    pub conclusion: Conclusion,
}

/// The ways in which a probe can end.
#[derive(Clone, Debug)]
pub enum Conclusion {
    /// A unit reproduces every result, and passed the check on new vectors.
    Fits(Fit),
    /// The search found no unit that reproduces every result.
    NoFit(NoFit),
    /// The device returned two different results for one vector.
    Nondeterministic(Nondeterministic),
    /// The budget of vectors or of batches was exhausted before this unit, the best so far, could
    /// be confirmed.
    OutOfBudget(Unit),
}

impl Outcome {
    /// Returns the inferred unit, if one fits.
    pub fn unit(&self) -> Option<&Unit> {
        match &self.conclusion {
            Conclusion::Fits(fit) => Some(&fit.unit),
            _ => None,
        }
    }

    /// Returns the verdict. Stochastic rounding is inconclusive: it is not a fault, but no unit can
    /// be compared with it bit for bit.
    pub fn get_verdict(&self) -> Verdict {
        match &self.conclusion {
            Conclusion::Fits(_) => Verdict::Pass,
            Conclusion::Nondeterministic(details) if details.stochastic_rounding.is_some() => {
                Verdict::Inconclusive
            }
            Conclusion::OutOfBudget(_) => Verdict::Inconclusive,
            Conclusion::NoFit(_) | Conclusion::Nondeterministic(_) => Verdict::Fail,
        }
    }
}

/// A unit that reproduces every result, with the evidence for each of its keys.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The inferred unit.
    pub unit: Unit,
    /// The number of new vectors that the unit passed after its last change.
    pub checked_vector_count: usize,
    /// One finding for each key that is not part of the shape.
    pub findings: Vec<KeyFinding>,
    /// The largest sums that the device computes correctly.
    pub headroom: Headroom,
    /// Two vectors that differ in one input. The second has the larger term but the smaller result.
    pub non_monotonic_pair: Option<[Observation; 2]>,
    /// The library profiles that no vector was found to distinguish from the unit.
    pub equivalent_profiles: Vec<&'static str>,
}

/// The evidence for the inferred value of one key.
#[derive(Clone, Debug)]
pub struct KeyFinding {
    /// The key. Its inferred value is in [`Fit::unit`].
    pub key: Key,
    /// Results that rule out the nearest other values. If there are none, the key is undetermined.
    pub witnesses: Vec<Witness>,
    /// Other values, or ranges of values, that no vector was found to distinguish from the
    /// inferred one.
    pub indistinguishable_values: Vec<String>,
}

/// A result of the device that rules out one value of a key.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The vector and the device's result.
    pub observation: Observation,
    /// The value that the result rules out.
    pub alternative_value: String,
    /// The result that the unit would give with that value.
    pub alternative_d: u64,
}

/// The carry headroom, measured on sums of the largest significands with the exponent 0.
#[derive(Clone, Debug)]
pub struct Headroom {
    /// The largest number of products whose sum the device computed correctly, as well as every sum
    /// of fewer products.
    pub product_count: usize,
    /// The exponent of that sum, which is the number of carry bits that it needs.
    pub carry_bit_count: i32,
    /// The first wrong sum, or the largest sum if all are correct.
    pub observation: Observation,
    /// Whether some sum is wrong.
    pub is_exceeded: bool,
}

/// The closest unit, when none reproduces every result.
#[derive(Clone, Debug)]
pub struct NoFit {
    /// The unit that reproduces the most results.
    pub closest_unit: Unit,
    /// The number of results that the closest unit does not reproduce.
    pub mismatch_count: usize,
    /// The simplest of those mismatches.
    pub counterexample: Observation,
    /// The closest unit's result for the counterexample.
    pub closest_d: u64,
    /// The largest sums that the device computes correctly.
    pub headroom: Headroom,
}

/// The evidence that a device's result is not a function of its operands.
#[derive(Clone, Debug)]
pub struct Nondeterministic {
    /// A vector and one of its results.
    pub observation: Observation,
    /// A different result for the same vector.
    pub other_d: u64,
    /// The measured stochastic rounding, if that explains the difference.
    pub stochastic_rounding: Option<StochasticRounding>,
}

/// A rounding that randomly selects one of the two neighbouring values.
#[derive(Clone, Debug)]
pub struct StochasticRounding {
    /// Whether the random rounding occurs in alignment or in an inner sum, rather than in the final
    /// rounding.
    pub is_in_alignment: bool,
    /// The number of fraction bits that the rounding retains.
    pub retained_bit_count: i32,
    /// How often the device rounds up, for several sizes of the discarded part.
    pub round_up_rates: Vec<RoundUpRate>,
    /// The rounding mode that has these probabilities, if there is one.
    pub mode: Option<Round>,
}

/// The measured probability of rounding up, for one size of the discarded part.
#[derive(Clone, Copy, Debug)]
pub struct RoundUpRate {
    /// The discarded part, as a fraction of the last retained bit.
    pub discarded_fraction: f64,
    /// The fraction of results that were rounded up.
    pub probability: f64,
}
