//! Compares the built-in RTL with the other two models, across profiles, parameters and topologies.

use dotcheck::unit::Unit;
use proptest::prelude::*;

use crate::common::TestDirectory;
use crate::common::corners::FUSED_CASES;
use crate::common::units::{
    DETERMINISTIC_MODES, create_seeded_config, generate_fused_unit, list_distinct_profiles,
};

const ALL_MODELS: &str = "--models golden,cmodel,rtl";
const RTL_IN_FORMATS: &[&str] = &["fp32", "tf32", "bf16", "fp16", "e4m3", "e5m2"];
const RTL_ACC_FORMATS: &[&str] = &["fp32", "fp16"];

#[test]
fn models_match_on_100_million_vectors_across_profiles() {
    const MIN_VECTOR_COUNT: usize = 100_000_000;
    let directory = TestDirectory::new();
    let has_rtl = |profile: &&str| {
        let command = format!("run {profile} {ALL_MODELS} --vectors 1 --stimulus bits");
        directory.run_dotcheck(&command).status != 2
    };
    let profiles: Vec<&str> = list_distinct_profiles()
        .into_iter()
        .filter(has_rtl)
        .collect();
    assert!(
        profiles.len() >= 25,
        "only {} profiles have RTL",
        profiles.len()
    );

    // An exact sum is hundreds of bits wide and ten times slower to simulate, so it gets fewer
    // vectors.
    let is_exact = |profile: &str| profile.parse::<Unit>().unwrap().frac_bits.is_none();
    let windowed_count = profiles.iter().filter(|profile| !is_exact(profile)).count();
    let vectors_per_profile = MIN_VECTOR_COUNT / windowed_count;
    let mut total_count = 0;
    for profile in profiles {
        let vector_count = vectors_per_profile / if is_exact(profile) { 20 } else { 1 };
        let summary = directory
            .run_dotcheck(&format!(
                "run {profile} {ALL_MODELS} --vectors {vector_count} --json"
            ))
            .assert_exit_code(0)
            .parse_json();
        let target = &summary["targets"][0];
        assert_eq!(target["statistics"]["verdict"], "pass", "{profile}");
        assert_eq!(
            target["coverage"]["empty"],
            serde_json::json!([]),
            "{profile}"
        );
        total_count += summary["vectors"].as_u64().unwrap() as usize;
    }
    assert!(total_count >= MIN_VECTOR_COUNT);
}

#[test]
fn rtl_gives_expected_result_for_corner_cases() {
    let directory = TestDirectory::new();
    for case in &FUSED_CASES {
        directory
            .write_file("corner.csv", case.format_vector_file(case.d))
            .run_dotcheck(&format!("replay {} corner.csv {ALL_MODELS}", case.profile))
            .assert_exit_code(0);
    }
}

/// This guards against Verilator 5.006 shifting a 32-bit term of this unit as a signed number.
#[test]
fn term_of_32_bits_is_shifted_as_unsigned() {
    let spec = "ada-e4m3-fp16:block=13,frac_bits=28,align_round=rna";
    let command = format!("run {spec} --top accumulator {ALL_MODELS} --vectors 50000");
    TestDirectory::new()
        .run_dotcheck(&command)
        .assert_exit_code(0);
}

proptest! {
    #![proptest_config(create_seeded_config(8))]

    #[test]
    fn rtl_matches_models_for_random_units_and_topologies(
        spec in generate_fused_unit(RTL_IN_FORMATS, RTL_ACC_FORMATS, DETERMINISTIC_MODES),
        top in prop::sample::select(&["dot", "accumulator", "tile:1x2", "tile:3x2"][..]),
    ) {
        let command =
            format!("run {spec} --top {top} {ALL_MODELS} --vectors 40000 --stimulus mixed");
        TestDirectory::new().run_dotcheck(&command).assert_exit_code(0);
    }
}
