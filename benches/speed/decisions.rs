//! Counts the false alarms and the detections of the statistical test. It takes a few CPU-minutes.

use std::ops::Range;

use dotcheck::cosim::{Experiment, Options, Subject};
use dotcheck::stats::Verdict;

const FALSE_ALARM_TRIAL_COUNT: u64 = 2500;
const DETECTION_TRIAL_COUNT: u64 = 40;
/// The sample count of the first run. A failing test is run again with four times as many samples,
/// so a detection uses 4,000 + 16,000 samples.
const DETECTION_SAMPLE_COUNT: u64 = 4000;

#[derive(Default)]
struct TrialCounts {
    failure_count: u64,
    second_run_count: u64,
}

/// Tests the kernel `actual` against the kernel `reference` once for each of `seeds`.
fn run_trials(actual: &str, reference: &str, sample_count: u64, seeds: Range<u64>) -> TrialCounts {
    let experiment = Experiment {
        against: Some(reference.parse().unwrap()),
        samples: Some(sample_count),
        ..Experiment::of(Subject::Kernel(actual.parse().unwrap()))
    };
    let mut options = Options {
        jobs: 1,
        ..Options::default()
    };
    let mut counts = TrialCounts::default();
    for seed in seeds {
        options.seed = seed;
        let report = experiment.run(&options).unwrap().judgement;
        counts.failure_count += u64::from(report.verdict == Verdict::Fail);
        counts.second_run_count +=
            u64::from(report.last_run.measured.to_signature().sample_count > sample_count);
    }
    counts
}

fn format_simd_sum(simd_width: u32) -> String {
    format!("simd-sum:len=64,simd={simd_width}")
}

fn format_block_adder(extra_bits: u32) -> String {
    format!("fixed-float:addends=16,extra_bits={extra_bits}")
}

fn print_false_alarms() {
    let kernels = [
        &format_block_adder(2),
        "simd-sum:len=16,simd=4",
        "a100-bf16-fp32",
        "dot:len=8",
    ];
    for (index, kernel) in (0..).zip(kernels) {
        let first_seed = FALSE_ALARM_TRIAL_COUNT * index;
        let counts = run_trials(
            kernel,
            kernel,
            5000,
            first_seed..first_seed + FALSE_ALARM_TRIAL_COUNT,
        );
        println!(
            "{kernel} against itself: {} of {FALSE_ALARM_TRIAL_COUNT} failed, {} took a second run",
            counts.failure_count, counts.second_run_count
        );
    }
}

fn print_detections(actual: &str, reference: &str, sample_count: u64) {
    let counts = run_trials(actual, reference, sample_count, 0..DETECTION_TRIAL_COUNT);
    println!(
        "{actual} against {reference}, --samples {sample_count}: {} of {DETECTION_TRIAL_COUNT} detected",
        counts.failure_count
    );
}

pub fn run_benchmark() {
    print_false_alarms();
    for simd_width in [1, 2, 8] {
        print_detections(
            &format_simd_sum(simd_width),
            &format_simd_sum(4),
            DETECTION_SAMPLE_COUNT,
        );
    }
    for extra_bits in 0..4 {
        let wider_adder = format_block_adder(extra_bits + 1);
        print_detections(
            &wider_adder,
            &format_block_adder(extra_bits),
            DETECTION_SAMPLE_COUNT,
        );
    }
    for (extra_bits, changed_key) in [(0, "align_round"), (2, "align_round"), (2, "out_round")] {
        let reference = format_block_adder(extra_bits);
        print_detections(
            &format!("{reference},{changed_key}=rtz"),
            &reference,
            DETECTION_SAMPLE_COUNT,
        );
    }
    print_detections(&format_simd_sum(8), &format_simd_sum(4), 20_000);
    print_detections(&format_block_adder(3), &format_block_adder(4), 1000);
    print_detections(&format_block_adder(4), &format_block_adder(3), 1000);
}
