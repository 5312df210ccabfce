//! Renders the output of `dotcheck units`: the list of profiles, and the description of one unit.

use dotcheck_core::datapath::LATE_C_GUARD_BITS;
use dotcheck_core::number::{Overflow, Round};
use dotcheck_core::unit::{Evidence, IgnoredKey, Key, Operands, Profile, Structure, Unit};

use super::format::render_table;

/// Renders a table with one row for each profile.
pub(crate) fn render_profile_list(profile_units: &[(&Profile, Unit)]) -> String {
    let keys = [Key::Structure, Key::Block, Key::FracBits, Key::OutRound];
    let header = [
        "name",
        "structure",
        "block",
        "frac_bits",
        "out_round",
        "evidence",
        "note",
    ];
    let rows = profile_units.iter().map(|(profile, unit)| {
        let mut row = vec![profile.name.clone()];
        row.extend(keys.map(|key| unit.format_value(key)));
        row.extend([profile.evidence.to_string(), profile.note.clone()]);
        row
    });
    render_table(&header, rows)
}

/// Renders a unit's arithmetic in words, its evidence (how the profile was validated) and all its
/// keys. `profile` is `None` if the unit is not an unchanged profile.
pub(crate) fn render_unit(name: &str, unit: &Unit, profile: Option<&Profile>) -> String {
    let arithmetic = render_list(name, &describe_arithmetic(unit));
    let describe_ignored_key = |IgnoredKey { key, reason }| {
        format!("{key}={} has no effect: {reason}", unit.format_value(key))
    };
    let ignored_keys: Vec<String> = unit
        .list_ignored_keys()
        .into_iter()
        .map(describe_ignored_key)
        .collect();
    let ignored_keys = render_list("ignored keys:", &ignored_keys);
    let evidence = match profile {
        Some(profile) => render_evidence(profile),
        None => "evidence: none, because this unit is not a profile of the library\n".into(),
    };
    let rows = unit
        .iter_key_values()
        .map(|(key, value)| vec![key.to_string(), value, key.get_description().into()]);
    let key_table = render_table(&["key", "value", "meaning"], rows);
    format!("{arithmetic}{ignored_keys}\n{evidence}\n{key_table}")
}

/// Renders a bulleted list under `heading`, or nothing if `items` is empty.
fn render_list(heading: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let lines: String = items.iter().map(|item| format!("  - {item}\n")).collect();
    format!("{heading}\n{lines}")
}

fn render_evidence(profile: &Profile) -> String {
    const NO_RECORDING: &str = "not validated against a recording, so all rules are assumed";
    let assumptions = match profile.evidence {
        Evidence::Literature if profile.assumed.is_empty() => format!("{NO_RECORDING}\n"),
        Evidence::Literature => render_list(
            &format!("{NO_RECORDING}; the least certain are:"),
            &profile.assumed,
        ),
        Evidence::Silicon | Evidence::Definition => render_list(
            "rules that no recording covers, and that are assumed:",
            &profile.assumed,
        ),
    };
    format!(
        "evidence: {} ({})\n{assumptions}",
        profile.evidence, profile.note
    )
}

/// Returns one sentence for each stage of the unit's arithmetic.
fn describe_arithmetic(unit: &Unit) -> Vec<String> {
    let mut sentences = vec![describe_operands(unit)];
    if let Some(scale_format) = unit.scale_format {
        sentences.push(format!(
            "Every {} lanes share one {scale_format} scale for a and one for b.",
            unit.scale_block
        ));
    }
    sentences.push(format!(
        "A block has {} lane(s), and its result is the c of the next block.",
        unit.block
    ));
    if unit.flush_inputs {
        let zero = if unit.structure == Structure::FtzTree {
            "+0"
        } else {
            "zero"
        };
        sentences.push(format!("Subnormal inputs count as {zero}."));
    }
    sentences.extend(describe_additions(unit));
    let subject = if unit.structure == Structure::ViaFp16 {
        "The sum of each pass"
    } else {
        "The sum"
    };
    sentences.push(format!(
        "{subject} is rounded {}, and keeps {} fraction bits.",
        describe_rounding(unit.out_round),
        unit.out_frac_bits
    ));
    sentences.push(describe_range_limits(unit));
    sentences
}

fn describe_operands(unit: &Unit) -> String {
    let Unit {
        lanes,
        in_format,
        b_format,
        acc_format,
        ..
    } = unit;
    let products = format!("{lanes} product(s) of {in_format} and {b_format}");
    match unit.operands {
        Operands::Abc => format!("The unit adds {products} to c, which is {acc_format}."),
        Operands::Ac => {
            format!("The unit adds {lanes} {in_format} number(s) to c, which is {acc_format}.")
        }
        Operands::Ab => {
            let addend = if unit.starts_from_zero {
                "to +0"
            } else {
                "with no c"
            };
            format!("The unit adds {products} {addend}, and returns {acc_format}.")
        }
    }
}

/// Returns one sentence for each addition of a block.
fn describe_additions(unit: &Unit) -> Vec<String> {
    let alignment = describe_alignment(unit);
    let frac_bits = unit.frac_bits.unwrap_or(0);
    match unit.structure {
        Structure::Fused => vec![format!("The exact products and c are {alignment}.")],
        Structure::Tree | Structure::FtzTree => vec![describe_tree(unit)],
        Structure::ViaFp16 => vec![
            format!("The inputs are converted to fp16. Products 0, 1, 4, 5, ... are {alignment}."),
            "That sum is rounded, and a second pass adds it to products 2, 3, 6, 7, ...".into(),
            "c is added last, in an IEEE addition that rounds to nearest even.".into(),
        ],
        Structure::LateC => vec![
            format!("The exact products, without c, are {alignment}."),
            describe_late_c(frac_bits),
        ],
        Structure::LateCEvenOdd => vec![
            format!("The even products are {alignment}, and so are the odd ones."),
            "The two sums are aligned, rounded toward minus infinity, and added.".into(),
            describe_late_c(frac_bits),
            format!(
                "c is dropped if its exponent is more than {} below that of the products.",
                frac_bits + 1
            ),
        ],
        Structure::Grouped => vec![
            format!(
                "Each group of {} products is added exactly, and takes the exponent of its scales.",
                unit.group
            ),
            format!("Those sums and c are {alignment}."),
        ],
    }
}

/// Returns the end of a sentence such as `The products are ...`, which describes a fused addition
/// with the unit's alignment window.
fn describe_alignment(unit: &Unit) -> String {
    let Some(frac_bits) = unit.frac_bits else {
        return "added exactly".into();
    };
    let lower_bound = unit
        .min_align_exp
        .map_or(String::new(), |exponent| format!(" (at least {exponent})"));
    let rounding = describe_rounding(unit.align_round);
    format!(
        "aligned to the largest exponent{lower_bound}, rounded {rounding} at {frac_bits} bits \
         below it, and added"
    )
}

fn describe_tree(unit: &Unit) -> String {
    let products = unit
        .product_format
        .map_or("exact".into(), |format| format!("rounded to {format}"));
    format!(
        "The products ({products}) and c are added in the order {}, and each inner sum is rounded \
         to {}.",
        unit.order, unit.node_format
    )
}

/// Describes the last addition of a structure that adds c after the products are summed.
/// `frac_bits` is the number of fraction bits of c that alignment keeps.
fn describe_late_c(frac_bits: u32) -> String {
    let sum_bits = frac_bits + LATE_C_GUARD_BITS;
    format!(
        "That sum and c are aligned, rounded toward minus infinity at {sum_bits} and {frac_bits} \
         bits, and added; the total is rounded in the same mode to {} fraction bits.",
        sum_bits - 1
    )
}

fn describe_range_limits(unit: &Unit) -> String {
    let overflow = match unit.overflow {
        Overflow::Infinity => "gives infinity",
        Overflow::Ieee => "follows IEEE 754",
        Overflow::Saturate => "gives the largest finite value",
    };
    let subnormals = if unit.flush_outputs {
        "become zero"
    } else {
        "are kept"
    };
    let zero = if unit.signed_zero {
        "keeps its sign"
    } else {
        "is +0"
    };
    format!(
        "Overflow {overflow}. Subnormal results {subnormals}, and a sum that rounds to zero {zero}."
    )
}

fn describe_rounding(mode: Round) -> &'static str {
    match mode {
        Round::Rtz => "toward zero",
        Round::Rne => "to nearest, ties to even",
        Round::Rdn => "toward minus infinity",
        Round::Rup => "toward plus infinity",
        Round::Rna => "to nearest, ties away from zero",
        Round::Rto => "to odd",
        Round::SrA | Round::SrB | Round::SrC | Round::SrEqual => "stochastically",
    }
}
