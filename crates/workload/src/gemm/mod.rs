//! Computes matrix products bit for bit as a unit does, and measures their errors.

mod exact;
mod matrices;
mod memory_estimate;
mod metrics;
mod options;
mod panels;
mod product;
mod quantization;
mod scales;
#[cfg(test)]
mod tests;
mod tile;

use dotcheck_core::error::Result;
use dotcheck_core::unit::Unit;

pub(crate) use self::exact::{ElementError, compute_element_errors};
pub use self::matrices::{Dimensions, Matrices};
#[doc(hidden)]
pub use self::memory_estimate::check_assessment_memory;
use self::memory_estimate::check_product_memory;
#[doc(hidden)]
pub use self::metrics::ProductMetrics;
pub use self::metrics::{ErrorMetrics, EventCounts};
pub use self::options::Options;
#[doc(hidden)]
pub use self::product::{GoldenProduct, TiledProduct};
pub use self::quantization::QuantizationCounts;
#[doc(hidden)]
pub use self::quantization::QuantizedInputs;
use crate::array::EncodedArray;

/// Computes `A B + C` with the golden model of `unit`. Each element is summed block by block along
/// the inner dimension K, and the result of one block is the `c` of the next.
pub fn multiply(unit: &Unit, matrices: &Matrices, options: &Options) -> Result<EncodedArray> {
    check_product_memory(unit, matrices, options)?;
    let inputs = QuantizedInputs::new(unit, matrices, options)?;
    let mut d = TiledProduct::new(unit, &inputs, options)
        .compute_with_golden_model(false)
        .d;
    inputs.apply_tensor_scales(&mut d, &mut []);
    Ok(d)
}
