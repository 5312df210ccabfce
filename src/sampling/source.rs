//! The sources whose results are sampled, and the errors that end sampling early.

use dotcheck_core::batch::{Chunk, TileSize};
use dotcheck_core::error::Error;
use dotcheck_core::golden::Kernel;

use crate::bench::Target;
use crate::model::{Backend, ExternalModel, Fault, GateBuild, ModelKind};

/// The implementation that computes the sampled results.
#[derive(Clone, Copy)]
pub(crate) enum SampleSource<'a> {
    /// The golden model of the sampled kernel.
    Kernel,
    /// One model of a design, in the mode with index `mode`.
    Design {
        model: ModelUnderTest<'a>,
        mode: usize,
    },
    /// An external program.
    Program(&'a ExternalModel),
}

/// One built model of a target.
#[derive(Clone, Copy)]
pub(crate) struct ModelUnderTest<'a> {
    pub target: &'a Target,
    pub backend: &'a Backend,
    /// The netlist of the RTL. If it is present, the gate engine runs it in place of `backend`.
    pub gate_build: Option<&'a GateBuild>,
}

/// The reason why sampling ended early.
pub(crate) enum SamplingError {
    /// A tool or the system failed, so there is no verdict.
    Tool(Error),
    /// The model crashed, timed out or violated the protocol on `chunk`.
    Fault { chunk: Box<Chunk>, fault: Fault },
    /// The stop flag in `Options` was set, which interrupts the run.
    Stopped,
}

/// Returns the model to test when the user selects none: the RTL if there is one, or else the
/// C-model.
pub(crate) fn select_default_model(target: &Target) -> ModelKind {
    let has_rtl = Backend::check_exists(target, ModelKind::Rtl).is_ok();
    if has_rtl {
        ModelKind::Rtl
    } else {
        ModelKind::Cmodel
    }
}

/// Returns the kernel that describes the arithmetic of one mode of `target`.
pub(crate) fn get_mode_kernel(target: &Target, mode: usize) -> Kernel {
    let tile = TileSize {
        row_count: target.top.get_row_count(),
        column_count: target.top.get_column_count(),
    };
    Kernel::from_unit(&target.name, &target.modes[mode], tile)
}
