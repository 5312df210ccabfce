//! Computes a product as a sequence of batches, with any model of the unit.
//!
//! The result D is divided into rectangular output tiles, and a job is the computation of up to
//! `TILES_PER_JOB` tiles. The job evaluates one batch for each block of the inner dimension K, and
//! passes the results to the next batch as its operand c.

use std::convert::Infallible;
use std::ops::Range;

use dotcheck_core::batch::{Batch, GROUP_SIZE, Layout, Results};
use dotcheck_core::golden::Golden;
use dotcheck_core::number::{Encoder, Flags, Format, Round};
use dotcheck_core::simd::run_vectorised;
use dotcheck_core::unit::{Operands, Unit};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::matrices::Dimensions;
use super::options::Options;
use super::panels::PackedOperand;
use super::quantization::QuantizedInputs;
use super::tile::TileShape;
use crate::array::{EncodedArray, decode_values};
use crate::parallel::TaskSet;

/// The number of output tiles in one job. It is small enough for a batch to stay in a core's cache.
const TILES_PER_JOB: usize = 8;
/// The maximum number of job results in memory, which take about 18 MiB.
const MAX_BUFFERED_JOBS: usize = 4096;

/// A function that computes the results of a batch with some model.
type EvaluateBatch<'a, E> = dyn FnMut(&Batch, &mut Results) -> Result<(), E> + 'a;

/// A product whose operands are packed, and whose result is divided into jobs.
pub struct TiledProduct<'a> {
    /// The unit, with as many lanes as one block has.
    block_unit: Unit,
    layout: Layout,
    /// The encoding of the zero from which a sum without C starts.
    initial_sum: u64,
    inputs: &'a QuantizedInputs<'a>,
    options: &'a Options,
    tile_shape: TileShape,
    /// The number of tiles across the width of D.
    tiles_per_row: usize,
    tile_count: usize,
    a: PackedOperand,
    b: PackedOperand,
}

/// The golden model's result for a product.
pub struct GoldenProduct {
    /// The product, before any tensor scale is applied.
    pub d: EncodedArray,
    /// If flags were requested, one entry for each element, which shows whether any of its sums
    /// overflowed or underflowed. Otherwise the vector is empty.
    pub flags: Vec<Flags>,
}

/// Splits `range` into consecutive ranges of at most `chunk_length`.
fn split_range(range: Range<usize>, chunk_length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(chunk_length)
        .map(move |start| start..end.min(start.saturating_add(chunk_length)))
}

/// Returns whether any of `codes` lies in or below the lowest normal binade of `format`, or in or
/// above its highest binade. Only such a result can come from an underflow or an overflow.
fn has_extreme_exponent(format: Format, codes: &[u64]) -> bool {
    let max_exponent_field = format.get_max_magnitude() >> format.frac_bits;
    run_vectorised(
        #[inline(always)]
        || {
            let mut is_found = false;
            for &code in codes {
                let exponent_field = format.get_magnitude(code) >> format.frac_bits;
                is_found |= (exponent_field <= 1) | (exponent_field >= max_exponent_field);
            }
            is_found
        },
    )
}

impl<'a> TiledProduct<'a> {
    /// Selects the tile shape and packs the operands.
    pub fn new(unit: &Unit, inputs: &'a QuantizedInputs, options: &'a Options) -> Self {
        let mut block_unit = unit.with_lanes(unit.block);
        let initial_sum = block_unit.get_initial_sum();
        // Blocks are chained through `c`, so a running sum of +0 must be added like any other
        // value.
        block_unit.starts_from_zero |= unit.operands == Operands::Ab;
        let layout = Layout::from_unit(&block_unit);
        let Dimensions { m, k, n } = inputs.original.dimensions;
        let tile_shape = TileShape::select_shape(m, n);
        let tile_row_count = tile_shape.get_row_count();
        let tile_column_count = tile_shape.get_column_count();
        let get_a_index = |row, column| row * k + column;
        let get_b_index = |column, row| row * n + column;
        Self {
            block_unit,
            layout,
            initial_sum,
            inputs,
            options,
            tile_shape,
            tiles_per_row: n.div_ceil(tile_column_count),
            tile_count: tile_shape.count_tiles(m, n),
            a: PackedOperand::new(&layout, &inputs.a, m, tile_row_count, get_a_index),
            b: PackedOperand::new(&layout, &inputs.b, n, tile_column_count, get_b_index),
        }
    }

    /// Returns the unit that evaluates the batches, which has as many lanes as one block.
    pub fn get_block_unit(&self) -> &Unit {
        &self.block_unit
    }

    /// Runs every job with the golden model, on a thread pool.
    pub fn compute_with_golden_model(&self, with_flags: bool) -> GoldenProduct {
        // Computing flags doubles the run time. If a block has a single rounding, only a result
        // with an extreme exponent can have overflowed or underflowed, so a job computes flags only
        // for the first batch that has such a result, and for all later batches.
        let has_intermediate_roundings = self.block_unit.build_steps().len() > 1;
        let run_job = |golden: &mut Golden, job_index: usize| {
            let mut needs_flags = with_flags && has_intermediate_roundings;
            let Ok(results) = self.run_job(job_index, &mut |batch, results| {
                if !needs_flags {
                    golden.evaluate(batch, false, results);
                    needs_flags =
                        with_flags && has_extreme_exponent(self.block_unit.acc_format, &results.d);
                }
                if needs_flags {
                    golden.evaluate(batch, true, results);
                }
                Ok::<_, Infallible>(())
            });
            results
        };
        let mut d = self.allocate_result();
        let mut flags = vec![Flags::empty(); if with_flags { d.codes.len() } else { 0 }];
        let store_results = |job_index: usize, results: Results| {
            self.visit_elements(job_index, |vector_index, flat_index| {
                d.codes[flat_index] = results.d[vector_index];
                if with_flags {
                    flags[flat_index] = results.flags[vector_index];
                }
            });
        };
        let tasks = TaskSet {
            task_count: self.count_jobs(),
            max_buffered_outputs: MAX_BUFFERED_JOBS,
            jobs: self.options.jobs,
        };
        tasks.run_tasks(|| Golden::new(&self.block_unit), run_job, store_results);
        GoldenProduct { d, flags }
    }

    /// Returns the number of jobs that cover D.
    pub fn count_jobs(&self) -> usize {
        self.tile_count.div_ceil(TILES_PER_JOB)
    }

    fn get_tile_indices(&self, job_index: usize) -> Range<usize> {
        job_index * TILES_PER_JOB..self.tile_count.min((job_index + 1) * TILES_PER_JOB)
    }

    /// Calls `visit(vector_index, flat_index)` for each vector of a job that computes an element of
    /// D.
    ///
    /// The other vectors are padding, in tiles that extend past the edge of D.
    pub fn visit_elements(&self, job_index: usize, mut visit: impl FnMut(usize, usize)) {
        let Dimensions { m, n, .. } = self.inputs.original.dimensions;
        for (group_index, tile_index) in self.get_tile_indices(job_index).enumerate() {
            let first_row = tile_index / self.tiles_per_row * self.tile_shape.get_row_count();
            let first_column = tile_index % self.tiles_per_row * self.tile_shape.get_column_count();
            for index_in_group in 0..GROUP_SIZE {
                let offset = self.tile_shape.get_offset(index_in_group);
                let row = first_row + offset.row;
                let column = first_column + offset.column;
                if row < m && column < n {
                    visit(group_index * GROUP_SIZE + index_in_group, row * n + column);
                }
            }
        }
    }

    /// Returns an array of zeros with the shape and the format of D.
    pub fn allocate_result(&self) -> EncodedArray {
        let matrices = self.inputs.original;
        EncodedArray {
            format: self.inputs.result_format,
            shape: matrices.result_shape.clone(),
            codes: vec![0; matrices.dimensions.m * matrices.dimensions.n],
        }
    }

    /// Computes the final results of one job, and calls `evaluate_batch` once for each block of K.
    pub fn run_job<E>(
        &self,
        job_index: usize,
        evaluate_batch: &mut EvaluateBatch<E>,
    ) -> Result<Results, E> {
        let mut job = RunningJob::new(self, job_index);
        let block_count = self.a.block_count;
        let blocks_per_partition = block_count.div_ceil(self.options.split_k);
        if blocks_per_partition == block_count && self.options.promote.is_none() {
            job.accumulate_blocks(0..block_count, evaluate_batch)?;
            return Ok(job.accumulators);
        }
        let mut totals = None;
        for blocks in split_range(0..block_count, blocks_per_partition) {
            let partition_sums = job.sum_partition(blocks, evaluate_batch)?;
            job.add_to_totals(&mut totals, partition_sums);
        }
        let mut results = job.accumulators;
        let encoder = Encoder::new(self.inputs.result_format, Round::Rne);
        for (vector_index, total) in totals.into_iter().flatten().enumerate() {
            let rounded = encoder.encode_f64(total, 0);
            results.d[vector_index] = rounded.bits;
            results.flags[vector_index] |= rounded.flags;
        }
        Ok(results)
    }
}

/// The state of one job while it steps through the blocks of K.
struct RunningJob<'a> {
    product: &'a TiledProduct<'a>,
    tile_indices: Range<usize>,
    batch: Batch,
    /// The model's results for the latest block.
    block_results: Results,
    /// The running sum of each vector, and all the flags that it has raised.
    accumulators: Results,
    /// The buffers for [`PackedOperand::get_panel`].
    a_buffer: Vec<u32>,
    b_buffer: Vec<u32>,
    /// The random words of a stochastic unit. They depend only on the seed and the job index.
    rng: Option<ChaCha8Rng>,
}

impl<'a> RunningJob<'a> {
    /// Creates a job whose accumulators hold C, or zero.
    fn new(product: &'a TiledProduct<'a>, job_index: usize) -> Self {
        let tile_indices = product.get_tile_indices(job_index);
        let vector_count = tile_indices.len() * GROUP_SIZE;
        let mut batch = Batch::new(product.layout);
        batch.get_table_mut().resize(vector_count);
        let mut accumulators = Results::default();
        accumulators.resize(vector_count);
        accumulators.d.fill(product.initial_sum);
        if let Some(c) = product.inputs.get_initial_c() {
            product.visit_elements(job_index, |vector_index, flat_index| {
                accumulators.d[vector_index] = c.codes[flat_index];
            });
        }
        let rng = (product.layout.random_word_count > 0).then(|| {
            let mut rng = ChaCha8Rng::seed_from_u64(product.options.seed);
            rng.set_stream(job_index as u64);
            rng
        });
        Self {
            product,
            tile_indices,
            batch,
            block_results: Results::default(),
            accumulators,
            a_buffer: Vec::new(),
            b_buffer: Vec::new(),
            rng,
        }
    }

    /// Adds the products of `blocks` to the accumulators, inside the unit.
    fn accumulate_blocks<E>(
        &mut self,
        blocks: Range<usize>,
        evaluate_batch: &mut EvaluateBatch<E>,
    ) -> Result<(), E> {
        for block_index in blocks {
            self.load_operands(block_index);
            self.load_random_words();
            evaluate_batch(&self.batch, &mut self.block_results)?;
            std::mem::swap(&mut self.accumulators.d, &mut self.block_results.d);
            let flag_pairs = self
                .accumulators
                .flags
                .iter_mut()
                .zip(&self.block_results.flags);
            flag_pairs.for_each(|(flags, block_flags)| *flags |= *block_flags);
        }
        Ok(())
    }

    /// Returns the sums over one split-K partition, which consists of `blocks`. With
    /// [`Options::promote`], the accumulators are added to the totals and cleared at that interval.
    fn sum_partition<E>(
        &mut self,
        blocks: Range<usize>,
        evaluate_batch: &mut EvaluateBatch<E>,
    ) -> Result<Vec<f64>, E> {
        let TiledProduct {
            inputs,
            options,
            block_unit,
            ..
        } = self.product;
        let mut totals = None;
        // With promotion, C is the initial value of the first total. Otherwise C is the unit's
        // operand c for the first block.
        if options.promote.is_some() && blocks.start == 0 && inputs.get_initial_c().is_some() {
            totals = Some(self.take_accumulators(inputs.result_format));
        }
        let blocks_per_promotion = options.promote.unwrap_or(blocks.len());
        for promoted_blocks in split_range(blocks, blocks_per_promotion) {
            self.accumulate_blocks(promoted_blocks, evaluate_batch)?;
            let partial_sums = self.take_accumulators(block_unit.acc_format);
            self.add_to_totals(&mut totals, partial_sums);
        }
        Ok(totals.expect("a partition has at least one block"))
    }

    /// Returns the values of the accumulators, which are encodings of `format`, and clears them.
    fn take_accumulators(&mut self, format: Format) -> Vec<f64> {
        let values = decode_values(format, &self.accumulators.d);
        self.accumulators.d.fill(self.product.initial_sum);
        values
    }

    /// Adds `terms` to `totals` outside the unit, with the processor's own IEEE addition.
    fn add_to_totals(&mut self, totals: &mut Option<Vec<f64>>, terms: Vec<f64>) {
        let Some(totals) = totals else {
            *totals = Some(terms);
            return;
        };
        let is_fp32 = self.product.inputs.total_format == Format::FP32;
        for ((total, term), flags) in totals
            .iter_mut()
            .zip(terms)
            .zip(&mut self.accumulators.flags)
        {
            let sum = if is_fp32 {
                f64::from(*total as f32 + term as f32)
            } else {
                *total + term
            };
            let has_overflowed = sum.is_infinite() & total.is_finite() & term.is_finite();
            *flags |= Flags::OVERFLOW.keep_if(has_overflowed);
            *total = sum;
        }
    }

    /// Writes one block of A and B into the batch, with the accumulators as its operand c.
    fn load_operands(&mut self, block_index: usize) {
        let product = self.product;
        let (c_groups, _) = self.accumulators.d.as_chunks();
        let groups = self.batch.get_table_mut().iter_groups_mut().zip(c_groups);
        let tile_indices = self.tile_indices.clone();
        run_vectorised(
            #[inline(always)]
            || {
                for ((group, c), tile_index) in groups.zip(tile_indices) {
                    let tile_row = tile_index / product.tiles_per_row;
                    let tile_column = tile_index % product.tiles_per_row;
                    let a_panel = product
                        .a
                        .get_panel(tile_row, block_index, &mut self.a_buffer);
                    let b_panel = product
                        .b
                        .get_panel(tile_column, block_index, &mut self.b_buffer);
                    product.tile_shape.broadcast_panels(a_panel, b_panel, group);
                    product.layout.c.write_column(group, c);
                }
            },
        );
    }

    /// Writes new random words into the batch, if the unit rounds stochastically.
    fn load_random_words(&mut self) {
        let Some(rng) = &mut self.rng else { return };
        let layout = &self.product.layout;
        // The RTL's random input carries only the low `random_bits` bits of each word, and the
        // rounding reads no other bits.
        let mask = (1 << self.product.block_unit.random_bits) - 1;
        for group in self.batch.get_table_mut().iter_groups_mut() {
            let rows = &mut group[layout.first_random_word..][..layout.random_word_count];
            rng.fill_bytes(bytemuck::cast_slice_mut(rows));
            rows.iter_mut()
                .flat_map(|row| &mut row.0)
                .for_each(|word| *word &= mask);
        }
    }
}
