//! Runs stimulus on mutants until each one is caught.
//!
//! A compiled netlist contains many faults, each of which is enabled by its own extra input, called
//! a switch. The first chunk catches most mutants, so that chunk runs once, with a different switch
//! enabled in each netlist instance. Each remaining mutant then runs on all instances, as a design
//! does with `--engine gates`.

use std::ops::ControlFlow;
use std::rc::Rc;

use dotcheck_core::batch::Chunk;
use dotcheck_core::error::{Error, Result};
use dotcheck_core::stimulus::{ChunkId, Stimulus};
use serde::{Deserialize, Serialize};

use super::injection::{FaultInjectionNetlist, MUTANTS_PER_PASS, Mutation};
use crate::bench::Target;
use crate::cosim::{EngineMode, ModelSession, ModelSet, Scoreboard};
use crate::model::Model;
use crate::options::Options;

/// Runs the mutants of one design.
pub(super) struct MutationRunner<'a> {
    pub model_set: &'a ModelSet<'a>,
    pub netlist: &'a FaultInjectionNetlist,
    pub options: &'a Options,
    /// The maximum number of vectors for each mutant.
    pub vector_count: u64,
}

/// Vectors on which a mutant is expected to fail.
#[derive(Serialize, Deserialize)]
pub(super) struct Witness {
    /// The index of the mutant in the list of mutations.
    pub mutant_index: usize,
    pub chunk: Chunk,
}

/// How mutants are assigned to the instances of the netlist.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Strategy {
    /// Each instance runs the entire chunk with a different mutant.
    Parallel,
    /// Each mutant runs in turn, with the chunk distributed over all instances.
    Sequential,
}

#[derive(Serialize, Deserialize)]
struct MutationJob {
    chunk_id: ChunkId,
    strategy: Strategy,
    /// For each mutant that is not yet caught, the index of the switch input that enables it.
    switches: Vec<usize>,
}

/// The first failure of a mutant in a chunk.
#[derive(Serialize, Deserialize)]
struct Catch {
    switch: usize,
    vector_index: usize,
}

/// Returns the index of the first vector of `chunk` that fails according to `scoreboard`.
fn find_first_failure(target: &Target, scoreboard: &Scoreboard, chunk: &Chunk) -> Option<usize> {
    let first_failure = scoreboard.find_failures(&target.modes, &chunk.batch).next();
    first_failure.map(|failure| failure.index)
}

/// Runs `chunk` on all models without a mutation, and returns whether it passes.
fn check_unmutated_design(session: &mut ModelSession, chunk: &Chunk) -> bool {
    if let Some(gate_model) = session.get_gate_engine() {
        gate_model.select_mutation(None);
    }
    let target = session.model_set.target;
    let scoreboard = session.evaluate_chunk_in_mode(EngineMode::BitSliced, chunk);
    find_first_failure(target, scoreboard, chunk).is_none()
}

/// Runs one mutant, and returns the index of its first failing vector. The session must already
/// have the results of the other models for `chunk`.
fn run_mutant(session: &mut ModelSession, chunk: &Chunk, switch: usize) -> Option<usize> {
    session.run_gate_engine(|gate_model, results| {
        gate_model.select_mutation(Some(switch));
        gate_model.evaluate_batch(&chunk.batch, &chunk.schedule, results)
    });
    find_first_failure(session.model_set.target, &session.scoreboard, chunk)
}

/// Returns the mutants that fail on `chunk`, or `None` if the unmutated design fails on it.
fn run_job(session: &mut ModelSession, chunk: &Chunk, job: &MutationJob) -> Option<Vec<Catch>> {
    if !check_unmutated_design(session, chunk) {
        return None;
    }
    if job.strategy == Strategy::Sequential {
        let catches = job.switches.iter().filter_map(|&switch| {
            Some(Catch {
                switch,
                vector_index: run_mutant(session, chunk, switch)?,
            })
        });
        return Some(catches.collect());
    }
    let target = session.model_set.target;
    let mut mutant_scoreboard = session.scoreboard.clone();
    let mut catches = Vec::new();
    session.run_gate_engine(|gate_model, unmutated_results| {
        gate_model.run_all_mutants(chunk, unmutated_results, |switch, mutant_results| {
            let rtl = mutant_scoreboard
                .sources
                .last_mut()
                .expect("the RTL is the last source");
            rtl.results.clone_from(mutant_results);
            if let Some(vector_index) = find_first_failure(target, &mutant_scoreboard, chunk) {
                catches.push(Catch {
                    switch,
                    vector_index,
                });
            }
        })
    });
    // One instance ran without a mutation, and the session has its results.
    find_first_failure(target, &session.scoreboard, chunk)
        .is_none()
        .then_some(catches)
}

impl MutationRunner<'_> {
    /// Returns, for each mutation, the number of vectors after which `stimulus` caught it.
    pub fn find_catch_vector_counts(
        &self,
        mutations: &[Mutation],
        stimulus: &Stimulus,
    ) -> Result<Vec<Option<u64>>> {
        let mut catch_vector_counts = vec![None; mutations.len()];
        for strategy in [Strategy::Parallel, Strategy::Sequential] {
            for group in list_uncaught_mutants(&catch_vector_counts).chunks(MUTANTS_PER_PASS) {
                if self.options.is_stopped() {
                    break;
                }
                let model_set = self.build_mutants(group.iter().map(|&index| mutations[index]))?;
                let group_vector_counts =
                    self.run_group(&model_set, group.len(), strategy, stimulus)?;
                for (&index, catch_vector_count) in group.iter().zip(group_vector_counts) {
                    catch_vector_counts[index] = catch_vector_count;
                }
            }
        }
        Ok(catch_vector_counts)
    }

    /// Returns the witnesses that pass without their mutation and fail with it. Each gets the
    /// results of the reference model as its recorded results.
    pub fn confirm_witnesses(
        &self,
        mutations: &[Mutation],
        witnesses: &[Witness],
    ) -> Result<Vec<Witness>> {
        let mut confirmed_witnesses = Vec::new();
        for group in witnesses.chunks(MUTANTS_PER_PASS) {
            let group_mutations = group.iter().map(|witness| mutations[witness.mutant_index]);
            let model_set = self.build_mutants(group_mutations)?;
            let mut session = model_set.open_session();
            let confirm_group = || {
                let mut confirmed = Vec::new();
                for (
                    switch,
                    Witness {
                        mutant_index,
                        chunk,
                    },
                ) in group.iter().enumerate()
                {
                    if check_unmutated_design(&mut session, chunk)
                        && run_mutant(&mut session, chunk, switch).is_some()
                    {
                        let recorded = Some(session.scoreboard.sources[0].results.clone());
                        let chunk = Chunk {
                            recorded,
                            ..chunk.clone()
                        };
                        confirmed.push(Witness {
                            mutant_index: *mutant_index,
                            chunk,
                        });
                    }
                }
                confirmed
            };
            let output = self.options.create_supervisor().run_job(confirm_group)?;
            confirmed_witnesses.extend(output.map_err(|_| self.create_unmutated_failure_error())?);
        }
        Ok(confirmed_witnesses)
    }

    /// Returns the models with a netlist that has one switch for each of the `mutations`.
    fn build_mutants(&self, mutations: impl Iterator<Item = Mutation>) -> Result<ModelSet<'_>> {
        let gate_build = self.netlist.build_mutants(mutations)?;
        Ok(ModelSet {
            gates: Some(Rc::new(gate_build)),
            ..self.model_set.clone()
        })
    }

    /// Returns, for each of the `switch_count` mutants in `model_set`, the number of vectors after
    /// which it was caught.
    fn run_group(
        &self,
        model_set: &ModelSet,
        switch_count: usize,
        strategy: Strategy,
        stimulus: &Stimulus,
    ) -> Result<Vec<Option<u64>>> {
        let mut catch_vector_counts = vec![None; switch_count];
        let max_chunk_count = if strategy == Strategy::Parallel {
            1
        } else {
            usize::MAX
        };
        let mut chunk_ids = stimulus
            .list_chunks(self.vector_count)
            .take(max_chunk_count)
            .peekable();
        // Caught mutants are removed after each round. Each round has twice as many chunks as the
        // previous one, because later chunks catch fewer mutants.
        let mut chunks_per_round = 1;
        while chunk_ids.peek().is_some() && !self.options.is_stopped() {
            let switches = list_uncaught_mutants(&catch_vector_counts);
            if switches.is_empty() {
                break;
            }
            let create_job = |chunk_id| MutationJob {
                chunk_id,
                strategy,
                switches: switches.clone(),
            };
            let jobs = chunk_ids.by_ref().take(chunks_per_round).map(create_job);
            self.run_round(model_set, stimulus, jobs, &mut catch_vector_counts)?;
            chunks_per_round *= 2;
        }
        Ok(catch_vector_counts)
    }

    /// Runs `jobs`, and records the first catch of each switch in `catch_vector_counts`.
    fn run_round(
        &self,
        model_set: &ModelSet,
        stimulus: &Stimulus,
        jobs: impl Iterator<Item = MutationJob>,
        catch_vector_counts: &mut [Option<u64>],
    ) -> Result<()> {
        let mut session = model_set.open_session();
        let run_in_worker =
            |job: MutationJob| run_job(&mut session, &stimulus.generate_chunk(job.chunk_id), &job);
        let chunk_len = stimulus.get_layout().get_chunk_len() as u64;
        self.options
            .create_supervisor()
            .run_jobs(jobs.map(Ok), run_in_worker, |job, output| {
                let Ok(Some(catches)) = output else {
                    return Err(self.create_unmutated_failure_error());
                };
                let chunk_start = job.chunk_id.index * chunk_len;
                for Catch {
                    switch,
                    vector_index,
                } in catches
                {
                    catch_vector_counts[switch]
                        .get_or_insert(chunk_start + vector_index as u64 + 1);
                }
                let name = &model_set.target.name;
                (self.options.progress)(name, "running mutants", chunk_start, self.vector_count);
                Ok(ControlFlow::Continue(()))
            })
    }

    fn create_unmutated_failure_error(&self) -> Error {
        Error::Input(format!(
            "{}: the design fails without a mutation; `dotcheck run --engine gates` shows the \
             failure",
            self.model_set.target.name
        ))
    }
}

/// Returns the indexes of the mutants that have not been caught.
fn list_uncaught_mutants(catch_vector_counts: &[Option<u64>]) -> Vec<usize> {
    (0..catch_vector_counts.len())
        .filter(|&index| catch_vector_counts[index].is_none())
        .collect()
}
