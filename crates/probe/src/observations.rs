//! Stores vectors with their observed results, and finds the results that a unit does not explain.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hasher};

use dotcheck_core::batch::{Batch, GROUP_SIZE, Layout, Results, Schedule, Vector};
use dotcheck_core::golden::Golden;
use dotcheck_core::number::Flags;
use dotcheck_core::unit::Unit;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::terms::{build_batch, measure_complexity};

/// The number of vectors in each batch of an `ObservationSet`. One batch is usually enough to
/// reject a wrong unit.
const BATCH_LEN: usize = 256;
/// The number of observations that a sample draws from the whole set.
const SAMPLE_SIZE: usize = 320;
/// The number of further observations that a sample draws from the mismatches of given units.
const MISMATCH_SAMPLE_SIZE: usize = 192;

/// One vector and its observed result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    /// The operands.
    pub vector: Vector,
    /// The encoding of the result.
    pub d: u64,
}

/// The exception flags that were observed for a batch.
#[derive(Clone)]
pub struct ObservedFlags {
    /// The flags that the device provides. The others are not compared.
    pub mask: Flags,
    /// The flags of each vector.
    pub values: Vec<Flags>,
}

/// A batch of vectors and their observed results.
#[derive(Clone)]
pub struct ObservationBatch {
    /// The operands.
    pub batch: Batch,
    /// The encoding of each result.
    pub d: Vec<u64>,
    /// The exception flags, if the device provides any.
    pub flags: Option<ObservedFlags>,
    /// The schedule with which the batch was driven. It sets the length of an accumulator's sums.
    pub schedule: Schedule,
}

impl ObservationBatch {
    /// Creates observations that have no flags and the default schedule.
    pub fn new(batch: Batch, d: Vec<u64>) -> Self {
        Self {
            batch,
            d,
            flags: None,
            schedule: Schedule::default(),
        }
    }

    pub(crate) fn with_layout(layout: Layout) -> Self {
        Self::new(Batch::new(layout), Vec::new())
    }

    pub(crate) fn len(&self) -> usize {
        self.d.len()
    }

    /// Returns a copy of the first `max_len` observations.
    pub(crate) fn to_prefix(&self, max_len: usize) -> Self {
        let mut prefix = self.clone();
        prefix.d.truncate(max_len);
        prefix.batch.get_table_mut().resize(prefix.d.len());
        prefix
    }

    /// Appends the vector and the result of `source`, without its flags or its schedule.
    pub(crate) fn push(&mut self, source: ObservationRef) {
        self.batch
            .push_from(&source.observations.batch, source.index);
        self.d.push(source.get_d());
    }

    /// Returns the indices at which `predicted` differs from the observations. `modes` has the
    /// unit of each mode.
    ///
    /// Every search uses this comparison. All NaNs are equal under `nan=any`, and flags are
    /// compared if they were observed.
    pub fn iter_mismatches(
        &self,
        modes: &[Unit],
        predicted: &Results,
    ) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(move |&index| {
            let unit = match modes {
                [unit] => unit,
                _ => &modes[self.batch.get_mode(index)],
            };
            let has_flag_mismatch = self.flags.as_ref().is_some_and(|flags| {
                (flags.values[index] ^ predicted.flags[index]).intersects(flags.mask)
            });
            has_flag_mismatch || !unit.is_same_result(predicted.d[index], self.d[index])
        })
    }

    fn iter(&self) -> impl Iterator<Item = ObservationRef<'_>> {
        (0..self.len()).map(|index| ObservationRef {
            observations: self,
            index,
        })
    }
}

/// A reference to one observation within a batch.
#[derive(Clone, Copy)]
pub(crate) struct ObservationRef<'a> {
    observations: &'a ObservationBatch,
    index: usize,
}

impl ObservationRef<'_> {
    pub fn get_vector(self) -> Vector {
        self.observations.batch.get_vector(self.index)
    }

    pub fn get_d(self) -> u64 {
        self.observations.d[self.index]
    }

    pub fn to_observation(self) -> Observation {
        Observation {
            vector: self.get_vector(),
            d: self.get_d(),
        }
    }
}

/// Two references are equal if they refer to the same row of the same batch.
impl PartialEq for ObservationRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.observations, other.observations) && self.index == other.index
    }
}

/// The golden model of a candidate unit, with a reusable buffer for its results.
pub(crate) struct UnitEvaluator<'a> {
    unit: &'a Unit,
    golden: Golden,
    results: Results,
}

impl<'a> UnitEvaluator<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        Self {
            unit,
            golden: Golden::new(unit),
            results: Results::default(),
        }
    }

    pub fn evaluate_batch(&mut self, batch: &Batch) -> &[u64] {
        self.golden.evaluate(batch, false, &mut self.results);
        &self.results.d
    }

    pub fn evaluate_vector(&mut self, vector: &Vector) -> u64 {
        self.evaluate_batch(&build_batch(self.unit, [vector]))[0]
    }

    /// Returns, for each vector, a hash of the results of all its additions.
    pub fn hash_inner_sums(&mut self, batch: &Batch) -> Vec<u64> {
        let mut hashers = vec![DefaultHasher::new(); batch.len()];
        self.golden.trace_additions(batch, |index, trace| {
            hashers[index].write_u64(trace.result.bits)
        });
        hashers.iter().map(Hasher::finish).collect()
    }

    /// Returns the observations that a device would give for `batch` if it were this unit.
    pub fn predict_observations(&mut self, batch: Batch) -> ObservationBatch {
        let d = self.evaluate_batch(&batch).to_vec();
        ObservationBatch::new(batch, d)
    }

    /// Returns the indices of the observations that this unit does not reproduce.
    pub fn iter_mismatches(
        &mut self,
        observations: &ObservationBatch,
    ) -> impl Iterator<Item = usize> {
        let with_flags = observations.flags.is_some();
        self.golden
            .evaluate(&observations.batch, with_flags, &mut self.results);
        observations.iter_mismatches(std::slice::from_ref(self.unit), &self.results)
    }
}

/// The vectors and results that a search must explain, in small batches so that a wrong unit is
/// rejected early.
#[derive(Clone, Default)]
pub(crate) struct ObservationSet {
    batches: Vec<ObservationBatch>,
    /// The order in which batches are evaluated. A batch that rejects a unit moves to the front.
    evaluation_order: RefCell<Vec<usize>>,
}

impl ObservationSet {
    /// Draws a few hundred observations, which include mismatches of each of `units`.
    ///
    /// Vectors with few terms are more likely to be drawn, because correcting one key of a unit
    /// fixes many sparse vectors but few dense ones. The sample's batches have `GROUP_SIZE`
    /// vectors, the smallest number that the golden model evaluates efficiently.
    pub fn draw_sample(&self, units: &[Unit], rng: &mut ChaCha8Rng) -> Self {
        let compute_weight = |observation: &ObservationRef| {
            let term_count = measure_complexity(&observation.get_vector()).term_count;
            (term_count.max(3) as f64).powi(-2)
        };
        let mut sample = Self::default();
        let mut draw_from = |pool: Vec<ObservationRef>, count: usize| {
            let drawn = pool.sample_weighted(rng, count, compute_weight);
            for &observation in drawn.expect("all weights are positive") {
                sample.push(observation, GROUP_SIZE);
            }
        };
        for unit in units {
            draw_from(
                self.list_mismatches(unit),
                MISMATCH_SAMPLE_SIZE / units.len(),
            );
        }
        draw_from(self.iter().collect(), SAMPLE_SIZE);
        sample
    }

    pub fn add_batch(&mut self, observations: &ObservationBatch) {
        for observation in observations.iter() {
            self.push(observation, BATCH_LEN);
        }
    }

    fn push(&mut self, observation: ObservationRef, batch_len: usize) {
        if self
            .batches
            .last()
            .is_none_or(|batch| batch.len() == batch_len)
        {
            self.evaluation_order
                .get_mut()
                .insert(0, self.batches.len());
            let layout = *observation.observations.batch.get_layout();
            self.batches.push(ObservationBatch::with_layout(layout));
        }
        self.batches
            .last_mut()
            .expect("the set has a batch")
            .push(observation);
    }

    pub fn len(&self) -> usize {
        self.batches.iter().map(ObservationBatch::len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = ObservationRef<'_>> {
        self.batches.iter().flat_map(ObservationBatch::iter)
    }

    /// Returns the number of mismatches of `unit`, or `None` as soon as it exceeds `max_count`.
    pub fn count_mismatches_up_to(&self, unit: &Unit, max_count: usize) -> Option<usize> {
        let mut evaluator = UnitEvaluator::new(unit);
        let mut order = self.evaluation_order.borrow_mut();
        let mut mismatch_count = 0;
        for position in 0..order.len() {
            mismatch_count += evaluator
                .iter_mismatches(&self.batches[order[position]])
                .count();
            if mismatch_count > max_count {
                order[..=position].rotate_right(1);
                return None;
            }
        }
        Some(mismatch_count)
    }

    pub fn count_mismatches(&self, unit: &Unit) -> usize {
        self.count_mismatches_up_to(unit, usize::MAX)
            .expect("the count has no limit")
    }

    /// Returns whether `unit` reproduces every observation.
    pub fn is_explained_by(&self, unit: &Unit) -> bool {
        self.count_mismatches_up_to(unit, 0).is_some()
    }

    /// Returns the observations that `unit` does not reproduce, in the order of the set.
    pub fn list_mismatches(&self, unit: &Unit) -> Vec<ObservationRef<'_>> {
        let mut evaluator = UnitEvaluator::new(unit);
        let mut mismatches = Vec::new();
        for observations in &self.batches {
            let indices = evaluator.iter_mismatches(observations);
            mismatches.extend(indices.map(|index| ObservationRef {
                observations,
                index,
            }));
        }
        mismatches
    }

    /// Returns copies of the observations that `unit` does not reproduce, the simplest first.
    pub fn list_counterexamples(&self, unit: &Unit) -> Vec<Observation> {
        let mismatches = self.list_mismatches(unit).into_iter();
        let mut counterexamples: Vec<_> = mismatches.map(ObservationRef::to_observation).collect();
        counterexamples.sort_by_cached_key(|observation| measure_complexity(&observation.vector));
        counterexamples
    }
}
