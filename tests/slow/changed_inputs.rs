//! Tests that a change to any input of a model invalidates cached builds, resumed jobs and shards.
//!
//! The example C-model is edited to give correct results only if the macro `FRAC_BITS` is 23. Each
//! case supplies that number through one kind of input, checks for a pass, changes the number to
//! 22, and checks that no command still passes.

use std::process::Command;

use crate::common::{CommandOutput, TestDirectory};

/// The shell functions that the cases' scripts use. dotcheck runs with the variables in the file
/// `env`.
const SHELL_FUNCTIONS: &str = r##"
write_file() { mkdir -p "$(dirname "$1")"; echo "$2" > "$1"; }
write_header() { write_file "$1" "#define FRAC_BITS $2"; }
write_script() { printf '#!/bin/sh\n%s\n' "$2" > "$1"; chmod +x "$1"; }
write_object() {
  mkdir -p "$(dirname "$1")"
  echo "int get_frac_bits(void) { return $2; }" | cc -c -fPIC -x c - -o "$1"
}
write_archive() { write_object "$1.o" "$2"; rm -f "$1"; ar rc "$1" "$1.o"; }
write_library() { write_object "$1.o" "$2"; cc -shared "$1.o" -o "$1"; }
set_variable() { echo "export $1='$2'" > env; }
"##;

const HEADER_PRELUDE: &str = "#include <frac_bits.h>";
const LIBRARY_PRELUDE: &str = "int get_frac_bits(void);\n#define FRAC_BITS get_frac_bits()";
/// A C function that reads a number from a file, or returns 23 if the file is absent.
const READ_NUMBER_FUNCTION: &str = r#"#include <stdio.h>
static int read_number(const char* path) {
  int number = 23;
  FILE* file = fopen(path, "r");
  if (file) fscanf(file, "%d", &number), fclose(file);
  return number;
}"#;

/// One kind of input through which the model gets `FRAC_BITS`.
#[derive(Default)]
struct InputCase {
    name: &'static str,
    /// C code that defines `FRAC_BITS`.
    prelude: String,
    /// Additional lines for the table `[cmodel]`.
    cmodel_keys: &'static str,
    /// The shell commands that create the correct input.
    setup_script: &'static str,
    /// The shell commands that make the input wrong.
    change_script: &'static str,
}

fn create_shell(directory: &TestDirectory, script: &str) -> Command {
    let dotcheck = directory.build_command("");
    let mut shell = Command::new("sh");
    shell
        .current_dir(directory.get_path(""))
        .env("DOTCHECK", dotcheck.get_program());
    shell.envs(
        dotcheck
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    shell.env("CCACHE_DIR", directory.get_path("ccache"));
    shell.arg("-ec").arg(format!("{SHELL_FUNCTIONS}{script}"));
    shell
}

fn run_script(directory: &TestDirectory, script: &str) -> CommandOutput {
    create_shell(directory, script).output().unwrap().into()
}

fn run_dotcheck(directory: &TestDirectory, arguments: &str) -> CommandOutput {
    run_script(directory, &format!(". ./env; \"$DOTCHECK\" {arguments}"))
}

fn create_design() -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .copy_project_files("examples/own_design", ".")
        .write_file("env", "");
    // 16,600 vectors are slightly more than one chunk, so that each of two shards gets a job.
    directory.write_file(
        "list.toml",
        "[[entry]]\nbench = 'bench.toml'\nvectors = 16600\nstatistics = false\n",
    );
    directory
        .run_dotcheck("vectors v100-fp16-fp32 --vectors 200 --stimulus mixed -o vectors.csv")
        .assert_exit_code(0);
    directory
}

fn create_cmodel(case: &InputCase) -> TestDirectory {
    let directory = create_design();
    directory.replace_text(
        "my_model.c",
        "enum { kLanes",
        &format!("{}\nenum {{ kLanes", case.prelude),
    );
    // The wrong result is `c ^ 5`, which no change of a unit's key reproduces. Otherwise dotcheck
    // would spend a long run on confirming a `behaves like` diagnosis.
    directory.replace_text(
        "my_model.c",
        "return c;",
        "return (FRAC_BITS) == kKept ? c : c ^ 5;",
    );
    let has_sources = case.cmodel_keys.contains("sources");
    let sources = if has_sources {
        ""
    } else {
        "sources = ['my_model.c']"
    };
    let table = format!(
        "[cmodel]\nfunction = 'my_dot'\n{sources}\n{}",
        case.cmodel_keys
    );
    directory.write_file("bench.toml", format!("unit = 'v100-fp16-fp32'\n{table}\n"));
    directory
}

const RUN_COMMAND: &str = "run --bench bench.toml --vectors 200 --stimulus mixed -j1";
const REPLAY_COMMAND: &str = "replay --bench bench.toml vectors.csv -j1";
/// This shard runs both before and after the change, so for speed it is the one that gets the
/// second, shorter chunk of the 16,600 vectors.
const EARLY_SHARD_COMMAND: &str = "regress list.toml --seed 1 --shard 2/2 --out shards/early -j1";
const LATE_SHARD_COMMAND: &str = "regress list.toml --seed 1 --shard 1/2 --out shards/late -j1";
const MERGE_COMMAND: &str = "merge shards/early shards/late --out merged";

/// Describes each command whose exit status is wrong before or after `change_script`.
fn find_wrong_verdicts(directory: &TestDirectory, name: &str, change_script: &str) -> Vec<String> {
    let mut errors = Vec::new();
    let mut check_statuses = |phase: &str, commands: &[(&str, i32)]| {
        for &(arguments, expected) in commands {
            let CommandOutput { status, stderr, .. } = run_dotcheck(directory, arguments);
            if status != expected {
                errors.push(format!(
                    "{name}, {phase}: `{arguments}` exited with {status}, not {expected}\n{stderr}"
                ));
            }
        }
    };
    check_statuses("before", &[(RUN_COMMAND, 0), (EARLY_SHARD_COMMAND, 0)]);
    run_script(directory, change_script).assert_exit_code(0);
    check_statuses(
        "after",
        &[
            (RUN_COMMAND, 1),
            (REPLAY_COMMAND, 1),
            (LATE_SHARD_COMMAND, 1),
            (MERGE_COMMAND, 2),
            (EARLY_SHARD_COMMAND, 1),
        ],
    );
    errors
}

fn check_cases(cases: &[InputCase]) {
    let mut errors = Vec::new();
    for case in cases {
        let directory = create_cmodel(case);
        run_script(&directory, case.setup_script).assert_exit_code(0);
        errors.extend(find_wrong_verdicts(
            &directory,
            case.name,
            case.change_script,
        ));
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn changed_header_invalidates_results() {
    check_cases(&[
        InputCase {
            name: "-isystem, with the same size and modification time",
            prelude: HEADER_PRELUDE.into(),
            cmodel_keys: "compile_flags = ['-isystem', 'inc', '-MMD', '-MP']",
            // The cache relies on a file's metadata only once the file is two seconds old.
            setup_script: "write_header inc/frac_bits.h 23; touch -r env inc/frac_bits.h; sleep 2.1",
            change_script: "write_header inc/frac_bits.h 22; touch -r env inc/frac_bits.h",
        },
        InputCase {
            name: "another C_INCLUDE_PATH",
            prelude: HEADER_PRELUDE.into(),
            setup_script: "write_header a/frac_bits.h 23; write_header b/frac_bits.h 22; set_variable C_INCLUDE_PATH a",
            change_script: "set_variable C_INCLUDE_PATH b",
            ..InputCase::default()
        },
        InputCase {
            name: "a new header in an earlier directory that was absent",
            prelude: "#include <ip/frac_bits.h>".into(),
            cmodel_keys: "compile_flags = ['-Ifirst', '-idirafter', 'last']",
            setup_script: "write_header last/ip/frac_bits.h 23",
            change_script: "write_header first/ip/frac_bits.h 22",
        },
        InputCase {
            name: "a new header beside the including header",
            prelude: "#include <ip/outer.h>".into(),
            cmodel_keys: "include_dirs = ['inc']",
            setup_script: r#"write_file inc/ip/outer.h '#include "frac_bits.h"'; write_header inc/frac_bits.h 23"#,
            change_script: "write_header inc/ip/frac_bits.h 22",
        },
        InputCase {
            name: "a new header for -include",
            cmodel_keys: "compile_flags = ['-include', 'frac_bits.h', '-Iinc']",
            setup_script: "write_header inc/frac_bits.h 23",
            change_script: "write_header frac_bits.h 22",
            ..InputCase::default()
        },
        InputCase {
            name: "__has_include",
            prelude:
                "#if __has_include(\"narrow.h\")\n#define FRAC_BITS 22\n#else\n#define FRAC_BITS 23\n#endif"
                    .into(),
            change_script: "touch narrow.h",
            ..InputCase::default()
        },
        InputCase {
            name: "a retargeted link",
            prelude: HEADER_PRELUDE.into(),
            cmodel_keys: "compile_flags = ['@flags']",
            setup_script: r#"write_header a/frac_bits.h 23; write_header b/frac_bits.h 22; ln -s a current
                       echo "-isystem $PWD/current" > flags"#,
            change_script: "ln -sfn b current",
        },
        InputCase {
            name: "a name that a dependency file cannot hold",
            prelude: HEADER_PRELUDE.into(),
            cmodel_keys: r#"include_dirs = ["a\\ b\n c"]"#,
            setup_script: "write_header 'a\\ b\n c/frac_bits.h' 23",
            change_script: "write_header 'a\\ b\n c/frac_bits.h' 22",
        },
        InputCase {
            name: ".incbin",
            prelude: r#"__asm__(".pushsection .rodata; blob: .incbin \"frac_bits.bin\"; .popsection");
                        extern const char blob[] __attribute__((visibility("hidden")));
                        #define FRAC_BITS atoi(blob)
                        #include <stdlib.h>"#
                .into(),
            setup_script: r"printf '23\0' > frac_bits.bin",
            change_script: r"printf '22\0' > frac_bits.bin",
            ..InputCase::default()
        },
    ]);
}

#[test]
fn changed_compile_flags_invalidate_results() {
    check_cases(&[
        InputCase {
            name: "a nested response file",
            cmodel_keys: "compile_flags = ['@outer']",
            setup_script: "write_file outer \"'@in ner'\"; write_file 'in ner' -DFRAC_BITS=23",
            change_script: "write_file 'in ner' -DFRAC_BITS=22",
            ..InputCase::default()
        },
        InputCase {
            name: "an argument in CXX",
            setup_script: "set_variable CXX 'env c++ -DFRAC_BITS=23'",
            change_script: "set_variable CXX 'env c++ -DFRAC_BITS=22'",
            ..InputCase::default()
        },
        InputCase {
            name: "a file that a compiler wrapper reads",
            setup_script: r#"write_script wrapper "exec c++ -DFRAC_BITS=\$(cat $PWD/frac_bits) \"\$@\""
                       write_file frac_bits 23; set_variable CXX ./wrapper"#,
            change_script: "write_file frac_bits 22",
            ..InputCase::default()
        },
    ]);
}

#[test]
fn changed_link_input_invalidates_results() {
    let create_case = |name, cmodel_keys, setup_script, change_script| InputCase {
        name,
        prelude: LIBRARY_PRELUDE.into(),
        cmodel_keys,
        setup_script,
        change_script,
    };
    check_cases(&[
        create_case(
            "an archive that is found by search",
            "link_flags = ['-L', 'lib', '-l:libfrac_bits.a']",
            "write_archive lib/libfrac_bits.a 23",
            "write_archive lib/libfrac_bits.a 22",
        ),
        create_case(
            "a new archive in an earlier directory",
            "link_flags = ['-Wl,@flags']",
            "write_file flags '-Lfirst -Llast -lfrac_bits'; write_archive last/libfrac_bits.a 23",
            "write_archive first/libfrac_bits.a 22",
        ),
        create_case(
            "a member of a thin archive that a linker script names",
            "link_flags = ['script.ld']",
            "write_object frac_bits.o 23; ar rcT thin.a frac_bits.o; write_file script.ld 'INPUT(thin.a)'",
            "write_object frac_bits.o 22",
        ),
        create_case(
            "a header of a source among the link flags",
            "link_flags = ['-fPIC', '-xc', 'frac_bits.c']",
            r#"write_header frac_bits.h 23; write_file frac_bits.c '#include "frac_bits.h"
               int get_frac_bits(void) { return FRAC_BITS; }'"#,
            "write_header frac_bits.h 22",
        ),
        create_case(
            "another LIBRARY_PATH",
            "link_flags = ['-lfrac_bits']",
            "write_archive a/libfrac_bits.a 23; write_archive b/libfrac_bits.a 22; set_variable LIBRARY_PATH a",
            "set_variable LIBRARY_PATH b",
        ),
    ]);
}

#[test]
fn changed_shared_library_invalidates_results() {
    check_cases(&[
        InputCase {
            name: "a new library in an earlier directory of LD_LIBRARY_PATH",
            prelude: LIBRARY_PRELUDE.into(),
            cmodel_keys: "link_flags = ['-Llast', '-lfrac_bits']",
            setup_script: "write_library last/libfrac_bits.so 23; set_variable LD_LIBRARY_PATH $PWD/first:$PWD/last",
            change_script: "write_library first/libfrac_bits.so 22",
        },
        InputCase {
            name: "a library that dlopen finds through the model's run path",
            prelude: r#"#include <dlfcn.h>
                        #define FRAC_BITS ((int (*)(void))dlsym(dlopen("libfrac_bits.so", RTLD_NOW), "get_frac_bits"))()"#.into(),
            cmodel_keys: "link_flags = ['@flags']",
            setup_script: "write_library lib/libfrac_bits.so 23; write_file flags \"-ldl -Wl,-rpath,$PWD/lib\"",
            change_script: "write_library lib/libfrac_bits.so 22",
        },
        InputCase {
            name: "LD_PRELOAD",
            prelude: "__attribute__((weak)) int get_frac_bits(void);\n#define FRAC_BITS (get_frac_bits ? get_frac_bits() : 23)".into(),
            setup_script: "write_library libfrac_bits.so 23; set_variable LD_PRELOAD $PWD/libfrac_bits.so",
            change_script: "write_library libfrac_bits.so 22",
            ..InputCase::default()
        },
    ]);
}

#[test]
fn changed_run_time_input_invalidates_results() {
    let create_read_once_prelude = |expression: &str| {
        format!(
            "#include <stdlib.h>\n{READ_NUMBER_FUNCTION}\nstatic int frac_bits;\n#define FRAC_BITS (frac_bits ? frac_bits : (frac_bits = {expression}))"
        )
    };
    check_cases(&[
        InputCase {
            name: "a file that was absent",
            prelude: create_read_once_prelude(r#"read_number("frac_bits.txt")"#),
            change_script: "write_file frac_bits.txt 22",
            ..InputCase::default()
        },
        InputCase {
            name: "an ifstream in a static initialiser",
            prelude: LIBRARY_PRELUDE.into(),
            cmodel_keys: "sources = ['my_model.c', 'frac_bits.cpp']",
            setup_script: r#"write_file frac_bits.txt 23; write_file frac_bits.cpp '#include <fstream>
                       static const int frac_bits = [] { int n; std::ifstream("frac_bits.txt") >> n; return n; }();
                       extern "C" int get_frac_bits() { return frac_bits; }'"#,
            change_script: "write_file frac_bits.txt 22",
        },
        InputCase {
            name: "readlinkat of a dangling link",
            prelude: "#include <fcntl.h>\n#include <unistd.h>\nstatic char target[8];\n"
                .to_string()
                + &create_read_once_prelude(
                    r#"(readlinkat(AT_FDCWD, "frac_bits", target, 7), atoi(target))"#,
                ),
            setup_script: "ln -s 23 frac_bits",
            change_script: "ln -sfn 22 frac_bits",
            ..InputCase::default()
        },
        InputCase {
            name: "an environment variable",
            prelude: create_read_once_prelude(r#"getenv("NARROW") ? 22 : 23"#),
            change_script: "set_variable NARROW 1",
            ..InputCase::default()
        },
    ]);
}

#[test]
fn model_that_starts_process_is_never_resumed() {
    let prelude = "#include <stdlib.h>\nstatic int frac_bits;\n#define FRAC_BITS (frac_bits ? frac_bits : (frac_bits = system(\"exit $(cat frac_bits)\") >> 8))";
    let directory = create_cmodel(&InputCase {
        prelude: prelude.into(),
        ..InputCase::default()
    });
    directory.write_file("frac_bits", "23");
    run_dotcheck(&directory, EARLY_SHARD_COMMAND).assert_exit_code(0);
    directory.write_file("frac_bits", "22");
    run_dotcheck(&directory, EARLY_SHARD_COMMAND).assert_exit_code(1);
}

#[test]
fn changed_canonical_path_prevents_resuming() {
    let prelude = r#"#include <stdlib.h>
        static int frac_bits;
        #define FRAC_BITS (frac_bits ? frac_bits : (frac_bits = atoi(strrchr(realpath("outer", NULL), '/') + 1)))"#;
    let directory = create_cmodel(&InputCase {
        prelude: prelude.into(),
        ..InputCase::default()
    });
    run_script(&directory, "touch 22 23; ln -s 23 inner; ln -s inner outer").assert_exit_code(0);
    run_dotcheck(&directory, EARLY_SHARD_COMMAND).assert_exit_code(0);
    run_script(&directory, "ln -sfn 22 inner").assert_exit_code(0);
    run_dotcheck(&directory, EARLY_SHARD_COMMAND).assert_exit_code(1);
}

#[test]
fn changed_readmemh_file_invalidates_results() {
    let directory = create_design();
    let bench = directory.read_file("dotcheck.toml");
    let bench = bench[..bench.find("[cmodel]").unwrap()].replace("top = \"my_dot\"", "top = 'top'");
    directory.write_file(
        "bench.toml",
        bench.replace("[\"my_dot.sv\"]", "['my_dot.sv', 'top.sv']"),
    );
    directory.write_file("rom.hex", "0\n").write_file(
        "top.sv",
        r#"module top #(parameter int LANES = 4) (
             input logic clk, rst_n, in_valid, out_ready,
             input logic [63:0] op_a, op_b, input logic [31:0] op_c,
             output logic in_ready, out_valid, output logic [31:0] result);
           logic [31:0] rom[1], core_result;
           initial $readmemh("rom.hex", rom);
           my_dot #(LANES) core (.*, .result(core_result));
           assign result = core_result ^ rom[0];
           endmodule"#,
    );
    let errors = find_wrong_verdicts(&directory, "$readmemh", "write_file rom.hex 1");
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
#[ignore = "needs ccache"]
fn new_header_invalidates_results_with_ccache() {
    check_cases(&[InputCase {
        name: "CXX with ccache",
        prelude: HEADER_PRELUDE.into(),
        cmodel_keys: "include_dirs = ['first', 'last']",
        // ccache does not cache the dependency on a header that has only just been written.
        setup_script: "mkdir first; write_header last/frac_bits.h 23; set_variable CXX 'ccache c++'; sleep 1.1",
        change_script: "write_header first/frac_bits.h 22",
    }]);
}

/// This is the control experiment for the tests above, which would also pass if nothing were ever
/// cached.
#[test]
fn unchanged_inputs_are_cached_and_shards_of_two_checkouts_merge() {
    let case = InputCase {
        prelude: format!(
            "{HEADER_PRELUDE}\n{READ_NUMBER_FUNCTION}\nint get_frac_bits(void);\n#define FRAC_BITS read_number(\"frac_bits.txt\") + get_frac_bits() - OFFSET"
        ),
        cmodel_keys: "compile_flags = ['-isystem', 'inc']\nlink_flags = ['-Llib', '-lfrac_bits']",
        ..InputCase::default()
    };
    let first = create_cmodel(&case);
    let second = create_cmodel(&case);
    let setup_script = r#"write_file inc/frac_bits.h '#define OFFSET 23'; write_file frac_bits.txt 23
        write_archive lib/libfrac_bits.a 23; set_variable CXX ./wrapper
        write_script wrapper 'case $* in -c*) echo >> "$(dirname "$0")/compilations"; esac; exec c++ "$@"'"#;
    for directory in [&first, &second] {
        run_script(directory, setup_script).assert_exit_code(0);
    }
    run_dotcheck(&first, EARLY_SHARD_COMMAND).assert_exit_code(0);
    let compilations = first.read_file("compilations");
    let get_job_times = || {
        run_script(&first, "stat -c %y shards/early/pieces/*")
            .assert_exit_code(0)
            .stdout
    };
    let job_times = get_job_times();
    run_dotcheck(&first, EARLY_SHARD_COMMAND).assert_exit_code(0);
    assert_eq!(get_job_times(), job_times);
    assert_eq!(first.read_file("compilations"), compilations);

    run_dotcheck(&second, LATE_SHARD_COMMAND).assert_exit_code(0);
    std::fs::rename(
        second.get_path("shards/late"),
        first.get_path("shards/late"),
    )
    .unwrap();
    run_dotcheck(&first, MERGE_COMMAND).assert_exit_code(0);
}
