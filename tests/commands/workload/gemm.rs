//! Tests the results of `gemm`, its block scales and its output files.

use std::process::Command;

use dotcheck::number::Format;
use dotcheck::workload::array::Array;
use serde_json::json;

use super::helpers::{
    Operands, create_constant_matrix, create_npy_file, create_random_matrix, scale_array,
    write_test_matrix,
};
use crate::common::{CommandOutput, TestDirectory};

#[test]
fn gemm_matches_replay_of_each_element() {
    let m = 9;
    let k = 37;
    let n = 11;
    let directory = TestDirectory::new();
    let a = write_test_matrix(&directory, "A.npy", [m, k], Format::FP16);
    let b = write_test_matrix(&directory, "B.csv", [k, n], Format::FP16);
    let c = write_test_matrix(&directory, "C.npy", [m, n], Format::FP32);
    directory
        .run_dotcheck("gemm h100-fp16-fp32 A.npy B.csv C.npy -o D.npy --models cmodel")
        .assert_exit_code(0);
    let product = Array::read_file(&directory.get_path("D.npy"), Format::FP32).unwrap();
    let d = product.to_encoded(Format::FP32).codes;

    let list_column_names = |operand| (0..k).map(move |lane| format!("{operand}{lane},"));
    let mut vector_file: String = list_column_names('a')
        .chain(list_column_names('b'))
        .collect();
    vector_file += "c,d\n";
    for index in 0..m * n {
        let a_row = &a[index / n * k..][..k];
        let b_column = b[index % n..].iter().step_by(n);
        let codes = a_row.iter().chain(b_column).chain([&c[index], &d[index]]);
        let cells = Vec::from_iter(codes.map(|code| format!("{code:#x}")));
        vector_file += &(cells.join(",") + "\n");
    }
    directory.write_file("rows.csv", vector_file);
    directory
        .run_dotcheck("replay h100-fp16-fp32 rows.csv")
        .assert_exit_code(0);
    directory
        .run_dotcheck("replay a100-fp16-fp32 rows.csv")
        .assert_exit_code(1);
}

#[test]
fn built_in_tile_matches_golden_model() {
    let directory = TestDirectory::new();
    write_test_matrix(&directory, "A.npy", [9, 21], Format::FP32);
    write_test_matrix(&directory, "B.npy", [21, 7], Format::FP32);
    let command = "gemm a100-tf32-fp32 A.npy B.npy --models rtl --split-k 2 --json";
    let report = directory
        .run_dotcheck(command)
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(report["units"][0]["models"], json!(["golden", "rtl"]));
}

#[test]
fn each_unit_gets_a_report_and_a_numbered_file() {
    let directory = TestDirectory::new();
    write_test_matrix(&directory, "A.npy", [9, 21], Format::FP32);
    write_test_matrix(&directory, "B.npy", [21, 7], Format::FP32);
    let command = "gemm ieee h100-e4m3-fp32 A.npy B.npy -o D.npy --json";
    let report = directory
        .run_dotcheck(command)
        .assert_exit_code(0)
        .parse_json();
    let get_relative_error = |unit_index: usize| {
        report["units"][unit_index]["total_error"]["relative"]
            .as_f64()
            .unwrap()
    };
    assert!(get_relative_error(0) < 1e-6, "{report}");
    assert!(get_relative_error(1) > 1e-3, "{report}");
    assert_eq!(report["files"], json!(["D-1.npy", "D-2.npy"]));
}

#[test]
fn numbered_files_default_to_npy_extension() {
    let directory = TestDirectory::new();
    directory.write_file("x.csv", "2.0\n");
    let output = directory.run_dotcheck("gemm ieee ieee x.csv x.csv -o D --no-report --json");
    let expected = json!({ "files": ["D-1.npy", "D-2.npy"] });
    assert_eq!(output.assert_exit_code(0).parse_json(), expected);
}

#[test]
fn operand_encodings_require_input_format() {
    let directory = TestDirectory::new();
    // These are 1.0 and 2.0 in e4m3.
    let codes = [0x38, 0x40];
    directory
        .write_file("A.npy", create_npy_file("<V1", "1, 2", &codes))
        .write_file("U.npy", create_npy_file("|u1", "1, 2", &codes))
        .write_file("B.csv", "1.0\n1.0\n");
    directory
        .run_dotcheck("gemm h100-e5m2-fp32 A.npy B.csv")
        .assert_exit_code(2)
        .assert_output_contains("--input-format");
    for operand in ["A.npy", "U.npy --encodings"] {
        let command = format!("gemm h100-e5m2-fp32 {operand} B.csv --input-format e4m3 -o D.csv");
        directory.run_dotcheck(&command).assert_exit_code(0);
        assert_eq!(directory.read_file("D.csv"), "3.0\n");
    }
}

#[test]
fn nvfp4_product_has_the_scale_of_its_inputs() {
    let unit = "b200_tcgen05-nvfp4-fp32";
    let large_operands = Operands {
        a: create_constant_matrix([1, 16], 6000.0),
        b: create_constant_matrix([16, 1], 6.0),
    };
    assert_eq!(
        large_operands.multiply_on_unit(unit, None).values(),
        [576_000.0]
    );
    let c = create_constant_matrix([1, 1], 5.0);
    assert_eq!(
        large_operands.multiply_on_unit(unit, Some(c)).values(),
        [576_005.0]
    );

    let a = create_random_matrix([4, 64], -1.0, Format::FP32, 1);
    let b = create_random_matrix([64, 4], -1.0, Format::FP32, 2);
    let multiply_scaled = |a_exponent: i32, b_exponent: i32| {
        let operands = Operands {
            a: scale_array(&a, 2f64.powi(a_exponent)),
            b: scale_array(&b, 2f64.powi(b_exponent)),
        };
        operands.multiply_on_unit(unit, None)
    };
    let unscaled_product = multiply_scaled(0, 0);
    for exponent in [-40, -13, 30] {
        let expected = scale_array(&unscaled_product, 2f64.powi(exponent));
        assert_eq!(multiply_scaled(0, exponent), expected);
    }
    // The product of the unit's sum and A's tensor scale alone would overflow fp32.
    assert_eq!(
        multiply_scaled(125, -110),
        scale_array(&unscaled_product, 32768.0)
    );
}

#[test]
fn scale_block_with_infinity_or_nan_gives_nan() {
    for input_format in ["mxe4m3", "mxe5m2", "mxfp4", "nvfp4"] {
        for special_value in [f64::INFINITY, f64::NAN] {
            let operands = Operands {
                a: Array::new([2, 2], [1.0, special_value, 1.0, 2.0]).unwrap(),
                b: create_constant_matrix([2, 1], 1.0),
            };
            let d = operands.multiply_on_unit(&format!("b200_tcgen05-{input_format}-fp32"), None);
            assert!(d.values()[0].is_nan(), "{input_format}: {d:?}");
            assert!((d.values()[1] - 3.0).abs() < 1e-6, "{input_format}: {d:?}");
        }
    }
}

#[test]
fn product_without_c_preserves_sign_of_zero() {
    let compute_sum_bits = |terms: [f64; 3]| {
        let operands = Operands {
            a: Array::new([1, 3], terms).unwrap(),
            b: create_constant_matrix([3, 1], 1.0),
        };
        operands.multiply_on_unit("ieee:operands=ab", None).values()[0].to_bits()
    };
    assert_eq!(compute_sum_bits([-0.0; 3]), (-0f64).to_bits());
    assert_eq!(compute_sum_bits([1.0, -1.0, -0.0]), 0);
}

#[test]
fn output_extension_selects_file_kind() {
    let directory = TestDirectory::new();
    directory
        .write_file("A.csv", "2.0\n")
        .write_file("B.csv", "3.0,4.0\n");
    directory
        .run_dotcheck("gemm ieee A.csv B.csv -o D.txt")
        .assert_exit_code(0);
    assert_eq!(directory.read_file("D.txt"), "6.0 8.0\n");
    directory
        .run_dotcheck("gemm ieee A.csv B.csv -o D.json")
        .assert_exit_code(2)
        .assert_output_contains(".npy, .csv");
}

#[test]
fn gemm_replaces_no_input_and_no_user_file() {
    let directory = TestDirectory::new();
    directory
        .write_file("A.csv", "2.0\n")
        .write_file("B.csv", "3.0,4.0\n")
        .write_file("D-2.csv", "user data");
    directory
        .run_dotcheck("gemm ieee A.csv B.csv -o ./A.csv")
        .assert_exit_code(2)
        .assert_output_contains("replace an input");
    assert_eq!(directory.read_file("A.csv"), "2.0\n");
    directory
        .run_dotcheck("gemm ieee ieee A.csv B.csv -o D.csv")
        .assert_exit_code(2)
        .assert_output_contains("did not write");
    assert_eq!(directory.read_file("D-2.csv"), "user data");
    // The second run replaces the numbered files of the first.
    for _ in 0..2 {
        directory
            .run_dotcheck("gemm ieee ieee A.csv B.csv -o E.csv")
            .assert_exit_code(0);
    }
}

/// Runs dotcheck in a shell whose resource limits `limit_command` has set.
fn run_with_limit(
    directory: &TestDirectory,
    limit_command: &str,
    arguments: &str,
) -> CommandOutput {
    let dotcheck = directory.build_command(arguments);
    let mut shell = Command::new("sh");
    shell
        .arg("-c")
        .arg(format!("{limit_command}; exec \"$@\""))
        .arg("sh");
    shell.arg(dotcheck.get_program()).args(dotcheck.get_args());
    shell.current_dir(directory.get_path(""));
    CommandOutput::from(shell.output().unwrap())
}

#[test]
fn failed_write_preserves_previous_output() {
    let directory = TestDirectory::new();
    directory
        .write_file("A.csv", "1.0\n".repeat(1024))
        .write_file("B.csv", "1.0\n")
        .write_file("D.csv", "previous output");
    run_with_limit(
        &directory,
        "trap '' XFSZ; ulimit -f 1",
        "gemm ieee A.csv B.csv -o D.csv",
    )
    .assert_exit_code(2);
    assert_eq!(directory.read_file("D.csv"), "previous output");
}

#[test]
fn computations_over_the_memory_limit_are_rejected() {
    let directory = TestDirectory::new();
    for (name, shape) in [("A.npy", [16384, 1]), ("B.npy", [1, 16384])] {
        let encoded = create_constant_matrix(shape, 1.0).to_encoded(Format::FP16);
        encoded.write_file(&directory.get_path(name)).unwrap();
    }
    directory.write_file(
        "truncated.npy",
        create_npy_file("<f8", "16384, 16384", &[0; 8]),
    );
    for (arguments, expected_message) in [
        ("gemm ieee A.npy B.npy", "more memory"),
        ("gemm ieee A.npy B.npy -o D.npy --no-report", "more memory"),
        ("gemm ieee A.npy B.npy A.npy", "more memory"),
        ("gemm ieee truncated.npy B.npy", "is truncated"),
        (
            "compare --op matmul --terms 1e6 --rows 200 --curate integers --out case",
            "more memory",
        ),
    ] {
        run_with_limit(&directory, "ulimit -v 1000000", arguments)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}
