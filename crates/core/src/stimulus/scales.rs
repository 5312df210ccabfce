//! Draws the block scales of units that have them.

use super::generator::Generator;
use super::random_bits::RandomBits;
use crate::batch::{GROUP_SIZE, Layout, Row};
use crate::unit::{Scale, Unit};

/// Sets the scales of a group of vectors that `generator` has drawn, and clears the unused bytes
/// after the scales. `generator` is `normal`, `bits` or `close`.
pub(super) fn draw_group_scales(
    unit: &Unit,
    layout: &Layout,
    generator: Generator,
    random: &mut RandomBits,
    group: &mut [Row],
) {
    for first_word in [0, layout.operand_word_count] {
        let scale_words =
            first_word + layout.lane_word_count..first_word + layout.operand_word_count;
        group[scale_words].fill(Row([0; GROUP_SIZE]));
    }
    let Some(format) = unit.scale_format else {
        return;
    };
    for field in (0..unit.get_scale_count()).flat_map(|index| layout.get_scale_fields(index)) {
        field.update_column(group, |_| match generator {
            Generator::Bits => random.draw_below(format.encode_nan() as usize) as u64,
            Generator::Close => {
                let power_of_two = format.encode_power_of_two(random.draw_between(-2, 2));
                power_of_two | random.draw_bits(format.get_frac_bits())
            }
            _ => format.encode_one(),
        });
    }
}

/// Returns the exponent that the scales of a directed vector add to all of its products. It is
/// often zero, or moves the products to one end of the result's range.
pub(super) fn draw_scale_exponent(unit: &Unit, format: Scale, random: &mut RandomBits) -> i32 {
    let min_exponent = 2 * format.get_exponent_range().start();
    let max_exponent = 2 * format.get_exponent_range().end();
    let uniform = random.draw_between(min_exponent, max_exponent);
    let offset = random.draw_between(-12, 4);
    let exponent = random.choose_from([
        0,
        uniform,
        uniform / 2,
        uniform / 2,
        offset,
        unit.acc_format.get_emin() + offset,
        unit.acc_format.get_min_subnormal_exponent() + offset,
        unit.acc_format.get_emax() + offset,
    ]);
    exponent.clamp(min_exponent, max_exponent)
}

/// Sets the scales of the directed vector `vector_index` of `group`, so that the product of each
/// pair of scales is `2^scale_exponent`.
///
/// In half of the vectors, some scales are then perturbed. A perturbed scale has a different
/// exponent, a nonzero fraction or an extreme value such as NaN.
pub(super) fn draw_vector_scales(
    unit: &Unit,
    layout: &Layout,
    scale_exponent: i32,
    random: &mut RandomBits,
    group: &mut [Row],
    vector_index: usize,
) {
    let Some(format) = unit.scale_format else {
        return;
    };
    let (min_exponent, max_exponent) = format.get_exponent_range().into_inner();
    let scale_count = unit.get_scale_count();
    let is_perturbed = random.draw_bool();
    for scale_index in 0..scale_count {
        let a_exponent = random.draw_between(
            min_exponent.max(scale_exponent - max_exponent),
            max_exponent.min(scale_exponent - min_exponent),
        );
        let exponents = [a_exponent, scale_exponent - a_exponent];
        for (field, exponent) in layout
            .get_scale_fields(scale_index)
            .into_iter()
            .zip(exponents)
        {
            let bits = if is_perturbed && random.draw_one_in(1 + scale_count.min(8)) {
                draw_perturbed_scale(format, exponent, random)
            } else {
                format.encode_power_of_two(exponent)
            };
            field.set_value(group, vector_index, bits);
        }
    }
}

/// Returns an encoding to use instead of the scale `2^exponent`.
fn draw_perturbed_scale(format: Scale, exponent: i32, random: &mut RandomBits) -> u64 {
    let distant = format.encode_power_of_two(exponent + random.draw_between(-48, 8));
    let nearby = format.encode_power_of_two(exponent + random.draw_between(-2, 2));
    let fraction = random.draw_bits(format.get_frac_bits());
    let uniform = random.draw_bits(format.get_value_bits());
    let extreme = random.choose_from([0, 1, format.encode_nan() - 1, format.encode_nan()]);
    random.choose_from([
        distant,
        distant | fraction,
        nearby | fraction,
        uniform,
        extreme,
    ])
}
