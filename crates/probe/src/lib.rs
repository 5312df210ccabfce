//! Finds the unit that explains observed results.
//!
//! Every function of this crate takes observations or an evaluation callback, and never a model.
//!
//! - [`probe`] queries a device under test, and searches for a unit that reproduces every result.
//!   It then queries vectors that separate that unit from the remaining alternatives, and finally
//!   checks the unit on new vectors.
//! - [`rank_units`] ranks profiles and nearby units on vectors that were recorded elsewhere.
//! - [`find_single_key_changes`] explains the results of a model that failed a run.
//! - [`diagnose_results`] explains results whose error statistics are wrong.
//! - [`distinguish_units`] finds simple vectors on which two units differ.

#![forbid(unsafe_code)]

mod diagnosis;
mod distinguish;
mod elimination;
mod experiments;
mod findings;
mod generate;
mod identify;
mod observations;
mod oracle;
mod outcome;
mod search;
mod session;
mod shape;
mod terms;

pub use diagnosis::{Explanation, diagnose_results, get_required_result_count};
pub use distinguish::{Difference, DistinguishingVectors, distinguish_units};
pub use identify::{RankedUnit, Ranking, rank_units};
pub use observations::{Observation, ObservationBatch, ObservedFlags};
pub use oracle::{BlackBox, MAX_INVOCATIONS};
pub use outcome::{
    Conclusion, Fit, Headroom, KeyFinding, NoFit, Nondeterministic, Outcome, RoundUpRate,
    StochasticRounding, Witness,
};
pub use search::explain::{Hypothesis, find_single_key_changes};
pub use search::keys::KeyScope;
pub use session::{Options, VECTOR_BUDGET_RANGE, probe};
pub use shape::Shape;
