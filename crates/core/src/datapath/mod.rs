//! Describes a unit's datapath as a list of additions, with the width of every value.
//!
//! Every [`Structure`](crate::unit::Structure) reduces to one kind of [`Step`]: align some terms,
//! add them, and round once. [`Datapath`] adds the bit widths that each step needs. This module is
//! independent of the processor or circuit that executes the steps.

mod addition;
mod changes;
mod step;
mod structures;
mod term;
mod widths;

pub use addition::Addition;
pub use step::{Source, Step, StepOutput, TruncatedAddend, Window};
pub use structures::LATE_C_GUARD_BITS;
pub use term::{Term, TermScale};
pub use widths::{Datapath, InputConversion};
