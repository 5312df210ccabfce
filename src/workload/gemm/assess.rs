//! Computes one matrix product with several models of a unit, compares them, and measures the
//! error.

use std::time::Duration;

use dotcheck_core::error::Result;
use dotcheck_core::unit::Unit;
use dotcheck_workload::array::{EncodedArray, ValueRange, unravel_index};
use dotcheck_workload::gemm::{
    ErrorMetrics, EventCounts, GoldenProduct, Matrices, Options, ProductMetrics,
    QuantizationCounts, QuantizedInputs, TiledProduct, check_assessment_memory,
};
use dotcheck_workload::get_thread_count;
use serde::Serialize;

use super::supervised::multiply_with_model;
use crate::bench::Target;
use crate::model::{Fault, ModelKind};
use crate::options::DEFAULT_TIMEOUT;
use crate::worker::Supervisor;

/// The way in which a model failed to reproduce the golden model's product.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Disagreement {
    /// The model crashed, timed out or violated the protocol, and so gave no product.
    Fault(Fault),
    /// Some elements of the model's product differ.
    Mismatch {
        /// The model that differs from the golden model.
        model: ModelKind,
        /// The number of elements that differ.
        #[serde(rename = "count")]
        element_count: usize,
        /// The index of the first element that differs.
        #[serde(rename = "first")]
        first_index: Vec<usize>,
        /// The golden model's encoding of that element.
        expected: u64,
        /// The other model's encoding of that element.
        actual: u64,
    },
}

/// One unit's result for a product, with its errors and events.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// The name of the unit.
    pub unit: String,
    /// The product, from the last of `models` that completed it.
    #[serde(skip)]
    pub d: EncodedArray,
    /// The models that were run, starting with the golden model.
    pub models: Vec<ModelKind>,
    /// One entry for each model that did not reproduce the golden model's product.
    pub disagreements: Vec<Disagreement>,
    /// The fp32 scales that apply to all of A and to all of B, for a unit with `ue4m3` block
    /// scales.
    pub tensor_scales: Option<[f64; 2]>,
    /// The effect of quantization on A, on B, and on C if it is present.
    pub input_losses: Vec<QuantizationCounts>,
    /// The error against the exact product of the quantized inputs, which the unit itself causes.
    pub error: ErrorMetrics,
    /// The error against the exact product of the original inputs, which includes quantization.
    pub total_error: ErrorMetrics,
    /// The overflows, underflows and cancellations in the sums.
    pub events: EventCounts,
    /// The range of the values in `d`.
    pub range: ValueRange,
}

/// Compares the `actual` product of `model` with the `expected` one of the golden model.
fn find_mismatch(
    unit: &Unit,
    model: ModelKind,
    expected: &EncodedArray,
    actual: &EncodedArray,
) -> Option<Disagreement> {
    // The unit's rule for comparing NaNs applies only to its own result format.
    let is_unit_format = expected.format == unit.acc_format;
    let is_different = |&index: &usize| {
        if is_unit_format {
            !unit.is_same_result(expected.codes[index], actual.codes[index])
        } else {
            expected.codes[index] != actual.codes[index]
        }
    };
    let mut differing_indices = (0..expected.codes.len()).filter(is_different);
    let flat_index = differing_indices.next()?;
    Some(Disagreement::Mismatch {
        model,
        element_count: 1 + differing_indices.count(),
        first_index: unravel_index(&expected.shape, flat_index),
        expected: expected.codes[flat_index],
        actual: actual.codes[flat_index],
    })
}

/// Computes a product with the golden model of `target` and with each of `models`, and measures the
/// product of the last model.
pub fn assess(
    target: &Target,
    models: &[ModelKind],
    matrices: &Matrices,
    options: &Options,
) -> Result<Assessment> {
    assess_with_timeout(target, models, matrices, options, DEFAULT_TIMEOUT)
}

/// Like [`assess`], but reports a model as hung once it has made no progress for `timeout`.
pub(super) fn assess_with_timeout(
    target: &Target,
    models: &[ModelKind],
    matrices: &Matrices,
    options: &Options,
    timeout: Duration,
) -> Result<Assessment> {
    let unit = &target.get_modes()[0];
    check_assessment_memory(unit, matrices, options, 0)?;
    let inputs = QuantizedInputs::new(unit, matrices, options)?;
    let product = TiledProduct::new(unit, &inputs, options);
    let GoldenProduct {
        d: golden_d,
        mut flags,
    } = product.compute_with_golden_model(true);
    let mut executed_models = vec![ModelKind::Golden];
    let mut last_d = None;
    let mut disagreements = Vec::new();
    for &model in models {
        if executed_models.contains(&model) {
            continue;
        }
        executed_models.push(model);
        let supervisor = Supervisor::new(get_thread_count(options.jobs), timeout);
        match multiply_with_model(&product, target, model, &supervisor)? {
            Ok(d) => {
                disagreements.extend(find_mismatch(unit, model, &golden_d, &d));
                last_d = Some(d);
            }
            Err(fault) => disagreements.push(Disagreement::Fault(fault)),
        }
    }
    drop(product);
    let mut d = last_d.unwrap_or(golden_d);
    // The models are compared before the tensor scales are applied, because the roundings of that
    // scaling could hide a difference.
    inputs.apply_tensor_scales(&mut d, &mut flags);
    let metrics = ProductMetrics::new(&inputs, &d, &flags, options.jobs);
    Ok(Assessment {
        unit: target.unit_name.clone(),
        d,
        models: executed_models,
        disagreements,
        tensor_scales: inputs.get_tensor_scales(),
        input_losses: metrics.quantization_counts,
        error: metrics.error,
        total_error: metrics.total_error,
        events: metrics.events,
        range: metrics.range,
    })
}
