//! Compares the results of a design whose stochastic rounding uses an internal random generator.
//!
//! A stochastic rounding has two outcomes. A random word of all zeros gives one, and a word of all
//! ones gives the other. A result is therefore valid exactly if some combination of such words
//! produces it. The other models receive that combination, so an invalid result appears as an
//! ordinary mismatch.

use dotcheck_core::batch::{Batch, Deviation, Results};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Word;

use crate::bench::Target;
use crate::model::{Backend, GoldenModes, ModelKind};

/// The maximum number of stochastic roundings per vector. For N roundings, `infer_random_words`
/// tries up to 2^N combinations.
const MAX_ROUNDING_COUNT: usize = 10;

/// Rejects a design with an internal random generator if its valid results cannot be enumerated.
pub(super) fn check_results_are_enumerable(target: &Target) -> Result<()> {
    if !target.has_internal_rng() {
        return Ok(());
    }
    let name = &target.name;
    if Backend::check_exists(target, ModelKind::Golden).is_err() {
        bail!(
            "{name}: with reference = \"cmodel\", a stochastic rounding needs the role `random`, \
             because no unit defines the valid results"
        );
    }
    let rounding_count = target.get_layout().random_word_count;
    if rounding_count > MAX_ROUNDING_COUNT {
        bail!(
            "{name}: without the role `random`, a vector may have at most {MAX_ROUNDING_COUNT} \
             stochastic roundings, but it has {rounding_count}; `dotcheck stats --bench` can still \
             test its errors"
        );
    }
    Ok(())
}

/// Replaces each valid result in `recorded`, which a vector file gives for `file_batch`, with the
/// golden result for `inferred_batch`, whose random words explain the RTL's results. An invalid
/// result is unchanged, and so remains a mismatch.
pub(super) fn adapt_recorded_results(
    target: &Target,
    file_batch: &Batch,
    inferred_batch: &Batch,
    recorded: &mut Results,
) {
    let mut file_batch = file_batch.clone();
    infer_random_words(target, &mut file_batch, &recorded.d);
    let mut golden = GoldenModes::new(&target.modes, true);
    let mut file_results = Results::default();
    let mut inferred_results = Results::default();
    golden.compute_batch(&file_batch, &mut file_results);
    golden.compute_batch(inferred_batch, &mut inferred_results);
    for index in 0..file_batch.len() {
        let unit = &target.modes[file_batch.get_mode(index)];
        if unit.is_same_result(recorded.d[index], file_results.d[index]) {
            recorded.d[index] = inferred_results.d[index];
            recorded.flags[index] ^= file_results.flags[index] ^ inferred_results.flags[index];
        }
    }
}

/// Processes the deviations in `results`, which are results of a repeated vector that differ from
/// its earlier results. A deviating `d` that no random words produce replaces the vector's result.
/// Any other deviating `d` is discarded, because a repeated vector may round in the other
/// direction. Deviations of only the flags remain in `results`.
pub(super) fn apply_impossible_deviations(target: &Target, batch: &Batch, results: &mut Results) {
    let changes_d = |deviation: &mut Deviation| deviation.result.bits != results.d[deviation.index];
    let deviations: Vec<Deviation> = results.deviations.extract_if(.., changes_d).collect();
    if deviations.is_empty() {
        return;
    }
    let mut deviating_vectors = Batch::new(*batch.get_layout());
    for deviation in &deviations {
        deviating_vectors.push_from(batch, deviation.index);
    }
    let actual: Vec<u64> = deviations
        .iter()
        .map(|deviation| deviation.result.bits)
        .collect();
    infer_random_words(target, &mut deviating_vectors, &actual);
    let mut expected = Results::default();
    GoldenModes::new(&target.modes, false).compute_batch(&deviating_vectors, &mut expected);
    // The order is reversed, so that the earliest deviation of a vector is applied last.
    for (position, deviation) in deviations.into_iter().enumerate().rev() {
        let unit = &target.modes[deviating_vectors.get_mode(position)];
        if !unit.is_same_result(expected.d[position], actual[position]) {
            results.apply_deviation(deviation);
        }
    }
}

/// Sets the random words of each vector in `batch` so that the golden model returns its element of
/// `actual_results`, if any words do.
pub(super) fn infer_random_words(target: &Target, batch: &mut Batch, actual_results: &[u64]) {
    let layout = *batch.get_layout();
    let mut golden = GoldenModes::new(&target.modes, false);
    let mut golden_results = Results::default();
    let mut unexplained_indexes: Vec<usize> = (0..actual_results.len().min(batch.len())).collect();
    // Bit N of `combination` selects all zeros or all ones for random word N.
    for combination in 0..1u32 << layout.random_word_count {
        let mut candidates = Batch::new(layout);
        for &index in &unexplained_indexes {
            let all_ones = u64::make_low_mask(target.modes[batch.get_mode(index)].random_bits);
            for word_index in 0..layout.random_word_count {
                let word = all_ones * u64::from(combination >> word_index & 1);
                batch
                    .get_table_mut()
                    .set(index, layout.get_random_field(word_index), word);
            }
            candidates.push_from(batch, index);
        }
        golden.compute_batch(&candidates, &mut golden_results);
        let mut candidate_results = golden_results.d.iter();
        unexplained_indexes.retain(|&index| {
            let expected = *candidate_results
                .next()
                .expect("each candidate has a result");
            !target.modes[batch.get_mode(index)].is_same_result(expected, actual_results[index])
        });
        if unexplained_indexes.is_empty() {
            break;
        }
    }
}
