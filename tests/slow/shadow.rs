//! Tests `shadow` and the compiler wrapper `cc` with Debian's clang 14 and clang 19.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{CommandOutput, TestDirectory};

const CLANG_14: &str = "clang-14";
const CLANG_19: &str = "clang-19";

/// Creates a directory that contains the test programs and the examples.
fn create_program_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy_project_files("tests/slow/programs", ".");
    directory.copy_project_files("examples/shadow", ".");
    directory
}

fn run_with_clang(clang: &str, directory: &TestDirectory, arguments: &str) -> CommandOutput {
    let mut command = directory.build_command(arguments);
    command.env("CLANG", clang).output().unwrap().into()
}

/// Runs a shell script in which `$DOTCHECK` is the binary under test.
fn run_script(directory: &TestDirectory, script: &str) -> CommandOutput {
    let dotcheck = directory.build_command("");
    let mut shell = Command::new("sh");
    shell.envs(
        dotcheck
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    shell.env("DOTCHECK", dotcheck.get_program());
    shell.env("CLANG", CLANG_19);
    shell.current_dir(directory.get_path(""));
    shell.args(["-ec", script]).output().unwrap().into()
}

/// Runs `shadow`, asserts that the program prints the same output as an uninstrumented build, and
/// returns the JSON report.
fn run_and_compare_output(
    clang: &str,
    directory: &TestDirectory,
    sources: &str,
    flags: &str,
) -> Value {
    let arguments = format!("shadow --json {sources} --flags '{flags}'");
    let instrumented = run_with_clang(clang, directory, &arguments).assert_exit_code(0);
    let script = format!("{clang} -O2 {flags} {sources} -lstdc++ -lm -pthread -o native; ./native");
    let native = run_script(directory, &script).assert_exit_code(0);
    assert_eq!(
        instrumented.stderr, native.stdout,
        "{clang} {flags} {sources}"
    );
    instrumented.parse_json()
}

/// Returns the entry of a report's list for one line of `file`, or null if there is none.
fn find_entry<'a>(list: &'a Value, file: &str, line_number: usize) -> &'a Value {
    let mut entries = list.as_array().unwrap().iter();
    entries
        .find(|entry| entry["file"] == file && entry["line"] == line_number)
        .unwrap_or(&Value::Null)
}

/// Returns the report's entry for the first line of `file` that contains `text`, or null.
fn find_line_by_text<'a>(
    report: &'a Value,
    directory: &TestDirectory,
    file: &str,
    text: &str,
) -> &'a Value {
    let source = directory.read_file(file);
    let line_index = source.lines().position(|line| line.contains(text)).unwrap();
    find_entry(&report["lines"], file, line_index + 1)
}

/// A comment at the end of a source line, which states what the report must show for that line.
struct Annotation {
    line_number: usize,
    text: String,
}

fn read_annotations(directory: &TestDirectory, file: &str) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    for (index, line) in directory.read_file(file).lines().enumerate() {
        if let Some((_, comment)) = line.split_once("  //") {
            annotations.push(Annotation {
                line_number: index + 1,
                text: comment.trim().into(),
            });
        }
    }
    annotations
}

#[test]
#[ignore = "needs clang"]
fn known_error_is_tracked_through_all_data_flow() {
    const FILE: &str = "data_flow.cpp";
    let directory = create_program_directory();
    for (clang, flags) in [
        (CLANG_14, "-DREAL=float"),
        (CLANG_19, "-DREAL=double"),
        (CLANG_14, "-DREAL=double -O0"),
        (CLANG_19, "-DREAL=float -ffp-model=strict -O1"),
        (CLANG_19, "-DREAL=float -march=native -ffp-contract=fast"),
    ] {
        let sources = format!("{FILE} pass_through.c");
        let report = run_and_compare_output(clang, &directory, &sources, flags);
        let cancelling_line = find_line_by_text(&report, &directory, FILE, "// cancels");
        assert_eq!(cancelling_line["cancellations"], 1);
        // With this flag the optimiser runs before the instrumentation, and merges lines.
        if flags.contains("-ffp-contract=fast") {
            continue;
        }
        for Annotation { line_number, text } in read_annotations(&directory, FILE) {
            let line = find_entry(&report["lines"], FILE, line_number);
            let context = format!("{clang} {flags}, line {line_number}");
            let error = line["relative_error"].as_f64().unwrap_or(f64::NAN);
            match text.as_str() {
                "tracked" => assert!((error - 0.2).abs() < 1e-6, "{context}: {error}"),
                "exact" => assert_eq!(error, 0.0, "{context}"),
                "cancels" => assert_eq!(line["findings"], json!(["cancellation"]), "{context}"),
                _ => {}
            }
            let is_untracked = !find_entry(&report["not_followed"], FILE, line_number).is_null();
            assert_eq!(is_untracked, text == "untracked", "{context}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn instrumented_examples_match_native_output() {
    let directory = create_program_directory();
    for clang in [CLANG_14, CLANG_19] {
        for (source, flags) in [
            ("cg.c", "-march=native"),
            ("cg.c", "-DREAL=double -ffp-contract=off"),
            ("cg.c", "-march=native -ffp-contract=fast"),
            ("cg.c", "-ffast-math -fno-fast-math -w"),
            ("softmax.c", "-fno-math-errno -O3"),
        ] {
            let report = run_and_compare_output(clang, &directory, source, flags);
            assert!(report["lines"].as_array().unwrap().len() > 4);
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn each_event_is_counted_on_its_line() {
    const EVENT_KEYS: &str = "nans infinities divisions_by_zero subnormals underflows zeros \
        near_overflow near_underflow cancellations";
    let directory = create_program_directory();
    for clang in [CLANG_14, CLANG_19] {
        let report = run_and_compare_output(clang, &directory, "events.c", "");
        for Annotation { line_number, text } in read_annotations(&directory, "events.c") {
            let line = find_entry(&report["lines"], "events.c", line_number);
            for key in EVENT_KEYS.split_whitespace() {
                let expected = u64::from(text.split(' ').any(|word| word == key));
                assert_eq!(line[key], expected, "line {line_number}: {key}");
            }
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn rounding_error_of_one_operation_is_exact() {
    let directory = TestDirectory::new();
    directory.write_file(
        "main.c",
        "int main(void) {
           double a = 0.1, b = 0.7; float x = 0.1F, y = 0.7F, tiny = 1e-30F;
           a + b;
           a * b;
           a / b;
           __builtin_sqrt(b);
           x - y;
           x * y;
           x / y;
           x * y + x;
           tiny - y;
           __builtin_expf(x);
           (float)b;
         }",
    );
    let a = 0.1f64;
    let b = 0.7f64;
    let x = 0.1f32;
    let y = 0.7f32;
    let wide_x = f64::from(x);
    let wide_y = f64::from(y);
    let compute_error = |result: f32, exact: f64| f64::from(result) / exact - 1.0;
    // These are the relative errors of lines 3 to 13 of main.c, in order.
    let expected_errors = [
        (b - (a + b) + a) / (a + b),
        a.mul_add(b, -a * b) / (a * b),
        (a / b).mul_add(b, -a) / a,
        b.sqrt().mul_add(b.sqrt(), -b) / (2.0 * b),
        compute_error(x - y, wide_x - wide_y),
        compute_error(x * y, wide_x * wide_y),
        compute_error(x / y, wide_x / wide_y),
        compute_error(x * y + x, wide_x * wide_y + wide_x),
        1e-30 / wide_y,
        compute_error(x.exp(), wide_x.exp()),
        compute_error(b as f32, b),
    ];
    let output = run_with_clang(CLANG_14, &directory, "shadow --json main.c");
    let report = output.assert_exit_code(0).parse_json();
    for (expected, line_number) in expected_errors.into_iter().zip(3..) {
        let line = find_entry(&report["lines"], "main.c", line_number);
        let actual = line["relative_error"].as_f64().unwrap();
        assert!(
            (actual / expected.abs() - 1.0).abs() < 1e-5,
            "line {line_number}: expected {expected:e}, got {actual:e}"
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn only_swamping_sum_is_flagged() {
    let directory = create_program_directory();
    let report = run_and_compare_output(CLANG_14, &directory, "two_sums.c", "");

    let small_sum = find_line_by_text(&report, &directory, "two_sums.c", "small_sum +=");
    assert_eq!(small_sum["findings"], json!([]));
    assert_eq!(small_sum["advice"]["action"], "keep");

    let large_sum = find_line_by_text(&report, &directory, "two_sums.c", "large_sum +=");
    assert_eq!(large_sum, &report["lines"][0]);
    assert_eq!(large_sum["findings"], json!(["swamping"]));
    assert_eq!(large_sum["advice"]["action"], "widen");
    assert_eq!(large_sum["exponents"], json!({"23": 1000}));
    assert_eq!(large_sum["fits"], json!(["fp32", "bf16"]));
    let compute_addend = |index: i32| f64::from(0.2f32) + f64::from(index % 7) / 30.0;
    let addend_sum: f64 = (0..1000).map(compute_addend).sum();
    let expected_error = addend_sum / (1e7 + addend_sum);
    let actual_error = large_sum["relative_error"].as_f64().unwrap();
    assert!((actual_error / expected_error - 1.0).abs() < 1e-9);
}

#[test]
#[ignore = "needs clang"]
fn suggested_widening_halves_solver_iterations() {
    let directory = create_program_directory();
    let original = run_with_clang(CLANG_19, &directory, "shadow --json cg.c")
        .assert_exit_code(0)
        .assert_output_contains("201 iterations")
        .parse_json();
    let widened = run_with_clang(CLANG_19, &directory, "shadow --json cg.c -DWIDE=double")
        .assert_output_contains("100 iterations")
        .parse_json();
    let residual_update = find_line_by_text(&original, &directory, "cg.c", "the residual update");
    assert_eq!(residual_update, &original["lines"][0]);
    assert_eq!(residual_update["findings"], json!(["cancellation"]));
    // The macro WIDE changes exactly the lines that the report suggests widening.
    let lines = original["lines"].as_array().unwrap();
    for line in lines.iter().filter(|line| line["format"] == "fp32") {
        let line_number = line["line"].as_u64().unwrap() as usize;
        let is_widened = find_entry(&widened["lines"], "cg.c", line_number)["format"] != "fp32";
        assert_eq!(line["advice"]["action"] == "widen", is_widened, "{line}");
    }
}

#[test]
#[ignore = "needs clang"]
fn narrowing_is_not_suggested_upstream_of_cancellation() {
    let directory = TestDirectory::new();
    directory.write_file(
        "main.c",
        "int main(int argc, char** argv) {
           double third = argc / 3.0;
           double huge = third * 1e200;
           double seventh = argc / 7.0;
           double difference = seventh - 0.142857;
           return huge < 0 || difference < 0;
         }",
    );
    let output = run_with_clang(
        CLANG_19,
        &directory,
        "shadow --json main.c --tolerance 1e-5",
    );
    let report = output.assert_exit_code(0).parse_json();
    let get_advice = |line_number| &find_entry(&report["lines"], "main.c", line_number)["advice"];
    assert_eq!(get_advice(2), &json!({"action": "narrow", "to": "fp32"}));
    assert_eq!(get_advice(3), &json!({"action": "keep"}));
    assert_eq!(get_advice(4), &json!({"action": "keep"}));
}

#[test]
#[ignore = "needs clang"]
fn makefile_build_counts_all_threads_and_reuses_counts_files() {
    let directory = create_program_directory();
    directory.write_file(
        "Makefile",
        "CFLAGS = -O2 -Wall -Werror -MMD\nstencil: stencil.o\n",
    );
    let script =
        r#"make CC="$DOTCHECK cc"; mkdir counts; DOTCHECK_SHADOW_COUNTS=counts ./stencil 9"#;
    run_script(&directory, script).assert_exit_code(0);
    assert!(
        directory
            .read_file("stencil.d")
            .starts_with("stencil.o: stencil.c")
    );
    assert!(
        std::fs::read_dir(directory.get_path("counts"))
            .unwrap()
            .count()
            <= 3
    );
    for arguments in ["--counts counts", "--program ./stencil -- 9"] {
        let output = directory.run_dotcheck(&format!("shadow --json {arguments}"));
        let report = output.assert_exit_code(0).parse_json();
        let line = find_line_by_text(&report, &directory, "stencil.c", "source[i - 1][j] +");
        assert_eq!(line["operations"], 9 * 3 * 256 * 256);
        assert_eq!(report["not_followed"], json!([]));
    }
    run_script(
        &directory,
        "for file in counts/*; do truncate -s -1 $file; done",
    )
    .assert_exit_code(0);
    directory
        .run_dotcheck("shadow --counts counts")
        .assert_exit_code(2)
        .assert_output_contains("is damaged");
}

#[test]
#[ignore = "needs clang"]
fn shadow_memory_is_allocated_only_for_floats() {
    let directory = TestDirectory::new();
    directory.write_file(
        "main.c",
        r#"#include <stdio.h>
           #include <stdlib.h>
           #include <string.h>
           #include <sys/resource.h>
           int main(void) {
             enum { kSize = 16 << 20 };
             float* volatile floats = malloc(kSize);
             char* volatile text = malloc(2 * kSize);
             for (int i = 0; i < kSize / 4; i++) floats[i] = i / 3.0F;
             memcpy(text + kSize, memset(text, 'a', kSize), kSize);
             struct rusage usage;
             getrusage(RUSAGE_SELF, &usage);
             printf("%ld", usage.ru_maxrss >> 10);
           }"#,
    );
    let output = run_with_clang(CLANG_19, &directory, "shadow main.c").assert_exit_code(0);
    let peak_megabytes: u32 = output.stderr.parse().unwrap();
    // The 16 MB of floats and their shadow memory together take 5 * 16 MB, and the text takes 32
    // MB; 12 MB is a margin.
    assert!(peak_megabytes < 5 * 16 + 32 + 12, "{peak_megabytes}");
}

#[test]
#[ignore = "needs clang"]
fn failing_program_still_produces_report() {
    let directory = TestDirectory::new();
    let name = "a <b> \"é\".c";
    directory.write_file(
        name,
        "#include <signal.h>
         int main(int argc, char** argv) {
           float third = argc / 3.0F; // </code><script>
           return argc > 1 ? raise(SIGKILL) : 7;
         }",
    );
    run_with_clang(
        CLANG_14,
        &directory,
        &format!("shadow '{name}' --html report.html"),
    )
    .assert_exit_code(1)
    .assert_output_contains("exited with status 7")
    .assert_output_contains(&format!("{name}:3"));
    let page = directory.read_file("report.html");
    assert!(page.contains("&lt;/code&gt;&lt;script&gt;"));
    assert!(!page.contains("<b>"));

    let output = run_with_clang(
        CLANG_14,
        &directory,
        &format!("shadow --json '{name}' -- kill"),
    );
    let report = output.assert_exit_code(1).parse_json();
    assert_eq!(report["ending"], json!({"signal": 9}));
    assert_eq!(find_entry(&report["lines"], name, 3)["operations"], 2);
}

#[test]
#[ignore = "needs clang"]
fn invalid_or_missing_source_is_reported() {
    let directory = TestDirectory::new();
    directory.write_file("invalid.c", "int main(void) { return undeclared; }");
    run_with_clang(CLANG_14, &directory, "shadow invalid.c")
        .assert_exit_code(2)
        .assert_output_contains("invalid.c:1:25: error: use of undeclared identifier");
    run_with_clang(CLANG_14, &directory, "shadow missing.c")
        .assert_exit_code(2)
        .assert_output_contains("missing.c: No such file");
}

#[test]
#[ignore = "needs clang"]
fn reordered_arithmetic_matches_native_or_is_rejected() {
    let directory = TestDirectory::new();
    let write_sum = |pragma: &str| {
        let source = format!(
            r#"#include <stdio.h>
               int main(int argc, char** argv) {{
                 float sum = 0;
                 {pragma}
                 for (int i = 0; i < 1000 * argc; i++) {{ sum += 1.0F / (i + 1); }}
                 printf("%a", sum);
               }}"#
        );
        directory.write_file("sum.c", source);
    };
    let assert_rejected = |arguments: &str| {
        run_with_clang(CLANG_19, &directory, arguments)
            .assert_exit_code(2)
            .assert_output_contains("--allow-fast-math");
    };
    write_sum("#pragma omp simd reduction(+ : sum)");
    for clang in [CLANG_14, CLANG_19] {
        run_and_compare_output(clang, &directory, "sum.c", "-fopenmp-simd");
    }
    write_sum("");
    assert_rejected("shadow sum.c --flags -ffast-math");
    assert_rejected("cc -Ofast -c sum.c");
    assert_rejected("cc -freciprocal-math sum.c");
    run_with_clang(
        CLANG_19,
        &directory,
        "shadow sum.c --flags -ffast-math --allow-fast-math",
    )
    .assert_exit_code(0)
    .assert_output_contains("sum.c:5");
    run_with_clang(CLANG_19, &directory, "cc --allow-fast-math -E sum.c").assert_exit_code(0);
    directory.replace_text(
        "sum.c",
        "int main",
        "#pragma clang fp reassociate(on)\nint main",
    );
    assert_rejected("shadow sum.c");
}

#[test]
#[ignore = "needs clang"]
fn program_and_shared_library_are_both_counted() {
    let directory = TestDirectory::new();
    directory.write_file("third.c", "float get_third(float x) { return x / 3.0F; }");
    directory.write_file(
        "main.c",
        "float get_third(float x);
         int main(int argc, char** argv) { return get_third(argc * 0.7F) > 1; }",
    );
    let script = r#"$DOTCHECK cc -O2 -shared -fPIC third.c -o libthird.so
                    $DOTCHECK cc -O2 main.c -L. -lthird -Wl,-rpath,"$PWD" -o main"#;
    run_script(&directory, script).assert_exit_code(0);
    let output = directory.run_dotcheck("shadow --json --program ./main");
    let report = output.assert_exit_code(0).parse_json();
    assert_eq!(find_entry(&report["lines"], "third.c", 1)["operations"], 1);
    assert_eq!(find_entry(&report["lines"], "main.c", 2)["operations"], 2);
    assert_eq!(report["not_followed"], json!([]));
}

#[test]
#[ignore = "needs clang"]
fn html_report_does_not_overwrite_source() {
    let directory = TestDirectory::new();
    let header = "#define FACTOR 0.7F";
    let source = "#include \"main.h\"
        int main(int argc, char** argv) { return argc * FACTOR > 1; }";
    directory
        .write_file("main.h", header)
        .write_file("main.c", source);
    run_with_clang(CLANG_19, &directory, "cc main.c -o main").assert_exit_code(0);
    for arguments in [
        "main.c --html ./main.c",
        "main.c --html main.h",
        "--program ./main --html main.c",
    ] {
        run_with_clang(CLANG_19, &directory, &format!("shadow {arguments}"))
            .assert_exit_code(2)
            .assert_output_contains("would replace an input");
    }
    assert_eq!(directory.read_file("main.h"), header);
    assert_eq!(directory.read_file("main.c"), source);
}

#[test]
#[ignore = "needs clang"]
fn clang_with_any_version_suffix_is_found() {
    let directory = TestDirectory::new();
    let script = format!(
        r#"mkdir bin; ln -s "$(command -v {CLANG_19})" bin/clang-34; unset CLANG
           PATH=$PWD/bin "$DOTCHECK" cc --version"#
    );
    run_script(&directory, &script)
        .assert_exit_code(0)
        .assert_output_contains("clang version");
}

#[test]
fn shadow_reports_missing_clang_and_missing_instrumentation() {
    let directory = create_program_directory();
    let mut command = directory.build_command("shadow cg.c");
    command.env("PATH", "").env_remove("CLANG");
    CommandOutput::from(command.output().unwrap())
        .assert_exit_code(2)
        .assert_output_contains("apt install clang");
    directory
        .run_dotcheck("shadow --program true")
        .assert_exit_code(2)
        .assert_output_contains("build the program with `dotcheck cc`");
}

#[test]
#[ignore = "needs clang"]
fn program_may_reuse_type_names_of_runtime() {
    let directory = TestDirectory::new();
    directory.write_file(
        "main.c",
        "volatile struct ShadowOperation { float value; int count; } operation;
         volatile union ShadowCell { float value; int bits; } cell;
         int main(int argc, char** argv) { cell.value = operation.value = argc / 3.0F; }",
    );
    for clang in [CLANG_14, CLANG_19] {
        let output = run_with_clang(clang, &directory, "shadow --json main.c");
        let report = output.assert_exit_code(0).parse_json();
        assert_eq!(find_entry(&report["lines"], "main.c", 3)["operations"], 2);
    }
}
