//! Scores the stimulus by the fraction of injected netlist faults that it catches.

mod analysis;
mod injection;
mod outcome;
mod runner;

pub use analysis::{MutationOptions, run_mutation_analysis};
pub use outcome::{Checkpoint, Mutant, MutantStatus, MutationOutcome, MutationScore};
