//! Batches of input vectors, their timing and their results.
//!
//! A [`Batch`] specifies what to compute, and a [`Schedule`] specifies when.

mod chunk;
mod layout;
mod results;
mod schedule;
mod table;
mod timing_coverage;
mod topology;
mod vectors;

pub use chunk::Chunk;
pub use layout::Layout;
pub use results::{Deviation, PartialSum, Results};
pub use schedule::{AbortKind, Schedule, TransactionTiming};
pub use table::{BitPosition, Field, GROUP_SIZE, Row, Table};
pub use timing_coverage::TimingCoverage;
pub use topology::{TileSize, Top};
pub use vectors::{Batch, ModeBatch, Vector};
