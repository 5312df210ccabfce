//! Writes vectors for Verilog's `$readmemh`, as one hexadecimal word for each vector.

use std::io::{self, Write};

use dotcheck_core::batch::{Batch, Layout};
use dotcheck_core::unit::{Scale, Unit};

use super::hex::emit_hex;

/// Writes a comment that gives the bit layout of the words that [`write_readmemh`] writes.
pub(crate) fn write_readmemh_header(output: &mut impl Write, unit: &Unit) -> io::Result<()> {
    let layout = Layout::from_unit(unit);
    let accumulator_width = unit.acc_format.get_slot_bits() as usize;
    let scales_width = layout.scale_count * Scale::BITS as usize;
    let factors_width = layout.lane_count * layout.slot_bits as usize;
    let mut fields = Vec::new();
    for (name, width) in [
        ("d", accumulator_width),
        ("random", layout.random_word_count * u32::BITS as usize),
        ("sb", scales_width),
        ("sa", scales_width),
        ("c", accumulator_width),
        ("b", factors_width),
        ("a", factors_width),
    ] {
        if width > 0 {
            fields.push(format!("{name}[{}:0]", width - 1));
        }
    }
    writeln!(output, "// {{{}}}, lane 0 lowest", fields.join(", "))
}

/// Writes the vector at `index` of `batch` and its result `d` as one word, most significant field
/// first. Underscores separate the encodings.
pub(crate) fn write_readmemh(
    output: &mut impl Write,
    unit: &Unit,
    batch: &Batch,
    index: usize,
    d: u64,
) -> io::Result<()> {
    let layout = batch.get_layout();
    let accumulator_width = unit.acc_format.get_slot_bits();
    emit_hex(b"", d, accumulator_width, |text| output.write_all(text))?;
    let mut write_field = |field, bit_count| {
        let value = batch.get_table().get(index, field);
        emit_hex(b"_", value, bit_count, |text| output.write_all(text))
    };
    for word_index in (0..layout.random_word_count).rev() {
        write_field(layout.get_random_field(word_index), u32::BITS)?;
    }
    // The scales of b come before those of a.
    for factor_index in [1, 0] {
        for scale_index in (0..layout.scale_count).rev() {
            write_field(
                layout.get_scale_fields(scale_index)[factor_index],
                Scale::BITS,
            )?;
        }
    }
    write_field(layout.c, accumulator_width)?;
    for lane in (0..layout.lane_count).rev() {
        write_field(layout.get_b_field(lane), layout.slot_bits)?;
    }
    for lane in (0..layout.lane_count).rev() {
        write_field(layout.get_a_field(lane), layout.slot_bits)?;
    }
    output.write_all(b"\n")
}
