//! Groups the vectors of a batch into tiles, and writes their frames.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};
use dotcheck_core::batch::{Batch, GROUP_SIZE, Row, Table};
use dotcheck_core::simd::run_vectorised;
use dotcheck_hdl::design::Frame;

/// Compares one operand of each vector with that of the neighbouring element of its tile.
struct NeighbourComparison {
    /// The words of a vector that must equal the neighbour's.
    word_indices: Vec<usize>,
    /// The vector's index minus the neighbour's index.
    distance: usize,
    /// For each vector of the current strip (see [`Table::iter_strips`]), a value that is nonzero
    /// if any word in `word_indices` differs from the neighbour's. It is the OR of the XORs of each
    /// pair of words.
    differences: Vec<u32>,
    /// A buffer for one word of every vector in the strip.
    strip: Vec<Row>,
}

impl NeighbourComparison {
    /// Compares the mode, and the operand that starts at `first_word`.
    fn new(frame: &Frame, first_word: usize, distance: usize) -> Self {
        let layout = frame.element_layout;
        let operand_words = first_word..first_word + layout.operand_word_count;
        let mode_word = layout.mode.map(|field| field.get_word_index());
        let word_indices = operand_words.chain(mode_word).collect();
        Self {
            word_indices,
            distance,
            differences: Vec::new(),
            strip: Vec::new(),
        }
    }

    /// Computes `differences` for the vectors in `groups`.
    fn compare_strip(&mut self, table: &Table, groups: Range<usize>) {
        let vector_count = GROUP_SIZE * groups.len();
        let pair_count = vector_count - self.distance;
        self.strip.resize(groups.len(), Row::zeroed());
        self.differences.clear();
        self.differences.resize(vector_count, 0);
        run_vectorised(
            #[inline(always)]
            || {
                for &word_index in &self.word_indices {
                    table.read_strip(groups.clone(), word_index, &mut self.strip);
                    let words: &[u32] = cast_slice(&self.strip);
                    let earlier_words = &words[..pair_count];
                    let later_words = &words[self.distance..][..pair_count];
                    let differences = &mut self.differences[self.distance..][..pair_count];
                    for index in 0..pair_count {
                        differences[index] |= later_words[index] ^ earlier_words[index];
                    }
                }
            },
        );
    }
}

/// Returns the vectors of each transfer.
///
/// Consecutive vectors form a tile if they share `a` along each row and `b` along each column. Any
/// other vector is sent in a transfer of its own.
pub(super) fn group_into_tiles(frame: &Frame, batch: &Batch) -> Vec<Range<usize>> {
    let column_count = frame.top.get_column_count();
    let element_count = frame.top.get_element_count();
    let tiled_vector_count = batch.len() / element_count * element_count;
    let b_word = frame.element_layout.operand_word_count;
    let mut a_comparison = NeighbourComparison::new(frame, 0, 1);
    let mut b_comparison = NeighbourComparison::new(frame, b_word, column_count);
    let is_row_start: Vec<bool> = (0..element_count)
        .map(|element| element % column_count == 0)
        .collect();

    let mut transfers = Vec::new();
    for groups in batch
        .get_table()
        .iter_strips(tiled_vector_count, element_count)
    {
        let strip_start = GROUP_SIZE * groups.start;
        let strip_len = (GROUP_SIZE * groups.len()).min(tiled_vector_count - strip_start);
        a_comparison.compare_strip(batch.get_table(), groups.clone());
        b_comparison.compare_strip(batch.get_table(), groups);
        for offset in (0..strip_len).step_by(element_count) {
            let a_differences = &a_comparison.differences[offset..][..element_count];
            let b_differences = &b_comparison.differences[offset..][..element_count];
            let mut a_checks = a_differences.iter().zip(&is_row_start);
            let is_tile = a_checks.all(|(&difference, &is_start)| difference == 0 || is_start)
                && b_differences[column_count..]
                    .iter()
                    .all(|&difference| difference == 0);
            let vectors = strip_start + offset..strip_start + offset + element_count;
            if is_tile {
                transfers.push(vectors);
            } else {
                transfers.extend(vectors.map(|index| index..index + 1));
            }
        }
    }
    transfers.extend((tiled_vector_count..batch.len()).map(|index| index..index + 1));
    transfers
}

/// Replaces the contents of `frames` with one frame for each entry of `tiles`, which
/// [`group_into_tiles`] returned. A single vector fills its tile with copies.
pub(super) fn write_tile_frames(
    frames: &mut Table,
    frame: &Frame,
    batch: &Batch,
    tiles: &[Range<usize>],
) {
    let column_count = frame.top.get_column_count();
    let layout = frame.element_layout;
    let b_word = layout.operand_word_count;
    let c_word = 2 * layout.operand_word_count;
    let batch_words: &[u32] = cast_slice(batch.get_table().get_rows());
    frames.resize(tiles.len());
    for (frame_rows, tiles) in frames.iter_groups_mut().zip(tiles.chunks(GROUP_SIZE)) {
        for element in 0..frame.top.get_element_count() {
            // For each frame, the index in `batch_words` of word 0 of the element's vector.
            let mut offsets = [0; GROUP_SIZE];
            for (offset, tile) in offsets.iter_mut().zip(tiles) {
                let vector_index = (tile.start + element).min(tile.end - 1);
                let group_start = vector_index / GROUP_SIZE * layout.word_count * GROUP_SIZE;
                *offset = (group_start + vector_index % GROUP_SIZE) as u32;
            }
            let mut copy_words = |first_frame_word: usize, vector_words: Range<usize>| {
                gather_rows(
                    &mut frame_rows[first_frame_word..],
                    batch_words,
                    &offsets,
                    vector_words,
                )
            };
            let row = element / column_count;
            let column = element % column_count;
            if column == 0 {
                copy_words(frame.get_a_word_index(row), 0..b_word);
            }
            if row == 0 {
                copy_words(frame.get_b_word_index(column), b_word..c_word);
            }
            copy_words(frame.get_c_word_index(element), c_word..layout.word_count);
        }
    }
}

/// Copies the words `word_indices` of the vectors at `offsets` into consecutive `rows`.
#[inline(always)]
fn gather_rows(
    rows: &mut [Row],
    batch_words: &[u32],
    offsets: &[u32; GROUP_SIZE],
    word_indices: Range<usize>,
) {
    for (row, word_index) in rows.iter_mut().zip(word_indices) {
        let words = &batch_words[GROUP_SIZE * word_index..];
        for index in 0..GROUP_SIZE {
            row.0[index] = words[offsets[index] as usize];
        }
    }
}
