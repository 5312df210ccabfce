//! Generates seeded stimulus, and measures its functional coverage.
//!
//! A chunk of vectors depends only on the seed, the generator and the chunk's index. The number and
//! the order of the random draws in this module therefore define the vectors of a seed, and a change
//! to either makes old seeds irreproducible.
//!
//! Operands are generated one group at a time. A group is `GROUP_SIZE` consecutive vectors of a
//! batch, stored as one `Row` for each 32-bit word of a vector.

mod aborts;
mod bulk;
mod chunk_id;
mod coverage;
mod crosses;
mod directed;
mod distribution;
mod enumeration;
mod generator;
mod late_beats;
mod long_sums;
mod long_timing;
mod perturbation;
mod random_bits;
mod sampler;
mod scales;
mod sequences;
mod shape;
#[doc(hidden)]
pub mod shrink;
mod stream;
#[cfg(test)]
mod tests;
mod tiles;
mod timing;

pub use chunk_id::ChunkId;
pub use coverage::{CoverageHits, CoverageModel, CoverageReport, CrossCoverage, UnreachableBin};
pub use distribution::Distribution;
pub use generator::Generator;
pub use sampler::Sampler;
pub use shape::{StimulusShape, extend_unbounded_accumulator};
pub use stream::Stimulus;
