//! Renders the outcome of a probe for the terminal.

use std::path::Path;

use dotcheck_core::unit::{Key, Unit};

use super::notation::{format_encoding, format_observation};
use super::summary::{
    build_interface_unit, describe_c_position, format_unit_keys, list_undetermined_keys,
};
use crate::probe::{Conclusion, Fit, Headroom, KeyFinding, NoFit, Nondeterministic, Outcome};
use crate::report::format::{format_count, indent_lines};
use crate::report::operands::{format_encoded_value, render_operands};

/// The largest number of indistinguishable values that are listed for one key.
const MAX_LISTED_VALUE_COUNT: usize = 6;
/// The maximum length of a listed alternative value of a key. Only an explicit `order` is longer.
const MAX_VALUE_LEN: usize = 40;

/// Renders the report. `unit_path` is the unit file, if a unit fits.
pub(crate) fn render_probe_text(outcome: &Outcome, unit_path: &Path) -> String {
    let body = match &outcome.conclusion {
        Conclusion::Fits(fit) => render_fit(fit, unit_path),
        Conclusion::NoFit(no_fit) => render_no_fit(no_fit),
        Conclusion::Nondeterministic(details) => {
            render_nondeterminism(&build_interface_unit(outcome), details)
        }
        Conclusion::OutOfBudget(unit) => format!(
            "The best unit so far:\n{}\n\
             The budget was exhausted before this unit was confirmed; increase --vectors.\n",
            indent_lines(&format_unit_keys(unit), 2)
        ),
    };
    format!(
        "The device under test evaluated {} vectors in {} invocations.\n{body}",
        format_count(outcome.vector_count as u64),
        outcome.invocation_count
    )
}

fn render_fit(fit: &Fit, unit_path: &Path) -> String {
    let unit = &fit.unit;
    let mut text =
        String::from("In the examples, pN is the product in lane N, and omitted terms are +0.\n\n");
    for finding in fit
        .findings
        .iter()
        .filter(|finding| !finding.witnesses.is_empty())
    {
        text += &render_finding(unit, finding);
    }
    text += &format!("c enters {}\n", describe_c_position(unit));
    text += &render_headroom(unit, &fit.headroom);
    match &fit.non_monotonic_pair {
        Some(pair) => {
            text += "not monotonic: a larger term gives a smaller result\n";
            for observation in pair {
                text += &format!("    {}\n", format_observation(unit, observation));
            }
        }
        None => text += "no non-monotonic pair was found\n",
    }
    text += "deterministic: every repeated vector gave the same result\n\n";
    let undetermined_keys = list_undetermined_keys(fit).join(", ");
    text += &format!("Undetermined keys, which have their defaults: {undetermined_keys}\n");
    if !fit.equivalent_profiles.is_empty() {
        text += &format!(
            "Equivalent profiles: {}\n",
            fit.equivalent_profiles.join(", ")
        );
    }
    text += &format!(
        "The unit in {} reproduces every result, including {} new vectors in the final check.\n",
        unit_path.display(),
        format_count(fit.checked_vector_count as u64)
    );
    text
}

fn render_finding(unit: &Unit, finding: &KeyFinding) -> String {
    let key = finding.key;
    let mut text = format!(
        "{key} = {}: {}\n",
        unit.format_value(key),
        key.get_description()
    );
    for witness in &finding.witnesses {
        let is_long_order = key == Key::Order && witness.alternative_value.len() > MAX_VALUE_LEN;
        let alternative = if is_long_order {
            "a nearby order"
        } else {
            &witness.alternative_value
        };
        text += &format!(
            "    {}; {alternative} would give {}\n",
            format_observation(unit, &witness.observation),
            format_encoding(unit.acc_format, witness.alternative_d)
        );
    }
    let values = &finding.indistinguishable_values;
    if !values.is_empty() {
        let short_values = values.iter().filter(|value| value.len() <= MAX_VALUE_LEN);
        let mut listed: Vec<String> = short_values.take(MAX_LISTED_VALUE_COUNT).cloned().collect();
        if values.len() > listed.len() {
            listed.push(format!("{} others", values.len() - listed.len()));
        }
        text += &format!(
            "    no input was found that distinguishes it from {}\n",
            listed.join(", ")
        );
    }
    text
}

fn render_headroom(unit: &Unit, headroom: &Headroom) -> String {
    let Headroom {
        product_count,
        carry_bit_count,
        observation,
        is_exceeded,
    } = headroom;
    let limit = if *is_exceeded {
        "the next sum is wrong"
    } else {
        "that is a full block"
    };
    format!(
        "carry headroom: the largest sums of up to {product_count} products are correct, \
         {carry_bit_count} bits above the largest exponent; {limit}\n    {}\n",
        format_observation(unit, observation)
    )
}

fn render_no_fit(no_fit: &NoFit) -> String {
    let unit = &no_fit.closest_unit;
    let example = format!(
        "{}device  {}\nclosest {}\n",
        render_operands(unit, &no_fit.counterexample.vector),
        format_encoded_value(unit.acc_format, no_fit.counterexample.d),
        format_encoded_value(unit.acc_format, no_fit.closest_d)
    );
    format!(
        "The closest unit:\n{}\nA counterexample:\n{}\n{}\n\
         No unit fits: the closest unit differs from the device on {} results.\n",
        indent_lines(&format_unit_keys(unit), 2),
        indent_lines(&example, 2),
        render_headroom(unit, &no_fit.headroom),
        format_count(no_fit.mismatch_count as u64)
    )
}

fn render_nondeterminism(unit: &Unit, details: &Nondeterministic) -> String {
    let mut text = format!(
        "{}, but the same vector also gave {}\n\n",
        format_observation(unit, &details.observation),
        format_encoding(unit.acc_format, details.other_d)
    );
    let Some(rounding) = &details.stochastic_rounding else {
        return text
            + "No unit fits: the device is not deterministic, and stochastic rounding does not \
               explain it.\n";
    };
    let subject = if rounding.is_in_alignment {
        "aligned addends or inner sums"
    } else {
        "the result"
    };
    let mode = rounding
        .mode
        .map_or("no known mode".into(), |mode| mode.to_string());
    text += &format!(
        "stochastic rounding of {subject} to {} bits, with the probabilities of {mode}\n",
        rounding.retained_bit_count
    );
    for rate in &rounding.round_up_rates {
        text += &format!(
            "    {} of the last bit is rounded up in {:.0}% of trials\n",
            rate.discarded_fraction,
            100.0 * rate.probability
        );
    }
    text + "\nThe device rounds stochastically, so no unit can be compared with it bit for bit.\n"
}
