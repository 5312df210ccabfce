//! Tests the profile library: profiles without RTL, block scales, descriptions and users' profiles.

use crate::common::{CommandOutput, TestDirectory};

#[test]
fn unit_without_rtl_is_rejected_with_unsupported_setting() {
    for (unit, setting) in [
        ("b200-e4m3-fp16", "structure=via_fp16"),
        ("mi300-fp16-fp32", "structure=late_c"),
        ("mi250-fp16-fp32", "structure=ftz_tree"),
        ("b200_tcgen05-mxe4m3-fp32", "scale_format=ue8m0"),
        ("ada-e4m3-fp32:b_format=e5m2", "b_format=e5m2"),
        ("b200_tcgen05-e2m1-fp32", "in_format=e2m1"),
        ("a100-fp64-fp64", "ieee_zero=yes"),
    ] {
        let expected = format!("there is no RTL for {setting}");
        TestDirectory::new()
            .run_dotcheck(&format!("run {unit} --models golden,rtl"))
            .assert_exit_code(2)
            .assert_output_contains(&expected);
    }
}

#[test]
fn scaled_vectors_replay_only_on_matching_unit() {
    let directory = TestDirectory::new();
    let unit = "b200_tcgen05-nvfp4-fp32";
    directory
        .run_dotcheck(&format!("vectors {unit} --vectors 200 -o scaled.csv"))
        .assert_exit_code(0);
    directory
        .run_dotcheck(&format!("replay {unit} scaled.csv --models golden,cmodel"))
        .assert_exit_code(0);
    directory
        .run_dotcheck("replay b200_tcgen05-e2m1-fp32 scaled.csv")
        .assert_exit_code(2)
        .assert_output_contains("a column `sa0`");
    directory
        .run_dotcheck("replay b200_tcgen05-mxfp4-fp32 scaled.csv")
        .assert_exit_code(2)
        .assert_output_contains("a column `sa2`");
    directory
        .run_dotcheck(&format!("replay {unit}:scale_block=8,group=8 scaled.csv"))
        .assert_exit_code(2)
        .assert_output_contains("`sa4`");
    directory
        .run_dotcheck(&format!("replay {unit}:frac_bits=20 scaled.csv"))
        .assert_exit_code(1)
        .assert_output_contains("lanes 48 to 63");
}

#[test]
fn profile_description_lists_assumed_rules() {
    let directory = TestDirectory::new();
    let output = directory
        .run_dotcheck("units h100-e4m3-fp32")
        .assert_exit_code(0)
        .assert_output_contains("evidence: silicon");
    output
        .assert_output_contains("toward zero at 13 bits below it")
        .assert_output_contains("the handling of a nonzero c")
        .assert_output_contains("NaN pattern");
    directory
        .run_dotcheck("units mi250-fp16-fp32")
        .assert_exit_code(0)
        .assert_output_contains("count as +0")
        .assert_output_contains("all rules are assumed");
}

const USER_PROFILES: &str = "[[row]]\ndevices = ['npu']\ninputs = ['fp16', 'bf16']\nbase = 'h100-fp16-fp32'\n\
                   evidence = 'definition'\nnote = 'test'\nunit = { frac_bits = 20 }\n";

fn run_with_user_profiles(profiles: &str, arguments: &str) -> CommandOutput {
    let directory = TestDirectory::new();
    let mut command = directory
        .write_file("user.toml", profiles)
        .build_command(arguments);
    command
        .env("DOTCHECK_PROFILES", ".")
        .output()
        .unwrap()
        .into()
}

#[test]
fn user_profile_files_are_loaded_and_validated() {
    assert_eq!(
        run_with_user_profiles(USER_PROFILES, "units npu-bf16-fp32 --json").parse_json()["unit"]["frac_bits"],
        20
    );
    run_with_user_profiles(USER_PROFILES, "units")
        .assert_exit_code(0)
        .assert_output_contains("npu-fp16-fp32");
    for (old_text, new_text, expected) in [
        (
            "'npu",
            "'h100",
            "there is already a profile `h100-fp16-fp32`",
        ),
        ("'npu", "'n:u", "a name has letters"),
        ("20", "0", "user.toml:7:22: frac_bits"),
        ("'h100", "'h1000", "the nearest is `h100-fp16-fp32`"),
        ("note", "nose", "the nearest is `note`"),
    ] {
        run_with_user_profiles(
            &USER_PROFILES.replace(old_text, new_text),
            "units h100-fp16-fp32",
        )
        .assert_exit_code(2)
        .assert_output_contains(expected);
    }
}
