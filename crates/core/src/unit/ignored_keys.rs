//! Finds the keys that cannot affect a unit's results, given its other keys.

use strum::VariantArray;

use super::definition::{Operands, Unit};
use super::keys::Key;
use crate::number::Round;

/// A key that differs from its default but has no effect on a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IgnoredKey {
    /// The key that has no effect.
    pub key: Key,
    /// The reason why no value of the key changes the results or flags.
    pub reason: &'static str,
}

impl Unit {
    /// Returns the reason why no value of `key` changes this unit's results or flags, or `None` if
    /// some value may change them.
    pub fn explain_no_effect(&self, key: Key) -> Option<&'static str> {
        let rounds_products = self.structure.is_tree() && self.product_format.is_some();
        let has_nan = self.acc_format.is_nan(self.acc_format.encode_nan());
        let has_infinite_inputs = self.in_format.has_infinity() || self.b_format.has_infinity();
        match key {
            Key::FracBits
            | Key::AlignRound
            | Key::MinAlignExp
            | Key::NormalizeProducts
            | Key::Sticky
                if !self.has_fused_addition() =>
            {
                Some("the tree has no fused node, such as [0+1+2], so no term is aligned")
            }
            Key::AlignRound | Key::MinAlignExp | Key::NormalizeProducts | Key::Sticky
                if !self.has_alignment_window() =>
            {
                Some("alignment loses no bits under frac_bits=exact")
            }
            Key::NormalizeProducts if rounds_products => {
                Some("rounding to product_format already normalises each product")
            }
            Key::NodeFormat if !self.has_inner_sum() => Some("the tree has no inner sum"),
            Key::RandomBits if !self.depends_on_random_bit_count() => {
                Some("no rounding uses sr_a, sr_b or sr_c")
            }
            Key::SignedZero | Key::IeeeZero | Key::StartsFromZero
                if !self.acc_format.has_negative_zero() =>
            {
                Some("acc_format has no -0")
            }
            Key::StartsFromZero if self.operands != Operands::Ab => {
                Some("the sum starts from c unless operands=ab")
            }
            Key::StartsFromZero if !self.ieee_zero => {
                Some("an exact zero is always +0 under ieee_zero=no")
            }
            Key::Nan if !has_nan => Some("acc_format has no NaN"),
            Key::InvalidBesideNan if !has_infinite_inputs => Some("a and b have no infinity"),
            _ => None,
        }
    }

    /// Returns each key that differs from its default but has no effect, with the reason.
    pub fn list_ignored_keys(&self) -> Vec<IgnoredKey> {
        let default = Self {
            product_format: Some(self.acc_format),
            node_format: self.acc_format,
            ..Self::DEFAULT
        };
        let changed_keys = Key::VARIANTS
            .iter()
            .filter(|&&key| self.format_value(key) != default.format_value(key));
        changed_keys
            .filter_map(|&key| {
                let reason = self.explain_no_effect(key)?;
                Some(IgnoredKey { key, reason })
            })
            .collect()
    }

    /// Returns whether a block has an addition before its last one.
    fn has_inner_sum(&self) -> bool {
        self.build_tree().is_some_and(|root| {
            root.get_terms()
                .iter()
                .any(|term| !term.get_terms().is_empty())
        })
    }

    /// Returns whether `random_bits` affects a rounding. It does not affect `sr_equal`, which reads
    /// only the lowest random bit.
    fn depends_on_random_bit_count(&self) -> bool {
        // A proportional mode rounds up with a probability proportional to the dropped fraction.
        let is_proportional = |mode: Round| mode.is_stochastic() && mode != Round::SrEqual;
        is_proportional(self.out_round)
            || (self.has_alignment_window() && is_proportional(self.align_round))
    }
}
