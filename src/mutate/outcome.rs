//! The result of a mutation analysis.

use dotcheck_core::batch::Chunk;
use dotcheck_core::stats::Verdict;
use dotcheck_core::stimulus::Generator;
use serde::{Serialize, Serializer};

use crate::bench::Target;
use crate::cosim::Scope;

/// The vector count of the first [`Checkpoint`].
const FIRST_CHECKPOINT: u64 = 100;

/// The result for one mutant.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case", tag = "fate")]
pub enum MutantStatus {
    /// The stimulus caught the mutant.
    Caught {
        /// The number of vectors up to and including the first failing one.
        #[serde(rename = "vectors")]
        vector_count: u64,
    },
    /// The solver proved that the fault changes no result.
    Equivalent,
    /// The mutant survived the stimulus, but fails on this chunk from the solver. The chunk's
    /// recorded results are those of the reference model.
    Witnessed(#[serde(skip)] Box<Chunk>),
    /// The mutant survived, and the solver found neither a proof of equivalence nor a vector on
    /// which the mutant fails.
    Undecided,
}

/// A copy of the netlist with one injected fault.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mutant {
    /// The location of the faulty gate in the RTL, as `file:line`.
    #[serde(rename = "place")]
    pub location: String,
    /// A description of the fault.
    pub fault: String,
    /// Whether the mutant was caught, and otherwise the solver's conclusion.
    #[serde(flatten)]
    pub status: MutantStatus,
}

/// The number of mutants that were caught within a number of vectors.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    /// The number of vectors from the start of the stimulus.
    pub vector_count: u64,
    /// The number of mutants that failed on any of those vectors.
    pub caught_count: usize,
}

/// In JSON, a checkpoint is the array `[vector_count, caught_count]`.
impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.vector_count, self.caught_count).serialize(serializer)
    }
}

/// The mutation score of one generator.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MutationScore {
    /// The generator.
    pub stimulus: Generator,
    /// The number of mutants that it caught.
    #[serde(rename = "caught")]
    pub caught_count: usize,
    /// `caught_count` divided by the number of mutants that are not proved equivalent.
    pub score: f64,
    /// The number of caught mutants at each power of ten from 100 vectors, and at the end of the
    /// stimulus.
    pub caught_after: Vec<Checkpoint>,
}

/// The result of [`run_mutation_analysis`](super::run_mutation_analysis).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MutationOutcome {
    /// The verdict, which is a failure if the score is below the minimum.
    pub verdict: Verdict,
    /// The design that was mutated.
    #[serde(skip)]
    pub target: Target,
    /// The seed of the fault sample and the stimulus.
    pub seed: u64,
    /// The number of gates in the netlist.
    #[serde(rename = "gates")]
    pub gate_count: usize,
    /// The number of possible faults.
    #[serde(rename = "possible")]
    pub fault_count: usize,
    /// The number of faults that were sampled.
    #[serde(rename = "mutants")]
    pub mutant_count: usize,
    /// The score of the requested generator.
    #[serde(flatten)]
    pub score: MutationScore,
    /// The number of mutants that were proved equivalent to the original design.
    #[serde(rename = "equivalent")]
    pub equivalent_count: usize,
    /// The number of mutants that were neither caught nor proved equivalent.
    #[serde(rename = "survived")]
    pub survivor_count: usize,
    /// The score of uniform random bits on the same mutants.
    #[serde(rename = "uniform")]
    pub uniform_score: MutationScore,
    /// Every mutant, in the order of the netlist's gates.
    pub details: Vec<Mutant>,
    /// What the check of the unmutated design covered. The mutants get the same vectors.
    pub scope: Scope,
}

impl MutationScore {
    /// `catch_vector_counts` has, for each mutant, the number of vectors after which it was caught.
    /// `scored_count` is the number of mutants that are not proved equivalent.
    pub(super) fn new(
        stimulus: Generator,
        catch_vector_counts: &[Option<u64>],
        scored_count: usize,
        total_vector_count: u64,
    ) -> Self {
        let create_checkpoint = |vector_count: u64| {
            let catches = catch_vector_counts
                .iter()
                .flatten()
                .filter(|&&count| count <= vector_count);
            Checkpoint {
                vector_count,
                caught_count: catches.count(),
            }
        };
        let powers_of_ten =
            std::iter::successors(Some(FIRST_CHECKPOINT), |count| count.checked_mul(10));
        let vector_counts = powers_of_ten.take_while(|&count| count < total_vector_count);
        let caught_count = create_checkpoint(total_vector_count).caught_count;
        Self {
            stimulus,
            caught_count,
            score: if scored_count == 0 {
                1.0
            } else {
                caught_count as f64 / scored_count as f64
            },
            caught_after: vector_counts
                .chain([total_vector_count])
                .map(create_checkpoint)
                .collect(),
        }
    }
}
