//! Streams chunks through the models in worker processes, and accumulates their reports.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use dotcheck_core::batch::Chunk;
use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_core::stimulus::{CoverageHits, CoverageModel, Stimulus};

use super::chunk_report::{ChunkJob, ChunkReport};
use super::csv_export::render_csv_rows;
use super::gate_check::evaluate_with_cross_check;
use super::model_set::ModelSet;
use super::session::ModelSession;
use super::totals::RunTotals;
use crate::files::AtomicFile;
use crate::model::{Backend, ModelKind};
use crate::options::Options;

/// The settings of one bit-for-bit comparison of the models.
#[derive(Clone, Copy, Default)]
pub(super) struct Comparison<'a> {
    /// The stimulus that generates the chunks, unless they come from a file.
    pub stimulus: Option<&'a Stimulus>,
    /// The total vector count for the progress callback, or 0 if it is unknown.
    pub progress_total: u64,
    /// The file that receives every generated vector, with its results and error.
    pub csv_path: Option<&'a Path>,
}

/// The state of one worker process.
struct ComparisonWorker<'a> {
    comparison: Comparison<'a>,
    session: ModelSession<'a>,
    coverage_model: Option<&'a CoverageModel>,
    /// The buffer that every generated chunk reuses.
    generated_chunk: Chunk,
}

impl ComparisonWorker<'_> {
    fn run_job(&mut self, job: ChunkJob) -> ChunkReport {
        let chunk_index = match job {
            ChunkJob::Recorded(_) => None,
            ChunkJob::Generated(chunk_id) => {
                let stimulus = self
                    .comparison
                    .stimulus
                    .expect("a generated chunk has a stimulus");
                stimulus.fill_chunk(chunk_id, &mut self.generated_chunk);
                Some(chunk_id.index)
            }
        };
        let full_chunk = match &job {
            ChunkJob::Recorded(chunk) => chunk,
            ChunkJob::Generated(_) => &self.generated_chunk,
        };
        let excerpt = evaluate_with_cross_check(&mut self.session, full_chunk, chunk_index);
        let chunk = excerpt.as_ref().unwrap_or(full_chunk);
        let target = self.session.model_set.target;
        let scoreboard = &self.session.scoreboard;
        let mut report = ChunkReport::from_scoreboard(&target.modes, chunk, scoreboard);
        if let Some(coverage_model) = self.coverage_model
            && chunk_index.is_some_and(CoverageModel::is_chunk_sampled)
        {
            report.coverage_hits = coverage_model.measure_chunk(full_chunk);
        }
        if self.comparison.csv_path.is_some() {
            let rows = render_csv_rows(target, chunk, scoreboard, chunk_index == Some(0));
            report.csv = rows.expect("writing to memory cannot fail");
        }
        ChunkReport { excerpt, ..report }
    }
}

impl<'a> Comparison<'a> {
    /// Compares the models on all `jobs`. The first fault ends the comparison.
    pub fn compare_models(
        self,
        model_set: &ModelSet,
        jobs: impl Iterator<Item = Result<ChunkJob>>,
        options: &Options,
    ) -> Result<RunTotals<'a>> {
        let target = model_set.target;
        let mut csv_file = self.csv_path.map(AtomicFile::create).transpose()?;
        // The coverage bins are defined by the steps of the golden model.
        let has_golden = Backend::check_exists(target, ModelKind::Golden).is_ok();
        let has_coverage = self.stimulus.is_some() && has_golden;
        let coverage_model = has_coverage.then(|| CoverageModel::new(&target.modes));
        let mut worker = ComparisonWorker {
            comparison: self,
            session: model_set.open_session(),
            coverage_model: coverage_model.as_ref(),
            generated_chunk: Chunk::new(target.get_layout()),
        };

        let mut totals = RunTotals {
            stimulus: self.stimulus,
            ..RunTotals::default()
        };
        let mut coverage_hits = CoverageHits::default();
        let run_job = |job| worker.run_job(job);
        options
            .create_supervisor()
            .run_jobs(jobs, run_job, |job, output| {
                let report =
                    output.unwrap_or_else(|failure| ChunkReport::from_fault(failure.into()));
                if let (Some(file), Some(path)) = (&mut csv_file, self.csv_path) {
                    file.write_all(&report.csv).with_path(path)?;
                }
                coverage_hits.merge(&report.coverage_hits);
                totals.add_report(job, report);
                (options.progress)(
                    &target.name,
                    "comparing",
                    totals.vector_count,
                    self.progress_total,
                );
                Ok(if totals.has_fault {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        if let Some(file) = csv_file {
            file.commit()?;
        }
        totals.coverage = coverage_model.map(|model| model.build_report(&coverage_hits));
        Ok(totals)
    }
}
