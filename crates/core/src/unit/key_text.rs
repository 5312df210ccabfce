//! Converts the value of each key to and from text.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use strum::VariantArray;

use super::definition::{Nan, Operands, Structure, Unit};
use super::keys::Key;
use super::limits::{MAX_BLOCK, MAX_FRAC_BITS, MAX_LANES};
use super::order::Order;
use super::scale::Scale;
use crate::error::{Error, Result, bail, parse_enum};
use crate::number::{Format, Rounder};

/// Parses a decimal integer that must lie in `range`.
pub(crate) fn parse_integer<T>(text: &str, range: RangeInclusive<T>) -> Result<T>
where
    T: FromStr + PartialOrd + Display,
{
    match text.parse() {
        Ok(value) if range.contains(&value) => Ok(value),
        _ => bail!(
            "`{text}` is not an integer from {} to {}",
            range.start(),
            range.end()
        ),
    }
}

fn parse_boolean(text: &str) -> Result<bool> {
    match text {
        "yes" => Ok(true),
        "no" => Ok(false),
        _ => bail!("`{text}` is neither yes nor no"),
    }
}

fn format_boolean(value: bool) -> String {
    String::from(if value { "yes" } else { "no" })
}

/// Returns `None` if `text` is `none_keyword`, and parses it with `parse_value` otherwise.
fn parse_optional<T>(
    text: &str,
    none_keyword: &str,
    parse_value: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    if text == none_keyword {
        return Ok(None);
    }
    let mention_keyword = |error| Error::Input(format!("{error}; `{none_keyword}` is also valid"));
    parse_value(text).map(Some).map_err(mention_keyword)
}

fn format_optional(value: Option<impl ToString>, none_keyword: &str) -> String {
    value.map_or(none_keyword.into(), |value| value.to_string())
}

fn parse_nan(text: &str, format: Format) -> Result<Nan> {
    let pattern = text
        .strip_prefix("0x")
        .and_then(|hex| u64::from_str_radix(hex, 16).ok());
    match (text, pattern) {
        ("all_ones", _) => Ok(Nan::AllOnes),
        ("quiet", _) => Ok(Nan::Quiet),
        ("any", _) => Ok(Nan::Any),
        (_, Some(bits)) if format.is_valid_encoding(bits) && format.is_nan(bits) => {
            Ok(Nan::Pattern(bits))
        }
        _ => bail!("`{text}` is not all_ones, quiet, any, or a NaN of {format} in 0x hex"),
    }
}

fn format_nan(nan: Nan) -> String {
    match nan {
        Nan::AllOnes => "all_ones".into(),
        Nan::Quiet => "quiet".into(),
        Nan::Any => "any".into(),
        Nan::Pattern(bits) => format!("{bits:#x}"),
    }
}

impl Unit {
    /// Sets `key` from the lower-case `text`, and resets the keys whose defaults depend on it.
    pub(crate) fn set_value(&mut self, key: Key, text: &str) -> Result<()> {
        match key {
            Key::InFormat => self.in_format = text.parse()?,
            Key::BFormat => self.b_format = text.parse()?,
            Key::AccFormat => self.acc_format = text.parse()?,
            Key::Block => self.block = parse_integer(text, 1..=MAX_BLOCK)?,
            Key::Lanes => self.lanes = parse_integer(text, 1..=MAX_LANES)?,
            Key::Operands => self.operands = parse_enum("set of operands", text)?,
            Key::ScaleFormat => {
                self.scale_format = parse_optional(text, "none", Scale::parse_name)?
            }
            Key::ScaleBlock => self.scale_block = parse_integer(text, 1..=MAX_LANES)?,
            Key::Structure => self.structure = parse_enum("structure", text)?,
            Key::Group => self.group = parse_integer(text, 1..=MAX_BLOCK)?,
            Key::FracBits => {
                let parse_width = |text: &str| parse_integer(text, 1..=MAX_FRAC_BITS);
                self.frac_bits = parse_optional(text, "exact", parse_width)?;
            }
            Key::AlignRound => self.align_round = parse_enum("rounding mode", text)?,
            Key::MinAlignExp => {
                let parse_exponent = |text: &str| parse_integer(text, -1000..=1000);
                self.min_align_exp = parse_optional(text, "none", parse_exponent)?;
            }
            Key::NormalizeProducts => self.normalize_products = parse_enum("value", text)?,
            Key::Sticky => self.sticky = parse_boolean(text)?,
            Key::Order => self.order = Order::parse(text, self.block)?,
            Key::ProductFormat => self.product_format = parse_optional(text, "exact", str::parse)?,
            Key::NodeFormat => self.node_format = text.parse()?,
            Key::OutRound => self.out_round = parse_enum("rounding mode", text)?,
            Key::OutFracBits => {
                let max_bits = self.acc_format.frac_bits;
                self.out_frac_bits = parse_integer(text, max_bits.min(1)..=max_bits)?;
            }
            Key::RandomBits => {
                self.random_bits = parse_integer(text, 1..=Rounder::MAX_RANDOM_BITS)?
            }
            Key::SignedZero => self.signed_zero = parse_boolean(text)?,
            Key::IeeeZero => self.ieee_zero = parse_boolean(text)?,
            Key::StartsFromZero => self.starts_from_zero = parse_boolean(text)?,
            Key::Overflow => self.overflow = parse_enum("overflow rule", text)?,
            Key::FlushInputs => self.flush_inputs = parse_boolean(text)?,
            Key::FlushOutputs => self.flush_outputs = parse_boolean(text)?,
            Key::Nan => self.nan = parse_nan(text, self.acc_format)?,
            Key::Tininess => self.tininess = parse_enum("tininess rule", text)?,
            Key::InvalidBesideNan => self.invalid_beside_nan = parse_boolean(text)?,
        }
        self.reset_dependent_keys(key);
        Ok(())
    }

    /// Resets the keys whose default values depend on `key`.
    fn reset_dependent_keys(&mut self, key: Key) {
        match key {
            Key::InFormat => self.b_format = self.in_format,
            Key::AccFormat => {
                self.out_frac_bits = self.acc_format.frac_bits;
                self.node_format = self.acc_format;
                self.product_format = Some(self.acc_format);
            }
            Key::Block => self.lanes = self.block,
            Key::ScaleFormat => {
                self.scale_block = if self.scale_format == Some(Scale::Ue4m3) {
                    16
                } else {
                    32
                };
            }
            Key::Structure if self.structure == Structure::FtzTree => {
                self.signed_zero = true;
                self.ieee_zero = true;
                self.flush_inputs = true;
                self.flush_outputs = true;
            }
            _ => {}
        }
    }

    /// Returns the value of `key` as text that parses to the same value.
    pub fn format_value(&self, key: Key) -> String {
        match key {
            Key::InFormat => self.in_format.to_string(),
            Key::BFormat => self.b_format.to_string(),
            Key::AccFormat => self.acc_format.to_string(),
            Key::Block => self.block.to_string(),
            Key::Lanes => self.lanes.to_string(),
            Key::Operands => self.operands.to_string(),
            Key::ScaleFormat => format_optional(self.scale_format, "none"),
            Key::ScaleBlock => self.scale_block.to_string(),
            Key::Structure => self.structure.to_string(),
            Key::Group => self.group.to_string(),
            Key::FracBits => format_optional(self.frac_bits, "exact"),
            Key::AlignRound => self.align_round.to_string(),
            Key::MinAlignExp => format_optional(self.min_align_exp, "none"),
            Key::NormalizeProducts => self.normalize_products.to_string(),
            Key::Sticky => format_boolean(self.sticky),
            Key::Order => self.order.to_string(),
            Key::ProductFormat => format_optional(self.product_format, "exact"),
            Key::NodeFormat => self.node_format.to_string(),
            Key::OutRound => self.out_round.to_string(),
            Key::OutFracBits => self.out_frac_bits.to_string(),
            Key::RandomBits => self.random_bits.to_string(),
            Key::SignedZero => format_boolean(self.signed_zero),
            Key::IeeeZero => format_boolean(self.ieee_zero),
            Key::StartsFromZero => format_boolean(self.starts_from_zero),
            Key::Overflow => self.overflow.to_string(),
            Key::FlushInputs => format_boolean(self.flush_inputs),
            Key::FlushOutputs => format_boolean(self.flush_outputs),
            Key::Nan => format_nan(self.nan),
            Key::Tininess => self.tininess.to_string(),
            Key::InvalidBesideNan => format_boolean(self.invalid_beside_nan),
        }
    }

    /// Returns whether `key` is part of this unit's description. For example, `order` is part of
    /// it only for a tree.
    pub fn uses_key(&self, key: Key) -> bool {
        match key {
            Key::Order | Key::ProductFormat | Key::NodeFormat => self.structure.is_tree(),
            Key::BFormat => self.b_format != self.in_format,
            Key::ScaleFormat | Key::ScaleBlock => self.scale_format.is_some(),
            Key::StartsFromZero => self.operands == Operands::Ab,
            Key::Group => self.structure == Structure::Grouped,
            Key::RandomBits => self.align_round.is_stochastic() || self.out_round.is_stochastic(),
            _ => true,
        }
    }

    /// Iterates over the keys for which [`Unit::uses_key`] holds, each with its value as text.
    pub fn iter_key_values(&self) -> impl Iterator<Item = (Key, String)> {
        let used_keys = Key::VARIANTS.iter().filter(|&&key| self.uses_key(key));
        used_keys.map(|&key| (key, self.format_value(key)))
    }
}

/// Serialises [`Unit::iter_key_values`] as a map in which integers are numbers. In TOML, the output
/// is a valid unit file.
impl serde::Serialize for Unit {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter_key_values().map(|(key, text)| {
            let value = text
                .parse()
                .map_or(toml::Value::String(text), toml::Value::Integer);
            (key.to_string(), value)
        }))
    }
}
