//! Tests matrix products against single dot products, and their errors against exact sums.

use std::ops::Range;

use dotcheck_core::golden::Golden;
use dotcheck_core::number::{ExactSum, Format};
use dotcheck_core::unit::Unit;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Dimensions, Matrices, Options, compute_element_errors, multiply};
use crate::array::Array;

/// Creates a matrix whose values have both signs and span many binades.
fn create_random_matrix(shape: [usize; 2], seed: u64) -> Array {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let generate_value = |_| rng.random_range(-1.0..1.0) * 2f64.powi(rng.random_range(-9..3));
    Array::new(
        shape,
        Vec::from_iter((0..shape[0] * shape[1]).map(generate_value)),
    )
    .unwrap()
}

fn create_random_operands([m, k, n]: [usize; 3]) -> Matrices {
    let a = create_random_matrix([m, k], 1);
    let b = create_random_matrix([k, n], 2);
    let c = create_random_matrix([m, n], 3);
    Matrices::new(a, b, Some(c)).unwrap()
}

fn encode_value(format: Format, value: f64) -> u64 {
    Array::new([], [value]).unwrap().to_encoded(format).codes[0]
}

/// Evaluates the terms `k_range` of one element of D, plus `c`, as a single vector.
fn evaluate_as_vector(
    unit: &Unit,
    matrices: &Matrices,
    flat_index: usize,
    k_range: Range<usize>,
    c: f64,
) -> u64 {
    let Dimensions { k, n, .. } = matrices.dimensions;
    let row = flat_index / n;
    let column = flat_index % n;
    let encode_a = |index| encode_value(unit.in_format, matrices.a[row * k + index]);
    let encode_b = |index| encode_value(unit.b_format, matrices.b[index * n + column]);
    let a = Vec::from_iter(k_range.clone().map(encode_a));
    let b = Vec::from_iter(k_range.map(encode_b));
    let vector_unit = unit.with_lanes(a.len());
    Golden::new(&vector_unit)
        .dot(&a, &b, encode_value(unit.acc_format, c))
        .bits
}

#[test]
fn each_element_matches_one_vector_of_k_lanes() {
    for (spec, dimensions) in [
        ("h100-fp16-fp32", [19, 37, 27]),
        ("ada-e4m3-fp16:lanes=64", [1, 33, 70]),
        ("a100-tf32-fp32", [70, 5, 1]),
        ("ieee:in_format=fp64,acc_format=fp64", [3, 3, 3]),
        ("ada-e4m3-fp32:b_format=e5m2", [4, 20, 4]),
        ("ieee:structure=tree,block=3,in_format=bf16", [9, 10, 2]),
    ] {
        let unit: Unit = spec.parse().unwrap();
        let matrices = create_random_operands(dimensions);
        let d = multiply(&unit, &matrices, &Options::default()).unwrap();
        for (index, &c) in matrices.c.as_ref().unwrap().iter().enumerate() {
            let expected = evaluate_as_vector(&unit, &matrices, index, 0..matrices.dimensions.k, c);
            assert_eq!(d.codes[index], expected, "{spec}: element {index}");
        }
    }
}

#[test]
fn split_k_and_promoted_sums_are_added_in_fp32() {
    let unit: Unit = "v100-fp16-fp16".parse().unwrap();
    let matrices = create_random_operands([3, 22, 3]);
    let split_options = Options {
        split_k: 2,
        ..Options::default()
    };
    let promoted_options = Options {
        promote: Some(2),
        ..split_options.clone()
    };
    let split_product = multiply(&unit, &matrices, &split_options).unwrap();
    let promoted_product = multiply(&unit, &matrices, &promoted_options).unwrap();
    assert_eq!(split_product.format, Format::FP16);
    assert_eq!(promoted_product.format, Format::FP32);
    for (index, &c) in matrices.c.as_ref().unwrap().iter().enumerate() {
        let sum_terms = |k_range, c| {
            Format::FP16.to_f64(evaluate_as_vector(&unit, &matrices, index, k_range, c)) as f32
        };
        let split_total = sum_terms(0..12, c) + sum_terms(12..22, 0.0);
        assert_eq!(
            split_product.codes[index],
            encode_value(Format::FP16, split_total.into())
        );
        let first_partition = c as f32 + sum_terms(0..8, 0.0) + sum_terms(8..12, 0.0);
        let second_partition = sum_terms(12..20, 0.0) + sum_terms(20..22, 0.0);
        let promoted_total = first_partition + second_partition;
        assert_eq!(
            promoted_product.codes[index],
            u64::from(promoted_total.to_bits())
        );
    }
}

#[test]
fn stochastic_results_depend_on_seed_but_not_on_thread_count() {
    let unit = "v100-fp16-fp16:out_round=sr_a".parse().unwrap();
    let matrices = create_random_operands([40, 9, 40]);
    let compute_product = |seed, thread_count| {
        let options = Options {
            seed,
            jobs: Some(thread_count),
            ..Options::default()
        };
        multiply(&unit, &matrices, &options).unwrap()
    };
    assert_eq!(compute_product(1, 1), compute_product(1, 3));
    assert_ne!(compute_product(1, 1), compute_product(2, 1));
}

#[test]
fn element_errors_match_exact_sums_under_heavy_cancellation() {
    let k = 40;
    let n = 18;
    let mut matrices = create_random_operands([3, k, n]);
    // Double-double arithmetic loses the small terms between these large ones.
    for (index, value) in [(0, 1e80), (1, 1e40), (38, -1e40), (39, -1e80)] {
        matrices.a[index] = value;
        matrices.b[index * n..][..n].fill(1.0);
    }
    let unit = "ieee:in_format=fp64,acc_format=fp64".parse().unwrap();
    let results = multiply(&unit, &matrices, &Options::default())
        .unwrap()
        .decoded()
        .into_values();
    let add_product = |sum: &mut ExactSum, a: f64, b: f64| {
        sum.add_product(Format::FP64, a.to_bits(), Format::FP64, b.to_bits());
    };
    let elements = compute_element_errors(&matrices, &results, None);
    for (flat_index, element) in elements.iter().enumerate() {
        let row = flat_index / n;
        let column = flat_index % n;
        let mut sum = ExactSum::default();
        for index in 0..k {
            add_product(
                &mut sum,
                matrices.a[row * k + index],
                matrices.b[index * n + column],
            );
        }
        add_product(&mut sum, matrices.c.as_ref().unwrap()[flat_index], 1.0);
        assert!(
            (element.exact / sum.to_f64() - 1.0).abs() < 1e-9,
            "element {flat_index}"
        );
        add_product(&mut sum, results[flat_index], -1.0);
        assert!(
            (element.error / sum.to_f64() + 1.0).abs() < 1e-9,
            "element {flat_index}"
        );
    }
}

#[test]
fn exact_value_covers_every_panel_of_a_long_inner_dimension() {
    let term_count = 10_000;
    let integers = Array::new([term_count], Vec::from_iter((1..=10_000).map(f64::from))).unwrap();
    let matrices = Matrices::new(integers.clone(), integers, None).unwrap();
    let sum_of_squares = term_count * (term_count + 1) * (2 * term_count + 1) / 6;
    assert_eq!(
        compute_element_errors(&matrices, &[0.0], None)[0].exact,
        sum_of_squares as f64
    );
}

#[test]
fn c_is_broadcast_to_the_product_shape() {
    let broadcast_c = |shape: &[usize], values: &[f64]| {
        let a = create_random_matrix([2, 1], 1);
        let b = create_random_matrix([1, 3], 2);
        let c = Array::new(shape, values).unwrap();
        Matrices::new(a, b, Some(c)).map(|matrices| matrices.c.unwrap())
    };
    assert_eq!(broadcast_c(&[], &[7.0]).unwrap(), [7.0; 6]);
    assert_eq!(
        broadcast_c(&[3], &[1.0, 2.0, 3.0]).unwrap(),
        [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]
    );
    assert_eq!(
        broadcast_c(&[2, 1], &[1.0, 2.0]).unwrap(),
        [1.0, 1.0, 1.0, 2.0, 2.0, 2.0]
    );
    assert!(broadcast_c(&[2], &[1.0, 2.0]).is_err());
    assert!(broadcast_c(&[1, 1, 3], &[1.0, 2.0, 3.0]).is_err());
}
