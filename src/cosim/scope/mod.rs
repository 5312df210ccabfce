//! Records what a verdict covered: which models, outputs, modes, stimulus and protocol checks.

mod collect;
mod format;
mod protocol;
mod record;
mod reductions;
#[cfg(test)]
mod tests;
mod text;

pub use protocol::ProtocolScope;
pub use record::{Scope, StatisticsScope, StimulusScope};
pub use text::ScopeLine;

pub use super::model_selection::SkippedModel;
pub use dotcheck_hdl::{BuildNotes, Omission, OmissionKind, Waiver};
