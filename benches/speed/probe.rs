//! Measures `probe`, including the time of its external program, and `identify`.

use crate::measure::{measure_cpu_seconds, measure_median, run_dotcheck};

fn print_cpu_time(label: &str, arguments: &str) {
    let seconds = measure_median(|| measure_cpu_seconds(|| run_dotcheck(arguments)));
    println!("{label:78} {seconds:7.2} s");
}

fn benchmark_profile(device: &str, in_format: &str, lane_count: usize) {
    let profile = format!("{device}-{in_format}-fp32");
    let formats = format!("--in-format {in_format} --acc-format fp32");
    let binary = shlex::try_quote(env!("CARGO_BIN_EXE_dotcheck")).unwrap();
    let external_command = format!("{binary} eval {profile}");
    let quoted_command = shlex::try_quote(&external_command).unwrap();
    print_cpu_time(
        &format!("probe {profile}, {lane_count} lanes"),
        &format!("probe --exec {quoted_command} {formats} --lanes {lane_count}"),
    );

    run_dotcheck(&format!(
        "vectors {profile} --stimulus normal --vectors 5000 --out recorded.csv"
    ));
    print_cpu_time(
        &format!("identify {profile}, 5,000 vectors"),
        &format!("identify recorded.csv {formats}"),
    );
}

pub fn run_benchmark() {
    benchmark_profile("h100", "fp16", 16);
    benchmark_profile("b200", "e4m3", 32);
    benchmark_profile("mi250", "bf16", 16);
}
