//! Tests the determinism of the stimulus and the coverage that it reaches.

use std::collections::HashSet;

use strum::VariantArray;

use super::{
    ChunkId, CoverageHits, CoverageModel, CoverageReport, Generator, Stimulus, StimulusShape,
};
use crate::batch::{Chunk, Top, Vector};

const NO_BINS: [&str; 0] = [];

fn create_stimulus(spec: &str, generator: Generator) -> Stimulus {
    Stimulus::new(
        StimulusShape::from_spec(spec, Top::Dot).unwrap(),
        generator,
        1,
    )
    .unwrap()
}

/// Measures the coverage of a run, and asserts that it hits no bin that is marked as unreachable.
fn measure_coverage(spec: &str, generator: Generator, vector_count: u64) -> CoverageReport {
    let stimulus = create_stimulus(spec, generator);
    let model = CoverageModel::new(&[spec.parse().unwrap()]);
    let mut hits = CoverageHits::default();
    for chunk_id in stimulus.list_chunks(vector_count) {
        hits.merge(&model.measure_chunk(&stimulus.generate_chunk(chunk_id)));
    }
    assert_eq!(model.list_unreachable_hits(&hits), NO_BINS, "{spec}");
    model.build_report(&hits)
}

#[test]
fn chunk_depends_only_on_seed_and_index() {
    let spec = "ieee:in_format=e2m1,acc_format=e4m3,block=3,lanes=4,out_round=sr_a,random_bits=2";
    let tops = [Top::Dot, Top::Accumulator, Top::Tile { rows: 2, cols: 3 }];
    let list_first_vectors = |chunk: &Chunk| -> Vec<_> {
        let get_entry = |index| {
            (
                chunk.batch.get_vector(index),
                chunk.schedule.get_timing(index),
            )
        };
        (0..100).map(get_entry).collect()
    };
    for (&generator, top) in Generator::VARIANTS.iter().zip(tops.into_iter().cycle()) {
        let shape = StimulusShape::from_spec(spec, top).unwrap();
        let create_seeded = |seed| Stimulus::new(&shape, generator, seed).unwrap();
        // Neither the chunk's length nor the previous contents of its buffer may matter.
        let mut reused = create_seeded(1).generate_chunk(ChunkId {
            index: 7,
            len: 1000,
        });
        create_seeded(1).fill_chunk(ChunkId { index: 2, len: 500 }, &mut reused);
        let same_index = create_seeded(1).generate_chunk(ChunkId { index: 2, len: 100 });
        let other_index = create_seeded(1).generate_chunk(ChunkId { index: 3, len: 100 });
        let other_seed = create_seeded(2).generate_chunk(ChunkId { index: 2, len: 100 });
        assert_eq!(
            list_first_vectors(&reused),
            list_first_vectors(&same_index),
            "{generator}"
        );
        assert_ne!(
            list_first_vectors(&reused),
            list_first_vectors(&other_index),
            "{generator}"
        );
        assert_ne!(reused.schedule, other_seed.schedule, "{generator}");
    }
}

#[test]
fn bits_generator_gives_finite_operands_back_to_back() {
    for format_name in ["fp16", "e4m3", "e5m2fnuz", "tf32", "e2m3"] {
        let spec = format!("v100-fp16-fp32:in_format={format_name}");
        let unit: crate::unit::Unit = spec.parse().unwrap();
        let stimulus = create_stimulus(&spec, Generator::Bits);
        let chunk = stimulus.generate_chunk(ChunkId {
            index: 0,
            len: 4096,
        });
        assert!(chunk.schedule.timings.is_empty());
        for index in 0..4096 {
            let vector = chunk.batch.get_vector(index);
            for &bits in vector.a.iter().chain(&vector.b) {
                assert!(unit.in_format.is_valid_encoding(bits));
                assert!(unit.in_format.to_f64(bits).is_finite());
            }
            assert!(unit.acc_format.to_f64(vector.c).is_finite());
        }
    }
}

#[test]
fn mixed_generator_enumerates_small_input_space() {
    let stimulus = create_stimulus("ieee:in_format=e2m1,acc_format=e5m2", Generator::Mixed);
    let mut distinct_inputs: HashSet<Vec<_>> = HashSet::new();
    for chunk_id in stimulus.list_chunks(stimulus.get_exhaustive_vector_count().unwrap()) {
        let batch = stimulus.generate_chunk(chunk_id).batch;
        for index in 0..chunk_id.len {
            distinct_inputs.insert(batch.get_table().iter_record_words(index).collect());
        }
    }
    assert_eq!(distinct_inputs.len(), 1 << 16);
}

#[test]
fn mixed_generator_hits_every_reachable_bin() {
    for spec in [
        "h100-fp16-fp32",
        "h100-fp16-fp16",
        "a100-bf16-fp32",
        "ada-e4m3-fp32:lanes=32",
        "fixed-float:addends=8,extra_bits=1",
        "mi100-bf16-fp32",
        "ieee",
        "ieee:in_format=fp16,acc_format=fp16,out_round=rdn",
        "ieee:in_format=bf16,block=4,structure=tree",
    ] {
        assert_eq!(
            measure_coverage(spec, Generator::Mixed, 65_536).empty_bins,
            NO_BINS,
            "{spec}"
        );
    }
}

#[test]
fn mixed_generator_hits_every_bin_with_scales_mixed_formats_and_other_structures() {
    for spec in [
        "ada-e4m3-fp32:block=2,b_format=e5m2",
        "b200-e5m2-fp16:block=8",
        "mi300-bf16-fp32:block=2",
        "mi300-e5m2fnuz-fp32:block=4",
        "b200_tcgen05-mxe2m1-fp32:block=4,scale_block=2,b_format=e5m2",
        "b200_tcgen05-mxfp4-fp32:block=4,scale_block=2,group=2",
    ] {
        assert_eq!(
            measure_coverage(spec, Generator::Mixed, 65_536).empty_bins,
            NO_BINS,
            "{spec}"
        );
    }
}

#[test]
fn normal_generator_leaves_bins_empty() {
    let report = measure_coverage("h100-fp16-fp32", Generator::Normal, 10_000);
    assert!(
        report
            .empty_bins
            .iter()
            .any(|name| name == "product15.infinity_times_zero")
    );
    assert!(
        report
            .unreachable_bins
            .iter()
            .any(|bin| bin.name == "block.overflows")
    );
}

#[test]
fn mixed_generator_repeats_dense_b_while_a_changes() {
    let stimulus = create_stimulus("h100-fp16-fp32", Generator::Mixed);
    let batch = stimulus
        .generate_chunk(ChunkId {
            index: 0,
            len: 4096,
        })
        .batch;
    let vectors: Vec<Vector> = (0..4096).map(|index| batch.get_vector(index)).collect();
    let is_b_repeated = |[previous, next]: &&[Vector; 2]| {
        previous.b == next.b && previous.a != next.a && !previous.b.contains(&0)
    };
    assert!(vectors.array_windows().filter(is_b_repeated).count() >= 10);
}

#[test]
fn mixed_generator_hits_every_reachable_cross_bin() {
    for spec in [
        "ieee",
        "ieee:in_format=fp16,acc_format=fp16",
        "ada-e4m3-fp32",
    ] {
        let crosses = measure_coverage(spec, Generator::Mixed, 16 * 16_384).crosses;
        assert_eq!(crosses.empty_bins, NO_BINS, "{spec}");
        assert!(crosses.hit_count > 100, "{spec}: {}", crosses.hit_count);
    }
}

#[test]
fn normal_generator_leaves_cross_bins_empty() {
    let crosses = measure_coverage("ieee", Generator::Normal, 10_000).crosses;
    let empty_name = "negative.tie_on_odd.drops_one.result_least_normal";
    assert!(crosses.empty_bins.iter().any(|name| name == empty_name));
    let mut unreachable_names = crosses.unreachable_bins.values().flatten();
    assert!(unreachable_names.any(|name| name == "c_largest.result_subnormal"));
}

/// [`measure_coverage`] asserts that no unreachable bin is hit. The assertion in this test only
/// checks that some cross bins were measured.
#[test]
fn unreachable_cross_bins_are_never_hit() {
    for spec in [
        "ieee:in_format=fp64,acc_format=fp64",
        "ieee:in_format=e2m1,acc_format=e4m3,block=9,frac_bits=2,align_round=rup",
        "ieee:in_format=binary8p1,acc_format=binary8p1,block=2,frac_bits=1,align_round=sr_a",
        "ieee:in_format=e5m2,acc_format=fp16,block=4,lanes=7,frac_bits=9,align_round=rne,operands=ab",
        "v100-fp16-fp16:normalize_products=yes,sticky=yes,flush_inputs=yes",
        "ada-e4m3-fp16:block=4,b_format=e5m2,normalize_products=carry,out_frac_bits=4",
        "fixed-float:addends=4,extra_bits=0",
        "b200_tcgen05-mxe2m1-fp32:block=4,scale_block=2",
        "v100-fp16-fp16:in_format=e2m1,scale_format=ue4m3,scale_block=2,frac_bits=11",
    ] {
        for generator in [Generator::Mixed, Generator::Crosses] {
            assert!(
                measure_coverage(spec, generator, 16_384).crosses.hit_count > 0,
                "{spec}"
            );
        }
    }
}
