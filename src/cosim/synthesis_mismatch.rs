//! Describes a failure of the RTL that only one of the two engines shows.

use dotcheck_core::batch::Chunk;

use super::failure_class::ResultSource;
use super::scoreboard::{Mismatch, Scoreboard};
use crate::bench::Target;
use crate::model::{Engine, Fault, FaultKind, ModelKind};
use crate::vector_file::format_hex;

/// Returns the first failure in `scoreboard` for which the RTL may be responsible. A wrong result is
/// returned as a fault that describes it.
pub(super) fn find_rtl_failure(
    target: &Target,
    scoreboard: &Scoreboard,
    chunk: &Chunk,
) -> Option<Fault> {
    let involves_rtl = |mismatch: &Mismatch| {
        mismatch
            .class
            .outlier
            .is_none_or(|source| source == ResultSource::Model(ModelKind::Rtl))
    };
    let mut mismatches = scoreboard.find_mismatches(&target.modes, &chunk.batch);
    let Some(Mismatch { index, .. }) = mismatches.find(involves_rtl) else {
        return scoreboard
            .fault
            .clone()
            .filter(|fault| fault.model == ModelKind::Rtl);
    };
    let rtl_results = &scoreboard.sources.last()?.results;
    let width = target.modes[chunk.batch.get_mode(index)]
        .acc_format
        .get_width();
    let mut cause = format!("d is {}", format_hex(rtl_results.d[index], width));
    if !rtl_results.flags[index].is_empty() {
        cause += &format!(" ({})", rtl_results.flags[index]);
    }
    Some(Fault {
        model: ModelKind::Rtl,
        kind: FaultKind::SynthesisMismatch,
        cause,
        vector_index: index,
        cycle: rtl_results.cycles.get(index).copied(),
    })
}

/// Converts a `fault` that only `failing_engine` shows to a synthesis mismatch.
pub(super) fn to_synthesis_mismatch(fault: Fault, failing_engine: Engine) -> Fault {
    let prefix = match failing_engine {
        Engine::Verilator => "the netlist is right, but in the simulation",
        Engine::Gates => "the simulation is right, but in the netlist",
    };
    let cause = format!("{prefix} {}", fault.cause);
    Fault {
        kind: FaultKind::SynthesisMismatch,
        cause,
        ..fault
    }
}
