//! Reads and writes NumPy's `.npy` files.
//!
//! The `npyz` crate is not used, because version 0.9 accepts only floats of 2, 4, 8 and 16 bytes.
//! It rejects the header of an ml_dtypes `float8_e5m2` array, whose type is `<f1`.

mod dtype;
mod header;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub(super) use header::NPY_MAGIC;
pub(super) use read::read_npy;
pub(super) use write::write_npy;
