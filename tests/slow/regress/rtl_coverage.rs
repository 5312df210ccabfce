//! Tests the lcov tracefile that an entry with `rtl_coverage = true` produces.

use std::path::Path;

use crate::common::TestDirectory;

/// Returns the execution count of `line_number` in one source file's lcov `record`.
fn find_line_count<'a>(record: &'a str, line_number: &str) -> Option<&'a str> {
    let prefix = format!("DA:{line_number},");
    record.lines().find_map(|line| line.strip_prefix(&prefix))
}

/// Asserts what `genhtml` of lcov 2 requires: the tracefile has a function, every source path opens
/// from any directory, and every line with branches has a count, which is zero only if none of its
/// branches was evaluated.
fn assert_lcov_is_consistent(tracefile: &str) {
    assert!(tracefile.contains("\nBRDA:"));
    assert!(tracefile.contains("\nFNDA:1,"));
    for record in tracefile.split("SF:").skip(1) {
        let path = Path::new(record.lines().next().unwrap());
        assert!(path.is_absolute() && path.is_file(), "{}", path.display());
        for branch in record.lines().filter_map(|line| line.strip_prefix("BRDA:")) {
            let (line_number, _) = branch.split_once(',').unwrap();
            let line_count = find_line_count(record, line_number).expect(branch);
            assert_eq!(line_count == "0", branch.ends_with('-'), "{branch}");
        }
    }
}

#[test]
fn example_design_has_no_line_coverage_holes() {
    let directory = TestDirectory::new();
    directory.copy_project_files("examples/own_design", ".");
    let list = "[[entry]]\nbench = 'dotcheck.toml'\nvectors = 40000\nrtl_coverage = true";
    directory.write_file("list.toml", list);
    let output = directory
        .run_dotcheck("regress list.toml --out out --json")
        .assert_exit_code(0);
    assert_eq!(
        output.parse_json()["rtl_coverage"]["holes"],
        serde_json::json!([])
    );
    assert_lcov_is_consistent(&directory.read_file("out/coverage.info"));
}

#[test]
fn line_coverage_counts_branches_on_function_calls_in_clocked_loop() {
    let directory = TestDirectory::new();
    let entry_keys = "units = ['v100-fp16-fp16:block=2']\nstimulus = ['mixed']\nvectors = 100";
    directory.write_file(
        "list.toml",
        format!("[[entry]]\n{entry_keys}\nrtl_coverage = true"),
    );
    directory
        .run_dotcheck("regress list.toml --out out")
        .assert_exit_code(0);
    let tracefile = directory.read_file("out/coverage.info");
    assert_lcov_is_consistent(&tracefile);

    let mut records = tracefile.split("SF:");
    let record = records
        .find(|record| record.contains("rtl/dot_multiply.sv\n"))
        .unwrap();
    let source_lines = (1..).zip(include_str!("../../../rtl/dot_multiply.sv").lines());
    let branch_lines: Vec<_> = source_lines
        .filter(|(_, text)| text.contains("if (is_"))
        .collect();
    assert!(!branch_lines.is_empty());
    for (line_number, text) in branch_lines {
        let line_count = find_line_count(record, &line_number.to_string());
        assert!(
            line_count.is_some_and(|count| count != "0"),
            "{text}: {line_count:?}"
        );
    }
}
