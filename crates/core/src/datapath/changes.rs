//! Changes the keys of a unit without changing its number of lanes or of random words.

use crate::unit::{Key, KeyChange, Order, Unit};

impl Unit {
    /// Returns this unit with `key` set to `value`. See [`Unit::with_changes`].
    pub fn with_change(&self, key: Key, value: &str) -> Option<Self> {
        self.with_changes(&[KeyChange::new(key, value)])
    }

    /// Returns this unit with several keys changed, and with the same lane count. Returns `None`
    /// if the result is invalid or reads a different number of random words.
    ///
    /// If `changes` has both `block` and `order`, `block` must come first, because parsing `order`
    /// uses the block size.
    pub fn with_changes(&self, changes: &[KeyChange]) -> Option<Self> {
        let mut changed = self.clone();
        for change in changes {
            changed.set_value(change.key, &change.value).ok()?;
        }
        changed.lanes = self.lanes;
        if !changed.structure.is_tree() {
            changed.order = Order::Balanced;
            changed.product_format = Some(changed.acc_format);
            changed.node_format = changed.acc_format;
        }
        let is_order_stale = changed.block != self.block
            && matches!(changed.order, Order::Explicit(_))
            && changes.iter().all(|change| change.key != Key::Order);
        let is_compatible = !is_order_stale
            && changed.validate_keys().is_ok()
            && changed.count_random_words() == self.count_random_words();
        is_compatible.then_some(changed)
    }

    /// Returns the number of random words that one vector reads.
    pub(crate) fn count_random_words(&self) -> usize {
        // This condition avoids building the steps of a deterministic unit.
        if self.uses_key(Key::RandomBits) {
            self.blocks() * self.count_random_words_per_block()
        } else {
            0
        }
    }
}
