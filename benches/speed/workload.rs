//! Measures array rounding and matrix products.

use std::hint::black_box;

use dotcheck::bench::{Target, Top};
use dotcheck::number::{Encoder, Format, Round};
use dotcheck::workload::array::{Array, ArrayRounder};
use dotcheck::workload::gemm::{Matrices, Options, assess, multiply};

use crate::measure::{measure_cpu_seconds, measure_median};

/// With a million values, the calls per second are also millions of values per second.
const ARRAY_LENGTH: usize = 1_000_000;

/// Returns values of both signs that span a few binades.
fn generate_values(count: usize) -> Vec<f64> {
    (0..count)
        .map(|index| (index as f64).sin() * (index as f64 * 0.37).cos() * 3.0)
        .collect()
}

fn measure_seconds_per_call<T>(call_count: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut run_calls = || {
        for _ in 0..call_count {
            black_box(work());
        }
    };
    measure_median(|| measure_cpu_seconds(&mut run_calls)) / call_count as f64
}

fn benchmark_rounding(format: Format, mode: Round) {
    let values = generate_values(ARRAY_LENGTH);
    let mut codes = vec![0u16; ARRAY_LENGTH];
    let mut rounded_values = values.clone();
    let mut rounder = ArrayRounder::new(Encoder::new(format, mode), 1);
    let encode_rate =
        1.0 / measure_seconds_per_call(20, || rounder.encode(&values, black_box(&mut codes)));
    let round_rate = 1.0
        / measure_seconds_per_call(20, || {
            rounder.round_values(&values, black_box(&mut rounded_values))
        });
    println!(
        "round to {format} {mode:4}: {encode_rate:5.0} M/s as codes, {round_rate:5.0} M/s as f64"
    );
}

fn benchmark_product([m, k, n]: [usize; 3], call_count: usize) {
    let target = Target::unit("h100-fp16-fp32", Top::Dot).unwrap();
    let unit = &target.get_modes()[0];
    let options = Options {
        jobs: Some(1),
        ..Options::default()
    };
    let create_matrix = |row_count, column_count| {
        Array::new(
            [row_count, column_count],
            generate_values(row_count * column_count),
        )
        .unwrap()
    };
    let matrices = Matrices::new(
        create_matrix(m, k),
        create_matrix(k, n),
        Some(create_matrix(m, n)),
    )
    .unwrap();
    let multiply_seconds =
        measure_seconds_per_call(call_count, || multiply(unit, &matrices, &options));
    let assess_seconds =
        measure_seconds_per_call(call_count, || assess(&target, &[], &matrices, &options));
    println!(
        "gemm {m}x{k}x{n}: {:.1} us, {:.1} us with its errors and events",
        1e6 * multiply_seconds,
        1e6 * assess_seconds
    );
}

pub fn run_benchmark() {
    for mode in [Round::Rne, Round::SrA, Round::SrC] {
        for format in [Format::FP16, Format::BF16, Format::E4M3] {
            benchmark_rounding(format, mode);
        }
    }
    benchmark_product([16, 16, 8], 5000);
    benchmark_product([64, 64, 64], 200);
    benchmark_product([512, 512, 512], 1);
}
