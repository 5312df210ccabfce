//! Quantizes the operands of a product to the formats of a unit.

use std::borrow::Cow;

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Encoder, Flags, Format, Overflow, Round, Specials};
use dotcheck_core::unit::{Operands, Unit};
use serde::Serialize;

use super::matrices::Matrices;
use super::options::Options;
use super::scales::{Factor, OperandScales};
use crate::array::{ArrayRounder, EncodedArray, decode_values, get_max_finite_value, is_subset_of};

/// Counts the values of one operand that quantization changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct QuantizationCounts {
    /// The number of values that changed.
    #[serde(rename = "inexact")]
    pub inexact_count: usize,
    /// The number of changed values whose magnitude exceeded the largest finite value.
    #[serde(rename = "overflow")]
    pub overflow_count: usize,
    /// The number of changed values whose magnitude was below the smallest normal value.
    #[serde(rename = "underflow")]
    pub underflow_count: usize,
    /// The number of changed values that became zero.
    #[serde(rename = "vanished")]
    pub flushed_to_zero_count: usize,
}

/// One operand as encodings, in row-major order.
pub(super) struct QuantizedOperand {
    format: Format,
    pub codes: Vec<u64>,
    pub scales: Option<OperandScales>,
}

impl QuantizedOperand {
    /// Quantizes `values`. `name` is `A`, `B` or `C`, and also selects the operand's random stream.
    fn new(
        name: char,
        values: &[f64],
        format: Format,
        scales: Option<OperandScales>,
        options: &Options,
    ) -> Result<Self> {
        let is_finite_only = format.specials == Specials::Finite && scales.is_none();
        if is_finite_only && values.iter().any(|value| !value.is_finite()) {
            bail!("{name} contains a NaN or an infinity, which {format} cannot represent");
        }
        let is_saturating = options.saturate_inputs || scales.is_some();
        let overflow = if is_saturating {
            Overflow::Saturate
        } else {
            Overflow::Ieee
        };
        let encoder = Encoder {
            overflow,
            ..Encoder::new(format, options.input_round)
        };
        // The operand's name is XORed into the top byte, so that A, B and C get different seeds.
        let seed = options.seed ^ u64::from(name) << 56;
        let mut codes = vec![0; values.len()];
        ArrayRounder::new(encoder, seed)
            .encode(&remove_scales(values, scales.as_ref()), &mut codes);
        Ok(Self {
            format,
            codes,
            scales,
        })
    }

    /// Returns the values that the encodings represent, and appends to `all_counts` how they differ
    /// from `original_values`.
    fn dequantize_values(
        &self,
        original_values: &[f64],
        all_counts: &mut Vec<QuantizationCounts>,
    ) -> Vec<f64> {
        let mut values = decode_values(self.format, &self.codes);
        let max_finite = get_max_finite_value(self.format);
        let min_normal = 2f64.powi(self.format.get_emin());
        let unrounded_values = remove_scales(original_values, self.scales.as_ref());
        let mut counts = QuantizationCounts::default();
        for (unrounded, rounded) in unrounded_values.iter().zip(&values) {
            let is_changed = (unrounded != rounded) & !unrounded.is_nan();
            counts.inexact_count += usize::from(is_changed);
            counts.overflow_count += usize::from(is_changed & (unrounded.abs() > max_finite));
            counts.underflow_count += usize::from(is_changed & (unrounded.abs() < min_normal));
            counts.flushed_to_zero_count += usize::from(is_changed & (*rounded == 0.0));
        }
        all_counts.push(counts);
        if let Some(scales) = &self.scales {
            for (flat_index, value) in values.iter_mut().enumerate() {
                *value = scales.apply_scales(*value, flat_index);
            }
        }
        values
    }
}

/// Divides each of `values` by its scales, if the operand has any.
fn remove_scales<'a>(values: &'a [f64], scales: Option<&OperandScales>) -> Cow<'a, [f64]> {
    let Some(scales) = scales else {
        return values.into();
    };
    let indexed_values = values.iter().enumerate();
    indexed_values
        .map(|(flat_index, &value)| scales.remove_scales(value, flat_index))
        .collect()
}

/// The operands of a product, quantized for one unit.
pub struct QuantizedInputs<'a> {
    /// The operands before quantization.
    pub(super) original: &'a Matrices,
    pub(super) a: QuantizedOperand,
    pub(super) b: QuantizedOperand,
    /// C is quantized to `result_format`.
    c: Option<QuantizedOperand>,
    /// The format of additions outside the unit: fp32, or fp64 if the accumulator is wider than
    /// fp32.
    pub(super) total_format: Format,
    /// The format of D.
    pub(super) result_format: Format,
}

/// The values that quantized operands represent.
pub(super) struct DequantizedInputs {
    pub matrices: Matrices,
    /// The counts for A, for B, and for C if it is present.
    pub quantization_counts: Vec<QuantizationCounts>,
}

/// Fails if `unit` cannot compute the product of `matrices` with these `options`.
fn validate_product(unit: &Unit, matrices: &Matrices, options: &Options) -> Result<()> {
    if options.split_k == 0 {
        bail!("split_k is 0, but it must be at least 1");
    }
    if options.promote == Some(0) {
        bail!("promote is 0, but it must be at least 1");
    }
    if unit.operands == Operands::Ac && matrices.b.iter().any(|&value| value != 1.0) {
        bail!("the unit is an adder (operands=ac), so B must be all ones; or set operands=abc");
    }
    if unit.operands == Operands::Ab && matrices.c.is_some() && options.promote.is_none() {
        bail!("the unit has no C operand (operands=ab); omit C, or set operands=abc");
    }
    Ok(())
}

impl<'a> QuantizedInputs<'a> {
    /// Chooses the scales if `unit` has a scale format, and rounds the operands to the formats of
    /// `unit`.
    pub fn new(unit: &Unit, matrices: &'a Matrices, options: &Options) -> Result<Self> {
        validate_product(unit, matrices, options)?;
        let fits_fp32 = is_subset_of(unit.acc_format, Format::FP32);
        let total_format = if fits_fp32 {
            Format::FP32
        } else {
            Format::FP64
        };
        let result_format = if options.promote.is_some() {
            total_format
        } else {
            unit.acc_format
        };
        let a_scales = OperandScales::choose_scales(unit, matrices, Factor::A);
        let a = QuantizedOperand::new('A', &matrices.a, unit.in_format, a_scales, options)?;
        let b_scales = OperandScales::choose_scales(unit, matrices, Factor::B);
        let b = QuantizedOperand::new('B', &matrices.b, unit.b_format, b_scales, options)?;
        let quantize_c = |c| QuantizedOperand::new('C', c, result_format, None, options);
        let c = matrices.c.as_deref().map(quantize_c).transpose()?;
        Ok(Self {
            original: matrices,
            a,
            b,
            c,
            total_format,
            result_format,
        })
    }

    /// Returns the tensor scales of A and B, if the unit's operands have them. A tensor scale is
    /// one fp32 factor for an entire matrix.
    pub fn get_tensor_scales(&self) -> Option<[f64; 2]> {
        Some([
            self.a.scales.as_ref()?.tensor_scale?,
            self.b.scales.as_ref()?.tensor_scale?,
        ])
    }

    /// Returns C if the sums start from it. With tensor scales, this returns `None`, because
    /// [`Self::apply_tensor_scales`] adds C after the sums.
    pub(super) fn get_initial_c(&self) -> Option<&QuantizedOperand> {
        self.c
            .as_ref()
            .filter(|_| self.get_tensor_scales().is_none())
    }

    /// Multiplies the unit's sums in `d` by the tensor scales and adds C, as a kernel's epilogue
    /// does. Does nothing if the operands have no tensor scales.
    ///
    /// `flags` must be empty, or have an entry for each element of `d`.
    pub fn apply_tensor_scales(&self, d: &mut EncodedArray, flags: &mut [Flags]) {
        let Some([a_scale, b_scale]) = self.get_tensor_scales() else {
            return;
        };
        // The exponent of A's scale moves from the first of `factors` to the second, and that move
        // is exact in fp64. The first multiplication then rounds as it would with A's full scale,
        // but cannot overflow or underflow.
        let a_power_of_two = Format::FP64.compute_ulp(a_scale) / f64::EPSILON;
        let factors = [a_scale / a_power_of_two, b_scale * a_power_of_two];
        let total_encoder = Encoder::new(self.total_format, Round::Rne);
        let result_encoder = Encoder::new(d.format, Round::Rne);
        for (flat_index, code) in d.codes.iter_mut().enumerate() {
            let mut raised_flags = Flags::empty();
            let mut round_total = |value: f64| {
                let rounded = total_encoder.encode_f64(value, 0);
                raised_flags |= rounded.flags;
                self.total_format.to_f64(rounded.bits)
            };
            let mut total = d.format.to_f64(*code);
            for factor in factors {
                total = round_total(total * factor);
            }
            if let Some(c) = &self.c {
                total = round_total(total + c.format.to_f64(c.codes[flat_index]));
            }
            let result = result_encoder.encode_f64(total, 0);
            *code = result.bits;
            if let Some(element_flags) = flags.get_mut(flat_index) {
                *element_flags |= raised_flags | result.flags;
            }
        }
    }

    /// Returns the values that the unit actually multiplies, and how many inputs changed.
    pub(super) fn dequantize_inputs(&self) -> DequantizedInputs {
        let original = self.original;
        let mut counts = Vec::new();
        let a = self.a.dequantize_values(&original.a, &mut counts);
        let b = self.b.dequantize_values(&original.b, &mut counts);
        let c_operands = self.c.as_ref().zip(original.c.as_ref());
        let c = c_operands.map(|(c, original_c)| c.dequantize_values(original_c, &mut counts));
        let result_shape = original.result_shape.clone();
        DequantizedInputs {
            matrices: Matrices {
                dimensions: original.dimensions,
                a,
                b,
                c,
                result_shape,
            },
            quantization_counts: counts,
        }
    }
}
