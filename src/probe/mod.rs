//! Infers the unit that a device computes from its results.
//!
//! ```
//! use dotcheck::batch::{Batch, Results};
//! use dotcheck::golden::Golden;
//! use dotcheck::probe::{Options, Shape, probe};
//!
//! let secret = "v100-fp16-fp32:block=2,frac_bits=19,lanes=4".parse()?;
//! let (mut golden, mut results) = (Golden::new(&secret), Results::default());
//! let mut black_box = |batch: &Batch| {
//!     golden.evaluate(batch, false, &mut results);
//!     Ok(results.d.clone())
//! };
//! let outcome = probe(&Shape::of(&secret), &mut black_box, &Options::default())?;
//! assert_eq!(outcome.unit().map(|unit| (unit.block, unit.frac_bits)), Some((2, Some(19))));
//! # Ok::<(), dotcheck::Error>(())
//! ```

mod design_device;
mod evaluate;
mod identify;
mod layout;

pub use design_device::DesignDevice;
pub use dotcheck_probe::*;
pub use evaluate::evaluate_vector_stream;
pub use identify::{OperandFormats, identify_vector_file};
