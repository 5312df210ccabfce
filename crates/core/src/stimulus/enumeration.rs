//! Enumerates the inputs of a design: every operand combination, at every element of a tile and
//! with every beat count of an accumulator.
//!
//! A pattern is an integer whose bit fields are the operands, scales and random words of a vector.

use super::chunk_id::ChunkId;
use crate::batch::{Batch, Layout, Top, Vector};
use crate::number::{Format, Word};
use crate::unit::{Operands, Scale, Unit};

/// Returns how many vectors apply each pattern: one for each element of a tile, or one for each
/// beat count of an accumulator.
fn get_copy_count(modes: &[Unit], top: Top) -> usize {
    match top {
        Top::Accumulator => modes[0].blocks(),
        _ => top.get_element_count(),
    }
}

/// Returns the width of an encoding without its padding bits.
fn get_value_bits(format: Format) -> u32 {
    format.get_width() - format.pad_bits
}

fn get_scale_bits(unit: &Unit) -> u32 {
    unit.scale_format.map_or(0, Scale::get_value_bits)
}

/// Returns the width of the widest pattern of any mode.
fn get_pattern_bits(modes: &[Unit], layout: &Layout) -> u32 {
    let count_bits = |unit: &Unit| {
        let a_bits = get_value_bits(unit.in_format);
        let b_bits = if unit.operands == Operands::Ac {
            0
        } else {
            get_value_bits(unit.b_format)
        };
        let c_bits = if unit.operands == Operands::Ab {
            0
        } else {
            get_value_bits(unit.acc_format)
        };
        let scale_bits = 2 * unit.get_scale_count() as u32 * get_scale_bits(unit);
        let random_bits = layout.random_word_count as u32 * unit.random_bits;
        layout.lane_count as u32 * (a_bits + b_bits) + c_bits + scale_bits + random_bits
    };
    modes.iter().map(count_bits).max().unwrap_or(0)
}

/// Returns the base-2 logarithm, rounded up, of the number of vectors that the largest mode needs.
pub(super) fn get_space_bits(modes: &[Unit], top: Top, layout: &Layout) -> u32 {
    get_pattern_bits(modes, layout) + get_copy_count(modes, top).next_power_of_two().ilog2()
}

/// Returns the number of vectors in the enumeration. The caller must have checked that it is small
/// enough not to overflow.
pub(super) fn count_vectors(modes: &[Unit], top: Top, layout: &Layout) -> u64 {
    let pattern_count = (modes.len() as u64) << get_pattern_bits(modes, layout);
    let copy_count = get_copy_count(modes, top) as u64;
    let chunk_len = layout.get_chunk_len() as u64;
    let patterns_per_chunk = chunk_len / copy_count;
    let full_chunk_count = pattern_count / patterns_per_chunk;
    full_chunk_count * chunk_len + pattern_count % patterns_per_chunk * copy_count
}

/// Overwrites `batch` with a chunk of the enumeration.
///
/// The copies of a pattern, one for each tile element or beat count, never span two chunks. If they
/// do not all fit at the end of a chunk, the next chunk starts with that pattern again.
pub(super) fn fill_chunk(modes: &[Unit], top: Top, chunk_id: ChunkId, batch: &mut Batch) {
    let layout = *batch.get_layout();
    let copy_count = get_copy_count(modes, top);
    let first_pattern = chunk_id.index * (layout.get_chunk_len() / copy_count) as u64;
    if copy_count == 1 {
        return fill_patterns(modes, first_pattern, chunk_id.len, batch);
    }
    let mut patterns = Batch::new(layout);
    fill_patterns(
        modes,
        first_pattern,
        chunk_id.len.div_ceil(copy_count),
        &mut patterns,
    );
    batch.get_table_mut().resize(0);
    for index in 0..chunk_id.len {
        let mut vector = patterns.get_vector(index / copy_count);
        let copy_index = index % copy_count;
        match top {
            Top::Accumulator => vector.beat_count = Some(copy_index as u32 + 1),
            Top::Tile { cols, .. } => {
                permute_for_element(&modes[vector.mode], cols, copy_index, &mut vector);
            }
            Top::Dot => {}
        }
        batch.push(&vector);
    }
}

/// Overwrites `batch` with `vector_count` consecutive patterns. The mode changes fastest.
fn fill_patterns(modes: &[Unit], first_index: u64, vector_count: usize, batch: &mut Batch) {
    let layout = *batch.get_layout();
    let mode_count = modes.len() as u64;
    let mut vector = Vector::default();
    batch.get_table_mut().resize(0);
    for index in first_index..first_index + vector_count as u64 {
        vector.mode = (index % mode_count) as usize;
        unpack_pattern(
            &modes[vector.mode],
            &layout,
            index / mode_count,
            &mut vector,
        );
        batch.push(&vector);
    }
}

/// Sets `vector` from the bit fields of `pattern`, which are, from the LSB: the lanes of a, the
/// lanes of b, c, the scales and the random words. A constant operand has no bits.
fn unpack_pattern(unit: &Unit, layout: &Layout, mut pattern: u64, vector: &mut Vector) {
    let mut take_bits = |width: u32| {
        let bits = pattern & u64::make_low_mask(width);
        pattern >>= width;
        bits
    };
    let mut take_operand = |format: Format| take_bits(get_value_bits(format)) << format.pad_bits;
    vector.a.clear();
    vector
        .a
        .resize_with(layout.lane_count, || take_operand(unit.in_format));
    vector.b.clear();
    vector
        .b
        .resize_with(layout.lane_count, || match unit.operands {
            Operands::Ac => unit.b_format.encode_one(),
            _ => take_operand(unit.b_format),
        });
    vector.c = if unit.operands == Operands::Ab {
        0
    } else {
        take_operand(unit.acc_format)
    };
    let scale_widths = [get_scale_bits(unit); 2];
    vector.scales.clear();
    vector
        .scales
        .resize_with(unit.get_scale_count(), || scale_widths.map(&mut take_bits));
    vector.random.clear();
    vector.random.resize_with(layout.random_word_count, || {
        take_bits(unit.random_bits) as u32
    });
    vector.beat_count = Some(unit.blocks() as u32);
}

/// XORs a with the tile element's row index, b with its column index and c with `element_index`.
///
/// Each element still gets every pattern, but the elements of one tile get different operands,
/// which exposes wiring errors.
fn permute_for_element(
    unit: &Unit,
    column_count: usize,
    element_index: usize,
    vector: &mut Vector,
) {
    let get_mask = |format: Format, index: usize| {
        (index as u64 & u64::make_low_mask(get_value_bits(format))) << format.pad_bits
    };
    let row_mask = get_mask(unit.in_format, element_index / column_count);
    vector.a.iter_mut().for_each(|a| *a ^= row_mask);
    if unit.operands != Operands::Ac {
        let column_mask = get_mask(unit.b_format, element_index % column_count);
        vector.b.iter_mut().for_each(|b| *b ^= column_mask);
    }
    if unit.operands != Operands::Ab {
        vector.c ^= get_mask(unit.acc_format, element_index);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::batch::{Top, Vector};
    use crate::stimulus::{Generator, Stimulus, StimulusShape};

    /// Counts the distinct keys in a complete enumeration. `get_key` receives each vector and its
    /// index in the chunk.
    fn count_distinct_keys(
        spec: &str,
        top: Top,
        generator: Generator,
        get_key: impl Fn(usize, Vector) -> Vec<u64>,
    ) -> usize {
        let shape = StimulusShape::from_spec(spec, top).unwrap();
        let stimulus = Stimulus::new(shape, generator, 1).unwrap();
        let mut keys = HashSet::new();
        for chunk_id in stimulus.list_chunks(stimulus.get_exhaustive_vector_count().unwrap()) {
            let batch = stimulus.generate_chunk(chunk_id).batch;
            keys.extend((0..batch.len()).map(|index| get_key(index, batch.get_vector(index))));
        }
        keys.len()
    }

    #[test]
    fn each_tile_element_gets_every_input() {
        // The chunk length is not a multiple of the 6 elements, and the enumeration has two chunks.
        let spec = "ieee:in_format=e2m3,operands=ab";
        let get_key =
            |index: usize, vector: Vector| vec![index as u64 % 6, vector.a[0], vector.b[0]];
        for generator in [Generator::Exhaustive, Generator::Mixed] {
            let top = Top::Tile { rows: 2, cols: 3 };
            assert_eq!(count_distinct_keys(spec, top, generator, get_key), 6 << 12);
        }
    }

    #[test]
    fn accumulator_gets_every_input_with_every_beat_count() {
        let spec = "ieee:in_format=e2m1,operands=ab,lanes=2,block=1";
        let get_key = |_, vector: Vector| {
            let beat_count = vector.beat_count.unwrap() as usize;
            [&vector.a[..beat_count], &vector.b[..beat_count]].concat()
        };
        let key_count = count_distinct_keys(spec, Top::Accumulator, Generator::Exhaustive, get_key);
        assert_eq!(key_count, (1 << 8) + (1 << 16));
    }
}
