//! Tests that the files stored by the first release, in format 1, are still read completely.
//! `tests/format_1/README.md` describes each file.

use std::process::Command;

use serde_json::Value;

use crate::common::{CommandOutput, TestDirectory, get_project_path};

/// The keys of a merged summary that depend on the dotcheck binary or on the output directory.
/// `signature` is rendered from the failure class, so its wording may change between releases.
const RELEASE_DEPENDENT_KEYS: [&str; 3] = ["repeat", "tools", "signature"];

/// A temporary copy of `tests/format_1`.
struct StoredFiles {
    directory: TestDirectory,
}

impl StoredFiles {
    fn new() -> Self {
        let directory = TestDirectory::new();
        let mut copy_command = Command::new("cp");
        copy_command
            .arg("-R")
            .arg(get_project_path("tests/format_1/."))
            .arg(directory.get_path(""));
        assert!(copy_command.status().unwrap().success());
        Self { directory }
    }

    fn run_dotcheck(&self, arguments: &str) -> CommandOutput {
        let mut command = self.directory.build_command(arguments);
        command
            .env("DOTCHECK_PROFILES", "profiles.toml")
            .output()
            .unwrap()
            .into()
    }

    fn read_json(&self, name: &str) -> Value {
        self.directory.read_file(name).parse().unwrap()
    }
}

/// Asserts that `actual` has every key and value of `expected`, except [`RELEASE_DEPENDENT_KEYS`].
#[track_caller]
fn assert_json_includes(actual: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert!(
                    actual.get(key).is_some(),
                    "`{key}` is missing from {actual}"
                );
                if !RELEASE_DEPENDENT_KEYS.contains(&key.as_str()) {
                    assert_json_includes(&actual[key], value);
                }
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().unwrap().len(), items.len(), "{actual}");
            for (index, item) in items.iter().enumerate() {
                assert_json_includes(&actual[index], item);
            }
        }
        _ => assert_eq!(actual, expected),
    }
}

/// Returns the changes since the baseline that report a new or gone failure, or a changed verdict.
fn list_failure_changes(summary: &Value) -> Vec<&str> {
    let changes = summary["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str);
    let markers = [": new: ", ": gone: ", ": was "];
    changes
        .filter(|change| markers.iter().any(|marker| change.contains(marker)))
        .collect()
}

#[test]
fn stored_vector_files_replay_every_row() {
    let files = StoredFiles::new();
    for (design, file_name) in [
        ("unit.toml", "vectors.csv"),
        ("--bench bench.toml", "run/mismatches.csv"),
    ] {
        let output = files
            .run_dotcheck(&format!("replay {design} {file_name} --json"))
            .assert_exit_code(0);
        let row_count = files.directory.read_file(file_name).lines().count() - 1;
        assert_eq!(output.parse_json()["vectors"], row_count);
    }
    // The stored timing must still reproduce the bug that it was recorded for.
    files.directory.replace_text(
        "my_dot.sv",
        "{nan_q, plus_inf_q, minus_inf_q} <= {|nan, ",
        "{plus_inf_q, minus_inf_q} <= {",
    );
    let unstalled_register = "always_ff @(posedge clk) nan_q <= |nan;\nendmodule";
    files
        .directory
        .replace_text("my_dot.sv", "endmodule", unstalled_register);
    files
        .run_dotcheck("replay --bench bench.toml run/mismatches.csv")
        .assert_exit_code(1);
}

#[test]
fn stored_list_runs_with_its_signatures_corpus_and_baseline() {
    let files = StoredFiles::new();
    let command = "regress list.toml --out out --baseline baseline --json";
    let summary = files.run_dotcheck(command).assert_exit_code(0).parse_json();
    let baseline = files.read_json("baseline/summary.json");
    // The count includes the vectors of the corpus.
    assert_eq!(summary["vectors"], baseline["vectors"]);
    let get_pinned_mse = |summary: &Value| {
        summary["entries"][0]["statistics"]["pinned"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(get_pinned_mse(&summary), get_pinned_mse(&baseline));

    files
        .run_dotcheck("regress list.toml --out out --baseline merged")
        .assert_exit_code(0)
        .assert_output_contains("was fail, is pass");
}

#[test]
fn stored_shards_merge_to_stored_summary() {
    for prefix in ["", "failure_classes/"] {
        let files = StoredFiles::new();
        let command = format!(
            "merge {prefix}shards/1 {prefix}shards/2 --baseline {prefix}merged --out out --json"
        );
        let mut summary = files
            .run_dotcheck(&command)
            .assert_exit_code(1)
            .parse_json();
        assert_eq!(list_failure_changes(&summary), [""; 0]);
        // The stored merge had no baseline.
        summary["changes"] = Value::Null;
        assert_json_includes(
            &summary,
            &files.read_json(&format!("{prefix}merged/summary.json")),
        );
    }
}

#[test]
fn failures_of_stored_baseline_are_neither_new_nor_gone() {
    let files = StoredFiles::new();
    // The output directory holds the jobs of a shard of the first release, but no summary.
    let command = "regress failure_classes/list.toml --baseline failure_classes/merged \
        --out failure_classes/shards/1 --timeout 2 -j1 --json";
    let summary = files.run_dotcheck(command).assert_exit_code(1).parse_json();
    assert_eq!(list_failure_changes(&summary), [""; 0]);

    let count_failures = |summary: &Value| -> usize {
        let entries = summary["entries"].as_array().unwrap();
        entries
            .iter()
            .map(|entry| entry["failures"].as_array().unwrap().len())
            .sum()
    };
    let baseline = files.read_json("failure_classes/merged/summary.json");
    assert_eq!(count_failures(&summary), count_failures(&baseline));
}

#[test]
fn changed_failure_in_stored_baseline_is_reported_as_new_and_gone() {
    let files = StoredFiles::new();
    files.directory.replace_text(
        "failure_classes/merged/summary.json",
        "\"cmodel differs: the wrong sign on zero\"",
        "\"cmodel differs: the wrong sign on infinity\"",
    );
    let command = "merge failure_classes/shards/1 failure_classes/shards/2 \
        --baseline failure_classes/merged --out out --json";
    let summary = files.run_dotcheck(command).assert_exit_code(1).parse_json();
    assert_eq!(
        list_failure_changes(&summary),
        [
            "two_models: new: cmodel differs from golden: zero result has the wrong sign",
            "two_models: gone: cmodel differs from golden: infinity result has the wrong sign",
        ]
    );
}

#[test]
fn later_run_archives_stored_results() {
    for (output_directory, file_name) in [("run", "mismatches.csv"), ("shards/1", "pieces/0.json")]
    {
        let files = StoredFiles::new();
        // If two releases of dotcheck alternate in one output directory, that directory already has
        // `.dotcheck-files`, the journal of the files that dotcheck wrote.
        files.directory.write_file("run/.dotcheck-files", "");
        let expected = files
            .directory
            .read_file(&format!("{output_directory}/{file_name}"));
        let command = "run unit.toml --models golden,cmodel --stimulus bits --vectors 64";
        files
            .run_dotcheck(&format!("{command} --out {output_directory}"))
            .assert_exit_code(0);
        assert_eq!(
            files
                .directory
                .read_file(&format!("{output_directory}/previous/{file_name}")),
            expected
        );
    }
}
