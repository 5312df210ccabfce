//! Builds the arguments of the commands that reproduce a failure.

use std::path::Path;

use crate::bench::{Target, TargetOrigin, Top};
use crate::model::Engine;
use crate::options::{DEFAULT_TIMEOUT, Options};

/// The options of a check, in command-line form.
#[derive(Clone, Debug, Default)]
pub(super) struct ReproductionArguments {
    /// The argument `--models`, if a replay of the examples would otherwise select other models.
    models: Option<String>,
    /// The argument `--timeout`, unless it has the default value.
    timeout: Option<String>,
    /// The arguments of the entire check, starting with the subcommand. A regression job has none.
    original: Option<Vec<String>>,
}

fn format_models_option(options: &Options) -> Option<String> {
    let names: Vec<String> = options
        .models
        .as_ref()?
        .iter()
        .map(ToString::to_string)
        .collect();
    Some(format!("--models={}", names.join(",")))
}

/// Formats `path` so that a command line does not parse it as an option.
pub(crate) fn format_path_argument(path: &Path) -> String {
    let path = path.display().to_string();
    if path.starts_with('-') {
        format!("./{path}")
    } else {
        path
    }
}

impl ReproductionArguments {
    pub fn new(target: &Target, options: &Options) -> Self {
        // For dotcheck's own models in the `dot` topology, `replay` selects the models from the
        // columns of the example file, so it needs no `--models`.
        let needs_models =
            matches!(target.origin, TargetOrigin::Bench { .. }) || target.top != Top::Dot;
        let has_default_timeout = options.timeout == DEFAULT_TIMEOUT;
        Self {
            models: format_models_option(options).filter(|_| needs_models),
            timeout: (!has_default_timeout)
                .then(|| format!("--timeout={}", options.timeout.as_secs().max(1))),
            original: None,
        }
    }

    /// Records the `run` of `vector_count` vectors that found the failures.
    pub fn set_run(&mut self, target: &Target, options: &Options, vector_count: u64) {
        let mut arguments = self.list_common_arguments("run", target, options);
        arguments.push(format!("--vectors={vector_count}"));
        arguments.push(format!("--seed={}", options.seed));
        arguments.extend(
            options
                .stimulus
                .map(|generator| format!("--stimulus={generator}")),
        );
        self.original = Some(arguments);
    }

    /// Records the `replay` of `file` that found the failures.
    pub fn set_replay(&mut self, target: &Target, options: &Options, file: &Path) {
        let mut arguments = self.list_common_arguments("replay", target, options);
        arguments.push(format_path_argument(file));
        self.original = Some(arguments);
    }

    fn list_common_arguments(
        &self,
        subcommand: &str,
        target: &Target,
        options: &Options,
    ) -> Vec<String> {
        let mut arguments = vec![subcommand.to_string()];
        arguments.extend_from_slice(&target.arguments);
        arguments.extend(format_models_option(options));
        arguments.extend((options.engine == Engine::Gates).then(|| "--engine=gates".into()));
        arguments.extend(self.timeout.clone());
        // If a model retains state between chunks, that state depends on the number of workers.
        arguments.push(format!("--jobs={}", options.jobs));
        arguments
    }

    /// Returns the options that a replay of the examples needs.
    pub fn get_replay_options(&self, has_timed_out: bool) -> Vec<String> {
        let timeout = self.timeout.iter().filter(|_| has_timed_out);
        self.models.iter().chain(timeout).cloned().collect()
    }

    /// Returns the arguments of the command that found the failures, if it is known.
    pub fn get_original_arguments(&self) -> Option<&[String]> {
        self.original.as_deref()
    }
}
