//! Generates curated inputs: inputs without cancellation, for which a tolerance in ULPs is
//! meaningful.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::accumulation::Accumulation;
use super::chain::{Chain, SumKind};
use crate::array::{Array, EncodedArray, count_elements, get_max_finite_value};
use crate::gemm::{ElementError, compute_element_errors};
use crate::memory::check_memory;

/// The largest integer input, even if the format could hold the sums of larger ones.
const MAX_INTEGER_INPUT: f64 = 256.0;

/// The kind of values in curated inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Curation {
    /// Positive values that use every fraction bit
    SameSign,
    /// Positive integers whose sums are exact in any order
    Integers,
    /// Powers of two whose sums are exact in any order
    PowersOfTwo,
}

/// The parameters of [`generate_curated_case`].
#[derive(Clone, Copy, Debug)]
pub struct CurationOptions {
    /// The kind of input values.
    pub curation: Curation,
    /// The format of the inputs and of the expected values.
    pub format: Format,
    /// The number of rows of a product, or the number of outputs of a reduction.
    pub row_count: usize,
    /// The number of columns of a product. A reduction ignores it.
    pub column_count: usize,
    /// The seed of the input values.
    pub seed: u64,
}

/// A test case for an accumulating operator.
#[derive(Clone, Debug)]
pub struct CuratedCase {
    /// A and B for a product, or the single input of a reduction.
    pub inputs: Vec<EncodedArray>,
    /// The exact results, rounded to nearest.
    pub expected: EncodedArray,
}

/// Generates one input for each of `shapes`, such that no sum of `term_count` terms overflows.
fn generate_inputs(
    shapes: &[[usize; 2]],
    term_count: usize,
    options: &CurationOptions,
) -> Result<Vec<EncodedArray>> {
    let CurationOptions {
        curation,
        format,
        seed,
        ..
    } = *options;
    let max_finite = get_max_finite_value(format);
    let max_sum = match curation {
        // The division by 2 prevents an overflow if the additions round upward.
        Curation::SameSign => (max_finite / 2.0).max(1.0),
        // The format represents every integer up to this value.
        Curation::Integers | Curation::PowersOfTwo => {
            2f64.powi(format.frac_bits as i32 + 1).min(max_finite)
        }
    };
    let nonzero_term_count = term_count.min(max_sum as usize);
    let max_input = (max_sum / nonzero_term_count as f64)
        .sqrt()
        .min(MAX_INTEGER_INPUT) as u32;
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut inputs = Vec::new();
    for &shape in shapes {
        let generate_value = |_| match curation {
            Curation::SameSign => rng.random_range(0.25..1.0),
            Curation::Integers => f64::from(rng.random_range(1..=max_input)),
            Curation::PowersOfTwo => f64::from(1u32 << rng.random_range(0..=max_input.ilog2())),
        };
        let mut values: Vec<f64> = (0..shape[0] * shape[1]).map(generate_value).collect();
        // Zeros in the first input are enough to limit the number of nonzero terms.
        if inputs.is_empty() && nonzero_term_count < term_count {
            for row in values.chunks_exact_mut(term_count) {
                row[nonzero_term_count..].fill(0.0);
                row.shuffle(&mut rng);
            }
        }
        inputs.push(Array::new(shape, values)?.to_encoded(format));
    }
    Ok(inputs)
}

/// Generates inputs for the single accumulating operator of `chain`, and their expected values.
///
/// No sum overflows. If the format is too narrow for the term count, some terms are zero.
pub fn generate_curated_case(chain: &Chain, options: &CurationOptions) -> Result<CuratedCase> {
    let operator = chain.get_sum_operator()?;
    let term_count = usize::try_from(operator.term_count).unwrap_or(usize::MAX);
    if chain.gemm.has_effect() {
        bail!("--curate does not support --alpha, --beta or --with-c");
    }
    let mut input_shapes = vec![[options.row_count, term_count]];
    let mut output_shape = vec![options.row_count];
    if let SumKind::Product = operator.kind {
        input_shapes.push([term_count, options.column_count]);
        output_shape.push(options.column_count);
    }
    let input_element_count: usize = input_shapes
        .iter()
        .map(|shape| count_elements(shape))
        .sum::<Result<_>>()?;
    let output_count = count_elements(&output_shape)?;
    // Each input and output element takes 16 bytes: an encoding and an f64 value. Each output also
    // has an error, and a reduction has an 8-byte weight for each term.
    let byte_count = 16 * (input_element_count + output_count)
        + size_of::<ElementError>() * output_count
        + 8 * term_count;
    check_memory(
        &format!("curating {output_count} outputs of {term_count} terms"),
        byte_count,
        None,
    )?;

    let inputs = generate_inputs(&input_shapes, term_count, options)?;
    let input_values = inputs.iter().map(EncodedArray::decoded).collect();
    let accumulation = Accumulation::from_inputs(chain, input_values)?;
    let elements = compute_element_errors(&accumulation.matrices, &vec![0.0; output_count], None);
    let exact_values = Vec::from_iter(elements.iter().map(|element| element.exact));
    let expected = Array::new(output_shape, exact_values)?.to_encoded(options.format);
    Ok(CuratedCase { inputs, expected })
}
