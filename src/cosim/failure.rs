//! The failures of one class that a run found, and the minimal examples that reproduce them.

use dotcheck_core::golden::Trace;
use dotcheck_core::number::Rounded;
use serde::Serialize;

use super::case::Case;
use super::failure_class::{ComparedSource, FailureClass, ResultSource};
use crate::model::Fault;

/// All failures of one [`FailureClass`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The code that identifies these failures.
    pub class: FailureClass,
    /// A sentence that describes `class`. Its wording may change, so compare `class` instead.
    pub signature: String,
    /// The name of the result source (a model or the vector file) that differs from all the others,
    /// if there is one.
    #[serde(rename = "alone")]
    pub outlier: Option<String>,
    /// The number of vectors that failed in this way.
    pub count: u64,
    /// The first few of these failures, each with the fewest vectors and cycles found. The operands
    /// are simplified only in the first example.
    pub examples: Vec<Example>,
    /// The first differing row, if a column of a replayed file differs. There are then no examples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column_mismatch: Option<ColumnMismatch>,
}

/// The first row in which a model's column of a replayed file differs from `d` or `flags`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnMismatch {
    /// The row's line number in the file.
    pub line: u64,
    /// The row's `d` or `flags`, in hex.
    pub expected: String,
    /// The cell in the model's column, in hex.
    pub actual: String,
}

/// One failure, reduced to the vectors and cycles that are needed to reproduce it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// The index of the failing vector within the run, from 0.
    pub index: u64,
    /// For a replay, the line number of the failing vector in the file.
    pub line: Option<u64>,
    /// Whether the example failed again when it was run separately from power-up.
    #[serde(rename = "repeats")]
    pub is_reproducible: bool,
    /// The crash, timeout or protocol violation, if there was one.
    pub fault: Option<Fault>,
    /// The vectors and their timing.
    #[serde(skip)]
    pub case: Case,
    /// The index of the row of `case` that fails.
    #[serde(skip)]
    pub failing_row: usize,
    /// The results, indexed by row and then by source. A source may have none after a fault.
    #[serde(skip)]
    pub results: Vec<Vec<Option<Rounded>>>,
    /// For each row that the RTL completed, the cycle in which it returned the result.
    #[serde(skip)]
    pub cycles: Vec<u32>,
    /// The golden model's steps for the failing row.
    #[serde(skip)]
    pub golden_trace: Vec<Trace>,
    /// The contents of an FST waveform file.
    #[serde(skip)]
    pub waveform: Option<Vec<u8>>,
}

impl Failure {
    /// Creates a failure without examples. `sources` lists every source of the comparison.
    pub(super) fn new(class: FailureClass, count: u64, sources: &[ComparedSource]) -> Self {
        let sources: Vec<ResultSource> = sources.iter().map(|compared| compared.source).collect();
        Self {
            class,
            signature: class.render_signature(&sources),
            outlier: class.outlier.map(String::from),
            count,
            examples: Vec::new(),
            column_mismatch: None,
        }
    }
}

impl Example {
    /// Creates an example that has the vectors of `case`, but no results yet.
    pub(super) fn new(case: Case) -> Self {
        Self {
            index: 0,
            line: None,
            is_reproducible: false,
            fault: None,
            case,
            failing_row: 0,
            results: Vec::new(),
            cycles: Vec::new(),
            golden_trace: Vec::new(),
            waveform: None,
        }
    }

    /// Returns the cycle in which the RTL returned the result of `row`.
    ///
    /// If a fault occurred on that row, or left it without a result, the fault's cycle is returned.
    pub fn get_cycle(&self, row: usize) -> Option<u32> {
        let fault_cycle = self.fault.as_ref().and_then(|fault| fault.cycle);
        let result_cycle = self.cycles.get(row).copied();
        if self
            .fault
            .as_ref()
            .is_some_and(|fault| fault.vector_index == row)
        {
            fault_cycle.or(result_cycle)
        } else {
            result_cycle.or(fault_cycle)
        }
    }
}
