//! Renders the summary of a regression as JUnit XML, with one test case for each entry.

use std::time::Duration;

use dotcheck_core::stats::Verdict;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::descriptions::{
    create_run_entry, describe_unselected_tables, format_entry_scope, format_title, list_reasons,
};
use crate::report::escape::replace_control_characters;
use crate::results::{EntryResult, RegressionSummary};

/// Returns the status of `entry`. An inconclusive entry is an error and not a skipped test, so that
/// no CI server shows it as passing.
fn create_status(entry: &EntryResult) -> TestCaseStatus {
    let mut status = match entry.verdict {
        Verdict::Pass => return TestCaseStatus::success(),
        Verdict::Fail if entry.error.is_none() => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let reasons = list_reasons(entry);
    // GitLab shows the body and not the message, so the body repeats the reasons.
    let mut body = reasons.join("\n");
    for group in &entry.failures {
        if let Some(example_text) = &group.example_text {
            body += &format!("\n\n{}\n{example_text}", group.signature);
            body.extend(
                group
                    .repeat_command
                    .iter()
                    .map(|command| format!("\n{command}")),
            );
        }
    }
    status.set_message(replace_control_characters(&reasons.join("; ")));
    status.set_description(replace_control_characters(&body));
    status
}

fn create_test_case(entry: &EntryResult, class_name: &str) -> TestCase {
    let mut test_case = TestCase::new(
        replace_control_characters(&entry.name),
        create_status(entry),
    );
    test_case.set_classname(class_name);
    test_case.set_time(Duration::try_from_secs_f64(entry.seconds).unwrap_or_default());
    if !entry.models.is_empty() {
        test_case.set_system_out(replace_control_characters(&format_entry_scope(entry, "\n")));
    }
    test_case
}

pub(super) fn render_junit(summary: &RegressionSummary) -> String {
    // A CI server identifies a test by class and name, and hides duplicates. Each shard therefore
    // has its own class name.
    let class_name = match &summary.shard {
        Some(shard) => format!("dotcheck.shard-{}", shard.replace('/', "-of-")),
        None => "dotcheck".into(),
    };
    let mut suite = TestSuite::new(replace_control_characters(&format_title(summary)));
    suite.add_property(("seed", summary.seed.to_string().as_str()));
    if let Some(description) = describe_unselected_tables(&summary.list_scope) {
        suite.set_system_out(replace_control_characters(&description));
    }
    for entry in summary.entries.iter().chain(&create_run_entry(summary)) {
        suite.add_test_case(create_test_case(entry, &class_name));
    }
    let mut report = Report::new("dotcheck");
    report.add_test_suite(suite);
    report.to_string().expect("writing to memory cannot fail")
}
