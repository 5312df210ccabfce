//! Resolves the design of a target, and generates the wrapper around it.

use dotcheck_core::error::Result;
use dotcheck_hdl::design::{
    Design, Frame, ProjectDesign, describe_project_design, list_project_sources, render_wrapper,
};
use dotcheck_hdl::{ExpandedSources, Verilator};

use super::built_in::extract_embedded_sources;
use crate::bench::{Target, TargetOrigin};
use crate::files::register_input;
use crate::model::tools::find_verilator;

/// The design of a target, and the wrapper that gives it the standard interface.
#[derive(Clone, Debug)]
pub(crate) struct WrappedDesign {
    pub design: Design,
    /// The SystemVerilog text of the wrapper.
    pub wrapper: String,
    /// Whether the design is the copy of `rtl/` in this program. Its sources are then written to
    /// files only when a tool needs them.
    pub(super) is_embedded: bool,
    /// The Verilator that has processed the design, if any has. A model that is linked into this
    /// program needs no Verilator.
    pub(super) verilator: Option<Verilator>,
}

impl WrappedDesign {
    /// Returns the wrapped design of `target`, which must have an RTL model. Its sources exist as
    /// files, so that a tool can read them.
    pub fn new(target: &Target) -> Result<Self> {
        let mut wrapped = Self::without_embedded_files(target)?;
        wrapped.materialize_sources()?;
        Ok(wrapped)
    }

    /// Like [`WrappedDesign::new`], but does not write the embedded sources to the cache.
    pub(super) fn without_embedded_files(target: &Target) -> Result<Self> {
        let mut verilator = None;
        let (design, ports) = match &target.origin {
            TargetOrigin::Bench { rtl, .. } => {
                let mut design = rtl
                    .as_deref()
                    .expect("the bench file has an RTL model")
                    .clone();
                let interface = verilator
                    .insert(find_verilator()?)
                    .read_interface(&design)?;
                design.parameter_widths = interface.parameter_widths;
                (design, interface.ports)
            }
            TargetOrigin::Project { rtl } => {
                let ProjectDesign { mut design, ports } =
                    describe_project_design(&target.modes[0], target.top)?;
                if let Some(directory) = rtl {
                    design.sources = list_project_sources(directory)?;
                }
                (design, ports)
            }
        };
        let sources = ExpandedSources::from_sources(&design.sources)?;
        for file in sources.get_named_files().chain(sources.list_files.clone()) {
            register_input(&file);
        }
        let frame = Frame::new(&target.modes, target.top);
        let wrapper = render_wrapper(&design, &ports, &target.modes, &frame)?;
        let is_embedded = matches!(target.origin, TargetOrigin::Project { rtl: None });
        Ok(Self {
            design,
            wrapper,
            is_embedded,
            verilator,
        })
    }

    /// Ensures that the design's sources exist as files.
    pub(super) fn materialize_sources(&mut self) -> Result<()> {
        if self.is_embedded {
            self.design.sources = extract_embedded_sources()?;
        }
        Ok(())
    }
}
