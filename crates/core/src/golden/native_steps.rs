//! Executes the steps of a unit with the processor's `f32` or `f64` instructions.

use std::ops::{Add, Mul};

use bytemuck::Pod;

use super::simd_array::SimdArray;
use crate::batch::{Field, GROUP_SIZE, Layout, Row};
use crate::datapath::{Source, Step};
use crate::number::{Format, TwoSum, Word, compute_two_sum};
use crate::unit::{Operands, Unit};

/// The operations that the fast path needs from `f32` and `f64`.
pub(super) trait NativeFloat:
    Pod + Default + Add<Output = Self> + Mul<Output = Self> + Into<f64>
{
    type Bits: Word;
    const FORMAT: Format;

    fn from_bits(bits: Self::Bits) -> Self;
    fn to_bits(self) -> Self::Bits;
    /// Rounds `value` to nearest.
    fn from_f64(value: f64) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn is_nan(self) -> bool;
    fn is_below_normal(self) -> bool;
}

macro_rules! impl_native_float {
    ($float:ty, $bits:ty, $format:expr) => {
        impl NativeFloat for $float {
            type Bits = $bits;
            const FORMAT: Format = $format;

            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                <$float>::from_bits(bits)
            }
            #[inline(always)]
            fn to_bits(self) -> $bits {
                <$float>::to_bits(self)
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                <$float>::mul_add(self, factor, addend)
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                <$float>::is_nan(self)
            }
            #[inline(always)]
            fn is_below_normal(self) -> bool {
                self.abs() < Self::MIN_POSITIVE
            }
        }
    };
}

impl_native_float!(f32, u32, Format::FP32);
impl_native_float!(f64, u64, Format::FP64);

/// A step, classified by how the processor executes it.
pub(super) struct NativeStep {
    pub step: Step,
    /// Whether the step is one multiplication, addition or fused multiply-add.
    pub is_single_operation: bool,
}

impl NativeStep {
    pub fn new(unit: &Unit, step: Step) -> Self {
        let products = step
            .sources
            .iter()
            .filter(|source| matches!(source, Source::Product(_)));
        let is_single_operation = step.ieee_zero
            && step.sources.len() <= 2
            && (unit.operands == Operands::Ac || products.count() <= 1);
        Self {
            step,
            is_single_operation,
        }
    }
}

/// Reads an operand of every vector of `group` as `F`. Unless the encodings are copied unchanged,
/// an infinity becomes a NaN, so that the integer evaluator recomputes its vector.
#[inline(always)]
pub(super) fn read_operand<F: NativeFloat>(
    format: Format,
    field: Field,
    group: &[Row],
    flush_subnormals: bool,
) -> SimdArray<F> {
    // If `F` is `f64`, `format` is always fp64. The size comparison is a constant, so the compiler
    // removes the conversion below for `f64`.
    let is_native_format = size_of::<F>() == 8 || format == F::FORMAT;
    if is_native_format && !flush_subnormals {
        return copy_operand(field, group);
    }
    let codes = field.read_column::<F::Bits>(group);
    let to_word = F::Bits::from_u64;
    let min_magnitude = to_word(u64::from(flush_subnormals) << format.frac_bits);
    // Multiplying by this power of two corrects the exponent bias and normalises subnormals.
    let bias_correction = F::from_bits(to_word(
        ((2 * F::FORMAT.bias - format.bias) as u64) << F::FORMAT.frac_bits,
    ));
    let magnitude_mask = to_word(format.get_magnitude_mask());
    let max_magnitude = to_word(format.get_max_magnitude());
    let sign_bit = to_word(format.get_sign_bit());
    let sign_shift = F::Bits::BITS - format.get_width();
    SimdArray::from_fn(
        #[inline(always)]
        |index| {
            let magnitude = codes[index].shift_right(format.pad_bits) & magnitude_mask;
            let bits = (codes[index] & sign_bit).shift_left(sign_shift)
                | magnitude.shift_left(F::FORMAT.frac_bits - format.frac_bits);
            let bits = if magnitude < min_magnitude {
                to_word(0)
            } else {
                bits
            };
            // An infinity or a NaN becomes all ones, which is a NaN of `F`.
            let bits = if magnitude > max_magnitude {
                to_word(u64::MAX)
            } else {
                bits
            };
            F::from_bits(bits) * bias_correction
        },
    )
}

/// Copies an operand that is already in the format of `F`, one 32-bit word at a time.
#[inline(always)]
fn copy_operand<F: NativeFloat>(field: Field, group: &[Row]) -> SimdArray<F> {
    let mut values = SimdArray::from_scalar(F::default());
    let words = bytemuck::cast_slice_mut(&mut values.0);
    let word_count = size_of::<F>() / 4;
    let rows = &group[field.get_position().word_index..][..word_count];
    for index in 0..GROUP_SIZE {
        for (row_index, row) in rows.iter().enumerate() {
            let word_offset = if cfg!(target_endian = "big") {
                word_count - 1 - row_index
            } else {
                row_index
            };
            words[word_count * index + word_offset] = row.0[index];
        }
    }
    values
}

/// The state of one group of vectors while its blocks are computed.
pub(super) struct GroupState<'a, F> {
    pub unit: &'a Unit,
    pub layout: &'a Layout,
    pub group: &'a [Row],
    /// The first lane of the current block.
    pub first_lane: usize,
    /// The addend of the current block. After the last block it holds the results.
    pub c: SimdArray<F>,
    pub step_results: &'a mut [SimdArray<F>],
}

impl<F: NativeFloat> GroupState<'_, F> {
    /// Runs `steps` for every block.
    #[inline(always)]
    pub fn run_blocks(&mut self, steps: &[NativeStep]) {
        let sign_bit = F::Bits::from_u64(F::FORMAT.get_sign_bit());
        while self.first_lane < self.layout.lane_count {
            for (
                step_index,
                NativeStep {
                    step,
                    is_single_operation,
                },
            ) in steps.iter().enumerate()
            {
                let mut sum = if *is_single_operation {
                    self.run_single_operation(&step.sources)
                } else {
                    self.sum_in_f64(step)
                };
                let flush_count = if self.unit.flush_outputs {
                    GROUP_SIZE
                } else {
                    0
                };
                for value in sum.0.iter_mut().take(flush_count) {
                    let signed_zero = F::from_bits(value.to_bits() & sign_bit);
                    *value = if value.is_below_normal() {
                        signed_zero
                    } else {
                        *value
                    };
                }
                let destination = if step_index + 1 == steps.len() {
                    &mut self.c
                } else {
                    &mut self.step_results[step_index]
                };
                *destination = sum;
            }
            self.first_lane += self.unit.block;
        }
    }

    #[inline(always)]
    fn needs_multiplication(&self, source: Source) -> bool {
        matches!(source, Source::Product(position) if self.has_lane(position))
            && self.unit.operands != Operands::Ac
    }

    /// Returns whether `position` in the current block is a lane rather than padding.
    #[inline(always)]
    fn has_lane(&self, position: usize) -> bool {
        self.first_lane + position < self.layout.lane_count
    }

    /// Reads a term, or the factor `a` of a product.
    #[inline(always)]
    fn read_term(&self, source: Source) -> SimdArray<F> {
        match source {
            Source::Product(position) if self.has_lane(position) => {
                let field = self.layout.get_a_field(self.first_lane + position);
                read_operand(
                    self.unit.in_format,
                    field,
                    self.group,
                    self.unit.flush_inputs,
                )
            }
            Source::Product(_) => SimdArray::from_scalar(F::default()),
            Source::C => self.c,
            Source::Step(step_index) => self.step_results[step_index],
        }
    }

    /// Reads the factor `b` of a term for which [`Self::needs_multiplication`] holds.
    #[inline(always)]
    fn read_b_factor(&self, source: Source) -> SimdArray<F> {
        let Source::Product(position) = source else {
            unreachable!("only a product has a second factor")
        };
        let field = self.layout.get_b_field(self.first_lane + position);
        read_operand(
            self.unit.b_format,
            field,
            self.group,
            self.unit.flush_inputs,
        )
    }

    #[inline(always)]
    fn run_single_operation(&self, sources: &[Source]) -> SimdArray<F> {
        // If there is a product, it becomes the first operand.
        let is_swapped = matches!(*sources, [_, second] if self.needs_multiplication(second));
        let first_source = sources[usize::from(is_swapped)];
        let addend_source = sources.get(usize::from(!is_swapped)).copied();
        let a = self.read_term(first_source);
        match (self.needs_multiplication(first_source), addend_source) {
            (false, None) => a,
            (true, None) => {
                let b = self.read_b_factor(first_source);
                SimdArray::from_fn(
                    #[inline(always)]
                    |index| a.0[index] * b.0[index],
                )
            }
            (false, Some(addend_source)) => {
                let addend = self.read_term(addend_source);
                SimdArray::from_fn(
                    #[inline(always)]
                    |index| a.0[index] + addend.0[index],
                )
            }
            (true, Some(addend_source)) => {
                let b = self.read_b_factor(first_source);
                let addend = self.read_term(addend_source);
                SimdArray::from_fn(
                    #[inline(always)]
                    |index| a.0[index].mul_add(b.0[index], addend.0[index]),
                )
            }
        }
    }

    /// Adds the terms in `f64`, which holds a product of two `f32` values exactly. The result is a
    /// NaN if any partial sum is inexact.
    #[inline(always)]
    fn sum_in_f64(&self, step: &Step) -> SimdArray<F> {
        let initial_sum = if step.ieee_zero { -0.0 } else { 0.0 };
        let mut sums = [initial_sum; GROUP_SIZE];
        let mut total_errors = [0.0; GROUP_SIZE];
        for &source in &step.sources {
            let a = self.read_term(source);
            let b = if self.needs_multiplication(source) {
                self.read_b_factor(source)
            } else {
                SimdArray::from_scalar(F::from_f64(1.0))
            };
            for index in 0..GROUP_SIZE {
                let TwoSum { sum, error } =
                    compute_two_sum(sums[index], a.0[index].into() * b.0[index].into());
                sums[index] = sum;
                total_errors[index] += error.abs();
            }
        }
        SimdArray::from_fn(
            #[inline(always)]
            |index| {
                F::from_f64(if total_errors[index] == 0.0 {
                    sums[index]
                } else {
                    f64::NAN
                })
            },
        )
    }
}
