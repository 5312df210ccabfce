//! Reads and writes vector files: CSV with the columns `a0,...,b0,...,c,d`, and encodings in hex.

mod column_indices;
mod header;
mod hex;
mod preamble;
mod read;
mod readmemh;
mod table;
#[cfg(test)]
mod tests;
mod timing;
mod write;

pub(crate) use hex::{FLAG_BIT_COUNT, format_hex, parse_hex};
pub use read::VectorReader;
pub(crate) use readmemh::{write_readmemh, write_readmemh_header};
pub(crate) use timing::{TIMING_COLUMNS, format_timing_cells};
pub use write::VectorWriter;
