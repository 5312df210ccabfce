//! The bit layout of one transfer through the wrapper's `in_data` and `out_data` ports.

use dotcheck_core::batch::{Field, Layout, Top};
use dotcheck_core::unit::Unit;

/// The number of 32-bit words that each result takes in `out_data`: two for d, then one for flags.
pub const WORDS_PER_RESULT: usize = 3;

/// The layout of the wrapper's `in_data`, in 32-bit words.
///
/// From word 0 upwards, it has each row of a, each column of b, and then for each result the fields
/// that follow b in a vector's record (the words that store it in a batch), starting with c. For
/// [`Top::Dot`], that is the same as the record of one vector.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The topology of the design, which gives the numbers of rows and columns.
    pub top: Top,
    /// The layout of the record for one result. For an accumulator it holds one block, and its
    /// `beats` word holds `clear` and `last`.
    pub element_layout: Layout,
}

impl Frame {
    /// Creates the frame of a design that has the topology `top` and computes `modes`.
    pub fn new(modes: &[Unit], top: Top) -> Self {
        let element_layout = if top == Top::Accumulator {
            let one_block_modes: Vec<Unit> = modes
                .iter()
                .map(|unit| unit.with_lanes(unit.block))
                .collect();
            Layout::new(&one_block_modes, true)
        } else {
            Layout::new(modes, false)
        };
        Self {
            top,
            element_layout,
        }
    }

    /// Returns the number of words in `in_data`.
    pub fn get_word_count(&self) -> usize {
        self.get_c_word_index(self.top.get_element_count())
    }

    /// Returns the index of the first word of a row of a.
    pub fn get_a_word_index(&self, row: usize) -> usize {
        row * self.element_layout.operand_word_count
    }

    /// Returns the index of the first word of a column of b.
    pub fn get_b_word_index(&self, column: usize) -> usize {
        let row_count = self.top.get_row_count();
        self.get_a_word_index(row_count + column)
    }

    /// Returns the index of the first word of a result's c. Its remaining fields follow c.
    pub fn get_c_word_index(&self, element: usize) -> usize {
        let column_count = self.top.get_column_count();
        let layout = &self.element_layout;
        let words_per_element = layout.word_count - 2 * layout.operand_word_count;
        self.get_b_word_index(column_count) + element * words_per_element
    }

    /// Returns the bit offset in the frame of a `field` that follows b in a result's record.
    pub fn get_field_offset(&self, element: usize, field: Field) -> usize {
        32 * self.get_c_word_index(element) + field.offset - self.element_layout.c.offset
    }

    /// Returns the one-bit fields `clear` and `last`, if the design is an accumulator.
    pub fn get_clear_and_last_fields(&self) -> Option<[Field; 2]> {
        let control_word = self.element_layout.beats?;
        Some([0, 1].map(|bit| Field {
            offset: control_word.offset + bit,
            bits: 1,
        }))
    }
}
