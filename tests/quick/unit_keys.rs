//! Tests format names, sums without c, block scales, and keys that have no effect.

use dotcheck::bench::{Target, Top};
use dotcheck::stimulus::{ChunkId, Generator, Stimulus};

use crate::common::{CommandOutput, TestDirectory};

/// Returns the result that `eval` prints for a vector file with one row.
fn evaluate_row(unit: &str, vector_file: &str) -> u64 {
    let directory = TestDirectory::new();
    directory.write_file("input.csv", vector_file);
    let input = std::fs::File::open(directory.get_path("input.csv")).unwrap();
    let output = directory
        .build_command(&format!("eval {unit}"))
        .stdin(input)
        .output()
        .unwrap();
    let stdout = CommandOutput::from(output).assert_exit_code(0).stdout;
    u64::from_str_radix(stdout.lines().last().unwrap().trim_start_matches("0x"), 16).unwrap()
}

#[test]
fn largest_encoding_of_small_fn_format_is_finite() {
    for (format, code, expected) in [
        ("e2m1fn", "0x7", 6.0f32),
        ("float6_e2m3fn", "0x1f", 7.5),
        ("e3m2fn", "0x1f", 28.0),
    ] {
        let unit = format!("ieee:in_format={format},operands=ac");
        let result = evaluate_row(&unit, &format!("a0,c\n{code},0x0\n"));
        assert_eq!(result, u64::from(expected.to_bits()), "{format}");
    }
}

#[test]
fn sum_without_c_keeps_sign_of_zero_products() {
    const NEGATIVE_ZERO: u64 = 0x8000_0000;
    let negative_product = "a0,b0\n0xbf800000,0x0\n";
    let positive_product = "a0,b0\n0x3f800000,0x0\n";
    let negative_products = "a0,a1,b0,b1\n0xbf800000,0xbf800000,0x0,0x0\n";
    let opposite_products = "a0,a1,b0,b1\n0xbf800000,0x3f800000,0x0,0x0\n";
    for (keys, vector_file, expected) in [
        ("out_round=rne", negative_product, NEGATIVE_ZERO),
        ("out_round=rup", negative_product, NEGATIVE_ZERO),
        ("out_round=rdn", negative_product, NEGATIVE_ZERO),
        ("out_round=rdn", positive_product, 0),
        ("starts_from_zero=yes", negative_product, 0),
        ("ieee_zero=no", negative_product, 0),
        ("lanes=2", negative_products, NEGATIVE_ZERO),
        ("block=2", negative_products, NEGATIVE_ZERO),
        ("block=2,structure=tree", negative_products, NEGATIVE_ZERO),
        ("block=2", opposite_products, 0),
    ] {
        let result = evaluate_row(&format!("ieee:operands=ab,{keys}"), vector_file);
        assert_eq!(result, expected, "{keys} on {vector_file}");
    }
}

#[test]
fn generated_ue4m3_scales_have_clear_top_bit() {
    let unit = "ieee:in_format=e2m1,operands=ab,scale_format=ue4m3,scale_block=1";
    let target = Target::unit(unit, Top::Dot).unwrap();
    for generator in [Generator::Mixed, Generator::Corner, Generator::Exhaustive] {
        let batch = Stimulus::new(&target, generator, 1)
            .unwrap()
            .generate_chunk(ChunkId {
                index: 2,
                len: 2048,
            })
            .batch;
        let scales = (0..batch.len()).flat_map(|index| batch.get_vector(index).scales.concat());
        assert!(scales.max().unwrap() < 0x80, "{generator}");
    }
}

#[test]
fn units_lists_keys_without_effect() {
    let directory = TestDirectory::new();
    for (keys, ignored_keys) in [
        ("block=4,structure=tree,frac_bits=24", &["frac_bits"][..]),
        ("block=2,structure=tree,frac_bits=24,order=[0+1]+c", &[]),
        ("align_round=rne,sticky=yes", &["align_round", "sticky"]),
        ("random_bits=4", &["random_bits"]),
        ("random_bits=4,out_round=sr_a", &[]),
        ("structure=tree,node_format=fp16", &["node_format"]),
        ("starts_from_zero=yes", &["starts_from_zero"]),
    ] {
        let description = directory
            .run_dotcheck(&format!("units ieee:{keys} --json"))
            .assert_exit_code(0)
            .parse_json();
        let listed_keys: Vec<_> = description["no_effect"]
            .as_object()
            .unwrap()
            .keys()
            .collect();
        assert_eq!(listed_keys, ignored_keys, "{keys}");
    }
    directory
        .run_dotcheck("units ieee:structure=tree,frac_bits=24")
        .assert_output_contains("frac_bits=24 has no effect");
}

#[test]
fn explore_rejects_sweep_of_key_without_effect() {
    let directory = TestDirectory::new();
    let run_explore = |arguments: &str| {
        directory.run_dotcheck(&format!(
            "explore {arguments} --samples 1000 --no-area --jobs 1 --json"
        ))
    };
    run_explore("mi250-fp16-fp32 --frac-bits 20..22")
        .assert_exit_code(2)
        .assert_output_contains("`frac_bits` cannot be swept");
    run_explore("ieee --align-round rtz,rne")
        .assert_exit_code(2)
        .assert_output_contains("`align_round` cannot be swept");
    run_explore("v100-fp16-fp32 --random-bits 2,4")
        .assert_exit_code(2)
        .assert_output_contains("`random_bits` cannot be swept");
    run_explore("ieee --lanes 2 --frac-bits 24,exact --align-round rne").assert_exit_code(0);

    let default_sweep = run_explore("mi250-fp16-fp32:lanes=16")
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(
        default_sweep["keys"],
        serde_json::json!(["block", "out_round"])
    );
    assert_eq!(default_sweep["lanes"], 16);
}

#[test]
fn key_set_under_two_spellings_is_rejected() {
    let directory = TestDirectory::new();
    directory
        .run_dotcheck("units fixed-float:addends=8,block=3")
        .assert_exit_code(2)
        .assert_output_contains("`block` is given twice");
    directory.write_file("unit.toml", "base = 'ieee'\nBlock = 2\nblock = 4\n");
    directory
        .run_dotcheck("units unit.toml")
        .assert_exit_code(2)
        .assert_output_contains("`block` is given twice");
}

#[test]
fn conflicting_profile_rows_are_rejected() {
    let directory = TestDirectory::new();
    for (row, reason) in [
        ("devices = ['ieee']", "there is already a profile `ieee`"),
        ("devices = []", "`devices` is empty"),
        (
            "devices = ['npu']\ninput_prefix = 'mx'",
            "`input_prefix` needs `inputs`",
        ),
        (
            "devices = ['npu']\ninputs = ['fp16']\nunit.in_format = 'bf16'",
            "both set in_format",
        ),
    ] {
        let common_keys = "base = 'ieee'\nevidence = 'definition'\nnote = ''";
        directory.write_file("profiles.toml", format!("[[row]]\n{common_keys}\n{row}\n"));
        let mut command = directory.build_command("vectors ieee --vectors 1");
        let output = command
            .env("DOTCHECK_PROFILES", "profiles.toml")
            .output()
            .unwrap();
        CommandOutput::from(output)
            .assert_exit_code(2)
            .assert_output_contains(reason);
    }
}
