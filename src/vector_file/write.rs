//! Writes vectors as CSV.

use std::io::{self, Write};

use dotcheck_core::batch::{Batch, Layout};
use dotcheck_core::unit::{Scale, Unit};

use super::hex::emit_hex;

/// The `d` of a row on which the reference model crashed. It is a word rather than an empty cell, so
/// that a result which was deleted by accident remains an error.
pub(super) const MISSING_RESULT: &[u8] = b"none";

/// Writes the columns `a0,...,b0,...,c,d`, followed by those that the layout needs, such as block
/// scales, and then by any columns of the caller.
pub struct VectorWriter<W: Write> {
    csv: csv::Writer<W>,
    /// The operand widths of each mode.
    mode_widths: Vec<OperandWidths>,
    /// The buffer for one row, which is reused.
    record: csv::ByteRecord,
    has_d_column: bool,
}

/// The widths of the encodings in one mode, in bits.
#[derive(Clone, Copy)]
struct OperandWidths {
    a: u32,
    b: u32,
    /// The width of both c and d.
    accumulator: u32,
}

impl<W: Write> VectorWriter<W> {
    /// Creates a writer for vectors of `modes`.
    pub fn new(output: W, modes: &[Unit]) -> Self {
        let get_widths = |unit: &Unit| OperandWidths {
            a: unit.in_format.get_width(),
            b: unit.b_format.get_width(),
            accumulator: unit.acc_format.get_width(),
        };
        Self {
            csv: csv::Writer::from_writer(output),
            mode_widths: modes.iter().map(get_widths).collect(),
            record: csv::ByteRecord::new(),
            has_d_column: true,
        }
    }

    /// Omits the column `d`, as in the input of an external program.
    pub fn without_results(self) -> Self {
        Self {
            has_d_column: false,
            ..self
        }
    }

    /// Writes the header row, which ends with `extra_names`.
    pub fn write_header<S: AsRef<str>>(
        &mut self,
        layout: &Layout,
        extra_names: impl IntoIterator<Item = S>,
    ) -> io::Result<()> {
        let list_series = |prefix, count| (0..count).map(move |index| format!("{prefix}{index}"));
        let mut names: Vec<String> = list_series("a", layout.lane_count).collect();
        names.extend(list_series("b", layout.lane_count));
        names.push("c".into());
        names.extend(self.has_d_column.then(|| "d".into()));
        names.extend(list_series("sa", layout.scale_count));
        names.extend(list_series("sb", layout.scale_count));
        names.extend(list_series("r", layout.random_word_count));
        names.extend(layout.beats.map(|_| "beats".into()));
        names.extend(layout.mode.map(|_| "mode".into()));
        names.extend(extra_names.into_iter().map(|name| name.as_ref().into()));
        Ok(self.csv.write_record(names)?)
    }

    /// Writes the vector at `index` of `batch`, its expected result `d`, and then `extra_cells`. If
    /// `d` is `None`, its cell is `none`.
    pub fn write_row<S: AsRef<[u8]>>(
        &mut self,
        batch: &Batch,
        index: usize,
        d: impl Into<Option<u64>>,
        extra_cells: impl IntoIterator<Item = S>,
    ) -> io::Result<()> {
        let layout = batch.get_layout();
        let widths = self.mode_widths[batch.get_mode(index)];
        let get_value = |field| batch.get_table().get(index, field);
        let record = &mut self.record;
        record.clear();
        for lane in 0..layout.lane_count {
            push_hex_cell(record, get_value(layout.get_a_field(lane)), widths.a);
        }
        for lane in 0..layout.lane_count {
            push_hex_cell(record, get_value(layout.get_b_field(lane)), widths.b);
        }
        push_hex_cell(record, get_value(layout.c), widths.accumulator);
        if self.has_d_column {
            match d.into() {
                Some(d) => push_hex_cell(record, d, widths.accumulator),
                None => record.push_field(MISSING_RESULT),
            }
        }
        // All scales of a come before those of b.
        for factor_index in 0..2 {
            for scale_index in 0..layout.scale_count {
                let field = layout.get_scale_fields(scale_index)[factor_index];
                push_hex_cell(record, get_value(field), Scale::BITS);
            }
        }
        for word_index in 0..layout.random_word_count {
            push_hex_cell(
                record,
                get_value(layout.get_random_field(word_index)),
                u32::BITS,
            );
        }
        let decimal_fields = layout.beats.into_iter().chain(layout.mode);
        record.extend(decimal_fields.map(|field| get_value(field).to_string()));
        record.extend(extra_cells);
        Ok(self.csv.write_byte_record(record)?)
    }

    /// Flushes the buffered rows, and returns the underlying output.
    pub fn finish(self) -> io::Result<W> {
        self.csv
            .into_inner()
            .map_err(csv::IntoInnerError::into_error)
    }
}

#[inline(always)]
fn push_hex_cell(record: &mut csv::ByteRecord, value: u64, bit_count: u32) {
    emit_hex(b"0x", value, bit_count, |cell| record.push_field(cell));
}
