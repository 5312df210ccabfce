//! Tests the repeated chunks, the long pauses (input gaps and output stalls) and the long sums
//! (with more beats than their vector has blocks) of the `mixed` stimulus.

use std::collections::BTreeSet;

use crate::bench::{Target, Top};
use crate::model::GoldenModes;
use dotcheck_core::batch::{AbortKind, Chunk, Results};
use dotcheck_core::stimulus::{ChunkId, Generator, Stimulus};

/// Returns the chunk that contains the vector at `position` of a long run.
fn generate_chunk_at(target: &Target, position: u64) -> Chunk {
    let chunk_len = target.get_layout().get_chunk_len();
    let stimulus = Stimulus::new(target, Generator::Mixed, 1).unwrap();
    stimulus.generate_chunk(ChunkId {
        index: position / chunk_len as u64,
        len: chunk_len,
    })
}

#[test]
fn wide_vectors_and_tiles_get_repeated_chunks_and_long_pauses() {
    for (spec, top) in [
        ("v100-fp16-fp16", Top::Dot),
        ("v100-fp16-fp16:lanes=4096", Top::Dot),
        ("v100-fp16-fp16", Top::Tile { rows: 3, cols: 5 }),
        ("v100-fp16-fp16", Top::Tile { rows: 64, cols: 64 }),
    ] {
        let target = Target::unit(spec, top).unwrap();
        // The design gets only the timing of a transfer's first vector.
        let list_timings = |position| {
            let timings = generate_chunk_at(&target, position).schedule.timings;
            timings
                .into_iter()
                .step_by(top.get_element_count())
                .collect::<Vec<_>>()
        };
        assert!(
            list_timings(2048)
                .iter()
                .any(|timing| timing.stall > 1 << 12),
            "{spec}, {top}"
        );
        assert!(
            list_timings(6144).iter().any(|timing| timing.gap > 1 << 12),
            "{spec}, {top}"
        );

        let Chunk {
            batch, schedule, ..
        } = generate_chunk_at(&target, 1 << 16);
        let result_count =
            batch.len() / top.get_element_count() * (1 + schedule.repeat_count as usize);
        assert!(result_count > 1 << 17, "{spec}, {top}: {result_count}");
        assert!(
            schedule
                .timings
                .iter()
                .all(|timing| timing.abort == AbortKind::None)
        );
    }
}

#[test]
fn default_run_has_every_short_sum_length_and_unsaturated_long_sums() {
    let spec = "ieee:in_format=e4m3,acc_format=e4m3,overflow=saturate";
    let target = Target::unit(spec, Top::Accumulator).unwrap();
    let format = target.get_modes()[0].acc_format;
    let mut beat_counts = BTreeSet::new();
    let mut magnitudes = Vec::new();
    for interval_index in 0..4 {
        let chunk = generate_chunk_at(&target, interval_index << 18);
        let mut results = Results::default();
        GoldenModes::compute_chunk(&target, false, &chunk, &mut results);
        for (timing, &d) in chunk.schedule.timings.iter().zip(&results.d) {
            beat_counts.insert(timing.total_beats);
            // A sum with `prefix_beats` adds its vector's last block only after those beats. That
            // block may contain NaN or the largest number, so such sums are excluded.
            let is_periodic_long_sum = timing.total_beats > 1000 && timing.prefix_beats == 0;
            magnitudes.extend(is_periodic_long_sum.then(|| format.get_magnitude(d)));
        }
    }
    let missing_counts: Vec<u16> = (9..=264)
        .filter(|beats| !beat_counts.contains(beats))
        .collect();
    assert_eq!(missing_counts, [0; 0]);
    assert!(beat_counts.last() > Some(&(1 << 13)));
    let in_range_count = magnitudes
        .iter()
        .filter(|&&magnitude| magnitude < format.get_max_magnitude())
        .count();
    assert!(
        in_range_count > 50 && in_range_count > magnitudes.len() * 3 / 4,
        "{in_range_count}"
    );
}

#[test]
fn accumulator_with_lane_limit_gets_no_long_sums() {
    let target = Target::unit("v100-fp16-fp16:lanes=32", Top::Accumulator).unwrap();
    assert!(
        generate_chunk_at(&target, 0)
            .schedule
            .timings
            .iter()
            .all(|timing| timing.total_beats == 0)
    );
}
