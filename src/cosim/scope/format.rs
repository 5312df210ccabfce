//! Formats the lists that appear in the descriptions of a scope.

use std::fmt::Display;

use itertools::Itertools;

/// Joins `items` with commas.
pub(super) fn format_list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().join(", ")
}

/// Formats mode indexes as `mode 1` or `modes 0, 2`.
pub(super) fn format_modes(modes: &[usize]) -> String {
    let noun = if modes.len() == 1 { "mode" } else { "modes" };
    format!("{noun} {}", format_list(modes))
}
