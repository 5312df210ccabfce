//! The description of an RTL design: its sources, the roles of its ports, and its timing.
//!
//! Every design is instantiated in a generated wrapper that has one fixed valid/ready interface, so
//! the drivers need not know the design's own ports.

mod bus;
mod description;
mod frame;
mod pins;
mod port;
mod project;
mod role;
mod sources;
mod wiring;
mod wrapper;

pub use bus::{Bus, Tie, TieValue};
pub use description::{Design, HandshakeRules, Parameter, Reset};
pub use frame::{Frame, WORDS_PER_RESULT};
pub use port::{ArrayBounds, Direction, Port, PortType, StructMember};
pub use project::{BUILT_IN_UNITS, ProjectDesign, describe_project_design, list_project_sources};
pub use role::Role;
pub use sources::{BenchWaiver, FileList, FileListKind, Sources};
pub(crate) use wrapper::render_instance;
pub use wrapper::{WRAPPER_MODULE, render_wrapper};
