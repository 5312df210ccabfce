//! Runs generated stimulus on a list of targets.

use dotcheck_core::error::{Result, bail};

use super::outcome::Outcome;
use super::prepared::PreparedTarget;
use super::validation::get_vector_count;
use crate::bench::Target;
use crate::files::get_numbered_path;
use crate::options::Options;

/// Compares the models of each target bit for bit, then tests the target's error statistics.
pub fn run(targets: &[Target], options: &Options) -> Result<Outcome> {
    if targets.is_empty() {
        bail!("there is nothing to compare: `targets` is empty, but a run needs at least one");
    }
    // Validate the options for every target before spending time on the first.
    let vector_counts = targets
        .iter()
        .map(|target| get_vector_count(target, options));
    let vector_counts = vector_counts.collect::<Result<Vec<_>>>()?;
    let mut outcomes = Vec::new();
    for (index, (target, vector_count)) in targets.iter().zip(vector_counts).enumerate() {
        let csv_path = options
            .csv
            .as_ref()
            .map(|path| get_numbered_path(path, index));
        let outcome = PreparedTarget::new(target, options.clone())
            .and_then(|prepared| prepared.run_check(vector_count, csv_path.as_deref()));
        match outcome {
            Ok(outcome) => outcomes.push(outcome),
            // Ctrl-C also terminates any running tool, whose error is then not worth reporting.
            Err(_) if options.is_stopped() => {}
            Err(error) => return Err(error),
        }
        if options.is_stopped() {
            break;
        }
    }
    Ok(Outcome::new(
        outcomes,
        Some(options.seed),
        options.is_stopped(),
    ))
}
