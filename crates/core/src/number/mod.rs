//! Number formats, rounding and exact sums.
//!
//! ```
//! # use dotcheck_core as dotcheck;
//! use dotcheck::number::{Encoder, Format, Round};
//!
//! let e4m3: Format = "e4m3".parse()?;
//! let toward_zero = Encoder::new(e4m3, Round::Rtz);
//! assert_eq!(e4m3.to_f64(toward_zero.encode_f64(0.3, 0).bits), 0.28125);
//! # Ok::<(), dotcheck::Error>(())
//! ```

#[cfg(test)]
pub(crate) mod apfloat_flags;
mod arithmetic;
mod class;
mod encode;
mod exact;
mod format;
mod fp16_table;
mod names;
mod native;
mod number_format;
mod operand;
mod round;
#[cfg(test)]
mod tests;
mod word;

pub use arithmetic::Arithmetic;
pub use class::FloatClass;
pub use encode::{Encoder, Flags, Overflow, Rounded, Tininess};
pub use exact::ExactSum;
pub use format::{Format, Specials, Unpacked};
pub(crate) use fp16_table::build_fp16_table;
pub(crate) use names::strip_module_prefix;
pub use native::{TwoSum, compute_power_of_two, compute_two_sum};
pub use number_format::NumberFormat;
pub use round::{Round, Rounder};
pub use word::{LeadingBits, Word};
pub(crate) use word::{U256, U640, U4352};
