//! Expands a design's sources, file lists and Verilator arguments into one description.
//!
//! Verilator and Yosys both receive that description, and neither reads a file list itself, so the
//! two tools cannot disagree about what the design is.

mod expanded;
mod file_list;
mod options;
mod parser;
#[cfg(test)]
mod tests;

pub use expanded::ExpandedSources;
pub(crate) use options::OptionEffect;
