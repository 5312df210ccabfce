//! Compares `stats` with NumPy, and measures the time to compute the theoretical error of a kernel.

use std::ffi::OsStr;
use std::process::Command;

use dotcheck::stats::Theory;

use crate::measure::{
    measure_cpu_seconds, measure_median, run_command, run_dotcheck, run_on_one_core,
};

const SAMPLE_COUNT: u64 = 10_000_000;
/// NumPy computes `SAMPLE_COUNT` divided by this many samples, and its time is multiplied by the
/// same factor.
const NUMPY_SAMPLE_DIVISOR: u64 = 5;
/// The time of a NumPy run of this many samples is subtracted as its startup time.
const NUMPY_STARTUP_SAMPLE_COUNT: u64 = 2000;

const NUMPY_SCRIPT: &str = include_str!("simd_sum.py");

/// `dtype` is the type in which NumPy draws its normal values.
fn compare_with_numpy(python: &OsStr, dtype: &str) {
    let time_numpy = |sample_count: u64| {
        let mut command = Command::new(python);
        command.args(["-c", NUMPY_SCRIPT, &sample_count.to_string(), dtype]);
        measure_cpu_seconds(|| run_command(&mut command))
    };
    let arguments = format!("stats simd-sum:len=64,simd=4 --samples {SAMPLE_COUNT} -j 1");
    let mut rate = 0.0;
    let measure_speedup = || {
        let total_seconds =
            time_numpy(SAMPLE_COUNT / NUMPY_SAMPLE_DIVISOR + NUMPY_STARTUP_SAMPLE_COUNT);
        let startup_seconds = time_numpy(NUMPY_STARTUP_SAMPLE_COUNT);
        let numpy_seconds = NUMPY_SAMPLE_DIVISOR as f64 * (total_seconds - startup_seconds);
        let dotcheck_seconds = measure_cpu_seconds(|| run_dotcheck(&arguments));
        rate = SAMPLE_COUNT as f64 / dotcheck_seconds;
        numpy_seconds / dotcheck_seconds
    };
    let speedup = run_on_one_core(|| measure_median(measure_speedup));
    println!(
        "{arguments}: {:.1} M/s, {speedup:.1} x NumPy drawing in {dtype}",
        rate / 1e6
    );
}

/// `PYTHON` names an interpreter that has NumPy.
pub fn run_benchmark() {
    let python = std::env::var_os("PYTHON").unwrap_or("python3".into());
    let import_output = Command::new(&python).args(["-c", "import numpy"]).output();
    if import_output.is_ok_and(|output| output.status.success()) {
        compare_with_numpy(&python, "float64");
        compare_with_numpy(&python, "float32");
    } else {
        println!("to compare with NumPy, set PYTHON to an interpreter that has it");
    }
    for spec in [
        "simd-sum:len=64,simd=4",
        "simd-sum:len=4096",
        "dot:len=4096,fma=false",
        "fixed-float:align_round=rtz,out_round=rtz",
        "block-sum:len=4096,block=16,extra_bits=20",
    ] {
        let kernel = spec.parse().unwrap();
        let seconds = measure_cpu_seconds(|| assert!(Theory::of(&kernel).is_ok()));
        println!("theory of {spec}: {:.0} ms", 1e3 * seconds);
    }
}
