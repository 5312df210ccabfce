//! Injects a fault into each model, and checks that the run fails and that its output files
//! reproduce the failure.

use serde_json::json;

use crate::common::artifacts::{parse_csv_rows, read_waveform_value};
use crate::common::{TestDirectory, get_project_path};

#[test]
fn rtl_fault_is_attributed_minimized_traced_and_replayed() {
    let directory = TestDirectory::new();
    directory.copy_project_files("rtl", "my rtl").replace_text(
        "my rtl/dot_round.sv",
        "SignedZero | (rounded != '0)",
        "1'b1",
    );
    let output = directory
        .run_dotcheck("run v100-fp16-fp16 --rtl-dir 'my rtl' --vectors 100000")
        .assert_exit_code(1);
    let output = output
        .assert_output_contains(
            "rtl differs from golden and cmodel: zero result has the wrong sign",
        )
        .assert_output_contains("rtl     0x8000 = -0.0")
        .assert_output_contains("the other lanes are +0");
    let output = output
        .assert_output_contains("the golden model's steps")
        .assert_output_contains("it behaves like signed_zero=yes");

    for row in parse_csv_rows(&directory.read_file("sim_results/mismatches.csv")) {
        assert_eq!(
            [&row["d"], &row["golden"], &row["cmodel"], &row["rtl"]],
            ["0x0000", "0x0000", "0x0000", "0x8000"]
        );
        let waveform = directory.get_path("sim_results").join(&row["waveform"]);
        let time: u64 = row["time_ns"].parse().unwrap();
        assert_eq!(time, 10 * row["cycle"].parse::<u64>().unwrap());
        assert_eq!(
            [time - 10, time].map(|time| read_waveform_value(&waveform, "out_valid_o", time)),
            [0, 1]
        );
        assert_eq!(read_waveform_value(&waveform, "d_o", time), 0x8000);
    }

    let replay_arguments = output
        .stdout
        .lines()
        .find_map(|line| line.split_once("dotcheck replay "))
        .unwrap()
        .1;
    directory
        .run_dotcheck(&format!("replay {replay_arguments}"))
        .assert_exit_code(1)
        .assert_output_contains("rtl differs from");
    directory
        .run_dotcheck("replay v100-fp16-fp16 sim_results/mismatches.csv")
        .assert_exit_code(0)
        .assert_output_contains("file,golden,cmodel,rtl");

    directory
        .run_dotcheck("run v100-fp16-fp16 --vectors 1000")
        .assert_exit_code(0);
    assert!(
        !directory.get_path("sim_results/mismatches.csv").exists()
            && directory
                .get_path("sim_results/previous/mismatches.csv")
                .exists()
    );
}

#[test]
fn accumulator_and_tile_faults_fail_and_replay() {
    for (top, file, original_text, faulty_text) in [
        (
            "accumulator",
            "dot_accumulator.sv",
            "in_ready_o && beat_q",
            "in_ready_o",
        ),
        ("tile:1x2", "mma_tile.sv", "column[j]", "column[0]"),
    ] {
        let directory = TestDirectory::new();
        directory.copy_project_files("rtl", "rtl");
        let text = directory.read_file(&format!("rtl/{file}"));
        let (before, after) = text.rsplit_once(original_text).unwrap();
        directory.write_file(
            &format!("rtl/{file}"),
            [before, faulty_text, after].concat(),
        );
        let unit = format!("v100-fp16-fp16 --top {top}");
        directory
            .run_dotcheck(&format!("run {unit} --rtl-dir rtl --vectors 20000"))
            .assert_exit_code(1)
            .assert_output_contains("rtl differs from");
        directory
            .run_dotcheck(&format!(
                "replay {unit} --rtl-dir rtl sim_results/mismatches.csv"
            ))
            .assert_exit_code(1);
        directory
            .run_dotcheck(&format!("replay {unit} sim_results/mismatches.csv"))
            .assert_exit_code(0);
    }
}

#[test]
fn cmodel_fault_is_attributed_to_cmodel() {
    let directory = TestDirectory::new();
    directory
        .copy_project_files("examples/own_design", ".")
        .copy_project_files("cmodel", "cmodel");
    let sources = std::fs::read_dir(directory.get_path("cmodel"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let sources: Vec<_> = sources
        .filter(|path| path.extension().is_some_and(|extension| extension == "cpp"))
        .chain(["entry.cpp".into()])
        .collect();
    directory
        .replace_text("dotcheck.toml", "[\"my_model.c\"]", &format!("{sources:?}"))
        .write_file(
            "entry.cpp",
            r#"#include "cmodel/dot_model.h"
        extern "C" uint32_t my_dot(const uint16_t* a, const uint16_t* b, uint32_t c) {
          dotcheck::cmodel::Unit v100;
          v100.block = 4, v100.frac_bits = 23, v100.out_round = dotcheck::cmodel::Round::Rtz;
          const uint32_t wide_a[] = {a[0], a[1], a[2], a[3]}, wide_b[] = {b[0], b[1], b[2], b[3]};
          return dot(v100, wide_a, wide_b, 4, c);
        }"#,
        );
    let run_arguments = "run --bench dotcheck.toml --vectors 20000 --stimulus mixed";
    directory.run_dotcheck(run_arguments).assert_exit_code(0);
    directory.replace_text("cmodel/result.h", "sign_bit_ - 1,", "sign_bit_ - 2,");
    directory
        .run_dotcheck(run_arguments)
        .assert_exit_code(1)
        .assert_output_contains(
            "cmodel differs from golden and rtl: NaN result has a different bit pattern",
        );
}

/// The unit keeps its name while its parameters change, as when a profile is edited.
#[test]
fn statistics_detect_alignment_bit_removed_from_all_three_models() {
    let directory = TestDirectory::new();
    let signatures = std::fs::read_to_string(get_project_path("signatures.toml")).unwrap();
    directory.write_file(
        "pins.toml",
        signatures.replace("\"fixed-float:addends=16,extra_bits=1\"", "\"adder.toml\""),
    );
    let run_arguments = "run adder.toml --signatures pins.toml --vectors 20000 --json";
    directory
        .write_file(
            "adder.toml",
            "base = 'fixed-float'\naddends = 16\nextra_bits = 1\n",
        )
        .run_dotcheck(run_arguments)
        .assert_exit_code(0);
    let summary = directory
        .replace_text("adder.toml", "bits = 1", "bits = 0")
        .run_dotcheck(run_arguments)
        .assert_exit_code(1)
        .parse_json();
    let target = &summary["targets"][0];
    assert_eq!(summary["mismatches"], 0);
    assert_eq!(target["models"], json!(["golden", "cmodel", "rtl"]));
    assert_eq!(target["statistics"]["verdict"], "fail");
    assert_eq!(target["statistics"]["model"], "rtl");
}

#[test]
fn rtl_rejects_unsupported_parameter() {
    let directory = TestDirectory::new();
    let text = directory
        .copy_project_files("rtl", "rtl")
        .read_file("rtl/dot_unit.sv");
    directory.write_file("rtl/dot_unit.sv", text.replacen("(FracBits)", "(0)", 1));
    directory
        .run_dotcheck("run v100-fp16-fp16 --rtl-dir rtl")
        .assert_exit_code(2)
        .assert_output_contains("FracBits");
}
