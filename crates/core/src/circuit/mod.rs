//! Combinational logic as a graph of two-input AND and XOR gates with optional inversions.
//!
//! The gate engine executes such a graph on processors without a three-input logic instruction,
//! and a SAT solver reads it in the AIGER format.

mod aiger;
mod decomposition;
mod graph;
pub mod truth_table;

pub use aiger::AigerFile;
pub use graph::{Graph, Literal, Node};
