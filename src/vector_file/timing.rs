//! The columns that store when each vector is sent. The reader and the writer share this list.

use dotcheck_core::batch::{Schedule, TransactionTiming};
use dotcheck_core::error::{Result, parse_enum};
use strum::{IntoStaticStr, VariantArray, VariantNames};

use super::table::VectorTable;

/// The timing columns, in the order in which they are written. `docs/vector-files.md` describes
/// them under their names in snake case.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(super) enum TimingColumn {
    Case,
    PowerUp,
    #[strum(serialize = "interrupt")]
    Abort,
    Gap,
    #[strum(serialize = "stall_at")]
    StallStart,
    Stall,
    #[strum(serialize = "peek")]
    ReadEveryBeat,
    OfferInReset,
    WaitForValid,
    TotalBeats,
    RepeatCount,
    #[strum(serialize = "interrupt_delay")]
    AbortDelay,
    PrefixBeats,
}

/// The names of the timing columns, in the order of [`format_timing_cells`].
pub(crate) const TIMING_COLUMNS: &[&str] = <TimingColumn as VariantNames>::VARIANTS;

impl TimingColumn {
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

    /// Returns whether the column describes one row, rather than the whole case that it is in.
    pub fn is_per_row(self) -> bool {
        !matches!(self, Self::Case | Self::PowerUp | Self::RepeatCount)
    }

    /// Returns whether the column counts beats, and so applies only to an accumulator.
    pub fn is_beat_count(self) -> bool {
        matches!(self, Self::TotalBeats | Self::PrefixBeats)
    }

    fn format_cell(
        self,
        case_number: u64,
        schedule: &Schedule,
        timing: &TransactionTiming,
    ) -> String {
        match self {
            Self::Case => case_number.to_string(),
            Self::PowerUp => schedule.power_up_seed.to_string(),
            Self::RepeatCount => schedule.repeat_count.to_string(),
            Self::Abort => timing.abort.to_string(),
            Self::AbortDelay => timing.abort_delay.to_string(),
            Self::Gap => timing.gap.to_string(),
            Self::StallStart => timing.stall_start.to_string(),
            Self::Stall => timing.stall.to_string(),
            Self::TotalBeats => timing.total_beats.to_string(),
            Self::PrefixBeats => timing.prefix_beats.to_string(),
            Self::ReadEveryBeat => u8::from(timing.read_every_beat).to_string(),
            Self::OfferInReset => u8::from(timing.offer_in_reset).to_string(),
            Self::WaitForValid => u8::from(timing.wait_for_valid).to_string(),
        }
    }

    /// Parses the cell at `column_index` of the current row of `table` into its field of `timing`.
    pub fn parse_cell(
        self,
        table: &VectorTable,
        column_index: usize,
        timing: &mut TransactionTiming,
    ) -> Result<()> {
        let parse_count = || table.parse_integer(column_index, 0..=u16::MAX);
        let parse_boolean = || {
            table
                .parse_integer(column_index, 0..=1)
                .map(|value: u8| value == 1)
        };
        match self {
            // These belong to the schedule of the case, which `VectorReader` fills in. A case is a
            // sequence of rows that runs as one simulation.
            Self::Case | Self::PowerUp | Self::RepeatCount => {}
            Self::Abort => {
                let name = String::from_utf8_lossy(table.get_cell(column_index));
                timing.abort = parse_enum("interrupt", &name).map_err(|_| {
                    table.create_cell_error(column_index, "is not none, reset or flush")
                })?;
            }
            Self::AbortDelay => timing.abort_delay = parse_count()?,
            Self::Gap => timing.gap = parse_count()?,
            Self::StallStart => timing.stall_start = parse_count()?,
            Self::Stall => timing.stall = parse_count()?,
            Self::TotalBeats => timing.total_beats = parse_count()?,
            Self::PrefixBeats => timing.prefix_beats = parse_count()?,
            Self::ReadEveryBeat => timing.read_every_beat = parse_boolean()?,
            Self::OfferInReset => timing.offer_in_reset = parse_boolean()?,
            Self::WaitForValid => timing.wait_for_valid = parse_boolean()?,
        }
        Ok(())
    }
}

/// Returns the cells under [`TIMING_COLUMNS`] for the vector at `index` of `schedule`. Rows with
/// the same `case_number` are replayed together, starting from power-up.
pub(crate) fn format_timing_cells(
    case_number: u64,
    schedule: &Schedule,
    index: usize,
) -> Vec<String> {
    let timing = schedule.get_timing(index);
    TimingColumn::ALL
        .iter()
        .map(|column| column.format_cell(case_number, schedule, &timing))
        .collect()
}
