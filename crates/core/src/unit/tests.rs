//! Tests the parsing, validation and printing of units.

use super::{Order, Settings, Unit, get_profiles};
use crate::error::Result;

fn parse_unit_file(contents: &str) -> Result<Unit> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("my.toml"), contents).unwrap();
    Settings::parse_in_directory("my.toml", directory.path())?.build_unit()
}

#[test]
fn every_profile_round_trips_through_unit_file() {
    let tree_spec = "ieee:block=3,structure=tree,order=[2+c]+(1+0),out_round=sr_b,nan=0xffc00001";
    let profile_names = get_profiles().iter().map(|profile| profile.name.as_str());
    for spec in profile_names.chain([tree_spec]) {
        let unit: Unit = spec.parse().unwrap();
        let contents = toml::to_string(&unit).unwrap();
        assert_eq!(parse_unit_file(&contents).unwrap(), unit, "{spec}");
    }
}

#[test]
fn profile_names_are_sorted_and_unique() {
    assert!(get_profiles().is_sorted_by(|left, right| left.name < right.name));
}

#[test]
fn fixed_float_adder_counts_c_as_addend() {
    let settings: Settings = "Fixed-Float: extra_bits=1, addends=8".parse().unwrap();
    assert_eq!(settings.format_name(), "fixed-float:addends=8,extra_bits=1");
    let unit = settings.build_unit().unwrap();
    assert_eq!(unit.block, 7);
    assert_eq!(unit.lanes, 7);
    assert_eq!(unit.frac_bits, Some(24));
}

#[test]
fn dependent_defaults_follow_overridden_keys() {
    let unit: Unit = "h100-fp16-fp32:acc_format=fp16,block=8".parse().unwrap();
    assert_eq!(unit.out_frac_bits, 10);
    assert_eq!(unit.lanes, 8);
}

#[test]
fn unit_file_overrides_base_profile() {
    let unit = parse_unit_file("base = 'h100-fp16-fp32'\nlanes = 40\nsigned_zero = true").unwrap();
    assert_eq!(unit.blocks(), 3);
    assert!(unit.signed_zero);
}

/// Invalid specifications, each with a part of its error message.
#[rustfmt::skip]
const INVALID_SPECS: [(&str, &str); 25] = [
    ("h100-fp16-fp23", "the nearest is `h100-fp16-fp32`"),
    ("h100-fp16-fp32:fracbits=3", "the nearest is `frac_bits`"),
    ("h100-fp16-fp32:addends=3", "unknown key `addends`"),
    ("h100-fp16-fp32:frac_bits=-1", "frac_bits: `-1` is not an integer from 1 to 600; `exact`"),
    ("h100-fp16-fp32:block=0", "from 1 to 256"),
    ("h100-fp16-fp32:block=4,block=8", "`block` is given twice"),
    ("h100-fp16-fp32:block", "key=value"),
    ("h100-fp16-fp16:out_frac_bits=11", "from 1 to 10"),
    ("h100-fp16-fp32:out_round=rz", "the nearest is `rtz`"),
    ("h100-fp16-fp32:in_format=e12m3", "1 to 11 exponent bits"),
    ("h100-fp16-fp32:nan=0x3f800000", "a NaN of fp32"),
    ("h100-fp16-fp32:order=sequential", "needs structure=tree"),
    ("fixed-float:addends=1", "addends: `1` is not an integer from 2"),
    ("ieee:block=2,structure=tree,order=0+c", "product 1 is missing"),
    ("ieee:block=2,structure=tree,order=(0+1)+(1+c)", "1 is added twice"),
    ("ieee:block=2,structure=tree,order=(0+1]+c", "matching bracket"),
    ("h100-bf16-fp32:structure=via_fp16", "that fp16 holds exactly, but in_format is bf16"),
    ("mi300-fp16-fp32:frac_bits=exact", "needs a number for frac_bits"),
    ("h100-fp16-fp32:structure=grouped", "needs a scale_format"),
    ("h100-fp16-fp32:scale_block=4", "needs a scale_format"),
    ("h100-fp16-fp32:scale_format=ue4m3", "without infinities"),
    ("h100-fp16-fp32:scale_format=e8m0,scale_block=24", "block=16 and scale_block=24 are incompatible"),
    ("a100-fp64-fp64:scale_format=ue8m0", "at most 8 exponent bits"),
    ("b200_tcgen05-nvfp4-fp32:group=32", "multiples of group=32"),
    ("absent.toml", "absent.toml: No such file"),
];

#[test]
fn invalid_specification_error_names_cause() {
    for (spec, expected) in INVALID_SPECS {
        let message = spec.parse::<Unit>().unwrap_err().to_string();
        assert!(message.contains(expected), "{spec}: {message}");
    }
}

#[test]
fn invalid_unit_file_error_names_key() {
    for (contents, expected) in [
        ("base = 'ieee'\n\nblock = 'many'", "my.toml:3:9: block"),
        ("block = 4", "`in_format` is missing"),
    ] {
        let message = parse_unit_file(contents).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn named_orders_build_expected_trees() {
    assert_eq!(
        Order::Balanced.build_tree(5).to_string(),
        "((((0+1)+(2+3))+4)+c)"
    );
    assert_eq!(
        Order::Strided.build_tree(4).to_string(),
        "(((0+2)+(1+3))+c)"
    );
    assert_eq!(Order::Sequential.build_tree(2).to_string(), "((c+0)+1)");
}
