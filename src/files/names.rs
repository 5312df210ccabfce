//! The names of the files in the output directory of `run`, `replay`, `regress` and `merge`.

/// The verdict and all results, as JSON.
pub(crate) const SUMMARY_FILE: &str = "summary.json";
pub(crate) const JUNIT_FILE: &str = "junit.xml";
pub(crate) const RESULTS_CSV_FILE: &str = "results.csv";
pub(crate) const HTML_FILE: &str = "report.html";
/// The reports that every regression, and `run --report`, renders from its summary.
pub(crate) const REPORT_FILES: [&str; 3] = [JUNIT_FILE, RESULTS_CSV_FILE, HTML_FILE];
/// The line and toggle coverage of a regression, as an lcov tracefile.
pub(crate) const LCOV_FILE: &str = "coverage.info";
/// Holds the vector file and the waveform of each failure of a regression.
pub(crate) const FAILURES_DIRECTORY: &str = "failures";

/// Identifies the plan and the shard whose jobs the directory holds.
pub(crate) const MANIFEST_FILE: &str = "shard.json";
/// Records that the latest attempt to run a shard finished, and on which inputs.
pub(crate) const COMPLETION_FILE: &str = "completion.json";
/// Holds one JSON file for each finished job of a shard.
pub(crate) const JOBS_DIRECTORY: &str = "pieces";

/// Holds the output directory of each shard of a Slurm submission.
pub(crate) const SHARDS_DIRECTORY: &str = "shards";
/// Holds the scripts and logs of a Slurm submission.
pub(crate) const SLURM_DIRECTORY: &str = "slurm";
/// The script of the first job array, within [`SLURM_DIRECTORY`].
pub(crate) const SHARD_SCRIPT_FILE: &str = "shard.sh";
/// The script of the merge job, within [`SLURM_DIRECTORY`].
pub(crate) const MERGE_SCRIPT_FILE: &str = "merge.sh";
/// The log of the merge job, within [`SLURM_DIRECTORY`].
pub(crate) const MERGE_LOG_FILE: &str = "merge.log";
/// The merge job's copy of the baseline summary, within [`SLURM_DIRECTORY`].
pub(crate) const BASELINE_FILE: &str = "baseline.json";

/// Holds the archived files of the previous run.
pub(crate) const PREVIOUS_DIRECTORY: &str = "previous";
