//! The integer evaluator, which runs every addition of every block for a group of vectors.
//!
//! All functions that contain a loop over the group are inlined into one caller, which is compiled
//! once for each instruction set.

use super::adder::{Adder, RoundingConfig, UnalignedTerm, ZERO_EXPONENT};
use super::backend::Backend;
use super::operands::{DecodeOptions, TermValue, decode_operand};
use super::plan::Plan;
use super::simd_array::SimdArray;
use super::stages::UnroundedSum;
use super::trace::Trace;
use super::trace_builder::CompletedStep;
use super::word_types::WordTypes;
use crate::batch::{Batch, GROUP_SIZE, Layout, Results, Row};
use crate::datapath::{Source, StepOutput};
use crate::number::{Flags, Word};
use crate::simd::run_vectorised;

/// Executes a [`Plan`] with the integer types `T`.
pub(super) struct Evaluator<T: WordTypes> {
    plan: Plan,
    adder: Adder<T>,
    /// The encoded result of each addition.
    step_results: Vec<SimdArray<T::Code>>,
    /// The results of the additions that are not rounded. Those additions always come first in a
    /// block, so the step index also indexes this list.
    unrounded_sums: Vec<UnroundedSum<T::Term>>,
}

/// The operands of one block of one group of vectors.
#[derive(Clone, Copy)]
struct BlockInput<'a> {
    group: &'a [Row],
    layout: &'a Layout,
    block_index: usize,
    with_flags: bool,
}

/// The destination of the results of one group of vectors.
struct GroupOutput<'a> {
    d: &'a mut [u64],
    flags: &'a mut [Flags],
}

/// Calls `body` with `condition` as a constant. The compiler generates one copy for each value, so
/// the cheaper case contains no code for the other.
#[inline(always)]
fn specialise_on(condition: bool, mut body: impl FnMut(bool)) {
    if condition { body(true) } else { body(false) }
}

impl<T: WordTypes> Evaluator<T> {
    pub fn new(plan: Plan) -> Self {
        let additions = &plan.datapath.additions;
        let max_term_count = additions.iter().map(|addition| addition.terms.len()).max();
        let unrounded_count = additions
            .iter()
            .take_while(|addition| addition.get_unrounded_exponent_offset().is_some())
            .count();
        let zero_sum = UnroundedSum {
            term: UnalignedTerm::default(),
            class_flags: SimdArray::from_scalar(0),
        };
        Self {
            adder: Adder::new(max_term_count.unwrap_or(0)),
            step_results: vec![SimdArray::from_scalar(T::Code::from_u64(0)); additions.len()],
            unrounded_sums: vec![zero_sum; unrounded_count],
            plan,
        }
    }

    /// Decodes the terms of one addition and stores them in the adder.
    #[inline(always)]
    fn load_terms(
        &mut self,
        step_index: usize,
        input: BlockInput,
        c: &SimdArray<T::Code>,
        options: DecodeOptions,
    ) {
        let Self {
            plan,
            adder,
            step_results,
            unrounded_sums,
        } = self;
        let BlockInput { group, layout, .. } = input;
        let addition = &plan.datapath.additions[step_index];
        let stored_frac_bits = plan.step_options[step_index].stored_frac_bits;
        adder.alignment_exponent =
            SimdArray::from_scalar(addition.min_exponent.unwrap_or(ZERO_EXPONENT));
        adder.class_flags = SimdArray::from_scalar(0);
        let a_format = plan.datapath.factor_formats[0];
        let b_format = if options.has_mixed_factors {
            plan.datapath.factor_formats[1]
        } else {
            a_format
        };
        let first_lane = input.block_index * plan.unit.block;
        for (term_index, term) in addition.terms.iter().enumerate() {
            let padding = stored_frac_bits - term.frac_bits;
            let frac_bits = term.get_unscaled_frac_bits();
            let format = term.format.unwrap_or(a_format);
            let codes = match term.source {
                Source::Product(position) if first_lane + position >= layout.lane_count => {
                    SimdArray::from_scalar(T::Code::from_u64(0))
                }
                // `term.format` is set for a product only if b is the constant 1.0. The term is
                // then the lane of a.
                Source::Product(position) if term.format.is_some() => {
                    SimdArray::from_field(group, layout.get_a_field(first_lane + position))
                }
                Source::Product(position) => {
                    let lane = first_lane + position;
                    let mut a = SimdArray::<T::Code>::from_field(group, layout.get_a_field(lane));
                    let mut b = SimdArray::<T::Code>::from_field(group, layout.get_b_field(lane));
                    if options.has_mixed_factors {
                        plan.a_converter.convert_codes(&mut a);
                        plan.b_converter.convert_codes(&mut b);
                    }
                    adder.store_term(
                        term_index,
                        padding,
                        options.records_all_classes,
                        #[inline(always)]
                        |index| {
                            let a = decode_operand(a_format, a.0[index], options.flush_subnormals);
                            let b = decode_operand(b_format, b.0[index], options.flush_subnormals);
                            TermValue::from_product(a, b, frac_bits, options.normalize)
                        },
                    );
                    continue;
                }
                Source::C => *c,
                Source::Step(producer) if term.format.is_none() => {
                    adder.store_unrounded_sum(term_index, padding, &unrounded_sums[producer]);
                    continue;
                }
                Source::Step(producer) => step_results[producer],
            };
            // `flush_inputs` applies to a, b and c, but not to the results of earlier steps.
            let is_flushed = options.flush_subnormals && !matches!(term.source, Source::Step(_));
            adder.store_term(
                term_index,
                padding,
                options.records_all_classes,
                #[inline(always)]
                |index| TermValue::from_operand(decode_operand(format, codes.0[index], is_flushed)),
            );
        }
    }

    /// Computes a step of the kind [`StepOutput::Group`] in `i32` fixed point. The result equals
    /// that of aligning each product, and takes much less time.
    #[inline(always)]
    fn sum_small_integers(&mut self, step_index: usize, input: BlockInput) {
        let addition = &self.plan.datapath.additions[step_index];
        let format = self.plan.datapath.factor_formats[0];
        let mut sum = SimdArray::from_scalar(0i32);
        // The OR of the products' magnitudes, which is zero only if every product is zero.
        let mut magnitude_bits = SimdArray::from_scalar(0i32);
        for term in &addition.terms {
            let Source::Product(position) = term.source else {
                unreachable!("the terms of a group are products")
            };
            let lane = input.block_index * self.plan.unit.block + position;
            if lane < input.layout.lane_count {
                let a = SimdArray::<u32>::from_field(input.group, input.layout.get_a_field(lane));
                let b = SimdArray::<u32>::from_field(input.group, input.layout.get_b_field(lane));
                for index in 0..GROUP_SIZE {
                    let a = format.unpack_fields(a.0[index]);
                    let b = format.unpack_fields(b.0[index]);
                    let shift = a
                        .exponent
                        .wrapping_add(b.exponent)
                        .wrapping_sub(2 * format.get_emin());
                    let magnitude = a
                        .significand
                        .wrapping_mul(b.significand)
                        .shift_left(shift as u32) as i32;
                    let product = if a.negative != b.negative {
                        magnitude.wrapping_neg()
                    } else {
                        magnitude
                    };
                    sum.0[index] = sum.0[index].wrapping_add(product);
                    magnitude_bits.0[index] |= magnitude;
                }
            }
        }
        let UnroundedSum { term, class_flags } = &mut self.unrounded_sums[step_index];
        *class_flags = SimdArray::from_scalar(0);
        for index in 0..GROUP_SIZE {
            term.significand.0[index] = T::Term::from_u64(sum.0[index].unsigned_abs().into());
            term.exponent.0[index] = if magnitude_bits.0[index] == 0 {
                ZERO_EXPONENT
            } else {
                0
            };
            term.negative.0[index] = (sum.0[index] < 0).into();
        }
    }

    /// Multiplies the stored terms by their block scales, and recomputes the alignment exponent.
    #[inline(always)]
    fn scale_terms(&mut self, step_index: usize, input: BlockInput) {
        let unit = &self.plan.unit;
        let addition = &self.plan.datapath.additions[step_index];
        let stored_frac_bits = self.plan.step_options[step_index].stored_frac_bits;
        for (term_index, term) in addition.terms.iter().enumerate() {
            let Some(scale) = term.scale else { continue };
            let lane = input.block_index * unit.block + scale.position;
            if lane < input.layout.lane_count {
                let [a_field, b_field] = input.layout.get_scale_fields(lane / unit.scale_block);
                let scales = [
                    SimdArray::from_field(input.group, a_field),
                    SimdArray::from_field(input.group, b_field),
                ];
                let padding = stored_frac_bits - term.frac_bits;
                self.adder
                    .scale_term(term_index, padding, scale.format, scales);
            }
        }
        let min_exponent = addition.min_exponent.unwrap_or(ZERO_EXPONENT);
        self.adder.alignment_exponent = self
            .adder
            .find_max_exponent(addition.terms.len(), min_exponent);
    }

    /// Runs one addition. `random_rows` starts at its random words, and is advanced past them.
    #[inline(always)]
    fn run_step(
        &mut self,
        step_index: usize,
        input: BlockInput,
        c: &SimdArray<T::Code>,
        random_rows: &mut &[Row],
        flags: &mut SimdArray<Flags>,
    ) {
        let step_options = self.plan.step_options[step_index];
        let options = self.get_decode_options(step_index, input.with_flags);
        let has_no_options = T::IS_VECTORISED && options == DecodeOptions::NONE;
        if has_no_options && step_options.is_small_integer_sum {
            return self.sum_small_integers(step_index, input);
        }
        specialise_on(
            has_no_options,
            #[inline(always)]
            |has_no_options| {
                let options = if has_no_options {
                    DecodeOptions::NONE
                } else {
                    options
                };
                self.load_terms(step_index, input, c, options);
            },
        );
        if self.plan.unit.scale_format.is_some() {
            self.scale_terms(step_index, input);
        }

        let unit = &self.plan.unit;
        let addition = &self.plan.datapath.additions[step_index];
        let stored_frac_bits = step_options.stored_frac_bits;
        if let Some(overflow_exponent) = addition.overflow_exponent {
            self.adder
                .mark_overflowed_terms(addition, stored_frac_bits, overflow_exponent);
        }
        let mut take_rows = |is_stochastic: bool, row_count| {
            random_rows
                .split_off(..if is_stochastic { row_count } else { 0 })
                .unwrap_or_default()
        };
        let alignment_rows = take_rows(unit.align_round.is_stochastic(), addition.terms.len());
        let rounding_rows = take_rows(unit.out_round.is_stochastic(), 1);
        let rounding_row = *rounding_rows.first().unwrap_or(&Row([0; GROUP_SIZE]));
        self.adder
            .sum_terms(addition, stored_frac_bits, alignment_rows);
        if let Some(addend) = addition.truncated_addend {
            self.adder
                .add_truncated_addend(addition, stored_frac_bits, addend);
        }
        if let Some(exponent_offset) = addition.get_unrounded_exponent_offset() {
            let output = &mut self.unrounded_sums[step_index];
            return self
                .adder
                .write_unrounded_sum(addition, exponent_offset, output);
        } else if let StepOutput::Floored(kept_bits) = addition.output {
            self.adder.floor_sum(addition, kept_bits);
        }

        let config = RoundingConfig::new(addition, unit);
        let result = self.round_sums(config, &rounding_row);
        if input.with_flags {
            for index in 0..GROUP_SIZE {
                flags.0[index] |= self
                    .adder
                    .round_sum(config, index, rounding_row.0[index])
                    .flags;
            }
        }
        self.step_results[step_index] = result;
    }

    #[inline(always)]
    fn get_decode_options(&self, step_index: usize, with_flags: bool) -> DecodeOptions {
        let unit = &self.plan.unit;
        let addition = &self.plan.datapath.additions[step_index];
        DecodeOptions {
            flush_subnormals: unit.flush_inputs,
            normalize: unit.normalize_products,
            has_mixed_factors: !self.plan.datapath.has_uniform_factors(),
            // An unrounded sum passes its class flags to the last addition, which may need them.
            records_all_classes: with_flags | unit.ieee_zero | addition.ieee_zero,
        }
    }

    /// Returns the encoded result of every vector's sum.
    #[inline(always)]
    fn round_sums(&self, config: RoundingConfig, random_row: &Row) -> SimdArray<T::Code> {
        let mut codes = SimdArray::from_scalar(T::Code::from_u64(0));
        specialise_on(
            config.encoder.rounder.mode.is_stochastic(),
            #[inline(always)]
            |is_stochastic| {
                for index in 0..GROUP_SIZE {
                    let random = if is_stochastic {
                        random_row.0[index]
                    } else {
                        0
                    };
                    codes.0[index] =
                        T::Code::from_u64(self.adder.round_sum(config, index, random).bits);
                }
            },
        );
        codes
    }

    /// Runs all blocks of a group, and passes each block's result to the next as its `c`.
    /// `observe_step` is called after each addition.
    #[inline(always)]
    fn run_group(
        &mut self,
        group: &[Row],
        layout: &Layout,
        with_flags: bool,
        GroupOutput { d, flags }: GroupOutput,
        mut observe_step: impl FnMut(CompletedStep<T>),
    ) {
        let mut c = SimdArray::<T::Code>::from_field(group, layout.c);
        self.plan.c_converter.convert_codes(&mut c);
        let beat_counts = layout.beats.map_or(
            SimdArray::from_scalar(u32::MAX),
            #[inline(always)]
            |field| SimdArray::from_field(group, field),
        );
        let mut random_rows = &group[layout.first_random_word..];
        flags.fill(Flags::empty());
        for block_index in 0..layout.lane_count.div_ceil(self.plan.unit.block) {
            let mut block_flags = SimdArray::from_scalar(Flags::empty());
            for step_index in 0..self.step_results.len() {
                let step_random_rows = random_rows;
                let input = BlockInput {
                    group,
                    layout,
                    block_index,
                    with_flags,
                };
                self.run_step(step_index, input, &c, &mut random_rows, &mut block_flags);
                observe_step(CompletedStep {
                    plan: &self.plan,
                    adder: &self.adder,
                    block_index,
                    step_index,
                    random_rows: step_random_rows,
                });
            }
            let block_result = &self.step_results[self.step_results.len() - 1];
            for (index, flags) in flags[..GROUP_SIZE].iter_mut().enumerate() {
                let is_block_used = (block_index as u32) < beat_counts.0[index];
                c.0[index] = if is_block_used {
                    block_result.0[index]
                } else {
                    c.0[index]
                };
                *flags |= block_flags.0[index].keep_if(is_block_used);
            }
        }
        // The adder encodes every NaN as `Format::encode_nan` does. The unit may specify another
        // pattern.
        let format = self.plan.unit.acc_format;
        let nan_bits = self.plan.unit.get_nan_bits();
        for (d, bits) in d.iter_mut().zip(c.0) {
            *d = if bits.as_u64() == format.encode_nan() {
                nan_bits
            } else {
                bits.as_u64()
            };
        }
    }
}

impl<T: WordTypes> Backend for Evaluator<T> {
    fn evaluate_batch(&mut self, batch: &Batch, with_flags: bool, results: &mut Results) {
        results.resize(batch.len().next_multiple_of(GROUP_SIZE));
        let result_groups = results.d.as_chunks_mut::<GROUP_SIZE>().0.iter_mut();
        let flag_groups = results.flags.as_chunks_mut::<GROUP_SIZE>().0;
        let outputs = result_groups
            .zip(flag_groups)
            .map(|(d, flags)| GroupOutput { d, flags });
        let groups = batch.get_table().iter_groups().zip(outputs);
        let layout = batch.get_layout();
        if T::IS_VECTORISED {
            run_vectorised(
                #[inline(always)]
                || {
                    for (group, output) in groups {
                        self.run_group(group, layout, with_flags, output, |_| ());
                    }
                },
            );
        } else {
            groups.for_each(|(group, output)| {
                self.run_group(group, layout, with_flags, output, |_| ())
            });
        }
        results.resize(batch.len());
    }

    fn trace_additions(&mut self, batch: &Batch, observe: &mut dyn FnMut(usize, &Trace)) {
        let block_size = self.plan.unit.block;
        for (group_index, group) in batch.get_table().iter_groups().enumerate() {
            let first_vector = group_index * GROUP_SIZE;
            let vector_count = GROUP_SIZE.min(batch.len() - first_vector);
            let output = GroupOutput {
                d: &mut [0; GROUP_SIZE],
                flags: &mut [Flags::empty(); GROUP_SIZE],
            };
            self.run_group(group, batch.get_layout(), true, output, |step| {
                let is_block_used = |index: &usize| {
                    let used_lane_count = batch.count_used_lanes(first_vector + index, block_size);
                    step.block_index * block_size < used_lane_count
                };
                let mut term_buffer = Vec::new();
                for index in (0..vector_count).filter(is_block_used) {
                    let trace = step.build_trace(index, term_buffer);
                    observe(first_vector + index, &trace);
                    term_buffer = trace.terms;
                }
            });
        }
    }
}
