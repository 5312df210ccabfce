//! Directed generators, each of which builds vectors that expose one class of arithmetic fault.
//!
//! They know a unit only by its parameters. Each is a method of `VectorBuilder`, which converts terms
//! with a chosen exponent and fraction to operands and assigns them to random lanes.

mod builder;
mod context;
mod dispatch;
mod operands;
mod products;
mod rounding;
mod special_values;
mod summation;
mod target_sum;

pub(super) use context::GeneratorContext;
pub(super) use dispatch::generate_group;
