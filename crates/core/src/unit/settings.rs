//! Collects the values of a unit's keys as text, with the location where each was set.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use strum::VariantNames;
use toml::{Spanned, Value};

use super::definition::Unit;
use super::key_text::parse_integer;
use super::keys::Key;
use super::limits::{MAX_BLOCK, MAX_FRAC_BITS};
use crate::error::{Error, Result, bail};
use crate::number::Format;
use crate::text::TomlFile;

/// The name of the profile that accepts [`FIXED_FLOAT_KEYS`].
const FIXED_FLOAT_PROFILE: &str = "fixed-float";
/// The fixed-float adder's alternative spellings of `block` and `frac_bits`.
const FIXED_FLOAT_KEYS: [&str; 2] = ["addends", "extra_bits"];
/// The keys that have no default.
const REQUIRED_KEYS: [Key; 4] = [Key::InFormat, Key::AccFormat, Key::Block, Key::FracBits];

/// A TOML table of keys and their values.
pub(super) type KeyTable = BTreeMap<String, Spanned<Value>>;

/// The unvalidated keys of a unit. [`Settings::build_unit`] validates them and adds the defaults.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The name of the profile or file that the settings start from.
    base: String,
    /// The keys that the user has set on top of the base, each with its latest value.
    overrides: BTreeMap<Key, Override>,
    /// The current value of each key that has been set.
    values: BTreeMap<Key, LocatedValue>,
}

/// An override as the user wrote it. For example, `addends=8` overrides [`Key::Block`].
#[derive(Clone, Debug)]
struct Override {
    key_name: String,
    text: String,
}

#[derive(Clone, Debug)]
struct LocatedValue {
    text: String,
    /// The file position or specification that set the value, for error messages.
    location: Option<String>,
}

impl LocatedValue {
    fn add_location(&self, error: Error) -> Error {
        match &self.location {
            Some(location) => error.with_context(location),
            None => error,
        }
    }
}

impl Settings {
    /// Sets every key of `table`, which is part of `file`.
    pub fn apply_table(&mut self, file: &TomlFile, table: &KeyTable) -> Result<()> {
        let mut seen_keys = BTreeSet::new();
        for (key_name, value) in table {
            let text = format_toml_value(value.get_ref());
            self.set_value_once(
                key_name,
                &text,
                &file.format_location(value),
                &mut seen_keys,
            )?;
        }
        Ok(())
    }

    /// Sets one key of a list or table, and adds it to `seen_keys`. It is an error if an earlier
    /// entry has set the same key under any spelling.
    pub(super) fn set_value_once(
        &mut self,
        key_name: &str,
        text: &str,
        location: &str,
        seen_keys: &mut BTreeSet<Key>,
    ) -> Result<()> {
        let key = self.apply_override(key_name, text, location)?;
        if !seen_keys.insert(key) {
            bail!(
                "{location}: `{key}` is given twice, the second time as `{}`",
                key_name.trim()
            );
        }
        Ok(())
    }

    /// Sets the key named `key_name`. Error messages about the value start with `location`.
    pub fn set_value(&mut self, key_name: &str, text: &str, location: &str) -> Result<()> {
        self.apply_override(key_name, text, location).map(drop)
    }

    /// Sets `key`, for a caller that adds its own location to every error.
    pub(crate) fn set_value_without_location(&mut self, key: Key, text: &str) {
        self.values.insert(
            key,
            LocatedValue {
                text: normalize_value(text),
                location: None,
            },
        );
    }

    /// Returns these settings with `key` set to `value`.
    pub fn with_value(mut self, key: Key, value: impl ToString) -> Self {
        let text = value.to_string();
        let location = Some(self.format_name());
        self.values.insert(
            key,
            LocatedValue {
                text: text.clone(),
                location,
            },
        );
        self.overrides.insert(
            key,
            Override {
                key_name: key.to_string(),
                text,
            },
        );
        self
    }

    /// Sets the key that `key_name` refers to, and returns that key.
    fn apply_override(&mut self, key_name: &str, text: &str, location: &str) -> Result<Key> {
        let key_name = key_name.trim().to_lowercase();
        let text = normalize_value(text);
        let add_location = |error: Error| error.with_context(location);
        let key = self.resolve_key(&key_name).map_err(add_location)?;
        let converted_text = convert_fixed_float_value(&key_name, &text)
            .map_err(|error| add_location(error.with_context(&key_name)))?;
        let value = LocatedValue {
            text: converted_text,
            location: Some(location.into()),
        };
        self.values.insert(key, value);
        self.overrides.insert(key, Override { key_name, text });
        Ok(key)
    }

    fn resolve_key(&self, key_name: &str) -> Result<Key> {
        let is_fixed_float = self.base == FIXED_FLOAT_PROFILE;
        match key_name {
            "addends" if is_fixed_float => Ok(Key::Block),
            "extra_bits" if is_fixed_float => Ok(Key::FracBits),
            _ => key_name.parse().map_err(|_| {
                let extra_names = FIXED_FLOAT_KEYS.iter().filter(|_| is_fixed_float);
                Error::from_unknown_name("key", key_name, Key::VARIANTS.iter().chain(extra_names))
            }),
        }
    }

    /// Returns whether `key` was set after the base profile or file.
    pub fn is_changed(&self, key: Key) -> bool {
        self.overrides.contains_key(&key)
    }

    /// Supplies placeholders for the required keys `block` and `frac_bits` if they are not set, for
    /// a design that is compared without the golden model. Only the formats and the lane count of
    /// such settings are meaningful.
    pub fn with_shape_only(mut self) -> Self {
        let build_value = |text: &str| LocatedValue {
            text: text.into(),
            location: Some(self.base.clone()),
        };
        let block = match self.values.get(&Key::Lanes) {
            Some(lanes) if parse_integer(&lanes.text, 1..=MAX_BLOCK).is_ok() => lanes.clone(),
            _ => build_value("1"),
        };
        self.values.entry(Key::Block).or_insert(block);
        self.values
            .entry(Key::FracBits)
            .or_insert(build_value("exact"));
        // The suffix prevents the name from matching that of a pinned error signature, which would
        // describe different arithmetic.
        self.base += " (shape only)";
        self
    }

    /// Returns the same values as a new base called `name`, with no overrides.
    pub(super) fn into_base(self, name: &str) -> Self {
        Self {
            base: name.into(),
            overrides: BTreeMap::new(),
            ..self
        }
    }

    /// Returns the name of the profile or file that the settings start from.
    pub fn get_base(&self) -> &str {
        &self.base
    }

    /// Returns `base:key=value,...`, with the overrides in alphabetical order.
    pub fn format_name(&self) -> String {
        if self.overrides.is_empty() {
            return self.base.clone();
        }
        let format_override = |entry: &Override| format!("{}={}", entry.key_name, entry.text);
        let overrides = self
            .overrides
            .values()
            .map(format_override)
            .sorted()
            .join(",");
        format!("{}:{overrides}", self.base)
    }

    /// Validates the keys, and returns the unit with defaults for the keys that are not set.
    pub fn build_unit(&self) -> Result<Unit> {
        let unit = self.parse_values()?;
        unit.validate_keys()
            .map_err(|error| error.with_context(self.format_name()))?;
        Ok(unit)
    }

    /// Parses each value. The caller must then call [`Unit::validate_keys`].
    pub(crate) fn parse_values(&self) -> Result<Unit> {
        if let Some(key) = REQUIRED_KEYS
            .iter()
            .find(|key| !self.values.contains_key(key))
        {
            bail!(
                "{}: the key `{key}` is missing; set it, or name a profile as `base`",
                self.base
            );
        }
        let mut unit = Unit::DEFAULT;
        for (&key, value) in &self.values {
            unit.set_value(key, &value.text)
                .map_err(|error| value.add_location(error.with_context(key)))?;
        }
        for (&key, value) in &self.values {
            if let Some(prerequisite) = get_prerequisite(key)
                && !unit.uses_key(key)
            {
                return Err(
                    value.add_location(Error::Input(format!("`{key}` needs {prerequisite}")))
                );
            }
        }
        Ok(unit)
    }
}

/// Returns the setting without which `key` may not be set.
fn get_prerequisite(key: Key) -> Option<&'static str> {
    match key {
        Key::Order | Key::ProductFormat | Key::NodeFormat => Some("structure=tree"),
        Key::ScaleBlock => Some("a scale_format"),
        Key::Group => Some("structure=grouped"),
        _ => None,
    }
}

/// Trims a value, converts it to lower case, and spells booleans as `yes` and `no`.
fn normalize_value(text: &str) -> String {
    match text.trim().to_lowercase().as_str() {
        "true" => "yes".into(),
        "false" => "no".into(),
        normalized => normalized.into(),
    }
}

/// Converts a value of `addends` to one of `block`, and a value of `extra_bits` to one of
/// `frac_bits`. Returns the value of any other key unchanged.
fn convert_fixed_float_value(key_name: &str, text: &str) -> Result<String> {
    const FP32_FRAC_BITS: u32 = Format::FP32.frac_bits;
    Ok(match key_name {
        // One of the addends is `c`.
        "addends" => (parse_integer(text, 2..=MAX_BLOCK + 1)? - 1).to_string(),
        "extra_bits" => {
            let extra_bits = parse_integer(text, 0..=MAX_FRAC_BITS - FP32_FRAC_BITS)?;
            (FP32_FRAC_BITS + extra_bits).to_string()
        }
        _ => text.into(),
    })
}

/// Returns a TOML value as it would be written after `key=`.
pub(super) fn format_toml_value(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}
