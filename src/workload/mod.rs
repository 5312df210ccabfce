//! Measures the effect of a unit's arithmetic on workloads: matrix products, operator tolerances,
//! numerical studies, and C and C++ programs.

pub mod gemm;

pub use dotcheck_shadow as shadow;
pub use dotcheck_workload::{array, study, tolerance};
