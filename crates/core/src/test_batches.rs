//! Generates input batches for the unit tests of this crate.

use crate::batch::{Batch, Top};
use crate::stimulus::{ChunkId, Generator, Stimulus, StimulusShape};
use crate::unit::Unit;

/// The arithmetic under test, and vectors for it.
pub(crate) struct TestBatch {
    /// The unit for which the vectors were generated. For an accumulator with unbounded sums, its
    /// `lanes` is raised above the specified value, so that a vector has several beats.
    pub unit: Unit,
    pub batch: Batch,
}

impl TestBatch {
    /// Generates `vector_count` vectors of mixed stimulus for the unit that `spec` names.
    pub fn from_spec(spec: &str, top: Top, vector_count: usize) -> Self {
        Self::from_shape(&StimulusShape::from_spec(spec, top).unwrap(), vector_count)
    }

    /// Generates `vector_count` dot products of mixed stimulus for `unit`.
    pub fn from_unit(unit: &Unit, vector_count: usize) -> Self {
        Self::from_shape(&StimulusShape::from_unit(unit), vector_count)
    }

    fn from_shape(shape: &StimulusShape, vector_count: usize) -> Self {
        let stimulus = Stimulus::new(shape, Generator::Mixed, 1).unwrap();
        Self {
            unit: shape.modes[0].clone(),
            batch: stimulus
                .generate_chunk(ChunkId {
                    index: 0,
                    len: vector_count,
                })
                .batch,
        }
    }
}
