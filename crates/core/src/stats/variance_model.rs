//! Predicts the size of a unit's error for each vector, from the exponents of its terms.
//!
//! The prediction is used only to normalise measured errors. Both sides of a comparison are
//! normalised by the same prediction, so it does not have to be exact.

use crate::batch::{GROUP_SIZE, Layout, Row};
use crate::datapath::{Source, Step};
use crate::golden::{Column, decode_column};
use crate::number::Format;
use crate::unit::{Normalize, Operands, Unit};

/// Returns the largest power of two that is not above the magnitude of `value`, or 0 for 0.
#[inline(always)]
pub(super) fn floor_to_power_of_two(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

/// The predictions for each vector of a group, which is `GROUP_SIZE` consecutive vectors.
pub(super) struct ErrorPrediction {
    /// The variance of the error if every rounding is to nearest.
    pub variance: Column,
    /// The mean error if the aligned terms are truncated.
    pub truncation_bias: Column,
    /// The largest [`TermColumn::power`] of c and the products.
    pub max_term_power: Column,
}

/// One term of an addition, for each vector of a group.
#[derive(Clone, Copy)]
struct TermColumn {
    value: Column,
    /// `2^exponent` for the exponent that alignment uses, or 0 for a zero term.
    power: Column,
    frac_bits: u32,
}

impl TermColumn {
    #[inline(always)]
    fn new(value: Column, format: Format) -> Self {
        let min_normal = 2f64.powi(format.get_emin());
        let mut powers = [0.0; GROUP_SIZE];
        for (power, &value) in powers.iter_mut().zip(&value) {
            *power = if value == 0.0 {
                0.0
            } else {
                floor_to_power_of_two(value).max(min_normal)
            };
        }
        Self {
            value,
            power: powers,
            frac_bits: format.frac_bits,
        }
    }

    #[inline(always)]
    fn from_product(unit: &Unit, layout: &Layout, group: &[Row], lane: usize) -> Self {
        let a_values = decode_column(unit.in_format, layout.get_a_field(lane), group);
        let mut product = Self::new(a_values, unit.in_format);
        if unit.operands != Operands::Ac {
            let b_values = decode_column(unit.b_format, layout.get_b_field(lane), group);
            let b = Self::new(b_values, unit.b_format);
            let is_normalized = unit.normalize_products != Normalize::No;
            for index in 0..GROUP_SIZE {
                product.value[index] *= b.value[index];
                product.power[index] = if is_normalized {
                    floor_to_power_of_two(product.value[index])
                } else {
                    product.power[index] * b.power[index]
                };
            }
            product.frac_bits += b.frac_bits;
        }
        product
    }
}

impl ErrorPrediction {
    /// Adds the error of aligning `terms` in a window that keeps `window_bits` fraction bits.
    #[inline(always)]
    fn add_alignment_error(&mut self, terms: &[TermColumn], window_bits: u32) {
        let window_scale = 0.5f64.powi(window_bits as i32);
        let mut window_lsbs = [0f64; GROUP_SIZE];
        for term in terms {
            for (window_lsb, power) in window_lsbs.iter_mut().zip(&term.power) {
                *window_lsb = window_lsb.max(power * window_scale);
            }
        }
        // The variance is at least that of one rounding at the window's LSB. A unit with a narrower
        // window would discard bits even where the reference unit discards none, and without this
        // lower bound such vectors would dominate the normalised errors.
        for (variance, window_lsb) in self.variance.iter_mut().zip(&window_lsbs) {
            *variance += window_lsb * window_lsb / 12.0;
        }
        for term in terms {
            let term_scale = 0.5f64.powi(term.frac_bits as i32);
            for (index, &window_lsb) in window_lsbs.iter().enumerate() {
                let value = term.value[index];
                let term_lsb = term.power[index] * term_scale;
                let variance = (window_lsb * window_lsb + 2.0 * term_lsb * term_lsb) / 12.0;
                let mean_loss = ((window_lsb - term_lsb) / 2.0).min(value.abs());
                let loses_bits = term_lsb < window_lsb;
                self.variance[index] += if loses_bits {
                    variance.min(value * value)
                } else {
                    0.0
                };
                self.truncation_bias[index] -= if loses_bits {
                    mean_loss.copysign(value)
                } else {
                    0.0
                };
            }
        }
    }

    /// Adds the error of one step that sums `terms`, and returns the sum.
    #[inline(always)]
    fn add_step_error(&mut self, step: &Step, terms: &[TermColumn]) -> TermColumn {
        if let Some(window) = step.window {
            self.add_alignment_error(terms, window.frac_bits);
        }
        let mut sums = [0.0; GROUP_SIZE];
        for term in terms {
            (0..GROUP_SIZE).for_each(|index| sums[index] += term.value[index]);
        }
        let sum = TermColumn::new(sums, step.encoder.format);
        // A rounding to nearest has a variance of ULP^2 / 12.
        let relative_variance = 0.25f64.powi(step.encoder.kept_bits as i32) / 12.0;
        for (variance, power) in self.variance.iter_mut().zip(&sum.power) {
            *variance += relative_variance * power * power;
        }
        sum
    }
}

/// Evaluates the steps of a unit in `f64`, and adds up the error that each step is expected to make.
pub(super) struct VarianceModel {
    unit: Unit,
    steps: Vec<Step>,
    /// A reusable buffer for the terms of one step.
    terms: Vec<TermColumn>,
    /// A reusable buffer for the result of each step of one block.
    step_results: Vec<TermColumn>,
}

impl VarianceModel {
    pub fn new(unit: &Unit) -> Self {
        Self {
            unit: unit.clone(),
            steps: unit.build_steps(),
            terms: Vec::new(),
            step_results: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn predict_group(&mut self, layout: &Layout, group: &[Row]) -> ErrorPrediction {
        let Self {
            unit,
            steps,
            terms,
            step_results,
        } = self;
        let mut c = TermColumn::new(
            decode_column(unit.acc_format, layout.c, group),
            unit.acc_format,
        );
        let mut prediction = ErrorPrediction {
            variance: [0.0; GROUP_SIZE],
            truncation_bias: [0.0; GROUP_SIZE],
            max_term_power: c.power,
        };
        for first_lane in (0..layout.lane_count).step_by(unit.block) {
            step_results.clear();
            for step in &*steps {
                terms.clear();
                for source in &step.sources {
                    match *source {
                        Source::Product(offset) if first_lane + offset < layout.lane_count => {
                            let lane = first_lane + offset;
                            let product = TermColumn::from_product(unit, layout, group, lane);
                            let max_powers = prediction.max_term_power.iter_mut();
                            for (max_power, &power) in max_powers.zip(&product.power) {
                                *max_power = max_power.max(power);
                            }
                            terms.push(product);
                        }
                        Source::Product(_) => {}
                        Source::C => terms.push(c),
                        Source::Step(step_index) => terms.push(step_results[step_index]),
                    }
                }
                step_results.push(prediction.add_step_error(step, terms));
            }
            c = step_results[steps.len() - 1];
        }
        prediction
    }
}
