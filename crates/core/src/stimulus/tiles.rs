//! Turns independent vectors into the elements of matrix tiles, which share operands.
//!
//! In a tile, all elements of a row have the same a, and all elements of a column have the same b.
//! Each element therefore copies its a and its b from a source element.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use crate::batch::{Batch, GROUP_SIZE, Row, TileSize};
use crate::simd::run_vectorised;

/// Describes how one operand, a or b, is broadcast along the rows or the columns of the tiles.
struct Broadcast {
    /// For each vector, the signed distance to its source element, in units of `stride` vectors.
    source_distances: Vec<i32>,
    /// The distance in vectors between two adjacent elements that share the operand.
    stride: usize,
    /// The number of elements that share the operand.
    element_count: usize,
}

/// Returns the broadcasts of a and of b for `vector_count` vectors.
///
/// The source elements of a tile form a wrapped diagonal, which starts at the element whose index is
/// `phase` plus the tile's index.
fn plan_broadcasts(tile_size: TileSize, phase: usize, vector_count: usize) -> [Broadcast; 2] {
    let TileSize {
        row_count,
        column_count,
    } = tile_size;
    let element_count = row_count * column_count;
    let mut a_distances = Vec::new();
    let mut b_distances = Vec::new();
    for start_index in phase..phase + element_count.min(vector_count / element_count) {
        let start_row = start_index / column_count % row_count;
        let start_column = start_index % column_count;
        let get_source_row = |column| {
            ((column + column_count - start_column) % column_count + start_row) % row_count
        };
        let source_rows: Vec<usize> = (0..column_count).map(get_source_row).collect();
        for row in 0..row_count {
            let source_column =
                ((row + row_count - start_row) % row_count + start_column) % column_count;
            a_distances
                .extend((0..column_count).map(|column| source_column as i32 - column as i32));
            b_distances.extend(
                source_rows
                    .iter()
                    .map(|&source_row| source_row as i32 - row as i32),
            );
        }
    }
    // The distances repeat after `element_count` tiles.
    for distances in [&mut a_distances, &mut b_distances] {
        while distances.len() < vector_count {
            distances.extend_from_within(..distances.len().min(vector_count - distances.len()));
        }
        distances.resize(vector_count.next_multiple_of(GROUP_SIZE), 0);
    }
    [
        Broadcast {
            source_distances: a_distances,
            stride: 1,
            element_count: column_count,
        },
        Broadcast {
            source_distances: b_distances,
            stride: column_count,
            element_count: row_count,
        },
    ]
}

/// Performs one level of a logarithmic broadcast from `input` to `output`.
///
/// Each element whose distance from its source is in `2^level..2^(level + 1)` copies the word that
/// is `2^level` strides closer to the source. Both buffers have a margin of equal size at each end,
/// which `distances` does not have.
#[inline(always)]
fn broadcast_level(
    output: &mut [u32],
    input: &[u32],
    distances: &[i32],
    level: u32,
    stride: usize,
) {
    let margin = (input.len() - distances.len()) / 2;
    let offset = stride << level;
    let read_words = |start: usize| {
        *input[start..]
            .first_chunk::<GROUP_SIZE>()
            .expect("the margin exceeds every offset")
    };
    let distance_groups = distances.as_chunks::<GROUP_SIZE>().0;
    for (start, distances) in (margin..).step_by(GROUP_SIZE).zip(distance_groups) {
        let preceding = read_words(start - offset);
        let mut words = read_words(start);
        let following = read_words(start + offset);
        for index in 0..GROUP_SIZE {
            let is_copied = distances[index].unsigned_abs().wrapping_shr(level) == 1;
            let negative_mask = (distances[index] >> 31) as u32;
            let source_word = preceding[index] & negative_mask | following[index] & !negative_mask;
            words[index] ^= (words[index] ^ source_word) & u32::from(is_copied).wrapping_neg();
        }
        output[start..][..GROUP_SIZE].copy_from_slice(&words);
    }
}

/// Makes the elements of each complete tile in `batch` share their a, their b and their mode.
///
/// The elements on one diagonal keep their operands, and so still hit the corner case that they
/// were generated for. The diagonal moves from tile to tile, starting at element `phase`.
pub(super) fn share_operands(batch: &mut Batch, tile_size: TileSize, phase: usize) {
    let layout = *batch.get_layout();
    let element_count = tile_size.row_count * tile_size.column_count;
    let vector_count = batch.len() / element_count * element_count;
    let table = batch.get_table_mut();
    if let Some(mode_field) = layout.mode {
        for index in 0..vector_count {
            let tile_index = index / element_count;
            let source_index = tile_index * element_count + (tile_index + phase) % element_count;
            table.set(index, mode_field, table.get(source_index, mode_field));
        }
    }
    let broadcasts = plan_broadcasts(tile_size, phase, vector_count);
    let margin = element_count.div_ceil(GROUP_SIZE);
    let mut input = Vec::new();
    let mut output = Vec::new();
    for groups in table.iter_strips(vector_count, element_count) {
        input.resize(groups.len() + 2 * margin, Row::zeroed());
        output.resize(groups.len() + 2 * margin, Row::zeroed());
        for word_index in 0..2 * layout.operand_word_count {
            let broadcast = &broadcasts[word_index / layout.operand_word_count];
            let distances =
                &broadcast.source_distances[GROUP_SIZE * groups.start..GROUP_SIZE * groups.end];
            let stride = broadcast.stride;
            let level_count = broadcast.element_count.next_power_of_two().ilog2();
            run_vectorised(
                #[inline(always)]
                || {
                    table.read_strip(groups.clone(), word_index, &mut input[margin..]);
                    for level in 0..level_count {
                        let output_words = cast_slice_mut(&mut output);
                        broadcast_level(output_words, cast_slice(&input), distances, level, stride);
                        std::mem::swap(&mut input, &mut output);
                    }
                    table.write_strip(groups.clone(), word_index, &input[margin..]);
                },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{TileSize, share_operands};
    use crate::batch::Top;
    use crate::stimulus::{ChunkId, Generator, Stimulus, StimulusShape};

    #[test]
    fn tile_rows_and_columns_copy_operands_from_diagonal() {
        const PHASE: usize = 3;
        let shape = StimulusShape::from_spec("v100-fp16-fp32", Top::Dot).unwrap();
        let stimulus = Stimulus::new(shape, Generator::Bits, 1).unwrap();
        let original = stimulus
            .generate_chunk(ChunkId {
                index: 0,
                len: 5000,
            })
            .batch;
        for [row_count, column_count] in [[1, 1], [1, 3], [2, 2], [3, 5], [7, 2], [16, 16]] {
            let element_count = row_count * column_count;
            let mut shared = original.clone();
            share_operands(
                &mut shared,
                TileSize {
                    row_count,
                    column_count,
                },
                PHASE,
            );
            for index in 0..original.len() {
                let tile_index = index / element_count;
                let row = index % element_count / column_count;
                let column = index % column_count;
                let start_row = (tile_index + PHASE) / column_count % row_count;
                let start_column = (tile_index + PHASE) % column_count;
                let get_element = |row: usize, column: usize| {
                    let element_index = row % row_count * column_count + column % column_count;
                    original.get_vector(tile_index * element_count + element_index)
                };
                let mut expected = original.get_vector(index);
                if tile_index < original.len() / element_count {
                    let source_column = (row + row_count - start_row) % row_count + start_column;
                    let source_row =
                        (column + column_count - start_column) % column_count + start_row;
                    expected.a = get_element(row, source_column).a;
                    expected.b = get_element(source_row, column).b;
                }
                let actual = shared.get_vector(index);
                assert_eq!(
                    actual, expected,
                    "{row_count}x{column_count}, vector {index}"
                );
            }
        }
    }
}
