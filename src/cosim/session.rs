//! Runs a chunk on every model of a set, within one worker process.

use std::borrow::Cow;

use dotcheck_core::batch::{Batch, Chunk, Results};

use super::internal_rng::{
    adapt_recorded_results, apply_impossible_deviations, infer_random_words,
};
use super::model_set::{EngineMode, ModelSet};
use super::partial_sums::PartialSumChecker;
use super::scoreboard::{Scoreboard, SourceResults};
use super::synthesis_mismatch::{find_rtl_failure, to_synthesis_mismatch};
use crate::model::{
    Engine, Fault, FaultKind, GateModel, Model, ModelKind, SupervisedGateModel, SupervisedModel,
};

/// The loaded models of a [`ModelSet`], and their results for the latest chunk.
pub(crate) struct ModelSession<'a> {
    pub model_set: &'a ModelSet<'a>,
    pub scoreboard: Scoreboard,
    /// One model for each backend of `model_set`.
    models: Vec<SupervisedModel<'a>>,
    gate_model: Option<SupervisedGateModel<'a>>,
    partial_sum_checker: Option<PartialSumChecker<'a>>,
}

impl ModelSet<'_> {
    /// Creates a session. Its models are loaded on first use, so it can be created before the
    /// worker that uses it is forked.
    pub fn open_session(&self) -> ModelSession<'_> {
        let model_sources = &self.sources[self.sources.len() - self.backends.len()..];
        let models = self
            .backends
            .iter()
            .zip(model_sources)
            .map(|(backend, source)| {
                SupervisedModel::new(backend, self.target, !source.flags.is_empty())
            });
        let sources = self.sources.iter().map(|compared| SourceResults {
            source: compared.source,
            compared_flags: compared.flags,
            results: Results::default(),
        });
        let gate_build = self.gates.as_deref();
        ModelSession {
            model_set: self,
            scoreboard: Scoreboard {
                sources: sources.collect(),
                fault: None,
            },
            models: models.collect(),
            gate_model: gate_build.map(|build| SupervisedGateModel::new(build, self.target)),
            partial_sum_checker: None,
        }
    }
}

fn get_rtl_results(scoreboard: &mut Scoreboard) -> &mut Results {
    &mut scoreboard
        .sources
        .last_mut()
        .expect("the RTL is the last source")
        .results
}

impl<'a> ModelSession<'a> {
    /// Runs `chunk` on every model, in the engine mode of the model set.
    pub fn evaluate_chunk(&mut self, chunk: &Chunk) -> &Scoreboard {
        self.evaluate_chunk_in_mode(self.model_set.engine_mode, chunk)
    }

    /// Runs `chunk` on every model. `engine_mode` selects the engine for the RTL.
    pub fn evaluate_chunk_in_mode(
        &mut self,
        engine_mode: EngineMode,
        chunk: &Chunk,
    ) -> &Scoreboard {
        if engine_mode == EngineMode::BitSliced {
            // The gate engine replaces the last model, which is the verilated RTL.
            self.run_models(chunk, self.models.len() - 1);
            self.run_gate_engine(|gate_model, results| {
                gate_model.evaluate_batch(&chunk.batch, &chunk.schedule, results)
            });
            return &self.scoreboard;
        }
        self.run_models(chunk, self.models.len());
        self.check_additional_results(chunk);
        if engine_mode == EngineMode::Lockstep {
            self.check_netlist_in_lockstep(chunk);
        }
        &self.scoreboard
    }

    /// Returns the gate engine, or `None` before its first use.
    pub fn get_gate_engine(&mut self) -> Option<&mut GateModel<'a>> {
        self.gate_model.as_mut()?.get_loaded_model()
    }

    /// Replaces the RTL's results and fault with those that `operation` gets from the gate engine.
    pub fn run_gate_engine(
        &mut self,
        operation: impl FnOnce(&mut GateModel<'a>, &mut Results) -> Result<(), Fault>,
    ) {
        let gate_model = self.gate_model.as_mut().expect("the RTL was synthesized");
        let results = get_rtl_results(&mut self.scoreboard);
        let status = gate_model.run_operation(|gate_model| operation(gate_model, results));
        let other_fault = self
            .scoreboard
            .fault
            .take()
            .filter(|fault| fault.model != ModelKind::Rtl);
        self.scoreboard.fault = other_fault.or(status.err());
    }

    /// Runs the netlist on the `chunk` that Verilator has just run. The scoreboard retains
    /// Verilator's results, and gets a fault if only one of the engines fails.
    pub(super) fn check_netlist_in_lockstep(&mut self, chunk: &Chunk) {
        // A netlist has no assertions and no `$finish`, so it cannot reproduce such a fault.
        if self
            .scoreboard
            .fault
            .as_ref()
            .is_some_and(|fault| fault.kind == FaultKind::Stopped)
        {
            return;
        }
        let verilator_scoreboard = self.scoreboard.clone();
        self.run_gate_engine(|gate_model, results| gate_model.evaluate_in_lockstep(chunk, results));
        self.check_additional_results(chunk);
        let gate_scoreboard = std::mem::replace(&mut self.scoreboard, verilator_scoreboard);

        let target = self.model_set.target;
        let verilator_failure = find_rtl_failure(target, &self.scoreboard, chunk);
        let gate_failure = find_rtl_failure(target, &gate_scoreboard, chunk);
        self.scoreboard.fault = Some(match (verilator_failure, gate_failure) {
            (Some(fault), None) => to_synthesis_mismatch(fault, Engine::Verilator),
            (None, Some(fault)) => to_synthesis_mismatch(fault, Engine::Gates),
            _ => return,
        });
    }

    /// Runs `chunk` on the first `model_count` models, and copies any recorded results.
    fn run_models(&mut self, chunk: &Chunk, model_count: usize) {
        let target = self.model_set.target;
        self.scoreboard.fault = None;
        if let Some(recorded) = &chunk.recorded {
            self.scoreboard.sources[0].results.clone_from(recorded);
        }
        let mut batch = Cow::Borrowed(&chunk.batch);
        let mut remaining_count = model_count;
        // RTL with an internal random generator runs first. The other sources then get random words
        // that explain its results.
        let includes_rtl =
            model_count == self.models.len() && self.model_set.has_model(ModelKind::Rtl);
        if includes_rtl && target.has_internal_rng() {
            remaining_count -= 1;
            self.run_model(remaining_count, &batch, chunk);
            let rtl_results = get_rtl_results(&mut self.scoreboard);
            apply_impossible_deviations(target, &batch, rtl_results);
            infer_random_words(target, batch.to_mut(), &rtl_results.d);
            if chunk.recorded.is_some() {
                let recorded = &mut self.scoreboard.sources[0].results;
                adapt_recorded_results(target, &chunk.batch, &batch, recorded);
            }
        }
        for model_index in 0..remaining_count {
            self.run_model(model_index, &batch, chunk);
        }
        self.fill_unrecorded_rows(chunk);
    }

    /// Runs one model on `batch` with the schedule of `chunk`. The scoreboard retains the first fault.
    fn run_model(&mut self, model_index: usize, batch: &Batch, chunk: &Chunk) {
        let source_index = self.scoreboard.sources.len() - self.models.len() + model_index;
        let results = &mut self.scoreboard.sources[source_index].results;
        results.resize(0);
        let status = self.models[model_index].evaluate_batch(batch, &chunk.schedule, results);
        self.scoreboard.fault = self.scoreboard.fault.take().or(status.err());
    }

    /// Completes each row for which a vector file has no result. The value is copied from the first
    /// model, and the flags from the first model that provides flags.
    fn fill_unrecorded_rows(&mut self, chunk: &Chunk) {
        let Some((file, models)) = self.scoreboard.sources.split_first_mut() else {
            return;
        };
        for &index in &chunk.unrecorded_rows {
            let mut finished_models = models.iter().filter(|model| index < model.results.d.len());
            if let Some(model) = finished_models.clone().next() {
                file.results.d[index] = model.results.d[index];
            }
            if let Some(model) = finished_models.find(|model| !model.compared_flags.is_empty()) {
                file.results.flags[index] = model.results.flags[index];
            }
        }
    }

    /// Checks the RTL's results for repeated passes, and its partial sums.
    fn check_additional_results(&mut self, chunk: &Chunk) {
        let target = self.model_set.target;
        let scoreboard = &mut self.scoreboard;
        scoreboard.apply_deviations(&target.modes, &chunk.batch);
        let has_partial_sums = !get_rtl_results(scoreboard).partial_sums.is_empty();
        // The random words of an internal generator are inferred only for the final results.
        let can_compare = has_partial_sums
            && self.model_set.has_model(ModelKind::Golden)
            && !target.has_internal_rng();
        // A wrong final result takes priority: its report is clearer, and it does not end the run.
        if !can_compare
            || scoreboard
                .find_failures(&target.modes, &chunk.batch)
                .next()
                .is_some()
        {
            return;
        }
        let checker = self
            .partial_sum_checker
            .get_or_insert_with(|| PartialSumChecker::new(&target.modes));
        scoreboard.fault = checker
            .check_sums(&chunk.batch, get_rtl_results(scoreboard))
            .err();
    }
}
