//! Samples faults, runs the stimulus on the mutants, and passes the survivors to the SAT solver. A
//! mutant is the netlist with one injected fault. It is caught if it fails on a vector, and
//! otherwise it is a survivor.

use std::ops::ControlFlow;

use dotcheck_core::batch::Chunk;
use dotcheck_core::error::{Error, Result, bail};
use dotcheck_core::stats::Verdict;
use dotcheck_core::stimulus::{Generator, Stimulus};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::injection::{FaultInjectionNetlist, Mutation, Proof};
use super::outcome::{Mutant, MutantStatus, MutationOutcome, MutationScore};
use super::runner::{MutationRunner, Witness};
use crate::bench::Target;
use crate::cosim::{PreparedTarget, Scope, get_vector_count};
use crate::model::{Backend, Engine, Fault, ModelKind};
use crate::options::Options;

/// The options of a mutation analysis.
#[derive(Clone, Debug)]
pub struct MutationOptions {
    /// The number of faults to sample from all possible faults.
    pub mutant_count: usize,
    /// The processor time for each SAT query, in seconds.
    pub solver_seconds: u64,
    /// The minimum [`MutationScore::score`] for a pass, from 0 to 1.
    pub min_score: f64,
}

impl Default for MutationOptions {
    fn default() -> Self {
        Self {
            mutant_count: 2000,
            solver_seconds: 3,
            min_score: 0.0,
        }
    }
}

/// Injects faults into the netlist of `target`, and runs the stimulus of `options` on each mutant.
pub fn run_mutation_analysis(
    target: &Target,
    mutation_options: &MutationOptions,
    options: &Options,
) -> Result<MutationOutcome> {
    let name = &target.name;
    if Backend::check_exists(target, ModelKind::Rtl).is_err() {
        bail!("{name}: there is no RTL to mutate");
    }
    // The mutants run on the gate engine, so the options must be valid for that engine.
    let gate_options = Options {
        engine: Engine::Gates,
        ..options.clone()
    };
    let vector_count = get_vector_count(target, &gate_options)?;
    let prepared = PreparedTarget::new(
        target,
        Options {
            engine: Engine::Verilator,
            ..gate_options
        },
    )?;
    // Check the entire stimulus first, because all mutants may be caught before the vector on which
    // the unmutated design fails.
    let Some(scope) = prepared.check_agreement(vector_count)? else {
        bail!("{name}: the design fails without a mutation; `dotcheck run` shows the failure");
    };
    let netlist = FaultInjectionNetlist::new(target)?;
    let runner = MutationRunner {
        model_set: &prepared.model_set,
        netlist: &netlist,
        options,
        vector_count,
    };
    score_stimulus(&runner, mutation_options, scope)
}

fn score_stimulus(
    runner: &MutationRunner,
    mutation_options: &MutationOptions,
    scope: Scope,
) -> Result<MutationOutcome> {
    let &MutationRunner {
        model_set,
        netlist,
        options,
        vector_count,
    } = runner;
    let target = model_set.target;
    let possible_mutations = netlist.list_mutations();
    let mutations = sample_mutations(
        &possible_mutations,
        mutation_options.mutant_count,
        options.seed,
    );
    if mutations.is_empty() {
        bail!(
            "{}: there is nothing to score: the netlist has {} possible faults, and {} mutants \
             were requested",
            target.name,
            possible_mutations.len(),
            mutation_options.mutant_count
        );
    }

    let generator = options.stimulus.unwrap_or_default();
    let stimulus = Stimulus::new(target, generator, options.seed)?;
    let catch_vector_counts = runner.find_catch_vector_counts(&mutations, &stimulus)?;
    let statuses = classify_mutants(
        runner,
        &mutations,
        &catch_vector_counts,
        mutation_options.solver_seconds,
    )?;
    let mut scored_mutations = Vec::new();
    let mut details = Vec::new();
    for (&mutation, status) in mutations.iter().zip(statuses) {
        if !matches!(status, MutantStatus::Equivalent) {
            scored_mutations.push(mutation);
        }
        let location = netlist.get_source_location(mutation).into();
        details.push(Mutant {
            location,
            fault: netlist.describe_mutation(mutation),
            status,
        });
    }
    let uniform_stimulus = Stimulus::new(target, Generator::Bits, options.seed)?;
    let uniform_vector_counts =
        runner.find_catch_vector_counts(&scored_mutations, &uniform_stimulus)?;

    let scored_count = scored_mutations.len();
    let score = MutationScore::new(generator, &catch_vector_counts, scored_count, vector_count);
    // If every mutant is proved equivalent, none is scored, so the score is meaningless.
    let verdict = if options.is_stopped() || scored_count == 0 {
        Verdict::Inconclusive
    } else if score.score < mutation_options.min_score {
        Verdict::Fail
    } else {
        Verdict::Pass
    };
    Ok(MutationOutcome {
        verdict,
        target: target.clone(),
        seed: options.seed,
        gate_count: netlist.get_gate_count(),
        fault_count: possible_mutations.len(),
        mutant_count: mutations.len(),
        equivalent_count: mutations.len() - scored_count,
        survivor_count: scored_count - score.caught_count,
        score,
        uniform_score: MutationScore::new(
            Generator::Bits,
            &uniform_vector_counts,
            scored_count,
            vector_count,
        ),
        details,
        scope,
    })
}

/// Returns a uniform sample of at most `max_count` of the `mutations`, in their original order.
fn sample_mutations(mutations: &[Mutation], max_count: usize, seed: u64) -> Vec<Mutation> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let count = max_count.min(mutations.len());
    let mut indexes = rand::seq::index::sample(&mut rng, mutations.len(), count).into_vec();
    indexes.sort_unstable();
    indexes.into_iter().map(|index| mutations[index]).collect()
}

/// Returns the status of each mutant. The solver examines each mutant that the stimulus did not
/// catch. The solver may return a witness, which is a set of vectors that should catch the mutant.
/// A witness is accepted only if the mutant fails on it in simulation.
fn classify_mutants(
    runner: &MutationRunner,
    mutations: &[Mutation],
    catch_vector_counts: &[Option<u64>],
    solver_seconds: u64,
) -> Result<Vec<MutantStatus>> {
    let target = runner.model_set.target;
    let mut statuses = Vec::new();
    let mut survivor_indexes = Vec::new();
    for (index, &catch_vector_count) in catch_vector_counts.iter().enumerate() {
        if let Some(vector_count) = catch_vector_count {
            statuses.push(MutantStatus::Caught { vector_count });
        } else {
            statuses.push(MutantStatus::Undecided);
            survivor_indexes.push(index);
        }
    }

    let run_solver = |index: usize| {
        let proof = runner
            .netlist
            .prove_equivalence(target, mutations[index], solver_seconds);
        proof.map_err(|error| error.to_string())
    };
    let mut witnesses = Vec::new();
    let mut completed_count = 0;
    let survivor_count = survivor_indexes.len() as u64;
    let jobs = survivor_indexes.into_iter().map(Ok);
    runner
        .options
        .create_supervisor()
        .run_jobs(jobs, run_solver, |mutant_index, proof| {
            let proof = proof
                .map_err(|failure| Fault::from(failure).cause)
                .flatten();
            match proof.map_err(Error::Tool)? {
                Proof::Equivalent => statuses[mutant_index] = MutantStatus::Equivalent,
                Proof::Witness(batch) => {
                    let chunk = Chunk {
                        batch: *batch,
                        ..Chunk::new(target.get_layout())
                    };
                    witnesses.push(Witness {
                        mutant_index,
                        chunk,
                    });
                }
                Proof::Undecided => {}
            }
            completed_count += 1;
            (runner.options.progress)(&target.name, "proving", completed_count, survivor_count);
            Ok(ControlFlow::Continue(()))
        })?;
    for witness in runner.confirm_witnesses(mutations, &witnesses)? {
        statuses[witness.mutant_index] = MutantStatus::Witnessed(Box::new(witness.chunk));
    }
    Ok(statuses)
}
