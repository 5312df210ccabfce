//! Writes the line and toggle coverage of a regression as an lcov tracefile.

use std::collections::BTreeMap;
use std::path::Path;

use dotcheck_core::error::{IoResultExt, Result};

use crate::files::names::LCOV_FILE;
use crate::files::{FileGroup, OutputDirectory};
use crate::model::{CodeCoverage, LineCount};
use crate::results::{CoverageSource, CoverageSources, HitCount, RtlCoverage};

/// Holds copies of the built-in RTL sources, which otherwise exist only inside the binary.
const SOURCE_DIRECTORY: &str = "coverage-sources";

/// The coverage counts of one source line.
#[derive(Default)]
struct LineCounts {
    /// The lowest execution count of the blocks and branches that start on the line, if any does.
    block_count: Option<u64>,
    /// The toggle count of each bit that is declared on the line.
    toggle_counts: Vec<u64>,
}

/// The counts of one source file, by line number.
type FileCounts = BTreeMap<u32, LineCounts>;

impl LineCounts {
    fn get_max_count(&self) -> u64 {
        self.toggle_counts
            .iter()
            .chain(&self.block_count)
            .copied()
            .max()
            .unwrap_or(0)
    }
}

/// Formats the `FN` entries that declare the whole file at `path` as one function, because
/// `genhtml` of lcov 2 rejects a tracefile without functions.
fn format_function(path: &str, lines: &FileCounts) -> String {
    let stem = Path::new(path)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let name = stem.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let first_line = lines.keys().next().unwrap_or(&1);
    let hit_count = u8::from(lines.values().any(|counts| counts.get_max_count() > 0));
    format!("FN:{first_line},{name}\nFNDA:{hit_count},{name}\nFNF:1\nFNH:{hit_count}\n")
}

/// Formats the record of one file, in which toggles appear as branches.
///
/// lcov 2 requires that a line with branches has a `DA` (line execution count) entry, whose count
/// is zero only if none of its branches is taken.
fn format_record(path: &str, lines: &FileCounts) -> String {
    let mut record = format!("TN:\nSF:{}\n", path.replace(['\n', '\r'], "?"));
    record += &format_function(path, lines);
    let mut branch_counts = Vec::new();
    let mut line_counts = BTreeMap::new();
    for (line, counts) in lines {
        let max_count = counts.get_max_count();
        // The toggles of a line would hide a block on it that never ran, so that block is listed as
        // a further branch. (The line's `DA` count is then a toggle count, which is not zero.)
        let hidden_block_count = counts
            .block_count
            .filter(|&count| count == 0 && max_count > 0);
        let branches = counts
            .toggle_counts
            .iter()
            .copied()
            .chain(hidden_block_count);
        for (index, count) in branches.enumerate() {
            // In a `BRDA` (branch) entry, `-` means that the branch was never evaluated.
            let taken_field = if max_count == 0 {
                "-".into()
            } else {
                count.to_string()
            };
            record += &format!("BRDA:{line},0,{index},{taken_field}\n");
            branch_counts.push(count);
        }
        line_counts.insert(
            line,
            counts
                .block_count
                .filter(|&count| count > 0)
                .unwrap_or(max_count),
        );
    }
    record.extend(
        line_counts
            .iter()
            .map(|(line, count)| format!("DA:{line},{count}\n")),
    );
    let branch_totals = HitCount::from_counts(branch_counts);
    let line_totals = HitCount::from_counts(line_counts.into_values());
    record += &format!(
        "BRF:{}\nBRH:{}\n",
        branch_totals.total_count, branch_totals.hit_count
    );
    record += &format!(
        "LF:{}\nLH:{}\n",
        line_totals.total_count, line_totals.hit_count
    );
    record + "end_of_record\n"
}

/// Returns the path for the `SF` (source file) entry of the file `name`. A built-in file is first
/// copied into `SOURCE_DIRECTORY` under `directory`.
fn resolve_source_path(
    name: &str,
    sources: &CoverageSources,
    directory: &OutputDirectory,
) -> Result<String> {
    match sources.get(name) {
        Some(CoverageSource::Path(path)) => Ok(path.clone()),
        Some(CoverageSource::Text(text)) => {
            let copy_name = Path::new(SOURCE_DIRECTORY).join(name);
            let path = directory.write_file(&FileGroup::Reports, copy_name, text)?;
            Ok(std::path::absolute(&path)
                .with_path(&path)?
                .display()
                .to_string())
        }
        // A result that dotcheck 0.1.0 stored has the name of each file, but not its location.
        None => Ok(name.into()),
    }
}

/// Writes `coverage` to `coverage.info` in `directory`, and returns its totals.
pub(crate) fn write_lcov_file(
    coverage: &CodeCoverage,
    sources: &CoverageSources,
    directory: &OutputDirectory,
) -> Result<RtlCoverage> {
    let mut tracefile = String::new();
    let mut holes = Vec::new();
    let mut block_counts = Vec::new();
    let mut toggle_counts = Vec::new();
    for (name, file) in &coverage.files {
        let mut lines = FileCounts::new();
        for LineCount { line, count } in file.iter_lines() {
            lines.entry(line).or_default().block_count = Some(count);
            block_counts.push(count);
            holes.extend((count == 0).then(|| format!("{name}:{line}")));
        }
        for LineCount { line, count } in file.iter_toggle_bits() {
            lines.entry(line).or_default().toggle_counts.push(count);
            toggle_counts.push(count);
        }
        tracefile += &format_record(&resolve_source_path(name, sources, directory)?, &lines);
    }
    directory.write_file(&FileGroup::Reports, LCOV_FILE, tracefile)?;
    Ok(RtlCoverage {
        lines: HitCount::from_counts(block_counts),
        toggles: HitCount::from_counts(toggle_counts),
        holes,
    })
}
