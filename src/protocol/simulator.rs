//! The interface through which the serial driver clocks one instance of a wrapped design.

use std::path::{Path, PathBuf};

use dotcheck_core::batch::Table;

bitflags::bitflags! {
    /// The wrapper's control inputs in one cycle. `simulator.h` defines the same bits.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Control: u32 {
        const RESET = 1;
        const FLUSH = 2;
        const IN_VALID = 4;
        const OUT_READY = 8;
        const RISING_EDGE = 16;
        const ASSERTIONS_OFF = 32;
    }

    /// The wrapper's handshake outputs just before the rising edge.
    #[derive(Clone, Copy)]
    pub(crate) struct Status: u32 {
        const IN_READY = 1;
        const OUT_VALID = 2;
        const WRONG_TAG = 4;
        const WRONG_FILL = 8;
    }
}

/// The message with which the design stopped the simulation, such as that of a failed assertion.
#[derive(Debug)]
pub(crate) struct SimulationError(pub Box<str>);

/// The file to which an instrumented model writes its waveform or its coverage counts.
#[derive(Clone, Debug)]
pub(crate) struct InstrumentationOutput {
    pub file: PathBuf,
    /// The first cycle that is recorded.
    pub from_cycle: u32,
    /// No further pass over the batch starts after this cycle, so that a waveform stays small.
    pub to_cycle: u32,
}

/// One instance of a wrapped design, in any engine.
pub(crate) trait Simulator {
    /// Simulates one cycle, with record `index` of `frames` on `in_data`.
    fn run_cycle(
        &mut self,
        control: Control,
        frames: &Table,
        index: usize,
    ) -> Result<Status, SimulationError>;

    /// Returns the words of `out_data` in the last cycle.
    fn get_out_data(&self) -> &[u32];

    /// Starts recording a waveform or coverage counts into `file`, if the engine supports that.
    fn start_instrumentation(&mut self, _file: &Path) -> Result<(), SimulationError> {
        Ok(())
    }

    /// Runs the design's `final` blocks.
    fn finish_simulation(&mut self) -> Result<(), SimulationError> {
        Ok(())
    }
}
