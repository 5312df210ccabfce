//! Measures the golden model on every distinct profile, or on the units in `DOTCHECK_BENCH_UNITS`.

use std::collections::HashSet;

use dotcheck::batch::Results;
use dotcheck::bench::{Target, Top};
use dotcheck::golden::Golden;
use dotcheck::stimulus::{ChunkId, Generator, Stimulus};
use dotcheck::unit::get_profiles;

use crate::measure::{measure_cpu_seconds, measure_median, run_on_one_core};

/// A shorter measurement would be too close to the resolution of the CPU clock.
const MIN_ROUND_SECONDS: f64 = 0.01;
/// Batches of these lengths fit a core's L1 and L2 cache. The faster length is reported.
const BATCH_LENGTHS: [usize; 2] = [256, 2048];

fn measure_nanoseconds_per_vector(
    target: &Target,
    generator: Generator,
    batch_length: usize,
) -> f64 {
    let stimulus = Stimulus::new(target, generator, 1).unwrap();
    let batch = stimulus
        .generate_chunk(ChunkId {
            index: 0,
            len: batch_length,
        })
        .batch;
    let mut golden = Golden::new(&target.get_modes()[0]);
    let mut results = Results::default();
    let mut time_passes = |pass_count: usize| {
        measure_cpu_seconds(|| {
            for _ in 0..pass_count {
                golden.evaluate(&batch, false, &mut results);
            }
        })
    };
    let mut pass_count = 1;
    while time_passes(pass_count) <= MIN_ROUND_SECONDS {
        pass_count *= 2;
    }
    measure_median(|| time_passes(pass_count)) * 1e9 / (pass_count * batch.len()) as f64
}

fn measure_fastest_batch(target: &Target, generator: Generator) -> f64 {
    let times = BATCH_LENGTHS.map(|batch_length| {
        run_on_one_core(|| measure_nanoseconds_per_vector(target, generator, batch_length))
    });
    times.into_iter().fold(f64::INFINITY, f64::min)
}

pub fn run_benchmark() {
    let specs: Vec<String> = match std::env::var("DOTCHECK_BENCH_UNITS") {
        Ok(list) => list.split_whitespace().map(String::from).collect(),
        Err(_) => get_profiles()
            .iter()
            .map(|profile| profile.name.clone())
            .collect(),
    };
    let mut measured_units = HashSet::new();
    println!("{:32} {:>8} {:>8}  ns per vector", "", "normal", "bits");
    for spec in specs {
        let target = Target::unit(&spec, Top::Dot).unwrap();
        if measured_units.insert(target.get_modes()[0].clone()) {
            let normal_time = measure_fastest_batch(&target, Generator::Normal);
            let bits_time = measure_fastest_batch(&target, Generator::Bits);
            println!("{spec:32} {normal_time:8.2} {bits_time:8.2}");
        }
    }
}
