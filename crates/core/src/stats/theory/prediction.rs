//! Decides whether the analytical error models apply to a kernel, and combines the errors of its
//! roundings.

use serde::Serialize;

use super::block::integrate_product_alignment;
use super::propagation::{
    MIN_ADDEND_COUNT, PRODUCT_SUM_NOT_MODELLED, RoundingError, RoundingModel,
    compute_rounding_errors,
};
use super::rounding_table::RoundingTable;
use crate::golden::Kernel;
use crate::number::{Format, Round};
use crate::unit::{Normalize, Structure, Unit};

/// The predicted errors of a kernel on standard normal inputs.
///
/// ```
/// # use dotcheck_core as dotcheck;
/// use dotcheck::stats::Theory;
///
/// let theory = Theory::of(&"simd-sum:len=64,simd=4".parse()?).unwrap();
/// assert!((theory.mse - 34.04).abs() < 0.01);
/// # Ok::<(), dotcheck::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Theory {
    /// The name of the model that applies.
    pub model: &'static str,
    /// The mean error, in units of eps, which is fp32's machine epsilon, 2^-23.
    pub bias: f64,
    /// The mean-square error, in eps^2.
    pub mse: f64,
    /// The mean fourth power of the error divided by the square of `mse`, if the model predicts it.
    pub kurtosis: Option<f64>,
    /// The maximum difference between the logarithms of `mse` and of the true mean-square error.
    pub tolerance: f64,
}

fn is_up_or_down(mode: Round) -> bool {
    matches!(mode, Round::Rdn | Round::Rup)
}

/// Returns an error if no model covers the parameters of `unit`, which has an alignment window.
fn check_window(unit: &Unit) -> Result<(), &'static str> {
    if unit.sticky || unit.min_align_exp.is_some_and(|exponent| exponent > -40) {
        return Err("a sticky bit, or a min_align_exp above -40, has no model");
    }
    if unit.structure == Structure::Tree {
        return Err("a tree of blocks has no model");
    }
    Ok(())
}

/// The roundings of a kernel, from which its prediction is assembled.
struct KernelRoundings<'a> {
    unit: &'a Unit,
    has_window: bool,
    errors: Vec<RoundingError>,
}

impl KernelRoundings<'_> {
    fn has_model(&self, model: RoundingModel) -> bool {
        self.errors.iter().any(|error| error.model == model)
    }

    /// Returns whether there is a single rounding, and all moments of its error are known.
    fn is_single_rounding(&self) -> bool {
        self.errors.len() == 1 && !self.has_model(RoundingModel::Product)
    }

    /// Returns whether every result is rounded to nearest even, and no alignment rounds up or down.
    fn is_unbiased(&self) -> bool {
        self.unit.out_round == Round::Rne
            && !(self.has_window && is_up_or_down(self.unit.align_round))
    }

    fn check_rounding_modes(&self) -> Result<(), &'static str> {
        if !self.is_single_rounding() && !self.is_unbiased() {
            return Err("several roundings that are not to nearest even have no model");
        }
        // The biases of `rdn` and `rup` cancel, and the effects that the model omits then reach 4% of
        // the remaining error.
        let modes = [self.unit.align_round, self.unit.out_round];
        if self.has_window && modes.contains(&Round::Rdn) && modes.contains(&Round::Rup) {
            return Err("roundings in opposite directions have no model");
        }
        Ok(())
    }

    /// Returns the tolerance of the block model. It is larger where the low bits of a short sum are
    /// not quite uniform, or where two biased errors are not independent.
    fn get_block_tolerance(&self) -> f64 {
        let unit = self.unit;
        // Seven lanes and c make eight addends.
        let is_long_and_unbiased =
            unit.block.min(unit.lanes) >= 7 && !is_up_or_down(unit.align_round);
        let is_single_nearest = self.is_single_rounding() && unit.out_round == Round::Rne;
        if is_long_and_unbiased || is_single_nearest {
            0.01
        } else {
            0.03
        }
    }

    fn build_theory(&self) -> Result<Theory, &'static str> {
        let is_single = self.is_single_rounding();
        let has_additions = self.has_model(RoundingModel::Addition);
        let (model, tolerance) = match self.errors.iter().map(|error| error.model).max() {
            None => return Err("nothing is rounded"),
            Some(RoundingModel::Conversion) if is_single => ("one rounding", 0.005),
            Some(RoundingModel::Addition) if is_single => ("one addition", 0.005),
            Some(RoundingModel::Conversion | RoundingModel::Addition) => ("summation tree", 0.02),
            Some(RoundingModel::Product) if has_additions && self.unit.lanes < MIN_ADDEND_COUNT => {
                return Err("a sum of fewer than four products is too far from normal");
            }
            Some(RoundingModel::Product) if has_additions => ("inner product without FMA", 0.04),
            Some(RoundingModel::Product) => ("inner product with FMA", 0.005),
            Some(RoundingModel::Block) if is_single => {
                ("fixed-float block", self.get_block_tolerance())
            }
            Some(RoundingModel::Block) => {
                ("chain of fixed-float blocks", self.get_block_tolerance())
            }
        };
        let first = self.errors[0].moments;
        let has_kurtosis =
            is_single && (!self.has_model(RoundingModel::Block) || self.is_unbiased());
        Ok(Theory {
            model,
            bias: if is_single { first.mean } else { 0.0 },
            mse: self.errors.iter().map(|error| error.moments.second).sum(),
            kurtosis: has_kurtosis.then(|| first.fourth / first.second.powi(2)),
            tolerance,
        })
    }
}

impl Theory {
    /// Returns the prediction for `kernel`, or the reason why no model applies to it.
    pub fn of(kernel: &Kernel) -> Result<Self, &'static str> {
        let unit = kernel.unit();
        if !matches!(unit.structure, Structure::Fused | Structure::Tree) {
            return Err("structures other than fused and tree have no model");
        }
        if unit.scale_format.is_some() || unit.b_format != unit.in_format {
            return Err("block scales, and different formats for a and b, have no model");
        }
        let has_window = unit.build_steps().iter().any(|step| step.window.is_some());
        if has_window {
            check_window(unit)?;
            if kernel.has_b() {
                return Self::from_aligned_products(kernel);
            }
            if unit.frac_bits < Some(23) || unit.align_round == Round::Rto {
                return Err(
                    "the block model needs frac_bits >= 23 and an align_round other than rto",
                );
            }
        }
        if ![Format::FP32, Format::FP64].contains(&unit.in_format) {
            return Err("the models cover fp32 inputs only");
        }
        let roundings = KernelRoundings {
            unit,
            has_window,
            errors: compute_rounding_errors(kernel)?,
        };
        roundings.check_rounding_modes()?;
        roundings.build_theory()
    }

    /// Returns the prediction for one block of products. Only their alignment has a model, so the
    /// unit must return their sum as an fp64 with all 52 fraction bits.
    fn from_aligned_products(kernel: &Kernel) -> Result<Self, &'static str> {
        let unit = kernel.unit();
        let window_bits = unit.frac_bits.unwrap_or(0);
        let is_modelled = unit.acc_format == Format::FP64
            && unit.out_frac_bits == 52
            && !kernel.has_c()
            && (MIN_ADDEND_COUNT..=unit.block).contains(&unit.lanes)
            && [Format::FP16, Format::BF16, Format::TF32].contains(&unit.in_format)
            && (23..=25).contains(&window_bits)
            && unit.normalize_products == Normalize::No
            && matches!(unit.align_round, Round::Rne | Round::Rtz);
        if !is_modelled {
            return Err(PRODUCT_SUM_NOT_MODELLED);
        }
        let mse = integrate_product_alignment(
            unit.lanes as i32,
            unit.in_format.frac_bits as i32,
            window_bits as i32,
            &RoundingTable::new(unit.align_round, unit.random_bits),
        );
        Ok(Self {
            model: "alignment of products",
            bias: 0.0,
            mse,
            kurtosis: None,
            tolerance: 0.02,
        })
    }
}
