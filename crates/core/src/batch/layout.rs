//! The position of each operand in the record of a vector.

use super::table::{Field, GROUP_SIZE};
use crate::unit::{Scale, Unit};

/// The layout of a vector's record, which is the sequence of 32-bit words that stores its operands.
///
/// From word 0, the parts are the lanes of a, the scales of a, the lanes of b, the scales of b, c,
/// the random words, the beat count and the mode. Each part starts at a word boundary. Lane 0
/// occupies the lowest bits, as it does on a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The number of products in a vector.
    pub lane_count: usize,
    /// The storage width of one lane of a or b: 8, 16, 32 or 64 bits.
    pub slot_bits: u32,
    /// The number of words that the lanes of a occupy. The scales of a follow them.
    pub lane_word_count: usize,
    /// The number of scales of a, which equals that of b.
    pub scale_count: usize,
    /// The number of lanes that share a scale, in the first mode that has scales.
    pub scale_block: usize,
    /// The encoding of a scale of 1.0 in the first mode that has scales.
    pub scale_one: u64,
    /// The number of words that the lanes and scales of a occupy. The lanes of b follow them.
    pub operand_word_count: usize,
    /// The field that holds the addend c.
    pub c: Field,
    /// The index of the first random word.
    pub first_random_word: usize,
    /// The number of random words.
    pub random_word_count: usize,
    /// For an accumulator, the field that holds the number of blocks that are used, at least 1.
    pub beats: Option<Field>,
    /// For a design with several modes, the field that holds the index of the vector's mode.
    pub mode: Option<Field>,
    /// The number of words in the record.
    pub word_count: usize,
}

impl Layout {
    /// Returns a layout that holds a vector of any of `modes`, which have the same lane count.
    pub fn new(modes: &[Unit], has_beats: bool) -> Self {
        let find_max = |get_size: fn(&Unit) -> usize| {
            modes
                .iter()
                .map(get_size)
                .max()
                .expect("a design has at least one mode")
        };
        let lane_count = find_max(|unit| unit.lanes);
        let slot_bits = find_max(|unit| {
            unit.in_format
                .get_slot_bits()
                .max(unit.b_format.get_slot_bits()) as usize
        });
        let scale_count = find_max(Unit::get_scale_count);
        let scaled_mode = modes.iter().find(|unit| unit.scale_format.is_some());

        let lane_word_count = (lane_count * slot_bits).div_ceil(32);
        let scale_word_count = (scale_count * Scale::BITS as usize).div_ceil(32);
        let operand_word_count = lane_word_count + scale_word_count;
        let c_word_count = find_max(|unit| unit.acc_format.get_width().div_ceil(32) as usize);
        let random_word_count = find_max(Unit::count_random_words);

        let first_random_word = 2 * operand_word_count + c_word_count;
        let beats_word = first_random_word + random_word_count;
        let mode_word = beats_word + usize::from(has_beats);
        let has_modes = modes.len() > 1;
        Self {
            lane_count,
            slot_bits: slot_bits as u32,
            lane_word_count,
            scale_count,
            scale_block: scaled_mode.map_or(1, |unit| unit.scale_block),
            scale_one: scaled_mode
                .and_then(|unit| unit.scale_format)
                .map_or(0, Scale::encode_one),
            operand_word_count,
            c: Field {
                // c follows a and b, which each occupy `operand_word_count` words of 32 bits.
                offset: 64 * operand_word_count,
                bits: 32 * c_word_count as u32,
            },
            first_random_word,
            random_word_count,
            beats: has_beats.then(|| Field::from_word_index(beats_word)),
            mode: has_modes.then(|| Field::from_word_index(mode_word)),
            word_count: mode_word + usize::from(has_modes),
        }
    }

    /// Returns the layout of a dot product that has `unit` as its only mode.
    pub fn from_unit(unit: &Unit) -> Self {
        Self::new(std::slice::from_ref(unit), false)
    }

    /// Returns the number of vectors in a full chunk. It is 16,384, or a smaller power of two if
    /// that many would occupy more than 4 MiB.
    pub fn get_chunk_len(&self) -> usize {
        const MAX_CHUNK_LEN: usize = 1 << 14;
        const MAX_CHUNK_WORDS: usize = 1 << 20;
        let max_vector_count = (MAX_CHUNK_WORDS / self.word_count).max(1);
        (1 << max_vector_count.ilog2()).clamp(GROUP_SIZE, MAX_CHUNK_LEN)
    }

    /// Returns the field of one lane of a.
    #[inline(always)]
    pub fn get_a_field(&self, lane: usize) -> Field {
        Field {
            offset: lane * self.slot_bits as usize,
            bits: self.slot_bits,
        }
    }

    /// Returns the field of one lane of b.
    #[inline(always)]
    pub fn get_b_field(&self, lane: usize) -> Field {
        Field {
            offset: 32 * self.operand_word_count + self.get_a_field(lane).offset,
            bits: self.slot_bits,
        }
    }

    /// Returns the fields of the scale of a and the scale of b at `index`.
    #[inline(always)]
    pub fn get_scale_fields(&self, index: usize) -> [Field; 2] {
        let offset = 32 * self.lane_word_count + index * Scale::BITS as usize;
        [0, 32 * self.operand_word_count].map(|start| Field {
            offset: start + offset,
            bits: Scale::BITS,
        })
    }

    /// Returns the field of the random word at `index`.
    #[inline(always)]
    pub fn get_random_field(&self, index: usize) -> Field {
        Field::from_word_index(self.first_random_word + index)
    }
}
