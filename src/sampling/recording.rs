//! Tests the errors of the results in a vector file. The reference kernel evaluates the same
//! vectors, so their operands may have any distribution.

use std::path::Path;

use dotcheck_core::batch::{Layout, Results};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::golden::{Golden, Kernel};
use dotcheck_core::number::Round;
use dotcheck_core::stats::{BitAgreement, ExpectedErrors, Measurement, SampleRun, Scorer, Verdict};
use dotcheck_core::stimulus::{Distribution, Sampler};
use dotcheck_core::unit::{Operands, Unit};
use dotcheck_probe::{ObservationBatch, diagnose_results, get_required_result_count};

use super::analysis::{Analysis, get_theory};
use crate::vector_file::VectorReader;

/// A vector file, with the settings of the experiment on it.
pub(super) struct Recording<'a> {
    pub path: &'a Path,
    /// The kernel whose results the column `d` is expected to contain.
    pub kernel: &'a Kernel,
    /// The kernel to compare with in place of `kernel`.
    pub against: Option<&'a Kernel>,
    /// The distribution of the file's operands, if it is known.
    pub inputs: Option<Distribution>,
    /// The number of rows to read. `None` selects all rows.
    pub sample_count: Option<u64>,
}

/// The errors of the file's results and of the reference's results on the same vectors.
#[derive(Default)]
struct RecordingErrors {
    recorded: Measurement,
    reference: Measurement,
    agreement: BitAgreement,
    /// The first rows of the file, for the diagnosis of a failure.
    first_batches: Vec<ObservationBatch>,
}

/// Returns `kernel` with the file's `lane_count`. A software kernel is unchanged, because its name
/// fixes its length.
fn resize_kernel(kernel: &Kernel, lane_count: usize) -> Kernel {
    let lane_count = if kernel.is_software() {
        kernel.unit().lanes
    } else {
        lane_count
    };
    kernel.with_unit(kernel.get_name(), kernel.unit().with_lanes(lane_count))
}

/// Returns the unit that determines which columns are read from the file.
fn get_file_unit(kernel: &Kernel, reader: &VectorReader) -> Unit {
    let mut unit = kernel.unit().clone();
    // Without random words in the file (the columns from `r0` on), any stochastic rounding used the
    // device's internal generator. A deterministic rounding mode stops the reader from requiring
    // those columns.
    if !reader.has_column("r0") {
        unit.align_round = Round::Rtz;
        unit.out_round = Round::Rtz;
    }
    unit
}

impl Recording<'_> {
    /// Tests the errors of the column `d`. `seed` seeds any stochastic rounding of the reference.
    pub fn analyze_errors(&self, seed: u64) -> Result<Analysis> {
        let mut reader = VectorReader::open(self.path)?;
        let kernel = resize_kernel(self.kernel, reader.get_lane_count());
        let reference = resize_kernel(self.against.unwrap_or(self.kernel), reader.get_lane_count());
        self.check_columns(&reader, &kernel, &reference)?;
        let errors = self.measure_rows(&mut reader, &kernel, &reference, seed)?;
        let row_count = errors.agreement.result_count;
        self.check_row_count(row_count)?;

        let theory = get_theory(&kernel, self.inputs);
        let expected = ExpectedErrors {
            theory: theory.ok().filter(|_| self.against.is_none()),
            pinned: None,
        };
        let run = SampleRun {
            measured: errors.recorded,
            reference: Some(errors.reference),
        };
        let report = errors
            .agreement
            .revise_report(expected.test_single_run(run));
        let diagnosis = match report.verdict {
            Verdict::Fail => diagnose_results(&reference, &errors.first_batches),
            Verdict::Pass | Verdict::Inconclusive => Vec::new(),
        };
        let equal_count = errors.agreement.equal_count;
        let mut notes = vec![format!(
            "{equal_count} of the {row_count} results match the reference bit for bit"
        )];
        let unread_columns = reader.get_unread_columns();
        if !unread_columns.is_empty() {
            notes.push(format!(
                "only the results in column d were tested; these columns were not read: {}",
                unread_columns.join(", ")
            ));
        }
        Ok(Analysis {
            name: format!("{} as {}", self.path.display(), kernel.get_name()),
            inputs: self.inputs,
            theory,
            reference: Some(reference.get_name().into()),
            judgement: report,
            diagnosis,
            notes,
        })
    }

    /// Checks that the file has results, and that both kernels accept its vectors.
    fn check_columns(
        &self,
        reader: &VectorReader,
        kernel: &Kernel,
        reference: &Kernel,
    ) -> Result<()> {
        let path = self.path.display();
        let name = kernel.get_name();
        let lane_count = reader.get_lane_count();
        if !reader.has_column("d") {
            bail!("{path}: the header has no column `d` of results");
        }
        if kernel.unit().lanes != lane_count || kernel.get_element_count() > 1 {
            bail!(
                "{path}: its rows are single vectors of {lane_count} lanes, unlike those of {name}"
            );
        }
        if !kernel.has_shape_of(reference) {
            bail!(
                "--against {} cannot compute the vectors of {name}",
                reference.get_name()
            );
        }
        Ok(())
    }

    fn check_row_count(&self, row_count: u64) -> Result<()> {
        let path = self.path.display();
        match self.sample_count {
            _ if row_count == 0 => bail!("{path}: the file has no vectors"),
            Some(sample_count) if sample_count > row_count => {
                bail!("{path}: --samples is {sample_count}, but it has {row_count} vectors")
            }
            _ => Ok(()),
        }
    }

    fn measure_rows(
        &self,
        reader: &mut VectorReader,
        kernel: &Kernel,
        reference: &Kernel,
        seed: u64,
    ) -> Result<RecordingErrors> {
        let file_modes = [get_file_unit(kernel, reader)];
        let layout = Layout::new(&file_modes, reader.has_column("beats"));
        let mut golden = Golden::new(reference.unit());
        let sampler = Sampler::new(reference, Distribution::Normal, seed, "recording");
        // The file may vary b or c although the reference's unit holds that operand constant, so
        // the exact sums are computed from all three operands.
        let scored_unit = reference.unit().with_operands(Operands::Abc);
        let mut scorer = Scorer::new(&reference.with_unit("", scored_unit));

        let mut errors = RecordingErrors::default();
        let mut expected = Results::default();
        let max_row_count = self.sample_count.unwrap_or(u64::MAX);
        while errors.agreement.result_count < max_row_count
            && let Some(mut chunk) = reader.read_chunk(&file_modes, layout)?
        {
            let first_row = errors.agreement.result_count;
            let mut actual = chunk.recorded.take().expect("the file has a column d").d;
            actual.truncate((max_row_count - first_row).min(actual.len() as u64) as usize);
            chunk.batch.get_table_mut().resize(actual.len());
            golden.evaluate(
                &sampler.convert_batch(&chunk.batch, first_row),
                false,
                &mut expected,
            );
            for (measurement, results) in [
                (&mut errors.recorded, &actual),
                (&mut errors.reference, &expected.d),
            ] {
                scorer.add_errors(&chunk.batch, results, true, measurement);
                scorer.add_test_statistics(&chunk.batch, results, measurement);
                scorer.compare_non_finite(results, &expected.d, measurement);
            }
            errors
                .agreement
                .add_results(reference.unit(), &actual, &expected.d);
            if first_row < get_required_result_count(kernel.unit()) {
                errors
                    .first_batches
                    .push(ObservationBatch::new(chunk.batch, actual));
            }
        }
        Ok(errors)
    }
}
