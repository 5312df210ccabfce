//! Assembles each chunk of a run from the operand generators and the timing generators.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::bulk::{self, AuxiliaryBits};
use super::chunk_id::ChunkId;
use super::crosses::{self, CrossPools};
use super::directed::{self, GeneratorContext};
use super::generator::Generator;
use super::long_sums::{self, LongSumLimits};
use super::random_bits::RandomBits;
use super::shape::StimulusShape;
use super::{
    aborts, distribution, enumeration, long_timing, perturbation, scales, sequences, tiles, timing,
};
use crate::batch::{Batch, Chunk, GROUP_SIZE, Layout, Row, Schedule, TileSize, Top};
use crate::error::{Result, bail};
use crate::simd::run_vectorised;
use crate::unit::Unit;

/// The `mixed` generator enumerates the inputs if that takes at most 2 to this power vectors.
const MAX_MIXED_SPACE_BITS: u32 = 24;
/// The `exhaustive` generator accepts a design whose enumeration takes at most 2 to this power
/// vectors.
const MAX_EXHAUSTIVE_SPACE_BITS: u32 = 48;

/// An unbounded stream of chunks for one design.
#[derive(Clone, Debug)]
pub struct Stimulus {
    generator: Generator,
    /// The ChaCha8 key. Each chunk uses the stream that has the chunk's index.
    key: [u8; 32],
    modes: Vec<Unit>,
    top: Top,
    layout: Layout,
    /// The base-2 logarithm of the number of vectors in the enumeration of one mode.
    space_bits: u32,
    cross_pools: Arc<CrossPools>,
    long_sum_limits: Option<LongSumLimits>,
}

/// The random streams of the passes that edit the finished operands of a `mixed` chunk.
struct SequenceStreams {
    dense_vectors: RandomBits,
    repeated_operands: RandomBits,
    long_sums: RandomBits,
}

impl Stimulus {
    /// Returns the stimulus of `generator` and `seed`, for a bit-exact comparison.
    ///
    /// Fails if `generator` is `exhaustive` and the design has too many inputs.
    pub fn new(shape: impl Into<StimulusShape>, generator: Generator, seed: u64) -> Result<Self> {
        let shape = shape.into();
        let layout = shape.get_layout();
        let space_bits = enumeration::get_space_bits(&shape.modes, shape.top, &layout);
        if generator == Generator::Exhaustive && space_bits > MAX_EXHAUSTIVE_SPACE_BITS {
            bail!(
                "--stimulus exhaustive: {} has 2^{space_bits} inputs, but at most \
                 2^{MAX_EXHAUSTIVE_SPACE_BITS} can be enumerated",
                shape.name
            );
        }
        let key = *blake3::hash(format!("{seed} {generator}").as_bytes()).as_bytes();
        Ok(Self {
            generator,
            key,
            cross_pools: Arc::new(CrossPools::new(&shape.modes, key)),
            long_sum_limits: LongSumLimits::new(&shape),
            modes: shape.modes,
            top: shape.top,
            layout,
            space_bits,
        })
    }

    /// Returns the layout of the chunks' batches.
    pub fn get_layout(&self) -> Layout {
        self.layout
    }

    /// Returns the number of vectors after which every input has been applied, or `None` if this
    /// stimulus does not enumerate. An enumeration applies every input to each element of a tile,
    /// and to an accumulator with each beat count.
    pub fn get_exhaustive_vector_count(&self) -> Option<u64> {
        let count_vectors = || enumeration::count_vectors(&self.modes, self.top, &self.layout);
        match self.generator {
            Generator::Exhaustive => Some(count_vectors()),
            // Only every second chunk belongs to the enumeration.
            Generator::Mixed if self.space_bits <= MAX_MIXED_SPACE_BITS => {
                Some(2 * count_vectors().next_multiple_of(self.layout.get_chunk_len() as u64))
            }
            _ => None,
        }
    }

    /// Returns the chunks of a run of `vector_count` vectors.
    pub fn list_chunks(&self, vector_count: u64) -> impl Iterator<Item = ChunkId> + use<> {
        let full_len = self.layout.get_chunk_len();
        let chunk_count = vector_count.div_ceil(full_len as u64);
        (0..chunk_count).map(move |index| ChunkId::from_run(index, vector_count, full_len))
    }

    /// Returns the vectors and the timing of a chunk.
    pub fn generate_chunk(&self, chunk_id: ChunkId) -> Chunk {
        let mut chunk = Chunk::new(self.layout);
        self.fill_chunk(chunk_id, &mut chunk);
        chunk
    }

    /// Overwrites `chunk` with the vectors and the timing of a chunk, reusing its memory.
    pub fn fill_chunk(&self, chunk_id: ChunkId, chunk: &mut Chunk) {
        let mut random = RandomBits::from_stream(self.key, chunk_id.index);
        let pause_indices = self.draw_schedule(chunk_id, &mut random, &mut chunk.schedule);
        match self.find_enumeration_index(chunk_id.index) {
            Some(index) => {
                let enumeration_chunk = ChunkId { index, ..chunk_id };
                enumeration::fill_chunk(&self.modes, self.top, enumeration_chunk, &mut chunk.batch);
            }
            None => self.draw_operands(chunk_id, &pause_indices, &mut random, chunk),
        }
        chunk.batch.get_table_mut().resize(chunk_id.len);
    }

    /// Returns the positions of a chunk's vectors, counted from the start of the run.
    fn get_positions(&self, chunk_id: ChunkId) -> Range<u64> {
        let first_position = chunk_id.index * self.layout.get_chunk_len() as u64;
        first_position..first_position + chunk_id.len as u64
    }

    /// Returns how many groups of a chunk derive from each generated group, including that group.
    fn get_expansion_factor(&self, chunk_index: u64) -> usize {
        match self.generator {
            Generator::Mixed => {
                perturbation::get_expansion_factor(chunk_index, &self.modes, &self.layout)
            }
            _ => 1,
        }
    }

    /// Draws the timing of a chunk. Returns the index of the first vector that each long pause
    /// affects.
    fn draw_schedule(
        &self,
        chunk_id: ChunkId,
        random: &mut RandomBits,
        schedule: &mut Schedule,
    ) -> Vec<usize> {
        let is_back_to_back = self.generator == Generator::Bits;
        let timing_count = if is_back_to_back {
            0
        } else {
            self.layout.get_chunk_len()
        };
        let expansion_factor = self.get_expansion_factor(chunk_id.index);
        timing::draw_schedule(
            random,
            chunk_id.index,
            timing_count,
            expansion_factor,
            schedule,
        );
        let mut pause_indices = Vec::new();
        if !is_back_to_back {
            let positions = self.get_positions(chunk_id);
            let vectors_per_transfer = self.top.get_element_count();
            aborts::add_directed_aborts(
                positions.start,
                vectors_per_transfer,
                &mut schedule.timings,
            );
            pause_indices =
                long_timing::add_long_timing(positions, vectors_per_transfer, random, schedule);
        }
        timing::set_power_up_timing(chunk_id.index, schedule);
        pause_indices
    }

    /// Returns the index that a chunk has within the enumeration, if it is part of one.
    fn find_enumeration_index(&self, chunk_index: u64) -> Option<u64> {
        match self.generator {
            Generator::Exhaustive => Some(chunk_index),
            Generator::Mixed if chunk_index % 2 == 1 => {
                let vector_count = self.get_exhaustive_vector_count()?;
                let chunk_count = vector_count / self.layout.get_chunk_len() as u64;
                (chunk_index < chunk_count).then_some(chunk_index / 2)
            }
            _ => None,
        }
    }

    /// Draws the operands of a chunk that is not part of an enumeration.
    fn draw_operands(
        &self,
        chunk_id: ChunkId,
        pause_indices: &[usize],
        random: &mut RandomBits,
        chunk: &mut Chunk,
    ) {
        // The elements of a tile share operands, so the last tile is always generated completely.
        // Otherwise its vectors would depend on `chunk_id.len`.
        let tile_aligned_len = chunk_id.len.next_multiple_of(self.top.get_element_count());
        let vector_count = tile_aligned_len.min(self.layout.get_chunk_len());
        // These streams are forked before any operand is drawn, so that they do not depend on
        // `chunk_id.len` either.
        let sequence_streams = (self.generator == Generator::Mixed).then(|| SequenceStreams {
            dense_vectors: random.fork_stream(),
            repeated_operands: random.fork_stream(),
            long_sums: random.fork_stream(),
        });
        self.select_chunk_stimulus(chunk_id.index)
            .draw_with_perturbations(
                random,
                self.get_expansion_factor(chunk_id.index),
                vector_count,
                &mut chunk.batch,
            );
        if let Some(streams) = sequence_streams {
            self.add_sequences(chunk_id, pause_indices, streams, chunk);
        }
        match self.top {
            Top::Dot => {}
            // With c = +0, the first sum of an accumulator can start from the reset value.
            Top::Accumulator => chunk.batch.get_table_mut().set(0, self.layout.c, 0),
            Top::Tile { rows, cols } => {
                let tile_size = TileSize {
                    row_count: rows,
                    column_count: cols,
                };
                tiles::share_operands(&mut chunk.batch, tile_size, chunk_id.index as usize);
            }
        }
    }

    /// Edits a `mixed` chunk to expose faults that depend on earlier vectors or on timing.
    fn add_sequences(
        &self,
        chunk_id: ChunkId,
        pause_indices: &[usize],
        mut streams: SequenceStreams,
        chunk: &mut Chunk,
    ) {
        let batch = &mut chunk.batch;
        for &index in [0].iter().chain(pause_indices) {
            sequences::make_vector_dense(&self.modes, index, &mut streams.dense_vectors, batch);
        }
        sequences::repeat_operands(&self.modes, &mut streams.repeated_operands, batch);
        let first_position = self.get_positions(chunk_id).start;
        if let Some(limits) = self.long_sum_limits
            && long_sums::is_in_long_sum_interval(first_position)
        {
            let random = &mut streams.long_sums;
            long_sums::insert_long_sums(&self.modes, limits, first_position, random, chunk);
        }
    }

    /// Returns the stimulus that draws the operands of a chunk: `self`, or a copy with the
    /// `crosses` generator if `is_cross_chunk` selects the chunk.
    fn select_chunk_stimulus(&self, chunk_index: u64) -> Cow<'_, Self> {
        let includes_crosses = matches!(self.generator, Generator::Mixed | Generator::Corner);
        if includes_crosses && crosses::is_cross_chunk(chunk_index) {
            return Cow::Owned(Self {
                generator: Generator::Crosses,
                ..self.clone()
            });
        }
        Cow::Borrowed(self)
    }

    /// Generates one group in every `expansion_factor`, and derives the others by perturbation.
    fn draw_with_perturbations(
        &self,
        random: &mut RandomBits,
        expansion_factor: usize,
        vector_count: usize,
        batch: &mut Batch,
    ) {
        if expansion_factor == 1 {
            return self.draw_all_modes(random, vector_count, batch);
        }
        let mut perturbation_random = random.fork_stream();
        let mut parents = Batch::new(self.layout);
        let parent_count = vector_count.div_ceil(expansion_factor * GROUP_SIZE) * GROUP_SIZE;
        self.draw_all_modes(random, parent_count, &mut parents);
        batch.get_table_mut().resize(vector_count);
        let unit = &self.modes[0];
        perturbation::expand_groups(
            unit,
            &parents,
            expansion_factor,
            &mut perturbation_random,
            batch,
        );
    }

    /// Draws `vector_count` vectors. The mode is drawn anew after most vectors, and is occasionally
    /// constant for up to 16 consecutive vectors.
    fn draw_all_modes(&self, random: &mut RandomBits, vector_count: usize, batch: &mut Batch) {
        if self.modes.len() == 1 {
            return self.draw_one_mode(0, random, vector_count, batch);
        }
        // Vectors are generated one group at a time, so each mode buffers one group.
        let mut buffers = vec![Batch::new(self.layout); self.modes.len()];
        let mut next_indices = vec![GROUP_SIZE; self.modes.len()];
        let mut mode = 0;
        let mut remaining_burst_len = 0;
        batch.get_table_mut().resize(0);
        while batch.len() < vector_count {
            if remaining_burst_len == 0 {
                mode = random.draw_below(self.modes.len());
                remaining_burst_len = if random.draw_one_in(16) {
                    1 + random.draw_below(16)
                } else {
                    1
                };
            }
            if next_indices[mode] == GROUP_SIZE {
                self.draw_one_mode(mode, random, GROUP_SIZE, &mut buffers[mode]);
                next_indices[mode] = 0;
            }
            batch.push_from(&buffers[mode], next_indices[mode]);
            next_indices[mode] += 1;
            remaining_burst_len -= 1;
        }
    }

    fn draw_one_mode(
        &self,
        mode: usize,
        random: &mut RandomBits,
        vector_count: usize,
        batch: &mut Batch,
    ) {
        let unit = &self.modes[mode];
        let layout = &self.layout;
        let mut context = GeneratorContext::new(unit, layout);
        if self.generator == Generator::Crosses {
            context.cross_cursor = Some(self.cross_pools.create_cursor(unit, random));
        }
        batch.get_table_mut().resize(vector_count);
        for group in batch.get_table_mut().iter_groups_mut() {
            let generator = match (self.generator, random.draw_below(16)) {
                (Generator::Mixed, 0) => Generator::Normal,
                (Generator::Mixed, 1 | 2) => Generator::Bits,
                (Generator::Mixed, 3..=5) => Generator::Close,
                (generator, _) => generator,
            };
            let beat_counts = self.draw_beat_counts(unit, random);
            match generator {
                Generator::Normal => distribution::draw_normal_group(unit, layout, random, group),
                Generator::Bits => bulk::draw_finite_bits(unit, layout, random, group),
                Generator::Close => bulk::draw_close_exponents(unit, layout, random, group),
                _ => directed::generate_group(&mut context, generator, random, &beat_counts, group),
            }
            if matches!(
                generator,
                Generator::Normal | Generator::Bits | Generator::Close
            ) {
                scales::draw_group_scales(unit, layout, generator, random, group);
            }
            let auxiliary_bits = match generator {
                Generator::Bits => AuxiliaryBits::Typical,
                _ => AuxiliaryBits::CornerCase,
            };
            run_vectorised(
                #[inline(always)]
                || bulk::complete_group(unit, layout, random, auxiliary_bits, group),
            );
            if let Some(field) = layout.beats {
                field.write_column(group, &beat_counts);
            }
            if let Some(field) = layout.mode {
                group[field.get_word_index()] = Row([mode as u32; GROUP_SIZE]);
            }
        }
    }

    /// Returns how many blocks each vector of a group uses. Only an accumulator can use fewer than
    /// all.
    fn draw_beat_counts(&self, unit: &Unit, random: &mut RandomBits) -> [u64; GROUP_SIZE] {
        let block_count = unit.blocks();
        let mut beat_counts = [block_count as u64; GROUP_SIZE];
        if self.layout.beats.is_some() {
            for beat_count in &mut beat_counts {
                if !random.draw_one_in(4) {
                    *beat_count = 1 + random.draw_below(block_count) as u64;
                }
            }
        }
        beat_counts
    }
}
