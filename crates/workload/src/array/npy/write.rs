//! Writes an array as a `.npy` file.

use std::io::{self, Write};

use dotcheck_core::number::{Encoder, Format, Round};

use super::header::write_header;
use crate::array::format_limits::is_subset_of;
use crate::array::round::{ArrayRounder, decode_values};
use crate::array::types::EncodedArray;

/// Elements are converted in chunks of this length, which avoids a second copy of the array.
const CHUNK_LENGTH: usize = 1 << 14;

/// Writes `array` in the narrowest of float16, float32 and float64 that can represent every value
/// of `array.format`.
pub(in crate::array) fn write_npy(array: &EncodedArray, file: &mut impl Write) -> io::Result<()> {
    let file_format = [Format::FP16, Format::FP32]
        .into_iter()
        .find(|&candidate| is_subset_of(array.format, candidate))
        .unwrap_or(Format::FP64);
    let element_bytes = file_format.get_width() as usize / 8;
    write_header(file, &array.shape, element_bytes)?;
    let mut rounder = ArrayRounder::new(Encoder::new(file_format, Round::Rne), 0);
    for chunk in array.codes.chunks(CHUNK_LENGTH) {
        let mut codes = chunk.to_vec();
        // If the array's format is itself a NumPy type, its encodings are written unchanged, which
        // preserves NaN payloads.
        if file_format != array.format {
            rounder.encode(&decode_values(array.format, chunk), &mut codes);
        }
        for code in codes {
            file.write_all(&code.to_le_bytes()[..element_bytes])?;
        }
    }
    Ok(())
}
