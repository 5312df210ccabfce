//! Cross-checks the gate engine with Verilator, which runs a sample of the chunks and every chunk
//! that fails. A verdict therefore never depends on the gate engine alone.

use dotcheck_core::batch::Chunk;

use super::model_set::EngineMode;
use super::session::ModelSession;
use super::synthesis_mismatch::{find_rtl_failure, to_synthesis_mismatch};
use crate::model::{Engine, Fault};

/// Verilator runs this many chunks at the start of a run. With chunks of 16,384 vectors, that is
/// the smallest count that covers 200,000 vectors.
const INITIAL_CHUNK_COUNT: u64 = 13;
/// After the initial chunks, Verilator runs one chunk in this many.
const SAMPLE_INTERVAL: u64 = 512;
/// The number of power-up seeds that are tried to reproduce a failure. More than one is needed
/// because the engines derive different states from the same seed.
const POWER_UP_ATTEMPT_COUNT: u32 = 64;

/// Evaluates `chunk`, and leaves the results in the scoreboard of `session`. `chunk_index` is the
/// index of a generated chunk in its run, or `None` for a chunk from a file.
///
/// If a failure is reproducible only on a subset of the vectors, that subset is returned, and the
/// scoreboard refers to it instead of `chunk`.
pub(super) fn evaluate_with_cross_check(
    session: &mut ModelSession,
    chunk: &Chunk,
    chunk_index: Option<u64>,
) -> Option<Chunk> {
    if session.model_set.gates.is_none() {
        session.evaluate_chunk_in_mode(EngineMode::Verilator, chunk);
        return None;
    }
    let Some(chunk_index) = chunk_index else {
        session.evaluate_chunk_in_mode(EngineMode::Lockstep, chunk);
        return None;
    };
    let gate_failure = run_and_find_failure(session, EngineMode::BitSliced, chunk);
    let is_sampled = chunk_index < INITIAL_CHUNK_COUNT
        || chunk_index.is_multiple_of(SAMPLE_INTERVAL)
        || chunk.schedule.has_long_timing();
    if gate_failure.is_none() && !is_sampled {
        return None;
    }
    let verilator_failure = run_and_find_failure(session, EngineMode::Verilator, chunk);
    match (gate_failure, verilator_failure) {
        (Some(fault), None) => reproduce_gate_failure(session, chunk, fault),
        (None, Some(_)) => {
            // Only Verilator failed. The failure may need a longer sequence of vectors than any
            // netlist instance received, so one instance now runs the entire chunk.
            session.check_netlist_in_lockstep(chunk);
            None
        }
        _ => None,
    }
}

fn run_and_find_failure(
    session: &mut ModelSession,
    engine_mode: EngineMode,
    chunk: &Chunk,
) -> Option<Fault> {
    let target = session.model_set.target;
    find_rtl_failure(
        target,
        session.evaluate_chunk_in_mode(engine_mode, chunk),
        chunk,
    )
}

/// Investigates a `fault` that the gate engine shows on `chunk` and Verilator does not.
///
/// The fault may depend on the vector sequence or the power-up state of one netlist instance. If
/// that instance's vectors reproduce a failure, they are returned. Otherwise, the fault is recorded
/// as a synthesis mismatch.
fn reproduce_gate_failure(
    session: &mut ModelSession,
    chunk: &Chunk,
    fault: Fault,
) -> Option<Chunk> {
    let gate_model = session.get_gate_engine()?;
    let mut instance_chunk = gate_model.extract_instance_chunk(chunk, fault.vector_index);
    for engine_mode in [EngineMode::Verilator, EngineMode::Lockstep] {
        for attempt in 0..POWER_UP_ATTEMPT_COUNT {
            let power_up_seed = chunk.schedule.power_up_seed.wrapping_add(attempt);
            instance_chunk.schedule.power_up_seed = power_up_seed;
            if run_and_find_failure(session, engine_mode, &instance_chunk).is_some() {
                return Some(instance_chunk);
            }
        }
    }
    session.evaluate_chunk_in_mode(EngineMode::Verilator, chunk);
    session.scoreboard.fault = Some(to_synthesis_mismatch(fault, Engine::Gates));
    None
}
