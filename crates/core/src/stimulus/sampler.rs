//! Generates the inputs for error statistics: independent samples that use every lane and are sent
//! back to back.

use super::bulk::{self, AuxiliaryBits, OperandField};
use super::chunk_id::ChunkId;
use super::distribution::{Distribution, XoshiroStreams, create_input_encoder};
use super::generator::Generator;
use super::random_bits::RandomBits;
use super::scales;
use super::tiles;
use crate::batch::{Batch, Chunk, Field, GROUP_SIZE, Layout, Row};
use crate::golden::{Kernel, decode_column};
use crate::simd::run_vectorised;

/// The approximate size of a chunk in 32-bit words. A chunk of this size stays in one core's cache
/// while it is generated and evaluated, and while its errors are measured.
const CHUNK_WORD_COUNT: usize = 1 << 17;

/// An unbounded stream of samples for one kernel. A sample is one vector, or all vectors of a tile.
#[derive(Clone, Debug)]
pub struct Sampler<'a> {
    kernel: &'a Kernel,
    distribution: Distribution,
    /// The ChaCha8 key. Each chunk uses the stream that has the chunk's index.
    key: [u8; 32],
    layout: Layout,
}

impl<'a> Sampler<'a> {
    /// Returns a sampler. Samplers with the same `seed` and different `stream_name`s are
    /// independent.
    pub fn new(
        kernel: &'a Kernel,
        distribution: Distribution,
        seed: u64,
        stream_name: &str,
    ) -> Self {
        let key = *blake3::hash(format!("{seed} samples {stream_name}").as_bytes()).as_bytes();
        Self {
            kernel,
            distribution,
            key,
            layout: Layout::from_unit(kernel.unit()),
        }
    }

    /// Uses the layout of a design that has beats or modes. Every sample uses all beats and the
    /// first mode.
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Returns the layout of the batches.
    pub fn get_layout(&self) -> Layout {
        self.layout
    }

    /// Returns the number of samples in a full chunk.
    pub fn get_samples_per_chunk(&self) -> usize {
        let vector_count = (CHUNK_WORD_COUNT / self.layout.word_count).next_multiple_of(GROUP_SIZE);
        (vector_count.min(self.layout.get_chunk_len()) / self.kernel.get_element_count()).max(1)
    }

    /// Returns the samples of a chunk. `chunk_id.len` counts samples.
    pub fn generate_chunk(&self, chunk_id: ChunkId) -> Chunk {
        let mut chunk = Chunk::new(self.layout);
        self.fill_batch(chunk_id, &mut chunk.batch);
        chunk
    }

    /// Overwrites `batch` with the samples of a chunk. `chunk_id.len` counts samples.
    pub fn fill_batch(&self, chunk_id: ChunkId, batch: &mut Batch) {
        let unit = self.kernel.unit();
        let layout = &self.layout;
        let mut random = RandomBits::from_stream(self.key, chunk_id.index);
        let mut streams = XoshiroStreams::new(&mut random);
        batch
            .get_table_mut()
            .resize(chunk_id.len * self.kernel.get_element_count());
        for group in batch.get_table_mut().iter_groups_mut() {
            self.draw_operands(&mut streams, group);
            scales::draw_group_scales(unit, layout, Generator::Normal, &mut random, group);
            run_vectorised(
                #[inline(always)]
                || bulk::complete_group(unit, layout, &mut random, AuxiliaryBits::Typical, group),
            );
            if let Some(field) = layout.beats {
                field.write_column(group, &[unit.blocks() as u64; GROUP_SIZE]);
            }
            if let Some(field) = layout.mode {
                group[field.get_word_index()] = Row([0; GROUP_SIZE]);
            }
        }
        if self.kernel.get_element_count() > 1 {
            tiles::share_operands(batch, self.kernel.tile, 0);
        }
    }

    fn draw_operands(&self, streams: &mut XoshiroStreams, group: &mut [Row]) {
        let unit = self.kernel.unit();
        let layout = &self.layout;
        let mut draw_operand =
            |scale, operand| streams.draw_operand(self.distribution, scale, operand, group);
        for lane in 0..layout.lane_count {
            let scale = self.kernel.get_standard_deviation(lane) as f32;
            draw_operand(scale, OperandField::from_a(unit, layout, lane));
            if self.kernel.has_b() {
                draw_operand(1.0, OperandField::from_b(unit, layout, lane));
            }
        }
        if self.kernel.has_c() {
            draw_operand(1.0, OperandField::from_c(unit, layout));
        } else {
            layout.c.write_column(group, &[0; GROUP_SIZE]);
        }
    }

    /// Returns whether the kernel has an addend that [`Sampler::cancel_last_addend`] can set.
    pub fn can_cancel(&self) -> bool {
        self.kernel.has_c() || (self.kernel.get_element_count() == 1 && self.layout.lane_count > 1)
    }

    /// Sets the last addend of each vector to the negated, rounded sum of the other addends.
    ///
    /// The exact result is then so small that the final rounding adds almost no error, which
    /// isolates the error of the alignment.
    pub fn cancel_last_addend(&self, batch: &mut Batch) {
        let unit = self.kernel.unit();
        let layout = &self.layout;
        let has_c = self.kernel.has_c();
        let summed_lane_count = layout.lane_count - usize::from(!has_c);
        let last_addend = if has_c {
            OperandField::from_c(unit, layout)
        } else {
            OperandField::from_a(unit, layout, summed_lane_count)
        };
        run_vectorised(
            #[inline(always)]
            || {
                for group in batch.get_table_mut().iter_groups_mut() {
                    let mut negated_sums = [0.0; GROUP_SIZE];
                    for lane in 0..summed_lane_count {
                        let a = decode_column(unit.in_format, layout.get_a_field(lane), group);
                        let b = decode_column(unit.b_format, layout.get_b_field(lane), group);
                        for index in 0..GROUP_SIZE {
                            negated_sums[index] -= a[index] * b[index];
                        }
                    }
                    let encoder = create_input_encoder(last_addend.format);
                    let mut encodings = [0; GROUP_SIZE];
                    for (encoding, sum) in encodings.iter_mut().zip(negated_sums) {
                        *encoding = encoder.encode_f64(sum, 0).bits;
                    }
                    last_addend.field.write_column(group, &encodings);
                    if !has_c {
                        let ones = [unit.b_format.encode_one(); GROUP_SIZE];
                        layout
                            .get_b_field(summed_lane_count)
                            .write_column(group, &ones);
                    }
                }
            },
        );
    }

    /// Copies the operands of `batch`, which belongs to a kernel with the same inputs, into this
    /// sampler's layout.
    ///
    /// The words for stochastic rounding are copied too if both layouts have the same number of
    /// them, the same slot width and the same field for c. Otherwise they are drawn from the stream
    /// of chunk `chunk_index`.
    pub fn convert_batch(&self, batch: &Batch, chunk_index: u64) -> Batch {
        let source_layout = batch.get_layout();
        let layout = &self.layout;
        if source_layout.random_word_count == layout.random_word_count
            && source_layout.slot_bits == layout.slot_bits
            && source_layout.c == layout.c
        {
            return batch.clone();
        }
        let source_fields = self.list_operand_fields(source_layout);
        let fields = self.list_operand_fields(layout);
        let unit = self.kernel.unit();
        let mut random = RandomBits::from_stream(self.key, chunk_index);
        let mut converted = Batch::new(*layout);
        converted.get_table_mut().resize(batch.len());
        let source_groups = batch.get_table().iter_groups();
        for (source_group, group) in source_groups.zip(converted.get_table_mut().iter_groups_mut())
        {
            bulk::complete_group(unit, layout, &mut random, AuxiliaryBits::Typical, group);
            for (source_field, field) in source_fields.iter().zip(&fields) {
                let column =
                    std::array::from_fn(|index| source_field.get_value(source_group, index));
                field.write_column(group, &column);
            }
        }
        converted
    }

    /// Returns the positions in `layout` of the kernel's factors, scales and c.
    fn list_operand_fields(&self, layout: &Layout) -> Vec<Field> {
        let factors = (0..self.layout.lane_count)
            .flat_map(|lane| [layout.get_a_field(lane), layout.get_b_field(lane)]);
        let scales = (0..self.layout.scale_count).flat_map(|index| layout.get_scale_fields(index));
        factors.chain(scales).chain([layout.c]).collect()
    }
}
