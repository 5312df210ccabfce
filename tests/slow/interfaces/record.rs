//! Compares computed lines with a record that is committed beside these tests.

use std::collections::BTreeSet;

use crate::common::get_project_path;

/// Asserts that `actual_lines` has every line of the record `file_name`. Further lines are allowed,
/// because a new key or generator breaks no user.
#[track_caller]
pub fn assert_contains_record(file_name: &str, actual_lines: &BTreeSet<String>) {
    let path = get_project_path("tests/slow/interfaces").join(file_name);
    if std::env::var_os("DOTCHECK_UPDATE_RECORDS").is_some() {
        let contents: String = actual_lines
            .iter()
            .map(|line| format!("{line}\n"))
            .collect();
        std::fs::write(&path, contents).unwrap();
    }
    let record = std::fs::read_to_string(&path).unwrap();
    assert!(!record.is_empty(), "{file_name} is empty");
    let missing_lines: Vec<&str> = record
        .lines()
        .filter(|&line| !actual_lines.contains(line))
        .collect();
    assert!(
        missing_lines.is_empty(),
        "these lines of {file_name} no longer hold:\n{}",
        missing_lines.join("\n")
    );
}
