//! Builds the models of a target, and opens them in a worker.

use std::path::{Path, PathBuf};

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Flags;
use dotcheck_hdl::design::describe_project_design;
use dotcheck_toolchain::Cache;

use super::cmodel::{ProjectCmodel, check_cmodel_supports};
use super::fault::Fault;
use super::golden::GoldenModes;
use super::interface::Model;
use super::kind::ModelKind;
use super::long_sums::open_unclocked_model;
use super::rtl::RtlBuild;
use super::user_cmodel::{UserCmodel, build_user_cmodel};
use crate::bench::{Target, TargetOrigin};
use crate::protocol::InstrumentationOutput;

/// A model that has been built and can be opened.
#[derive(Clone, Debug)]
pub(crate) enum Backend {
    Golden,
    /// The C++ model in `cmodel/`, which is linked into this program.
    ProjectCmodel,
    /// The path of the shared library that was compiled from a user's C-model.
    UserCmodel(PathBuf),
    Rtl(Box<RtlBuild>),
}

impl Backend {
    /// Fails with the reason if `target` has no model of this `kind`. Nothing is built.
    pub fn check_exists(target: &Target, kind: ModelKind) -> Result<()> {
        let TargetOrigin::Bench {
            has_golden,
            cmodel,
            rtl,
            ..
        } = &target.origin
        else {
            let unit = &target.modes[0];
            return match kind {
                ModelKind::Golden => Ok(()),
                ModelKind::Cmodel => check_cmodel_supports(unit),
                ModelKind::Rtl => describe_project_design(unit, target.top).map(drop),
            };
        };
        match kind {
            ModelKind::Golden if !has_golden => {
                bail!("the bench file makes the C-model the reference")
            }
            ModelKind::Cmodel if cmodel.is_none() => bail!("the bench file has no [cmodel]"),
            ModelKind::Rtl if rtl.is_none() => bail!("the bench file has no [rtl]"),
            _ => Ok(()),
        }
    }

    /// Compiles a model of `target`, or finds it in the cache.
    pub fn build_model(target: &Target, kind: ModelKind) -> Result<Self> {
        Self::check_exists(target, kind)?;
        Ok(match kind {
            ModelKind::Golden => Self::Golden,
            ModelKind::Cmodel => match &target.origin {
                TargetOrigin::Bench {
                    cmodel: Some(model),
                    ..
                } => Self::UserCmodel(build_user_cmodel(model, target)?),
                _ => Self::ProjectCmodel,
            },
            ModelKind::Rtl => Self::Rtl(Box::new(RtlBuild::new(target)?)),
        })
    }

    pub fn get_kind(&self) -> ModelKind {
        match self {
            Self::Golden => ModelKind::Golden,
            Self::ProjectCmodel | Self::UserCmodel(_) => ModelKind::Cmodel,
            Self::Rtl(_) => ModelKind::Rtl,
        }
    }

    /// Returns the model's directory in the build cache, unless it is linked into this program.
    fn get_cache_directory(&self) -> Option<&Path> {
        match self {
            Self::Golden | Self::ProjectCmodel => None,
            Self::UserCmodel(library) => library.parent(),
            Self::Rtl(build) => build.get_library()?.parent(),
        }
    }

    /// Returns a digest of the sources of a model that was built at run time. It is the same in
    /// every checkout.
    pub fn get_sources_digest(&self) -> Option<String> {
        self.get_cache_directory()
            .map(Cache::compute_sources_digest)
    }

    /// Returns a key that identifies the exact build of a model that was built at run time. A
    /// stored result may be resumed only if it was stored with the same key.
    pub fn get_build_key(&self) -> Option<String> {
        self.get_cache_directory().map(Cache::compute_build_key)
    }

    /// Returns the exception flags that the model can report.
    pub fn get_flags(&self) -> Flags {
        match self {
            Self::Golden => Flags::all(),
            Self::ProjectCmodel | Self::UserCmodel(_) => Flags::empty(),
            Self::Rtl(build) => build.get_flags(),
        }
    }

    /// Loads the model. This runs the user's code, so it must be called in a worker.
    pub fn open_model(&self, target: &Target, with_flags: bool) -> Result<Box<dyn Model>, Fault> {
        match self {
            Self::Golden => GoldenModes::open_model(target, with_flags),
            Self::ProjectCmodel => open_unclocked_model(target, |target| {
                Ok(Box::new(ProjectCmodel::new(&target.modes[0])))
            }),
            Self::UserCmodel(library) => open_unclocked_model(target, |target| {
                Ok(Box::new(UserCmodel::from_library(library, target)?))
            }),
            Self::Rtl(build) => Ok(Box::new(build.open_model(target)?)),
        }
    }
}

impl RtlBuild {
    /// Returns a backend whose model writes its waveform or coverage counts to `output`. The build
    /// must come from [`RtlBuild::build_instrumented`].
    pub fn to_instrumented_backend(&self, output: InstrumentationOutput) -> Backend {
        let mut build = Box::new(self.clone());
        build.instrumentation_output = Some(output);
        Backend::Rtl(build)
    }
}
