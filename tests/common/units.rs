//! Proptest strategies that generate unit specifications.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

pub const DETERMINISTIC_MODES: &[&str] = &["rtz", "rne", "rdn", "rup", "rna"];
/// The rounding modes that the C-model implements.
pub const CMODEL_MODES: &[&str] = &[
    "rtz", "rne", "rdn", "rup", "rna", "sr_a", "sr_b", "sr_c", "sr_equal",
];

const MX_FORMATS: &[&str] = &["e3m2", "e2m3", "e2m1"];
const FP16_COMPATIBLE_FORMATS: &[&str] = &["e4m3", "e5m2", "e4m3fnuz", "e2m3", "fp16"];
const IEEE_FORMATS: &[&str] = &["fp32", "tf32", "bf16", "fp16", "e5m2"];
const MIXED_FORMATS: &[&str] = &["fp32", "tf32", "bf16", "fp16", "e4m3", "e5m2fnuz", "e2m1"];

/// Returns a configuration that runs the same cases every time. Shrinking is disabled, because
/// each shrinking step may need a slow build before the failing unit is reported.
pub fn create_seeded_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

/// Generates `keyword` in one case of six, and one of `numbers` otherwise.
fn generate_number_or_keyword(
    numbers: impl Strategy<Value = i32>,
    keyword: &'static str,
) -> impl Strategy<Value = String> {
    prop_oneof![
        1 => Just(keyword.to_string()),
        5 => numbers.prop_map(|number| number.to_string()),
    ]
}

prop_compose! {
    /// Generates `block`, `lanes` and `operands`. The last block may be partial.
    fn generate_shape_keys()(
        block in 1..=20usize,
        block_count in 1..=3usize,
        padding in 0..20usize,
        operands in select(&["abc", "abc", "abc", "ab", "ac"][..]),
    ) -> String {
        let lanes = block * block_count - padding % block;
        format!("block={block},lanes={lanes},operands={operands}")
    }
}

prop_compose! {
    fn generate_alignment_keys(modes: &'static [&str])(
        frac_bits in generate_number_or_keyword(prop_oneof![6 => 1..40, 1 => 40..140], "exact"),
        mode in select(modes),
        min_exponent in generate_number_or_keyword(prop_oneof![-160..-110, -40..10], "none"),
    ) -> String {
        format!("frac_bits={frac_bits},align_round={mode},min_align_exp={min_exponent}")
    }
}

prop_compose! {
    fn generate_result_keys(acc_formats: &'static [&str])(
        acc_format in select(acc_formats),
        unused_bits in prop_oneof![Just(0), 0..23u32],
        mode in select(CMODEL_MODES),
        signed_zero in any::<bool>(),
        random_bits in 1..=24,
    ) -> String {
        let frac_bits = acc_format.parse::<dotcheck::number::Format>().unwrap().frac_bits;
        let out_frac_bits = frac_bits - unused_bits % frac_bits;
        format!(
            "acc_format={acc_format},out_round={mode},out_frac_bits={out_frac_bits},\
             signed_zero={signed_zero},random_bits={random_bits}"
        )
    }
}

prop_compose! {
    /// Generates a unit with the `fused` structure from the given formats and alignment modes.
    pub fn generate_fused_unit(
        in_formats: &'static [&str],
        acc_formats: &'static [&str],
        align_modes: &'static [&str],
    )(
        in_format in select(in_formats),
        shape_keys in generate_shape_keys(),
        alignment_keys in generate_alignment_keys(align_modes),
        result_keys in generate_result_keys(acc_formats),
    ) -> String {
        format!("h100-fp16-fp32:in_format={in_format},{shape_keys},{alignment_keys},{result_keys}")
    }
}

fn generate_input_keys(formats: &'static [&str]) -> impl Strategy<Value = String> {
    (select(formats), select(formats)).prop_map(|(a, b)| format!("in_format={a},b_format={b}"))
}

prop_compose! {
    /// Generates a unit that has `structure_keys` and aligns its terms.
    fn generate_aligning_unit(structure_keys: &'static str, formats: &'static [&str])(
        input_keys in generate_input_keys(formats),
        block in select(
            if structure_keys.contains("scale") { vec![4, 8, 20] } else { vec![1, 2, 3, 8, 13] }
        ),
        frac_bits in 1..=36,
        align_mode in select(DETERMINISTIC_MODES),
        min_exponent in select(&["none", "-130", "-20", "3"][..]),
        out_mode in select(DETERMINISTIC_MODES),
        precision_key in select(&["", ",out_frac_bits=7"][..]),
        signed_zero in any::<bool>(),
    ) -> String {
        format!(
            "h100-fp16-fp32:{structure_keys},{input_keys},block={block},frac_bits={frac_bits},\
             align_round={align_mode},min_align_exp={min_exponent},out_round={out_mode},\
             signed_zero={signed_zero}{precision_key}"
        )
    }
}

/// Generates a unit that only the golden model and the C-model implement, because of its
/// structure, its two input formats or its scales.
pub fn generate_unit_without_rtl() -> impl Strategy<Value = String> {
    let aligning_structures = vec![
        ("structure=fused", MIXED_FORMATS),
        ("scale_format=ue8m0,scale_block=4", MIXED_FORMATS),
        ("structure=via_fp16", FP16_COMPATIBLE_FORMATS),
        ("structure=late_c", MIXED_FORMATS),
        ("structure=late_c_even_odd", MIXED_FORMATS),
        (
            "structure=grouped,scale_format=ue8m0,scale_block=4,group=2",
            MX_FORMATS,
        ),
        (
            "structure=grouped,scale_format=ue4m3,scale_block=4,group=4",
            MX_FORMATS,
        ),
    ];
    let aligning_units = select(aligning_structures)
        .prop_flat_map(|(structure_keys, formats)| generate_aligning_unit(structure_keys, formats));
    let ftz_trees = (generate_input_keys(IEEE_FORMATS), 0..5).prop_map(|(input_keys, depth)| {
        format!("mi250-fp16-fp32:{input_keys},block={}", 1 << depth)
    });
    let fma_chains = generate_input_keys(IEEE_FORMATS)
        .prop_map(|input_keys| format!("mi250-fp32-fp32:{input_keys}"));
    let units = prop_oneof![7 => aligning_units, 1 => ftz_trees, 1 => fma_chains];
    (units, select(&["fp32", "fp16"][..]), 1..40).prop_map(|(unit, acc_format, lanes)| {
        format!("{unit},acc_format={acc_format},lanes={lanes}")
    })
}

/// Returns the name of one profile for each distinct unit of the library. The generic profile
/// `ieee` is excluded, because the C-model does not implement its NaN encoding.
pub fn list_distinct_profiles() -> Vec<&'static str> {
    let mut seen_units = std::collections::HashSet::new();
    dotcheck::unit::get_profiles()
        .iter()
        .filter(|profile| profile.name != "ieee")
        .filter(|profile| seen_units.insert(profile.settings.build_unit().unwrap()))
        .map(|profile| profile.name.as_str())
        .collect()
}
