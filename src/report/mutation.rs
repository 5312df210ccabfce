//! Renders a mutation score as text, and writes the vectors that catch the surviving mutants.

use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result};

use super::format::{format_command_line, format_count, render_table};
use super::scope::format_scopes;
use crate::files::{FileGroup, OutputDirectory};
use crate::mutate::{MutantStatus, MutationOutcome};
use crate::vector_file::VectorWriter;

pub const WITNESS_FILE_NAME: &str = "witnesses.csv";
/// The maximum number of survivors (mutants that were neither caught nor proved equivalent) that
/// the text report lists. The JSON output has all of them.
const MAX_LISTED_SURVIVOR_COUNT: usize = 30;

/// The two copies of the witness file.
pub struct WitnessFiles {
    /// The copy in the output directory, which the next `mutate` replaces.
    pub path: PathBuf,
    /// The permanent copy, which the printed replay command uses.
    pub evidence_path: PathBuf,
}

/// Writes `witnesses.csv` into `directory`. A witness is a vector that catches a surviving mutant.
/// Returns `None` if no survivor has one.
pub fn write_witnesses(
    outcome: &MutationOutcome,
    directory: &OutputDirectory,
) -> Result<Option<WitnessFiles>> {
    let mut statuses = outcome.details.iter().map(|mutant| &mutant.status);
    if !statuses.any(|status| matches!(status, MutantStatus::Witnessed(_))) {
        return Ok(None);
    }
    let path = directory.get_path().join(WITNESS_FILE_NAME);
    let contents = render_witness_csv(outcome).with_path(&path)?;
    let target_arguments = format_command_line(&outcome.target.arguments);
    let evidence_path =
        directory.store_evidence(&target_arguments, WITNESS_FILE_NAME, &contents)?;
    directory.write_file(&FileGroup::Mutate, WITNESS_FILE_NAME, contents)?;
    Ok(Some(WitnessFiles {
        path,
        evidence_path,
    }))
}

fn render_witness_csv(outcome: &MutationOutcome) -> std::io::Result<Vec<u8>> {
    let target = &outcome.target;
    let mut writer = VectorWriter::new(Vec::new(), target.get_modes());
    writer.write_header(&target.get_layout(), ["place", "fault"].map(String::from))?;
    for mutant in &outcome.details {
        let MutantStatus::Witnessed(chunk) = &mutant.status else {
            continue;
        };
        let expected_results = chunk.recorded.iter().flat_map(|results| &results.d);
        for (index, &d) in expected_results.enumerate() {
            let extra_cells = [mutant.location.clone(), mutant.fault.clone()];
            writer.write_row(&chunk.batch, index, d, extra_cells)?;
        }
    }
    writer.finish()
}

/// Renders the survivors, the scope, the number of caught mutants by vector count, and the score.
pub fn render_mutation_report(outcome: &MutationOutcome, witness_path: Option<&Path>) -> String {
    let name = outcome.target.get_name();
    let mut text = String::new();
    if outcome.survivor_count > 0 {
        text += &render_survivors(outcome, witness_path);
    }
    text += &format_scopes(&[(name, outcome.scope.get_lines())]);
    text += &render_catch_table(outcome);
    text += &format!(
        "\n{name}: {} mutants of {} possible faults in {} gates: {} caught, {} proved equivalent, \
         {} survived\n",
        outcome.mutant_count,
        format_count(outcome.fault_count as u64),
        format_count(outcome.gate_count as u64),
        outcome.score.caught_count,
        outcome.equivalent_count,
        outcome.survivor_count,
    );
    let verdict = outcome.verdict.to_string().to_uppercase();
    let percentage = 100.0 * outcome.score.score;
    text + &format!("{verdict}: score {percentage:.2}%, seed {}\n", outcome.seed)
}

fn render_survivors(outcome: &MutationOutcome, witness_path: Option<&Path>) -> String {
    let rows = outcome.details.iter().filter_map(|mutant| {
        let solver_result = match mutant.status {
            MutantStatus::Witnessed(_) => "has a witness",
            MutantStatus::Undecided => "undecided",
            MutantStatus::Caught { .. } | MutantStatus::Equivalent => return None,
        };
        Some(vec![&mutant.location, &mutant.fault, solver_result])
    });
    let header = ["survivor", "fault", "solver"];
    let mut text = render_table(&header, rows.take(MAX_LISTED_SURVIVOR_COUNT));
    if outcome.survivor_count > MAX_LISTED_SURVIVOR_COUNT {
        let omitted_count = outcome.survivor_count - MAX_LISTED_SURVIVOR_COUNT;
        text += &format!("and {omitted_count} more, which --json lists\n");
    }
    if let Some(path) = witness_path {
        let mut arguments = vec!["dotcheck".to_string(), "replay".into()];
        arguments.extend_from_slice(&outcome.target.arguments);
        arguments.push(path.display().to_string());
        text += &format!(
            "run the witnesses with:\n  {}\n",
            format_command_line(arguments)
        );
    }
    text + "\n"
}

fn render_catch_table(outcome: &MutationOutcome) -> String {
    let scored_count = (outcome.mutant_count - outcome.equivalent_count).max(1);
    let format_cell = |caught_count: usize| {
        format!(
            "{caught_count} ({:.2}%)",
            100.0 * caught_count as f64 / scored_count as f64
        )
    };
    let checkpoints = outcome
        .score
        .caught_after
        .iter()
        .zip(&outcome.uniform_score.caught_after);
    let rows = checkpoints.map(|(checkpoint, uniform_checkpoint)| {
        vec![
            format_count(checkpoint.vector_count),
            format_cell(checkpoint.caught_count),
            format_cell(uniform_checkpoint.caught_count),
        ]
    });
    let stimulus_heading = format!("caught by {}", outcome.score.stimulus);
    render_table(
        &["vectors", &stimulus_heading, "by uniform random bits"],
        rows,
    )
}
