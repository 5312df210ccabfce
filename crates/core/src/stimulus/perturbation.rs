//! Derives several groups of vectors from one parent group, at a fraction of the cost of directed
//! generation.
//!
//! Products move to other lanes, factors are swapped and negated in pairs, and the entire sum may
//! be negated. These changes preserve the corner case that a vector was generated for. Half of the
//! vectors then get one inverted bit, which gives cases adjacent to that corner case. Some groups
//! get random fractions instead, to expose faults that need a particular value in many bits.

use super::bulk::{self, AuxiliaryBits, OperandField};
use super::random_bits::RandomBits;
use crate::batch::{Batch, BitPosition, Field, GROUP_SIZE, Layout, Row};
use crate::simd::run_vectorised;
use crate::unit::{Operands, Unit};

/// The number of chunks at the start of a run that contain no derived groups. The expansion factor,
/// which is the number of groups per parent group, is `1 + chunk_index / UNPERTURBED_CHUNK_COUNT`,
/// rounded up to a power of two and limited to `MAX_EXPANSION_FACTOR`.
const UNPERTURBED_CHUNK_COUNT: u64 = 16;
const MAX_EXPANSION_FACTOR: u64 = 32;
/// One in this many of the groups from one parent gets random fractions: the 4th, the 8th and so on.
const RANDOM_FRACTION_PERIOD: usize = 4;
/// The bit of [`Perturbations::signs`] that negates the entire sum.
const NEGATE_SUM: u32 = 1 << 31;

/// Returns how many groups of a chunk derive from each parent group, including the parent.
pub(super) fn get_expansion_factor(chunk_index: u64, modes: &[Unit], layout: &Layout) -> usize {
    let is_supported = modes.len() == 1 && layout.slot_bits <= 32 && layout.c.bits <= 32;
    let factor = (chunk_index / UNPERTURBED_CHUNK_COUNT + 1).min(MAX_EXPANSION_FACTOR);
    if is_supported {
        factor.next_power_of_two() as usize
    } else {
        1
    }
}

/// Overwrites the groups of `batch` with each group of `parents`, followed by
/// `expansion_factor - 1` groups that are derived from it.
pub(super) fn expand_groups(
    unit: &Unit,
    parents: &Batch,
    expansion_factor: usize,
    random: &mut RandomBits,
    batch: &mut Batch,
) {
    let layout = *batch.get_layout();
    for (group_index, group) in batch.get_table_mut().iter_groups_mut().enumerate() {
        let parent = parents
            .get_table()
            .get_group(group_index / expansion_factor * GROUP_SIZE);
        group.copy_from_slice(parent);
        match group_index % expansion_factor {
            0 => continue,
            copy_index if (copy_index + 1).is_multiple_of(RANDOM_FRACTION_PERIOD) => {
                randomize_fractions(unit, &layout, random, group);
            }
            _ => perturb_group(unit, &layout, random, parent, group),
        }
        bulk::complete_group(unit, &layout, random, AuxiliaryBits::Typical, group);
    }
}

/// Randomises the fractions of a group's operands, and preserves their signs and exponents.
fn randomize_fractions(unit: &Unit, layout: &Layout, random: &mut RandomBits, group: &mut [Row]) {
    let mut fraction_masks = vec![0; group.len()];
    for OperandField { field, format } in bulk::iter_operands(unit, layout) {
        let BitPosition {
            word_index, shift, ..
        } = field.get_position();
        let fraction_mask = (1u32 << format.frac_bits) - 1;
        fraction_masks[word_index] |= fraction_mask << (format.pad_bits + shift);
    }
    let mut random_rows = vec![Row([0; GROUP_SIZE]); group.len()];
    random.fill_rows(&mut random_rows);
    for ((row, random_row), mask) in group.iter_mut().zip(&random_rows).zip(fraction_masks) {
        for index in 0..GROUP_SIZE {
            row.0[index] ^= random_row.0[index] & mask;
        }
    }
}

/// The random changes to each vector of a group.
struct Perturbations {
    /// Bit `lane % 31` negates both factors of a lane, and [`NEGATE_SUM`] negates the sum.
    signs: Row,
    /// The index of the operand in which one bit is inverted. Half of the indices are out of range,
    /// and so select no operand.
    flipped_operand: Row,
    /// The position of the inverted bit, as a fraction of the operand's width in units of 2^-16.
    flipped_bit: Row,
}

/// Describes how one operand of a derived vector is copied from the parent vector.
struct OperandCopy {
    source: Field,
    destination: OperandField,
    /// The operand's index in [`Perturbations::flipped_operand`].
    operand_index: usize,
    /// The operand is negated if exactly one of these masks selects a set bit of
    /// [`Perturbations::signs`].
    sign_masks: [u32; 2],
}

impl Perturbations {
    #[inline(always)]
    fn copy_operand(&self, copy: OperandCopy, parent: &[Row], group: &mut [Row]) {
        let OperandField { field, format } = copy.destination;
        let BitPosition {
            word_index: source_word,
            shift: source_shift,
            mask,
        } = copy.source.get_position();
        let BitPosition {
            word_index, shift, ..
        } = field.get_position();
        let source_row = parent[source_word];
        let mut row = group[word_index];
        let sign_bit = format.get_sign_bit() as u32;
        let width = format.get_width();
        for index in 0..GROUP_SIZE {
            let signs = self.signs.0[index];
            let is_negated = (signs & copy.sign_masks[0] != 0) != (signs & copy.sign_masks[1] != 0);
            let is_flipped = self.flipped_operand.0[index] == copy.operand_index as u32;
            let bit_index = self.flipped_bit.0[index].wrapping_mul(width) >> 16;
            let flip_mask = u32::from(is_flipped).wrapping_shl(bit_index);
            let original = source_row.0[index].wrapping_shr(source_shift) & mask;
            let value = original ^ flip_mask ^ if is_negated { sign_bit } else { 0 };
            row.0[index] = row.0[index] & !mask.wrapping_shl(shift) | value.wrapping_shl(shift);
        }
        group[word_index] = row;
    }
}

/// Overwrites the operands of `group` with those of `parent`, rotated within each block, swapped,
/// negated and with at most one inverted bit.
fn perturb_group(
    unit: &Unit,
    layout: &Layout,
    random: &mut RandomBits,
    parent: &[Row],
    group: &mut [Row],
) {
    let has_b = unit.operands != Operands::Ac;
    let lane_rotation = random.draw_below(unit.block);
    let operand_count = 2 * layout.lane_count as u32 + 1;
    let mut random_rows = [Row([0; GROUP_SIZE]); 2];
    random.fill_rows(&mut random_rows);
    run_vectorised(
        #[inline(always)]
        || {
            let [signs, flip_words] = random_rows;
            let mut changes = Perturbations {
                signs,
                flipped_operand: flip_words,
                flipped_bit: flip_words,
            };
            for index in 0..GROUP_SIZE {
                changes.flipped_operand.0[index] =
                    (flip_words.0[index] >> 16).wrapping_mul(operand_count) >> 15;
                changes.flipped_bit.0[index] &= 0xffff;
            }
            for first_lane in (0..layout.lane_count).step_by(unit.block) {
                let lanes = first_lane..layout.lane_count.min(first_lane + unit.block);
                let source_lanes = lanes.clone().cycle().skip(lane_rotation);
                for (lane, source_lane) in lanes.zip(source_lanes) {
                    let mut a_source = layout.get_a_field(source_lane);
                    let mut b_source = layout.get_b_field(source_lane);
                    if has_b && unit.in_format == unit.b_format && random.draw_bool() {
                        std::mem::swap(&mut a_source, &mut b_source);
                    }
                    let negate_lane = u32::from(has_b) << (lane % 31);
                    let a_copy = OperandCopy {
                        source: a_source,
                        destination: OperandField::from_a(unit, layout, lane),
                        operand_index: 2 * lane,
                        sign_masks: [negate_lane, NEGATE_SUM],
                    };
                    changes.copy_operand(a_copy, parent, group);
                    let b_copy = OperandCopy {
                        source: b_source,
                        destination: OperandField::from_b(unit, layout, lane),
                        operand_index: 2 * lane + 1,
                        sign_masks: [negate_lane, 0],
                    };
                    changes.copy_operand(b_copy, parent, group);
                }
            }
            let c_copy = OperandCopy {
                source: layout.c,
                destination: OperandField::from_c(unit, layout),
                operand_index: 2 * layout.lane_count,
                sign_masks: [NEGATE_SUM, 0],
            };
            changes.copy_operand(c_copy, parent, group);
        },
    );
}

#[cfg(test)]
mod tests {
    use crate::batch::{Batch, GROUP_SIZE, Top, Vector};
    use crate::number::Format;
    use crate::stimulus::{ChunkId, Generator, Stimulus, StimulusShape};

    /// Returns the first `len` vectors of chunk 1000, which has the maximum expansion factor. Its
    /// first group is the parent of the next 31.
    fn generate_late_batch(len: usize) -> Batch {
        let shape = StimulusShape::from_spec("h100-fp16-fp32", Top::Dot).unwrap();
        let stimulus = Stimulus::new(shape, Generator::Mixed, 1).unwrap();
        stimulus.generate_chunk(ChunkId { index: 1000, len }).batch
    }

    /// The terms of an fp16 vector with an fp32 c, in a form that does not depend on the order of
    /// lanes or factors, or on the sign of the entire sum.
    #[derive(PartialEq)]
    struct CanonicalTerms {
        /// Each product's smaller magnitude, larger magnitude and sign relative to c.
        sorted_products: Vec<[u64; 3]>,
        c_magnitude: u64,
    }

    fn canonicalize_terms(vector: &Vector) -> CanonicalTerms {
        let mut sorted_products = Vec::new();
        for (&a, &b) in vector.a.iter().zip(&vector.b) {
            let a_magnitude = Format::FP16.get_magnitude(a);
            let b_magnitude = Format::FP16.get_magnitude(b);
            let sign = ((a ^ b) >> 15) ^ (vector.c >> 31);
            sorted_products.push([
                a_magnitude.min(b_magnitude),
                a_magnitude.max(b_magnitude),
                sign,
            ]);
        }
        sorted_products.sort_unstable();
        CanonicalTerms {
            sorted_products,
            c_magnitude: Format::FP32.get_magnitude(vector.c),
        }
    }

    #[test]
    fn derived_vectors_differ_from_parent_but_often_keep_its_terms() {
        let batch = generate_late_batch(16 * GROUP_SIZE);
        let mut preserved_count = 0;
        for index in GROUP_SIZE..batch.len() {
            let derived = batch.get_vector(index);
            let parent = batch.get_vector(index % GROUP_SIZE);
            assert_ne!(derived, parent);
            preserved_count +=
                usize::from(canonicalize_terms(&derived) == canonicalize_terms(&parent));
        }
        let preserved_rate = preserved_count as f64 / (batch.len() - GROUP_SIZE) as f64;
        assert!((0.25..0.45).contains(&preserved_rate), "{preserved_rate}");
    }

    #[test]
    fn fourth_group_has_random_fractions_and_parent_exponents() {
        let batch = generate_late_batch(16 * GROUP_SIZE);
        let has_new_fraction = |&index: &usize| {
            let difference = batch.get_vector(index).c ^ batch.get_vector(index % GROUP_SIZE).c;
            difference >> 23 == 0 && difference.count_ones() > 1
        };
        // A few vectors repeat the operands of the previous vector instead.
        let changed_count = (3 * GROUP_SIZE..4 * GROUP_SIZE)
            .filter(has_new_fraction)
            .count();
        assert!(changed_count > GROUP_SIZE * 3 / 4);
    }

    #[test]
    fn derived_vectors_do_not_depend_on_chunk_length() {
        let long_batch = generate_late_batch(16 * GROUP_SIZE);
        let short_batch = generate_late_batch(100);
        assert!(
            (0..100).all(|index| short_batch.get_vector(index) == long_batch.get_vector(index))
        );
    }
}
