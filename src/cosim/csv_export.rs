//! Renders the rows of the file that `run --csv` writes.

use dotcheck_core::batch::Chunk;
use dotcheck_core::golden::ExactError;

use super::scoreboard::Scoreboard;
use crate::bench::Target;
use crate::vector_file::{VectorWriter, format_hex};

/// Renders each vector of `chunk` with the result of every model, and the error of the last model's
/// result relative to the exact sum.
pub(super) fn render_csv_rows(
    target: &Target,
    chunk: &Chunk,
    scoreboard: &Scoreboard,
    with_header: bool,
) -> std::io::Result<Vec<u8>> {
    let batch = &chunk.batch;
    let sources = &scoreboard.sources;
    let mut writer = VectorWriter::new(Vec::new(), &target.modes);
    if with_header {
        let mut names: Vec<String> = sources
            .iter()
            .map(|source| source.source.to_string())
            .collect();
        if target.has_unbounded_sums {
            names.extend(["total_beats".into(), "prefix_beats".into()]);
        }
        names.push("error".into());
        writer.write_header(batch.get_layout(), names)?;
    }
    let expected_results = &sources[0].results.d;
    let actual_results = &sources[sources.len() - 1].results.d;
    let mut exact_error = ExactError::default();
    for index in 0..scoreboard.count_compared_vectors() {
        let unit = &target.modes[batch.get_mode(index)];
        let width = unit.acc_format.get_width();
        let timing = chunk.schedule.get_timing(index);
        let mut cells: Vec<String> = sources
            .iter()
            .map(|source| format_hex(source.results.d[index], width))
            .collect();
        if target.has_unbounded_sums {
            cells.extend([
                timing.total_beats.to_string(),
                timing.prefix_beats.to_string(),
            ]);
        }
        // The exact sum adds each block of the vector once. An accumulator's sum with a nonzero
        // `total_beats` can repeat blocks, so its error cell is empty.
        cells.push(if timing.total_beats == 0 {
            format!(
                "{:e}",
                exact_error.compute_error(unit, batch, index, actual_results[index])
            )
        } else {
            String::new()
        });
        writer.write_row(batch, index, expected_results[index], cells)?;
    }
    writer.finish()
}
