//! Tests which files a command may write, replace and delete, and which remain after an error.

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::TestDirectory;

const UNIT: &str = "v100-fp16-fp32";
const RUN_COMMAND: &str =
    "run v100-fp16-fp32 --models golden,cmodel --stimulus bits --vectors 64 -j1";
const STATS_COMMAND: &str = "stats round:sigma=1 -j1";
const EXPLORE_COMMAND: &str = "explore v100-fp16-fp32 --no-area --block 4 --samples 100 -j1";
const REGRESSION_LIST: &str = "[[entry]]\nunits = ['v100-fp16-fp32']\n\
    models = ['golden', 'cmodel']\nstimulus = ['bits']\nvectors = 64\n";
const VECTOR_FILE_HEADER: &str = "a0,a1,a2,a3,b0,b1,b2,b3,c,d\n";

/// Returns a vector file with one row. All products are zero, so the row passes only if `d == c`.
fn format_vector_file(c: u32, d: u32) -> String {
    format!("{VECTOR_FILE_HEADER}{}{c:#x},{d:#x}\n", "0x0,".repeat(8))
}

/// Returns a working directory that contains the regression list `list.toml`.
fn create_directory_with_list() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("list.toml", REGRESSION_LIST);
    directory
}

#[test]
fn user_file_with_output_name_is_rejected_and_unchanged() {
    for (file_name, command) in [
        ("summary.json", format!("{RUN_COMMAND} --out .")),
        ("results.csv", format!("{RUN_COMMAND} --report --out .")),
        ("vectors.csv", format!("{RUN_COMMAND} --csv --out .")),
        (
            "all-2.csv",
            format!("{RUN_COMMAND} a100-fp16-fp32 --csv all.csv"),
        ),
        ("junit.xml", "regress list.toml --out .".into()),
        ("shard.json", "regress list.toml --out .".into()),
        ("stats.json", format!("{STATS_COMMAND} --out .")),
        ("explore.csv", format!("{EXPLORE_COMMAND} --out .")),
        ("values.csv", "study values --out .".into()),
    ] {
        let directory = create_directory_with_list();
        let contents = r#"{"verdict": "pass", "files": ["list.toml"]}"#;
        directory.write_file(file_name, contents);
        directory
            .run_dotcheck(&command)
            .assert_exit_code(2)
            .assert_output_contains(file_name)
            .assert_output_contains("dotcheck did not write this file");
        assert_eq!(directory.read_file(file_name), contents);
        assert_eq!(directory.read_file("list.toml"), REGRESSION_LIST);
    }
}

#[test]
fn command_replaces_its_earlier_output_unless_user_edited_it() {
    let directory = TestDirectory::new();
    let command = format!("{RUN_COMMAND} a100-fp16-fp32 --report --csv all.csv --out .");
    directory.run_dotcheck(&command).assert_exit_code(0);
    directory.run_dotcheck(&command).assert_exit_code(0);
    let edited_contents = directory.read_file("results.csv") + "signed off\n";
    directory.write_file("results.csv", &edited_contents);
    directory.run_dotcheck(&command).assert_exit_code(2);
    assert_eq!(directory.read_file("results.csv"), edited_contents);
}

#[test]
fn output_path_that_is_also_an_input_is_rejected() {
    let directory = TestDirectory::new();
    let unit_file = "base = 'v100-fp16-fp32'\n";
    directory.write_file("unit.toml", unit_file);
    symlink("unit.toml", directory.get_path("link.csv")).unwrap();
    for command in [
        "vectors unit.toml --out ./unit.toml",
        "run unit.toml --models golden,cmodel --csv link.csv",
    ] {
        directory
            .run_dotcheck(command)
            .assert_exit_code(2)
            .assert_output_contains("would replace an input");
        assert_eq!(directory.read_file("unit.toml"), unit_file);
    }
}

#[test]
fn input_error_removes_earlier_verdict() {
    let run_command = format!("{RUN_COMMAND} --report");
    let replay_command = format!("replay {UNIT} vectors.csv");
    for (command, verdict_file, invalid_input) in [
        (
            run_command.as_str(),
            "junit.xml",
            "--signatures missing.toml",
        ),
        (
            &replay_command,
            "summary.json",
            "--models golden --engine gates",
        ),
        ("regress list.toml", "junit.xml", "--baseline missing"),
        (STATS_COMMAND, "stats.json", "--against missing"),
    ] {
        for invalid_arguments in [invalid_input, "--misspelt-option"] {
            let directory = create_directory_with_list();
            let output_directory = directory.get_path("out");
            directory.write_file("vectors.csv", format_vector_file(0, 0));
            directory
                .run_dotcheck(&format!("{command} --out out"))
                .assert_exit_code(0);
            assert!(output_directory.join(verdict_file).exists());

            let invalid_command = format!("{command} {invalid_arguments} --out out");
            directory.run_dotcheck(&invalid_command).assert_exit_code(2);
            for file_name in [verdict_file, "summary.json", "previous/junit.xml"] {
                assert!(
                    !output_directory.join(file_name).exists(),
                    "{invalid_command}"
                );
            }
        }
    }
}

#[test]
fn misspelt_command_or_out_option_removes_earlier_verdict() {
    let directory = TestDirectory::new();
    for command in ["rnu --out out", "run -out out"] {
        directory
            .run_dotcheck(&format!("{RUN_COMMAND} --out out"))
            .assert_exit_code(0);
        directory.run_dotcheck(command).assert_exit_code(2);
        assert!(
            !directory.get_path("out/summary.json").exists(),
            "{command}"
        );
    }
}

#[test]
fn merge_rejects_shard_whose_rerun_had_usage_error() {
    let directory = create_directory_with_list();
    directory
        .run_dotcheck("regress list.toml --shard 1/1 --out shard")
        .assert_exit_code(0);
    directory
        .run_dotcheck("merge shard --out merged")
        .assert_exit_code(0);
    directory
        .run_dotcheck("regress list.toml --shard /1 --out shard")
        .assert_exit_code(2);
    directory
        .run_dotcheck("merge shard --out merged")
        .assert_exit_code(2);
}

#[test]
fn run_archives_regression_in_same_directory() {
    let directory = create_directory_with_list();
    directory
        .run_dotcheck("regress list.toml --out out")
        .assert_exit_code(0);
    let regression_summary = directory.read_file("out/summary.json");
    directory
        .run_dotcheck(&format!("{RUN_COMMAND} --out out"))
        .assert_exit_code(0);
    assert_eq!(
        directory.read_file("out/previous/summary.json"),
        regression_summary
    );
    assert!(!directory.get_path("out/junit.xml").exists());
    assert!(!directory.get_path("out/pieces").exists());
}

#[test]
fn locked_directory_is_rejected_by_every_command() {
    let directory = create_directory_with_list();
    directory.write_file("out/.dotcheck-lock", "");
    let lock_file = fs::File::open(directory.get_path("out/.dotcheck-lock")).unwrap();
    lock_file.lock().unwrap();
    for command in [
        RUN_COMMAND,
        STATS_COMMAND,
        EXPLORE_COMMAND,
        "regress list.toml",
        "study values",
    ] {
        directory
            .run_dotcheck(&format!("{command} --out out"))
            .assert_exit_code(2)
            .assert_output_contains("another dotcheck command is writing");
    }
}

#[test]
fn repeat_command_reproduces_failure_after_later_runs() {
    let directory = TestDirectory::new();
    let replay_wrong_result = |d| {
        directory.write_file("recorded.csv", format_vector_file(0x3f80_0000, d));
        let command = format!("replay {UNIT} recorded.csv --out out --json");
        directory
            .run_dotcheck(&command)
            .assert_exit_code(1)
            .parse_json()
    };
    let first_summary = replay_wrong_result(0x1234_5678);
    for d in [1, 2, 3] {
        replay_wrong_result(d);
    }
    let repeat_command = first_summary["targets"][0]["repeat"].as_str().unwrap();
    let (_, arguments) = repeat_command.split_once(" replay ").unwrap();
    directory
        .run_dotcheck(&format!("replay {arguments}"))
        .assert_exit_code(1)
        .assert_output_contains("0x12345678");
}

#[test]
fn replay_preserves_its_input_in_output_directory() {
    let directory = TestDirectory::new();
    directory.write_file("recorded.csv", format_vector_file(0x3f80_0000, 1));
    directory
        .run_dotcheck(&format!("replay {UNIT} recorded.csv --out out"))
        .assert_exit_code(1);
    let input_contents = directory.read_file("out/mismatches.csv");
    let command = format!("replay {UNIT} out/mismatches.csv --out out");
    for _ in 0..3 {
        directory.run_dotcheck(&command).assert_exit_code(1);
        assert_eq!(directory.read_file("out/mismatches.csv"), input_contents);
    }
}

#[test]
fn pin_preserves_comments_and_follows_symlink() {
    let directory = TestDirectory::new();
    let first_command = format!("pin {UNIT} --samples 2000 --file pinned.toml");
    directory.run_dotcheck(&first_command).assert_exit_code(0);
    let commented_text = directory
        .read_file("pinned.toml")
        .replace("samples =", "# Approved.\nsamples =");
    directory.write_file("pinned.toml", commented_text + "# The end.\n");
    symlink("pinned.toml", directory.get_path("link.toml")).unwrap();

    let second_command = format!("pin {UNIT} a100-fp16-fp32 --samples 3000 --file link.toml");
    directory.run_dotcheck(&second_command).assert_exit_code(0);
    let text = directory.read_file("pinned.toml");
    for expected in [
        "# Approved.\nsamples = 3000",
        "# The end.",
        "a100-fp16-fp32",
    ] {
        assert!(text.contains(expected), "expected `{expected}` in:\n{text}");
    }
}
