//! Defines the options of a matrix product.

use dotcheck_core::number::Round;

/// The steps that a GEMM kernel performs outside the unit: how it splits sums and rounds inputs.
#[derive(Clone, Debug)]
pub struct Options {
    /// The number of partitions of the inner dimension K. Each partition is summed separately, and
    /// the partial sums are added in order, in fp32.
    pub split_k: usize,
    /// The number of blocks after which the accumulator is added to an fp32 total and cleared.
    pub promote: Option<usize>,
    /// The mode in which inputs are rounded to the unit's formats.
    pub input_round: Round,
    /// Whether an input that overflows its format is clamped to the largest finite value.
    pub saturate_inputs: bool,
    /// The seed of every stochastic rounding.
    pub seed: u64,
    /// The number of threads or worker processes; `None` is one for each core. It does not affect
    /// the results.
    pub jobs: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            split_k: 1,
            promote: None,
            input_round: Round::Rne,
            saturate_inputs: false,
            seed: 1,
            jobs: None,
        }
    }
}
