//! Measures `run` on Verilator, and the golden model alone.

use std::process::Stdio;
use std::time::Duration;

use dotcheck::batch::Results;
use dotcheck::bench::{Target, Top};
use dotcheck::golden::Golden;
use dotcheck::stimulus::{ChunkId, Generator, Stimulus};

use crate::baseline::{
    compare_run_with_baseline, compare_with_baseline, format_baseline_bench_option,
};
use crate::measure::{
    build_dotcheck_command, measure_median, print_parallel_speedup, time_dotcheck,
};

const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(10);

fn benchmark_golden_model(spec: &str, pass_count: u64) {
    let target = Target::unit(spec, Top::Dot).unwrap();
    let stimulus = Stimulus::new(&target, Generator::Bits, 1).unwrap();
    let batch = stimulus
        .generate_chunk(ChunkId {
            index: 0,
            len: target.get_layout().get_chunk_len(),
        })
        .batch;
    let mut golden = Golden::new(&target.get_modes()[0]);
    let mut results = Results::default();
    let vector_count = pass_count * batch.len() as u64;
    compare_with_baseline(
        &format!("the golden model alone, {spec}"),
        vector_count,
        || {
            for _ in 0..pass_count {
                golden.evaluate(&batch, false, &mut results);
            }
        },
    );
}

/// Returns the peak resident memory of process `pid`, or `None` if it has exited.
fn read_peak_kilobytes(pid: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let (_, peak_field) = status.split_once("VmHWM:")?;
    peak_field.split_whitespace().next()?.parse().ok()
}

/// Returns the peak memory of a command and its workers. A shared page counts once in each process.
fn measure_peak_megabytes(arguments: &str) -> f64 {
    let mut child = build_dotcheck_command(arguments)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let pid = child.id().to_string();
    let mut peak_kilobytes = 0.0f64;
    while child.try_wait().unwrap().is_none() {
        let children_path = format!("/proc/{pid}/task/{pid}/children");
        let worker_pids = std::fs::read_to_string(children_path).unwrap_or_default();
        let all_pids = worker_pids.split_whitespace().chain([pid.as_str()]);
        peak_kilobytes = peak_kilobytes.max(all_pids.filter_map(read_peak_kilobytes).sum());
        std::thread::sleep(MEMORY_POLL_INTERVAL);
    }
    peak_kilobytes / 1024.0
}

pub fn run_benchmark() {
    let bench_option = format_baseline_bench_option();
    for target in ["h100-fp16-fp32", &bench_option] {
        compare_run_with_baseline(&format!("{target} --stimulus bits"), 10_000_000);
        compare_run_with_baseline(target, 5_000_000);
    }
    benchmark_golden_model("h100-fp16-fp32", 2000);
    for spec in [
        "h100-e4m3-fp32",
        "a100-bf16-fp32:block=7,lanes=19",
        "fixed-float",
    ] {
        benchmark_golden_model(spec, 1000);
    }

    let random_run = "run h100-fp16-fp32 --stimulus bits";
    print_parallel_speedup(&format!("{random_run} --vectors 2e7"));
    for vector_count in ["1e6", "1e8"] {
        let megabytes =
            measure_peak_megabytes(&format!("{random_run} --vectors {vector_count} -j 2"));
        println!("memory for {vector_count} vectors on two cores: {megabytes:.0} MB");
    }
    for [label, target] in [
        ["a built-in unit", "h100-fp16-fp32"],
        ["a cached bench file", &bench_option],
    ] {
        let arguments = format!("run {target} --stimulus bits --vectors 1000");
        let seconds = measure_median(|| time_dotcheck(&arguments));
        println!("1,000 vectors of {label}: {:.0} ms", 1e3 * seconds);
    }
}
