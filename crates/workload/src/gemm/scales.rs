//! Chooses the block scales and the tensor scale of an operand, for units with scaled formats.

use dotcheck_core::number::{Encoder, Format, Overflow, Round};
use dotcheck_core::unit::{Scale, Unit};

use super::matrices::{Dimensions, Matrices};
use crate::array::get_max_finite_value;

/// The number of fraction bits of `value / tensor_scale` that are unaffected by the rounding of the
/// tensor scale to fp32.
const QUOTIENT_FRAC_BITS: u32 = Format::FP32.frac_bits - 2;

/// One of the two factors of the product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Factor {
    A,
    B,
}

/// The scales of one operand: one for each scale block along K, in each row of A or column of B.
pub(super) struct OperandScales {
    scale_format: Scale,
    factor: Factor,
    column_count: usize,
    /// The number of elements that share a scale.
    scale_block_length: usize,
    /// The number of scale blocks along K.
    scale_block_count: usize,
    /// The encoding of each block scale.
    codes: Vec<u64>,
    /// NVFP4's fp32 scale for the entire matrix, which is applied outside the unit.
    pub tensor_scale: Option<f64>,
}

/// Returns the largest product of an element of `format` and a `ue4m3` scale.
fn get_max_scaled_element(format: Format) -> f64 {
    get_max_finite_value(Format::E4M3) * get_max_finite_value(format)
}

/// Returns whether the operands of `unit` get tensor scales.
///
/// Tensor scales map both operands to the top of their range, so the accumulator must be able to
/// hold the sum of `k` maximal products.
fn has_tensor_scales(unit: &Unit, k: usize) -> bool {
    let max_product =
        get_max_scaled_element(unit.in_format) * get_max_scaled_element(unit.b_format);
    unit.scale_format == Some(Scale::Ue4m3)
        && max_product * k as f64 <= get_max_finite_value(unit.acc_format)
}

/// Returns the tensor scale as a positive finite fp32 value. For e2m1, it is the largest finite
/// magnitude in `values` divided by `448 * 6`, the product of the largest scale and the largest
/// element.
fn choose_tensor_scale(values: &[f64], format: Format) -> f64 {
    let finite_values = values.iter().filter(|value| value.is_finite());
    let max_magnitude = finite_values.fold(0.0, |maximum, value| value.abs().max(maximum));
    if max_magnitude == 0.0 {
        return 1.0;
    }
    let scale = (max_magnitude / get_max_scaled_element(format)) as f32;
    scale.clamp(f32::from_bits(1), f32::MAX).into()
}

/// Returns the encoding of the scale for a block whose largest magnitude is `max_magnitude`.
fn choose_block_scale(scale_format: Scale, element_format: Format, max_magnitude: f64) -> u64 {
    match scale_format {
        _ if max_magnitude == 0.0 => scale_format.encode_one(),
        // Elements saturate, and some formats have no NaN, so only a NaN scale can indicate that
        // the block contains an infinity or a NaN.
        _ if max_magnitude.is_infinite() => scale_format.encode_nan(),
        // As in the OCP MX formats, the largest element is mapped into the highest binade.
        Scale::Ue8m0 => {
            let max_exponent = Format::FP64.unpack_fields(max_magnitude.to_bits()).exponent;
            scale_format.encode_power_of_two(max_exponent - element_format.get_emax())
        }
        // As in NVFP4, the largest element is mapped close to the largest finite value.
        Scale::Ue4m3 => {
            let encoder = Encoder {
                overflow: Overflow::Saturate,
                ..Encoder::new(Format::E4M3, Round::Rne)
            };
            let scale = max_magnitude / get_max_finite_value(element_format);
            // The code is at least 1, because a scale of zero would make every value of the block
            // zero.
            encoder.encode_f64(scale, 0).bits.max(1)
        }
    }
}

impl OperandScales {
    /// Chooses the scales of A or B. Returns `None` if `unit` has no scale format.
    pub fn choose_scales(unit: &Unit, matrices: &Matrices, factor: Factor) -> Option<Self> {
        let scale_format = unit.scale_format?;
        let Dimensions { k, n, .. } = matrices.dimensions;
        let is_a = factor == Factor::A;
        let values = if is_a { &matrices.a } else { &matrices.b };
        let element_format = if is_a { unit.in_format } else { unit.b_format };
        let scales = Self {
            scale_format,
            factor,
            column_count: if is_a { k } else { n },
            scale_block_length: unit.scale_block,
            scale_block_count: k.div_ceil(unit.scale_block),
            codes: Vec::new(),
            tensor_scale: has_tensor_scales(unit, k)
                .then(|| choose_tensor_scale(values, element_format)),
        };
        let mut max_magnitudes = vec![0f64; values.len() / k * scales.scale_block_count];
        for (flat_index, value) in values.iter().enumerate() {
            let magnitude = if value.is_nan() {
                f64::INFINITY
            } else {
                value.abs()
            };
            let max_magnitude = &mut max_magnitudes[scales.get_scale_index(flat_index)];
            *max_magnitude = max_magnitude.max(magnitude);
        }
        let choose_code = |max_magnitude: f64| {
            choose_block_scale(
                scale_format,
                element_format,
                scales.remove_tensor_scale(max_magnitude),
            )
        };
        let codes = max_magnitudes.into_iter().map(choose_code).collect();
        Some(Self { codes, ..scales })
    }

    /// Divides `value` by the tensor scale, and rounds the quotient to [`QUOTIENT_FRAC_BITS`].
    ///
    /// Without that rounding, the largest element could become 5.9999999 instead of 6, which a
    /// directed rounding to e2m1 would turn into 4.
    fn remove_tensor_scale(&self, value: f64) -> f64 {
        let Some(tensor_scale) = self.tensor_scale.filter(|_| value.is_finite()) else {
            return value;
        };
        let rounding_unit = 1u64 << (Format::FP64.frac_bits - QUOTIENT_FRAC_BITS);
        let quotient_bits = (value / tensor_scale).to_bits();
        f64::from_bits((quotient_bits + rounding_unit / 2) & !(rounding_unit - 1))
    }

    /// Returns the index in `codes` of the scale of the element at the row-major `flat_index`.
    fn get_scale_index(&self, flat_index: usize) -> usize {
        let row = flat_index / self.column_count;
        let column = flat_index % self.column_count;
        match self.factor {
            Factor::A => row * self.scale_block_count + column / self.scale_block_length,
            Factor::B => column * self.scale_block_count + row / self.scale_block_length,
        }
    }

    /// Returns the encoding of the block scale of the element at the row-major `flat_index`.
    pub fn get_scale_code(&self, flat_index: usize) -> u64 {
        self.codes[self.get_scale_index(flat_index)]
    }

    /// Divides `value` by the scales at `flat_index`, which gives the element before it is rounded.
    pub fn remove_scales(&self, value: f64, flat_index: usize) -> f64 {
        self.remove_tensor_scale(value) / self.scale_format.to_f64(self.get_scale_code(flat_index))
    }

    /// Multiplies `element` by the scales at `flat_index`, which gives the value that it
    /// represents.
    pub fn apply_scales(&self, element: f64, flat_index: usize) -> f64 {
        let block_scale = self.scale_format.to_f64(self.get_scale_code(flat_index));
        element * block_scale * self.tensor_scale.unwrap_or(1.0)
    }
}
