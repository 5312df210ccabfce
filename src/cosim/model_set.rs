//! Builds the selected models of a target.

use std::rc::Rc;

use dotcheck_core::error::Result;
use dotcheck_core::number::Flags;

use super::failure_class::{ComparedSource, ResultSource};
use super::model_selection::{ModelSelection, SkippedModel, VectorSource};
use crate::bench::Target;
use crate::model::{Backend, Engine, GateBuild, ModelKind, RtlBuild};
use crate::sampling::ModelUnderTest;

/// The built models of one target.
#[derive(Clone)]
pub(crate) struct ModelSet<'a> {
    pub target: &'a Target,
    /// The selected models, in the order golden, C-model, RTL.
    pub backends: Vec<Backend>,
    pub skipped_models: Vec<SkippedModel>,
    /// The vector file, if there is one, followed by the models. The first source is the reference.
    pub sources: Vec<ComparedSource>,
    /// The compiled netlist of the RTL, with `--engine gates`.
    pub gates: Option<Rc<GateBuild>>,
    /// The engine mode that `ModelSession::evaluate_chunk` uses.
    pub engine_mode: EngineMode,
}

/// The engine that evaluates the RTL. Every mode except `Verilator` needs the netlist.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EngineMode {
    Verilator,
    /// The gate engine distributes the chunk over 512 parallel instances of the netlist.
    BitSliced,
    /// Verilator runs the chunk, and then one netlist instance gets the same inputs. If only one of
    /// the two engines fails, that is a synthesis mismatch.
    Lockstep,
}

impl<'a> ModelSet<'a> {
    /// Compiles each model in `selection`, or loads it from the cache. For [`Engine::Gates`], it
    /// also synthesizes the RTL.
    pub(super) fn build_models(
        target: &'a Target,
        selection: ModelSelection,
        source: VectorSource,
        engine: Engine,
    ) -> Result<Self> {
        let backends = selection
            .models
            .iter()
            .map(|&model| Backend::build_model(target, model));
        let backends = backends.collect::<Result<Vec<_>>>()?;
        let compared_flags = get_compared_flags(target, &selection, source);
        let mut sources = Vec::new();
        if let VectorSource::File { has_flags } = source {
            let flags = compared_flags.keep_if(has_flags);
            sources.push(ComparedSource {
                source: ResultSource::File,
                flags,
            });
        }
        sources.extend(backends.iter().map(|backend| ComparedSource {
            source: ResultSource::Model(backend.get_kind()),
            flags: backend.get_flags() & compared_flags,
        }));
        let gates = match engine {
            Engine::Gates => Some(Rc::new(GateBuild::new(target)?)),
            Engine::Verilator => None,
        };
        Ok(Self {
            target,
            backends,
            skipped_models: selection.skipped_models,
            sources,
            gates,
            engine_mode: EngineMode::Verilator,
        })
    }

    /// Returns the last model, which is the RTL if that is selected.
    pub fn get_model_under_test(&self) -> ModelUnderTest<'_> {
        ModelUnderTest {
            target: self.target,
            backend: self
                .backends
                .last()
                .expect("at least one model is selected"),
            gate_build: self.gates.as_deref(),
        }
    }

    pub fn get_rtl_build(&self) -> Option<&RtlBuild> {
        self.backends.iter().find_map(|backend| match backend {
            Backend::Rtl(build) => Some(&**build),
            _ => None,
        })
    }

    pub fn has_model(&self, model: ModelKind) -> bool {
        self.backends
            .iter()
            .any(|backend| backend.get_kind() == model)
    }
}

/// Returns the exception flags that are compared between the sources that provide them.
fn get_compared_flags(target: &Target, selection: &ModelSelection, source: VectorSource) -> Flags {
    let rtl_flags = target.get_rtl_flags();
    match source {
        VectorSource::File { has_flags: true } if rtl_flags.is_empty() => Flags::all(),
        // The file may have been recorded from this design, so only the flags that the design has
        // ports for are compared.
        VectorSource::File { has_flags: true } => rtl_flags,
        _ => rtl_flags.keep_if(selection.has_model(ModelKind::Rtl)),
    }
}
