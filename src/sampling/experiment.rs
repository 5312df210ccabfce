//! Tests the errors of a kernel, a design, a program or a recording (a vector file with results).

use std::path::PathBuf;

use dotcheck_core::error::{Result, bail};
use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{ExpectedErrors, TestReport, Verdict};
use dotcheck_core::stimulus::Distribution;
use dotcheck_probe::{Explanation, diagnose_results, get_required_result_count};
use itertools::Itertools;

use super::analysis::{Analysis, get_theory};
use super::hypothesis_test::HypothesisTest;
use super::recording::Recording;
use super::sampler::ErrorSampler;
use super::source::{
    ModelUnderTest, SampleSource, SamplingError, get_mode_kernel, select_default_model,
};
use crate::bench::Target;
use crate::model::{Backend, ExternalModel, ModelKind};
use crate::options::Options;

/// The number of results from which the statistics other than the mean-square error are computed if
/// no reference kernel is sampled. Those statistics are then displayed, but not tested.
const DISPLAY_RESULT_COUNT: u64 = 1 << 14;

/// The implementation whose errors are sampled.
#[derive(Clone, Debug)]
pub enum Subject {
    /// The golden model of a kernel.
    Kernel(Kernel),
    /// One model of a target. `None` selects the RTL if there is one, or else the C-model.
    Design(Target, Option<ModelKind>),
    /// An external program that is expected to compute the kernel.
    Program(Kernel, ExternalModel),
    /// A vector file whose column `d` is expected to contain the kernel's results.
    Recording(Kernel, PathBuf),
}

/// A subject, with the reference and the inputs to test it with.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// The implementation whose errors are sampled.
    pub subject: Subject,
    /// The kernel to compare with. `None` selects the subject's kernel.
    pub against: Option<Kernel>,
    /// The distribution of the inputs. `None` selects normal inputs; for a recording, it means
    /// that the distribution is unknown.
    pub inputs: Option<Distribution>,
    /// The number of samples, each of which is one vector or one tile. `None` selects enough for a
    /// verdict, or all rows of a recording.
    pub samples: Option<u64>,
}

/// The report of a hypothesis test, with the explanations of its failure.
struct DiagnosedReport {
    report: TestReport,
    diagnosis: Vec<Explanation>,
}

impl Subject {
    /// Returns the names under which the subject's error signatures would be pinned.
    pub(crate) fn get_unit_names(&self) -> Vec<&str> {
        match self {
            Self::Design(target, _) => target.unit_names.iter().map(String::as_str).collect(),
            Self::Kernel(kernel) | Self::Program(kernel, _) | Self::Recording(kernel, _) => {
                vec![kernel.get_name()]
            }
        }
    }
}

impl Experiment {
    /// Returns an experiment that tests `subject` against its kernel, with enough normally
    /// distributed samples for a verdict.
    pub fn of(subject: Subject) -> Self {
        Self {
            subject,
            against: None,
            inputs: None,
            samples: None,
        }
    }

    /// Samples the subject's errors and tests them.
    ///
    /// ```
    /// use dotcheck::cosim::{Experiment, Options, Subject};
    /// use dotcheck::stats::Verdict;
    ///
    /// let analysis = Experiment {
    ///     against: Some("simd-sum:len=64,simd=4".parse()?),
    ///     samples: Some(2000),
    ///     ..Experiment::of(Subject::Kernel("simd-sum:len=64,simd=1".parse()?))
    /// }
    /// .run(&Options::default())?;
    /// assert_eq!(analysis.judgement.verdict, Verdict::Fail);
    /// assert_eq!(analysis.diagnosis[0].kernel, "simd-sum:len=64,simd=1");
    /// # Ok::<(), dotcheck::Error>(())
    /// ```
    pub fn run(&self, options: &Options) -> Result<Analysis> {
        match &self.subject {
            Subject::Kernel(kernel) => self.analyze_source(kernel, SampleSource::Kernel, options),
            Subject::Program(kernel, program) => {
                self.analyze_source(kernel, SampleSource::Program(program), options)
            }
            Subject::Recording(kernel, path) => {
                let recording = Recording {
                    path,
                    kernel,
                    against: self.against.as_ref(),
                    inputs: self.inputs,
                    sample_count: self.samples,
                };
                recording.analyze_errors(options.seed)
            }
            Subject::Design(target, model) => self.analyze_design(target, *model, options),
        }
    }

    /// Tests each mode, and returns the analysis of the first mode that has the worst verdict.
    fn analyze_design(
        &self,
        target: &Target,
        model_kind: Option<ModelKind>,
        options: &Options,
    ) -> Result<Analysis> {
        let has_golden = Backend::check_exists(target, ModelKind::Golden).is_ok();
        if !has_golden && self.against.is_none() {
            bail!(
                "{}: no unit describes this design, so it needs --against",
                target.name
            );
        }
        let model_kind = model_kind.unwrap_or_else(|| select_default_model(target));
        Backend::check_exists(target, model_kind)
            .map_err(|error| error.with_context(&target.name))?;
        let backend = Backend::build_model(target, model_kind)?;
        let model = ModelUnderTest {
            target,
            backend: &backend,
            gate_build: None,
        };

        // One kernel cannot describe several modes, so `against` applies only to the first.
        let mode_count = if self.against.is_some() {
            1
        } else {
            target.modes.len()
        };
        let mut analyses = Vec::new();
        for mode in 0..mode_count {
            let source = SampleSource::Design { model, mode };
            analyses.push(self.analyze_source(&get_mode_kernel(target, mode), source, options)?);
        }
        let verdicts: Vec<Verdict> = analyses
            .iter()
            .map(|analysis| analysis.judgement.verdict)
            .collect();
        // Of equal elements, `max_by_key` returns the last, so the modes are reversed to select the
        // first.
        let worst_mode = (0..mode_count)
            .rev()
            .max_by_key(|&mode| verdicts[mode])
            .unwrap_or(0);
        let mut analysis = analyses.swap_remove(worst_mode);
        analysis.name += &format!(" ({model_kind})");
        if !has_golden {
            analysis.theory = Err("no unit describes this design");
        }
        if target.modes.len() > 1 {
            analysis.name += &format!(" in mode {worst_mode}");
            let describe_mode = |mode: usize| match verdicts.get(mode) {
                Some(verdict) => format!("mode {mode}: {verdict}"),
                None => format!("mode {mode}: not sampled"),
            };
            analysis
                .notes
                .push((0..target.modes.len()).map(describe_mode).join("; "));
        }
        Ok(analysis)
    }

    fn analyze_source(
        &self,
        kernel: &Kernel,
        source: SampleSource,
        options: &Options,
    ) -> Result<Analysis> {
        let inputs = self.inputs.unwrap_or_default();
        let subject = ErrorSampler {
            kernel,
            source,
            inputs,
            options,
        };
        let expected = self.get_expected_errors(&subject);
        let reference = self.against.as_ref().unwrap_or(kernel);
        let is_same_model = matches!(source, SampleSource::Kernel) && self.against.is_none();
        let test = HypothesisTest {
            subject,
            expected,
            // A model is compared with itself only if it has no theory and no pinned signature.
            reference: (!is_same_model || expected.is_empty()).then_some(reference),
            display_sample_count: DISPLAY_RESULT_COUNT.div_ceil(kernel.get_element_count() as u64),
        };
        let has_same_shape = kernel.has_shape_of(reference);
        let diagnosis_reference = (has_same_shape && !is_same_model).then_some(reference);
        let DiagnosedReport { report, diagnosis } = self
            .run_and_diagnose(&test, diagnosis_reference)
            .or_else(report_aborted_test)?;

        let mut notes = Vec::new();
        if is_same_model && expected.is_empty() {
            let note = "the reference is the same model, so a pass shows only that the \
                        measurement is repeatable";
            notes.push(note.into());
        }
        if !has_same_shape {
            let note = "the subject and the reference take different inputs, so only their \
                        mean-square errors are compared";
            notes.push(note.into());
        }
        let name = match source {
            SampleSource::Program(program) => {
                format!("`{}` as {}", program.command, kernel.get_name())
            }
            SampleSource::Kernel | SampleSource::Design { .. } => kernel.get_name().into(),
        };
        Ok(Analysis {
            name,
            inputs: Some(inputs),
            theory: get_theory(kernel, Some(inputs)),
            reference: test.reference.map(|reference| reference.get_name().into()),
            judgement: report,
            diagnosis,
            notes,
        })
    }

    /// Returns the theory and the pinned signature of `subject`. Both are omitted if the inputs are
    /// not normally distributed, or if `against` gives a kernel to compare with instead.
    fn get_expected_errors(&self, subject: &ErrorSampler) -> ExpectedErrors {
        if self.against.is_some() || subject.inputs != Distribution::Normal {
            return ExpectedErrors::default();
        }
        let unit_name = match subject.source {
            SampleSource::Design { model, mode } => &model.target.unit_names[mode],
            SampleSource::Kernel | SampleSource::Program(_) => subject.kernel.get_name(),
        };
        ExpectedErrors {
            theory: get_theory(subject.kernel, Some(subject.inputs)).ok(),
            pinned: subject.options.signatures.get(unit_name).copied(),
        }
    }

    /// Runs `test`. If it fails, searches the variants of `diagnosis_reference` for kernels that
    /// explain the results.
    fn run_and_diagnose(
        &self,
        test: &HypothesisTest,
        diagnosis_reference: Option<&Kernel>,
    ) -> Result<DiagnosedReport, SamplingError> {
        let sample_count = self.samples.map_or_else(|| test.plan_sample_count(), Ok)?;
        let report = test.run_test(sample_count)?;
        let mut diagnosis = Vec::new();
        if report.verdict == Verdict::Fail
            && let Some(reference) = diagnosis_reference
        {
            let result_count = get_required_result_count(test.subject.kernel.unit());
            let batches = test.subject.record_stream("diagnosis", result_count)?;
            diagnosis = diagnose_results(reference, &batches);
        }
        Ok(DiagnosedReport { report, diagnosis })
    }
}

/// Converts a model's fault to a failed test, and an interruption to an inconclusive one.
fn report_aborted_test(error: SamplingError) -> Result<DiagnosedReport> {
    let report = match error {
        SamplingError::Tool(error) => return Err(error),
        SamplingError::Stopped => {
            TestReport::from_aborted_run(Verdict::Inconclusive, "sampling was interrupted".into())
        }
        SamplingError::Fault { fault, .. } => {
            TestReport::from_aborted_run(Verdict::Fail, format!("{}: {}", fault.kind, fault.cause))
        }
    };
    Ok(DiagnosedReport {
        report,
        diagnosis: Vec::new(),
    })
}
