//! Generates vectors that hit several corner cases at once: a cross of operand class, rounding
//! case, binade change and result range.
//!
//! A generator that draws each axis independently rarely hits several corner cases in one vector,
//! and most combinations are impossible. A search therefore first finds operands for the
//! combinations that a unit can reach, and the stimulus then cycles through those candidates.

mod axes;
mod candidate;
mod mutator;
mod pool;
mod search;
mod wide_value;

pub(super) use axes::{BinadeChange, KeptBits, OperandClass, Remainder, ResultRange, SumCase};
pub(super) use pool::{CrossCursor, CrossPools, is_cross_chunk};
