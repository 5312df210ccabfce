//! Compiles one clock cycle of a netlist into a function without branches.
//!
//! The stages are: order the gates, allocate SIMD registers, render assembly or C, and build a
//! shared library.

mod instruction;
mod library;
mod ordering;
mod register_allocation;
mod source;

pub(crate) use library::{CompiledNetlist, CycleScope, LoadedNetlist};
