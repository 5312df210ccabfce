//! Defines the two array types: one of f64 values, and one of a format's encodings.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Encoder, Format, Round};

use super::round::{ArrayRounder, decode_values};
use super::shape::count_elements;

/// An n-dimensional array of f64 values, in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    shape: Vec<usize>,
    values: Vec<f64>,
}

/// An n-dimensional array of the encodings (bit patterns) of one format, in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodedArray {
    /// The format of the encodings.
    pub format: Format,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// One encoding for each element.
    pub codes: Vec<u64>,
}

impl Array {
    /// Creates an array. The product of the axis lengths in `shape` must equal the number of
    /// `values`, and must be at least 1.
    pub fn new(shape: impl Into<Vec<usize>>, values: impl Into<Vec<f64>>) -> Result<Self> {
        let shape = shape.into();
        let values = values.into();
        let element_count = count_elements(&shape)?;
        if element_count != values.len() {
            bail!(
                "the shape {shape:?} has {element_count} elements, but there are {} values",
                values.len()
            );
        }
        Ok(Self { shape, values })
    }

    /// Returns the length of each axis.
    pub fn get_shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns the values in row-major order, in which the last axis varies fastest.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Applies `transform` to every value.
    pub(crate) fn map_values(mut self, transform: impl Fn(f64) -> f64) -> Self {
        self.values
            .iter_mut()
            .for_each(|value| *value = transform(*value));
        self
    }

    /// Returns the values without copying them.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// Rounds each value to the nearest value of `format`, with ties to even.
    pub fn to_encoded(&self, format: Format) -> EncodedArray {
        let mut codes = vec![0; self.values.len()];
        ArrayRounder::new(Encoder::new(format, Round::Rne), 0).encode(&self.values, &mut codes);
        EncodedArray {
            format,
            shape: self.shape.clone(),
            codes,
        }
    }
}

impl EncodedArray {
    /// Returns the exact values of the encodings.
    pub fn decoded(&self) -> Array {
        Array {
            shape: self.shape.clone(),
            values: decode_values(self.format, &self.codes),
        }
    }
}
