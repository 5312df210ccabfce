//! Compares rates with the baseline harness: a tuned hand-written Verilator harness for
//! h100-fp16-fp32. Runs of the baseline and of the measured code alternate, so that a change in the
//! machine's load affects both.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::measure::{
    ROUND_COUNT, get_working_directory, measure_cpu_seconds, measure_median, run_command,
    run_dotcheck, run_on_one_core,
};

const BASELINE_VECTOR_COUNT: u64 = 2_000_000;

static BASELINE_HARNESS: LazyLock<PathBuf> = LazyLock::new(|| {
    let build_directory = get_working_directory().join("yardstick");
    let build_script = get_baseline_directory().join("build.sh");
    run_command(Command::new("sh").arg(build_script).arg(&build_directory));
    build_directory.join("harness")
});

/// Returns `yardstick/` in the external test data, which is the directory of the baseline harness.
fn get_baseline_directory() -> PathBuf {
    let test_data = std::env::var_os("DOTCHECK_TEST_DATA").unwrap_or("../shared".into());
    let directory = std::path::absolute(test_data).unwrap().join("yardstick");
    assert!(
        directory.is_dir(),
        "set DOTCHECK_TEST_DATA to the directory that contains yardstick/"
    );
    directory
}

/// Returns the option that selects the bench file of the baseline harness's design.
pub fn format_baseline_bench_option() -> String {
    format!(
        "--bench '{}'",
        get_baseline_directory().join("dotcheck.toml").display()
    )
}

/// Prints the rate of `work`, which processes `vector_count` vectors, and its ratio to the rate of
/// the baseline harness.
pub fn compare_with_baseline(label: &str, vector_count: u64, mut work: impl FnMut()) {
    let mut harness = Command::new(&*BASELINE_HARNESS);
    harness.arg(BASELINE_VECTOR_COUNT.to_string());
    let mut mean_rate = 0.0;
    let measure_ratio = || {
        let baseline_seconds = measure_cpu_seconds(|| run_command(&mut harness));
        let baseline_rate = BASELINE_VECTOR_COUNT as f64 / baseline_seconds;
        let rate = vector_count as f64 / measure_cpu_seconds(&mut work);
        mean_rate += rate / ROUND_COUNT as f64;
        rate / baseline_rate
    };
    let ratio = run_on_one_core(|| measure_median(measure_ratio));
    println!(
        "{label:78} {:7.2} M/s {ratio:6.2} x baseline",
        mean_rate / 1e6
    );
}

/// Calls [`compare_with_baseline`] for `dotcheck run` with `arguments` and one worker.
pub fn compare_run_with_baseline(arguments: &str, vector_count: u64) {
    // The first run fills the build cache, so that compilation is not timed.
    run_dotcheck(&format!("run {arguments} --vectors 1"));
    let label = arguments.replace(&*get_baseline_directory().to_string_lossy(), "yardstick");
    compare_with_baseline(&format!("run {label}"), vector_count, || {
        run_dotcheck(&format!("run {arguments} --vectors {vector_count} -j 1"));
    });
}
