//! Searches for a change of one unit key with which the golden model reproduces every result of the
//! failing model.

use std::ops::ControlFlow;

use dotcheck_core::batch::{Chunk, Results};
use dotcheck_core::error::Result;
use dotcheck_core::number::Flags;
use dotcheck_core::stimulus::{ChunkId, Generator, Stimulus};
use dotcheck_core::unit::Unit;
use dotcheck_probe::{
    Hypothesis, KeyScope, ObservationBatch, ObservedFlags, find_single_key_changes,
};
use serde::{Deserialize, Serialize};

use super::failure_class::ResultSource;
use super::model_set::ModelSet;
use super::session::ModelSession;
use super::totals::RunTotals;
use crate::bench::{Target, Top};
use crate::model::{GoldenModes, ModelKind};
use crate::options::Options;
use crate::worker::Supervisor;

/// The smallest number of vectors on which a hypothesis (a candidate key change) is confirmed,
/// however short the failed run was.
const MIN_CONFIRMATION_VECTOR_COUNT: u64 = 1 << 18;

/// Returns `key=value` if the golden model, with that change, gives exactly the results of the
/// failing model: on every failing chunk in `totals`, and then on at least `vector_count` new
/// vectors.
pub(super) fn find_single_key_change(
    model_set: &ModelSet,
    totals: &RunTotals,
    vector_count: u64,
    options: &Options,
) -> Result<Option<String>> {
    let has_golden_reference =
        model_set.sources[0].source == ResultSource::Model(ModelKind::Golden);
    if totals.has_fault || totals.mismatch_count == 0 || !has_golden_reference {
        return Ok(None);
    }
    let suspect = SuspectModel {
        model_set,
        source_index: find_suspect_index(model_set, totals),
        supervisor: Supervisor {
            is_quiet: true,
            ..options.create_supervisor()
        },
    };
    let vector_count = vector_count.max(MIN_CONFIRMATION_VECTOR_COUNT);
    for hypothesis in suspect.find_hypotheses(totals)? {
        if suspect.confirm_hypothesis(&hypothesis.modes, vector_count, options)? {
            return Ok(Some(hypothesis.changes[0].to_string()));
        }
    }
    Ok(None)
}

/// Returns the index in `model_set.sources` of the suspect: the model whose results need an
/// explanation.
fn find_suspect_index(model_set: &ModelSet, totals: &RunTotals) -> usize {
    // The outlier is the source that differs from all the others. If there is none, or the outlier
    // is the golden model, the last source is used.
    let outlier = totals.groups.keys().find_map(|class| class.outlier);
    let sources = &model_set.sources;
    (1..sources.len())
        .find(|&index| Some(sources[index].source) == outlier)
        .unwrap_or(sources.len() - 1)
}

fn replace_modes(target: &Target, modes: &[Unit]) -> Target {
    Target {
        modes: modes.to_vec(),
        ..target.clone()
    }
}

/// Returns the golden results of `target` for the vectors and the schedule of `observations`.
fn predict_results(target: &Target, observations: &ObservationBatch) -> Results {
    let ObservationBatch {
        batch,
        schedule,
        flags,
        ..
    } = observations;
    let mut results = Results::default();
    GoldenModes::open_model(target, flags.is_some())
        .and_then(|mut model| model.evaluate_batch(batch, schedule, &mut results))
        .expect("the golden model has no faults");
    results
}

/// The results of the suspect model for one chunk, as a worker returns them.
#[derive(Serialize, Deserialize)]
struct SuspectResults {
    results: Results,
    /// The flags that the model provides.
    compared_flags: Flags,
}

impl SuspectResults {
    fn into_observations(self, chunk: Chunk) -> ObservationBatch {
        let flags = ObservedFlags {
            mask: self.compared_flags,
            values: self.results.flags,
        };
        ObservationBatch {
            batch: chunk.batch,
            d: self.results.d,
            flags: (!flags.mask.is_empty()).then_some(flags),
            schedule: chunk.schedule,
        }
    }
}

/// The model whose results are being explained.
struct SuspectModel<'a> {
    model_set: &'a ModelSet<'a>,
    source_index: usize,
    supervisor: Supervisor,
}

impl SuspectModel<'_> {
    /// Evaluates `chunk`, and returns the results of the suspect. Returns `None` after a fault.
    fn evaluate_chunk(&self, session: &mut ModelSession, chunk: &Chunk) -> Option<SuspectResults> {
        let scoreboard = session.evaluate_chunk(chunk);
        let source = &scoreboard.sources[self.source_index];
        scoreboard.fault.is_none().then(|| SuspectResults {
            results: source.results.clone(),
            compared_flags: source.compared_flags,
        })
    }

    /// Returns the changes of one key that explain all failing chunks in `totals`.
    fn find_hypotheses(&self, totals: &RunTotals) -> Result<Vec<Hypothesis>> {
        let target = self.model_set.target;
        let mut session = self.model_set.open_session();
        // Models run only in workers, so this closure runs in a worker process and returns the
        // results of every failing chunk.
        let observe_results = || {
            let chunks = totals
                .failing_chunks
                .iter()
                .map(|job| totals.get_chunk(job));
            let results = chunks.map(|chunk| self.evaluate_chunk(&mut session, &chunk));
            results.collect::<Option<Vec<SuspectResults>>>()
        };
        // If the model has a fault here, no hypothesis is returned. Its mismatches are still
        // reported.
        let Ok(Some(results)) = self.supervisor.run_job(observe_results)? else {
            return Ok(Vec::new());
        };
        let observations: Vec<ObservationBatch> = std::iter::zip(&totals.failing_chunks, results)
            .map(|(job, results)| results.into_observations(totals.get_chunk(job)))
            .collect();
        let scope = if target.top == Top::Accumulator {
            KeyScope::FixedBlock
        } else {
            KeyScope::All
        };
        Ok(find_single_key_changes(
            &target.modes,
            scope,
            &observations,
            |modes, batch| predict_results(&replace_modes(target, modes), batch),
        ))
    }

    /// Returns whether the suspect matches `modes` on the default stimulus of those modes, whose
    /// corner cases differ from those of the unit that failed.
    fn confirm_hypothesis(
        &self,
        modes: &[Unit],
        vector_count: u64,
        options: &Options,
    ) -> Result<bool> {
        let built_target = self.model_set.target;
        let changed_target = replace_modes(built_target, modes);
        // The models accept only the vector layout that they were built for. If the change alters
        // that layout, the stimulus of the original unit is used.
        let has_same_layout = changed_target.get_layout() == built_target.get_layout();
        let stimulus_target = if has_same_layout {
            &changed_target
        } else {
            built_target
        };
        let stimulus = Stimulus::new(stimulus_target, Generator::Mixed, options.seed)?;
        let mut session = self.model_set.open_session();
        let check_chunk = |chunk_id: ChunkId| {
            let chunk = stimulus.generate_chunk(chunk_id);
            self.evaluate_chunk(&mut session, &chunk)
                .is_some_and(|results| {
                    let observations = results.into_observations(chunk);
                    let predicted = predict_results(&changed_target, &observations);
                    observations
                        .iter_mismatches(modes, &predicted)
                        .next()
                        .is_none()
                })
        };
        let mut matched_count = 0;
        let chunk_ids = stimulus.list_chunks(vector_count).map(Ok);
        self.supervisor
            .run_jobs(chunk_ids, check_chunk, |chunk_id, is_match| {
                if !matches!(is_match, Ok(true)) {
                    return Ok(ControlFlow::Break(()));
                }
                matched_count += chunk_id.len as u64;
                (options.progress)(
                    &built_target.name,
                    "explaining",
                    matched_count,
                    vector_count,
                );
                Ok(ControlFlow::Continue(()))
            })?;
        Ok(matched_count == vector_count)
    }
}
