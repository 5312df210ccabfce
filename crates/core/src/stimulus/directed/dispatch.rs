//! Fills a group of vectors by calling a directed generator for each vector.

use super::builder::VectorBuilder;
use super::context::GeneratorContext;
use crate::batch::{GROUP_SIZE, Row};
use crate::number::Format;
use crate::stimulus::generator::Generator;
use crate::stimulus::random_bits::RandomBits;
use crate::stimulus::scales;

/// The generators of `corner` and `mixed`. One is chosen uniformly from this list, so those that
/// target the rarest cases are listed more than once.
const WEIGHTED_GENERATORS: [Generator; 18] = [
    Generator::Boundaries,
    Generator::Boundaries,
    Generator::Ties,
    Generator::Ties,
    Generator::Ties,
    Generator::Alignment,
    Generator::Alignment,
    Generator::Cancellation,
    Generator::Cancellation,
    Generator::Integers,
    Generator::Zeros,
    Generator::Subnormals,
    Generator::Specials,
    Generator::Specials,
    Generator::Order,
    Generator::Carries,
    Generator::Patterns,
    Generator::Products,
];

/// Overwrites `group` with directed vectors, of which vector `i` uses `beat_counts[i]` blocks.
pub(in crate::stimulus) fn generate_group(
    context: &mut GeneratorContext,
    generator: Generator,
    random: &mut RandomBits,
    beat_counts: &[u64; GROUP_SIZE],
    group: &mut [Row],
) {
    group.fill(Row([0; GROUP_SIZE]));
    let unit = context.unit;
    for (index, &beat_count) in beat_counts.iter().enumerate() {
        let block_index = choose_block(beat_count as usize, random);
        let [first_format, second_format] = context.factor_formats;
        if first_format != second_format && !context.is_adder && random.draw_bool() {
            context.factor_formats.reverse();
        }
        if let Some(format) = unit.scale_format {
            let scale_exponent = match generator {
                // The search for crosses assumes that every scale is 1.0.
                Generator::Crosses => 0,
                _ => scales::draw_scale_exponent(unit, format, random),
            };
            context.set_scale_exponent(scale_exponent);
            scales::draw_vector_scales(unit, context.layout, scale_exponent, random, group, index);
        }
        VectorBuilder::new(context, random, group, index, block_index).generate_vector(generator);
    }
}

/// Returns the block that a vector targets, or `None` if its terms are spread over all blocks.
///
/// The last block is preferred, because no later block rounds its result again.
fn choose_block(block_count: usize, random: &mut RandomBits) -> Option<usize> {
    if block_count == 1 {
        return Some(0);
    }
    let spans_blocks = random.draw_one_in(4);
    let last_index = block_count - 1;
    let block_index = if random.draw_bool() {
        last_index
    } else {
        random.draw_below(last_index)
    };
    (!spans_blocks).then_some(block_index)
}

fn negate_if(format: Format, bits: u64, is_negated: bool) -> u64 {
    let is_negative = bits & format.get_sign_bit() != 0;
    format.pack_fields(is_negative != is_negated, format.get_magnitude(bits))
}

impl VectorBuilder<'_, '_> {
    /// Runs `generator`, or a random directed generator if `generator` is `mixed` or `corner`.
    fn generate_vector(&mut self, generator: Generator) {
        match generator {
            Generator::Boundaries => self.generate_boundary(),
            Generator::Ties => self.generate_tie(),
            Generator::Alignment => self.generate_alignment(),
            Generator::Cancellation => self.generate_cancellation(),
            Generator::Integers => self.generate_integers(),
            Generator::Zeros => self.generate_zeros(),
            Generator::Subnormals => self.generate_subnormals(),
            Generator::Specials => self.generate_specials(),
            Generator::Order => self.generate_order_dependent_sum(),
            Generator::Carries => self.generate_carries(),
            Generator::Patterns => self.generate_patterns(),
            Generator::Products => self.generate_single_product(),
            Generator::Crosses => self.generate_cross(),
            _ => {
                let directed_generator = self.random.choose_from(WEIGHTED_GENERATORS);
                return self.generate_vector(directed_generator);
            }
        }
        // A zero product must not affect the result, whatever its other factor is.
        if self.random.draw_one_in(8) {
            let lane_count = self.draw_lane_count();
            self.add_zero_products(lane_count, None);
        }
    }

    /// Implements `crosses`: writes the next candidate to random lanes, with a random sign.
    fn generate_cross(&mut self) {
        let cursor = self
            .context
            .cross_cursor
            .as_mut()
            .expect("`crosses` always has a cursor");
        let candidate = cursor.draw_candidate(self.random);
        let product_count = cursor.get_product_count();
        let unit = self.context.unit;
        let is_sum_negated = self.random.draw_bool();
        let repeats = std::iter::repeat_n(&candidate.products[0], candidate.repeat_count);
        for &[a, b] in candidate.products[..product_count].iter().chain(repeats) {
            let are_factors_negated = !self.context.is_adder && self.random.draw_bool();
            let a = negate_if(unit.in_format, a, is_sum_negated != are_factors_negated);
            let b = negate_if(unit.b_format, b, are_factors_negated);
            let is_a_first = self.context.factor_formats[0] == unit.in_format;
            self.add_factors(if is_a_first { [a, b] } else { [b, a] });
        }
        self.set_c(negate_if(unit.acc_format, candidate.c, is_sum_negated));
    }
}
