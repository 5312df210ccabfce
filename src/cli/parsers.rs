//! Parses the option values that several commands accept.

use dotcheck_core::error::{Result, parse_enum};
use dotcheck_core::number::Round;

/// Parses a positive integer, which may be written as `1e8` or `1_000_000`.
pub(super) fn parse_count(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "");
    let parse_scientific = || {
        let value: f64 = digits.parse().ok()?;
        // 1e19 is the largest power of ten below `u64::MAX`, so the cast cannot saturate.
        (value.fract() == 0.0 && value < 1e19).then_some(value as u64)
    };
    match digits.parse().ok().or_else(parse_scientific) {
        Some(count @ 1..) => Ok(count),
        _ => Err("expected an integer of at least 1".into()),
    }
}

pub(super) fn parse_rounding_mode(text: &str) -> Result<Round> {
    parse_enum("rounding mode", text)
}
