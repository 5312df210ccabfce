//! A table of records of 32-bit words, stored so that loops across records vectorise.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::number::Word;

/// The number of records in a group. The records of a group are interleaved word by word.
pub const GROUP_SIZE: usize = 64;

/// The same word of every record of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [u32; GROUP_SIZE]);

/// A bit field of a record. It lies within one word, or occupies two full words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// The position of the lowest bit, counted from bit 0 of the record's first word.
    pub offset: usize,
    /// The width, which is from 1 to 32, or 64.
    pub bits: u32,
}

/// The position of the low word of a [`Field`].
#[derive(Clone, Copy, Debug)]
pub struct BitPosition {
    /// The index of the word in the record.
    pub word_index: usize,
    /// The position of the field's lowest bit in that word.
    pub shift: u32,
    /// The mask that extracts the field after the word is shifted right by `shift`.
    pub mask: u32,
}

impl Field {
    /// Returns the field that occupies the word at `index`.
    pub fn from_word_index(index: usize) -> Self {
        Self {
            offset: 32 * index,
            bits: 32,
        }
    }

    /// Returns the index of the field's first word in the record.
    #[inline(always)]
    pub fn get_word_index(self) -> usize {
        self.offset / 32
    }

    /// Returns the word, shift and mask that locate the field.
    #[inline(always)]
    pub fn get_position(self) -> BitPosition {
        BitPosition {
            word_index: self.get_word_index(),
            shift: self.offset as u32 % 32,
            mask: u32::MAX >> (32 - self.bits.min(32)),
        }
    }

    /// Returns the field's value in the record at `index` of `group`.
    #[inline(always)]
    pub fn get_value(self, group: &[Row], index: usize) -> u64 {
        let BitPosition {
            word_index,
            shift,
            mask,
        } = self.get_position();
        let high = if self.bits > 32 {
            group[word_index + 1].0[index]
        } else {
            0
        };
        u64::from(high) << 32 | u64::from(group[word_index].0[index] >> shift & mask)
    }

    /// Returns the field's value in every record of `group`.
    #[inline(always)]
    pub fn read_column<W: Word>(self, group: &[Row]) -> [W; GROUP_SIZE] {
        let BitPosition {
            word_index,
            shift,
            mask,
        } = self.get_position();
        let low = &group[word_index].0;
        let mut column = [W::from_u64(0); GROUP_SIZE];
        if W::BITS > 32 && self.bits > 32 {
            let high = &group[word_index + 1].0;
            for (index, element) in column.iter_mut().enumerate() {
                *element = W::from_u64(u64::from(high[index]) << 32 | u64::from(low[index]));
            }
        } else {
            for (index, element) in column.iter_mut().enumerate() {
                *element = W::from_u64((low[index].shift_right(shift) & mask).into());
            }
        }
        column
    }

    /// Sets the field in the record at `index` of `group`.
    #[inline(always)]
    pub fn set_value(self, group: &mut [Row], index: usize, value: u64) {
        let BitPosition {
            word_index,
            shift,
            mask,
        } = self.get_position();
        let element = &mut group[word_index].0[index];
        *element = *element & !(mask << shift) | (value as u32 & mask) << shift;
        if self.bits > 32 {
            group[word_index + 1].0[index] = (value >> 32) as u32;
        }
    }

    /// Sets the field in every record of `group`.
    #[inline(always)]
    pub fn write_column(self, group: &mut [Row], values: &[u64; GROUP_SIZE]) {
        self.transform_column(
            group,
            #[inline(always)]
            |index, _| values[index],
        );
    }

    /// Applies `transform` to the field in every record of `group`.
    #[inline(always)]
    pub fn update_column(self, group: &mut [Row], mut transform: impl FnMut(u64) -> u64) {
        self.transform_column(
            group,
            #[inline(always)]
            |_, value| transform(value),
        );
    }

    #[inline(always)]
    fn transform_column(self, group: &mut [Row], mut transform: impl FnMut(usize, u64) -> u64) {
        if self.bits > 32 {
            for index in 0..GROUP_SIZE {
                self.set_value(group, index, transform(index, self.get_value(group, index)));
            }
            return;
        }
        let BitPosition {
            word_index,
            shift,
            mask,
        } = self.get_position();
        for (index, element) in group[word_index].0.iter_mut().enumerate() {
            let value = transform(index, (element.wrapping_shr(shift) & mask).into()) as u32;
            *element = *element & !mask.wrapping_shl(shift) | (value & mask).wrapping_shl(shift);
        }
    }
}

/// Records of equal size, in groups of [`GROUP_SIZE`]. A group has one [`Row`] for each word of a
/// record. The contents of the unused records of the last group are unspecified.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    word_count: usize,
    len: usize,
    #[serde(
        serialize_with = "serialize_rows",
        deserialize_with = "deserialize_rows"
    )]
    rows: Vec<Row>,
}

fn serialize_rows<S: Serializer>(rows: &[Row], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytemuck::cast_slice(rows))
}

fn deserialize_rows<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Row>, D::Error> {
    let rows = <&[u8]>::deserialize(deserializer)?
        .as_chunks::<{ size_of::<Row>() }>()
        .0;
    Ok(rows
        .iter()
        .map(|bytes| bytemuck::pod_read_unaligned(bytes))
        .collect())
}

impl Table {
    /// Creates an empty table whose records have `word_count` words.
    pub fn new(word_count: usize) -> Self {
        Self {
            word_count,
            len: 0,
            rows: Vec::new(),
        }
    }

    /// Returns the number of words in a record.
    pub fn get_word_count(&self) -> usize {
        self.word_count
    }

    /// Returns the number of records.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns whether the table has no records.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Changes the number of records. The contents of new records are unspecified.
    pub fn resize(&mut self, len: usize) {
        self.len = len;
        self.rows
            .resize(len.div_ceil(GROUP_SIZE) * self.word_count, Row::zeroed());
    }

    /// Appends a record of zeros, and returns its index.
    pub fn push_zeros(&mut self) -> usize {
        let index = self.len;
        self.resize(index + 1);
        self.get_group_mut(index)
            .iter_mut()
            .for_each(|row| row.0[index % GROUP_SIZE] = 0);
        index
    }

    /// Returns the rows of all groups, in order.
    pub fn get_rows(&self) -> &[Row] {
        &self.rows
    }

    /// Returns the rows of all groups for writing.
    pub fn get_rows_mut(&mut self) -> &mut [Row] {
        &mut self.rows
    }

    /// Iterates over the groups.
    pub fn iter_groups(&self) -> std::slice::ChunksExact<'_, Row> {
        self.rows.chunks_exact(self.word_count)
    }

    /// Iterates over the groups for writing.
    pub fn iter_groups_mut(&mut self) -> std::slice::ChunksExactMut<'_, Row> {
        self.rows.chunks_exact_mut(self.word_count)
    }

    /// Returns the group that contains the record at `index`.
    #[inline(always)]
    pub fn get_group(&self, index: usize) -> &[Row] {
        &self.rows[index / GROUP_SIZE * self.word_count..][..self.word_count]
    }

    /// Returns the group that contains the record at `index`, for writing.
    #[inline(always)]
    pub fn get_group_mut(&mut self, index: usize) -> &mut [Row] {
        &mut self.rows[index / GROUP_SIZE * self.word_count..][..self.word_count]
    }

    /// Divides the groups of the first `len` records into strips, which are ranges of group
    /// indices. A strip is short enough that the rows that hold one word of all its records fit in
    /// the L1 cache. Each strip starts at a multiple of `period` records.
    pub fn iter_strips(
        &self,
        len: usize,
        period: usize,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        // This is `period / gcd(period, GROUP_SIZE)`, the fewest groups that hold whole periods.
        let groups_per_period = period >> period.trailing_zeros().min(GROUP_SIZE.ilog2());
        let group_count = len.min(self.len).div_ceil(GROUP_SIZE);
        // Strip lengths are counted in groups.
        const MIN_STRIP_LEN: usize = 8;
        let strip_len = MIN_STRIP_LEN.next_multiple_of(groups_per_period);
        (0..group_count)
            .step_by(strip_len)
            .map(move |first_group| first_group..group_count.min(first_group + strip_len))
    }

    /// Copies the row at `word_index` of each of `groups` to the first rows of `strip`.
    #[inline(always)]
    pub fn read_strip(&self, groups: Range<usize>, word_index: usize, strip: &mut [Row]) {
        for (group, row) in groups.zip(strip) {
            *row = self.rows[group * self.word_count + word_index];
        }
    }

    /// Copies the first rows of `strip` to the row at `word_index` of each of `groups`.
    #[inline(always)]
    pub(crate) fn write_strip(&mut self, groups: Range<usize>, word_index: usize, strip: &[Row]) {
        for (group, row) in groups.zip(strip) {
            self.rows[group * self.word_count + word_index] = *row;
        }
    }

    /// Returns a field of the record at `index`.
    #[inline(always)]
    pub fn get(&self, index: usize, field: Field) -> u64 {
        field.get_value(self.get_group(index), index % GROUP_SIZE)
    }

    /// Sets a field of the record at `index`.
    #[inline(always)]
    pub fn set(&mut self, index: usize, field: Field, value: u64) {
        field.set_value(self.get_group_mut(index), index % GROUP_SIZE, value);
    }

    /// Iterates over the words of the record at `index`.
    #[inline(always)]
    pub fn iter_record_words(&self, index: usize) -> impl Iterator<Item = u32> {
        self.get_group(index)
            .iter()
            .map(move |row| row.0[index % GROUP_SIZE])
    }

    /// Overwrites the first words of the record at `index`.
    #[inline(always)]
    pub fn set_record(&mut self, index: usize, words: impl Iterator<Item = u32>) {
        self.get_group_mut(index)
            .iter_mut()
            .zip(words)
            .for_each(|(row, word)| row.0[index % GROUP_SIZE] = word);
    }
}
