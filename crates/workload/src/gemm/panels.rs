//! Packs A and B into the 32-bit words of a batch, once for the entire product.
//!
//! A slice is a row of A or a column of B: the K elements that one dot product reads. A panel holds
//! one block of K for all the slices of one output tile, which is the rectangle of the result that
//! one group of 64 vectors computes.

use dotcheck_core::batch::{Field, Layout};

use super::quantization::QuantizedOperand;

/// The panels of one operand.
pub(super) struct PackedOperand {
    /// The words, indexed from slowest to fastest by tile, block, word of the block, and slice.
    words: Vec<u32>,
    words_per_panel: usize,
    /// The number of blocks along K.
    pub block_count: usize,
    slices_per_tile: usize,
    /// The number of slices in each stored panel. It is less than `slices_per_tile` if the entire
    /// operand has fewer slices.
    stored_slice_count: usize,
}

/// Stores one of `codes` in `field` of each slice of `panel`. The field must be zero beforehand.
#[inline(always)]
fn store_field(
    panel: &mut [u32],
    slice_count: usize,
    field: Field,
    codes: impl Iterator<Item = u64>,
) {
    let position = field.get_position();
    for (index, code) in (position.word_index * slice_count..).zip(codes) {
        panel[index] |= (code as u32) << position.shift;
        if field.bits > 32 {
            panel[index + slice_count] = (code >> 32) as u32;
        }
    }
}

impl PackedOperand {
    /// Packs `operand`, whose element `k` of a slice is at `get_flat_index(slice_index, k)`.
    pub fn new(
        layout: &Layout,
        operand: &QuantizedOperand,
        slice_count: usize,
        slices_per_tile: usize,
        get_flat_index: impl Fn(usize, usize) -> usize,
    ) -> Self {
        let slice_length = operand.codes.len() / slice_count;
        let stored_slice_count = slices_per_tile.min(slice_count);
        let words_per_panel = layout.operand_word_count * stored_slice_count;
        let block_count = slice_length.div_ceil(layout.lane_count);
        let words_per_tile = block_count * words_per_panel;
        let mut words = vec![0; slice_count.div_ceil(slices_per_tile) * words_per_tile];
        for (tile_index, tile_words) in words.chunks_exact_mut(words_per_tile).enumerate() {
            let first_slice = tile_index * slices_per_tile;
            let slices = first_slice..slice_count.min(first_slice + slices_per_tile);
            for (block_index, panel) in tile_words.chunks_exact_mut(words_per_panel).enumerate() {
                let first_k = block_index * layout.lane_count;
                // `get_a_field` also serves for a panel of B, because both operands have the same
                // layout.
                for lane in 0..layout.lane_count.min(slice_length - first_k) {
                    let get_code = |slice| operand.codes[get_flat_index(slice, first_k + lane)];
                    let field = layout.get_a_field(lane);
                    store_field(
                        panel,
                        stored_slice_count,
                        field,
                        slices.clone().map(get_code),
                    );
                }
                let Some(scales) = &operand.scales else {
                    continue;
                };
                for scale_index in 0..layout.scale_count {
                    let k = first_k + scale_index * layout.scale_block;
                    let get_code = |slice| {
                        if k < slice_length {
                            scales.get_scale_code(get_flat_index(slice, k))
                        } else {
                            layout.scale_one
                        }
                    };
                    let [field, _] = layout.get_scale_fields(scale_index);
                    store_field(
                        panel,
                        stored_slice_count,
                        field,
                        slices.clone().map(get_code),
                    );
                }
            }
        }
        Self {
            words,
            words_per_panel,
            block_count,
            slices_per_tile,
            stored_slice_count,
        }
    }

    /// Returns a panel with `slices_per_tile` slices, padded with zeros in `buffer` if necessary.
    ///
    /// `buffer` must be empty before the first call, and must be used for this operand only.
    #[inline(always)]
    pub fn get_panel<'a>(
        &'a self,
        tile_index: usize,
        block_index: usize,
        buffer: &'a mut Vec<u32>,
    ) -> &'a [u32] {
        let panel_index = tile_index * self.block_count + block_index;
        let panel = &self.words[panel_index * self.words_per_panel..][..self.words_per_panel];
        if self.stored_slice_count == self.slices_per_tile {
            return panel;
        }
        buffer.resize(
            self.words_per_panel / self.stored_slice_count * self.slices_per_tile,
            0,
        );
        let stored_words = panel.chunks_exact(self.stored_slice_count);
        for (padded_words, words) in buffer
            .chunks_exact_mut(self.slices_per_tile)
            .zip(stored_words)
        {
            padded_words[..words.len()].copy_from_slice(words);
        }
        buffer
    }
}
