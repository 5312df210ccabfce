//! Compares the columns of a vector file that contain a model's results, such as `rtl` and
//! `rtl_flags`, with the columns `d` and `flags`.

use std::collections::BTreeSet;

use dotcheck_core::batch::{Chunk, Results};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Flags;
use itertools::Itertools;
use strum::VariantArray;

use super::failure::{ColumnMismatch, Failure};
use super::failure_class::{FailureClass, ResultSource};
use super::outcome::TargetOutcome;
use super::scoreboard::{Scoreboard, SourceResults};
use crate::bench::Target;
use crate::model::ModelKind;
use crate::vector_file::{FLAG_BIT_COUNT, TIMING_COLUMNS, VectorReader, format_hex};

/// A column that contains the results or the flags of one model.
struct ResultColumn {
    name: String,
    model: ModelKind,
    /// The flags that are compared. It is empty for a column of results.
    compared_flags: Flags,
    /// The column's mismatches so far.
    failure: Option<Failure>,
}

/// Compares the result columns of one file, chunk by chunk.
pub(super) struct ResultColumns {
    columns: Vec<ResultColumn>,
    /// The number of rows in which any column differs.
    mismatch_count: u64,
}

/// Returns the name of the result column of which `name` is probably a misspelling.
fn find_intended_name(name: &str) -> Option<String> {
    let models = ModelKind::VARIANTS.iter();
    let known_names = models.flat_map(|model| [model.to_string(), format!("{model}_flags")]);
    known_names.chain(["flags".into()]).find(|known_name| {
        // Changing one letter of a three-letter name gives an unrelated word, so only transposed
        // letters count there. `model` is one edit from `cmodel`, but is excluded because it is a
        // common name for a column of notes.
        let is_anagram = name.chars().sorted().eq(known_name.chars().sorted());
        let is_typo = strsim::damerau_levenshtein(name, known_name) == 1
            && name != "model"
            && (known_name.len() > 3 || is_anagram);
        is_typo || name == format!("{known_name}_d") || name == format!("d_{known_name}")
    })
}

/// Rejects a misspelled result column, which would otherwise be ignored without a failure.
fn check_column_names(reader: &VectorReader) -> Result<()> {
    for name in reader.get_column_names() {
        if let Some(intended_name) = find_intended_name(name)
            && !reader.has_column(&intended_name)
        {
            bail!(
                "the column `{name}` would not be compared; rename it to `{intended_name}` if it \
                 contains results, or else to a dissimilar name"
            );
        }
    }
    Ok(())
}

/// Returns the columns of `reader` that are named after a model.
fn list_result_columns(target: &Target, reader: &VectorReader) -> Result<Vec<ResultColumn>> {
    let rtl_flags = target.get_rtl_flags();
    let mut columns = Vec::new();
    for &model in ModelKind::VARIANTS {
        let name = model.to_string();
        if reader.has_column(&name) {
            columns.push(ResultColumn {
                name,
                model,
                compared_flags: Flags::empty(),
                failure: None,
            });
        }
        let name = format!("{model}_flags");
        if reader.has_column(&name) {
            if !reader.has_column("flags") {
                bail!("there is no column `flags` to compare the column `{name}` with");
            }
            let has_flag_roles = model == ModelKind::Rtl && !rtl_flags.is_empty();
            let compared_flags = if has_flag_roles {
                rtl_flags
            } else {
                Flags::all()
            };
            columns.push(ResultColumn {
                name,
                model,
                compared_flags,
                failure: None,
            });
        }
    }
    Ok(columns)
}

impl ResultColumns {
    /// Selects the columns to compare, and configures `reader` to parse them.
    pub fn select_columns(target: &Target, reader: &mut VectorReader) -> Result<Self> {
        check_column_names(reader)?;
        // The model columns of a `mismatches.csv` record an earlier failure, so they are ignored.
        let is_failure_record = reader.has_column("fails") && reader.has_column("signature");
        let columns = if is_failure_record {
            Vec::new()
        } else {
            list_result_columns(target, reader)?
        };
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        reader.read_result_columns(&names)?;
        Ok(Self {
            columns,
            mismatch_count: 0,
        })
    }

    /// Compares the rows of `chunk`, which must be the latest chunk of `reader`.
    pub fn compare_chunk(&mut self, target: &Target, chunk: &Chunk, reader: &VectorReader) {
        let mut mismatched_rows = BTreeSet::new();
        for (column, cells) in self.columns.iter_mut().zip(reader.get_result_columns()) {
            let rows = column.find_mismatched_rows(target, chunk, cells);
            if let Some(&first_row) = rows.first() {
                let mut failure = column.failure.take().unwrap_or_else(|| {
                    column.create_failure(target, chunk, first_row, cells[first_row])
                });
                failure.count += rows.len() as u64;
                column.failure = Some(failure);
            }
            mismatched_rows.extend(rows);
        }
        self.mismatch_count += mismatched_rows.len() as u64;
    }

    /// Adds the failures to `outcome`, and records in its scope which columns were compared.
    pub fn update_outcome(self, reader: &VectorReader, outcome: &mut TargetOutcome) {
        let scope = &mut outcome.scope;
        scope.ignored_columns.extend(reader.get_unread_columns());
        if !scope.models.contains(&ModelKind::Rtl) {
            // Every model uses the columns `total_beats` and `prefix_beats`, but only the RTL uses
            // the other timing columns.
            let is_ignored = |name: &&&str| reader.has_column(name) && !name.ends_with("_beats");
            let timing_columns = TIMING_COLUMNS.iter().filter(is_ignored);
            scope
                .ignored_columns
                .extend(timing_columns.map(ToString::to_string));
        }
        for column in self.columns {
            scope.compared_columns.insert(column.name);
            outcome.failures.extend(column.failure);
        }
        // The maximum is used instead of the sum, which would count a row twice if both a model and
        // a column differ on it.
        outcome.mismatches = outcome.mismatches.max(self.mismatch_count);
    }
}

fn get_recorded_results(chunk: &Chunk) -> &Results {
    chunk.recorded.as_ref().expect("the file has a column d")
}

impl ResultColumn {
    fn is_flag_column(&self) -> bool {
        !self.compared_flags.is_empty()
    }

    /// Returns the indexes of the rows of `chunk` whose `cells` differ from `d` or `flags`.
    fn find_mismatched_rows(&self, target: &Target, chunk: &Chunk, cells: &[u64]) -> Vec<usize> {
        let expected = get_recorded_results(chunk).clone();
        let mut actual = expected.clone();
        if self.is_flag_column() {
            actual.flags = cells
                .iter()
                .map(|&cell| Flags::from_bits_retain(cell as u8))
                .collect();
        } else {
            actual.d = cells.to_vec();
        }
        let sources = [expected, actual].map(|results| SourceResults {
            source: ResultSource::File,
            compared_flags: self.compared_flags,
            results,
        });
        let scoreboard = Scoreboard {
            sources: sources.into(),
            fault: None,
        };
        let mismatches = scoreboard.find_mismatches(&target.modes, &chunk.batch);
        mismatches.map(|mismatch| mismatch.index).collect()
    }

    /// Returns a failure with a count of 0 that shows `cell`, the first mismatch of the column.
    fn create_failure(&self, target: &Target, chunk: &Chunk, row: usize, cell: u64) -> Failure {
        let recorded = get_recorded_results(chunk).get(row);
        let result_width = target.modes[chunk.batch.get_mode(row)]
            .acc_format
            .get_width();
        let width = if self.is_flag_column() {
            FLAG_BIT_COUNT
        } else {
            result_width
        };
        let expected = if self.is_flag_column() {
            recorded.flags.bits().into()
        } else {
            recorded.bits
        };
        let column_mismatch = Some(ColumnMismatch {
            line: chunk.line_numbers[row],
            expected: format_hex(expected, width),
            actual: format_hex(cell, width),
        });
        let class = FailureClass::from_column(self.model, self.is_flag_column());
        Failure {
            column_mismatch,
            ..Failure::new(class, 0, &[])
        }
    }
}
