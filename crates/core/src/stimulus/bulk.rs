//! Random generators that draw a whole group of `GROUP_SIZE` vectors at once, with SIMD loops.

use super::random_bits::RandomBits;
use crate::batch::{Field, GROUP_SIZE, Layout, Row};
use crate::number::{Format, Word};
use crate::simd::run_vectorised;
use crate::unit::{Operands, Unit};

/// The position of an operand in a vector, and its format.
#[derive(Clone, Copy)]
pub(super) struct OperandField {
    pub field: Field,
    pub format: Format,
}

impl OperandField {
    #[inline(always)]
    pub fn from_a(unit: &Unit, layout: &Layout, lane: usize) -> Self {
        Self {
            field: layout.get_a_field(lane),
            format: unit.in_format,
        }
    }

    #[inline(always)]
    pub fn from_b(unit: &Unit, layout: &Layout, lane: usize) -> Self {
        Self {
            field: layout.get_b_field(lane),
            format: unit.b_format,
        }
    }

    #[inline(always)]
    pub fn from_c(unit: &Unit, layout: &Layout) -> Self {
        Self {
            field: layout.c,
            format: unit.acc_format,
        }
    }
}

/// How [`complete_group`] sets the padding bits of operands and the words for stochastic rounding.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AuxiliaryBits {
    /// The padding bits are not changed, and the random words are uniform.
    Typical,
    /// The padding bits are random in half of the groups, and the random words are bit patterns
    /// that include the extreme values.
    CornerCase,
}

/// Iterates over a and b of each lane in turn, and then c.
#[inline(always)]
pub(super) fn iter_operands(unit: &Unit, layout: &Layout) -> impl Iterator<Item = OperandField> {
    let get_factors = |lane| {
        [
            OperandField::from_a(unit, layout, lane),
            OperandField::from_b(unit, layout, lane),
        ]
    };
    (0..layout.lane_count)
        .flat_map(get_factors)
        .chain([OperandField::from_c(unit, layout)])
}

/// Returns a function that makes every operand in a 64-bit word a finite encoding of `format`.
///
/// The word holds one operand in each slot of `slot_bits` bits. The function clears the bits of a
/// slot that `format` does not use, and inverts the top exponent bit of a NaN or an infinity.
#[inline(always)]
fn create_finite_filter(format: Format, slot_bits: u32) -> impl Fn(u64) -> u64 {
    let slot_lsbs: u64 = match slot_bits {
        8 => 0x0101_0101_0101_0101,
        16 => 0x0001_0001_0001_0001,
        32 => 0x0000_0001_0000_0001,
        _ => 1,
    };
    let broadcast_bits = |bits: u64| bits.wrapping_mul(slot_lsbs);
    let format_mask = broadcast_bits(u64::MAX >> (64 - format.get_width()));
    let sign_mask = broadcast_bits(format.get_sign_bit());
    let magnitude_mask = broadcast_bits(format.get_magnitude_mask() << format.pad_bits);
    let reserved_count = format.get_magnitude_mask() - format.get_max_magnitude();
    let overflow_addend = broadcast_bits(reserved_count << format.pad_bits);
    // In a format without -0, the encoding with only the sign bit set is NaN.
    let nan_sign_mask = if format.has_negative_zero() {
        0
    } else {
        sign_mask
    };
    #[inline(always)]
    move |word| {
        // Adding `overflow_addend` carries into the sign position if the magnitude is not finite.
        // Adding `magnitude_mask` carries into it if the magnitude is not zero.
        let magnitudes = word & magnitude_mask;
        let too_large_flags = magnitudes.wrapping_add(overflow_addend) & sign_mask;
        let sign_only_flags = word & nan_sign_mask & !magnitudes.wrapping_add(magnitude_mask);
        (word & format_mask) ^ ((too_large_flags | sign_only_flags) >> 1)
    }
}

/// Implements the `bits` generator: every operand is a uniformly random finite bit pattern.
pub(super) fn draw_finite_bits(
    unit: &Unit,
    layout: &Layout,
    random: &mut RandomBits,
    group: &mut [Row],
) {
    random.fill_rows(&mut group[..layout.first_random_word]);
    run_vectorised(
        #[inline(always)]
        || {
            for (OperandField { field, format }, word_count) in [
                (
                    OperandField::from_a(unit, layout, 0),
                    layout.lane_word_count,
                ),
                (
                    OperandField::from_b(unit, layout, 0),
                    layout.lane_word_count,
                ),
                (
                    OperandField::from_c(unit, layout),
                    layout.c.bits as usize / 32,
                ),
            ] {
                let make_finite = create_finite_filter(format, field.bits);
                let rows = &mut group[field.get_word_index()..][..word_count];
                if field.bits == 64 {
                    // The two halves of a 64-bit operand are in consecutive rows.
                    let pair_field = Field {
                        offset: 0,
                        bits: 64,
                    };
                    for row_pair in rows.as_chunks_mut::<2>().0 {
                        pair_field.update_column(row_pair, &make_finite);
                    }
                    continue;
                }
                for word_pair in bytemuck::cast_slice_mut::<_, u64>(rows) {
                    *word_pair = make_finite(*word_pair);
                }
            }
        },
    );
}

/// Implements the `close` generator: signs and fractions are random, and the exponents of a group
/// are in a narrow range, so that every lane affects the result.
pub(super) fn draw_close_exponents(
    unit: &Unit,
    layout: &Layout,
    random: &mut RandomBits,
    group: &mut [Row],
) {
    // The exponents of each operand take 2^range_bits consecutive values, around a central exponent
    // that is chosen once per group for each of a, b and c.
    let range_bits = random.draw_below(unit.in_format.exp_bits.min(5) as usize) as u32;
    let mut draw_centre = |format: Format| {
        let max_exponent = format.get_emax().min(unit.acc_format.get_emax() / 2);
        random.draw_between(-max_exponent, max_exponent)
    };
    let a_centre = draw_centre(unit.in_format);
    let b_centre = draw_centre(unit.b_format);
    let product_centre = a_centre
        + if unit.operands == Operands::Ac {
            0
        } else {
            b_centre
        };
    let c_centre = product_centre + random.draw_between(-6, 6);
    let b_offset = layout.get_b_field(0).offset;

    random.fill_rows(&mut group[..layout.first_random_word]);
    run_vectorised(
        #[inline(always)]
        || {
            for OperandField { field, format } in iter_operands(unit, layout) {
                let centre = if field.offset < b_offset {
                    a_centre
                } else if field == layout.c {
                    c_centre
                } else {
                    b_centre
                };
                let min_biased_exponent = (centre + format.bias - (1 << range_bits >> 1)).max(0);
                let min_magnitude = (min_biased_exponent as u64) << format.frac_bits;
                let offset_mask = u64::make_low_mask(format.frac_bits + range_bits);
                field.update_column(
                    group,
                    #[inline(always)]
                    |bits| {
                        let offset = format.get_magnitude(bits) & offset_mask;
                        let magnitude = min_magnitude.wrapping_add(offset);
                        let is_negative = bits & format.get_sign_bit() != 0;
                        format.pack_fields(is_negative, magnitude.min(format.get_max_magnitude()))
                    },
                );
            }
        },
    );
}

/// Sets the parts of a group that no generator chooses: constant operands, the unused slots after
/// the last lane, padding bits and the words for stochastic rounding.
#[inline(always)]
pub(super) fn complete_group(
    unit: &Unit,
    layout: &Layout,
    random: &mut RandomBits,
    auxiliary_bits: AuxiliaryBits,
    group: &mut [Row],
) {
    let is_corner_case = auxiliary_bits == AuxiliaryBits::CornerCase;
    let has_padding = unit.in_format.pad_bits + unit.b_format.pad_bits > 0;
    if is_corner_case && has_padding && random.draw_bool() {
        let factors = iter_operands(unit, layout).take(2 * layout.lane_count);
        for OperandField { field, format } in factors {
            field.update_column(group, |bits| bits | random.draw_bits(format.pad_bits));
        }
    }
    match unit.operands {
        Operands::Abc => {}
        Operands::Ab => layout.c.write_column(group, &[0; GROUP_SIZE]),
        Operands::Ac => {
            let ones = [unit.b_format.encode_one(); GROUP_SIZE];
            for lane in 0..layout.lane_count {
                layout.get_b_field(lane).write_column(group, &ones);
            }
        }
    }
    let slot_count = 32 * layout.lane_word_count / layout.slot_bits as usize;
    for unused_lane in layout.lane_count..slot_count {
        layout
            .get_a_field(unused_lane)
            .write_column(group, &[0; GROUP_SIZE]);
        layout
            .get_b_field(unused_lane)
            .write_column(group, &[0; GROUP_SIZE]);
    }
    let random_rows = &mut group[layout.first_random_word..][..layout.random_word_count];
    random.fill_independent_rows(random_rows);
    for word in random_rows.iter_mut().flat_map(|row| &mut row.0) {
        *word = if is_corner_case {
            random.draw_pattern(unit.random_bits) as u32
        } else {
            *word & u32::make_low_mask(unit.random_bits)
        };
    }
}
