//! Compares the C-model with the golden model, for all profiles and for random units.

use dotcheck::Isa;
use dotcheck::bench::{Target, Top};
use dotcheck::cosim::{self, Options};
use dotcheck::model::ModelKind;
use dotcheck::report::render_outcome;
use dotcheck::stats::Verdict;
use dotcheck::stimulus::Generator;
use proptest::prelude::*;

use crate::common::TestDirectory;
use crate::common::instruction_sets::{ALL_ISAS, select_supported_isas};
use crate::common::units::{
    CMODEL_MODES, create_seeded_config, generate_fused_unit, generate_unit_without_rtl,
    list_distinct_profiles,
};

const IN_FORMATS: &[&str] = &[
    "fp32",
    "tf32",
    "bf16",
    "fp16",
    "e5m2",
    "e4m3",
    "e5m2fnuz",
    "e4m3fnuz",
    "e3m2",
    "e2m3",
    "e2m1",
    "binary8p1",
    "binary8p4",
    "e6m9",
];
const ACC_FORMATS: &[&str] = &["fp32", "fp16", "bf16"];

fn assert_models_match(spec: &str, top: Top, options: Options) {
    let options = Options {
        models: Some(vec![ModelKind::Golden, ModelKind::Cmodel]),
        ..options
    };
    let outcome = cosim::run(&[Target::unit(spec, top).unwrap()], &options).unwrap();
    let report = render_outcome(&outcome, &Default::default());
    assert_eq!(outcome.verdict, Verdict::Pass, "{spec}: {report}");
}

fn assert_models_match_on_mixed_stimulus(spec: &str, top: Top, seed: u64) {
    let options = Options {
        vectors: Some(1024),
        seed,
        stimulus: Some(Generator::Mixed),
        ..Options::default()
    };
    assert_models_match(spec, top, options);
}

fn assert_models_match_on_corner_stimulus(spec: &str) {
    let options = Options {
        vectors: Some(2048),
        stimulus: Some(Generator::Corner),
        jobs: 1,
        ..Options::default()
    };
    assert_models_match(spec, Top::Dot, options);
}

fn generate_top() -> impl Strategy<Value = Top> {
    prop::sample::select(vec![Top::Dot, Top::Accumulator])
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn cmodel_matches_golden_for_random_fused_units(
        spec in generate_fused_unit(IN_FORMATS, ACC_FORMATS, CMODEL_MODES),
        top in generate_top(),
        seed: u64,
    ) {
        assert_models_match_on_mixed_stimulus(&spec, top, seed);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(40))]

    #[test]
    fn cmodel_matches_golden_for_random_structures(
        spec in generate_unit_without_rtl(),
        top in generate_top(),
        seed: u64,
    ) {
        assert_models_match_on_mixed_stimulus(&spec, top, seed);
    }
}

#[test]
fn cmodel_matches_golden_for_every_profile() {
    for profile in list_distinct_profiles() {
        assert_models_match_on_mixed_stimulus(profile, Top::Dot, 1);
    }
}

#[test]
fn cmodel_matches_golden_for_external_format_names() {
    for format in [
        "float8_e4m3",
        "float8_e3m4",
        "Binary8p1sf",
        "Binary4p2se",
        "e2m1nan",
    ] {
        assert_models_match_on_corner_stimulus(&format!("v100-fp16-fp32:in_format={format}"));
    }
}

#[test]
fn cmodel_matches_golden_for_sums_without_c() {
    for spec in [
        "mi300-fp32-fp32:lanes=1",
        "mi300-fp32-fp32:lanes=2",
        "mi250-fp16-fp32:block=2",
    ] {
        assert_models_match_on_corner_stimulus(&format!("{spec},operands=ab"));
        assert_models_match_on_corner_stimulus(&format!("{spec},operands=ab,starts_from_zero=yes"));
    }
}

#[test]
fn supported_instruction_sets_give_identical_results() {
    let directory = TestDirectory::new();
    let export_vectors = |isa: Isa| {
        let command = format!(
            "run h100-bf16-fp32 --models golden,cmodel --stimulus mixed --vectors 4000 --isa {isa} \
             --csv all.csv"
        );
        let output = directory.run_dotcheck(&command).assert_exit_code(0);
        assert!(
            !output.stderr.contains("--isa"),
            "{isa} did not run: {}",
            output.stderr
        );
        directory.read_file("all.csv")
    };
    let expected = export_vectors(Isa::Portable);
    for isa in select_supported_isas("golden model and C-model")
        .into_iter()
        .skip(1)
    {
        assert!(
            export_vectors(isa) == expected,
            "{isa} differs from portable"
        );
    }
}

#[test]
fn unsupported_instruction_set_is_reported() {
    let fastest_isa = Isa::get_current();
    for isa in ALL_ISAS {
        let output = TestDirectory::new()
            .run_dotcheck(&format!("units h100-fp16-fp32 --isa {isa}"))
            .assert_exit_code(0);
        let note = format!("--isa {isa}: this processor lacks it, so {fastest_isa} code runs");
        assert_eq!(
            output.stderr.contains(&note),
            isa > fastest_isa,
            "{isa}: {}",
            output.stderr
        );
    }
}
