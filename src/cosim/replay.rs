//! Runs the vectors of a file, and compares the models with its recorded results.

use std::path::Path;

use dotcheck_core::error::{Result, bail};
use strum::VariantArray;

use super::chunk_report::ChunkJob;
use super::comparison::Comparison;
use super::model_selection::VectorSource;
use super::outcome::Outcome;
use super::prepared::PreparedTarget;
use super::result_columns::ResultColumns;
use super::triage::ExamplePolicy;
use crate::bench::{Target, TargetOrigin, Top};
use crate::model::{Backend, Engine, ModelKind};
use crate::options::Options;
use crate::vector_file::VectorReader;

/// Compares the models with the column `d` of the vector file at `path`, using the file's timing.
/// Columns that contain a model's results are compared with `d` too.
///
/// In a `mismatches.csv`, `d` is empty if a crash or a timeout left no reference result. The first
/// model is the reference for such a row.
pub fn replay(target: &Target, path: &Path, options: &Options) -> Result<Outcome> {
    let file_name = path.display();
    let mut reader = VectorReader::open(path)?;
    if !reader.has_column("d") {
        bail!("{file_name}: the header has no column `d` to check against");
    }
    let target = &target.clone().with_lane_count(reader.get_lane_count())?;
    let layout = target.get_layout();
    let mut result_columns = ResultColumns::select_columns(target, &mut reader)
        .map_err(|error| error.with_context(&file_name))?;
    let models = options
        .models
        .clone()
        .or_else(|| get_default_models(target, &reader, options.engine));
    let source = VectorSource::File {
        has_flags: reader.has_column("flags"),
    };
    let prepared = PreparedTarget::with_vector_source(
        target,
        Options {
            models,
            ..options.clone()
        },
        source,
    )?;

    // On a row without a recorded result, the models are compared with each other.
    if prepared.model_set.backends.len() > 1 {
        reader.accept_missing_results();
    }
    let mut read_job = || -> Result<Option<ChunkJob>> {
        let Some(chunk) = reader.read_chunk(&target.modes, layout)? else {
            return Ok(None);
        };
        result_columns.compare_chunk(target, &chunk, &reader);
        Ok(Some(ChunkJob::Recorded(Box::new(chunk))))
    };
    let jobs = std::iter::from_fn(|| read_job().transpose());
    let mut outcome = prepared.compare_and_triage(
        Comparison::default(),
        jobs,
        ExamplePolicy::FirstClasses,
        None,
    )?;
    result_columns.update_outcome(&reader, &mut outcome);
    outcome
        .reproduction_arguments
        .set_replay(target, options, path);
    let is_stopped = options.is_stopped();
    if outcome.vectors == 0 && outcome.failures.is_empty() && !is_stopped {
        bail!("{file_name}: the file has no vectors, so nothing was compared");
    }
    Ok(Outcome::new(
        vec![outcome.with_final_verdict(is_stopped)],
        None,
        is_stopped,
    ))
}

/// Returns the models to run if the options select none. `None` means all that the target has.
///
/// For the project's models, these are the models that have a column in the file, or else the
/// golden model. The RTL is added if `--top`, `--rtl-dir` or `--engine gates` needs it.
fn get_default_models(
    target: &Target,
    reader: &VectorReader,
    engine: Engine,
) -> Option<Vec<ModelKind>> {
    let TargetOrigin::Project { rtl: rtl_directory } = &target.origin else {
        return None;
    };
    let mut models = ModelKind::VARIANTS.to_vec();
    models.retain(|model| reader.has_column(&model.to_string()));
    let has_model_columns = !models.is_empty();
    if !has_model_columns {
        models.push(ModelKind::Golden);
    }
    let has_rtl = Backend::check_exists(target, ModelKind::Rtl).is_ok();
    let top_needs_rtl = match target.top {
        Top::Dot => false,
        // `--top accumulator` has an effect without RTL, because the golden model reads the column
        // `beats`. The RTL is therefore added only if it exists.
        Top::Accumulator => has_rtl,
        Top::Tile { .. } => has_rtl || !has_model_columns,
    };
    if top_needs_rtl || rtl_directory.is_some() || engine == Engine::Gates {
        models.push(ModelKind::Rtl);
    }
    Some(models)
}
