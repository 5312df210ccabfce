//! Reports the range and the rounding error of each line of an unmodified C or C++ program.
//!
//! [`Clang`] builds the program with a shadow computation in higher precision. As the program runs,
//! it writes counters to files in a directory. [`ShadowReport::from_counts_directory`] turns those
//! counters into findings and advice, and [`run_program`] performs both of these steps.

#![forbid(unsafe_code)]

mod advice;
mod analysis;
mod arguments;
mod clang;
mod counts;
mod line;
mod location;
mod report;
mod rewrite;

pub use arguments::ALLOW_FAST_MATH_FLAG;
pub use clang::Clang;
pub use line::{Advice, LineFinding, LineReport};
pub use location::SourceLocation;
pub use report::{ProgramExit, ShadowReport, UntrackedSite, run_program};
