//! Finds the columns of a vector file that a unit needs.

use dotcheck_core::batch::Layout;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::unit::{Operands, Unit};

use super::header::Header;
use super::timing::TimingColumn;

/// The index of each column that is read. `None` marks an optional column that the file lacks.
pub(super) struct ColumnIndices {
    pub a: Vec<usize>,
    pub b: Option<Vec<usize>>,
    pub c: Option<usize>,
    pub d: Option<usize>,
    pub flags: Option<usize>,
    pub a_scales: Vec<usize>,
    pub b_scales: Vec<usize>,
    pub random_words: Vec<usize>,
    pub beats: Option<usize>,
    pub mode: Option<usize>,
    pub case: Option<usize>,
    pub power_up: Option<usize>,
    pub repeat_count: Option<usize>,
    pub total_beats: Option<usize>,
    /// The timing columns of the file that describe one row rather than a whole case, including
    /// `total_beats`.
    pub row_timing: Vec<LocatedTimingColumn>,
    /// Whether the file records failures, as `mismatches.csv` does.
    pub is_failure_record: bool,
}

/// A timing column, and its index in the file's header.
pub(super) struct LocatedTimingColumn {
    pub column: TimingColumn,
    pub index: usize,
}

/// Returns the number of block scales that each of a and b has in `modes`. Fails if `header` has
/// more scale columns than that.
fn count_block_scales(header: &Header, modes: &[Unit]) -> Result<usize> {
    let scaled_modes = modes.iter().filter(|unit| unit.scale_format.is_some());
    let scale_counts = scaled_modes.map(|unit| header.lane_count.div_ceil(unit.scale_block));
    let scale_count = scale_counts.max().unwrap_or(0);
    for prefix in ["sa", "sb"] {
        if header
            .find_column(&format!("{prefix}{scale_count}"))
            .is_some()
        {
            bail!(
                "there is a column `{prefix}{scale_count}`, but the unit has {scale_count} block \
                 scales for these lanes; check that its scale_format and scale_block match the file"
            );
        }
    }
    Ok(scale_count)
}

impl ColumnIndices {
    /// Looks up the columns for vectors of `modes`. Fails if a required column is missing.
    pub fn from_header(header: &Header, modes: &[Unit], layout: &Layout) -> Result<Self> {
        let has_only_operands = |operands| modes.iter().all(|unit| unit.operands == operands);
        let find_timing_column = |column: TimingColumn| {
            // Only an accumulator has beats.
            let is_applicable = layout.beats.is_some() || !column.is_beat_count();
            header.find_column(column.into()).filter(|_| is_applicable)
        };
        let locate_column = |&column| {
            Some(LocatedTimingColumn {
                column,
                index: find_timing_column(column)?,
            })
        };
        let row_timing_columns = TimingColumn::ALL
            .iter()
            .filter(|column| column.is_per_row());
        let scale_count = count_block_scales(header, modes)?;
        Ok(Self {
            a_scales: header.require_series("sa", scale_count)?,
            b_scales: header.require_series("sb", scale_count)?,
            a: header.require_series("a", header.lane_count)?,
            b: if has_only_operands(Operands::Ac) && header.find_column("b0").is_none() {
                None
            } else {
                Some(header.require_series("b", header.lane_count)?)
            },
            c: if has_only_operands(Operands::Ab) {
                header.find_column("c")
            } else {
                Some(header.require_column("c")?)
            },
            d: header.find_column("d"),
            flags: header.find_column("flags"),
            random_words: header.require_series("r", layout.random_word_count)?,
            beats: layout.beats.and(header.find_column("beats")),
            // A unit with one mode reads the column too, so that it rejects rows of another mode.
            mode: match layout.mode {
                Some(_) => Some(header.require_column("mode")?),
                None => header.find_column("mode"),
            },
            case: find_timing_column(TimingColumn::Case),
            power_up: find_timing_column(TimingColumn::PowerUp),
            repeat_count: find_timing_column(TimingColumn::RepeatCount),
            total_beats: find_timing_column(TimingColumn::TotalBeats),
            row_timing: row_timing_columns.filter_map(locate_column).collect(),
            is_failure_record: ["fails", "signature"]
                .iter()
                .all(|name| header.find_column(name).is_some()),
        })
    }

    /// Returns the indices of all columns that are read.
    pub fn iter_indices(&self) -> impl Iterator<Item = usize> {
        let series = [&self.a, &self.a_scales, &self.b_scales, &self.random_words];
        let series_indices = series.into_iter().chain(&self.b).flatten().copied();
        let single_indices = [
            self.c,
            self.d,
            self.flags,
            self.beats,
            self.mode,
            self.case,
            self.power_up,
            self.repeat_count,
        ];
        let timing_indices = self.row_timing.iter().map(|located| located.index);
        series_indices
            .chain(single_indices.into_iter().flatten())
            .chain(timing_indices)
    }
}
