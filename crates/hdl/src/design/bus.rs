//! Buses, which name the port bits that carry a role such as `a` or `in_valid`, and ties, which
//! drive port bits with constants.

/// The text in an entry of `Bus::slices` that is replaced by the index of each item.
pub(super) const LANE_PLACEHOLDER: &str = "{lane}";

/// The bits of a design's ports that carry a sequence of items of equal width, such as lanes.
#[derive(Clone, Debug, Default)]
pub struct Bus {
    /// Ports or selections from them, concatenated from the low bits upwards. A slice with `{lane}`
    /// is repeated for each item, and a slice with a leading `!` is inverted.
    pub slices: Vec<String>,
    /// The index of the bit at which the first item starts.
    pub offset: usize,
    /// The distance in bits from one item to the next. If it is set, the bits between the items
    /// belong to other roles.
    pub stride: Option<usize>,
    /// Whether item 0 is in the highest bits.
    pub is_reversed: bool,
    /// The value of the bits that belong to no item and no other role, if the bench file gives one.
    pub fill: Option<bool>,
    /// The source location of the bus in its bench file, for error messages.
    pub location: String,
}

impl Bus {
    /// Creates a bus of one `slice`, with its items packed from bit 0.
    pub fn from_slice(slice: &str, location: &str) -> Self {
        Self {
            slices: vec![slice.into()],
            location: location.into(),
            ..Self::default()
        }
    }

    /// Returns whether the bus has an offset or a stride, so that other roles can use the remaining
    /// bits of its ports.
    pub(super) fn is_shared(&self) -> bool {
        self.offset > 0 || self.stride.is_some()
    }

    /// Formats the slices for an error message.
    pub(super) fn format_slices(&self) -> String {
        self.slices.join(", ")
    }
}

/// The constant that a [`Tie`] drives.
#[derive(Clone, Debug)]
pub enum TieValue {
    /// An integer, in two's complement if it is negative.
    Number(i128),
    /// A value with every bit set.
    Ones,
    /// Any constant SystemVerilog expression.
    Expression(String),
}

/// An input that is driven by a constant.
#[derive(Clone, Debug)]
pub struct Tie {
    /// The bits that are driven.
    pub bus: Bus,
    /// Either one value for all modes, or one value for each mode.
    pub values: Vec<TieValue>,
}
