//! Renders the examples of failures as a vector file, such as `mismatches.csv`.

use std::io;
use std::path::Path;

use dotcheck_core::number::Rounded;

use super::run_files::format_file_name;
use crate::cosim::{ComparedSource, Example, ResultSource, TargetOutcome};
use crate::model::NANOSECONDS_PER_CYCLE;
use crate::vector_file::{
    FLAG_BIT_COUNT, TIMING_COLUMNS, VectorWriter, format_hex, format_timing_cells,
};

/// The last columns, which describe the failure to a reader.
const ANNOTATION_COLUMNS: [&str; 6] = [
    "fails",
    "index",
    "cycle",
    "time_ns",
    "waveform",
    "signature",
];

/// An example, with the information that its rows are annotated with.
pub(super) struct AnnotatedExample<'a> {
    pub example: &'a Example,
    /// The sentence that describes its failure class.
    pub signature: &'a str,
    pub waveform_path: Option<&'a Path>,
}

/// Returns a vector file in which each of `examples` is one case. The columns `d` and `flags` hold
/// the results of the reference, which is the first source that provides them. They are empty in a
/// row for which the reference has no result.
pub(super) fn render_mismatch_csv(
    outcome: &TargetOutcome,
    examples: &[AnnotatedExample],
) -> String {
    let bytes = write_examples(outcome, examples).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("every cell is UTF-8")
}

fn write_examples(outcome: &TargetOutcome, examples: &[AnnotatedExample]) -> io::Result<Vec<u8>> {
    let modes = outcome.target.get_modes();
    let layout = outcome.target.get_layout();
    let mut column_names = list_result_columns(&outcome.sources);
    column_names.extend(
        TIMING_COLUMNS
            .iter()
            .chain(&ANNOTATION_COLUMNS)
            .map(ToString::to_string),
    );
    let mut writer = VectorWriter::new(Vec::new(), modes);
    writer.write_header(&layout, column_names)?;

    for (case_number, annotated) in (1..).zip(examples) {
        let chunk = annotated.example.case.to_chunk(layout);
        for (row, results) in annotated.example.results.iter().enumerate() {
            let result_width = modes[chunk.batch.get_mode(row)].acc_format.get_width();
            let mut cells = format_result_cells(&outcome.sources, results, result_width);
            cells.extend(format_timing_cells(case_number, &chunk.schedule, row));
            cells.extend(format_annotation_cells(annotated, row));
            writer.write_row(
                &chunk.batch,
                row,
                results[0].map(|result| result.bits),
                cells,
            )?;
        }
    }
    writer.finish()
}

/// Returns a column name for each model's result, and then one for each source's flags.
fn list_result_columns(sources: &[ComparedSource]) -> Vec<String> {
    let models = sources
        .iter()
        .filter(|compared| compared.source != ResultSource::File);
    let mut names: Vec<String> = models.map(|compared| compared.source.to_string()).collect();
    // The first source that provides flags is the reference for the flags.
    let mut flag_sources = sources.iter().filter(|compared| !compared.flags.is_empty());
    names.extend(flag_sources.next().map(|_| "flags".to_string()));
    names.extend(flag_sources.map(|compared| format!("{}_flags", compared.source)));
    names
}

/// Returns the cells under [`list_result_columns`]. `results` has one element for each source.
fn format_result_cells(
    sources: &[ComparedSource],
    results: &[Option<Rounded>],
    result_width: u32,
) -> Vec<String> {
    let mut value_cells = Vec::new();
    let mut flag_cells = Vec::new();
    for (compared, result) in sources.iter().zip(results) {
        if compared.source != ResultSource::File {
            let cell = result.map(|result| format_hex(result.bits, result_width));
            value_cells.push(cell.unwrap_or_default());
        }
        if !compared.flags.is_empty() {
            let cell = result.map(|result| format_hex(result.flags.bits().into(), FLAG_BIT_COUNT));
            flag_cells.push(cell.unwrap_or_default());
        }
    }
    [value_cells, flag_cells].concat()
}

/// Returns the cells under [`ANNOTATION_COLUMNS`] for one row of an example.
fn format_annotation_cells(
    annotated: &AnnotatedExample,
    row: usize,
) -> [String; ANNOTATION_COLUMNS.len()] {
    let example = annotated.example;
    let is_failing_row = row == example.failing_row;
    let cycle = example.get_cycle(row).map(u64::from);
    let cells = [
        Some(u8::from(is_failing_row).to_string()),
        is_failing_row.then(|| example.index.to_string()),
        cycle.map(|cycle| cycle.to_string()),
        cycle.map(|cycle| (cycle * NANOSECONDS_PER_CYCLE).to_string()),
        annotated.waveform_path.map(format_file_name),
        is_failing_row.then(|| annotated.signature.to_string()),
    ];
    cells.map(Option::unwrap_or_default)
}
