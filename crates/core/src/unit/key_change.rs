//! Defines [`KeyChange`], which is a new value for one key of a unit.

use std::fmt;

use super::definition::Unit;
use super::keys::Key;

/// A new value for one key of a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyChange {
    /// The key that changes.
    pub key: Key,
    /// The new value, spelled as in a unit file.
    pub value: String,
}

impl KeyChange {
    /// Creates the change that sets `key` to `value`.
    pub fn new(key: Key, value: impl ToString) -> Self {
        Self {
            key,
            value: value.to_string(),
        }
    }

    /// Creates the change that sets `key` to the value that it has in `unit`.
    pub fn from_unit(key: Key, unit: &Unit) -> Self {
        Self {
            key,
            value: unit.format_value(key),
        }
    }
}

impl fmt::Display for KeyChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.key, self.value)
    }
}
