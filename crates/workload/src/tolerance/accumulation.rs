//! Expresses an accumulating operator and its inputs as a matrix product, and bounds its errors.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;

use super::bound::{ErrorModel, OutputBound, TermSums};
use super::chain::{Chain, GemmFactors, Reduction, SumKind, SumOperator};
use super::floats::FloatArrays;
use super::policy::Policy;
use crate::array::Array;
use crate::gemm::{Dimensions, ElementError, Matrices, compute_element_errors};
use crate::memory::check_memory;

/// An accumulating operator with its inputs, as a matrix product.
pub(super) struct Accumulation {
    pub matrices: Matrices,
    /// The number of roundings after the accumulation: the rounding to the result format, plus
    /// those of a mean's division or of applying `gemm`'s alpha and beta.
    final_rounding_count: f64,
}

/// Returns the operands of `alpha * A B + beta * C`, with the factors multiplied in.
fn create_product_matrices(
    name: &str,
    factors: GemmFactors,
    inputs: Vec<Array>,
) -> Result<Matrices> {
    let input_count = inputs.len();
    if !(2..=3).contains(&input_count) {
        bail!("{name} takes the inputs A, B and optionally C, but --inputs has {input_count}");
    }
    let mut inputs = inputs.into_iter();
    let a = inputs.next().expect("there are at least two inputs");
    let b = inputs.next().expect("there are at least two inputs");
    let c = inputs.next();
    if c.is_none() && factors.beta.is_some_and(|beta| beta != 0.0) {
        bail!("--beta and --with-c require an input C, but --inputs has only A and B");
    }
    let beta = factors.beta.unwrap_or(1.0);
    // As in BLAS, C is not read if beta is 0, so a NaN in it has no effect.
    let c = c
        .filter(|_| beta != 0.0)
        .map(|c| c.map_values(|value| value * beta));
    Matrices::new(a.map_values(|value| value * factors.alpha), b, c)
}

/// Returns a matrix with one row of terms for each output, and a vector of equal weights.
fn create_reduction_matrices(
    operator: SumOperator,
    reduction: Reduction,
    inputs: Vec<Array>,
) -> Result<Matrices> {
    let SumOperator {
        name, term_count, ..
    } = operator;
    let input_count = inputs.len();
    let Ok([input]) = <[Array; 1]>::try_from(inputs) else {
        bail!("{name} takes one input, but --inputs has {input_count}");
    };
    let shape = input.get_shape();
    let has_term_count =
        |first_axis: usize| shape[first_axis..].iter().product::<usize>() as u64 == term_count;
    if !(0..=shape.len()).any(has_term_count) {
        bail!("no trailing axes of the input's shape {shape:?} have {term_count} terms in total");
    }
    let term_count = term_count as usize;
    let row_count = input.values().len() / term_count;
    let terms = input.map_values(reduction.compute_term).into_values();
    let weight = if reduction.is_mean {
        1.0 / term_count as f64
    } else {
        1.0
    };
    check_memory(
        &format!("a sum of {term_count} terms"),
        term_count * size_of::<f64>(),
        Some(1),
    )?;
    let weights = Array::new([term_count], vec![weight; term_count])?;
    Matrices::new(Array::new([row_count, term_count], terms)?, weights, None)
}

/// Returns the running sums for each output of one row of A. They start from that row of C.
fn sum_row_terms(a_row: &[f64], b: &[f64], c_row: &[f64]) -> Vec<TermSums> {
    let mut row_sums = Vec::from_iter(c_row.iter().copied().map(TermSums::new));
    for (a, b_row) in a_row.iter().zip(b.chunks_exact(c_row.len())) {
        for (b, sums) in b_row.iter().zip(&mut row_sums) {
            sums.add_term(a * b);
        }
    }
    row_sums
}

impl Accumulation {
    /// `inputs` are A, B and optionally C for a product, or one array whose last axes are reduced.
    pub fn from_inputs(chain: &Chain, inputs: Vec<Array>) -> Result<Self> {
        let operator = chain.get_sum_operator()?;
        let matrices = match operator.kind {
            SumKind::Product => create_product_matrices(operator.name, chain.gemm, inputs)?,
            SumKind::Reduction(reduction) => {
                create_reduction_matrices(operator, reduction, inputs)?
            }
        };
        let k = matrices.get_dimensions().k;
        if k as u64 != operator.term_count {
            bail!(
                "the inputs have {k} terms for each output, but the operator has {}",
                operator.term_count
            );
        }
        // The operator's fixed tolerance has one ULP for each rounding after the sum.
        let extra_rounding_count = chain.derive_stages(Format::FP32)[0].fixed_ulp;
        Ok(Self {
            matrices,
            final_rounding_count: 1.0 + extra_rounding_count as f64,
        })
    }

    pub fn get_term_count(&self) -> usize {
        self.matrices.get_dimensions().k
    }

    /// Returns the error of each actual value and its limits, for sums computed in `acc_format`.
    pub fn compute_bounds(
        &self,
        arrays: FloatArrays,
        acc_format: Format,
        policy: &Policy,
    ) -> Result<Vec<OutputBound>> {
        let FloatArrays { actual, format, .. } = arrays;
        let Dimensions { m, k, n } = self.matrices.get_dimensions();
        let output_count = m * n;
        if actual.values().len() != output_count {
            bail!(
                "the inputs give {output_count} outputs, but the compared arrays have {} elements",
                actual.values().len()
            );
        }
        let output_bytes = size_of::<OutputBound>() + size_of::<ElementError>() + size_of::<f64>();
        let row_bytes = n * (size_of::<TermSums>() + size_of::<f64>());
        let description = format!("computing the bounds of {output_count} outputs");
        check_memory(&description, output_count * output_bytes + row_bytes, None)?;

        let rounded_actual = actual.to_encoded(format).decoded();
        let errors = compute_element_errors(&self.matrices, rounded_actual.values(), None);
        let Matrices { a, b, c, .. } = &self.matrices;
        let model = ErrorModel {
            term_count: k,
            format,
            acc_format,
            final_rounding_count: self.final_rounding_count,
            has_addend: c.is_some(),
            is_flush_allowed: policy.flush,
        };
        let zeros = vec![0.0; n];
        let mut bounds = Vec::with_capacity(output_count);
        for (row, row_errors) in errors.chunks_exact(n).enumerate() {
            let c_row = c.as_ref().map_or(&zeros[..], |c| &c[row * n..][..n]);
            let row_sums = sum_row_terms(&a[row * k..][..k], b, c_row);
            for ((element, sums), &addend) in row_errors.iter().zip(&row_sums).zip(c_row) {
                bounds.push(model.compute_bound(element, sums, addend));
            }
        }
        Ok(bounds)
    }
}
