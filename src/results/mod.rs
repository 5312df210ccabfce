//! The results of a regression as plain data, which can be stored, merged and compared without the
//! designs. `run --report` converts its outcome to the same types.
//!
//! A failure is identified by its [`FailureClass`](crate::cosim::FailureClass). The module `report`
//! renders these types as text, JUnit XML, CSV and HTML.

mod entry;
mod failure_group;
mod failure_signature;
mod format_1;
mod list_scope;
mod request;
mod rtl_coverage;
mod summary;
#[cfg(test)]
mod tests;

pub(crate) use entry::{BinCoverage, EntryGap, EntryResult, ErrorStatistics};
pub(crate) use failure_group::{FailureFiles, FailureGroup};
pub(crate) use failure_signature::FailureSignature;
pub(crate) use list_scope::{CorpusGap, ListScope};
pub(crate) use request::{
    EngineFallback, EntryRequest, InputChange, Interruption, StatisticsRequest,
};
pub(crate) use rtl_coverage::{CoverageSource, CoverageSources, HitCount, RtlCoverage};
pub(crate) use summary::RegressionSummary;
