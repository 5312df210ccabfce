//! Error statistics: measures the errors of a kernel, and tests them against theory, a pinned error
//! signature or a reference kernel.
//!
//! An error is a result minus the exact value, in units of [`EPS`].

mod agreement;
mod decision;
mod interval;
mod measurement;
mod moments;
mod sample_run;
mod score_test;
mod scorer;
mod signature;
mod signature_file;
mod theory;
mod variance_model;
mod verdict;

pub use agreement::BitAgreement;
pub use decision::{ExpectedErrors, TestReport};
pub use interval::{AcceptanceInterval, DetectionPower};
pub use measurement::{EPS, MAX_STORED_ERROR_COUNT, Measurement, Score};
pub use moments::Moments;
pub use sample_run::SampleRun;
pub use score_test::{Baseline, ScoreTest, TestResult};
pub use scorer::Scorer;
pub use signature::ErrorSignature;
pub use signature_file::ErrorSignatures;
pub use theory::Theory;
pub use verdict::Verdict;
