//! Finds signals that have multiple drivers.
//!
//! Verilator warns about only some of these, and then simulates just one of the drivers.

use std::collections::BTreeSet;

use super::connectivity::{Selection, Signal, SignalId, Signals, Write};
use super::diagnostics::Diagnostic;
use super::findings::Findings;
use super::preprocessed::Preprocessed;
use crate::build_notes::OmissionKind;

/// The net types that define the value of a net with multiple drivers or with none.
const RESOLVING_NET_TYPES: [&str; 8] = [
    "wand", "wor", "triand", "trior", "tri0", "tri1", "supply0", "supply1",
];
/// The drive strengths that an ordinary driver overrides.
const WEAK_STRENGTHS: [&str; 6] = ["weak0", "weak1", "pull0", "pull1", "highz0", "highz1"];

/// Whether two writes to one signal reach the same bit.
#[derive(Clone, Copy, PartialEq)]
enum Overlap {
    Disjoint,
    Possible,
    Certain,
}

fn get_overlap(first: &Write, second: &Write) -> Overlap {
    let contains_selection = |outer: &Selection, inner: &Selection| match (outer, inner) {
        (Selection::Indices(outer), Selection::Indices(inner)) => {
            outer.start <= inner.start && inner.end <= outer.end
        }
        _ => outer == inner,
    };
    let has_intersection = |(first, second): (&Selection, &Selection)| match (first, second) {
        (Selection::Indices(first), Selection::Indices(second)) => {
            first.start < second.end && second.start < first.end
        }
        _ => first == second,
    };
    let covers_write = |outer: &Write, inner: &Write| {
        outer.is_exact
            && outer.selections.len() <= inner.selections.len()
            && outer
                .selections
                .iter()
                .zip(&inner.selections)
                .all(|(outer, inner)| contains_selection(outer, inner))
    };
    if !first
        .selections
        .iter()
        .zip(&second.selections)
        .all(has_intersection)
    {
        Overlap::Disjoint
    } else if (first.is_exact && second.is_exact)
        || covers_write(first, second)
        || covers_write(second, first)
    {
        Overlap::Certain
    } else {
        Overlap::Possible
    }
}

/// Returns the pairs of writes by different drivers that may reach the same bit.
fn get_overlapping_writes<'signal, 'a>(
    signal: &'signal Signal<'a>,
) -> Vec<[&'signal Write<'a>; 2]> {
    let get_extent = |write: &Write| match write.selections.first() {
        Some(Selection::Indices(indices)) => indices.clone(),
        _ => 0..u64::MAX,
    };
    let mut writes: Vec<&Write> = signal.writes.iter().collect();
    if writes.iter().all(|write| write.driver == writes[0].driver) {
        return Vec::new();
    }
    writes.sort_by_key(|write| get_extent(write).start);
    let mut pairs = Vec::new();
    for (index, &first) in writes.iter().enumerate() {
        let end = get_extent(first).end;
        let candidates = writes[index + 1..]
            .iter()
            .take_while(|write| get_extent(write).start < end);
        let overlapping = candidates.filter(|second| {
            first.driver != second.driver && get_overlap(first, second) != Overlap::Disjoint
        });
        pairs.extend(overlapping.map(|&second| [first, second]));
    }
    pairs
}

/// Returns whether several processes use the signal as a loop variable or as a temporary, as is
/// usual in Verilog-2001. No value then passes from one process to another.
fn is_shared_temporary(signal: &Signal) -> bool {
    let writers: BTreeSet<usize> = signal.writes.iter().map(|write| write.driver).collect();
    signal
        .declaration
        .is_some_and(|declaration| declaration.direction.is_empty())
        && signal
            .writes
            .iter()
            .all(|write| write.node.kind == "assign")
        && signal.readers.is_subset(&writers)
}

/// Returns whether the statement around the token `token_index` contains one of `keywords`.
fn has_keyword(code: &Preprocessed, token_index: usize, keywords: &[&str]) -> bool {
    code.get_statement(token_index)
        .any(|index| keywords.contains(&code.get_text(index)))
}

/// Returns whether the design defines the signal's value while no ordinary driver is enabled.
pub(super) fn has_defined_idle_value(code: &Preprocessed, signal: &Signal) -> bool {
    let is_weak = |write: &Write| {
        write
            .node
            .children
            .first()
            .is_some_and(|value| value.kind == "pull")
            || has_keyword(code, write.node.token_index, &WEAK_STRENGTHS)
    };
    signal.is_z_observed || has_resolving_type(code, signal) || signal.writes.iter().any(is_weak)
}

fn has_resolving_type(code: &Preprocessed, signal: &Signal) -> bool {
    signal
        .declaration
        .is_some_and(|node| has_keyword(code, node.token_index, &RESOLVING_NET_TYPES))
}

/// Returns whether `write` can leave its signal undriven. `visited` prevents infinite recursion.
pub(super) fn can_float<'a>(
    signals: &Signals<'a>,
    write: &Write<'a>,
    visited: &mut BTreeSet<SignalId<'a>>,
) -> bool {
    let can_source_float = |id: &SignalId<'a>| {
        let Some(source) = signals.get(id).filter(|_| visited.insert(id.clone())) else {
            return false;
        };
        let is_undriven_output = source.writes.is_empty()
            && source
                .declaration
                .is_some_and(|declaration| declaration.direction == "output");
        is_undriven_output
            || source
                .writes
                .iter()
                .any(|write| can_float(signals, write, visited))
    };
    write.value.has_enable
        || !write.value.z_constants.is_empty()
        || write.value.signals.iter().any(can_source_float)
}

/// Returns whether the language defines the value of `signal` when both `writes` drive the same
/// bit.
fn is_resolved<'a>(
    code: &Preprocessed,
    signals: &Signals<'a>,
    signal: &Signal<'a>,
    writes: [&Write<'a>; 2],
) -> bool {
    let is_continuous = |write: &Write| write.node.is_any_of(&["assignw", "pin"]);
    let is_weak = |write: &Write| has_keyword(code, write.node.token_index, &WEAK_STRENGTHS);
    // An `inout` port that is only read does not drive the signal.
    let is_passive = |write: &Write| write.value.has_enable && write.value.z_constants.is_empty();
    let is_tri_state = |write: &Write<'a>| can_float(signals, write, &mut BTreeSet::new());
    writes.into_iter().all(is_continuous)
        && (has_resolving_type(code, signal)
            || writes
                .into_iter()
                .any(|write| is_weak(write) || is_passive(write))
            || writes.into_iter().all(is_tri_state))
}

/// Adds conflicting drivers to `findings`, and returns the nets whose multiple drivers are legal.
pub(super) fn check_drivers<'a>(
    code: &Preprocessed,
    signals: &Signals<'a>,
    findings: &mut Findings,
) -> BTreeSet<SignalId<'a>> {
    let get_location = |write: &Write| code.get_location(write.node.token_index);
    let mut shared_nets = BTreeSet::new();
    for (id, signal) in signals
        .iter()
        .filter(|(_, signal)| !is_shared_temporary(signal))
    {
        if signal.declaration.is_none()
            && let Some(write) = signal.writes.first()
        {
            findings.add_omission(OmissionKind::UncheckedDrivers, get_location(write));
        }
        for [first, second] in get_overlapping_writes(signal) {
            if is_resolved(code, signals, signal, [first, second]) {
                shared_nets.insert(id.clone());
            } else if get_overlap(first, second) == Overlap::Possible {
                findings.add_omission(OmissionKind::UncheckedDrivers, get_location(first));
            } else {
                let mut locations = vec![get_location(second), get_location(first)];
                let message = format!(
                    "`{}` has several drivers; another is at {}",
                    id.name, locations[1]
                );
                locations.extend(
                    signal
                        .declaration
                        .map(|node| code.get_location(node.token_index)),
                );
                findings
                    .diagnostics
                    .push(Diagnostic::new("MULTIDRIVEN", locations, &message));
                break;
            }
        }
    }
    shared_nets
}
