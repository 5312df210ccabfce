//! The options that co-simulation, sampling, mutation and exploration share.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dotcheck_core::stats::ErrorSignatures;
use dotcheck_core::stimulus::Generator;

use crate::built_in_signatures::load_built_in_signatures;
use crate::model::{Engine, ModelKind};
use crate::worker::Supervisor;

/// The default of [`Options::vectors`]. If the generator needs more vectors to enumerate all
/// inputs, that count is used instead.
pub const DEFAULT_VECTORS: u64 = 1_000_000;
/// The default of [`Options::timeout`].
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Receives the target's name, the name of the current stage, the number of completed items, and
/// the total number of items.
pub type ProgressCallback = Arc<dyn Fn(&str, &str, u64, u64) + Send + Sync>;

/// The options of a run.
#[derive(Clone)]
pub struct Options {
    /// The number of vectors for each target. `None` selects [`DEFAULT_VECTORS`].
    pub vectors: Option<u64>,
    /// The seed of the vectors, their timing and the power-up state.
    pub seed: u64,
    /// The only generator to run. Setting it also disables the error statistics.
    pub stimulus: Option<Generator>,
    /// The models to run. `None` selects all models that the target has.
    pub models: Option<Vec<ModelKind>>,
    /// The engine that simulates the RTL.
    pub engine: Engine,
    /// The number of worker processes. Results do not depend on it.
    pub jobs: usize,
    /// A model that makes no progress for this long is reported as hung.
    pub timeout: Duration,
    /// The pinned error signatures that the error statistics are tested against.
    pub signatures: ErrorSignatures,
    /// The CSV file that receives every vector, result and error.
    pub csv: Option<PathBuf>,
    /// Whether to record waveforms of failures, which needs a separate build of the RTL.
    pub waveforms: bool,
    /// Setting this flag ends the run early. The outcome then has the results so far.
    pub stop: Arc<AtomicBool>,
    /// The callback that receives progress updates.
    pub progress: ProgressCallback,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            vectors: None,
            seed: 1,
            stimulus: None,
            models: None,
            engine: Engine::default(),
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            timeout: DEFAULT_TIMEOUT,
            signatures: load_built_in_signatures(),
            csv: None,
            waveforms: true,
            stop: Arc::default(),
            progress: Arc::new(|_, _, _, _| ()),
        }
    }
}

impl Options {
    pub(crate) fn create_supervisor(&self) -> Supervisor {
        Supervisor {
            worker_count: self.jobs.max(1),
            timeout: self.timeout,
            is_quiet: false,
            stop_flag: self.stop.clone(),
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
