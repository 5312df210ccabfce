//! The result of an experiment.

use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{TestReport, Theory};
use dotcheck_core::stimulus::Distribution;
use dotcheck_probe::Explanation;

/// The measured errors of a subject (the kernel, design, program or recording under test), with the
/// verdict on them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Analysis {
    /// The name of the subject in reports.
    pub name: String,
    /// The distribution of the inputs, if it is known.
    pub inputs: Option<Distribution>,
    /// The errors that theory predicts for the subject's kernel, or the reason why there is no
    /// prediction.
    pub theory: Result<Theory, &'static str>,
    /// The name of the kernel that was simulated as a reference, if there was one.
    pub reference: Option<String>,
    /// The measurements and the verdict.
    pub judgement: TestReport,
    /// After a failure, the kernels that best explain the results, with the closest first.
    pub diagnosis: Vec<Explanation>,
    /// Caveats on the meaning of the verdict.
    pub notes: Vec<String>,
}

/// Returns the errors that theory predicts for `kernel` on `inputs`, or the reason why there is no
/// prediction.
pub(super) fn get_theory(
    kernel: &Kernel,
    inputs: Option<Distribution>,
) -> Result<Theory, &'static str> {
    match inputs {
        Some(Distribution::Normal) => Theory::of(kernel),
        Some(_) => Err("the theoretical models cover normal inputs only"),
        None => Err("the inputs are not known to be normal; if they are, add --inputs normal"),
    }
}
