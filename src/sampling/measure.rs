//! Measures the errors of the golden model without testing them.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{ErrorSignature, Measurement};
use dotcheck_core::stimulus::Distribution;

use super::sampler::ErrorSampler;
use super::source::{SampleSource, SamplingError, get_mode_kernel};
use crate::bench::Target;
use crate::options::Options;

/// Measures the errors of the golden model of `kernel`, including the mean-square error but none of
/// the other test statistics.
///
/// The inputs come from a random stream that no check uses, so a check is independent of a
/// signature that was pinned from them. Kernels of the same shape get the same inputs.
pub fn measure_errors(
    kernel: &Kernel,
    inputs: Distribution,
    sample_count: u64,
    options: &Options,
) -> Result<Measurement> {
    let name = kernel.get_name();
    let sampler = ErrorSampler {
        kernel,
        source: SampleSource::Kernel,
        inputs,
        options,
    };
    let measurement = match sampler.measure_stream("pin", sample_count, None) {
        Ok(measurement) => measurement,
        Err(SamplingError::Tool(error)) => return Err(error),
        Err(SamplingError::Fault { .. } | SamplingError::Stopped) => {
            bail!("{name}: the measurement was interrupted before {sample_count} samples")
        }
    };
    if measurement.count_non_finite() > 0 {
        bail!("{name}: some results of {inputs} inputs are not finite, so it has no signature");
    }
    Ok(measurement)
}

/// Measures the error signature of the golden model of `target`, in its first mode.
pub fn measure_signature(
    target: &Target,
    sample_count: u64,
    options: &Options,
) -> Result<ErrorSignature> {
    let kernel = get_mode_kernel(target, 0);
    Ok(measure_errors(&kernel, Distribution::Normal, sample_count, options)?.to_signature())
}
