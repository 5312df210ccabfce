//! Edits a finished chunk to expose faults that depend on what precedes a vector.

use super::bulk::{self, AuxiliaryBits, OperandField};
use super::generator::Generator;
use super::random_bits::RandomBits;
use super::{distribution, scales};
use crate::batch::{Batch, Field, GROUP_SIZE, Layout};
use crate::unit::{Operands, Unit};

/// The maximum distance, in vectors, from one vector that repeats an operand of its predecessor to
/// the next such vector.
const MAX_REPEAT_DISTANCE: usize = 64;

/// The bits of the mask that selects which operands a vector repeats.
const REPEAT_A: usize = 1;
const REPEAT_B: usize = 2;
const REPEAT_C: usize = 4;

/// Returns one group of dense vectors, in which every lane affects the result. Their beat counts
/// and their modes are not set.
pub(super) fn draw_dense_group(unit: &Unit, layout: Layout, random: &mut RandomBits) -> Batch {
    let mut batch = Batch::new(layout);
    batch.get_table_mut().resize(GROUP_SIZE);
    for group in batch.get_table_mut().iter_groups_mut() {
        distribution::draw_normal_group(unit, &layout, random, group);
        scales::draw_group_scales(unit, &layout, Generator::Normal, random, group);
        bulk::complete_group(unit, &layout, random, AuxiliaryBits::Typical, group);
    }
    batch
}

/// Replaces the operands of vector `index` with dense ones, so that a fault in any lane is visible.
/// It is used for the first vector after power-up or after a long pause, because no other vector
/// finds the design in that state.
pub(super) fn make_vector_dense(
    modes: &[Unit],
    index: usize,
    random: &mut RandomBits,
    batch: &mut Batch,
) {
    if index >= batch.len() {
        return;
    }
    let layout = *batch.get_layout();
    let dense_group = draw_dense_group(&modes[batch.get_mode(index)], layout, random);
    for field in (0..2 * layout.operand_word_count)
        .map(Field::from_word_index)
        .chain([layout.c])
    {
        let value = dense_group.get_table().get(0, field);
        batch.get_table_mut().set(index, field, value);
    }
}

/// Makes a few vectors repeat a, b, c or several of them from the previous vector, sometimes for
/// several vectors in a row, as a weight-stationary dataflow does.
///
/// Designs gate their clocks when an operand does not change, and independent vectors never
/// exercise that logic.
pub(super) fn repeat_operands(modes: &[Unit], random: &mut RandomBits, batch: &mut Batch) {
    let mut index = 0;
    let mut operand_mask = 0;
    loop {
        if index == 0 || !random.draw_one_in(4) {
            index += random.draw_below(MAX_REPEAT_DISTANCE);
            operand_mask = 1 + random.draw_below(REPEAT_A | REPEAT_B | REPEAT_C);
        }
        index += 1;
        if index >= batch.len() {
            return;
        }
        let previous_unit = &modes[batch.get_mode(index - 1)];
        let unit = &modes[batch.get_mode(index)];
        if !has_same_factor_encoding(previous_unit, unit) {
            continue;
        }
        let invalid_mask = if previous_unit.acc_format == unit.acc_format {
            0
        } else {
            REPEAT_C
        };
        copy_previous_operands(index, operand_mask & !invalid_mask, batch);
        // A design may compare each operand with the previous one. Inverting a single bit exposes a
        // comparator that omits that bit.
        if random.draw_bool() {
            flip_factor_bit(unit, index, random, batch);
        }
    }
}

fn has_same_factor_encoding(first: &Unit, second: &Unit) -> bool {
    first.in_format == second.in_format
        && first.b_format == second.b_format
        && first.scale_format == second.scale_format
        && first.scale_block == second.scale_block
        && first.operands == second.operands
}

/// Copies the operands in `operand_mask`, with their scales, from the vector before `index`.
fn copy_previous_operands(index: usize, operand_mask: usize, batch: &mut Batch) {
    let layout = *batch.get_layout();
    let table = batch.get_table_mut();
    let mut copy_field = |field| table.set(index, field, table.get(index - 1, field));
    let word_count = layout.operand_word_count;
    if operand_mask & REPEAT_A != 0 {
        (0..word_count)
            .map(Field::from_word_index)
            .for_each(&mut copy_field);
    }
    if operand_mask & REPEAT_B != 0 {
        (word_count..2 * word_count)
            .map(Field::from_word_index)
            .for_each(&mut copy_field);
    }
    if operand_mask & REPEAT_C != 0 {
        copy_field(layout.c);
    }
}

/// Inverts one random bit of one random factor of vector `index`.
fn flip_factor_bit(unit: &Unit, index: usize, random: &mut RandomBits, batch: &mut Batch) {
    let layout = *batch.get_layout();
    let lane = random.draw_below(layout.lane_count);
    let max_width = unit.in_format.get_width().max(unit.b_format.get_width());
    let bit_index = random.draw_below(max_width as usize);
    let OperandField { field, format } = if unit.operands != Operands::Ac && random.draw_bool() {
        OperandField::from_b(unit, &layout, lane)
    } else {
        OperandField::from_a(unit, &layout, lane)
    };
    let flip_mask = 1 << (bit_index % format.get_width() as usize);
    let table = batch.get_table_mut();
    table.set(index, field, table.get(index, field) ^ flip_mask);
}
