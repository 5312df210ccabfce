//! Provides the verilated model of a target, which is linked into this program, found in the cache,
//! or built on demand.

use std::path::{Path, PathBuf};

use dotcheck_core::error::Result;
use dotcheck_core::number::Flags;
use dotcheck_hdl::{BuildNotes, Instrumentation, ModelBuild, read_build_notes};
use dotcheck_toolchain::report_progress;

use super::built_in::{find_linked_model, get_linked_verilator_version};
use super::simulator::{SimulatorFactory, load_factory};
use super::verilator_model::VerilatorModel;
use super::wrapped_design::WrappedDesign;
use crate::bench::Target;
use crate::model::fault::Fault;
use crate::model::kind::ModelKind;
use crate::model::tools::find_verilator;
use crate::protocol::InstrumentationOutput;

/// The C++ class name of every model that is built at run time. Each model has its own library, so
/// the names do not collide.
const CLASS_NAME: &str = "Vshell";

#[derive(Clone, Debug)]
pub(crate) struct RtlBuild {
    wrapped: WrappedDesign,
    code: ModelCode,
    notes: BuildNotes,
    /// The file that the opened model writes to. Only an instrumented build can have one.
    pub(in crate::model) instrumentation_output: Option<InstrumentationOutput>,
}

#[derive(Clone, Debug)]
enum ModelCode {
    Linked(SimulatorFactory),
    Library(PathBuf),
}

impl RtlBuild {
    pub fn new(target: &Target) -> Result<Self> {
        let wrapped = WrappedDesign::without_embedded_files(target)?;
        let Some(factory) = find_linked_model(&wrapped.wrapper).filter(|_| wrapped.is_embedded)
        else {
            return Self::verilate_design(target, wrapped, None);
        };
        Ok(Self {
            wrapped,
            code: ModelCode::Linked(factory),
            notes: BuildNotes::default(),
            instrumentation_output: None,
        })
    }

    /// Builds the same design with the ability to write waveforms or coverage counts.
    pub fn build_instrumented(
        &self,
        target: &Target,
        instrumentation: Instrumentation,
    ) -> Result<Self> {
        Self::verilate_design(target, self.wrapped.clone(), Some(instrumentation))
    }

    fn verilate_design(
        target: &Target,
        mut wrapped: WrappedDesign,
        instrumentation: Option<Instrumentation>,
    ) -> Result<Self> {
        let verilator = wrapped.verilator.take().map_or_else(find_verilator, Ok)?;
        wrapped.materialize_sources()?;
        let purpose = instrumentation.map_or(String::new(), |kind| format!(" for {kind}"));
        let library = verilator.build_library(&ModelBuild {
            sources: &wrapped.design.sources,
            wrapper: &wrapped.wrapper,
            class_name: CLASS_NAME,
            instrumentation,
            on_build_start: &|| {
                report_progress(format_args!("verilating {}{purpose}", target.name))
            },
        })?;
        // The reports on the embedded RTL must be the same whether it is linked or built now. A
        // linked model has no build notes, so they are omitted here too.
        let notes = if wrapped.is_embedded {
            BuildNotes::default()
        } else {
            read_build_notes(
                library
                    .parent()
                    .expect("the library is in a cache directory"),
            )?
        };
        wrapped.verilator = Some(verilator);
        Ok(Self {
            wrapped,
            code: ModelCode::Library(library),
            notes,
            instrumentation_output: None,
        })
    }

    /// Returns the path of the shared library, unless the model is linked into this program.
    pub fn get_library(&self) -> Option<&Path> {
        match &self.code {
            ModelCode::Linked(_) => None,
            ModelCode::Library(path) => Some(path),
        }
    }

    /// Returns the active waivers, the constructs that simulation omits, and Verilator's warnings.
    pub fn get_build_notes(&self) -> &BuildNotes {
        &self.notes
    }

    /// Returns the exception flags that the design has outputs for.
    pub fn get_flags(&self) -> Flags {
        self.wrapped.design.get_output_flags()
    }

    /// Returns the first line of the version text of the Verilator that built the model.
    pub fn get_verilator_version(&self) -> &str {
        let version_output = match &self.wrapped.verilator {
            Some(verilator) => &verilator.tool.version_output,
            None => get_linked_verilator_version(),
        };
        version_output.lines().next().unwrap_or_default().trim()
    }

    /// Loads the model. This runs the user's code, so it must be called in a worker.
    pub(in crate::model) fn open_model(&self, target: &Target) -> Result<VerilatorModel, Fault> {
        let factory = match &self.code {
            ModelCode::Linked(factory) => *factory,
            ModelCode::Library(path) => load_factory(path, CLASS_NAME)
                .map_err(|error| Fault::from_load_error(ModelKind::Rtl, error))?,
        };
        let instrumentation = self.instrumentation_output.clone();
        Ok(VerilatorModel::new(
            factory,
            &self.wrapped.design,
            target,
            instrumentation,
        ))
    }
}
