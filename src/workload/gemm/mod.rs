//! Computes matrix products bit for bit as a unit does, and measures their errors.
//!
//! ```
//! use dotcheck::workload::array::Array;
//! use dotcheck::workload::gemm::{Matrices, Options, multiply};
//!
//! let a = Array::new([1, 2], [2048.0, 1.0])?;
//! let b = Array::new([2, 1], [1.0, 1.0])?;
//! let d = multiply(&"v100-fp16-fp16".parse()?, &Matrices::new(a, b, None)?, &Options::default())?;
//! assert_eq!(d.decoded().values(), [2048.0]);
//! # Ok::<(), dotcheck::Error>(())
//! ```

mod assess;
mod report;
mod supervised;
#[cfg(test)]
mod tests;

pub use assess::{Assessment, Disagreement, assess};
pub use dotcheck_workload::gemm::{
    Dimensions, ErrorMetrics, EventCounts, Matrices, Options, QuantizationCounts, multiply,
};
pub use report::GemmReport;
