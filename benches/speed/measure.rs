//! Runs commands and measures their time. CPU time on one core is the least noisy measure.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;

/// Each reported figure is the median of this many measurements.
pub const ROUND_COUNT: usize = 3;

pub fn get_working_directory() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Builds a `dotcheck` command from `arguments`, which are split as a shell splits them.
pub fn build_dotcheck_command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dotcheck"));
    command
        .args(shlex::split(arguments).unwrap())
        .current_dir(get_working_directory());
    command
}

/// Runs `command` without standard output, and panics if it fails.
pub fn run_command(command: &mut Command) {
    let status = command.stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "{command:?} failed with {status}");
}

pub fn run_dotcheck(arguments: &str) {
    run_command(&mut build_dotcheck_command(arguments));
}

/// Returns the CPU time that this process and its finished children have used.
fn read_cpu_microseconds() -> i64 {
    let read_usage = |processes| {
        let usage = getrusage(processes).unwrap();
        (usage.user_time() + usage.system_time()).num_microseconds()
    };
    read_usage(UsageWho::RUSAGE_SELF) + read_usage(UsageWho::RUSAGE_CHILDREN)
}

/// Returns the CPU time of `work`, including that of the processes that it starts.
pub fn measure_cpu_seconds(work: impl FnOnce()) -> f64 {
    let start_microseconds = read_cpu_microseconds();
    work();
    (read_cpu_microseconds() - start_microseconds) as f64 / 1e6
}

pub fn measure_wall_seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn time_dotcheck(arguments: &str) -> f64 {
    measure_wall_seconds(|| run_dotcheck(arguments))
}

/// Returns the median of [`ROUND_COUNT`] calls of `measure`.
pub fn measure_median(measure: impl FnMut() -> f64) -> f64 {
    let mut measurements: Vec<f64> = std::iter::repeat_with(measure).take(ROUND_COUNT).collect();
    measurements.sort_by(f64::total_cmp);
    measurements[ROUND_COUNT / 2]
}

/// Prints how much faster `dotcheck arguments` is with two workers than with one.
pub fn print_parallel_speedup(arguments: &str) {
    let time_with_workers = |count| time_dotcheck(&format!("{arguments} -j {count}"));
    let speedup = measure_median(|| time_with_workers(1) / time_with_workers(2));
    println!("speedup of two cores over one: {speedup:.2}");
}

/// Runs `work` with this process and its children pinned to one core.
pub fn run_on_one_core<T>(work: impl FnOnce() -> T) -> T {
    let current_process = Pid::from_raw(0);
    let allowed_cores = sched_getaffinity(current_process).unwrap();
    let first_core = (0..CpuSet::count()).find(|&core| allowed_cores.is_set(core) == Ok(true));
    let mut single_core = CpuSet::new();
    single_core.set(first_core.unwrap()).unwrap();

    sched_setaffinity(current_process, &single_core).unwrap();
    let output = work();
    sched_setaffinity(current_process, &allowed_cores).unwrap();
    output
}
