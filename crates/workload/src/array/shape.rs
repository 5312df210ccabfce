//! Validates array shapes and converts flat indices.

use dotcheck_core::error::{Result, bail};

/// The maximum number of elements in an array, which is 2 GiB of f64 values.
pub const MAX_ELEMENTS: usize = 1 << 28;

/// Returns the number of elements of `shape`, which must be from 1 to [`MAX_ELEMENTS`].
pub(crate) fn count_elements(shape: &[usize]) -> Result<usize> {
    let element_count = shape
        .iter()
        .try_fold(1usize, |count, &length| count.checked_mul(length));
    match element_count {
        Some(0) => bail!("the shape {shape:?} has no elements"),
        Some(count) if count <= MAX_ELEMENTS => Ok(count),
        _ => bail!(
            "the shape {shape:?} has more than 2^{} elements",
            MAX_ELEMENTS.ilog2()
        ),
    }
}

/// Converts a row-major `flat_index` to an index on each axis, as `numpy.unravel_index` does.
pub fn unravel_index(shape: &[usize], mut flat_index: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (coordinate, axis_length) in index.iter_mut().zip(shape).rev() {
        *coordinate = flat_index % axis_length;
        flat_index /= axis_length;
    }
    index
}
