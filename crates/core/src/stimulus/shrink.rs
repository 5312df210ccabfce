//! Simplifies the operands of a vector while it still causes a failure.
//!
//! The simplifications are to set lanes to zero and to give operands simpler encodings, such as
//! ones with fewer fraction bits set. `dotcheck run` applies them greedily, one vector at a time.
//! `dotcheck probe` applies them at random, because it sends whole batches to the device.

use std::ops::Range;

use crate::batch::Vector;
use crate::number::Format;
use crate::unit::{Operands, Unit};

/// The maximum number of candidates that [`simplify_vector`] evaluates.
const MAX_TRIAL_COUNT: usize = 2000;

/// Returns the simplest form found of `vector` for which `is_failing` still holds.
pub fn simplify_vector(
    unit: &Unit,
    mut vector: Vector,
    mut is_failing: impl FnMut(&Vector) -> bool,
) -> Vector {
    let mut trial_count = 0;
    let mut is_failing_within_budget = |candidate: &Vector| {
        trial_count += 1;
        trial_count <= MAX_TRIAL_COUNT && is_failing(candidate)
    };
    let mut shrinker = OperandShrinker {
        unit,
        vector: &mut vector,
        is_failing: &mut is_failing_within_budget,
    };
    shrinker.try_edit(|vector| clear_lanes(unit, vector, 0..unit.lanes));
    loop {
        let previous = vector.clone();
        simplify_operands_once(unit, &mut vector, &mut is_failing_within_budget);
        if vector == previous {
            return vector;
        }
    }
}

/// Tries each simplification of `vector` once, and keeps those for which `is_failing` holds.
pub fn simplify_operands_once(
    unit: &Unit,
    vector: &mut Vector,
    is_failing: impl FnMut(&Vector) -> bool,
) {
    let mut shrinker = OperandShrinker {
        unit,
        vector,
        is_failing,
    };
    shrinker.reduce_beats();
    shrinker.clear_lanes_and_random_words();
    shrinker.reset_scales();
    shrinker.shorten_operands();
}

/// Applies edits to one vector, and reverts each edit that makes the failure disappear.
struct OperandShrinker<'a, F> {
    unit: &'a Unit,
    vector: &'a mut Vector,
    is_failing: F,
}

impl<F: FnMut(&Vector) -> bool> OperandShrinker<'_, F> {
    /// Applies `edit` if it changes the vector and the result still fails. Returns whether it did.
    fn try_edit(&mut self, edit: impl FnOnce(&mut Vector)) -> bool {
        let mut candidate = self.vector.clone();
        edit(&mut candidate);
        let is_accepted = candidate != *self.vector && (self.is_failing)(&candidate);
        if is_accepted {
            *self.vector = candidate;
        }
        is_accepted
    }

    fn reduce_beats(&mut self) {
        while let Some(beat_count @ 2..) = self.vector.beat_count {
            if !self.try_edit(|vector| vector.beat_count = Some(beat_count - 1)) {
                break;
            }
        }
    }

    fn clear_lanes_and_random_words(&mut self) {
        let unit = self.unit;
        for lanes in iter_bisection_ranges(unit.lanes) {
            self.try_edit(|vector| clear_lanes(unit, vector, lanes));
        }
        for words in iter_bisection_ranges(self.vector.random.len()) {
            self.try_edit(|vector| vector.random[words].fill(0));
        }
    }

    /// Sets block scales to 1.0, first for ranges of (a, b) scale pairs and then one scale at a
    /// time.
    fn reset_scales(&mut self) {
        let Some(format) = self.unit.scale_format else {
            return;
        };
        let one = format.encode_one();
        let scale_count = self.unit.get_scale_count();
        for range in iter_bisection_ranges(scale_count) {
            self.try_edit(|vector| vector.scales[range].fill([one; 2]));
        }
        for index in 0..scale_count {
            for operand_index in 0..2 {
                self.try_edit(|vector| vector.scales[index][operand_index] = one);
            }
        }
    }

    fn shorten_operands(&mut self) {
        let unit = self.unit;
        let has_b = unit.operands != Operands::Ac;
        self.shorten_operand(unit.acc_format, |vector| &mut vector.c);
        for lane in 0..unit.lanes {
            self.shorten_operand(unit.in_format, |vector| &mut vector.a[lane]);
            if has_b {
                self.shorten_operand(unit.b_format, |vector| &mut vector.b[lane]);
            }
        }
    }

    /// Replaces one operand by the first simpler encoding with which the vector still fails.
    fn shorten_operand(&mut self, format: Format, select: impl Fn(&mut Vector) -> &mut u64) {
        let current_bits = *select(self.vector);
        if current_bits == 0 {
            return;
        }
        for bits in list_simpler_encodings(format, current_bits) {
            if self.try_edit(|vector| *select(vector) = bits) {
                return;
            }
        }
    }
}

/// Sets the products in `lanes` to +0. An adder's `b` stays 1.0.
pub fn clear_lanes(unit: &Unit, vector: &mut Vector, lanes: Range<usize>) {
    vector.a[lanes.clone()].fill(0);
    if unit.operands != Operands::Ac {
        vector.b[lanes].fill(0);
    }
}

/// Returns the encoding `bits` with all but the first `retained_bit_count` fraction bits cleared.
pub fn truncate_fraction(format: Format, bits: u64, retained_bit_count: u32) -> u64 {
    let fraction_mask: u64 = (1 << (format.frac_bits + format.pad_bits)) - 1;
    bits & !(fraction_mask >> retained_bit_count)
}

/// Returns the ranges that repeated bisection of `0..len` gives, from the full range down to single
/// items. Ranges of equal size are in descending order, so that removing the items of one range
/// does not change the indices of the next.
pub fn iter_bisection_ranges(len: usize) -> impl Iterator<Item = Range<usize>> {
    let max_size = len.next_power_of_two();
    let sizes = std::iter::successors(Some(max_size), |&size| (size > 1).then_some(size / 2));
    sizes.flat_map(move |size| {
        let starts = (0..len).step_by(size).rev();
        starts.map(move |start| start..len.min(start + size))
    })
}

/// Returns the encodings to try instead of the nonzero encoding `bits`, the simplest first.
fn list_simpler_encodings(format: Format, bits: u64) -> [u64; 6] {
    [
        0,
        format.encode_one(),
        bits & !format.get_sign_bit(),
        truncate_fraction(format, bits, 0),
        truncate_fraction(format, bits, 2),
        truncate_fraction(format, bits, 5),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simplified_vector_retains_only_bits_that_cause_failure() {
        let unit: Unit = "v100-fp16-fp32".parse().unwrap();
        let vector = Vector {
            a: vec![0x5abc; unit.lanes],
            b: vec![0xc123; unit.lanes],
            c: 0x1234_5678,
            ..Vector::default()
        };
        // The failure needs the first fraction bit of a[2], and a nonzero b[2].
        let is_failing = |vector: &Vector| vector.a[2] & 0x0200 != 0 && vector.b[2] != 0;
        let simplified = simplify_vector(&unit, vector, is_failing);
        assert_eq!(simplified.a[..4], [0, 0, 0x5a00, 0]);
        assert_eq!(simplified.b[..4], [0, 0, 0x3c00, 0]);
        assert_eq!(simplified.c, 0);
    }
}
