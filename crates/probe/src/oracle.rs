//! Queries the device under test within a budget, and records its results.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

use dotcheck_core::batch::{Batch, Vector};
use dotcheck_core::error::{Error, Result};
use dotcheck_core::unit::Unit;

use crate::observations::{Observation, ObservationBatch, ObservationSet};
use crate::terms::{build_batch, measure_complexity};

/// The maximum number of batches that one probe sends to the device.
pub const MAX_INVOCATIONS: usize = 50;

/// The device under test: a callback that returns one `d` for each vector of a batch.
pub type BlackBox<'a> = dyn FnMut(&Batch) -> Result<Vec<u64>> + 'a;

/// The reasons for which a probe cannot continue.
pub(crate) enum ProbeError {
    OutOfBudget,
    /// The device returned `observation.d` for a vector that had given `first_d` earlier.
    Nondeterministic {
        observation: Box<Observation>,
        first_d: u64,
    },
    /// The device's callback returned an error, or the wrong number of results.
    Device(Error),
}

/// The device under test, with its remaining budget and all results that it has returned.
pub(crate) struct Oracle<'a, 'b> {
    /// The default unit for the device's formats, lanes and operands. It treats all NaNs as equal.
    pub default_unit: Unit,
    pub observations: ObservationSet,
    pub vector_count: usize,
    pub invocation_count: usize,
    device: &'a mut BlackBox<'b>,
    max_vector_count: usize,
    /// The first result of each vector, indexed by the hash of the vector.
    first_results: HashMap<u64, u64>,
}

impl<'a, 'b> Oracle<'a, 'b> {
    pub fn new(default_unit: Unit, device: &'a mut BlackBox<'b>, max_vector_count: usize) -> Self {
        Self {
            default_unit,
            observations: ObservationSet::default(),
            vector_count: 0,
            invocation_count: 0,
            device,
            max_vector_count,
            first_results: HashMap::new(),
        }
    }

    /// Returns the number of vectors that may still be sent.
    pub fn get_remaining_budget(&self) -> usize {
        if self.invocation_count < MAX_INVOCATIONS {
            self.max_vector_count - self.vector_count
        } else {
            0
        }
    }

    /// Sends one batch to the device, and returns its results without recording them.
    pub fn query_without_recording(&mut self, vectors: &[Vector]) -> Result<Vec<u64>, ProbeError> {
        if vectors.is_empty() {
            return Ok(Vec::new());
        }
        if vectors.len() > self.get_remaining_budget() {
            return Err(ProbeError::OutOfBudget);
        }
        self.vector_count += vectors.len();
        self.invocation_count += 1;
        let batch = build_batch(&self.default_unit, vectors);
        let results = (self.device)(&batch).map_err(ProbeError::Device)?;
        if results.len() != vectors.len() {
            return Err(ProbeError::Device(Error::Tool(format!(
                "the device under test returned {} results for {} vectors",
                results.len(),
                vectors.len()
            ))));
        }
        Ok(results)
    }

    /// Sends one batch to the device, and adds the results to the observations.
    pub fn query_device(&mut self, vectors: &[Vector]) -> Result<Vec<u64>, ProbeError> {
        let results = self.query_without_recording(vectors)?;
        let observations = ObservationBatch::new(build_batch(&self.default_unit, vectors), results);
        self.check_determinism(&observations)?;
        self.observations.add_batch(&observations);
        Ok(observations.d)
    }

    /// Fails with the simplest vector whose result differs from an earlier one, if there is any.
    fn check_determinism(&mut self, observations: &ObservationBatch) -> Result<(), ProbeError> {
        let batch = &observations.batch;
        let mut first_results = Vec::new();
        for (index, &d) in observations.d.iter().enumerate() {
            let mut hasher = DefaultHasher::new();
            for word in batch.get_table().iter_record_words(index) {
                hasher.write_u32(word);
            }
            first_results.push(*self.first_results.entry(hasher.finish()).or_insert(d));
        }
        let is_changed = |&index: &usize| {
            !self
                .default_unit
                .is_same_result(first_results[index], observations.d[index])
        };
        let changed_indices = (0..batch.len()).filter(is_changed);
        let simplest_index =
            changed_indices.min_by_key(|&index| measure_complexity(&batch.get_vector(index)));
        let Some(index) = simplest_index else {
            return Ok(());
        };
        let observation = Observation {
            vector: batch.get_vector(index),
            d: observations.d[index],
        };
        Err(ProbeError::Nondeterministic {
            observation: Box::new(observation),
            first_d: first_results[index],
        })
    }
}
