//! Checks that each generator still produces the recorded vectors and timing for a seed.

use std::collections::BTreeSet;

use dotcheck::batch::Chunk;
use dotcheck::bench::{Target, Top};
use dotcheck::stimulus::{ChunkId, Generator, Stimulus};
use strum::VariantArray;

use super::record::assert_contains_record;

/// Each target is a unit and a topology. Together they have scales, random words, beats and tiles.
const TARGETS: [[&str; 2]; 7] = [
    ["h100-fp16-fp32", "dot"],
    ["v100-fp16-fp16:out_round=sr_a", "accumulator"],
    ["a100-tf32-fp32", "tile:2x3"],
    [
        "h100-fp16-fp32:in_format=e2m1,scale_block=16,scale_format=ue8m0",
        "dot",
    ],
    ["ieee:in_format=fp64,acc_format=fp64", "dot"],
    ["ieee:in_format=e2m1,acc_format=e5m2", "dot"],
    ["fixed-float", "dot"],
];

/// The indices of further chunks to check. Only in later chunks does the default generator add long
/// runs without a reset, combinations of corner cases, and perturbed vectors.
const LATER_CHUNK_INDICES: [u64; 7] = [1, 2, 3, 4, 16, 100, 1000];

fn compute_chunk_digest(chunk: &Chunk) -> String {
    let mut values = vec![
        u64::from(chunk.schedule.power_up_seed),
        chunk.schedule.repeat_count.into(),
    ];
    for index in 0..chunk.batch.len() {
        let vector = chunk.batch.get_vector(index);
        values.extend(vector.a);
        values.extend(vector.b);
        values.extend([vector.c, vector.mode as u64]);
        values.extend(vector.scales.as_flattened());
        values.extend(
            vector
                .random
                .into_iter()
                .chain(vector.beat_count)
                .map(u64::from),
        );

        let timing = chunk.schedule.get_timing(index);
        let timing_values = [
            timing.abort as u16,
            timing.abort_delay,
            timing.gap,
            timing.stall_start,
            timing.stall,
            timing.read_every_beat.into(),
            timing.offer_in_reset.into(),
            timing.wait_for_valid.into(),
            timing.total_beats,
            timing.prefix_beats,
        ];
        values.extend(timing_values.map(u64::from));
    }
    blake3::hash(bytemuck::cast_slice(&values)).to_hex()[..16].into()
}

#[test]
fn generators_produce_recorded_chunks() {
    let mut lines = BTreeSet::new();
    for [unit, top] in TARGETS {
        let target = Target::unit(unit, top.parse::<Top>().unwrap()).unwrap();
        for &generator in Generator::VARIANTS {
            // `exhaustive` rejects a unit that has too many inputs.
            let Ok(stimulus) = Stimulus::new(&target, generator, 1) else {
                continue;
            };
            let mut chunk_indices = vec![0];
            if generator == Generator::Mixed {
                chunk_indices.extend(LATER_CHUNK_INDICES);
            }
            for chunk_index in chunk_indices {
                let chunk = stimulus.generate_chunk(ChunkId {
                    index: chunk_index,
                    len: stimulus.get_layout().get_chunk_len(),
                });
                let digest = compute_chunk_digest(&chunk);
                lines.insert(format!("{unit} {top} {generator} {chunk_index} {digest}"));
            }
        }
    }
    assert_contains_record("stimulus_digests.txt", &lines);
}
