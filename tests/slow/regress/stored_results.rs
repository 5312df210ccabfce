//! Tests that a stored job or shard is reused only while the inputs that it ran on are unchanged.

use super::fixtures::{format_cmodel_entry, inject_cmodel_bug, write_cmodel_bench, write_script};
use crate::common::{CommandOutput, TestDirectory};

/// Returns a working directory whose list has two entries of one job each. With two shards, each
/// shard runs one entry.
fn create_two_entries() -> TestDirectory {
    let directory = TestDirectory::new();
    write_cmodel_bench(&directory, "first");
    write_cmodel_bench(&directory, "second");
    directory.write_file(
        "list.toml",
        format_cmodel_entry("first") + &format_cmodel_entry("second"),
    );
    directory
}

fn run_shard(directory: &TestDirectory, index: usize) -> CommandOutput {
    directory.run_dotcheck(&format!(
        "regress list.toml --shard {index}/2 --out {index} -j1"
    ))
}

fn run_both_shards_and_merge(directory: &TestDirectory) {
    run_shard(directory, 1).assert_exit_code(0);
    run_shard(directory, 2).assert_exit_code(0);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(0);
}

/// Makes the C-model `NAME.c` run the C `statements` at its first call in each worker. If they set
/// `flip` to 1, bit 22 of `c` is inverted.
fn add_startup_code(directory: &TestDirectory, name: &str, statements: &str) {
    let file = format!("{name}.c");
    let includes =
        "#include <signal.h>\n#include <stdio.h>\n#include <unistd.h>\n#include <math.h>";
    let code = format!(
        "static int started, flip; if (!started) {{ started = 1; {statements} }}\n\
         c ^= (uint32_t)flip << 22; float result;"
    );
    directory
        .replace_text(&file, "#include <math.h>", includes)
        .replace_text(&file, "float result;", &code);
}

/// C statements that set `flip` to the digit in `flip.txt`.
const READ_FLIP_FILE: &str =
    r#"FILE* file = fopen("flip.txt", "r"); flip = fgetc(file) - '0'; fclose(file);"#;

#[test]
fn merge_rejects_shard_whose_rerun_was_killed() {
    let directory = create_two_entries();
    run_both_shards_and_merge(&directory);
    directory
        .run_dotcheck("regress absent.toml --shard 2/2 --out 2")
        .assert_exit_code(2);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(2)
        .assert_output_contains("shard 2/2 is unfinished");

    run_both_shards_and_merge(&directory);
    inject_cmodel_bug(&directory, "second");
    let body = "case \"$*\" in *second.c*) kill -KILL $PPID; exit 1;; esac\nexec c++ \"$@\"";
    let mut rerun = directory.build_command("regress list.toml --shard 2/2 --out 2 -j1");
    rerun.env("CXX", write_script(&directory, "killing-compiler", body));
    assert_eq!(rerun.output().unwrap().status.code(), None);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(2)
        .assert_output_contains("shard 2/2 is unfinished");
}

#[test]
fn merge_rejects_stale_shard_after_source_edit() {
    let directory = create_two_entries();
    run_both_shards_and_merge(&directory);
    inject_cmodel_bug(&directory, "second");
    run_shard(&directory, 1).assert_exit_code(0);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(2)
        .assert_output_contains("built `second` from different sources");
    run_shard(&directory, 2).assert_exit_code(1);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(1);
}

#[test]
fn changed_runtime_input_invalidates_stored_jobs_and_shards() {
    let directory = create_two_entries();
    add_startup_code(&directory, "second", READ_FLIP_FILE);
    directory.write_file("flip.txt", "0");
    run_both_shards_and_merge(&directory);
    directory.write_file("flip.txt", "1");
    run_shard(&directory, 1).assert_exit_code(0);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(2)
        .assert_output_contains("flip.txt");
    run_shard(&directory, 2).assert_exit_code(1);
}

#[test]
fn unchanged_jobs_resume_and_shards_of_two_checkouts_merge() {
    let first = create_two_entries();
    let second = create_two_entries();
    let get_write_time = || {
        first
            .get_path("1/pieces/0.json")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    run_shard(&first, 1).assert_exit_code(0);
    let write_time = get_write_time();
    run_shard(&first, 1).assert_exit_code(0);
    assert_eq!(get_write_time(), write_time);
    run_shard(&second, 2).assert_exit_code(0);
    first
        .run_dotcheck(&format!(
            "merge 1 {} --out merged",
            second.get_path("2").display()
        ))
        .assert_exit_code(0);
}

#[test]
fn source_edit_during_run_is_inconclusive() {
    let directory = create_two_entries();
    directory.write_file("wrong.c", directory.read_file("first.c"));
    inject_cmodel_bug(&directory, "wrong");
    add_startup_code(&directory, "second", r#"rename("wrong.c", "first.c");"#);
    let output = directory.run_dotcheck("regress list.toml --out out -j1");
    output
        .assert_exit_code(3)
        .assert_output_contains("its sources or tools changed during the run");
    directory
        .run_dotcheck("merge out --out merged")
        .assert_exit_code(2)
        .assert_output_contains("unfinished");
    directory
        .run_dotcheck("regress list.toml --out out -j1")
        .assert_exit_code(1);
}

#[test]
fn job_that_timed_out_is_run_again() {
    let directory = create_two_entries();
    add_startup_code(
        &directory,
        "first",
        r#"if (access("hang", F_OK) == 0) sleep(60);"#,
    );
    directory.write_file("hang", "");
    directory
        .run_dotcheck("regress list.toml --out out -j1 --timeout 1")
        .assert_exit_code(1)
        .assert_output_contains("the model hung");
    std::fs::remove_file(directory.get_path("hang")).unwrap();
    directory
        .run_dotcheck("regress list.toml --out out -j1 --timeout 1")
        .assert_exit_code(0);
}

#[test]
fn interrupted_run_marks_every_unfinished_entry() {
    let directory = create_two_entries();
    add_startup_code(&directory, "first", "kill(getppid(), SIGINT); sleep(5);");
    let summary = directory
        .run_dotcheck("regress list.toml --out out -j1 --json")
        .assert_exit_code(3)
        .parse_json();
    assert_eq!(summary["entries"][1]["verdict"], "inconclusive");
    assert!(!directory.read_file("out/results.csv").contains(",pass,"));
    assert!(
        directory
            .read_file("out/junit.xml")
            .contains("errors=\"2\"")
    );
}

#[test]
fn merge_accepts_corpus_growth_only_from_keep_failures() {
    let directory = TestDirectory::new();
    write_cmodel_bench(&directory, "model");
    inject_cmodel_bug(&directory, "model");
    let entry = format_cmodel_entry("model").replace("2000", "4e4");
    directory.write_file("list.toml", format!("corpus = 'corpus'\n{entry}"));
    for index in 1..=2 {
        let arguments = format!("--shard {index}/2 --out {index} --keep-failures corpus -j1");
        directory
            .run_dotcheck(&format!("regress list.toml {arguments}"))
            .assert_exit_code(1);
    }
    assert_eq!(
        directory
            .run_dotcheck("merge 1 2 --out merged --json")
            .assert_exit_code(1)
            .parse_json()["vectors"],
        40_000
    );

    write_cmodel_bench(&directory, "model");
    run_both_shards_and_merge(&directory);
    directory.write_file("corpus/model/new.csv", "a0,b0,c,d\n0x0,0x0,0x0,0x0\n");
    run_shard(&directory, 1).assert_exit_code(0);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(2)
        .assert_output_contains("a different corpus for `model`");
}

#[test]
#[ignore = "needs Yosys"]
fn merge_rejects_checkouts_that_differ_in_synthesis_only_header() {
    let create_checkout = || {
        let directory = TestDirectory::new();
        let conditional_include =
            "`ifdef VERILATOR\n`define KEPT 23\n`else\n`include \"kept.svh\"\n`endif\n";
        directory
            .copy_project_files("examples/own_design", ".")
            .replace_text("my_dot.sv", "Kept = 23", "Kept = `KEPT");
        directory.write_file(
            "my_dot.sv",
            conditional_include.to_string() + &directory.read_file("my_dot.sv"),
        );
        directory.write_file("kept.svh", "`define KEPT 23\n");
        directory.write_file(
            "list.toml",
            format_cmodel_entry("dotcheck") + "engines = ['gates']",
        );
        directory
    };
    let first = create_checkout();
    let second = create_checkout();
    let merge_command = format!("merge 1 {} --out merged", second.get_path("2").display());
    run_shard(&first, 1).assert_exit_code(0);
    run_shard(&second, 2)
        .assert_exit_code(3)
        .assert_output_contains("has no work");
    first.run_dotcheck(&merge_command).assert_exit_code(0);
    second.replace_text("kept.svh", "23", "22");
    run_shard(&second, 2).assert_exit_code(3);
    first
        .run_dotcheck(&merge_command)
        .assert_exit_code(2)
        .assert_output_contains("from different sources");
}

#[test]
fn source_edit_invalidates_stored_jobs_and_corpus_is_replayed() {
    let directory = TestDirectory::new();
    directory.copy_project_files("examples/own_design", ".");
    let list = "corpus = 'corpus'\n[[entry]]\nbench = 'dotcheck.toml'\nvectors = 40000";
    directory.write_file("list.toml", list);
    directory.write_file("corpus/README.md", "Vectors that once failed.");
    directory
        .run_dotcheck("regress list.toml --out out")
        .assert_exit_code(0);
    run_shard(&directory, 1).assert_exit_code(0);

    directory.replace_text("my_model.c", "0x7fffffff", "0x7fc00000");
    run_shard(&directory, 2).assert_exit_code(1);
    directory
        .run_dotcheck("merge 1 2 --out merged")
        .assert_exit_code(2)
        .assert_output_contains(
            "2 is from a different run than 1: it built `my_dot` from different sources",
        );
    directory
        .run_dotcheck("regress list.toml --out out --baseline out --keep-failures corpus")
        .assert_exit_code(1)
        .assert_output_contains("changed: my_dot: was pass, is fail");

    // One generated vector does not find the bug, so the failure must come from the corpus.
    directory.replace_text("list.toml", "40000", "1");
    directory
        .run_dotcheck("regress list.toml --out out")
        .assert_exit_code(1)
        .assert_output_contains("1 x corpus: cmodel differs from the file, golden and rtl");
    assert!(
        directory
            .read_file("out/previous/summary.json")
            .contains("\"fail\"")
    );
}
