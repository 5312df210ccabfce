//! Runs a probe: it sends initial vectors to the device, fits a unit to the results, rules out
//! alternatives and checks the result.

use std::ops::RangeInclusive;

use dotcheck_core::batch::Vector;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::unit::{Key, MAX_BLOCK, Unit};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::elimination::{KeyStatus, examine_alternatives};
use crate::experiments::exponent_range::{ExponentRange, measure_exponent_range};
use crate::experiments::grouping::{Grouping, measure_grouping};
use crate::experiments::headroom::{LargestSums, measure_largest_sums};
use crate::experiments::monotonicity::find_non_monotonic_pair;
use crate::experiments::stochastic::measure_stochastic_rounding;
use crate::experiments::survey::generate_survey;
use crate::findings::{build_finding, find_equivalent_profiles, infer_nan_pattern};
use crate::generate::distinguishing::DistinguishingSearch;
use crate::generate::patterns::Focus;
use crate::generate::variants::{draw_lane_swaps, draw_simpler_variants};
use crate::generate::vectors::{VectorGenerator, VectorKind};
use crate::observations::{Observation, ObservationBatch, UnitEvaluator};
use crate::oracle::{BlackBox, MAX_INVOCATIONS, Oracle, ProbeError};
use crate::outcome::{Conclusion, Fit, KeyFinding, NoFit, Nondeterministic, Outcome};
use crate::search::anneal::run_annealing;
use crate::search::defaults::reset_undetermined_keys;
use crate::search::descent::{MoveSet, ScoredUnit, run_descent};
use crate::search::restart::{fit_tree_to_grouping, run_restarts};
use crate::shape::Shape;
use crate::terms::build_batch;

/// The valid values of [`Options::vectors`].
pub const VECTOR_BUDGET_RANGE: RangeInclusive<usize> = 10_000..=1_000_000;
/// The number of new vectors that a unit must pass before its alternatives are examined.
const PRELIMINARY_CHECK_LEN: usize = 768;
/// The smallest number of new vectors that a unit must pass before it is reported.
const MIN_FINAL_CHECK_LEN: usize = 2_000;
/// The number of vectors that the final check leaves unused, so that a unit that fails the check
/// can be refitted and checked again.
const RESERVED_BUDGET: usize = MIN_FINAL_CHECK_LEN + 600;
/// The number of consecutive annealing rounds that fix less than a quarter of the mismatches, after
/// which the search for a tree stops. The other structures have fewer keys, so their search stops
/// one round earlier.
const MAX_STALLED_ROUNDS: usize = 3;
/// The largest number of annealing rounds in one probe.
const MAX_ANNEALING_ROUNDS: usize = 10;
/// The number of vectors with one term or two that are queried before annealing starts.
const SHORT_VECTOR_COUNT: usize = 512;
/// The largest number of batches that are spent on simplifying a counterexample.
const MAX_SHRINK_ROUNDS: usize = 6;
/// The batch length at which `add_speculative_queries` stops adding vectors.
const MAX_SPECULATIVE_BATCH_LEN: usize = 600;

/// The settings of a probe.
#[derive(Clone, Debug)]
pub struct Options {
    /// The largest number of vectors to send, within [`VECTOR_BUDGET_RANGE`]. The final check uses
    /// those that inference does not need.
    pub vectors: usize,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            vectors: 20_000,
            seed: 1,
        }
    }
}

/// Infers the unit that `device` computes. An error of `device` is returned unchanged.
pub fn probe(shape: &Shape, device: &mut BlackBox, options: &Options) -> Result<Outcome> {
    if !(1..=MAX_BLOCK).contains(&shape.lanes) {
        bail!(
            "lanes={} is out of range: a probe takes 1 to {MAX_BLOCK} lanes",
            shape.lanes
        );
    }
    if !VECTOR_BUDGET_RANGE.contains(&options.vectors) {
        bail!(
            "--vectors {} is out of range: a probe takes {} to {} vectors",
            options.vectors,
            VECTOR_BUDGET_RANGE.start(),
            VECTOR_BUDGET_RANGE.end()
        );
    }
    let mut session = ProbeSession::new(shape.build_default_unit()?, device, options);
    let conclusion = match session.infer_unit() {
        Ok(conclusion) => conclusion,
        Err(ProbeError::Device(error)) => return Err(error),
        Err(ProbeError::OutOfBudget) => Conclusion::OutOfBudget(session.best_unit),
        Err(ProbeError::Nondeterministic {
            observation,
            first_d,
        }) => {
            let stochastic_rounding = match measure_stochastic_rounding(&mut session.oracle) {
                Err(ProbeError::Device(error)) => return Err(error),
                result => result.ok().flatten(),
            };
            Conclusion::Nondeterministic(Nondeterministic {
                observation: *observation,
                other_d: first_d,
                stochastic_rounding,
            })
        }
    };
    let Oracle {
        default_unit,
        vector_count,
        invocation_count,
        ..
    } = session.oracle;
    Ok(Outcome {
        shape: Shape::of(&default_unit),
        vector_count,
        invocation_count,
        conclusion,
    })
}

/// The state of one probe.
struct ProbeSession<'a, 'b> {
    oracle: Oracle<'a, 'b>,
    rng: ChaCha8Rng,
    /// The best unit so far. It has `nan=any`; the NaN pattern is inferred last.
    best_unit: Unit,
    /// The search for vectors that distinguish the last examined unit from its alternatives. It
    /// caches its vectors.
    distinguishing_search: DistinguishingSearch,
    grouping: Option<Grouping>,
    remaining_annealing_rounds: usize,
}

impl<'a, 'b> ProbeSession<'a, 'b> {
    fn new(default_unit: Unit, device: &'a mut BlackBox<'b>, options: &Options) -> Self {
        Self {
            best_unit: default_unit.clone(),
            distinguishing_search: DistinguishingSearch::new(&default_unit, options.seed),
            oracle: Oracle::new(default_unit, device, options.vectors),
            rng: ChaCha8Rng::seed_from_u64(options.seed),
            grouping: None,
            remaining_annealing_rounds: MAX_ANNEALING_ROUNDS,
        }
    }

    /// Alternates between fitting a unit and querying vectors that could refute it.
    fn infer_unit(&mut self) -> Result<Conclusion, ProbeError> {
        let range = measure_exponent_range(&mut self.oracle)?;
        let largest_sums = measure_largest_sums(&mut self.oracle)?;
        self.oracle
            .query_device(&generate_survey(&self.best_unit, range, &mut self.rng))?;
        let mut has_passed_preliminary_check = false;
        loop {
            if !self.fit_by_descent(range)? && !self.fit_by_annealing()? {
                return self.build_no_fit(&largest_sums).map(Conclusion::NoFit);
            }
            if !has_passed_preliminary_check {
                has_passed_preliminary_check = self.check_new_vectors(PRELIMINARY_CHECK_LEN)?;
                continue;
            }
            if self.distinguishing_search.unit != self.best_unit {
                let seed = self.rng.next_u64();
                self.distinguishing_search = DistinguishingSearch::new(&self.best_unit, seed);
            }
            let examination =
                examine_alternatives(&mut self.distinguishing_search, &self.oracle.observations);
            if examination.queries.is_empty() {
                let key_statuses = examination.key_statuses;
                if let Some(fit) = self.run_final_check(key_statuses, range, &largest_sums)? {
                    return Ok(Conclusion::Fits(fit));
                }
            } else {
                let queries = self.add_speculative_queries(examination.queries);
                self.oracle.query_device(&queries)?;
            }
        }
    }

    /// Reduces the number of batches sent to the device once a third of `MAX_INVOCATIONS` are used,
    /// by adding the queries that would come next if the device agreed with the best unit on
    /// `queries`.
    fn add_speculative_queries(&mut self, mut queries: Vec<Vector>) -> Vec<Vector> {
        if self.oracle.invocation_count < MAX_INVOCATIONS / 3 {
            return queries;
        }
        let mut assumed_observations = self.oracle.observations.clone();
        let mut evaluator = UnitEvaluator::new(&self.best_unit);
        let mut new_queries = queries.clone();
        while !new_queries.is_empty() && queries.len() < MAX_SPECULATIVE_BATCH_LEN {
            let batch = build_batch(&self.best_unit, &new_queries);
            assumed_observations.add_batch(&evaluator.predict_observations(batch));
            new_queries =
                examine_alternatives(&mut self.distinguishing_search, &assumed_observations)
                    .queries;
            queries.extend_from_slice(&new_queries);
        }
        queries
    }

    /// Refits the best unit with successively larger moves, and returns whether it then explains
    /// all observations.
    fn fit_by_descent(&mut self, range: ExponentRange) -> Result<bool, ProbeError> {
        let observations = &self.oracle.observations;
        let mut best = ScoredUnit::new(observations, self.best_unit.clone());
        // The structure changes last, because a wrong structure can explain more observations than
        // the right one does with wrong keys.
        for move_set in [
            MoveSet::SingleKeyInStructure,
            MoveSet::CompoundInStructure,
            MoveSet::SingleKey,
        ] {
            best = run_descent(observations, best, move_set);
        }
        if !best.unit.structure.is_tree() {
            best = run_descent(observations, best, MoveSet::Compound);
        }
        if self.grouping.is_none() && (best.mismatch_count > 0 || best.unit.structure.is_tree()) {
            let Unit { lanes, block, .. } = best.unit;
            let lane_count = if best.mismatch_count > 0 {
                lanes
            } else {
                block.min(lanes)
            };
            let reserved_budget = 2 * RESERVED_BUDGET;
            let grouping = measure_grouping(&mut self.oracle, range, lane_count, reserved_budget)?;
            self.grouping = Some(grouping);
            best = ScoredUnit::new(&self.oracle.observations, best.unit);
        }
        if let Some(grouping) = &self.grouping
            && best.mismatch_count > 0
        {
            best = refit_with_restarts(&self.oracle, best, grouping, &mut self.rng);
        }
        Ok(self.set_best_unit(best))
    }

    /// Makes `candidate` the best unit, and returns whether it explains all observations.
    fn set_best_unit(&mut self, candidate: ScoredUnit) -> bool {
        let Oracle {
            observations,
            default_unit,
            ..
        } = &self.oracle;
        let is_exact = candidate.mismatch_count == 0;
        self.best_unit = if is_exact {
            reset_undetermined_keys(observations, candidate.unit, default_unit)
        } else {
            candidate.unit
        };
        is_exact
    }

    /// Queries simpler variants of the counterexamples and anneals, for as long as that makes
    /// progress. Returns whether the best unit then explains all observations.
    fn fit_by_annealing(&mut self) -> Result<bool, ProbeError> {
        // Later queries concentrate on the mismatches, so they would distort a ranking of units.
        let unbiased_observations = self.oracle.observations.clone();
        let mut closest = ScoredUnit::new(&unbiased_observations, self.best_unit.clone());
        let mut short_vectors = self
            .create_generator()
            .generate_vectors(VectorKind::OneOrTwoTerms, SHORT_VECTOR_COUNT);
        let mut stalled_round_count = 0;
        while self.remaining_annealing_rounds > 0 && !self.is_stalled(stalled_round_count) {
            self.remaining_annealing_rounds -= 1;
            let mut queries = std::mem::take(&mut short_vectors);
            queries.extend(self.draw_simpler_counterexamples(16, 12));
            queries.extend(self.draw_swapped_counterexamples());
            if queries.len() + RESERVED_BUDGET <= self.oracle.get_remaining_budget() {
                self.oracle.query_device(&queries)?;
            }
            let start = ScoredUnit::new(&self.oracle.observations, self.best_unit.clone());
            let result = run_annealing(
                &self.oracle.observations,
                &start,
                &self.oracle.default_unit,
                self.grouping.as_ref(),
                stalled_round_count,
                &mut self.rng,
            );
            let has_fixed_a_quarter = 4 * result.mismatch_count <= 3 * start.mismatch_count;
            stalled_round_count = if has_fixed_a_quarter {
                0
            } else {
                stalled_round_count + 1
            };
            // An overfitted unit can reproduce a few more results of a faulty device, so a unit
            // counts as closer only if it halves the mismatches.
            let max_count = closest.mismatch_count / 2;
            if let Some(count) =
                unbiased_observations.count_mismatches_up_to(&result.unit, max_count)
            {
                closest = ScoredUnit {
                    unit: result.unit.clone(),
                    mismatch_count: count,
                };
            }
            if self.set_best_unit(result) {
                return Ok(true);
            }
        }
        self.best_unit = closest.unit;
        Ok(false)
    }

    fn is_stalled(&self, stalled_round_count: usize) -> bool {
        let is_tree = self.best_unit.structure.is_tree();
        stalled_round_count
            >= if is_tree {
                MAX_STALLED_ROUNDS
            } else {
                MAX_STALLED_ROUNDS - 1
            }
    }

    fn create_generator(&mut self) -> VectorGenerator<'_> {
        VectorGenerator::new(&self.best_unit, Focus::Any, &mut self.rng)
    }

    /// Queries `count` new vectors, and returns whether the best unit reproduces all results.
    fn check_new_vectors(&mut self, count: usize) -> Result<bool, ProbeError> {
        let vectors = self.create_generator().generate_check_vectors(count);
        let results = self.oracle.query_device(&vectors)?;
        let observations = ObservationBatch::new(build_batch(&self.best_unit, &vectors), results);
        Ok(UnitEvaluator::new(&self.best_unit)
            .iter_mismatches(&observations)
            .next()
            .is_none())
    }

    /// Queries the device with every vector that the report shows, and then with new vectors up to
    /// the remaining budget. Returns `None` if the best unit has a mismatch.
    fn run_final_check(
        &mut self,
        key_statuses: Vec<KeyStatus>,
        range: ExponentRange,
        largest_sums: &LargestSums,
    ) -> Result<Option<Fit>, ProbeError> {
        let mut unit = self.best_unit.clone();
        let mut findings: Vec<KeyFinding> = key_statuses
            .into_iter()
            .map(|status| build_finding(&unit, &self.oracle.observations, status))
            .collect();
        let mut non_monotonic_pair = find_non_monotonic_pair(&unit, range, &mut self.rng)
            .map(|pair| pair.map(|vector| Observation { vector, d: 0 }));
        let witnesses = findings
            .iter_mut()
            .flat_map(|finding| &mut finding.witnesses);
        let examples = witnesses
            .map(|witness| &mut witness.observation)
            .chain(non_monotonic_pair.iter_mut().flatten());
        self.fill_in_device_results(examples.collect())?;
        if !self.oracle.observations.is_explained_by(&unit) {
            return Ok(None);
        }

        let available_budget = self
            .oracle
            .get_remaining_budget()
            .saturating_sub(RESERVED_BUDGET);
        let checked_vector_count = available_budget.max(MIN_FINAL_CHECK_LEN);
        let first_batch_len = MIN_FINAL_CHECK_LEN.max(checked_vector_count / 4);
        for batch_len in [first_batch_len, checked_vector_count - first_batch_len] {
            if !self.check_new_vectors(batch_len)? {
                return Ok(None);
            }
        }
        let observations = &self.oracle.observations;
        findings.push(infer_nan_pattern(&mut unit, observations));
        // These keys affect only exception flags, which a device does not return.
        for key in [Key::Tininess, Key::InvalidBesideNan] {
            let indistinguishable_values = Vec::new();
            findings.push(KeyFinding {
                key,
                witnesses: Vec::new(),
                indistinguishable_values,
            });
        }
        Ok(Some(Fit {
            headroom: largest_sums.compute_headroom(&unit),
            equivalent_profiles: find_equivalent_profiles(&unit, observations, self.rng.next_u64()),
            unit,
            checked_vector_count,
            findings,
            non_monotonic_pair,
        }))
    }

    /// Replaces the result of each example by the device's, whose NaNs may differ from the unit's.
    fn fill_in_device_results(
        &mut self,
        examples: Vec<&mut Observation>,
    ) -> Result<(), ProbeError> {
        let vectors: Vec<Vector> = examples
            .iter()
            .map(|example| example.vector.clone())
            .collect();
        for (example, d) in examples
            .into_iter()
            .zip(self.oracle.query_device(&vectors)?)
        {
            example.d = d;
        }
        Ok(())
    }

    fn list_counterexamples(&self) -> Vec<Observation> {
        self.oracle
            .observations
            .list_counterexamples(&self.best_unit)
    }

    /// Returns the `example_count` simplest counterexamples, and up to `variant_count` simpler
    /// variants of each.
    fn draw_simpler_counterexamples(
        &mut self,
        example_count: usize,
        variant_count: usize,
    ) -> Vec<Vector> {
        let unit = &self.best_unit;
        let mut vectors = Vec::new();
        for example in self.list_counterexamples().into_iter().take(example_count) {
            vectors.extend(draw_simpler_variants(
                unit,
                &example.vector,
                variant_count,
                &mut self.rng,
            ));
            vectors.push(example.vector);
        }
        vectors
    }

    /// Takes every eighth of the 64 simplest counterexamples, and returns up to 32 variants of each
    /// in which two lanes are swapped.
    fn draw_swapped_counterexamples(&mut self) -> Vec<Vector> {
        let mut vectors = Vec::new();
        for example in self.list_counterexamples().into_iter().take(64).step_by(8) {
            vectors.extend(draw_lane_swaps(
                &self.best_unit,
                &example.vector,
                32,
                &mut self.rng,
            ));
        }
        vectors
    }

    /// Simplifies the best unit's simplest counterexample, and reports that no unit fits.
    fn build_no_fit(&mut self, largest_sums: &LargestSums) -> Result<NoFit, ProbeError> {
        let mut counterexamples = self.list_counterexamples();
        for _ in 0..MAX_SHRINK_ROUNDS {
            let vectors = self.draw_simpler_counterexamples(1, 96);
            if vectors.len() <= self.oracle.get_remaining_budget() {
                self.oracle.query_device(&vectors)?;
            }
            let previous = std::mem::replace(&mut counterexamples, self.list_counterexamples());
            if previous[0] == counterexamples[0] {
                break;
            }
        }
        let counterexample = counterexamples[0].clone();
        Ok(NoFit {
            closest_unit: self.best_unit.clone(),
            mismatch_count: counterexamples.len(),
            closest_d: UnitEvaluator::new(&self.best_unit).evaluate_vector(&counterexample.vector),
            counterexample,
            headroom: largest_sums.compute_headroom(&self.best_unit),
        })
    }
}

/// Restarts the descent from the measured grouping and from other units. The restarts run on a
/// sample, and their result is then refined on all observations.
fn refit_with_restarts(
    oracle: &Oracle,
    current: ScoredUnit,
    grouping: &Grouping,
    rng: &mut ChaCha8Rng,
) -> ScoredUnit {
    let observations = &oracle.observations;
    let sample = &observations.draw_sample(std::slice::from_ref(&current.unit), rng);
    let mut candidate = ScoredUnit::new(sample, current.unit.clone());
    if let Some(tree) = fit_tree_to_grouping(sample, &current.unit, grouping) {
        candidate = candidate.select_better(tree);
    }
    let candidate = run_descent(sample, candidate, MoveSet::Compound);
    let candidate = run_restarts(sample, candidate, &oracle.default_unit);

    let candidate = ScoredUnit::new(observations, candidate.unit);
    let candidate = run_descent(observations, candidate, MoveSet::SingleKey);
    run_descent(
        observations,
        candidate.select_better(current),
        MoveSet::Compound,
    )
}
