//! Maps the vectors of a batch to elements of D.
//!
//! An output tile is the rectangle of D that one group of [`GROUP_SIZE`] vectors computes.

use dotcheck_core::batch::{GROUP_SIZE, Row};

/// The number of rows, and of columns, of a square tile.
const SQUARE_SIDE: usize = GROUP_SIZE.isqrt();
/// The number of vectors in two rows of a square tile.
const ROW_PAIR_LENGTH: usize = 2 * SQUARE_SIDE;

/// The shape of an output tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TileShape {
    /// Every four consecutive vectors form a 2 by 2 matrix, in row-major order, as in the RTL's
    /// matrix tile.
    Square,
    SingleRow,
    SingleColumn,
}

/// The position of an element within a tile.
#[derive(Clone, Copy)]
pub(super) struct TileOffset {
    pub row: usize,
    pub column: usize,
}

impl TileShape {
    /// Selects the shape that covers an `m` by `n` matrix with the fewest tiles.
    pub fn select_shape(m: usize, n: usize) -> Self {
        let shapes = [Self::Square, Self::SingleRow, Self::SingleColumn];
        let best_shape = shapes
            .into_iter()
            .min_by_key(|shape| shape.count_tiles(m, n));
        best_shape.expect("the list of shapes is not empty")
    }

    /// Returns the number of tiles that cover an `m` by `n` matrix.
    pub fn count_tiles(self, m: usize, n: usize) -> usize {
        m.div_ceil(self.get_row_count()) * n.div_ceil(self.get_column_count())
    }

    #[inline(always)]
    pub fn get_row_count(self) -> usize {
        match self {
            Self::Square => SQUARE_SIDE,
            Self::SingleRow => 1,
            Self::SingleColumn => GROUP_SIZE,
        }
    }

    #[inline(always)]
    pub fn get_column_count(self) -> usize {
        match self {
            Self::Square => SQUARE_SIDE,
            Self::SingleRow => GROUP_SIZE,
            Self::SingleColumn => 1,
        }
    }

    /// Returns the element that the group's vector `vector_index` computes.
    #[inline(always)]
    pub fn get_offset(self, vector_index: usize) -> TileOffset {
        match self {
            Self::Square => TileOffset {
                row: vector_index / ROW_PAIR_LENGTH * 2 + vector_index / 2 % 2,
                column: vector_index % ROW_PAIR_LENGTH / 4 * 2 + vector_index % 2,
            },
            Self::SingleRow => TileOffset {
                row: 0,
                column: vector_index,
            },
            Self::SingleColumn => TileOffset {
                row: vector_index,
                column: 0,
            },
        }
    }

    /// Writes the operands a and b of every vector in `group`.
    ///
    /// For each 32-bit word of an operand, `a_panel` has one entry for each row of the tile, and
    /// `b_panel` has one for each column.
    #[inline(always)]
    pub fn broadcast_panels(self, a_panel: &[u32], b_panel: &[u32], group: &mut [Row]) {
        // With a constant shape, and with the word order of a square tile written as an array
        // literal, each row of the group compiles to a few shuffle instructions.
        match self {
            Self::Square => Self::Square.broadcast_panels_inline(a_panel, b_panel, group),
            Self::SingleRow => Self::SingleRow.broadcast_panels_inline(a_panel, b_panel, group),
            Self::SingleColumn => {
                Self::SingleColumn.broadcast_panels_inline(a_panel, b_panel, group)
            }
        }
    }

    #[inline(always)]
    fn broadcast_panels_inline(self, a_panel: &[u32], b_panel: &[u32], group: &mut [Row]) {
        let row_count = self.get_row_count();
        let column_count = self.get_column_count();
        let (a_outputs, b_outputs) = group.split_at_mut(a_panel.len() / row_count);
        for (output, words) in a_outputs.iter_mut().zip(a_panel.chunks_exact(row_count)) {
            if self == Self::Square {
                let (row_pair_outputs, _) = output.0.as_chunks_mut::<ROW_PAIR_LENGTH>();
                let (word_pairs, _) = words.as_chunks();
                for (row_pair_output, &[a0, a1]) in row_pair_outputs.iter_mut().zip(word_pairs) {
                    *row_pair_output = [
                        a0, a0, a1, a1, a0, a0, a1, a1, a0, a0, a1, a1, a0, a0, a1, a1,
                    ];
                }
                continue;
            }
            for vector_index in 0..GROUP_SIZE {
                output.0[vector_index] = words[self.get_offset(vector_index).row];
            }
        }
        for (output, words) in b_outputs.iter_mut().zip(b_panel.chunks_exact(column_count)) {
            if let (Self::Square, &[b0, b1, b2, b3, b4, b5, b6, b7]) = (self, words) {
                let (row_pair_outputs, _) = output.0.as_chunks_mut();
                row_pair_outputs.fill([
                    b0, b1, b0, b1, b2, b3, b2, b3, b4, b5, b4, b5, b6, b7, b6, b7,
                ]);
                continue;
            }
            for vector_index in 0..GROUP_SIZE {
                output.0[vector_index] = words[self.get_offset(vector_index).column];
            }
        }
    }
}
