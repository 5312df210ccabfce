//! Computes the same matrix product, D = A * B + C, on several units, as `dotcheck gemm` does.

use std::time::Duration;

use dotcheck_core::error::Result;
use dotcheck_core::stats::Verdict;
use dotcheck_workload::array::{EncodedArray, ValueRange};
use dotcheck_workload::gemm::{Dimensions, Matrices, Options, check_assessment_memory};
use serde::Serialize;

use super::assess::{Assessment, assess_with_timeout};
use crate::bench::Target;
use crate::model::ModelKind;

/// The results of several units for the same product.
#[derive(Clone, Debug, Serialize)]
pub struct GemmReport {
    /// The verdict is a failure if any model disagrees with its unit's golden model.
    pub verdict: Verdict,
    /// The number of rows of A and D.
    pub m: usize,
    /// The inner dimension.
    pub k: usize,
    /// The number of columns of B and D.
    pub n: usize,
    /// The ranges of A, of B, and of C if it is present, before quantization.
    #[serde(rename = "inputs")]
    pub input_ranges: Vec<ValueRange>,
    /// The result of each unit.
    #[serde(rename = "units")]
    pub assessments: Vec<Assessment>,
    /// For each unit, the number of elements whose value differs from that of the first unit.
    #[serde(rename = "unlike_first")]
    pub difference_counts: Vec<usize>,
}

/// Counts the elements whose values differ. The arrays may have different formats.
fn count_differences(left: &EncodedArray, right: &EncodedArray) -> usize {
    let is_different = |&(&left_code, &right_code): &(&u64, &u64)| {
        left.format.to_f64(left_code).to_bits() != right.format.to_f64(right_code).to_bits()
    };
    left.codes
        .iter()
        .zip(&right.codes)
        .filter(is_different)
        .count()
}

impl GemmReport {
    /// Calls [`super::assess`] for each target. A model that makes no progress for `timeout` is
    /// reported as hung.
    pub fn new(
        targets: &[Target],
        models: &[ModelKind],
        matrices: &Matrices,
        options: &Options,
        timeout: Duration,
    ) -> Result<Self> {
        for (earlier_unit_count, target) in targets.iter().enumerate() {
            check_assessment_memory(
                &target.get_modes()[0],
                matrices,
                options,
                earlier_unit_count,
            )?;
        }
        let mut assessments: Vec<Assessment> = Vec::new();
        let mut difference_counts = Vec::new();
        for target in targets {
            let assessment = assess_with_timeout(target, models, matrices, options, timeout)
                .map_err(|error| error.with_context(&target.unit_name))?;
            let first_assessment = assessments.first();
            difference_counts.push(
                first_assessment.map_or(0, |first| count_differences(&first.d, &assessment.d)),
            );
            assessments.push(assessment);
        }
        let do_models_agree = assessments
            .iter()
            .all(|assessment| assessment.disagreements.is_empty());
        let Dimensions { m, k, n } = matrices.get_dimensions();
        Ok(Self {
            verdict: if do_models_agree {
                Verdict::Pass
            } else {
                Verdict::Fail
            },
            m,
            k,
            n,
            input_ranges: matrices
                .iter_operands()
                .map(ValueRange::from_values)
                .collect(),
            assessments,
            difference_counts,
        })
    }
}
