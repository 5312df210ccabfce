//! Selects the keys that a search changes, and the values that it tries for each.

use dotcheck_core::number::{Overflow, Round, Tininess};
use dotcheck_core::unit::{Key, KeyChange, Normalize, Structure, Unit};
use strum::{VariantArray, VariantNames};

/// The keys that affect results and whose value is one of a few names. `structure` comes first.
pub(crate) const ENUMERATED_KEYS: [Key; 11] = [
    Key::Structure,
    Key::AlignRound,
    Key::NormalizeProducts,
    Key::Sticky,
    Key::OutRound,
    Key::SignedZero,
    Key::IeeeZero,
    Key::StartsFromZero,
    Key::Overflow,
    Key::FlushInputs,
    Key::FlushOutputs,
];
/// The keys whose value is a number that a probe infers.
pub(crate) const NUMERIC_KEYS: [Key; 4] = [
    Key::Block,
    Key::FracBits,
    Key::MinAlignExp,
    Key::OutFracBits,
];

/// The keys that a search may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyScope {
    /// Every key that can affect a result or a flag.
    All,
    /// Every key except `block`, which an accumulator's ports determine.
    FixedBlock,
    /// The keys that affect the rounding error of finite, normal operands. A change may add or
    /// remove stochastic rounding.
    Precision,
    /// As `Precision`, for a software kernel. If it has no alignment window, its loop determines
    /// the additions, so `block`, `structure`, `order` and `frac_bits` are fixed.
    SoftwarePrecision,
}

impl KeyScope {
    /// Returns whether a search changes `key` of `unit`. A key that the unit does not use, or that
    /// configures an alignment window which the unit does not have, is never changed.
    pub(crate) fn is_key_searched(self, unit: &Unit, key: Key) -> bool {
        let can_affect_unit = match key {
            Key::FracBits => unit.has_fused_addition(),
            Key::AlignRound | Key::MinAlignExp | Key::NormalizeProducts | Key::Sticky => {
                unit.has_alignment_window()
            }
            _ => true,
        };
        let describes_additions = matches!(
            key,
            Key::Block | Key::Structure | Key::Order | Key::FracBits
        );
        let describes_rounding = matches!(
            key,
            Key::AlignRound
                | Key::NormalizeProducts
                | Key::Sticky
                | Key::OutRound
                | Key::OutFracBits
                | Key::RandomBits
                | Key::ProductFormat
                | Key::NodeFormat
        );
        let is_in_scope = match self {
            Self::All => true,
            Self::FixedBlock => key != Key::Block,
            Self::Precision => describes_rounding || describes_additions,
            Self::SoftwarePrecision => {
                describes_rounding || (describes_additions && unit.frac_bits.is_some())
            }
        };
        unit.uses_key(key) && can_affect_unit && is_in_scope
    }

    /// Returns whether a change may alter the layout of the random words that a unit reads for
    /// stochastic rounding.
    pub(crate) fn can_change_random_words(self) -> bool {
        matches!(self, Self::Precision | Self::SoftwarePrecision)
    }

    /// Returns each change of one key of `unit` that a search tries.
    pub(crate) fn list_single_changes(self, unit: &Unit) -> Vec<KeyChange> {
        let mut changes = Vec::new();
        for &key in <Key as VariantArray>::VARIANTS {
            if self.is_key_searched(unit, key) {
                let values = list_other_values(unit, key).into_iter();
                changes.extend(values.map(|value| KeyChange { key, value }));
            }
        }
        if self.can_change_random_words() && self.is_key_searched(unit, Key::RandomBits) {
            changes.extend((1..=8).map(|bit_count| KeyChange::new(Key::RandomBits, bit_count)));
        }
        changes
    }
}

pub(crate) fn format_values<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

/// Returns the integers within `max_distance` of `centre`, the nearest first, without `centre`.
fn list_nearby_integers(centre: i32, max_distance: i32) -> Vec<String> {
    format_values((1..=max_distance).flat_map(|distance| [centre - distance, centre + distance]))
}

/// Returns the values that a design might have for `key` instead of the value in `unit`, the most
/// likely first. The list may include the current value.
pub(crate) fn list_likely_values(unit: &Unit, key: Key) -> Vec<String> {
    match key {
        Key::InFormat
        | Key::BFormat
        | Key::AccFormat
        | Key::ScaleFormat
        | Key::ScaleBlock
        | Key::Lanes
        | Key::Operands
        | Key::RandomBits => Vec::new(),
        Key::Group => format_values([32, 16, 8, 4, 2, 1]),
        Key::Block => format_values((1..=unit.lanes.min(64)).rev()),
        Key::Structure => format_values(Structure::VARIANTS),
        Key::FracBits => {
            let current = unit.frac_bits.unwrap_or(unit.acc_format.frac_bits);
            [
                list_nearby_integers(current as i32, 16),
                vec!["exact".into()],
            ]
            .concat()
        }
        Key::AlignRound | Key::OutRound => format_values(<Round as VariantArray>::VARIANTS),
        Key::MinAlignExp => {
            let current = unit.min_align_exp.unwrap_or(unit.acc_format.get_emin());
            [vec!["none".into()], list_nearby_integers(current, 10)].concat()
        }
        Key::NormalizeProducts => format_values(Normalize::VARIANTS),
        Key::Order => format_values(["balanced", "strided", "sequential"]),
        Key::ProductFormat | Key::NodeFormat => {
            format_values(["exact", "fp32", "tf32", "bf16", "fp16"])
        }
        Key::OutFracBits => list_nearby_integers(unit.out_frac_bits as i32, 23),
        Key::Overflow => format_values(Overflow::VARIANTS),
        Key::Nan => format_values(["all_ones", "quiet", "any"]),
        Key::Tininess => format_values(Tininess::VARIANTS),
        Key::StartsFromZero if !unit.uses_key(key) => Vec::new(),
        Key::Sticky
        | Key::SignedZero
        | Key::IeeeZero
        | Key::StartsFromZero
        | Key::FlushInputs
        | Key::FlushOutputs
        | Key::InvalidBesideNan => format_values(["yes", "no"]),
    }
}

/// Returns the likely values of `key`, without the value that `unit` has.
pub(crate) fn list_other_values(unit: &Unit, key: Key) -> Vec<String> {
    let current_value = unit.format_value(key);
    let mut values = list_likely_values(unit, key);
    values.retain(|value| *value != current_value);
    values
}
