//! Selects the models that take part in a check.

use dotcheck_core::error::{Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::bench::Target;
use crate::model::{Backend, ModelKind};

/// The origin of the vectors of a check.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum VectorSource {
    /// The generator that the options select.
    Generator,
    /// A vector file, whose column `d` is the reference.
    File { has_flags: bool },
}

/// A model that did not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkippedModel {
    /// The kind of model.
    pub model: ModelKind,
    /// The reason why the target lacks the model, or `None` if it exists but was not requested.
    pub error: Option<String>,
}

/// The models that will run, and those that will not.
pub(super) struct ModelSelection {
    /// The selected models, in the order golden, C-model, RTL.
    pub models: Vec<ModelKind>,
    pub skipped_models: Vec<SkippedModel>,
}

impl ModelSelection {
    /// Selects the `requested_models`, or without a request, all models that `target` has.
    pub fn new(
        target: &Target,
        requested_models: Option<&[ModelKind]>,
        source: VectorSource,
    ) -> Result<Self> {
        let mut models = Vec::new();
        let mut skipped_models = Vec::new();
        for &model in ModelKind::VARIANTS {
            let is_requested = requested_models.map(|requested| requested.contains(&model));
            match (Backend::check_exists(target, model), is_requested) {
                (Ok(()), None | Some(true)) => models.push(model),
                (Err(error), Some(true)) => return Err(error.with_context(&target.name)),
                (existence, _) => {
                    let error = existence.err().map(|error| error.to_string());
                    skipped_models.push(SkippedModel { model, error });
                }
            }
        }
        // A vector file provides one of the two results that a comparison needs.
        let min_model_count = if source == VectorSource::Generator {
            2
        } else {
            1
        };
        if models.len() < min_model_count {
            let origin = if requested_models.is_some() {
                "--models selects"
            } else {
                "it has"
            };
            let errors = skipped_models
                .iter()
                .filter_map(|skipped| skipped.error.as_ref());
            let reasons: String = errors.map(|error| format!("; {error}")).collect();
            bail!(
                "{}: a comparison needs at least two models, but {origin} {} ({}){reasons}",
                target.name,
                models.len(),
                models.iter().join(", ")
            );
        }
        Ok(Self {
            models,
            skipped_models,
        })
    }

    pub fn has_model(&self, model: ModelKind) -> bool {
        self.models.contains(&model)
    }
}
