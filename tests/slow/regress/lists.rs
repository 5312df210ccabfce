//! Tests that a regression passes only if it ran every check in its list, and that its
//! reports state what was checked.

use super::fixtures::{format_cmodel_entry, inject_cmodel_bug, write_cmodel_bench};
use crate::common::{CommandOutput, TestDirectory};

/// An entry for a built-in unit, which needs no compilation.
const ENTRY: &str = "[[entry]]\nname = 'dot'\nunits = ['h100-fp16-fp32']\nvectors = 2000\n";
const NO_STATISTICS: &str = "statistics = false\n";
const CORRECT_VECTOR: &str = "a0,b0,c,d\n0x3c00,0x3c00,0x0,0x3f800000\n";
const WRONG_VECTOR: &str = "a0,b0,c,d\n0x3c00,0x3c00,0x0,0x0\n";

fn run_list(directory: &TestDirectory, list: &str, options: &str) -> CommandOutput {
    directory
        .write_file("list.toml", list)
        .run_dotcheck(&format!("regress list.toml --out out -j1 {options}"))
}

#[test]
fn request_that_selects_nothing_is_rejected() {
    let directory = TestDirectory::new();
    for (keys, expected_message) in [
        ("engines = []", "`engines` is an empty list"),
        ("tops = []", "`tops` is an empty list"),
        ("stimulus = []", "`stimulus` is an empty list"),
        ("tiers = []", "`tiers` is an empty list"),
        ("sweep = { block = [] }", "the sweep of `block`"),
        (
            "tiers = ['nigthly']\n[tier.nightly]",
            "`nigthly` and `nightly` are nearly the same",
        ),
        (
            "tiers = ['Smoke']",
            "`Smoke` and `smoke` are nearly the same",
        ),
        (
            "models = ['golden', 'cmodel']\nengines = ['verilator']",
            "`engines` needs the RTL",
        ),
        (
            "models = ['golden', 'cmodel']\nrtl_coverage = true",
            "`rtl_coverage` needs the RTL",
        ),
    ] {
        run_list(&directory, &format!("{ENTRY}{keys}"), "")
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
    let list = "[[entry]]\nunits = ['mi300-fp16-fp32']\nengines = ['verilator']";
    run_list(&directory, list, "")
        .assert_exit_code(2)
        .assert_output_contains("`engines` needs the RTL");
}

#[test]
fn undeclared_tiers_run_and_other_tiers_are_reported() {
    let list = format!("{ENTRY}{NO_STATISTICS}tiers = ['stage1']\n{ENTRY}tiers = ['stage2']");
    run_list(&TestDirectory::new(), &list, "--tier stage1")
        .assert_exit_code(0)
        .assert_output_contains("not run: 1 in stage2");
}

#[test]
fn run_passes_only_if_every_corpus_file_is_replayed() {
    let other_entry = ENTRY.replace("'dot'", "'other'");
    let list = format!(
        "corpus = 'corpus'\n[tier.smoke]\n{ENTRY}{NO_STATISTICS}{other_entry}tiers = ['nightly']"
    );
    run_list(&TestDirectory::new(), &list, "")
        .assert_exit_code(3)
        .assert_output_contains("the corpus `corpus` is not a directory");
    for (file_name, expected_exit_code) in [
        ("top.csv", 3),
        ("renamed/bug.csv", 3),
        ("dot/bug.csv", 1),
        ("dot/nested/bug.TXT", 1),
        ("other/bug.csv", 0),
        ("README.md", 0),
    ] {
        let directory = TestDirectory::new();
        directory.write_file(&format!("corpus/{file_name}"), WRONG_VECTOR);
        run_list(&directory, &list, "").assert_exit_code(expected_exit_code);
        directory
            .run_dotcheck("merge out --out merged")
            .assert_exit_code(expected_exit_code);
        let junit = directory.read_file("merged/junit.xml");
        let has_junit_passed = junit.contains("failures=\"0\" errors=\"0\"");
        assert_eq!(has_junit_passed, expected_exit_code == 0, "{file_name}");
    }
}

#[test]
fn exhaustive_entry_requests_every_input() {
    let directory = TestDirectory::new();
    let exhaustive_list = "[[entry]]\nunits = ['v100-fp16-fp16:in_format=e2m1,block=1,lanes=1']\n\
        stimulus = ['exhaustive']\nmodels = ['golden', 'cmodel']\n";
    let short_list = format!("{exhaustive_list}vectors = 1000");
    run_list(&directory, &short_list, "")
        .assert_exit_code(2)
        .assert_output_contains("needs 16777216 vectors");
    let summary = run_list(&directory, exhaustive_list, "--shard 1/64 --json")
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(summary["entries"][0]["request"]["vectors"], 1 << 24);
}

#[test]
fn required_statistics_without_baseline_are_inconclusive() {
    let directory = TestDirectory::new();
    let list = "[[entry]]\nunits = ['v100-fp16-fp32:frac_bits=20']\n\
        models = ['golden', 'cmodel']\nvectors = 2000\n";
    run_list(&directory, list, "")
        .assert_exit_code(0)
        .assert_output_contains("not tested");
    run_list(&directory, &format!("{list}statistics = true"), "")
        .assert_exit_code(3)
        .assert_output_contains("statistics = true, but");
}

#[test]
fn every_report_lists_scope_and_shard() {
    let directory = TestDirectory::new();
    let list = format!("{ENTRY}{NO_STATISTICS}models = ['golden', 'cmodel']");
    let output = run_list(&directory, &list, "--shard 1/2").assert_exit_code(0);
    let reports = ["report.html", "junit.xml", "results.csv"]
        .map(|name| directory.read_file(&format!("out/{name}")));
    for report in reports.iter().chain([&output.stdout]) {
        for expected in [
            "cmodel against golden",
            "rtl: not requested",
            "shard 1/2 alone",
        ] {
            assert!(
                report.contains(expected),
                "expected `{expected}` in {report}"
            );
        }
    }
    assert!(reports[1].contains("classname=\"dotcheck.shard-1-of-2\""));
    let summary = run_list(&directory, &list, "--json")
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(summary["entries"][0]["engine"], "none");
    assert_eq!(
        summary["entries"][0]["scope"]["skipped_models"][0]["model"],
        "rtl"
    );
}

#[test]
fn baseline_comparison_lists_every_scope_reduction() {
    let directory = TestDirectory::new();
    directory.write_file("corpus/dot/old.csv", CORRECT_VECTOR);
    let list = format!(
        "corpus = 'corpus'\n{ENTRY}{}{NO_STATISTICS}",
        ENTRY.replace("'dot'", "'other'")
    );
    run_list(&directory, &list, "").assert_exit_code(0);
    run_list(&directory, &list, "--baseline out")
        .assert_exit_code(0)
        .assert_output_contains("nothing changed");
    // A run that ends with an error must not discard the baseline.
    run_list(&directory, "entry = []", "--baseline out").assert_exit_code(2);
    let reduced_list =
        format!("{ENTRY}{NO_STATISTICS}models = ['golden', 'cmodel']").replace("2000", "1000");
    run_list(&directory, &reduced_list, "--baseline out")
        .assert_exit_code(0)
        .assert_output_contains("dot: models no longer checked: rtl")
        .assert_output_contains("dot: generated vectors fell from 2,000 to 1,000")
        .assert_output_contains("dot: statistics are no longer tested")
        .assert_output_contains("dot: corpus files no longer replayed: dot/old.csv")
        .assert_output_contains("other: is no longer run");
}

#[test]
fn special_characters_in_names_are_escaped_in_reports_and_repeat_command() {
    let directory = TestDirectory::new();
    write_cmodel_bench(&directory, "model");
    inject_cmodel_bug(&directory, "model");
    directory.write_file(
        "model.toml",
        directory.read_file("model.toml") + "\n[[variant]]\nname = '-O2'",
    );
    let list =
        format_cmodel_entry("model").replace("name = 'model'", r#"name = " =1 \uffff\u001b""#);
    let summary = run_list(&directory, &list, "--json")
        .assert_exit_code(1)
        .parse_json();
    let failure = &summary["entries"][0]["failures"][0];
    let (_, repeat_arguments) = failure["repeat"].as_str().unwrap().split_once(' ').unwrap();
    directory.run_dotcheck(repeat_arguments).assert_exit_code(1);
    assert!(directory.read_file("out/results.csv").contains("\n' =1"));
    let junit = directory.read_file("out/junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let node = junit
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    let first_reason = node
        .attribute("message")
        .unwrap()
        .split("; ")
        .next()
        .unwrap();
    assert!(node.text().unwrap().starts_with(first_reason));
}

#[test]
fn built_in_smoke_tier_passes() {
    let directory = TestDirectory::new();
    let output = directory
        .run_dotcheck("regress --tier smoke --out out --json")
        .assert_exit_code(0);
    assert_eq!(output.parse_json()["entries"].as_array().unwrap().len(), 6);
}

#[test]
fn invalid_list_tier_or_output_directory_is_rejected() {
    let directory = TestDirectory::new();
    directory
        .run_dotcheck("regress --tier nighty --out out")
        .assert_exit_code(2)
        .assert_output_contains("the nearest is `nightly`");
    for (list, expected_message) in [
        ("entry = []", "no entry is selected"),
        (
            "[[entry]]\nunit = ['ieee']",
            "list.toml:2:1: unknown key `unit`",
        ),
        (
            "[[entry]]\nunits = ['t4-fp16-fp32']\nvectors = 0",
            "list.toml:1:1: `vectors`",
        ),
        (
            "[[entry]]\nunits = ['t4-fp16-fp32', 't4-fp16-fp32']",
            "two entries are named",
        ),
        (
            "[[entry]]\nunits = ['t4-fp16-fp32']\nsweep = { bloc = [1] }",
            "the nearest is `block`",
        ),
        ("[[entry]]\nunits = ['ieee']", "needs at least two models"),
    ] {
        run_list(&directory, list, "")
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
    directory.write_file("user_files/junit.xml", "");
    directory
        .run_dotcheck("regress --out user_files")
        .assert_exit_code(2)
        .assert_output_contains("dotcheck did not write this file");
}
