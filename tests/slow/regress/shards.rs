//! Tests that merged shards equal an unsharded run, and that `merge` rejects any other input.

use serde_json::Value;

use super::fixtures::{create_passing_list, normalize_summary};
use crate::common::TestDirectory;

/// An entry name that a spreadsheet, a browser or a shell would execute if it were not escaped.
const UNSAFE_NAME: &str = "=1+1 <script>'$(touch x)\" &";

/// Returns a working directory whose `list.toml` has four entries. The first passes, the second has
/// mismatches, the third violates the handshake protocol, and the fourth does not build.
fn create_list_with_failures() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy_project_files("examples/own_design", ".");
    let bench = directory.read_file("dotcheck.toml");
    directory.write_file(
        "wrong.toml",
        bench.replace("v100-fp16-fp32", "v100-fp16-fp32:frac_bits=24"),
    );
    directory.write_file("broken.toml", bench.replace("op_c", "op_z"));
    let inverted_ready = bench.replace("out_ready = \"out_ready\"", "out_ready = \"!out_ready\"");
    directory.write_file("lossy.toml", inverted_ready);
    let list = format!(
        "[[entry]]\nunits = ['h100-fp16-fp32']\nvectors = 100000
        [[entry]]\nname = {UNSAFE_NAME:?}\nbench = 'wrong.toml'\nvectors = 70000
        [[entry]]\nname = 'lossy'\nbench = 'lossy.toml'\nvectors = 50000
        [[entry]]\nname = 'broken'\nbench = 'broken.toml'\nvectors = 50000"
    );
    directory.write_file("list.toml", list);
    directory
}

/// Asserts that each entry of [`create_list_with_failures`] has its expected result.
fn assert_entries_fail_independently(entries: &[Value]) {
    let verdicts: Vec<&Value> = entries.iter().map(|entry| &entry["verdict"]).collect();
    assert_eq!(verdicts, ["pass", "fail", "fail", "fail"]);
    assert_eq!(entries[0]["statistics"]["verdict"], "pass");
    assert_eq!(entries[1]["vectors"], 70_000);
    assert_eq!(entries[1]["behaves_like"], "frac_bits=23");
    assert_eq!(entries[2]["failures"][0]["is_fault"], true);
    assert!(
        entries[3]["error"]
            .as_str()
            .unwrap()
            .contains("unknown port `op_z`")
    );
}

/// Asserts that the reports in `merged/` escape [`UNSAFE_NAME`], and give each entry's status.
fn assert_merged_reports_are_valid(directory: &TestDirectory) {
    assert!(
        !directory
            .read_file("merged/report.html")
            .contains("<script>")
    );
    assert!(
        directory
            .read_file("merged/results.csv")
            .contains("\n\"'=1+1 <script>")
    );
    let junit_text = directory.read_file("merged/junit.xml");
    let junit = roxmltree::Document::parse(&junit_text).unwrap();
    let mut statuses = Vec::new();
    for test_case in junit
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
    {
        let first_tag = test_case
            .first_element_child()
            .map(|child| child.tag_name().name());
        let status = first_tag.filter(|&tag| tag != "system-out");
        statuses.push((test_case.attribute("name").unwrap(), status));
    }
    let expected_statuses = [
        ("h100-fp16-fp32", None),
        (UNSAFE_NAME, Some("failure")),
        ("lossy", Some("failure")),
        ("broken", Some("error")),
    ];
    assert_eq!(statuses, expected_statuses);
}

#[test]
fn merged_shards_equal_unsharded_run_with_failing_entries() {
    let directory = create_list_with_failures();
    let unsharded_summary = directory
        .run_dotcheck("regress list.toml --out unsharded --json -j 2")
        .assert_exit_code(1)
        .parse_json();
    let entries = unsharded_summary["entries"].as_array().unwrap();
    assert_entries_fail_independently(entries);

    let run_command = "run --bench wrong.toml --vectors 70000 --json --report";
    let run_summary = directory
        .run_dotcheck(run_command)
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(run_summary["mismatches"], entries[1]["mismatches"]);
    assert!(
        directory
            .read_file("sim_results/report.html")
            .contains("./mismatches.case1.fst")
    );

    for index in 1..=3 {
        let command = format!("regress list.toml --shard {index}/3 --out shard{index} -j {index}");
        directory.run_dotcheck(&command).assert_exit_code(1);
    }
    let merge_command = "merge shard1 shard2 shard3 --out merged --json";
    let merged_summary = directory
        .run_dotcheck(merge_command)
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(
        normalize_summary(merged_summary),
        normalize_summary(unsharded_summary.clone())
    );

    let failure = &entries[1]["failures"][0];
    let vector_file = failure["vector_file"].as_str().unwrap();
    assert_eq!(
        directory.read_file(&format!("merged/{vector_file}")),
        directory.read_file(&format!("unsharded/{vector_file}"))
    );
    assert!(
        directory
            .get_path("merged")
            .join(failure["waveform"].as_str().unwrap())
            .exists()
    );
    let (_, repeat_arguments) = failure["repeat"]
        .as_str()
        .unwrap()
        .split_once("dotcheck ")
        .unwrap();
    directory
        .run_dotcheck(repeat_arguments)
        .assert_exit_code(1)
        .assert_output_contains("first on line 2");
    assert_merged_reports_are_valid(&directory);
}

#[test]
fn merge_names_missing_duplicated_truncated_or_unrelated_shard() {
    let directory = create_passing_list("vectors = 60000");
    for options in [
        "--shard 1/2 --out one",
        "--shard 2/2 --out two",
        "--shard 2/2 --out duplicate",
        "--shard 2/2 --seed 9 --out other",
        "--shard 2/3 --out third",
    ] {
        directory
            .run_dotcheck(&format!("regress list.toml {options}"))
            .assert_exit_code(0);
    }
    let assert_merge_is_rejected = |shard_directories: &str, expected_message: &str| {
        directory
            .run_dotcheck("merge one duplicate --out merged")
            .assert_exit_code(0);
        directory
            .run_dotcheck(&format!("merge {shard_directories} --out merged"))
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
        assert!(!directory.get_path("merged/summary.json").exists());
        assert!(!directory.get_path("merged/junit.xml").exists());
    };
    assert_merge_is_rejected("one", "missing: shard 2/2");
    assert_merge_is_rejected("one absent", "absent/shard.json");
    assert_merge_is_rejected(
        "one two duplicate",
        "shard 2/2 is duplicated: in two and in duplicate",
    );
    assert_merge_is_rejected(
        "one other",
        "other is from a different run than one: its seed is 9, not 1",
    );
    assert_merge_is_rejected("one third", "its shard count is 3, not 2");

    let job_text = directory.read_file("two/pieces/3.json");
    for (damaged_text, expected_message) in [
        (
            &job_text[..job_text.len() / 2],
            "two/pieces/3.json: the file is truncated",
        ),
        (
            &directory.read_file("other/pieces/3.json"),
            "is from a different run",
        ),
        (
            &job_text.replacen("\"format\": 1", "\"format\": 2", 1),
            "has format 2",
        ),
    ] {
        directory.write_file("two/pieces/3.json", damaged_text);
        assert_merge_is_rejected("one two", expected_message);
    }
    std::fs::remove_file(directory.get_path("two/pieces/3.json")).unwrap();
    assert_merge_is_rejected("one two", "shard 2/2 is unfinished");
    directory
        .run_dotcheck("regress list.toml --shard 2/2 --out two")
        .assert_exit_code(0);
    directory
        .run_dotcheck("merge one two --out merged")
        .assert_exit_code(0);
    directory
        .run_dotcheck("regress list.toml --shard 99/99 --out idle")
        .assert_exit_code(3)
        .assert_output_contains("has no work");
}
