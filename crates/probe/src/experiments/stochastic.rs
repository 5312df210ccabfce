//! Determines whether stochastic rounding explains why one vector gave two results.

use std::iter::{once, repeat, repeat_n};

use dotcheck_core::batch::Vector;
use dotcheck_core::number::Round;
use dotcheck_core::unit::{Operands, Unit};

use crate::oracle::{Oracle, ProbeError};
use crate::outcome::{RoundUpRate, StochasticRounding};
use crate::terms::{
    Term, build_vector, count_slots, get_fraction_bit, get_min_normal_exponent,
    get_product_exponents,
};

/// The number of times that each vector is sent to locate the last retained bit. A rounding with
/// probability 1/2 gives the same result for all of them once in 2^23 times.
const SEARCH_REPEAT_COUNT: usize = 24;
/// The number of times that each vector is sent to measure a probability. The standard error is at
/// most 0.025.
const RATE_REPEAT_COUNT: usize = 400;
/// The largest accepted deviation from a mode's probability, which is four standard errors.
const PROBABILITY_TOLERANCE: f64 = 0.1;

/// The large terms that set the position at which a small term is rounded.
#[derive(Clone, Copy, PartialEq)]
enum AnchorTerms {
    /// Two terms that cancel, so that the final result needs no rounding.
    Cancelling,
    /// `2^log2_count` equal terms. Their sum has `log2_count` carry bits, so the final rounding
    /// discards `log2_count` more bits that are within the alignment window.
    Equal { log2_count: u32 },
}

impl AnchorTerms {
    fn count_terms(self) -> usize {
        match self {
            Self::Cancelling => 2,
            Self::Equal { log2_count } => 1 << log2_count,
        }
    }

    /// Returns the exponent of the large terms. If possible, a term `distance` bits below that
    /// exponent is a normal number.
    fn choose_exponent(self, unit: &Unit, distance: i32) -> i32 {
        let is_c_only = self.count_terms() == 1 && unit.operands != Operands::Ab;
        let max_term = if is_c_only {
            i32::MAX
        } else {
            *get_product_exponents(unit).end()
        };
        let max_exponent = max_term.min(unit.acc_format.get_emax() - 3);
        (get_min_normal_exponent(unit) + distance)
            .max(0)
            .min(max_exponent)
    }

    /// Builds a vector whose small term is in lane 0, and whose first large term is `c` if the unit
    /// has a `c`.
    fn build_test_vector(self, unit: &Unit, distance: i32, small_fraction: u64) -> Vector {
        let large = Term::from_exponent(self.choose_exponent(unit, distance));
        let small = Term {
            fraction: small_fraction,
            ..Term::from_exponent(large.exponent - distance)
        };
        let other_large = if self == Self::Cancelling {
            large.with_opposite_sign()
        } else {
            large
        };
        let large_slots = (unit.lanes..count_slots(unit))
            .chain(1..)
            .take(self.count_terms());
        let large_terms = large_slots.zip(once(large).chain(repeat(other_large)));
        build_vector(unit, large_terms.chain([(0, small)]))
    }
}

/// Sends each vector `repeat_count` times, and returns the values of its results.
fn query_repeatedly(
    oracle: &mut Oracle,
    vectors: &[Vector],
    repeat_count: usize,
) -> Result<Vec<Vec<f64>>, ProbeError> {
    let repeated_vectors: Vec<Vector> = vectors
        .iter()
        .flat_map(|vector| repeat_n(vector.clone(), repeat_count))
        .collect();
    let results = oracle.query_without_recording(&repeated_vectors)?;
    let format = oracle.default_unit.acc_format;
    let decode_results = |results: &[u64]| results.iter().map(|&d| format.to_f64(d)).collect();
    Ok(results.chunks(repeat_count).map(decode_results).collect())
}

/// Returns the smallest distance below the large terms at which a power of two gives varying
/// results. Such a term is half of the last retained bit.
fn find_half_bit_distance(
    oracle: &mut Oracle,
    anchors: AnchorTerms,
) -> Result<Option<i32>, ProbeError> {
    let unit = &oracle.default_unit;
    let mut min_exponent = *get_product_exponents(unit).start();
    if anchors == AnchorTerms::Cancelling {
        min_exponent = min_exponent.max(unit.acc_format.get_min_subnormal_exponent());
    }
    let vectors: Vec<Vector> = (1..=unit.acc_format.frac_bits as i32 + 16)
        .take_while(|&distance| anchors.choose_exponent(unit, distance) - distance > min_exponent)
        .map(|distance| anchors.build_test_vector(unit, distance, 0))
        .collect();
    let results = query_repeatedly(oracle, &vectors, SEARCH_REPEAT_COUNT)?;
    let index = results
        .iter()
        .position(|values| values.iter().any(|&value| value != values[0]));
    Ok(index.map(|index| index as i32 + 1))
}

/// A small term that is a given fraction of the last retained bit.
struct DiscardedTerm {
    discarded_fraction: f64,
    distance: i32,
    term_fraction: u64,
}

/// Measures how often small terms of 1/4, 1/2 and 3/4 of the last retained bit are rounded up.
/// Returns `None` if some result is neither of the two neighbours of the exact sum.
fn measure_round_up_rates(
    oracle: &mut Oracle,
    anchors: AnchorTerms,
    half_bit_distance: i32,
) -> Result<Option<Vec<RoundUpRate>>, ProbeError> {
    let unit = oracle.default_unit.clone();
    let half = DiscardedTerm {
        discarded_fraction: 0.5,
        distance: half_bit_distance,
        term_fraction: 0,
    };
    let quarter = DiscardedTerm {
        discarded_fraction: 0.25,
        distance: half_bit_distance + 1,
        ..half
    };
    let three_quarters = DiscardedTerm {
        discarded_fraction: 0.75,
        term_fraction: get_fraction_bit(1),
        ..half
    };
    let terms = [quarter, half, three_quarters];
    let vectors = terms
        .each_ref()
        .map(|term| anchors.build_test_vector(&unit, term.distance, term.term_fraction));
    let results = query_repeatedly(oracle, &vectors, RATE_REPEAT_COUNT)?;
    let mut rates = Vec::new();
    for (term, values) in terms.iter().zip(results) {
        let large = 2f64.powi(anchors.choose_exponent(&unit, term.distance));
        let rounded_down = match anchors {
            AnchorTerms::Cancelling => 0.0,
            AnchorTerms::Equal { .. } => large * anchors.count_terms() as f64,
        };
        let rounded_up = rounded_down + large * 2f64.powi(1 - half_bit_distance);
        if values
            .iter()
            .any(|&value| value != rounded_down && value != rounded_up)
        {
            return Ok(None);
        }
        let round_up_count = values.iter().filter(|&&value| value == rounded_up).count();
        rates.push(RoundUpRate {
            discarded_fraction: term.discarded_fraction,
            probability: round_up_count as f64 / RATE_REPEAT_COUNT as f64,
        });
    }
    Ok(Some(rates))
}

/// Returns the mode that has these probabilities. Every mode that rounds up with a probability
/// equal to the discarded fraction is reported as `sr_a`.
fn identify_mode(rates: &[RoundUpRate]) -> Option<Round> {
    let is_near = |rate: &RoundUpRate, expected: f64| {
        (rate.probability - expected).abs() < PROBABILITY_TOLERANCE
    };
    if rates
        .iter()
        .all(|rate| is_near(rate, rate.discarded_fraction))
    {
        Some(Round::SrA)
    } else if rates.iter().all(|rate| is_near(rate, 0.5)) {
        Some(Round::SrEqual)
    } else {
        None
    }
}

/// Tests, with the large terms `anchors`, for stochastic rounding: an inexact sum gives only its
/// two neighbouring values, and a sum that needs no rounding gives a constant result.
fn measure_with_anchors(
    oracle: &mut Oracle,
    anchors: AnchorTerms,
) -> Result<Option<StochasticRounding>, ProbeError> {
    let Some(half_bit_distance) = find_half_bit_distance(oracle, anchors)? else {
        return Ok(None);
    };
    let Some(round_up_rates) = measure_round_up_rates(oracle, anchors, half_bit_distance)? else {
        return Ok(None);
    };
    let carry_bit_count = match anchors {
        AnchorTerms::Cancelling => 0,
        AnchorTerms::Equal { log2_count } => log2_count as i32,
    };
    Ok(Some(StochasticRounding {
        is_in_alignment: anchors == AnchorTerms::Cancelling,
        retained_bit_count: half_bit_distance - 1 + carry_bit_count,
        mode: identify_mode(&round_up_rates),
        round_up_rates,
    }))
}

/// Returns the stochastic rounding of the device, if it has one. A measurement that matches a known
/// mode is preferred.
pub fn measure_stochastic_rounding(
    oracle: &mut Oracle,
) -> Result<Option<StochasticRounding>, ProbeError> {
    let slot_count = count_slots(&oracle.default_unit);
    let equal_anchors = [0, 2, 1].map(|log2_count| AnchorTerms::Equal { log2_count });
    let all_anchors = once(AnchorTerms::Cancelling).chain(equal_anchors);
    let mut first_measurement = None;
    for anchors in all_anchors.filter(|anchors| anchors.count_terms() < slot_count) {
        match measure_with_anchors(oracle, anchors) {
            Ok(Some(rounding)) if rounding.mode.is_some() => return Ok(Some(rounding)),
            Err(ProbeError::OutOfBudget) if first_measurement.is_some() => break,
            result => first_measurement = first_measurement.or(result?),
        }
    }
    Ok(first_measurement)
}
