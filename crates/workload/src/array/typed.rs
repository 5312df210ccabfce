//! Defines an array together with the element type of the file that it was read from.

use dotcheck_core::number::Format;

use super::types::Array;

/// The type of the elements in an array file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementType {
    /// Floating-point values of a format that the file declares.
    Float(Format),
    /// Encodings of the format in [`ReadOptions::format`], which the file does not declare.
    Encoding(Format),
    /// Long doubles, which are rounded to fp64 when they are read.
    LongDouble,
    /// Integers or booleans.
    Integer,
    /// Decimal numbers in a text file, which have no declared type.
    Text,
}

/// Specifies how to read elements whose format the file does not declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The format of the one-byte elements that ml_dtypes saves without a type name.
    pub format: Option<Format>,
    /// Whether integers are also encodings of `format`, as in `x.view(numpy.uint16)`.
    pub are_integers_encodings: bool,
}

/// An array, and the element type of its file.
#[derive(Clone, Debug, PartialEq)]
pub struct TypedArray {
    /// The values, rounded to f64 if the file's type is wider.
    pub array: Array,
    /// The type of the values in the file.
    pub element_type: ElementType,
    /// For 64-bit integers, each exact value minus its f64 approximation. The magnitude of this
    /// difference is at most 2^10, which is half an f64 ULP just below 2^64. The vector is empty
    /// for other types.
    pub(super) integer_residuals: Vec<i16>,
}

impl TypedArray {
    /// Creates an array whose f64 values are exact.
    pub fn new(array: Array, element_type: ElementType) -> Self {
        Self {
            array,
            element_type,
            integer_residuals: Vec::new(),
        }
    }

    /// Returns whether the elements were decoded with the format in [`ReadOptions`].
    pub fn has_encodings(&self) -> bool {
        matches!(self.element_type, ElementType::Encoding(_))
    }

    /// Returns the exact value at the row-major `flat_index`, or `None` if it is not an integer.
    pub(crate) fn get_integer(&self, flat_index: usize) -> Option<i128> {
        let value = self.array.values()[flat_index];
        let residual = self.integer_residuals.get(flat_index).copied().unwrap_or(0);
        (value.fract() == 0.0).then(|| value as i128 + i128::from(residual))
    }
}
