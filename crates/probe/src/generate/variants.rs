//! Derives variants of a counterexample, which help to isolate the cause of its mismatch.

use dotcheck_core::batch::Vector;
use dotcheck_core::number::Format;
use dotcheck_core::stimulus::shrink::{clear_lanes, truncate_fraction};
use dotcheck_core::unit::Unit;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::terms::{list_used_slots, measure_complexity};

/// Draws up to `count` variants of `vector` that have fewer terms or shorter fractions.
pub fn draw_simpler_variants(
    unit: &Unit,
    vector: &Vector,
    count: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<Vector> {
    let variants = (0..count).map(|_| draw_simpler_variant(unit, vector, rng));
    variants.filter(|variant| variant != vector).collect()
}

fn draw_simpler_variant(unit: &Unit, vector: &Vector, rng: &mut ChaCha8Rng) -> Vector {
    // The probability of changing a term is log-uniform between `1 / term_count` and 1, and is then
    // limited to 0.7.
    let term_count = measure_complexity(vector).term_count.max(1) as f64;
    let probability = term_count.powf(-rng.random::<f64>()).min(0.7);
    let mut variant = vector.clone();
    for lane in 0..unit.lanes {
        if rng.random_bool(probability) {
            clear_lanes(unit, &mut variant, lane..lane + 1);
        } else if rng.random_bool(probability / 2.0) {
            variant.a[lane] = shorten_fraction(unit.in_format, variant.a[lane], rng);
            variant.b[lane] = shorten_fraction(unit.b_format, variant.b[lane], rng);
        }
    }
    if rng.random_bool(probability) {
        variant.c = if rng.random() {
            0
        } else {
            shorten_fraction(unit.acc_format, variant.c, rng)
        };
    }
    variant
}

/// Truncates the fraction of an encoding to a random width of at most half its bits.
fn shorten_fraction(format: Format, bits: u64, rng: &mut ChaCha8Rng) -> u64 {
    truncate_fraction(format, bits, rng.random_range(0..=format.frac_bits) / 2)
}

/// Draws up to `count` variants of `vector` in which a nonzero product is swapped with another lane.
pub fn draw_lane_swaps(
    unit: &Unit,
    vector: &Vector,
    count: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<Vector> {
    let mut used_lanes = list_used_slots(unit, vector);
    used_lanes.retain(|&slot| slot < unit.lanes);
    let swaps: Vec<(usize, usize)> = used_lanes
        .iter()
        .copied()
        .cartesian_product(0..unit.lanes)
        .filter(|(source, destination)| source < destination || !used_lanes.contains(destination))
        .collect();
    let mut variants = Vec::new();
    for &(source, destination) in swaps.sample(rng, count) {
        let mut variant = vector.clone();
        variant.a.swap(source, destination);
        variant.b.swap(source, destination);
        variants.push(variant);
    }
    variants
}
