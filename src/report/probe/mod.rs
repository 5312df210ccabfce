//! Renders the outcome of a probe as text, as JSON and as a unit file.

mod json;
mod notation;
mod summary;
mod text;

pub(super) use json::VectorJson;
pub(crate) use json::render_probe_json;
pub(crate) use summary::render_unit_file;
pub(crate) use text::render_probe_text;
