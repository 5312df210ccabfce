//! Measures the line and toggle coverage of the RTL.

use dotcheck_core::batch::Results;
use dotcheck_core::error::{Error, IoResultExt, Result, bail};
use dotcheck_core::stimulus::{ChunkId, Generator, Stimulus};
use dotcheck_hdl::Instrumentation;

use super::prepared::PreparedTarget;
use crate::model::{CodeCoverage, InstrumentationOutput, SupervisedModel};
use crate::worker::Supervisor;

impl PreparedTarget<'_> {
    /// Returns the code coverage of the first chunk of the default stimulus. If the design has a
    /// fault, the coverage is empty; the comparison of the models reports that fault.
    pub fn measure_rtl_coverage(&self) -> Result<CodeCoverage> {
        let target = self.model_set.target;
        let Some(rtl_build) = self.model_set.get_rtl_build() else {
            bail!(
                "{}: rtl_coverage needs the RTL among the models",
                target.name
            );
        };
        let coverage_build = rtl_build.build_instrumented(target, Instrumentation::Coverage)?;
        let stimulus = Stimulus::new(target, Generator::Mixed, self.options.seed)?;
        let chunk_id = ChunkId {
            index: 0,
            len: target.get_layout().get_chunk_len(),
        };
        let chunk = stimulus.generate_chunk(chunk_id);
        let file = tempfile::NamedTempFile::new().with_path("a temporary file")?;
        let backend = coverage_build.to_instrumented_backend(InstrumentationOutput {
            file: file.path().into(),
            from_cycle: 0,
            to_cycle: u32::MAX,
        });
        let simulate_chunk = || {
            let mut model = SupervisedModel::new(&backend, target, false);
            model.evaluate_batch(&chunk.batch, &chunk.schedule, &mut Results::default())
        };
        let supervisor = Supervisor {
            is_quiet: true,
            ..self.options.create_supervisor()
        };
        if !matches!(supervisor.run_job(simulate_chunk)?, Ok(Ok(()))) {
            return Ok(CodeCoverage::default());
        }
        let counts = std::fs::read_to_string(&file).with_path(&file)?;
        CodeCoverage::parse_counts(&counts, &target.get_source_directory()).ok_or_else(|| {
            Error::Tool("Verilator's coverage file is truncated or has no coverage points".into())
        })
    }
}
