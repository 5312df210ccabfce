//! Estimates the memory that a product needs in addition to its operands.

use dotcheck_core::error::Result;
use dotcheck_core::unit::Unit;

use super::exact::ElementError;
use super::matrices::{Dimensions, Matrices};
use super::options::Options;
use crate::memory::check_memory;

/// The size of an encoding (a u64), and of a value (an f64).
const WORD_BYTES: usize = size_of::<u64>();
/// The memory that a report needs for each element of D: its flags, its value, and its error.
///
/// The copies of D that the C-model and the RTL compute need less memory than this, and are dropped
/// before the values and errors are computed.
const REPORT_BYTES_PER_ELEMENT: usize = 1 + WORD_BYTES + size_of::<ElementError>();
/// The maximum size of the job outputs that are buffered at one time.
const MAX_BUFFERED_BYTES: usize = 32 << 20;

/// Estimates the total size of the quantized operands, their packed copies (panels), and D.
fn estimate_product_bytes(unit: &Unit, matrices: &Matrices) -> usize {
    let Dimensions { m, k, n } = matrices.get_dimensions();
    let code_count: usize = matrices.iter_operands().map(<[f64]>::len).sum();
    let lane_bytes = unit
        .in_format
        .get_slot_bits()
        .max(unit.b_format.get_slot_bits()) as usize
        / 8;
    // A block is padded to 32-bit words. The factor of 2 allows for a nearly empty last tile.
    let block_bytes = (unit.block * lane_bytes).next_multiple_of(4);
    let panel_bytes = 2 * (m + n) * k.div_ceil(unit.block) * block_bytes;
    // Scaling needs a scaled copy of the operands, and a maximum magnitude and a scale encoding for
    // each scale block.
    let scale_word_count = match unit.scale_format {
        Some(_) => (m + n) * (k + 2 * k.div_ceil(unit.scale_block)),
        None => 0,
    };
    let result_bytes = m * n * WORD_BYTES;
    let buffered_bytes = MAX_BUFFERED_BYTES.min(3 * result_bytes);
    (code_count + scale_word_count) * WORD_BYTES + panel_bytes + result_bytes + buffered_bytes
}

fn describe_product(matrices: &Matrices) -> String {
    let Dimensions { m, k, n } = matrices.get_dimensions();
    format!("a product with M = {m}, K = {k} and N = {n}")
}

/// Fails if there is not enough memory to compute D.
pub(super) fn check_product_memory(
    unit: &Unit,
    matrices: &Matrices,
    options: &Options,
) -> Result<()> {
    check_memory(
        &describe_product(matrices),
        estimate_product_bytes(unit, matrices),
        options.jobs,
    )
}

/// Fails if there is not enough memory to compute D and its errors, while the products of
/// `earlier_unit_count` other units are still allocated.
pub fn check_assessment_memory(
    unit: &Unit,
    matrices: &Matrices,
    options: &Options,
    earlier_unit_count: usize,
) -> Result<()> {
    let Dimensions { m, n, .. } = matrices.get_dimensions();
    let dequantized_bytes: usize = matrices.iter_operands().map(size_of_val).sum();
    let report_bytes = m * n * (REPORT_BYTES_PER_ELEMENT + earlier_unit_count * WORD_BYTES);
    let byte_count = estimate_product_bytes(unit, matrices) + dequantized_bytes + report_bytes;
    let description = format!(
        "the report (which --no-report omits) on {}",
        describe_product(matrices)
    );
    check_memory(&description, byte_count, options.jobs)
}
