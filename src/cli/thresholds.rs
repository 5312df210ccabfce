//! Implements `dotcheck thresholds`.

use clap::Args;
use dotcheck_core::error::Result;
use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{AcceptanceInterval, DetectionPower, ErrorSignature, Verdict};
use serde::Serialize;
use serde_json::json;

use super::arguments::SamplingArguments;
use super::command_output::CommandOutput;
use super::parsers::parse_count;
use super::progress::run_with_progress_bar;
use crate::report::render_acceptance_interval;
use crate::sampling::measure_errors;

/// The relative changes of the mean-square error whose detection is reported if neither `--change`
/// nor `--against` is given.
const DEFAULT_CHANGES: [f64; 3] = [0.05, 0.2, 1.0];

/// Compute limits on the mean-square error for your own test, and the changes that they detect
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck thresholds simd-sum:len=64,simd=4 --samples 10000 --false-alarm 1e-4
  dotcheck thresholds h100-fp16-fp32 --change 10% --against h100-fp16-fp32:frac_bits=24")]
pub(super) struct ThresholdsArguments {
    /// Kernel that your test should accept (see `dotcheck stats --help`)
    kernel: String,
    /// Number of samples in your test
    #[arg(long, default_value = "10000", value_parser = parse_count, value_name = "N")]
    samples: u64,
    /// Probability that your test fails a correct kernel
    #[arg(long, default_value = "0.001", value_name = "RATE")]
    #[arg(value_parser = parse_false_alarm_rate)]
    false_alarm: f64,
    /// Changes of the mean-square error to detect, such as 10% or -0.2 [default: 5%,20%,100%]
    #[arg(
        long,
        value_delimiter = ',',
        allow_hyphen_values = true,
        value_name = "LIST"
    )]
    #[arg(value_parser = parse_relative_change)]
    change: Vec<f64>,
    /// Kernel that your test should reject
    #[arg(long, value_name = "KERNEL")]
    against: Option<String>,
    #[command(flatten)]
    sampling_arguments: SamplingArguments,
}

/// The object that `--json` prints.
#[derive(Serialize)]
struct ThresholdSummary<'a> {
    #[serde(flatten)]
    interval: &'a AcceptanceInterval,
    verdict: Verdict,
    detections: &'a [DetectionPower],
}

/// Parses a fraction such as `0.1`, or a percentage such as `10%`.
fn parse_fraction(text: &str) -> Option<f64> {
    match text.strip_suffix('%') {
        Some(percent) => Some(percent.parse::<f64>().ok()? / 100.0),
        None => text.parse().ok(),
    }
}

fn parse_false_alarm_rate(text: &str) -> Result<f64, &'static str> {
    let rate = parse_fraction(text).filter(|rate| (1e-9..=0.5).contains(rate));
    rate.ok_or("expected a probability from 1e-9 to 0.5")
}

fn parse_relative_change(text: &str) -> Result<f64, &'static str> {
    let is_valid = |&change: &f64| change > -1.0 && change != 0.0 && change.is_finite();
    parse_fraction(text)
        .filter(is_valid)
        .ok_or("expected a change above -100% that is not 0")
}

impl ThresholdsArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let kernel: Kernel = self.kernel.parse()?;
        let against: Option<Kernel> = self.against.as_deref().map(str::parse).transpose()?;
        let reference = self.measure_signature(&kernel)?;
        let interval = AcceptanceInterval::new(reference, self.samples, self.false_alarm);

        let mut alternatives = Vec::new();
        // A relative change is undefined for a kernel whose results are all exact.
        if reference.mse > 0.0 {
            if let Some(against) = &against {
                alternatives.push(self.measure_signature(against)?);
            }
            for change in self.get_changes() {
                alternatives.push(ErrorSignature {
                    mse: reference.mse * (1.0 + change),
                    ..reference
                });
            }
        }
        let detections: Vec<DetectionPower> = alternatives
            .iter()
            .map(|alternative| interval.compute_detection_power(alternative))
            .collect();

        let verdict = if interval.is_reliable() {
            Verdict::Pass
        } else {
            Verdict::Inconclusive
        };
        let inputs = self.sampling_arguments.inputs.unwrap_or_default();
        Ok(CommandOutput {
            verdict,
            text: render_acceptance_interval(kernel.get_name(), inputs, &interval, &detections),
            json: json!(ThresholdSummary {
                interval: &interval,
                verdict,
                detections: &detections
            }),
        })
    }

    fn get_changes(&self) -> &[f64] {
        if self.change.is_empty() && self.against.is_none() {
            &DEFAULT_CHANGES
        } else {
            &self.change
        }
    }

    fn measure_signature(&self, kernel: &Kernel) -> Result<ErrorSignature> {
        let inputs = self.sampling_arguments.inputs.unwrap_or_default();
        let sample_count = AcceptanceInterval::get_reference_sample_count(kernel, self.samples);
        let measurement =
            run_with_progress_bar(self.sampling_arguments.create_options(), |options| {
                measure_errors(kernel, inputs, sample_count, options)
            })?;
        Ok(measurement.to_signature())
    }
}
