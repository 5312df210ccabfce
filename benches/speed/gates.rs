//! Measures `run --engine gates` and `mutate`.

use crate::baseline::{compare_run_with_baseline, format_baseline_bench_option};
use crate::measure::{
    build_dotcheck_command, measure_cpu_seconds, measure_median, measure_wall_seconds,
    print_parallel_speedup, run_command, run_dotcheck, run_on_one_core, time_dotcheck,
};

const H100_ON_GATES: &str = "h100-fp16-fp32 --engine gates";

/// The gate engine is compared with Verilator on these targets.
const OTHER_TARGETS: [&str; 6] = [
    "ada-e4m3-fp32:lanes=32",
    "a100-tf32-fp32",
    "fixed-float:addends=16,extra_bits=1",
    "h100-fp16-fp32 --top tile",
    "a100-tf32-fp32 --top tile",
    "v100-fp16-fp16:lanes=32 --top accumulator",
];

/// Returns the vectors per CPU-second of a run on uniformly random bits.
fn measure_rate(target: &str, vector_count: u64) -> f64 {
    let arguments = format!("run {target} --stimulus bits --vectors {vector_count} -j 1");
    vector_count as f64 / measure_cpu_seconds(|| run_dotcheck(&arguments))
}

fn compare_with_verilator(target: &str) {
    let target_on_gates = format!("{target} --engine gates");
    // The first run fills the build cache, so that synthesis is not timed.
    measure_rate(&target_on_gates, 1);
    let measure_speedup =
        || measure_rate(&target_on_gates, 30_000_000) / measure_rate(target, 5_000_000);
    let speedup = run_on_one_core(|| measure_median(measure_speedup));
    println!("{target} on gates over Verilator: {speedup:.1}");
}

fn benchmark_startup() {
    let arguments = format!("run {H100_ON_GATES} --stimulus bits --vectors 1000");
    let empty_cache = tempfile::tempdir().unwrap();
    let mut uncached_run = build_dotcheck_command(&arguments);
    uncached_run.env("DOTCHECK_CACHE", empty_cache.path());
    let uncached_seconds = measure_wall_seconds(|| run_command(&mut uncached_run));
    let cached_seconds = measure_median(|| time_dotcheck(&arguments));
    println!("first start: {uncached_seconds:.1} s; cached: {cached_seconds:.2} s");
}

pub fn run_benchmark() {
    let bench_on_gates = format!("{} --engine gates", format_baseline_bench_option());
    let two_models = format!("{H100_ON_GATES} --models golden,rtl");
    for isa in ["avx512", "avx2"] {
        let compare_both_generators = |target: &str, vector_count| {
            compare_run_with_baseline(
                &format!("{target} --isa {isa} --stimulus bits"),
                vector_count,
            );
            compare_run_with_baseline(&format!("{target} --isa {isa}"), vector_count);
        };
        compare_both_generators(H100_ON_GATES, 100_000_000);
        compare_both_generators(&two_models, 100_000_000);
        compare_both_generators(&bench_on_gates, 30_000_000);
    }
    for target in OTHER_TARGETS {
        compare_with_verilator(target);
    }
    print_parallel_speedup(&format!(
        "run {H100_ON_GATES} --stimulus bits --vectors 1e8"
    ));
    benchmark_startup();
    println!(
        "2,000 mutants: {:.0} s",
        time_dotcheck("mutate h100-fp16-fp32 --mutants 2000")
    );
}
