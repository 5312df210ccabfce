//! Propagates variances through the steps of a kernel, and computes the error of each rounding.

use std::collections::HashMap;
use std::f64::consts::LN_2;

use super::block::{AddendGroup, FixedFloatBlock};
use super::error_moments::ErrorMoments;
use super::normal::{self, Normal};
use super::rounding_table::RoundingTable;
use crate::datapath::{Source, Step};
use crate::golden::Kernel;
use crate::number::Format;
use crate::unit::Unit;

/// The mean of `(2^exponent / x)^2` for a number x whose logarithm is uniformly distributed, where
/// `exponent` is the exponent of x.
const MEAN_INVERSE_SQUARE_SIGNIFICAND: f64 = 0.375 / LN_2;
/// With fewer addends than this, the low bits of a block's sum are too far from uniform.
pub(super) const MIN_ADDEND_COUNT: usize = 4;

const RESULT_NOT_FP32: &str = "the models cover fp32 results only";
pub(super) const PRODUCT_SUM_NOT_MODELLED: &str = "the rounding of a sum of products has no model";

/// The model that applies to one rounding. The last variant that a kernel uses, in declaration
/// order, determines the name in `Theory::model`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RoundingModel {
    /// An fp64 input is converted to fp32.
    Conversion,
    /// Two fp32 numbers are added.
    Addition,
    /// A product is rounded, either alone or in a fused multiply-add.
    Product,
    /// Several fp32 numbers are added in a fixed-float block, which aligns them to their largest
    /// exponent, adds them exactly and rounds once.
    Block,
}

/// The error of one rounding of a kernel.
pub(super) struct RoundingError {
    pub model: RoundingModel,
    pub moments: ErrorMoments,
}

/// A term that is not always zero, modelled as a normal variable.
#[derive(Clone, Copy)]
struct RandomTerm {
    variance: f64,
    is_wider_than_fp32: bool,
}

/// The key of `VariancePropagator::integral_cache`: the inputs that determine the error moments of
/// an addition or a block.
#[derive(PartialEq, Eq, Hash)]
struct IntegralKey {
    has_window: bool,
    /// The bit patterns of the sorted variances of the terms.
    variance_bits: Vec<u64>,
}

/// Rounds a variance above 32 to four significant bits. The ratio of error to variance changes so
/// slowly that the steps of a long sum can then share cached error moments.
fn quantize_variance(variance: f64) -> f64 {
    if variance > 32.0 {
        f64::from_bits((variance.to_bits() + (1 << 48)) >> 49 << 49)
    } else {
        variance
    }
}

/// Returns whether the result of `step` is kept in fp64, which the models treat as exact.
fn is_unrounded(step: &Step) -> bool {
    step.encoder.format == Format::FP64 && step.encoder.kept_bits == 52
}

/// Returns the error of each rounding of `kernel`, or the reason why one of them has no model.
pub(super) fn compute_rounding_errors(kernel: &Kernel) -> Result<Vec<RoundingError>, &'static str> {
    let unit = kernel.unit();
    let steps = unit.build_steps();
    let mut propagator = VariancePropagator {
        unit,
        alignment_rounding: RoundingTable::new(unit.align_round, unit.random_bits),
        final_rounding: RoundingTable::new(unit.out_round, unit.random_bits),
        errors: Vec::new(),
        integral_cache: HashMap::new(),
    };
    let get_product = |lane: usize| {
        (lane < unit.lanes).then(|| RandomTerm {
            variance: kernel.get_standard_deviation(lane).powi(2),
            is_wider_than_fp32: kernel.has_b() || unit.in_format == Format::FP64,
        })
    };
    let mut c = kernel.has_c().then_some(RandomTerm {
        variance: 1.0,
        is_wider_than_fp32: unit.acc_format != Format::FP32,
    });
    for first_lane in (0..unit.lanes).step_by(unit.block) {
        let mut step_results: Vec<Option<RandomTerm>> = Vec::new();
        for step in &steps {
            let get_term = |source: &Source| match *source {
                Source::Product(offset) => get_product(first_lane + offset),
                Source::C => c,
                Source::Step(step_index) => step_results[step_index],
            };
            let terms: Vec<RandomTerm> = step.sources.iter().filter_map(get_term).collect();
            step_results.push(propagator.add_step(step, &terms)?);
        }
        c = step_results[steps.len() - 1];
    }
    Ok(propagator.errors)
}

struct VariancePropagator<'a> {
    unit: &'a Unit,
    alignment_rounding: RoundingTable,
    final_rounding: RoundingTable,
    errors: Vec<RoundingError>,
    integral_cache: HashMap<IntegralKey, ErrorMoments>,
}

impl VariancePropagator<'_> {
    /// Records the error of a step that adds `terms`. Returns its result, or `None` if that is always
    /// zero.
    fn add_step(
        &mut self,
        step: &Step,
        terms: &[RandomTerm],
    ) -> Result<Option<RandomTerm>, &'static str> {
        let variance: f64 = terms.iter().map(|term| term.variance).sum();
        let has_wide_term = terms.iter().any(|term| term.is_wider_than_fp32);
        let is_fp32 = step.encoder.format == Format::FP32 && step.encoder.kept_bits == 23;
        if !is_unrounded(step) && !is_fp32 {
            return Err(RESULT_NOT_FP32);
        }
        let has_window = step.window.is_some();
        match terms.len() {
            0 => return Ok(None),
            _ if !has_window && is_unrounded(step) => return Err(RESULT_NOT_FP32),
            // Rounding a single fp32 term to fp32 adds no error.
            1 if !has_window && !has_wide_term => {}
            1 if !has_window && self.unit.in_format == Format::FP64 => {
                let distribution = Normal::with_variance(variance);
                let moments = normal::integrate_rounding(distribution, &self.final_rounding);
                self.errors.push(RoundingError {
                    model: RoundingModel::Conversion,
                    moments,
                });
            }
            1 | 2 if !has_window && has_wide_term && self.unit.in_format == Format::FP32 => {
                let ulp_mse = self.final_rounding.get_real_moments().second;
                let second = MEAN_INVERSE_SQUARE_SIGNIFICAND * variance * ulp_mse;
                let moments = ErrorMoments {
                    second,
                    ..ErrorMoments::default()
                };
                self.errors.push(RoundingError {
                    model: RoundingModel::Product,
                    moments,
                });
            }
            _ if has_wide_term => return Err(PRODUCT_SUM_NOT_MODELLED),
            2 if !has_window => self.add_sum_error(RoundingModel::Addition, step, terms),
            MIN_ADDEND_COUNT.. => self.add_sum_error(RoundingModel::Block, step, terms),
            _ => return Err("the block model needs four addends or more"),
        }
        Ok(Some(RandomTerm {
            variance,
            is_wider_than_fp32: is_unrounded(step),
        }))
    }

    /// Records the error of an addition or a block of fp32 terms.
    fn add_sum_error(&mut self, model: RoundingModel, step: &Step, terms: &[RandomTerm]) {
        let mut variances: Vec<f64> = terms
            .iter()
            .map(|term| quantize_variance(term.variance))
            .collect();
        variances.sort_by(f64::total_cmp);
        let key = IntegralKey {
            has_window: step.window.is_some(),
            variance_bits: variances
                .iter()
                .map(|variance| variance.to_bits())
                .collect(),
        };
        let mut moments = *self.integral_cache.entry(key).or_insert_with(|| {
            if model == RoundingModel::Addition {
                let first = Normal::with_variance(variances[0]);
                let second = Normal::with_variance(variances[1]);
                return normal::integrate_addition(first, second, &self.final_rounding);
            }
            let create_group = |equal_variances: &[f64]| AddendGroup {
                count: equal_variances.len() as i32,
                distribution: Normal::with_variance(equal_variances[0]),
            };
            let block = FixedFloatBlock {
                groups: variances.chunk_by(f64::eq).map(create_group).collect(),
                extra_bits: step.window.map(|window| window.frac_bits as i32 - 23),
                alignment_rounding: &self.alignment_rounding,
                final_rounding: (!is_unrounded(step)).then_some(&self.final_rounding),
            };
            block.integrate_error()
        });
        // This corrects for the quantisation of the variances.
        let exact_variance: f64 = terms.iter().map(|term| term.variance).sum();
        moments.second *= exact_variance / variances.iter().sum::<f64>();
        self.errors.push(RoundingError { model, moments });
    }
}
