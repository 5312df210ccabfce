//! Streams a vector file as chunks of vectors.

use std::io::Read;
use std::path::Path;

use dotcheck_core::batch::{Chunk, Layout, Results, TransactionTiming, Vector};
use dotcheck_core::error::Result;
use dotcheck_core::number::{Flags, Rounded};
use dotcheck_core::unit::{Operands, Scale, Unit};

use super::column_indices::ColumnIndices;
use super::hex::FLAG_BIT_COUNT;
use super::table::VectorTable;
use super::write::MISSING_RESULT;
use crate::files::open_input;

/// The memory limit for the rows of one case. A case is a sequence of rows that runs as one
/// simulation from power-up, so it is read as a single chunk.
const MAX_CASE_BYTES: usize = 1 << 30;

/// An upper bound on what a chunk stores for a row besides its operands: its results, its timing
/// and its line number.
const ROW_OVERHEAD_BYTES: usize = 96;

/// The limit on the beats of a case, including its repeats, because cycles are counted in 32 bits.
const MAX_CASE_BEAT_COUNT: u64 = 1 << 30;

/// Reads CSV vector files, and the lines that Berkeley TestFloat prints for a mulAdd function.
pub struct VectorReader {
    table: VectorTable,
    /// Whether the table's current row has been read, but belongs to the next chunk.
    is_row_pending: bool,
    /// The indices of the columns that [`Self::read_result_columns`] selected.
    result_columns: Vec<usize>,
    /// For each of `result_columns`, its values in the latest chunk.
    result_values: Vec<Vec<u64>>,
    /// For each column of the header, whether [`Self::read_chunk`] has read its cells.
    is_column_read: Vec<bool>,
    /// Whether `d` may be [`MISSING_RESULT`] in a file that records failures.
    accepts_missing_results: bool,
}

impl VectorReader {
    /// Opens the file at `path`, and reads its header.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(path, open_input(path)?)
    }

    /// Reads the header from `stream`. Error messages refer to the stream as `path`.
    pub fn new(path: &Path, stream: impl Read + 'static) -> Result<Self> {
        let table = VectorTable::new(path, Box::new(stream))?;
        Ok(Self {
            is_column_read: vec![false; table.header.names.len()],
            table,
            is_row_pending: false,
            result_columns: Vec::new(),
            result_values: Vec::new(),
            accepts_missing_results: false,
        })
    }

    /// Makes [`Self::read_chunk`] accept `none` as `d` in a file that records failures. The caller
    /// must then handle [`Chunk::unrecorded_rows`].
    pub(crate) fn accept_missing_results(&mut self) {
        self.accepts_missing_results = true;
    }

    /// Returns the number of lanes of each vector in the file.
    pub fn get_lane_count(&self) -> usize {
        self.table.header.lane_count
    }

    /// Returns whether the file has the column `name`, which must be in lower case.
    pub fn has_column(&self, name: &str) -> bool {
        self.table.header.find_column(name).is_some()
    }

    /// Returns all column names, in lower case and in the file's order. A name may be empty.
    pub fn get_column_names(&self) -> &[String] {
        &self.table.header.names
    }

    /// Returns the names of the columns that no call of [`Self::read_chunk`] has read. Columns with
    /// an empty name are omitted.
    pub fn get_unread_columns(&self) -> Vec<String> {
        let columns = self.get_column_names().iter().zip(&self.is_column_read);
        let unread_columns = columns.filter(|&(name, &is_read)| !is_read && !name.is_empty());
        unread_columns.map(|(name, _)| name.clone()).collect()
    }

    /// Makes [`Self::read_chunk`] also parse the columns `names`: as flags if a name ends in
    /// `_flags`, and otherwise as results. Fails if the file lacks one of them.
    pub fn read_result_columns(&mut self, names: &[String]) -> Result<()> {
        let columns = names
            .iter()
            .map(|name| self.table.header.require_column(name));
        self.result_columns = columns.collect::<Result<_>>()?;
        self.result_values = vec![Vec::new(); names.len()];
        Ok(())
    }

    /// Returns the latest chunk's values in each column from [`Self::read_result_columns`].
    pub fn get_result_columns(&self) -> &[Vec<u64>] {
        &self.result_values
    }

    /// Returns the next chunk of vectors, or `None` at the end of the file. `layout` must have at
    /// least as many lanes as the file.
    ///
    /// The chunk has `recorded` results if the file has a column `d`. If the file has a column
    /// `case`, each case is one chunk regardless of its length, because a chunk starts from
    /// power-up.
    pub fn read_chunk(&mut self, modes: &[Unit], layout: Layout) -> Result<Option<Chunk>> {
        let columns = ColumnIndices::from_header(&self.table.header, modes, &layout)
            .map_err(|error| error.with_context(self.table.path.display()))?;
        for index in columns
            .iter_indices()
            .chain(self.result_columns.iter().copied())
        {
            self.is_column_read[index] = true;
        }
        self.result_values.iter_mut().for_each(Vec::clear);
        let mut chunk = Chunk {
            recorded: columns.d.map(|_| Results::default()),
            ..Chunk::new(layout)
        };
        let mut case_name = Vec::new();
        let mut vector = Vector::default();
        let mut beat_count = 0;
        while (columns.case.is_some() || chunk.batch.len() < layout.get_chunk_len())
            && (std::mem::take(&mut self.is_row_pending) || self.table.read_row()?)
        {
            if chunk.batch.is_empty() {
                case_name = columns
                    .case
                    .map_or(&[][..], |column| self.table.get_cell(column))
                    .into();
                let power_up_seed = self
                    .table
                    .parse_optional_integer(columns.power_up, 0..=u32::MAX)?;
                chunk.schedule.power_up_seed = power_up_seed.unwrap_or(0);
            } else if self.is_start_of_case(&columns, &case_name, chunk.schedule.power_up_seed)? {
                self.is_row_pending = true;
                break;
            }
            self.check_case_row_count(&columns, &chunk)?;
            parse_vector(&mut self.table, &columns, modes, &mut vector)?;
            let unit = &modes[vector.mode];
            chunk.batch.push(&vector);
            chunk.line_numbers.push(self.table.get_line_number());
            self.parse_results(&columns, unit.acc_format.get_width(), &mut chunk)?;
            self.parse_row_timing(&columns, &mut chunk)?;
            self.parse_repeat_count(&columns, &mut chunk)?;
            beat_count += match chunk.schedule.timings.last() {
                Some(timing) if timing.total_beats > 0 => timing.total_beats.into(),
                _ => u64::from(vector.beat_count.unwrap_or(1)),
            };
            self.check_case_beat_count(&columns, beat_count, unit, &chunk)?;
        }
        Ok((!chunk.batch.is_empty()).then_some(chunk))
    }

    /// Returns whether the current row starts a new case. `case_name` and `power_up_seed` are those
    /// of the preceding rows.
    fn is_start_of_case(
        &self,
        columns: &ColumnIndices,
        case_name: &[u8],
        power_up_seed: u32,
    ) -> Result<bool> {
        // Concatenated files each number their cases from 1, so a header also starts a case.
        if let Some(column) = columns.case
            && (self.table.follows_header || self.table.get_cell(column) != case_name)
        {
            return Ok(true);
        }
        // Only the first row of a case needs to give the seed.
        let Some(column) = columns.power_up else {
            return Ok(false);
        };
        if self.table.get_cell(column).is_empty()
            || self.table.parse_integer(column, 0..=u32::MAX)? == power_up_seed
        {
            return Ok(false);
        }
        if columns.case.is_none() {
            return Ok(true);
        }
        let problem = format_args!(
            "differs from {power_up_seed} in the first row of its case, which powers up only once; \
             start a new case"
        );
        Err(self.table.create_cell_error(column, problem))
    }

    /// Parses the results of the current row, which is the last one of `chunk`.
    fn parse_results(
        &mut self,
        columns: &ColumnIndices,
        result_width: u32,
        chunk: &mut Chunk,
    ) -> Result<()> {
        let table = &mut self.table;
        for (&column, values) in self.result_columns.iter().zip(&mut self.result_values) {
            let holds_flags = table.header.names[column].ends_with("_flags");
            let bit_count = if holds_flags {
                FLAG_BIT_COUNT
            } else {
                result_width
            };
            values.push(table.parse_encoding(column, bit_count)?);
        }
        let Some((recorded, d_column)) = chunk.recorded.as_mut().zip(columns.d) else {
            return Ok(());
        };
        // A file of failures, such as `mismatches.csv`, has no expected result for a row on which
        // the reference model crashed.
        if columns.is_failure_record && table.get_cell(d_column) == MISSING_RESULT {
            if !self.accepts_missing_results {
                let problem = "is no result; only `replay` with at least two models accepts it";
                return Err(table.create_cell_error(d_column, problem));
            }
            chunk.unrecorded_rows.push(chunk.batch.len() - 1);
            recorded.push(Rounded::default());
            return Ok(());
        }
        let bits = table.parse_encoding(d_column, result_width)?;
        let flag_bits = match columns.flags {
            Some(column) => table.parse_encoding(column, FLAG_BIT_COUNT)?,
            None => 0,
        };
        recorded.push(Rounded {
            bits,
            flags: Flags::from_bits_retain(flag_bits as u8),
        });
        Ok(())
    }

    fn parse_row_timing(&self, columns: &ColumnIndices, chunk: &mut Chunk) -> Result<()> {
        if !columns.row_timing.is_empty() {
            let mut timing = TransactionTiming::default();
            for located in &columns.row_timing {
                located
                    .column
                    .parse_cell(&self.table, located.index, &mut timing)?;
            }
            chunk.schedule.timings.push(timing);
        }
        Ok(())
    }

    /// Reads `repeat_count` from the first row of `chunk`. In a later row, the cell must have the
    /// same value or be empty.
    fn parse_repeat_count(&self, columns: &ColumnIndices, chunk: &mut Chunk) -> Result<()> {
        let Some(column) = columns.repeat_count else {
            return Ok(());
        };
        let is_first_row = chunk.batch.len() == 1;
        if !is_first_row && self.table.get_cell(column).is_empty() {
            return Ok(());
        }
        let repeat_count = self.table.parse_integer(column, 0..=u32::MAX)?;
        let first_count = chunk.schedule.repeat_count;
        if !is_first_row && repeat_count != first_count {
            let problem = format_args!("differs from {first_count} in the first row of its case");
            return Err(self.table.create_cell_error(column, problem));
        }
        chunk.schedule.repeat_count = repeat_count;
        Ok(())
    }

    /// Rejects the current row if the case in `chunk` already fills [`MAX_CASE_BYTES`].
    fn check_case_row_count(&self, columns: &ColumnIndices, chunk: &Chunk) -> Result<()> {
        let Some(column) = columns.case else {
            return Ok(());
        };
        let row_bytes = chunk.batch.get_layout().word_count * size_of::<u32>() + ROW_OVERHEAD_BYTES;
        let row_count = chunk.batch.len();
        if (row_count + 1) * row_bytes > MAX_CASE_BYTES {
            let problem = format_args!(
                "is a case of more than {row_count} rows, which exceeds the memory limit of 1 GiB; \
                 split the case, or delete the column"
            );
            return Err(self.table.create_cell_error(column, problem));
        }
        Ok(())
    }

    /// Rejects the current row if long sums or repeats make the case in `chunk` too large to run.
    /// `beat_count` is the number of beats in one pass over its rows so far.
    fn check_case_beat_count(
        &self,
        columns: &ColumnIndices,
        beat_count: u64,
        unit: &Unit,
        chunk: &Chunk,
    ) -> Result<()> {
        if let Some(column) = columns.total_beats
            && chunk
                .schedule
                .timings
                .last()
                .is_some_and(|timing| timing.total_beats > 0)
        {
            let beat_bytes = chunk.batch.get_layout().word_count * size_of::<u32>() / unit.blocks();
            let max_beat_count = (MAX_CASE_BYTES / (beat_bytes + ROW_OVERHEAD_BYTES)) as u64;
            if beat_count > max_beat_count {
                let problem = format_args!(
                    "brings its case to more than {max_beat_count} beats, which exceeds the memory \
                     limit of 1 GiB; split the rows into several cases"
                );
                return Err(self.table.create_cell_error(column, problem));
            }
        }
        let pass_count = u64::from(chunk.schedule.repeat_count) + 1;
        if let Some(column) = columns.repeat_count
            && beat_count.saturating_mul(pass_count) > MAX_CASE_BEAT_COUNT
        {
            let problem = format_args!("makes its case send over {MAX_CASE_BEAT_COUNT} transfers");
            return Err(self.table.create_cell_error(column, problem));
        }
        Ok(())
    }
}

/// Parses the operands in the current row of `table` into `vector`, whose buffers are reused.
fn parse_vector(
    table: &mut VectorTable,
    columns: &ColumnIndices,
    modes: &[Unit],
    vector: &mut Vector,
) -> Result<()> {
    vector.mode = table
        .parse_optional_integer(columns.mode, 0..=modes.len() - 1)?
        .unwrap_or(0);
    let unit = &modes[vector.mode];
    vector.beat_count = table.parse_optional_integer(columns.beats, 1..=unit.blocks() as u32)?;
    parse_factors(table, columns, unit, vector)?;

    vector.c = 0;
    if let Some(column) = columns.c {
        vector.c = table.parse_encoding(column, unit.acc_format.get_width())?;
        if unit.operands == Operands::Ab && vector.c != 0 {
            return Err(table.create_cell_error(column, "is not +0, but the unit has no c"));
        }
    }

    vector.scales.clear();
    for (&a_column, &b_column) in columns.a_scales.iter().zip(&columns.b_scales) {
        let a_scale = table.parse_encoding(a_column, Scale::BITS)?;
        let b_scale = table.parse_encoding(b_column, Scale::BITS)?;
        vector.scales.push([a_scale, b_scale]);
    }
    // The lanes beyond those of the file are +0. Their scales are set to 1.0, so that these lanes
    // cannot be multiplied by a NaN scale.
    let neutral_scales = [unit.scale_format.map_or(0, Scale::encode_one); 2];
    vector.scales.resize(
        vector.scales.len().max(unit.get_scale_count()),
        neutral_scales,
    );

    vector.random.clear();
    for &column in &columns.random_words {
        vector
            .random
            .push(table.parse_encoding(column, u32::BITS)? as u32);
    }
    Ok(())
}

/// Parses a and b of every lane. If the file has no columns for b, every b is 1.0.
fn parse_factors(
    table: &mut VectorTable,
    columns: &ColumnIndices,
    unit: &Unit,
    vector: &mut Vector,
) -> Result<()> {
    vector.a.clear();
    vector.b.clear();
    let one = unit.b_format.encode_one();
    let a_width = unit.in_format.get_width();
    let b_width = unit.b_format.get_width();
    for (lane, &a_column) in columns.a.iter().enumerate() {
        let a = table.parse_encoding(a_column, a_width)?;
        let mut b = one;
        if let Some(b_columns) = &columns.b {
            b = table.parse_encoding(b_columns[lane], b_width)?;
            // A lane that is +0 in both a and b is padding.
            if unit.operands == Operands::Ac && b != one && (a != 0 || b != 0) {
                let problem = format_args!("is not 1.0 ({one:#x}), but the unit is an adder");
                return Err(table.create_cell_error(b_columns[lane], problem));
            }
        }
        vector.a.push(a);
        vector.b.push(b);
    }
    Ok(())
}
