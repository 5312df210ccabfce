//! Renders the section `covered` of a text report, which lists what a verdict covered.

use std::collections::BTreeMap;

use crate::cosim::ScopeLine;

/// The scope lines that share one label, such as `models`, collected from all targets.
struct LabelGroup<'a> {
    label: &'a str,
    /// For each distinct text under this label, the names of the targets that have it.
    target_names_by_text: BTreeMap<&'a str, Vec<&'a str>>,
}

/// Groups the lines by label, in the order in which the labels first appear.
fn group_by_label<'a>(targets: &'a [(&str, Vec<ScopeLine>)]) -> Vec<LabelGroup<'a>> {
    let mut groups: Vec<LabelGroup> = Vec::new();
    for (target_name, lines) in targets {
        for ScopeLine { label, text } in lines {
            let existing_index = groups.iter().position(|group| group.label == *label);
            let index = existing_index.unwrap_or_else(|| {
                groups.push(LabelGroup {
                    label,
                    target_names_by_text: BTreeMap::new(),
                });
                groups.len() - 1
            });
            groups[index]
                .target_names_by_text
                .entry(text)
                .or_default()
                .push(target_name);
        }
    }
    groups
}

/// Renders the section from each target's name and scope lines. Targets that have the same text
/// for a label share one line.
pub(super) fn format_scopes(targets: &[(&str, Vec<ScopeLine>)]) -> String {
    let mut output = String::new();
    for LabelGroup {
        label,
        target_names_by_text,
    } in group_by_label(targets)
    {
        let labeled_target_count: usize = target_names_by_text.values().map(Vec::len).sum();
        let is_on_every_target = labeled_target_count == targets.len();
        let mut entries = Vec::from_iter(target_names_by_text);
        // The most common text comes last. If a majority of targets has it, its prefix is `the
        // others`.
        entries.sort_by_key(|(_, names)| names.len());
        for (text, names) in entries {
            let prefix = match names.len() {
                count if count == targets.len() => String::new(),
                count if is_on_every_target && 2 * count > targets.len() => "the others: ".into(),
                _ => format!("{}: ", names.join(", ")),
            };
            output += &format!("  {label:11} {prefix}{text}\n");
        }
    }
    if output.is_empty() {
        output
    } else {
        format!("covered\n{output}\n")
    }
}
