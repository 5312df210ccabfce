//! Arrays of numbers: reading and writing their files, measuring their range, and rounding them.

mod format_limits;
mod npy;
mod range;
mod read;
mod round;
mod shape;
mod text;
mod typed;
mod types;
mod write;

pub(crate) use format_limits::{get_max_finite_value, is_subset_of};
pub use range::ValueRange;
pub(crate) use round::decode_values;
pub use round::{ArrayRounder, Code};
pub use shape::MAX_ELEMENTS;
pub(crate) use shape::count_elements;
#[doc(hidden)]
pub use shape::unravel_index;
pub use typed::{ElementType, ReadOptions, TypedArray};
pub use types::{Array, EncodedArray};
pub use write::FileKind;
