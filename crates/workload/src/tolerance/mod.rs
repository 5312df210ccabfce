//! Checks whether the output of an operator's implementation is close enough to the expected
//! values.
//!
//! [`judge_arrays`] derives the limit and returns the verdict of `dotcheck compare`. [`compare`]
//! applies a given tolerance, however wide it is:
//!
//! ```
//! # mod dotcheck { pub use dotcheck_core::*; pub use dotcheck_workload as workload; }
//! use dotcheck::number::Format;
//! use dotcheck::workload::array::Array;
//! use dotcheck::workload::tolerance::{Chain, Policy, compare};
//!
//! let tolerance = Chain::parse("matmul", Some(4))?.tolerance(Format::FP16);
//! let expected = Array::new([1], [1024.0])?;
//! let actual = Array::new([1], [1033.0])?;
//! let comparison = compare(&expected, &actual, Format::FP16, tolerance, &Policy::default())?;
//! assert_eq!(comparison.max_ulp, 9);
//! assert_eq!(comparison.tolerance_ulp, 8);
//! assert_eq!(comparison.failures, 1);
//! # Ok::<(), dotcheck::Error>(())
//! ```

mod accumulation;
mod bound;
mod bound_check;
mod cancellation;
mod chain;
mod comparison;
mod curate;
mod floats;
mod integers;
mod limit;
mod operators;
mod policy;
mod report;
mod request;
mod result_type;
mod statistical;
#[cfg(test)]
mod tests;
mod tolerance_check;
mod verdict;
mod width;

pub use chain::{Chain, GemmFactors, Stage};
pub use comparison::{Comparison, ElementResult};
pub use curate::{CuratedCase, Curation, CurationOptions, generate_curated_case};
pub use floats::compare;
pub use limit::{Limit, Tolerance};
pub use operators::{Category, OPERATOR_RULES, OperatorRule, Precision, UlpLimit};
pub use policy::{NanPolicy, Policy, SignPolicy};
pub use report::{AppliedRule, ComparisonReport, InputCheck};
pub use request::Request;
pub use result_type::ResultType;
pub use statistical::StatisticalCheck;
pub use verdict::judge_arrays;
