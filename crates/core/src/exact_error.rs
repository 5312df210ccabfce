//! Computes the error of a result, which is its difference from the exact dot product.
//!
//! A vectorised fast path sums in double-double arithmetic. Every vector for which that is inexact
//! is recomputed with an [`ExactSum`].

use crate::batch::{Batch, BitPosition, Field, GROUP_SIZE, Layout, Row};
use crate::number::{ExactSum, Format, compute_two_sum};
use crate::simd::run_vectorised;
use crate::unit::{Operands, Unit};

/// One `f64` for each vector of a group.
pub type Column = [f64; GROUP_SIZE];

/// Returns whether [`decode_narrow`] supports `format`. Products of two values of such formats are
/// exact in `f64`.
#[inline(always)]
fn is_narrow(format: Format) -> bool {
    format.get_width() <= 32 && format.frac_bits <= 25 && format.exp_bits <= 8 && format.bias <= 256
}

/// Returns the value of an encoding, or NaN if it is not finite. The code is branch-free.
#[inline(always)]
fn decode_narrow(format: Format, bits: u32) -> f64 {
    let value = format.unpack_fields(bits);
    // `signed_ulp` is ±2^(exponent - frac_bits), assembled from the fields of an `f64`, which has a
    // bias of 1023 and 52 fraction bits.
    let exponent_field = value.exponent.wrapping_add(1023 - format.frac_bits as i32) as u64;
    let signed_ulp = f64::from_bits(u64::from(value.negative) << 63 | exponent_field << 52);
    if value.nan | value.infinite {
        f64::NAN
    } else {
        f64::from(value.significand as i32) * signed_ulp
    }
}

/// Decodes one value for each vector of a group. `get_bits` returns the encoding at an index.
#[inline(always)]
fn decode_values(format: Format, get_bits: impl Fn(usize) -> u64) -> Column {
    let mut column = [0.0; GROUP_SIZE];
    let elements = column.iter_mut().enumerate();
    if format == Format::FP32 {
        for (index, element) in elements {
            *element = f32::from_bits(get_bits(index) as u32).into();
        }
    } else if is_narrow(format) {
        for (index, element) in elements {
            *element = decode_narrow(format, get_bits(index) as u32);
        }
    } else {
        elements.for_each(|(index, element)| *element = format.to_f64(get_bits(index)));
    }
    column
}

/// Returns the value of `field` in every vector of `group`. An infinity may become a NaN.
#[inline(always)]
pub fn decode_column(format: Format, field: Field, group: &[Row]) -> Column {
    if field.bits > 32 {
        return decode_values(format, |index| field.get_value(group, index));
    }
    let BitPosition {
        word_index,
        shift,
        mask,
    } = field.get_position();
    let row = &group[word_index];
    decode_values(
        format,
        #[inline(always)]
        |index| (row.0[index].wrapping_shr(shift) & mask).into(),
    )
}

/// One running sum for each vector of a group, each held as the sum of two `f64` values.
struct DoubleDoubleSums {
    high: Column,
    low: Column,
    /// The OR of the encodings of all rounding errors. All its bits except the sign bit are zero as
    /// long as the sum is exact.
    error_bits: [u64; GROUP_SIZE],
}

impl DoubleDoubleSums {
    #[inline(always)]
    fn add_terms(&mut self, get_term: impl Fn(usize) -> f64) {
        for index in 0..GROUP_SIZE {
            let high = compute_two_sum(self.high[index], get_term(index));
            let low = compute_two_sum(self.low[index], high.error);
            self.high[index] = high.sum;
            self.low[index] = low.sum;
            self.error_bits[index] |= low.error.to_bits();
        }
    }

    /// Adds the product of every lane.
    #[inline(always)]
    fn add_products(&mut self, unit: &Unit, layout: &Layout, group: &[Row]) {
        let is_adder = unit.operands == Operands::Ac;
        if is_adder && unit.in_format == Format::FP32 && layout.slot_bits == 32 {
            for row in &group[..layout.lane_count] {
                self.add_terms(
                    #[inline(always)]
                    |index| f32::from_bits(row.0[index]).into(),
                );
            }
            return;
        }
        for lane in 0..layout.lane_count {
            let a = decode_column(unit.in_format, layout.get_a_field(lane), group);
            let b = if is_adder {
                [1.0; GROUP_SIZE]
            } else {
                decode_column(unit.b_format, layout.get_b_field(lane), group)
            };
            self.add_terms(
                #[inline(always)]
                |index| a[index] * b[index],
            );
        }
    }
}

/// Returns the errors of a group's results. An error is NaN if the double-double sum is inexact.
#[inline(always)]
fn compute_group_errors(
    unit: &Unit,
    layout: &Layout,
    group: &[Row],
    results: &[u64; GROUP_SIZE],
) -> Column {
    let c = decode_column(unit.acc_format, layout.c, group);
    let mut sums = DoubleDoubleSums {
        high: c,
        low: [0.0; GROUP_SIZE],
        error_bits: [0; GROUP_SIZE],
    };
    sums.add_products(unit, layout, group);
    let d = decode_values(
        unit.acc_format,
        #[inline(always)]
        |index| results[index],
    );
    sums.add_terms(
        #[inline(always)]
        |index| -d[index],
    );
    let mut errors = [f64::NAN; GROUP_SIZE];
    for (index, error) in errors.iter_mut().enumerate() {
        if sums.error_bits[index] << 1 == 0 {
            // Subtracting from 0.0, unlike negating, gives +0 for an exact result.
            *error = 0.0 - (sums.high[index] + sums.low[index]);
        }
    }
    errors
}

/// Computes errors exactly, and rounds each one to `f64` once.
#[derive(Default)]
pub struct ExactError {
    sum: ExactSum,
}

impl ExactError {
    /// Returns `result` minus the exact value of the vector at `index`. The error is not finite if
    /// `result` or the exact value is not finite.
    pub fn compute_error(&mut self, unit: &Unit, batch: &Batch, index: usize, result: u64) -> f64 {
        let layout = batch.get_layout();
        let table = batch.get_table();
        self.sum.clear();
        for lane in 0..batch.count_used_lanes(index, unit.block) {
            let a = table.get(index, layout.get_a_field(lane));
            let b = table.get(index, layout.get_b_field(lane));
            let Some(scale_format) = unit.scale_format else {
                self.sum.add_product(unit.in_format, a, unit.b_format, b);
                continue;
            };
            let scale_fields = layout.get_scale_fields(lane / unit.scale_block);
            let [a_scale, b_scale] =
                scale_fields.map(|field| scale_format.to_f64(table.get(index, field)));
            // A scaled input is no wider than fp32, so its product with the scale is exact in fp64.
            let scaled_a = (unit.in_format.to_f64(a) * a_scale).to_bits();
            let scaled_b = (unit.b_format.to_f64(b) * b_scale).to_bits();
            self.sum
                .add_product(Format::FP64, scaled_a, Format::FP64, scaled_b);
        }
        self.sum.add(unit.acc_format, table.get(index, layout.c));
        self.sum.subtract(unit.acc_format, result);
        0.0 - self.sum.to_f64()
    }

    /// Replaces the contents of `errors` with the error of each of `results`. This is faster than
    /// calling [`ExactError::compute_error`] for each. If `unit` is an adder (`operands=ac`), every
    /// b must be 1.0.
    pub fn compute_errors(
        &mut self,
        unit: &Unit,
        batch: &Batch,
        results: &[u64],
        errors: &mut Vec<f64>,
    ) {
        let layout = batch.get_layout();
        errors.clear();
        if is_narrow(unit.in_format) && is_narrow(unit.b_format) && unit.scale_format.is_none() {
            let groups = batch
                .get_table()
                .iter_groups()
                .zip(results.chunks(GROUP_SIZE));
            run_vectorised(
                #[inline(always)]
                || {
                    for (group, group_results) in groups {
                        let mut padded_results = [0; GROUP_SIZE];
                        padded_results[..group_results.len()].copy_from_slice(group_results);
                        errors.extend(compute_group_errors(unit, layout, group, &padded_results));
                    }
                },
            );
        }
        errors.resize(results.len(), f64::NAN);
        for (index, error) in errors.iter_mut().enumerate() {
            let has_unused_lanes = layout.beats.is_some()
                && batch.count_used_lanes(index, unit.block) < layout.lane_count;
            if error.is_nan() || has_unused_lanes {
                *error = self.compute_error(unit, batch, index, results[index]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::Vector;

    /// Returns the error of the result +0, which is the negated exact value of `vector`.
    fn compute_error_of_zero(spec: &str, vector: &Vector) -> f64 {
        let unit: Unit = spec.parse().unwrap();
        let mut batch = Batch::new(Layout::from_unit(&unit));
        batch.push(vector);
        ExactError::default().compute_error(&unit, &batch, 0, 0)
    }

    #[test]
    fn error_is_exact_when_products_cancel_beyond_f64_precision() {
        let vector = Vector {
            a: vec![0x7f00, 0x3f80, 0xff00],
            b: vec![0x7f00, 0x4040, 0x7f00],
            ..Vector::default()
        };
        assert_eq!(compute_error_of_zero("h100-bf16-fp32", &vector), -3.0);
    }

    #[test]
    fn error_includes_block_scales() {
        // The first scale block gives 6 * 6 * 1.5 * 0.5, and the second 0.5 * 0.5 * 448 * 1.
        let mut a = vec![0; 17];
        a[0] = 7;
        a[16] = 1;
        let scales = vec![[0x3c, 0x30], [0x7e, 0xb8]];
        let vector = Vector {
            b: a.clone(),
            a,
            scales,
            ..Vector::default()
        };
        assert_eq!(
            compute_error_of_zero("b200_tcgen05-nvfp4-fp32", &vector),
            -139.0
        );
    }
}
