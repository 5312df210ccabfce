//! Explains results that failed a statistical test, by ranking the kernels that differ from the
//! reference kernel in a few keys or in their summation loop.

use dotcheck_core::batch::Results;
use dotcheck_core::golden::{ExactError, Golden, Kernel};
use dotcheck_core::number::Round;
use dotcheck_core::stimulus::{Distribution, Sampler};
use dotcheck_core::unit::{Key, KeyChange, Unit};
use serde::Serialize;

use crate::observations::ObservationBatch;
use crate::search::explain::{Hypothesis, Score, ScoredHypothesis, SearchSpace, rank_hypotheses};
use crate::search::keys::KeyScope;

/// The largest number of changes in one explanation.
const MAX_CHANGE_COUNT: usize = 3;
/// The largest number of explanations that are reported.
const MAX_EXPLANATION_COUNT: usize = 5;

/// Returns the number of results that a diagnosis of `unit` needs. A stochastic unit needs more,
/// because the units that resemble it are distinguished by error statistics instead of by bits.
pub fn get_required_result_count(unit: &Unit) -> u64 {
    if unit.uses_key(Key::RandomBits) {
        1 << 15
    } else {
        1 << 10
    }
}

/// A kernel that might have computed the observed results.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The name of a software kernel with another summation loop, the keys that differ from the
    /// reference, or both.
    pub kernel: String,
    /// A description of the same differences in words.
    pub meaning: String,
    /// The fraction of the observed results that the kernel reproduces bit for bit.
    pub match_rate: f64,
    /// The kernel's mean-square error divided by the observed one, on the same vectors.
    pub mse_ratio: f64,
}

#[derive(Clone, Copy, Default)]
struct ErrorStatistics {
    mean_square: f64,
    /// The mean error away from zero, divided by the root-mean-square error.
    bias: f64,
}

/// Computes the statistics of the finite errors in `results`, which has one list for each batch.
fn compute_error_statistics<'a>(
    unit: &Unit,
    observations: &[ObservationBatch],
    results: impl Iterator<Item = &'a Vec<u64>>,
) -> ErrorStatistics {
    let mut exact_error = ExactError::default();
    let mut errors = Vec::new();
    let mut error_count = 0.0;
    let mut square_sum = 0.0;
    let mut outward_sum = 0.0;
    for (batch, results) in observations.iter().zip(results) {
        exact_error.compute_errors(unit, &batch.batch, results, &mut errors);
        for (error, &d) in errors
            .iter()
            .zip(results)
            .filter(|(error, _)| error.is_finite())
        {
            let exact_sum = unit.acc_format.to_f64(d) - error;
            error_count += 1.0;
            square_sum += error * error;
            outward_sum += error * exact_sum.signum();
        }
    }
    if square_sum == 0.0 {
        return ErrorStatistics::default();
    }
    ErrorStatistics {
        mean_square: square_sum / error_count,
        bias: outward_sum / (square_sum * error_count).sqrt(),
    }
}

/// How closely a kernel reproduces the observations.
struct Agreement {
    match_rate: f64,
    mse_ratio: f64,
    /// The distance between the kernel's error statistics and the observed ones: `|ln(mse_ratio)|`
    /// plus twice the absolute difference of the biases.
    statistical_distance: f64,
}

fn measure_agreement(
    kernel: &Kernel,
    observations: &[ObservationBatch],
    observed_statistics: ErrorStatistics,
) -> Agreement {
    let unit = kernel.unit();
    // The sampler supplies the random words of a stochastic kernel.
    let sampler = Sampler::new(kernel, Distribution::Normal, 1, "diagnosis");
    let mut golden = Golden::new(unit);
    let mut predictions = Vec::new();
    let mut result_count = 0;
    let mut mismatch_count = 0;
    for (batch_index, batch) in (0..).zip(observations) {
        let mut predicted = Results::default();
        let vectors = sampler.convert_batch(&batch.batch, batch_index);
        golden.evaluate(&vectors, batch.flags.is_some(), &mut predicted);
        result_count += batch.len();
        mismatch_count += batch
            .iter_mismatches(std::slice::from_ref(unit), &predicted)
            .count();
        predictions.push(predicted.d);
    }
    let statistics = compute_error_statistics(unit, observations, predictions.iter());
    let mse_ratio = if statistics.mean_square == observed_statistics.mean_square {
        1.0
    } else {
        statistics.mean_square / observed_statistics.mean_square
    };
    let bias_difference = statistics.bias - observed_statistics.bias;
    Agreement {
        match_rate: (result_count - mismatch_count) as f64 / result_count as f64,
        mse_ratio,
        statistical_distance: mse_ratio.ln().abs() + 2.0 * bias_difference.abs(),
    }
}

fn describe_rounding(subject: &str, actual: Round, expected: Round) -> String {
    if actual == Round::Rtz {
        format!("{subject} truncated, not rounded")
    } else if expected == Round::Rtz {
        format!("{subject} rounded, not truncated")
    } else {
        format!("{subject} rounded by {actual}, not {expected}")
    }
}

/// Describes one of the changes that turn `reference` into `unit`.
fn describe_change(reference: &Unit, unit: &Unit, change: &KeyChange) -> String {
    let KeyChange { key, value } = change;
    if *key == Key::FracBits
        && let Some(actual) = unit.frac_bits
        && let Some(expected) = reference.frac_bits
    {
        let bit_count = actual.abs_diff(expected);
        let noun = if bit_count == 1 { "bit" } else { "bits" };
        let direction = if actual > expected { "more" } else { "fewer" };
        return format!("{bit_count} alignment {noun} {direction}");
    }
    match key {
        Key::AlignRound => describe_rounding("terms", unit.align_round, reference.align_round),
        Key::OutRound => describe_rounding("sums", unit.out_round, reference.out_round),
        Key::Block => format!("blocks of {value} products"),
        Key::NormalizeProducts => "products aligned by another exponent".into(),
        Key::Sticky if unit.sticky => "a sticky bit".into(),
        Key::Sticky => "no sticky bit".into(),
        Key::RandomBits => format!("{value} random bits"),
        _ => format!("another {}", key.to_string().replace('_', " ")),
    }
}

/// Describes how the hypothesis in `scored` differs from the reference. `starts` has the reference
/// kernel, followed by the kernels that have other summation loops.
fn build_explanation(starts: &[Kernel], scored: &ScoredHypothesis<Agreement>) -> Explanation {
    let Hypothesis {
        modes,
        changes,
        start_index,
    } = &scored.hypothesis;
    let mut names = Vec::new();
    let mut descriptions = Vec::new();
    if *start_index > 0 {
        names.push(starts[*start_index].get_name().to_owned());
        descriptions.push("another loop".to_owned());
    }
    for change in changes {
        names.push(change.to_string());
        descriptions.push(describe_change(starts[0].unit(), &modes[0], change));
    }
    let Agreement {
        match_rate,
        mse_ratio,
        ..
    } = scored.score.measurement;
    Explanation {
        kernel: names.join(","),
        meaning: descriptions.join("; "),
        match_rate,
        mse_ratio,
    }
}

/// Returns the kernels near `reference` that best explain `observations`, the best first. Of two
/// that fit equally well, the one with fewer changes comes first.
pub fn diagnose_results(reference: &Kernel, observations: &[ObservationBatch]) -> Vec<Explanation> {
    let unit = reference.unit();
    let observed_results = observations.iter().map(|batch| &batch.d);
    let observed_statistics = compute_error_statistics(unit, observations, observed_results);
    let mut starts = vec![reference.clone()];
    starts.extend(reference.list_alternative_loops());

    // Results that depend on unknown random bits cannot be matched bit for bit, so their error
    // statistics are compared instead. The statistics are too coarse to identify several changes.
    let is_stochastic = unit.uses_key(Key::RandomBits);
    let space = SearchSpace {
        reference: std::slice::from_ref(unit),
        other_starts: starts[1..]
            .iter()
            .map(|kernel| kernel.unit().clone())
            .collect(),
        scope: if reference.is_software() {
            KeyScope::SoftwarePrecision
        } else {
            KeyScope::Precision
        },
        max_change_count: if is_stochastic { 1 } else { MAX_CHANGE_COUNT },
    };
    let ranking = rank_hypotheses(space, |hypothesis| {
        let kernel = starts[hypothesis.start_index].with_unit("", hypothesis.modes[0].clone());
        let agreement = measure_agreement(&kernel, observations, observed_statistics);
        let is_exact = agreement.match_rate == 1.0;
        let cost = if is_stochastic && !is_exact {
            agreement.statistical_distance
        } else {
            -agreement.match_rate
        };
        Score {
            cost,
            is_exact,
            measurement: agreement,
        }
    });
    ranking
        .iter()
        .filter(|scored| scored.score.measurement.match_rate > 0.0)
        .take(MAX_EXPLANATION_COUNT)
        .map(|scored| build_explanation(&starts, scored))
        .collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::generate::patterns::Focus;
    use crate::generate::vectors::{VectorGenerator, VectorKind};
    use crate::observations::UnitEvaluator;

    #[test]
    fn diagnosis_finds_two_changes_and_honours_nan_any() {
        let device: Unit = "v100-fp16-fp32:frac_bits=21,out_round=rne,nan=quiet"
            .parse()
            .unwrap();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut generator = VectorGenerator::new(&device, Focus::Any, &mut rng);
        let batch = generator.generate_batch(VectorKind::Mixed, 2048);
        let observations = UnitEvaluator::new(&device).predict_observations(batch);
        assert!(
            observations
                .d
                .contains(&device.acc_format.encode_quiet_nan())
        );

        let reference: Kernel = "v100-fp16-fp32:nan=any".parse().unwrap();
        let best = diagnose_results(&reference, &[observations]).remove(0);
        let mut changes: Vec<&str> = best.kernel.split(',').collect();
        changes.sort_unstable();
        assert_eq!(changes, ["frac_bits=21", "out_round=rne"]);
        assert_eq!(best.match_rate, 1.0);
    }
}
