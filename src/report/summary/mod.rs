//! Renders the results of a regression: as text, JUnit XML, CSV, HTML and lcov, and as a list of
//! changes since a baseline.

mod changes;
mod descriptions;
mod from_outcome;
mod html_page;
mod junit;
mod lcov;
mod results_csv;
mod text;

pub(crate) use changes::list_changes;
pub(crate) use descriptions::{abbreviate_list, describe_corpus_gaps};
use dotcheck_core::error::Result;
pub(super) use from_outcome::summarize_run;
pub(crate) use from_outcome::{VectorOrigin, record_job_outcome};
pub(crate) use lcov::write_lcov_file;
pub(crate) use text::render_summary_text;

use crate::files::names::{HTML_FILE, JUNIT_FILE, RESULTS_CSV_FILE};
use crate::files::{FileGroup, OutputDirectory};
use crate::results::RegressionSummary;

/// Writes `junit.xml`, `results.csv` and `report.html` into `directory`.
pub(crate) fn write_report_files(
    summary: &RegressionSummary,
    directory: &OutputDirectory,
) -> Result<()> {
    for (name, contents) in [
        (JUNIT_FILE, junit::render_junit(summary).into_bytes()),
        (RESULTS_CSV_FILE, results_csv::render_results_csv(summary)),
        (
            HTML_FILE,
            html_page::render_summary_page(summary).into_bytes(),
        ),
    ] {
        directory.write_file(&FileGroup::Reports, name, contents)?;
    }
    Ok(())
}
