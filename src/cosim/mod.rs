//! Co-simulation: runs the same vectors on every model of a design, compares the results bit for
//! bit, and then tests the error statistics.
//!
//! ```
//! use dotcheck::bench::{Target, Top};
//! use dotcheck::cosim::{self, Options};
//! use dotcheck::stats::Verdict;
//!
//! let target = Target::unit("h100-fp16-fp32", Top::Dot)?;
//! let outcome = cosim::run(&[target], &Options { vectors: Some(10_000), ..Options::default() })?;
//! assert_eq!(outcome.verdict, Verdict::Pass);
//! # Ok::<(), dotcheck::Error>(())
//! ```

mod case;
mod chunk_report;
mod comparison;
mod csv_export;
mod explain;
mod failure;
mod failure_class;
mod gate_check;
mod internal_rng;
mod model_selection;
mod model_set;
mod outcome;
mod partial_sums;
mod prepared;
mod provenance;
mod replay;
mod reproduction;
mod result_columns;
mod rtl_coverage;
mod run;
mod scope;
mod scoreboard;
mod session;
mod shrink;
mod statistics;
mod synthesis_mismatch;
mod totals;
mod triage;
mod validation;
mod waveforms;

pub use case::{Case, CaseRow};
pub use failure::{ColumnMismatch, Example, Failure};
pub use failure_class::{ComparedSource, Difference, FailureClass, ResultSource};
pub(crate) use model_set::{EngineMode, ModelSet};
pub use outcome::{Outcome, Statistics, TargetOutcome};
pub(crate) use prepared::PreparedTarget;
pub use replay::replay;
pub(crate) use reproduction::format_path_argument;
pub use run::run;
pub use scope::{
    BuildNotes, Omission, OmissionKind, ProtocolScope, Scope, ScopeLine, SkippedModel,
    StatisticsScope, StimulusScope, Waiver,
};
pub(crate) use scoreboard::Scoreboard;
pub(crate) use session::ModelSession;
pub(crate) use validation::{get_vector_count, has_statistics, requires_statistics};

pub use crate::built_in_signatures::load_built_in_signatures;
pub use crate::options::{DEFAULT_VECTORS, Options, ProgressCallback};
pub use crate::sampling::{
    Analysis, Experiment, Explanation, Subject, measure_errors, measure_signature,
};
