//! Determines which units the built-in C-model and RTL implement.

use super::definition::{Normalize, Structure, Unit};
use super::keys::Key;
use super::order::Order;
use crate::number::{Overflow, Round};

impl Unit {
    /// Returns the first setting that only the golden model implements, as `key=value`.
    pub fn find_golden_only_setting(&self) -> Option<String> {
        let is_ftz_tree = self.structure == Structure::FtzTree;
        let is_fma = self.is_ieee_fma();
        self.find_setting(|key| match key {
            Key::Structure => self.structure == Structure::Tree,
            Key::AlignRound => self.align_round == Round::Rto,
            Key::NormalizeProducts => self.normalize_products != Normalize::No,
            Key::Sticky => self.sticky,
            Key::Order => is_ftz_tree && self.order != Order::Balanced,
            Key::ProductFormat => is_ftz_tree && self.product_format != Some(self.acc_format),
            Key::NodeFormat => is_ftz_tree && self.node_format != self.acc_format,
            Key::OutRound => self.out_round == Round::Rto,
            Key::IeeeZero => self.ieee_zero != (is_ftz_tree || is_fma),
            Key::Overflow => self.overflow != Overflow::Infinity && !is_fma,
            Key::FlushInputs => self.flush_inputs != is_ftz_tree,
            Key::FlushOutputs => self.flush_outputs != is_ftz_tree,
            Key::Nan => self.get_nan_bits() != self.acc_format.encode_nan(),
            _ => false,
        })
    }

    /// Returns the first setting for which the built-in RTL has no parameter, as `key=value`.
    pub fn find_setting_without_rtl(&self) -> Option<String> {
        let key = if self.structure != Structure::Fused {
            Key::Structure
        } else if self.scale_format.is_some() {
            Key::ScaleFormat
        } else if self.b_format != self.in_format {
            Key::BFormat
        } else if self.ieee_zero {
            Key::IeeeZero
        } else {
            return self.find_golden_only_setting();
        };
        Some(self.format_setting(key))
    }

    fn find_setting(&self, is_match: impl Fn(Key) -> bool) -> Option<String> {
        let key = <Key as strum::VariantArray>::VARIANTS
            .iter()
            .find(|&&key| is_match(key))?;
        Some(self.format_setting(*key))
    }

    fn format_setting(&self, key: Key) -> String {
        format!("{key}={}", self.format_value(key))
    }
}
