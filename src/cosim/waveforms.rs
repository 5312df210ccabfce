//! Records a waveform of the RTL for each example of a failure.

use dotcheck_core::batch::Results;
use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_hdl::Instrumentation;

use super::failure::{Example, Failure};
use super::model_set::ModelSet;
use crate::bench::Target;
use crate::model::{Backend, InstrumentationOutput, SupervisedModel, convert_vcd_to_fst};
use crate::worker::Supervisor;

const CYCLES_BEFORE_FAILURE: u32 = 100;
const CYCLES_AFTER_FAILURE: u32 = 12;
/// The number of power-up seeds that are tried to reproduce an example. A model with tracing has
/// more registers, so it derives a different state from the same seed.
const POWER_UP_ATTEMPT_COUNT: u32 = 16;

/// Sets the waveform of each example for which the RTL reported a cycle. Without an RTL model or
/// an example, it builds nothing.
pub(super) fn add_waveforms(
    model_set: &ModelSet,
    supervisor: &Supervisor,
    failures: &mut [Failure],
) -> Result<()> {
    let has_examples = failures.iter().any(|failure| !failure.examples.is_empty());
    let Some(rtl_build) = model_set.get_rtl_build().filter(|_| has_examples) else {
        return Ok(());
    };
    let target = model_set.target;
    let traced_build = rtl_build.build_instrumented(target, Instrumentation::Waveforms)?;
    let directory = tempfile::tempdir().with_path("a temporary directory")?;
    let examples = failures
        .iter_mut()
        .flat_map(|failure| &mut failure.examples);
    for (index, example) in examples.enumerate() {
        let Some(failure_cycle) = example.get_cycle(example.failing_row) else {
            continue;
        };
        let last_cycle = failure_cycle + CYCLES_AFTER_FAILURE;
        let vcd_path = directory.path().join(format!("{index}.vcd"));
        let backend = traced_build.to_instrumented_backend(InstrumentationOutput {
            file: vcd_path.clone(),
            from_cycle: failure_cycle.saturating_sub(CYCLES_BEFORE_FAILURE),
            to_cycle: last_cycle,
        });
        // The model flushes the file at every clock edge, so the file is complete even if the
        // worker dies.
        _ = supervisor.run_job(|| simulate_example(&backend, target, example))?;
        let Ok(vcd) = std::fs::read_to_string(&vcd_path) else {
            continue;
        };
        let fst = convert_vcd_to_fst(&vcd, last_cycle)
            .map_err(|error| Error::Tool(format!("cannot convert the waveform to FST: {error}")))?;
        example.waveform = Some(fst);
    }
    Ok(())
}

/// Runs `example` on a traced `backend` until a power-up seed reproduces the RTL's results and
/// fault. The waveform file contains the last attempt.
fn simulate_example(backend: &Backend, target: &Target, example: &Example) {
    let mut chunk = example.case.to_chunk(target.get_layout());
    let rtl_results = example
        .results
        .iter()
        .map_while(|row_results| *row_results.last()?);
    let expected_results: Vec<u64> = rtl_results.map(|result| result.bits).collect();
    let expected_fault_cycle = example.fault.as_ref().map(|fault| fault.cycle);
    let attempt_count = if chunk.schedule.power_up_seed == 0 {
        1
    } else {
        POWER_UP_ATTEMPT_COUNT
    };

    let mut model = SupervisedModel::new(backend, target, false);
    let mut results = Results::default();
    for _ in 0..attempt_count {
        let fault = model
            .evaluate_batch(&chunk.batch, &chunk.schedule, &mut results)
            .err();
        // The example's result may come from a repeated pass.
        for deviation in std::mem::take(&mut results.deviations) {
            if expected_results.get(deviation.index) == Some(&deviation.result.bits) {
                results.apply_deviation(deviation);
            }
        }
        if results.d == expected_results && fault.map(|fault| fault.cycle) == expected_fault_cycle {
            return;
        }
        chunk.schedule.power_up_seed = chunk.schedule.power_up_seed.wrapping_add(1);
    }
}
