//! Tests the parsing of kernel specifications.

use super::Kernel;

#[test]
fn errors_name_specification_once_with_key_and_value() {
    for (spec, expected) in [
        ("dot:len=0", "len: `0` is not an integer from 1 to 4096"),
        ("dot:len=4,LEN=8", "`len` is given twice"),
        ("dot:len", "`len` is not of the form key=value"),
        ("dot:out_round=up", "out_round: unknown rounding mode `up`"),
        (
            "add:ratio=1/0",
            "ratio: `1/0` is not a number or a fraction",
        ),
        (
            "dot:scale_format=ue4m3",
            "scale_format=ue4m3 needs inputs without infinities",
        ),
    ] {
        let message = spec.parse::<Kernel>().unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("{spec}: {expected}")),
            "{message}"
        );
    }
}

#[test]
fn unknown_name_suggests_loops_and_profiles() {
    for (spec, expected) in [
        ("simd-sun:len=4", "`simd-sum`"),
        ("h100-fp16-fp23", "`h100-fp16-fp32`"),
    ] {
        let message = spec.parse::<Kernel>().unwrap_err().to_string();
        assert!(
            message.starts_with("unknown kernel") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn alternative_loops_keep_shape_and_change_roundings() {
    let kernel: Kernel = "simd-sum:len=4,simd=2".parse().unwrap();
    let alternatives = kernel.list_alternative_loops();
    let names: Vec<&str> = alternatives.iter().map(Kernel::get_name).collect();
    let expected_names = [
        "simd-sum:len=4,simd=1",
        "simd-sum:len=4,simd=2,strided=true",
        "tree-sum:len=4",
        "tree-sum:len=4,order=strided",
    ];
    assert_eq!(names, expected_names);
    assert!(
        alternatives
            .iter()
            .all(|alternative| alternative.has_shape_of(&kernel))
    );
}
