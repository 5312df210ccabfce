//! One vector, and a batch that stores many vectors in a table.

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::table::{GROUP_SIZE, Table};

/// The operands of one dot product, as encodings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vector {
    /// The first factor of each product, starting at lane 0.
    pub a: Vec<u64>,
    /// The second factor of each product.
    pub b: Vec<u64>,
    /// The addend.
    pub c: u64,
    /// The scale of a and the scale of b, for each run of `scale_block` lanes that shares them.
    pub scales: Vec<[u64; 2]>,
    /// The words that stochastic roundings read.
    pub random: Vec<u32>,
    /// For an accumulator, the number of blocks that are used. `None` uses all blocks.
    #[serde(rename = "beats")]
    pub beat_count: Option<u32>,
    /// The index of the design's mode that applies to this vector.
    pub mode: usize,
}

/// A list of vectors that have the same [`Layout`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    layout: Layout,
    table: Table,
}

/// The vectors of one mode, as [`Batch::split_by_mode`] returns them.
#[derive(Clone, Debug)]
pub struct ModeBatch {
    /// The vectors, in their original order.
    pub batch: Batch,
    /// The index that each vector has in the batch that was split.
    pub source_indices: Vec<usize>,
}

impl Batch {
    /// Creates an empty batch.
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            table: Table::new(layout.word_count),
        }
    }

    /// Returns the layout of each vector's record.
    pub fn get_layout(&self) -> &Layout {
        &self.layout
    }

    /// Returns the table, which has one record for each vector.
    pub fn get_table(&self) -> &Table {
        &self.table
    }

    /// Returns the table for writing.
    pub fn get_table_mut(&mut self) -> &mut Table {
        &mut self.table
    }

    /// Returns the number of vectors.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Returns whether the batch has no vectors.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// Appends `vector`. Omitted lanes and random words are zero, and omitted scales are 1.0.
    ///
    /// # Panics
    /// Panics if `vector` has more lanes, random words or scales than the layout.
    pub fn push(&mut self, vector: &Vector) {
        let layout = &self.layout;
        assert!(
            vector.a.len().max(vector.b.len()) <= layout.lane_count,
            "the vector has more than the layout's {} lanes",
            layout.lane_count
        );
        assert!(
            vector.random.len() <= layout.random_word_count,
            "the vector has more than the layout's {} random words",
            layout.random_word_count
        );
        assert!(
            vector.scales.len() <= layout.scale_count,
            "the vector has more than the layout's {} scales",
            layout.scale_count
        );
        let index = self.table.push_zeros();
        let group = self.table.get_group_mut(index);
        let index_in_group = index % GROUP_SIZE;
        for (lane, &bits) in vector.a.iter().enumerate() {
            layout
                .get_a_field(lane)
                .set_value(group, index_in_group, bits);
        }
        for (lane, &bits) in vector.b.iter().enumerate() {
            layout
                .get_b_field(lane)
                .set_value(group, index_in_group, bits);
        }
        layout.c.set_value(group, index_in_group, vector.c);
        for scale_index in 0..layout.scale_count {
            let scales = vector
                .scales
                .get(scale_index)
                .copied()
                .unwrap_or([layout.scale_one; 2]);
            for (field, bits) in layout.get_scale_fields(scale_index).into_iter().zip(scales) {
                field.set_value(group, index_in_group, bits);
            }
        }
        for (word_index, &bits) in vector.random.iter().enumerate() {
            layout
                .get_random_field(word_index)
                .set_value(group, index_in_group, bits.into());
        }
        if let Some(field) = layout.beats {
            field.set_value(
                group,
                index_in_group,
                vector.beat_count.unwrap_or(u32::MAX).into(),
            );
        }
        if let Some(field) = layout.mode {
            field.set_value(group, index_in_group, vector.mode as u64);
        }
    }

    /// Overwrites the vector at `index`, with the defaults and limits of [`Batch::push`].
    pub fn replace_vector(&mut self, index: usize, vector: &Vector) {
        self.push(vector);
        let record: Vec<u32> = self.table.iter_record_words(self.len() - 1).collect();
        self.table.resize(self.len() - 1);
        self.table.set_record(index, record.into_iter());
    }

    /// Appends a copy of the vector at `index` of `source`, which must have the same layout.
    pub fn push_from(&mut self, source: &Self, index: usize) {
        self.table.resize(self.len() + 1);
        self.table
            .set_record(self.len() - 1, source.table.iter_record_words(index));
    }

    /// Splits the batch into `mode_count` batches, one for each mode.
    pub fn split_by_mode(&self, mode_count: usize) -> Vec<ModeBatch> {
        let empty_batch = ModeBatch {
            batch: Self::new(self.layout),
            source_indices: Vec::new(),
        };
        let mut mode_batches = vec![empty_batch; mode_count];
        for index in 0..self.len() {
            let mode_batch = &mut mode_batches[self.get_mode(index)];
            mode_batch.batch.push_from(self, index);
            mode_batch.source_indices.push(index);
        }
        mode_batches
    }

    /// Returns a copy of the vector at `index`.
    pub fn get_vector(&self, index: usize) -> Vector {
        let layout = &self.layout;
        let read_field = |field| self.table.get(index, field);
        Vector {
            a: (0..layout.lane_count)
                .map(|lane| read_field(layout.get_a_field(lane)))
                .collect(),
            b: (0..layout.lane_count)
                .map(|lane| read_field(layout.get_b_field(lane)))
                .collect(),
            c: read_field(layout.c),
            scales: (0..layout.scale_count)
                .map(|scale_index| layout.get_scale_fields(scale_index).map(read_field))
                .collect(),
            random: (0..layout.random_word_count)
                .map(|word_index| read_field(layout.get_random_field(word_index)) as u32)
                .collect(),
            beat_count: layout
                .beats
                .map(|field| read_field(field) as u32)
                .filter(|&beats| beats != u32::MAX),
            mode: self.get_mode(index),
        }
    }

    /// Returns the mode of the vector at `index`.
    #[inline]
    pub fn get_mode(&self, index: usize) -> usize {
        self.layout
            .mode
            .map_or(0, |field| self.table.get(index, field) as usize)
    }

    /// Returns the number of lanes that the vector at `index` uses. `block` is the number of lanes
    /// in a block. An accumulator uses only as many blocks as the vector's beat count.
    #[inline]
    pub fn count_used_lanes(&self, index: usize, block: usize) -> usize {
        let beats = self
            .layout
            .beats
            .map_or(usize::MAX, |field| self.table.get(index, field) as usize);
        self.layout.lane_count.min(beats.saturating_mul(block))
    }
}
