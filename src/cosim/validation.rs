//! Validates the options of a check before anything is built. A request is rejected if any part of
//! it could not be checked, since the verdict would otherwise overstate what passed.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::stimulus::{Generator, Stimulus};

use super::internal_rng;
use super::model_selection::{ModelSelection, VectorSource};
use crate::bench::{Target, TargetOrigin, Top};
use crate::model::{Backend, Engine, ModelKind};
use crate::options::{DEFAULT_VECTORS, Options};

/// Selects the models for a check, and validates `options` against them.
pub(super) fn select_models(
    target: &Target,
    options: &Options,
    source: VectorSource,
) -> Result<ModelSelection> {
    let selection = ModelSelection::new(target, options.models.as_deref(), source)?;
    let name = &target.name;
    if selection.has_model(ModelKind::Rtl) {
        internal_rng::check_results_are_enumerable(target)?;
        if options.engine == Engine::Gates && target.has_internal_rng() {
            bail!("{name}: the gate engine needs the role `random`");
        }
    } else if let Some(option) = find_option_needing_rtl(target, options) {
        let reason = match Backend::check_exists(target, ModelKind::Rtl) {
            Ok(()) => "the requested models omit it".to_string(),
            Err(error) => error.to_string(),
        };
        bail!("{name}: {option} needs the RTL among the models, but {reason}");
    }
    check_flags_are_comparable(target, &selection, source)?;
    Ok(selection)
}

/// Returns the first option that would have no effect without the RTL.
fn find_option_needing_rtl(target: &Target, options: &Options) -> Option<String> {
    match &target.origin {
        _ if options.engine == Engine::Gates => Some("--engine gates".into()),
        TargetOrigin::Project {
            rtl: Some(directory),
        } => Some(format!("--rtl-dir {}", directory.display())),
        // If `--models` is given, `--top` is accepted without the RTL, because it still determines
        // the stimulus of the selected models.
        TargetOrigin::Project { .. } if target.top != Top::Dot && options.models.is_none() => {
            Some(format!("--top {}", target.top))
        }
        _ => None,
    }
}

/// Rejects a check in which the file or the RTL provides exception flags, but no second source does.
fn check_flags_are_comparable(
    target: &Target,
    selection: &ModelSelection,
    source: VectorSource,
) -> Result<()> {
    let name = &target.name;
    let file_has_flags = source == VectorSource::File { has_flags: true };
    let rtl_has_flags = selection.has_model(ModelKind::Rtl) && !target.get_rtl_flags().is_empty();
    if selection.has_model(ModelKind::Golden) || file_has_flags == rtl_has_flags {
        return Ok(());
    }
    if file_has_flags {
        bail!(
            "{name}: no selected model gives flags to compare with the column `flags`; \
             add golden to --models, or remove the column"
        );
    }
    bail!(
        "{name}: no other selected model gives flags to compare with the RTL's flag roles; \
         add golden to --models"
    )
}

pub(super) fn create_stimulus(target: &Target, options: &Options) -> Result<Stimulus> {
    Stimulus::new(target, options.stimulus.unwrap_or_default(), options.seed)
}

/// Validates a request for generated stimulus, and returns the number of vectors to run.
pub(crate) fn get_vector_count(target: &Target, options: &Options) -> Result<u64> {
    select_models(target, options, VectorSource::Generator)?;
    let is_exhaustive = options.stimulus == Some(Generator::Exhaustive);
    let exhaustive_count = create_stimulus(target, options)?.get_exhaustive_vector_count();
    match (options.vectors, exhaustive_count) {
        (Some(0), _) => bail!("there is nothing to compare: vectors is 0"),
        (Some(requested), Some(required)) if is_exhaustive && requested < required => bail!(
            "{}: exhaustive stimulus needs {required} vectors, but only {requested} were \
             requested; omit the vector count",
            target.name
        ),
        (Some(requested), _) => Ok(requested),
        (None, Some(required)) if is_exhaustive => Ok(required),
        (None, required) => Ok(DEFAULT_VECTORS.max(required.unwrap_or(0))),
    }
}

/// Returns whether the error statistics must be tested regardless of the other options.
///
/// For RTL with an internal random generator, the bit comparison accepts both rounding directions.
/// Only the statistics then check their probabilities.
pub(crate) fn requires_statistics(target: &Target, options: &Options) -> bool {
    target.has_internal_rng()
        && options
            .models
            .as_ref()
            .is_none_or(|models| models.contains(&ModelKind::Rtl))
}

/// Returns whether a run with `options` tests the error statistics after the models match.
pub(crate) fn has_statistics(target: &Target, options: &Options) -> bool {
    options.stimulus.is_none() || requires_statistics(target, options)
}
