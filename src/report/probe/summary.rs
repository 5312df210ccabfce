//! The facts about an inferred unit that several reports share, and the unit file.

use dotcheck_core::unit::{Operands, Order, Structure, Unit};

use crate::probe::{Conclusion, Fit, Outcome};

/// Returns the names of the keys for which the probe found no witness, which is a result of the
/// device that rules out another value of the key.
pub(super) fn list_undetermined_keys(fit: &Fit) -> Vec<String> {
    let findings = fit
        .findings
        .iter()
        .filter(|finding| finding.witnesses.is_empty());
    findings.map(|finding| finding.key.to_string()).collect()
}

/// Describes where `c` is added. The text is also the value of the JSON key `c_enters`.
pub(super) fn describe_c_position(unit: &Unit) -> &'static str {
    if unit.operands == Operands::Ab {
        return "nowhere: the unit has no c";
    }
    match unit.structure {
        Structure::Fused | Structure::Grouped => {
            "early: it is aligned together with the first block's products"
        }
        Structure::ViaFp16 => "last: an IEEE addition adds it to a block's rounded sum",
        Structure::LateC | Structure::LateCEvenOdd => {
            "late: it meets the unrounded sum of a block's products"
        }
        _ => match unit.order {
            Order::Sequential => "first: each product is added to it in turn",
            Order::Balanced | Order::Strided => "last: it is added to the root of a block's tree",
            Order::Explicit(_) => "where the order says",
        },
    }
}

/// Returns a unit that has the formats and lanes of the probed device.
pub(super) fn build_interface_unit(outcome: &Outcome) -> Unit {
    outcome
        .shape
        .build_default_unit()
        .expect("the probe has validated the shape")
}

pub(super) fn format_unit_keys(unit: &Unit) -> String {
    toml::to_string(unit).expect("a unit is a flat table")
}

/// Returns the contents of the unit file, if a unit fits.
pub(crate) fn render_unit_file(outcome: &Outcome) -> Option<String> {
    let Conclusion::Fits(fit) = &outcome.conclusion else {
        return None;
    };
    Some(format!(
        "# Inferred by `dotcheck probe`. Undetermined keys: {}.\n{}",
        list_undetermined_keys(fit).join(", "),
        format_unit_keys(&fit.unit)
    ))
}
