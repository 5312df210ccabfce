//! Samples the rounding errors of a kernel, a design, a program or a recording, and tests their
//! statistics. It implements `dotcheck stats`, and the error check that follows a passing
//! comparison.

mod analysis;
mod evaluator;
mod experiment;
mod hypothesis_test;
mod jobs;
mod measure;
mod recording;
mod sampler;
mod source;

pub use analysis::Analysis;
pub use dotcheck_probe::Explanation;
pub use experiment::{Experiment, Subject};
pub(crate) use hypothesis_test::HypothesisTest;
pub use measure::{measure_errors, measure_signature};
pub(crate) use sampler::ErrorSampler;
pub(crate) use source::{
    ModelUnderTest, SampleSource, SamplingError, get_mode_kernel, select_default_model,
};
