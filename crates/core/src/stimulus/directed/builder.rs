//! Builds one vector from terms that have a chosen sign, exponent and kind of fraction.

use super::context::{GeneratorContext, LaneScope};
use crate::batch::Row;
use crate::number::Format;
use crate::stimulus::random_bits::RandomBits;
use crate::unit::Operands;

/// The encodings of a product's factors, in the order of [`GeneratorContext::factor_formats`].
pub(super) type Factors = [u64; 2];

/// The specification of a term of the sum, which becomes either a product or c.
#[derive(Clone, Copy)]
pub(super) struct TermSpec {
    pub is_negative: bool,
    pub exponent: i32,
    pub fraction: FractionKind,
}

impl TermSpec {
    pub fn to_negated(self) -> Self {
        Self {
            is_negative: !self.is_negative,
            ..self
        }
    }
}

/// How the fraction field of an operand is drawn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FractionKind {
    AllZeros,
    AllOnes,
    /// Only the three leading bits are random, so a product near the top of the window is exact.
    Short,
    /// The bits come from [`RandomBits::draw_pattern`].
    Pattern,
    Uniform,
}

/// One vector under construction. Every operand is +0 until it is set.
pub(super) struct VectorBuilder<'a, 'b> {
    pub context: &'b mut GeneratorContext<'a>,
    pub random: &'b mut RandomBits,
    group: &'b mut [Row],
    /// The index of the vector in `group`.
    vector_index: usize,
    scope: LaneScope,
    /// The offset that is added to each entry of `context.lane_orders[scope]` to get a lane.
    first_lane: usize,
    used_lane_count: usize,
    /// Whether [`Self::prefer_paired_lane`] has already chosen the next lane, by moving it to the
    /// front of the unused lanes.
    is_next_lane_chosen: bool,
    is_c_free: bool,
}

impl<'a, 'b> VectorBuilder<'a, 'b> {
    /// Starts vector `vector_index` of `group`. Its products go to block `block_index`, or to any
    /// block if that is `None`.
    #[inline]
    pub fn new(
        context: &'b mut GeneratorContext<'a>,
        random: &'b mut RandomBits,
        group: &'b mut [Row],
        vector_index: usize,
        block_index: Option<usize>,
    ) -> Self {
        Self {
            scope: if block_index.is_some() {
                LaneScope::OneBlock
            } else {
                LaneScope::AllBlocks
            },
            first_lane: block_index.unwrap_or(0) * context.unit.block,
            used_lane_count: 0,
            is_next_lane_chosen: false,
            is_c_free: context.unit.operands != Operands::Ab,
            context,
            random,
            group,
            vector_index,
        }
    }

    pub fn count_free_lanes(&self) -> usize {
        self.context.lane_orders[self.scope as usize].len() - self.used_lane_count
    }

    /// Returns whether the unit has a c that has not been set yet.
    pub fn is_c_free(&self) -> bool {
        self.is_c_free
    }

    /// Writes `factors` to a random free lane, in random order if they have the same format. Does
    /// nothing if no lane is free.
    #[inline]
    pub fn add_factors(&mut self, factors: Factors) {
        let free_lane_count = self.count_free_lanes();
        if free_lane_count == 0 {
            return;
        }
        let lane_order = &mut self.context.lane_orders[self.scope as usize];
        if !std::mem::take(&mut self.is_next_lane_chosen) {
            let chosen_index = self.used_lane_count + self.random.draw_below(free_lane_count);
            lane_order.swap(self.used_lane_count, chosen_index);
        }
        let lane = self.first_lane + lane_order[self.used_lane_count];
        self.used_lane_count += 1;
        let [first_format, second_format] = self.context.factor_formats;
        let is_swapped = first_format != self.context.unit.in_format
            || (first_format == second_format && !self.context.is_adder && self.random.draw_bool());
        let [a, b] = if is_swapped {
            [factors[1], factors[0]]
        } else {
            factors
        };
        // The last block may extend beyond the last lane.
        let layout = self.context.layout;
        if lane < layout.lane_count {
            layout
                .get_a_field(lane)
                .set_value(self.group, self.vector_index, a);
            layout
                .get_b_field(lane)
                .set_value(self.group, self.vector_index, b);
        }
    }

    /// With probability 1/2, chooses as the next lane one that an adder tree or a chain would pair
    /// with the previous lane. Hardware treats such pairs specially, and a uniform choice among many
    /// lanes rarely selects them.
    pub fn prefer_paired_lane(&mut self) {
        let lane_order = &mut self.context.lane_orders[self.scope as usize];
        if self.used_lane_count == 0 || self.random.draw_bool() {
            return;
        }
        let previous_lane = lane_order[self.used_lane_count - 1];
        let tree_level = self.random.draw_below(lane_order.len().ilog2() as usize);
        let tree_sibling = previous_lane ^ (1 << tree_level);
        let candidates = [
            previous_lane ^ 1,
            previous_lane + 1,
            tree_sibling,
            tree_sibling,
        ];
        let paired_lane = self.random.choose_from(candidates);
        let free_lanes = &mut lane_order[self.used_lane_count..];
        if let Some(index) = free_lanes.iter().position(|&lane| lane == paired_lane) {
            free_lanes.swap(0, index);
            self.is_next_lane_chosen = true;
        }
    }

    /// Sets c to the encoding `bits`. Does nothing unless c is free.
    pub fn set_c(&mut self, bits: u64) {
        if std::mem::take(&mut self.is_c_free) {
            self.context
                .layout
                .c
                .set_value(self.group, self.vector_index, bits);
        }
    }

    /// Decides whether the next term is c. A free c is chosen with probability 1/3, or always if no
    /// lane is free.
    pub fn choose_c(&mut self) -> bool {
        self.is_c_free && (self.count_free_lanes() == 0 || self.random.draw_one_in(3))
    }

    /// Adds `term` either as a product or as c.
    pub fn add_term(&mut self, term: TermSpec) {
        if self.choose_c() {
            self.add_term_as_c(term)
        } else {
            self.add_term_as_product(term)
        }
    }

    #[inline]
    pub fn add_term_as_product(&mut self, term: TermSpec) {
        let factors = self.draw_factors(term);
        self.add_factors(factors);
    }

    pub fn add_term_as_c(&mut self, term: TermSpec) {
        let format = self.context.unit.acc_format;
        let fraction = self.draw_fraction(term.fraction, format);
        self.set_c(format.encode_clamped(term.is_negative, term.exponent, fraction));
    }

    /// Returns two factors whose exponents add up to that of `term`, as far as their formats allow.
    #[inline]
    pub fn draw_factors(&mut self, term: TermSpec) -> Factors {
        let [first_format, second_format] = self.context.factor_formats;
        let unscaled_exponent = term.exponent - self.context.scale_exponent;
        let first_fraction = self.draw_fraction(term.fraction, first_format);
        if self.context.is_adder {
            let a =
                first_format.encode_clamped(term.is_negative, unscaled_exponent, first_fraction);
            return [a, second_format.encode_one()];
        }
        let second_exponent = self.draw_second_exponent(term.exponent);
        let is_second_negative = self.random.draw_bool();
        let second_fraction = self.draw_fraction(term.fraction, second_format);
        let is_first_negative = term.is_negative != is_second_negative;
        let first_exponent = unscaled_exponent - second_exponent;
        [
            first_format.encode_clamped(is_first_negative, first_exponent, first_fraction),
            second_format.encode_clamped(is_second_negative, second_exponent, second_fraction),
        ]
    }

    /// Returns an exponent for the second factor of a product with `product_exponent`. Both factors
    /// are normal if that is possible.
    #[inline]
    pub fn draw_second_exponent(&mut self, product_exponent: i32) -> i32 {
        let needs_subnormals = product_exponent < self.context.min_product_exponent;
        let get_min_exponent = |format: Format| {
            if needs_subnormals {
                format.get_min_subnormal_exponent()
            } else {
                format.get_emin()
            }
        };
        let [first_format, second_format] = self.context.factor_formats;
        let min_exponent = get_min_exponent(second_format);
        let max_exponent = second_format.get_emax();
        let unscaled_exponent = product_exponent - self.context.scale_exponent;
        let exponent = self.random.draw_between(
            min_exponent.max(unscaled_exponent - first_format.get_emax()),
            max_exponent.min(unscaled_exponent - get_min_exponent(first_format)),
        );
        exponent.clamp(min_exponent, max_exponent)
    }

    #[inline]
    pub fn draw_fraction(&mut self, kind: FractionKind, format: Format) -> u64 {
        let width = format.frac_bits;
        match kind {
            FractionKind::AllZeros => 0,
            FractionKind::AllOnes => (1 << width) - 1,
            FractionKind::Short => self.random.draw_bits(3) << width >> 3,
            FractionKind::Pattern => self.random.draw_pattern(width),
            FractionKind::Uniform => self.random.draw_bits(width),
        }
    }

    /// Returns a term with a random sign.
    #[inline]
    pub fn draw_term(&mut self, exponent: i32, fraction: FractionKind) -> TermSpec {
        TermSpec {
            is_negative: self.random.draw_bool(),
            exponent,
            fraction,
        }
    }

    /// Returns `factors` with the sign of the first inverted.
    pub fn negate_product(&self, [first, second]: Factors) -> Factors {
        let format = self.context.factor_formats[0];
        let is_negative = first & format.get_sign_bit() != 0;
        [
            format.pack_fields(!is_negative, format.get_magnitude(first)),
            second,
        ]
    }

    /// Returns the base exponent, relative to which a generator chooses the exponents of its terms.
    /// It is usually an exponent that both a product and c can have, and otherwise near a limit of
    /// the unit's range.
    pub fn draw_base_exponent(&mut self) -> i32 {
        let context = &*self.context;
        let random = &mut *self.random;
        let acc_format = context.unit.acc_format;
        let min_product = context.min_product_exponent;
        let max_product = context.max_product_exponent;
        let min_common = min_product.max(acc_format.get_emin());
        let max_common = max_product.min(acc_format.get_emax());
        let [first_format, second_format] = context.factor_formats;
        let product_bits = (first_format.frac_bits + second_format.frac_bits) as i32;
        match random.draw_below(16) {
            0 => min_product + random.draw_between(-product_bits, 4),
            1 => max_product - random.draw_between(0, 3),
            2 => min_common + random.draw_between(-(acc_format.frac_bits as i32) - 2, 3),
            3 => max_common - random.draw_between(-1, 6),
            4 => {
                let min_alignment = context.unit.min_align_exp.unwrap_or(min_product);
                min_alignment.max(min_product) + random.draw_between(-8, 3)
            }
            5 => random.draw_between(min_product, max_product),
            _ => random.draw_between(min_common, max_common),
        }
    }

    /// Returns a random number of lanes to fill, up to the number of free lanes. It is biased
    /// toward at most three lanes, and toward all free lanes.
    pub fn draw_lane_count(&mut self) -> usize {
        let free_count = self.count_free_lanes();
        let small_count = self.random.draw_below(4);
        let uniform_count = self.random.draw_below(free_count + 1);
        let lane_counts = [small_count, small_count, uniform_count, free_count];
        self.random.choose_from(lane_counts).min(free_count)
    }
}
