//! An array with one element for each vector of a group.

use crate::batch::{Field, GROUP_SIZE, Row};
use crate::number::Word;

/// One value for each vector of a group, aligned to a cache line for SIMD loads.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct SimdArray<T>(pub [T; GROUP_SIZE]);

impl<T: Copy> SimdArray<T> {
    /// Returns an array in which every element is `value`.
    #[inline(always)]
    pub fn from_scalar(value: T) -> Self {
        Self([value; GROUP_SIZE])
    }
}

impl<T: Copy + Default> SimdArray<T> {
    /// Returns an array whose elements are computed from their indices.
    #[inline(always)]
    pub fn from_fn(compute_element: impl Fn(usize) -> T) -> Self {
        let mut array = Self::from_scalar(T::default());
        for (index, element) in array.0.iter_mut().enumerate() {
            *element = compute_element(index);
        }
        array
    }
}

impl<W: Word> SimdArray<W> {
    /// Reads `field` from every vector of `group`.
    #[inline(always)]
    pub fn from_field(group: &[Row], field: Field) -> Self {
        Self(field.read_column(group))
    }
}
