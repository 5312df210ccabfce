//! Compares instrumented programs with their native `-O2` builds. `CLANG` selects the compiler.

use std::path::Path;
use std::process::Command;

use crate::measure::{
    build_dotcheck_command, get_working_directory, measure_cpu_seconds, measure_median,
    run_command, run_on_one_core,
};

fn benchmark_program(file_name: &str, compiler_flag: &str, problem_size: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples/shadow")
        .join(file_name);
    let compile_program = |mut compiler: Command, program_name: &str| {
        let program = get_working_directory().join(program_name);
        run_command(
            compiler
                .arg(&source)
                .args(["-O2", compiler_flag, "-lm", "-o"])
                .arg(&program),
        );
        program
    };
    let clang = std::env::var("CLANG").unwrap_or("clang-19".into());
    let native_program = compile_program(Command::new(clang), "native");
    let instrumented_program = compile_program(build_dotcheck_command("cc"), "instrumented");

    let counts_directory = tempfile::tempdir().unwrap();
    let time_program = |program: &Path| {
        let mut command = Command::new(program);
        command
            .arg(problem_size)
            .env("DOTCHECK_SHADOW_COUNTS", counts_directory.path());
        measure_cpu_seconds(|| run_command(&mut command))
    };
    let measure_slowdown = || time_program(&instrumented_program) / time_program(&native_program);
    let slowdown = run_on_one_core(|| measure_median(measure_slowdown));
    println!("{file_name:10} {compiler_flag:14} {problem_size:>6} {slowdown:5.1} x native");
}

pub fn run_benchmark() {
    benchmark_program("cg.c", "-DREAL=float", "400");
    benchmark_program("cg.c", "-DREAL=double", "500");
    benchmark_program("stencil.c", "-pthread", "500");
    benchmark_program("softmax.c", "-DNDEBUG", "10000");
}
