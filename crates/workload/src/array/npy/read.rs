//! Reads the elements of a `.npy` file.

use std::io::Read;

use dotcheck_core::error::{Error, Result, bail};

use super::dtype::Dtype;
use super::header::{Header, read_header, read_section};
use crate::array::shape::count_elements;
use crate::array::typed::{ElementType, ReadOptions, TypedArray};
use crate::array::types::Array;
use crate::memory::check_memory;

/// Elements are read in chunks of this length, so that memory use depends on the size of the file,
/// and not on the shape that its header declares.
const CHUNK_LENGTH: usize = 1 << 14;

/// Converts `values` from Fortran order, in which the first axis varies fastest, to row-major
/// order.
fn convert_to_row_major<T: Copy>(shape: &[usize], values: &[T]) -> Vec<T> {
    let mut source_indices = vec![0u32];
    let mut stride = 1;
    for &axis_length in shape.iter().filter(|&&axis_length| axis_length > 1) {
        let expand_axis =
            |&start: &u32| (0..axis_length as u32).map(move |index| start + index * stride);
        source_indices = source_indices.iter().flat_map(expand_axis).collect();
        stride *= axis_length as u32;
    }
    source_indices
        .into_iter()
        .map(|index| values[index as usize])
        .collect()
}

/// Appends `items` to an `array` that will have `final_length` items when it is complete.
///
/// The capacity doubles as needed, so a truncated file does not allocate memory for its full shape.
fn append_items<T: Copy>(array: &mut Vec<T>, items: &[T], final_length: usize) -> Result<()> {
    if array.capacity() - array.len() < items.len() {
        let additional_length = array.len().max(items.len()).min(final_length - array.len());
        if array.try_reserve_exact(additional_length).is_err() {
            bail!("the {final_length} elements need more memory than this process can allocate");
        }
    }
    array.extend_from_slice(items);
    Ok(())
}

/// Reads a `.npy` file, which must end after its last element.
pub(in crate::array) fn read_npy(mut file: impl Read, options: ReadOptions) -> Result<TypedArray> {
    let Header {
        dtype,
        is_fortran_order,
        shape,
    } = read_header(&mut file)?;
    let dtype = Dtype::from_type_string(&dtype, options)?;
    let element_type = dtype.get_element_type();
    let element_count = count_elements(&shape)?;
    let data_bytes = element_count * dtype.element_bytes;
    let data_section = format!("the {data_bytes} bytes of data for its shape {shape:?}");
    let mut values = Vec::new();
    let mut integer_residuals = Vec::new();
    let mut chunk = Vec::new();
    while values.len() < element_count {
        let chunk_length = (element_count - values.len()).min(CHUNK_LENGTH);
        chunk.resize(chunk_length * dtype.element_bytes, 0);
        read_section(&mut file, &mut chunk, &data_section)?;
        if dtype.is_big_endian {
            chunk
                .chunks_exact_mut(dtype.element_bytes)
                .for_each(<[u8]>::reverse);
        }
        append_items(&mut values, &dtype.decode_elements(&chunk)?, element_count)?;
        if element_type == ElementType::Integer && dtype.element_bytes == 8 {
            let compute_residual = |integer: i128| (integer - integer as f64 as i128) as i16;
            let residuals = Vec::from_iter(dtype.decode_integers(&chunk).map(compute_residual));
            append_items(&mut integer_residuals, &residuals, element_count)?;
        }
    }
    if file
        .read(&mut [0])
        .map_err(|error| Error::Input(error.to_string()))?
        > 0
    {
        bail!("the file has trailing bytes after {data_section}");
    }
    if is_fortran_order {
        // Each element needs 16 bytes: 8 for its copy, and 8 for its 4-byte source index, because
        // the capacity of the index vector can be twice its length.
        check_memory("converting from Fortran order", element_count * 16, Some(1))?;
        values = convert_to_row_major(&shape, &values);
        if !integer_residuals.is_empty() {
            integer_residuals = convert_to_row_major(&shape, &integer_residuals);
        }
    }
    Ok(TypedArray {
        array: Array::new(shape, values)?,
        element_type,
        integer_residuals,
    })
}
