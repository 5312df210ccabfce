//! Simulates Izhikevich's regular-spiking neuron under a constant current, by the midpoint method.

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, Format, NumberFormat, Round};

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::RunStatistics;

const TIME_STEP_MS: f64 = 0.1;
const INPUT_CURRENT: f64 = 4.775;
// These are the parameters a, b, c and d of the model.
const RECOVERY_RATE: f64 = 0.02;
const RECOVERY_SENSITIVITY: f64 = 0.2;
const RESET_POTENTIAL_MV: f64 = -65.0;
const RECOVERY_INCREMENT: f64 = 8.0;

const INITIAL_POTENTIAL_MV: f64 = -75.0;
const SPIKE_THRESHOLD_MV: f64 = 30.0;
/// The simulation stops after this many steps without a spike, which is ten times the usual
/// interval between spikes.
const MAX_STEPS_BETWEEN_SPIKES: usize = 10_000;

const MAX_SPIKE_COUNT: usize = 10_000;
const DEFAULT_SPIKE_COUNT: usize = 100;
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["s16.15", "fp32"],
    modes: &[Round::Rne, Round::Rdn, Round::SrC],
    run_count: 6,
};

#[derive(Clone, Copy)]
struct NeuronState {
    /// The membrane potential `v`, in mV.
    potential: f64,
    /// The recovery variable `u`.
    recovery: f64,
}

/// Advances `start` by `time_ms`, with the derivatives evaluated at `slope_state`.
///
/// The equations are `v' = (0.04 v + 5) v + 140 + I - u` and `u' = a (b v - u)`. Every operation is
/// rounded. The constants are not rounded, as if they were stored in a wider format.
fn advance_state(
    arithmetic: &mut Arithmetic,
    start: NeuronState,
    slope_state: NeuronState,
    time_ms: f64,
) -> NeuronState {
    let NeuronState {
        potential,
        recovery,
    } = slope_state;
    let mut potential_change = arithmetic.mul(0.04, potential);
    potential_change = arithmetic.add(potential_change, 5.0);
    potential_change = arithmetic.mul(potential_change, potential);
    potential_change = arithmetic.add(potential_change, 140.0 + INPUT_CURRENT);
    potential_change = arithmetic.sub(potential_change, recovery);
    potential_change = arithmetic.mul(time_ms, potential_change);
    let mut recovery_change = arithmetic.mul(RECOVERY_SENSITIVITY, potential);
    recovery_change = arithmetic.sub(recovery_change, recovery);
    recovery_change = arithmetic.mul(time_ms * RECOVERY_RATE, recovery_change);
    NeuronState {
        potential: arithmetic.add(start.potential, potential_change),
        recovery: arithmetic.add(start.recovery, recovery_change),
    }
}

/// Returns the time step of each of the first `max_spike_count` spikes.
fn simulate_spikes(arithmetic: &mut Arithmetic, max_spike_count: usize) -> Vec<usize> {
    let mut state = NeuronState {
        potential: arithmetic.round(INITIAL_POTENTIAL_MV),
        recovery: 0.0,
    };
    let mut spike_steps = Vec::new();
    let mut step = 0;
    while spike_steps.len() < max_spike_count
        && step < spike_steps.last().unwrap_or(&0) + MAX_STEPS_BETWEEN_SPIKES
    {
        step += 1;
        let midpoint = advance_state(arithmetic, state, state, TIME_STEP_MS / 2.0);
        state = advance_state(arithmetic, state, midpoint, TIME_STEP_MS);
        if state.potential >= SPIKE_THRESHOLD_MV {
            state.potential = arithmetic.round(RESET_POTENTIAL_MV);
            state.recovery = arithmetic.add(state.recovery, RECOVERY_INCREMENT);
            spike_steps.push(step);
        }
    }
    spike_steps
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "The lag of a neuron's spikes behind those in fp64",
        &["arithmetic", "spike", "runs_that_reach_it", "lag_ms", "sd"],
        PlotAxis::with_linear_scale("spike"),
        PlotAxis::with_linear_scale("lag in ms"),
    );
    let listed_spike_numbers = setup.list_sizes(&[DEFAULT_SPIKE_COUNT], MAX_SPIKE_COUNT)?;
    let spike_count = listed_spike_numbers[listed_spike_numbers.len() - 1];
    let mut fp64 = create_nearest_arithmetic(NumberFormat::Float(Format::FP64));
    let reference_steps = simulate_spikes(&mut fp64, spike_count);
    for config in setup.list_configs(&DEFAULTS)? {
        let name = config.get_label();
        let runs = config.collect_runs(|arithmetic| simulate_spikes(arithmetic, spike_count));
        for (spike_index, &reference_step) in reference_steps.iter().enumerate() {
            let spike_number = spike_index + 1;
            let steps = runs
                .iter()
                .filter_map(|spike_steps| spike_steps.get(spike_index));
            let lags_ms = Vec::from_iter(
                steps.map(|&step| (step as f64 - reference_step as f64) * TIME_STEP_MS),
            );
            let spiking_run_count = lags_ms.len();
            let lag = (spiking_run_count > 0).then(|| RunStatistics::from_samples(lags_ms));
            let point = lag.map(|lag| Point {
                x: spike_number as f64,
                y: lag.mean,
            });
            report.add_points(&name, CurveStyle::Line, point);
            if listed_spike_numbers.contains(&spike_number) {
                report.add_row(
                    [
                        name.as_str().into(),
                        spike_number.into(),
                        spiking_run_count.into(),
                    ],
                    lag.into_iter()
                        .flat_map(|lag| [lag.mean, lag.standard_deviation]),
                );
            }
        }
    }
    Ok(report)
}
