//! Formats numbers and sparse vectors exactly, and briefly enough for one line.

use dotcheck_core::batch::Vector;
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Operands, Unit};

use crate::probe::Observation;
use crate::vector_file::format_hex;

/// The largest number of characters of a number that is written in decimal.
const MAX_DECIMAL_LEN: usize = 8;

fn format_power_of_two(exponent: i32) -> String {
    if (0..10).contains(&exponent) {
        (1 << exponent).to_string()
    } else {
        format!("2^{exponent}")
    }
}

/// Formats `value` exactly: in decimal if that is short, and otherwise with powers of two.
fn format_exact_value(value: f64) -> String {
    let decimal = value.to_string();
    let is_short = decimal.len() <= MAX_DECIMAL_LEN;
    // A normal value with at most 10 fraction bits has at most 10 decimal places, so a short
    // `decimal` is exact.
    if is_short && (!value.is_normal() || (value * 1024.0).fract() == 0.0) {
        return decimal;
    }
    if !value.is_normal() {
        return format!("{value:e}");
    }
    let fields = Format::FP64.unpack_fields(value.to_bits());
    let sign = if value < 0.0 { "-" } else { "" };
    let zero_count = fields.significand.trailing_zeros();
    let last_bit_exponent = fields.exponent - Format::FP64.frac_bits as i32 + zero_count as i32;
    let last_bit = format_power_of_two(last_bit_exponent);
    // `value` is an odd multiple of its lowest set bit. If that multiple is at least 16 and differs
    // from a power of two by 1, `value` is written as a sum or a difference, as in `(1+2^-23)`.
    match fields.significand >> zero_count {
        1 => format!("{sign}2^{last_bit_exponent}"),
        multiple @ 16.. if (multiple - 1).is_power_of_two() => {
            format!(
                "{sign}({}+{last_bit})",
                format_power_of_two(fields.exponent)
            )
        }
        multiple @ 16.. if (multiple + 1).is_power_of_two() => {
            format!(
                "{sign}({}-{last_bit})",
                format_power_of_two(fields.exponent + 1)
            )
        }
        multiple => format!("({sign}{multiple}*2^{last_bit_exponent})"),
    }
}

/// Formats the value of an encoding exactly. A NaN is shown with its bits.
pub(super) fn format_encoding(format: Format, bits: u64) -> String {
    if format.is_nan(bits) {
        format!("NaN {}", format_hex(bits, format.get_width()))
    } else {
        format_exact_value(format.to_f64(bits))
    }
}

/// Formats the products and then `c`, omitting terms whose operands are +0. Consecutive lanes with
/// equal operands share one term, as in `p0..3 = 2 * 1`.
fn format_terms(unit: &Unit, vector: &Vector) -> String {
    let Vector { a, b, c, .. } = vector;
    let lanes: Vec<usize> = (0..a.len()).collect();
    let mut terms = Vec::new();
    for run in lanes.chunk_by(|&left, &right| a[left] == a[right] && b[left] == b[right]) {
        let lane = run[0];
        if a[lane] == 0 && (b[lane] == 0 || unit.operands == Operands::Ac) {
            continue;
        }
        let name = match run {
            [first, .., last] => format!("p{first}..{last}"),
            _ => format!("p{lane}"),
        };
        let a_text = format_encoding(unit.in_format, a[lane]);
        let b_text = format_encoding(unit.b_format, b[lane]);
        terms.push(format!("{name} = {a_text} * {b_text}"));
    }
    if *c != 0 {
        terms.push(format!("c = {}", format_encoding(unit.acc_format, *c)));
    }
    if terms.is_empty() {
        "all +0".into()
    } else {
        terms.join(", ")
    }
}

/// Formats a vector and its result, as in `p5 = 32 * 1, c = -2^-20 gives 32`.
pub(super) fn format_observation(unit: &Unit, observation: &Observation) -> String {
    let result = format_encoding(unit.acc_format, observation.d);
    format!("{} gives {result}", format_terms(unit, &observation.vector))
}
