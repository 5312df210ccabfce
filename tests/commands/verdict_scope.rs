//! Tests that a command passes only if it performed every check that its arguments request.

use crate::common::{CommandOutput, TestDirectory};

const UNIT: &str = "v100-fp16-fp32";
const SOFTWARE_MODELS: &str = "--models golden,cmodel";

/// Returns a vector file with the single vector 1 * 1 + 1 = 2 and the given extra columns.
fn format_vector_file(extra_names: &str, extra_cells: &str) -> String {
    format!("a0,b0,c,d,{extra_names}\n0x3c00,0x3c00,0x3f800000,0x40000000,{extra_cells}\n")
}

fn replay_with_columns(extra_names: &str, extra_cells: &str) -> CommandOutput {
    let directory = TestDirectory::new();
    directory.write_file("v.csv", format_vector_file(extra_names, extra_cells));
    directory.run_dotcheck(&format!("replay {UNIT} v.csv --models golden"))
}

/// Rewrites the last cell, `d`, of each row. `get_result` receives the row index and that cell.
fn replace_results(vectors: &str, get_result: impl Fn(usize, &str) -> &str) -> String {
    let (header, rows) = vectors.split_once('\n').unwrap();
    assert!(header.ends_with(",d"), "{header}");
    let rows = rows.lines().enumerate().map(|(index, row)| {
        let (operands, result) = row.rsplit_once(',').unwrap();
        format!("{operands},{}\n", get_result(index, result))
    });
    format!("{header}\n{}", rows.collect::<String>())
}

#[test]
fn replay_compares_result_columns() {
    replay_with_columns("rtl", "0x40000000")
        .assert_exit_code(0)
        .assert_output_contains("  compared: rtl");
    replay_with_columns("rtl", "0x40000001")
        .assert_exit_code(1)
        .assert_output_contains("column rtl differs from d")
        .assert_output_contains("first on line 2: expected 0x40000000, found 0x40000001");
    replay_with_columns("cmodel", "")
        .assert_exit_code(2)
        .assert_output_contains("cmodel");
    replay_with_columns("flags,rtl_flags", "0x00,0x00").assert_exit_code(0);
    replay_with_columns("flags,rtl_flags", "0x00,0x01")
        .assert_exit_code(1)
        .assert_output_contains("differs from flags");
    replay_with_columns("rtl_flags", "0x01")
        .assert_exit_code(2)
        .assert_output_contains("no column `flags`");
}

#[test]
fn replay_reports_ignored_columns() {
    replay_with_columns("model,r0,gap", "x,0x1,3")
        .assert_exit_code(0)
        .assert_output_contains(": gap, model, r0");
    replay_with_columns("rtl,fails,signature", "0x0,1,old")
        .assert_exit_code(0)
        .assert_output_contains("fails, rtl, signature");
    for (misspelled_name, suggested_name) in [
        ("rlt", "`rtl`"),
        ("fflags", "`flags`"),
        ("c_model", "`cmodel`"),
    ] {
        replay_with_columns(misspelled_name, "0x01")
            .assert_exit_code(2)
            .assert_output_contains(suggested_name);
    }
}

#[test]
fn options_without_effect_are_rejected() {
    let directory = TestDirectory::new();
    directory.write_file("v.csv", format_vector_file("flags", "0x01"));
    directory.write_file(
        "pins.toml",
        "format = 1\n[unit.other]\nsamples = 9\nmse = 1.0\nspread = 1.0\n",
    );
    let small_unit = "v100-fp16-fp16:lanes=1,block=1";
    for (arguments, expected_message) in [
        (
            format!("run {UNIT} {SOFTWARE_MODELS} --engine gates"),
            "--engine gates needs the RTL",
        ),
        (
            format!("run {UNIT} {SOFTWARE_MODELS} --rtl-dir rtl"),
            "--rtl-dir rtl needs the RTL",
        ),
        (
            "run mi300-fp16-fp32 --top tile:2x2".into(),
            "--top tile:2x2 needs the RTL",
        ),
        (format!("replay {UNIT} v.csv --rtl-dir absent"), "absent"),
        (
            format!("replay {UNIT} v.csv --models cmodel"),
            "no selected model gives flags",
        ),
        (
            format!("run {small_unit} {SOFTWARE_MODELS} --stimulus exhaustive --vectors 99"),
            "but only 99",
        ),
        (
            format!("run {UNIT} {SOFTWARE_MODELS} --signatures pins.toml"),
            "none of its signatures",
        ),
        (
            format!("run {UNIT} --signatures pins.toml --stimulus bits"),
            "needs the statistics",
        ),
        (
            format!("stats {UNIT} --signatures pins.toml"),
            "none of its signatures",
        ),
        (
            format!("stats {UNIT} --signatures pins.toml --inputs wide"),
            "normal inputs only",
        ),
        (
            format!("stats {UNIT} --file v.csv --samples 2"),
            "it has 1 vectors",
        ),
    ] {
        directory
            .run_dotcheck(&arguments)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}

#[test]
fn empty_profile_directory_is_rejected() {
    let directory = TestDirectory::new();
    let mut command = directory.build_command(&format!("run {UNIT} {SOFTWARE_MODELS} --vectors 9"));
    CommandOutput::from(command.env("DOTCHECK_PROFILES", ".").output().unwrap())
        .assert_exit_code(2)
        .assert_output_contains("no profile");
}

#[test]
fn pinned_signature_matches_any_path_to_its_unit_file() {
    let directory = TestDirectory::new();
    directory
        .write_file("units/u.toml", "base = 'v100-fp16-fp32'\nfrac_bits = 22\n")
        .write_file("pins/keep", "");
    directory
        .run_dotcheck("pin ./units/u.toml --file pins/s.toml --samples 2e4")
        .assert_exit_code(0);
    directory
        .run_dotcheck("pin --file pins/s.toml --samples 2e4")
        .assert_exit_code(0)
        .assert_output_contains(", was ");
    assert_eq!(
        directory.read_file("pins/s.toml").matches("[unit.").count(),
        1
    );
    directory.replace_text("units/u.toml", "22", "19");
    for (working_directory, unit, signature_directory) in [
        ("", "units/u.toml", "pins"),
        ("units", "./u.toml", "../pins"),
    ] {
        let arguments =
            format!("stats {unit} --signatures {signature_directory}/s.toml --samples 5000");
        let output = directory
            .build_command(&arguments)
            .current_dir(directory.get_path(working_directory))
            .output();
        CommandOutput::from(output.unwrap())
            .assert_exit_code(1)
            .assert_output_contains("from the pinned signature");
    }
}

#[test]
fn recording_passes_only_with_enough_varied_results_that_match_reference() {
    let directory = TestDirectory::new();
    let vectors = directory
        .run_dotcheck(&format!("vectors {UNIT} --vectors 2000"))
        .assert_exit_code(0)
        .stdout;
    let run_stats = |unit: &str, text: &str| {
        directory
            .write_file("v.csv", text)
            .run_dotcheck(&format!("stats {unit} --file v.csv"))
    };
    let nan = "0x7fffffff";
    assert!(vectors.contains(nan));
    run_stats(UNIT, &vectors)
        .assert_exit_code(0)
        .assert_output_contains("2000 of the 2000");

    let replace_nan =
        |replacement| replace_results(&vectors, |_, d| if d == nan { replacement } else { d });
    run_stats(&format!("{UNIT}:nan=any"), &replace_nan("0x7fc00000"))
        .assert_exit_code(0)
        .assert_output_contains("2000 of the 2000");
    run_stats(UNIT, &replace_nan("0x00000000"))
        .assert_exit_code(1)
        .assert_output_contains("not finite");
    let with_nans = replace_results(&vectors, |index, d| if index % 99 == 0 { nan } else { d });
    run_stats(UNIT, &with_nans)
        .assert_exit_code(1)
        .assert_output_contains("not finite");
    run_stats(UNIT, &replace_results(&vectors, |_, _| "0x00000000")).assert_exit_code(1);

    let lines: Vec<&str> = vectors.split_inclusive('\n').collect();
    run_stats(UNIT, &lines[..50].concat())
        .assert_exit_code(3)
        .assert_output_contains("it takes 1000");
    let constant_vectors =
        "a0,b0,c,d\n".to_string() + &"0x0000,0x0000,0x00000000,0x00000000\n".repeat(1500);
    run_stats(UNIT, &constant_vectors)
        .assert_exit_code(3)
        .assert_output_contains("nearly constant");
}

#[test]
fn overflow_in_both_subject_and_reference_is_inconclusive() {
    let arguments = "stats v100-fp16-fp16 --inputs wide --samples 4000";
    TestDirectory::new()
        .run_dotcheck(arguments)
        .assert_exit_code(3)
        .assert_output_contains("the scores exclude");
}

#[test]
fn eval_respects_beats_column() {
    let directory = TestDirectory::new();
    directory.write_file(
        "v.csv",
        "a0,a1,b0,b1,c,beats\n0x3c00,0x3c00,0x3c00,0x3c00,0x00000000,1\n",
    );
    let input = std::fs::File::open(directory.get_path("v.csv")).unwrap();
    let output = directory
        .build_command(&format!("eval {UNIT}:block=1"))
        .stdin(input)
        .output();
    assert_eq!(
        CommandOutput::from(output.unwrap())
            .assert_exit_code(0)
            .stdout,
        "0x3f800000\n"
    );
}
