//! Converts the failing vectors of a comparison into minimal, reproducible examples.

use std::time::Duration;

use dotcheck_core::batch::{Batch, Chunk, Results};
use dotcheck_core::error::Result;
use dotcheck_core::golden::Golden;
use dotcheck_toolchain::report_progress;

use super::case::Case;
use super::chunk_report::MismatchRecord;
use super::failure::{Example, Failure};
use super::failure_class::{Difference, FailureClass, ResultSource};
use super::model_set::{EngineMode, ModelSet};
use super::scoreboard::Scoreboard;
use super::shrink::Shrinker;
use super::totals::{FailingVector, RunTotals};
use super::waveforms::add_waveforms;
use crate::model::{FaultKind, GoldenModes, ModelKind};
use crate::options::Options;
use crate::worker::Supervisor;

/// The number of failure classes that get examples. Later classes are only counted.
const MAX_TRIAGED_CLASS_COUNT: usize = 8;

// The shrinking budgets are numbers of trials, where a trial is one run of a candidate case. A
// trial of a crash needs a new process, and a trial of a hang waits for the timeout.
const MISMATCH_BUDGET: usize = 3000;
const CRASH_BUDGET: usize = 300;
const HANG_BUDGET: usize = 3;

/// The timeout while a hang is reproduced. A case has few vectors, so it normally ends much sooner.
const HANG_REPRODUCTION_TIMEOUT: Duration = Duration::from_secs(1);

/// The rule that selects the failures that get examples.
#[derive(Clone, Copy)]
pub(super) enum ExamplePolicy<'a> {
    /// Each of the first [`MAX_TRIAGED_CLASS_COUNT`] classes gets all of its stored examples.
    FirstClasses,
    /// Each class gets one example, unless it is in `known_classes`, which earlier parts of the run
    /// found.
    NewClasses { known_classes: &'a [FailureClass] },
}

impl ExamplePolicy<'_> {
    /// Returns how many examples `class` may get. `class_index` is the position of `class` in the
    /// report, from 0.
    fn get_max_example_count(self, class: FailureClass, class_index: usize) -> usize {
        match self {
            Self::FirstClasses if class_index < MAX_TRIAGED_CLASS_COUNT => usize::MAX,
            Self::NewClasses { known_classes } if !known_classes.contains(&class) => 1,
            _ => 0,
        }
    }
}

/// Returns the failures of `totals` in order of first occurrence. Faults come first, because they
/// may have caused the mismatches.
pub(super) fn triage_failures(
    model_set: &ModelSet,
    totals: &RunTotals,
    policy: ExamplePolicy,
    options: &Options,
) -> Result<Vec<Failure>> {
    let name = &model_set.target.name;
    let mut groups = Vec::from_iter(&totals.groups);
    groups.sort_by_key(|(class, group)| (!class.is_fault(), group.examples[0].run_index));
    let mut supervisor = Supervisor {
        is_quiet: true,
        ..options.create_supervisor()
    };
    if groups
        .iter()
        .any(|(class, _)| class.difference == Difference::Fault(FaultKind::Hung))
    {
        supervisor.timeout = supervisor.timeout.min(HANG_REPRODUCTION_TIMEOUT);
    }
    // Verilator alone reproduces every failure except a synthesis mismatch.
    let lockstep_models = ModelSet {
        engine_mode: EngineMode::Lockstep,
        ..model_set.clone()
    };
    let progress_total = groups.len().min(MAX_TRIAGED_CLASS_COUNT) as u64;

    let mut failures = Vec::new();
    for (class_index, (&class, group)) in groups.into_iter().enumerate() {
        let reproducer = Reproducer {
            model_set: if class.is_synthesis_mismatch() {
                &lockstep_models
            } else {
                model_set
            },
            supervisor: &supervisor,
            class,
        };
        let mut failure = Failure::new(class, group.count, &model_set.sources);
        for vector in group
            .examples
            .iter()
            .take(policy.get_max_example_count(class, class_index))
        {
            (options.progress)(name, "shrinking", class_index as u64, progress_total);
            let chunk = totals.get_chunk(&vector.job);
            // A recorded result is valid only for the recorded operands.
            let simplifies_operands = failure.examples.is_empty() && chunk.recorded.is_none();
            let example = reproducer.create_example(&chunk, vector, simplifies_operands)?;
            let has_repeats = example.case.repeat_count > 0;
            failure.examples.push(example);
            // Every trial of a repeated case is slow, so such a class gets only one example.
            if has_repeats {
                break;
            }
        }
        failures.push(failure);
    }
    // The failures are reported even if their waveforms cannot be recorded.
    if options.waveforms
        && let Err(error) = add_waveforms(model_set, &supervisor, &mut failures)
    {
        report_progress(format_args!("warning: no waveforms for {name}: {error}"));
    }
    Ok(failures)
}

/// Reproduces and minimizes the failures of one class.
struct Reproducer<'a> {
    model_set: &'a ModelSet<'a>,
    supervisor: &'a Supervisor,
    class: FailureClass,
}

impl Reproducer<'_> {
    /// Returns a minimized example of `vector`, or the vector itself if it is not reproducible.
    fn create_example(
        &self,
        chunk: &Chunk,
        vector: &FailingVector,
        simplifies_operands: bool,
    ) -> Result<Example> {
        let record = &vector.record;
        let minimized_example =
            match self.minimize_case(chunk, record.index, simplifies_operands)? {
                Some(case) => self.reproduce_case(case)?,
                None => None,
            };
        let mut example =
            minimized_example.unwrap_or_else(|| self.create_unreproduced_example(chunk, record));
        example.index = vector.run_index;
        example.line = chunk.line_numbers.get(record.index).copied();
        self.complete_results(&mut example);
        self.add_golden_trace(&mut example);
        Ok(example)
    }

    /// Returns the index of the first vector of `chunk` that has a failure of this class.
    fn find_failing_row(&self, scoreboard: &Scoreboard, chunk: &Chunk) -> Option<usize> {
        let mut failures = scoreboard.find_failures(&self.model_set.target.modes, &chunk.batch);
        failures
            .find(|failure| failure.class == self.class)
            .map(|failure| failure.index)
    }

    /// Runs `chunk` in a new worker. If the worker dies, the scoreboard has only the fault.
    fn run_in_new_worker(&self, chunk: &Chunk) -> Result<Scoreboard> {
        let mut session = self.model_set.open_session();
        let output = self
            .supervisor
            .run_job(|| session.evaluate_chunk(chunk).clone())?;
        // The worker ran on a copy of `session`, so this scoreboard has no results.
        Ok(output.unwrap_or_else(|failure| Scoreboard {
            fault: Some(failure.into()),
            ..session.scoreboard
        }))
    }

    /// Returns the smallest failing case found around the vector at `index`, if there is any.
    fn minimize_case(
        &self,
        chunk: &Chunk,
        index: usize,
        simplifies_operands: bool,
    ) -> Result<Option<Case>> {
        let layout = *chunk.batch.get_layout();
        let run_shrinker = |run_trial: &mut dyn FnMut(&Chunk) -> bool, budget| {
            let is_failing = |case: &Case| run_trial(&case.to_chunk(layout));
            let mut shrinker = Shrinker::new(self.model_set.target, is_failing, budget);
            let mut case = shrinker.isolate_failure(chunk, index)?;
            if simplifies_operands {
                shrinker.simplify_operands(&mut case);
            }
            Some(case)
        };
        let mut run_isolated_trial = |chunk: &Chunk| {
            let scoreboard = self.run_in_new_worker(chunk);
            scoreboard.is_ok_and(|scoreboard| self.find_failing_row(&scoreboard, chunk).is_some())
        };
        let isolated_budget = match self.class.difference {
            Difference::Fault(FaultKind::Hung) => HANG_BUDGET,
            Difference::Fault(FaultKind::Crashed) => CRASH_BUDGET,
            // The worker survives any other failure, so all trials can share one worker.
            _ => {
                let mut session = self.model_set.open_session();
                let mut run_shared_trial = |chunk: &Chunk| {
                    self.find_failing_row(session.evaluate_chunk(chunk), chunk)
                        .is_some()
                };
                let run_job = || run_shrinker(&mut run_shared_trial, MISMATCH_BUDGET);
                match self.supervisor.run_job(run_job)? {
                    Ok(case) => return Ok(case),
                    // The shared worker died: a smaller case can crash or hang a model that
                    // survived the original chunk. The search restarts with one worker per trial
                    // and the smallest budget.
                    Err(_) => HANG_BUDGET,
                }
            }
        };
        Ok(run_shrinker(&mut run_isolated_trial, isolated_budget))
    }

    /// Runs `case` in a new worker, and returns it with its results if it fails again.
    fn reproduce_case(&self, case: Case) -> Result<Option<Example>> {
        let chunk = case.to_chunk(self.model_set.target.get_layout());
        let scoreboard = self.run_in_new_worker(&chunk)?;
        let Some(failing_row) = self.find_failing_row(&scoreboard, &chunk) else {
            return Ok(None);
        };
        let get_row_results = |row: usize| {
            let source_results = scoreboard.sources.iter().map(|source| &source.results);
            source_results
                .map(|results| (row < results.d.len()).then(|| results.get(row)))
                .collect()
        };
        let results = (0..case.rows.len()).map(get_row_results).collect();
        let last_source = scoreboard
            .sources
            .last()
            .expect("a scoreboard has a source");
        Ok(Some(Example {
            results,
            cycles: last_source.results.cycles.clone(),
            failing_row,
            fault: scoreboard.fault,
            is_reproducible: true,
            ..Example::new(case)
        }))
    }

    /// Returns an example with the one vector of `record`, and its results in the original run.
    fn create_unreproduced_example(&self, chunk: &Chunk, record: &MismatchRecord) -> Example {
        let mut results = record.results.clone();
        results.resize(self.model_set.sources.len(), None);
        let case = Case::from_chunk_range(chunk, record.index..record.index + 1);
        Example {
            results: vec![results],
            fault: record.fault.clone(),
            ..Example::new(case)
        }
    }

    /// Restores the results of the file and the golden model, which are lost if a worker dies, and
    /// clears the flags that are not compared.
    fn complete_results(&self, example: &mut Example) {
        let target = self.model_set.target;
        let chunk = example.case.to_chunk(target.get_layout());
        let mut golden_results = Results::default();
        GoldenModes::compute_chunk(target, true, &chunk, &mut golden_results);
        for (row, row_results) in example.results.iter_mut().enumerate() {
            for (result, compared) in row_results.iter_mut().zip(&self.model_set.sources) {
                let recorded = example.case.rows[row].recorded;
                *result = match compared.source {
                    // For an empty `d` cell, the scoreboard has the first model's result, which
                    // must not be reported as the file's.
                    ResultSource::File => recorded.and(result.or(recorded)),
                    ResultSource::Model(ModelKind::Golden) => {
                        result.or(Some(golden_results.get(row)))
                    }
                    ResultSource::Model(_) => *result,
                };
                if let Some(result) = result {
                    result.flags &= compared.flags;
                }
            }
        }
    }

    fn add_golden_trace(&self, example: &mut Example) {
        let target = self.model_set.target;
        let row = &example.case.rows[example.failing_row];
        // A trace adds each block of the vector once, so it would not explain an accumulator's sum
        // with a nonzero `total_beats`, which can repeat blocks.
        if row.timing.total_beats > 0 || !self.model_set.has_model(ModelKind::Golden) {
            return;
        }
        let mut batch = Batch::new(target.get_layout());
        batch.push(&row.vector);
        let mut golden = Golden::new(&target.modes[row.vector.mode]);
        golden.trace_additions(&batch, |_, trace| example.golden_trace.push(trace.clone()));
    }
}
