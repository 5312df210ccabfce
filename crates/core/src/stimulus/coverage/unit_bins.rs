//! Declares the coverage bins of one unit, and marks those that its parameters make unreachable.

use strum::VariantArray;

use super::bin::{
    Bin, BlockEvent, Exclusion, RoundingClass, ScaleClass, TOO_FEW_DROPPED_BITS, TermEvent,
    ValueClass, WRAP_DISTANCES, exclude_unless,
};
use super::bounds::TermBounds;
use super::cross_bins::CrossBins;
use crate::number::{Format, Overflow, Round};
use crate::unit::{Operands, Structure, Unit};

/// Alignment distances and cancellation depths above this have no individual bins. They are the
/// numbers of bits by which a term and a sum, respectively, are below the alignment exponent.
const MAX_BINNED_DEPTH: i32 = 80;

/// The index of the first bin of each kind in [`UnitBins::bins`].
pub(super) struct GroupOffsets {
    /// Ordered by operand (the lanes of a, the lanes of b, c and d), then by [`ValueClass`].
    pub value_classes: usize,
    /// Ordered by pair of scales, then by operand (a and b), then by [`ScaleClass`].
    pub scale_classes: usize,
    /// Ordered by term (the lanes and c), then by [`TermEvent`].
    pub term_events: usize,
    /// Ordered by distance below the alignment exponent, then by whether the term loses bits.
    pub distances: usize,
    /// Ordered as [`WRAP_DISTANCES`].
    pub wrap_distances: usize,
    /// Ordered by the sum's exponent relative to the alignment exponent, from `-max_depth` upward.
    pub sum_exponents: usize,
    /// Ordered by sign, then by [`RoundingClass`].
    pub rounding_classes: usize,
    /// Ordered by [`BlockEvent`].
    pub block_events: usize,
}

/// The coverage bins of one unit.
pub(super) struct UnitBins {
    pub unit: Unit,
    pub bins: Vec<Bin>,
    pub offsets: GroupOffsets,
    /// The largest alignment distance and cancellation depth that has a bin.
    pub max_depth: i32,
    /// The maximum distance from the alignment exponent up to the leading one of a sum.
    pub max_sum_carry: i32,
    pub crosses: CrossBins,
}

impl UnitBins {
    pub fn new(unit: &Unit) -> Self {
        let window_bits = unit.frac_bits.unwrap_or(unit.acc_format.frac_bits) as i32;
        let max_depth = (window_bits + 2).min(MAX_BINNED_DEPTH);
        let factory = BinFactory {
            unit,
            bounds: TermBounds::new(unit),
            max_depth,
        };
        let mut bins = Vec::new();
        let mut append_group = |group: Vec<Bin>| {
            let offset = bins.len();
            bins.extend(group);
            offset
        };
        let offsets = GroupOffsets {
            value_classes: append_group(factory.create_value_class_bins()),
            scale_classes: append_group(factory.create_scale_class_bins()),
            term_events: append_group(factory.create_term_event_bins()),
            distances: append_group(factory.create_distance_bins()),
            wrap_distances: append_group(factory.create_wrap_distance_bins()),
            sum_exponents: append_group(factory.create_sum_exponent_bins()),
            rounding_classes: append_group(factory.create_rounding_bins()),
            block_events: append_group(factory.create_block_event_bins()),
        };
        let max_sum_carry = factory.bounds.max_sum_carry;
        let crosses = CrossBins::new(unit, max_sum_carry);
        Self {
            unit: unit.clone(),
            bins,
            offsets,
            max_depth,
            max_sum_carry,
            crosses,
        }
    }
}

/// Returns one bin named `prefix.VARIANT` for each variant of `T`.
fn create_variant_bins<T: VariantArray + Copy + std::fmt::Display>(
    prefix: &str,
    find_exclusion: impl Fn(T) -> Exclusion,
) -> Vec<Bin> {
    let create_bin = |&variant: &T| Bin {
        name: format!("{prefix}.{variant}"),
        exclusion: find_exclusion(variant),
    };
    T::VARIANTS.iter().map(create_bin).collect()
}

fn find_format_exclusion(format: Format, class: ValueClass) -> Exclusion {
    match class {
        ValueClass::NegativeZero => {
            exclude_unless(format.has_negative_zero(), "the format has no -0")
        }
        ValueClass::Subnormal => {
            exclude_unless(format.frac_bits > 0, "the format has no subnormals")
        }
        ValueClass::Infinity => exclude_unless(format.has_infinity(), "the format has no infinity"),
        ValueClass::Nan => {
            exclude_unless(format.is_nan(format.encode_nan()), "the format has no NaN")
        }
        _ => None,
    }
}

/// Creates the bins of each kind for one unit.
struct BinFactory<'a> {
    unit: &'a Unit,
    bounds: TermBounds,
    max_depth: i32,
}

impl BinFactory<'_> {
    /// Returns the number of bits kept below the alignment exponent, or `None` if all are kept.
    fn get_window_bits(&self) -> Option<i32> {
        self.unit.frac_bits.map(|bits| bits as i32)
    }

    /// Returns whether a nonzero sum can be smaller than the smallest nonzero result.
    fn can_underflow(&self) -> bool {
        let unit = self.unit;
        let min_result_exponent = unit.acc_format.get_emin() - unit.out_frac_bits as i32;
        let lowest_term_bit = self
            .bounds
            .lowest_product_bit
            .min(unit.acc_format.get_min_subnormal_exponent());
        let min_alignment = self
            .bounds
            .min_term_exponent
            .max(unit.min_align_exp.unwrap_or(i32::MIN));
        let lowest_window_bit = self
            .get_window_bits()
            .map_or(i32::MIN, |bits| min_alignment - bits);
        lowest_term_bit.max(lowest_window_bit) < min_result_exponent || unit.flush_outputs
    }

    fn can_overflow(&self) -> bool {
        let unit = self.unit;
        let max_product_sum_exponent =
            self.bounds.max_product_exponent + self.bounds.max_sum_carry + 2;
        let max_ulp_exponent = unit.acc_format.get_emax() - unit.out_frac_bits as i32;
        // Even tiny products cause an overflow if rounding can increase the magnitude of the
        // largest finite c.
        let can_increase_c = |frac_bits: u32, mode| match mode {
            Round::Rtz => false,
            Round::Rne | Round::Rna => frac_bits < unit.acc_format.frac_bits,
            _ => true,
        };
        max_product_sum_exponent >= max_ulp_exponent
            || can_increase_c(unit.out_frac_bits, unit.out_round)
            || unit
                .frac_bits
                .is_some_and(|bits| can_increase_c(bits, unit.align_round))
    }

    /// Returns the maximum number of bits that the final rounding discards.
    fn count_dropped_bits(&self) -> i32 {
        match self.get_window_bits() {
            Some(window_bits) if !self.can_underflow() && !self.unit.sticky => {
                window_bits + self.bounds.max_sum_carry - self.unit.out_frac_bits as i32
            }
            _ => i32::MAX,
        }
    }

    /// Returns the maximum number of fraction bits of any term.
    fn get_max_term_frac_bits(&self) -> i32 {
        let partial_sum_bits = match self.unit.structure {
            Structure::LateCEvenOdd => self.get_window_bits().unwrap_or(0),
            _ => 0,
        };
        let c_bits = self.unit.acc_format.frac_bits as i32;
        self.bounds
            .product_frac_bits
            .max(c_bits)
            .max(partial_sum_bits)
    }

    fn create_value_class_bins(&self) -> Vec<Bin> {
        let unit = self.unit;
        let mut bins = Vec::new();
        for lane in 0..unit.lanes {
            let find_exclusion = |class| find_format_exclusion(unit.in_format, class);
            bins.extend(create_variant_bins(&format!("a{lane}"), find_exclusion));
        }
        for lane in 0..unit.lanes {
            bins.extend(create_variant_bins(
                &format!("b{lane}"),
                |class| match unit.operands {
                    Operands::Ac => exclude_unless(class == ValueClass::Normal, "b is always 1.0"),
                    _ => find_format_exclusion(unit.b_format, class),
                },
            ));
        }
        bins.extend(create_variant_bins("c", |class| match unit.operands {
            Operands::Ab => exclude_unless(class == ValueClass::PositiveZero, "c is always +0"),
            _ => find_format_exclusion(unit.acc_format, class),
        }));
        bins.extend(create_variant_bins("d", |class| {
            self.find_result_exclusion(class)
        }));
        bins
    }

    fn find_result_exclusion(&self, class: ValueClass) -> Exclusion {
        const LOW_BITS_LOST: &str = "the low bits of the result are discarded";
        let unit = self.unit;
        let format = unit.acc_format;
        let has_negative_zero = unit.ieee_zero || (unit.signed_zero && self.can_underflow());
        let is_window_narrow = unit.frac_bits.is_some_and(|bits| bits < format.frac_bits);
        match class {
            ValueClass::NegativeZero if !has_negative_zero => Some("no sum gives -0"),
            ValueClass::Subnormal if unit.flush_outputs => Some("subnormal results are flushed"),
            ValueClass::Infinity if unit.overflow == Overflow::Saturate => Some("results saturate"),
            ValueClass::Largest if unit.out_frac_bits < format.frac_bits => Some(LOW_BITS_LOST),
            ValueClass::Largest if is_window_narrow => {
                let has_large_products = self.bounds.max_product_exponent + 12 > format.get_emax();
                exclude_unless(has_large_products, LOW_BITS_LOST)
            }
            _ => find_format_exclusion(format, class),
        }
    }

    fn create_scale_class_bins(&self) -> Vec<Bin> {
        let mut bins = Vec::new();
        for scale_index in 0..self.unit.get_scale_count() {
            for operand in ["sa", "sb"] {
                let prefix = format!("{operand}{scale_index}");
                bins.extend(create_variant_bins(&prefix, |_: ScaleClass| None));
            }
        }
        bins
    }

    fn create_term_event_bins(&self) -> Vec<Bin> {
        let mut bins = Vec::new();
        for lane in 0..self.unit.lanes {
            let prefix = format!("product{lane}");
            bins.extend(create_variant_bins(&prefix, |event| {
                self.find_product_exclusion(event)
            }));
        }
        bins.extend(create_variant_bins("c", |event| {
            self.find_c_exclusion(event)
        }));
        bins
    }

    fn find_product_exclusion(&self, event: TermEvent) -> Exclusion {
        let unit = self.unit;
        let max_alignment = self
            .bounds
            .max_term_exponent
            .max(unit.min_align_exp.unwrap_or(0));
        let are_products_in_window = !self.bounds.has_partial_sums
            && self
                .get_window_bits()
                .is_some_and(|bits| max_alignment - bits <= self.bounds.lowest_product_bit);
        match event {
            TermEvent::InfinityTimesZero if unit.operands == Operands::Ac => {
                Some("the term is not a product")
            }
            TermEvent::InfinityTimesZero => {
                find_format_exclusion(unit.in_format, ValueClass::Infinity)
                    .and(find_format_exclusion(unit.b_format, ValueClass::Infinity))
            }
            _ if unit.structure == Structure::Grouped => Some("a group is added exactly"),
            TermEvent::IsLargest => None,
            TermEvent::LosesBits if are_products_in_window => {
                Some("every product lies inside the window")
            }
            TermEvent::LosesBits => exclude_unless(unit.frac_bits.is_some(), "alignment is exact"),
        }
    }

    fn find_c_exclusion(&self, event: TermEvent) -> Exclusion {
        let unit = self.unit;
        let has_c = unit.operands != Operands::Ab || unit.blocks() > 1;
        match event {
            _ if !has_c => Some("c is always +0"),
            TermEvent::InfinityTimesZero => Some("the term is not a product"),
            TermEvent::IsLargest => None,
            TermEvent::LosesBits if unit.structure == Structure::ViaFp16 => {
                Some("c is added exactly")
            }
            TermEvent::LosesBits => exclude_unless(unit.frac_bits.is_some(), "alignment is exact"),
        }
    }

    fn find_distance_exclusion(&self, distance: i32) -> Exclusion {
        exclude_unless(
            distance <= self.bounds.max_distance,
            "no two terms are that far apart",
        )
    }

    fn create_distance_bins(&self) -> Vec<Bin> {
        let window_bits = self.get_window_bits();
        let term_bits = self.get_max_term_frac_bits();
        // A structure that is neither fused nor a tree has an addition with a wider window, or terms
        // whose leading one is above their exponent.
        let has_one_window =
            self.unit.structure == Structure::Fused || self.unit.structure.is_tree();
        let mut bins = Vec::new();
        for distance in 0..=self.max_depth {
            let can_be_exact = !has_one_window || window_bits.is_none_or(|bits| distance <= bits);
            let can_lose_bits = window_bits.is_some_and(|bits| distance + term_bits > bits);
            let distance_exclusion = self.find_distance_exclusion(distance);
            bins.push(Bin {
                name: format!("distance{distance}.whole"),
                exclusion: distance_exclusion.or(exclude_unless(
                    can_be_exact,
                    "the term lies outside the window",
                )),
            });
            bins.push(Bin {
                name: format!("distance{distance}.cut"),
                exclusion: distance_exclusion.or(exclude_unless(
                    can_lose_bits,
                    "the term lies inside the window",
                )),
            });
        }
        bins
    }

    fn create_wrap_distance_bins(&self) -> Vec<Bin> {
        let create_bin = |distance| Bin {
            name: format!("distance{distance}_or_more"),
            exclusion: self.find_distance_exclusion(distance),
        };
        WRAP_DISTANCES.map(create_bin).into()
    }

    fn create_sum_exponent_bins(&self) -> Vec<Bin> {
        let structure = self.unit.structure;
        // The difference of only two terms has no bits below those of the longer term.
        let has_two_terms = self.unit.block == 1 || structure.is_tree();
        let term_limit = if has_two_terms {
            self.get_max_term_frac_bits() + 1
        } else {
            i32::MAX
        };
        let window_limit = self.get_window_bits().filter(|_| !structure.adds_c_late());
        let max_cancellation = term_limit.min(window_limit.unwrap_or(i32::MAX));
        let cancellation_bins = (1..=self.max_depth).rev().map(|depth| Bin {
            name: format!("sum.cancels{depth}"),
            exclusion: exclude_unless(depth <= max_cancellation, "the sum has no bit that low"),
        });
        let carry_bins = (0..=self.bounds.max_sum_carry).map(|carry| Bin {
            name: format!("sum.carries{carry}"),
            exclusion: None,
        });
        cancellation_bins.chain(carry_bins).collect()
    }

    fn create_rounding_bins(&self) -> Vec<Bin> {
        let dropped_bit_count = self.count_dropped_bits();
        let find_exclusion = |class| match class {
            RoundingClass::Exact | RoundingClass::ExactPowerOfTwo => None,
            RoundingClass::TieOnEven | RoundingClass::TieOnOdd => {
                exclude_unless(dropped_bit_count >= 1, TOO_FEW_DROPPED_BITS)
            }
            RoundingClass::BelowHalf | RoundingClass::AboveHalf => {
                exclude_unless(dropped_bit_count >= 2, TOO_FEW_DROPPED_BITS)
            }
        };
        let mut bins = create_variant_bins("rounding.positive", find_exclusion);
        bins.extend(create_variant_bins("rounding.negative", find_exclusion));
        bins
    }

    fn create_block_event_bins(&self) -> Vec<Bin> {
        let unit = self.unit;
        let ends_with_ieee_addition = unit.structure == Structure::ViaFp16;
        let min_alignment = match unit.structure {
            Structure::LateC | Structure::LateCEvenOdd => Some(unit.acc_format.get_emin()),
            _ if unit.frac_bits.is_some() && !ends_with_ieee_addition => unit.min_align_exp,
            _ => None,
        };
        let never_carries = matches!(unit.out_round, Round::Rtz | Round::Rto);
        create_variant_bins("block", |event| match event {
            BlockEvent::UnderflowsToZero if ends_with_ieee_addition && !unit.flush_outputs => {
                Some("a subnormal sum of two results is exact")
            }
            BlockEvent::UnderflowsToZero if unit.out_round == Round::Rto && !unit.flush_outputs => {
                Some("rounding to odd never gives zero")
            }
            BlockEvent::UnderflowsToZero => exclude_unless(
                self.can_underflow(),
                "no term has bits below the smallest result",
            ),
            BlockEvent::RoundsIntoNextBinade if ends_with_ieee_addition => None,
            BlockEvent::RoundsIntoNextBinade if never_carries => Some("the rounding never carries"),
            BlockEvent::RoundsIntoNextBinade => {
                exclude_unless(self.count_dropped_bits() >= 1, TOO_FEW_DROPPED_BITS)
            }
            BlockEvent::Overflows => exclude_unless(
                self.can_overflow(),
                "the products are too small to change the largest c",
            ),
            BlockEvent::AlignsAtFloor => exclude_unless(
                min_alignment.is_some_and(|exponent| exponent > self.bounds.min_term_exponent),
                "no term is below the minimum alignment exponent",
            ),
            BlockEvent::AllTermsZero | BlockEvent::CancelsToZero | BlockEvent::SmallestNormal => {
                None
            }
        })
    }
}
