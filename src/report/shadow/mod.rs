//! Renders the per-line report of a program, for the terminal and as annotated source.

mod content;
mod page;
mod text;

pub(crate) use page::render_shadow_page;
pub(crate) use text::render_shadow_text;
