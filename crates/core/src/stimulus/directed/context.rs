//! The state that the directed generators share between the vectors of one unit.

use crate::batch::Layout;
use crate::number::Format;
use crate::stimulus::crosses::CrossCursor;
use crate::unit::{Operands, Unit};

/// The lanes to which the terms of a vector are assigned.
#[derive(Clone, Copy)]
pub(super) enum LaneScope {
    /// The lanes of a single block.
    OneBlock,
    AllBlocks,
}

/// The precomputed properties of a unit, and the state that persists from vector to vector.
pub(in crate::stimulus) struct GeneratorContext<'a> {
    pub(super) unit: &'a Unit,
    pub(super) layout: &'a Layout,
    /// Whether the unit has no multipliers, so that every b is 1.0.
    pub(super) is_adder: bool,
    /// The formats of a product's first and second factor. If a and b have different formats, the
    /// order can change from vector to vector.
    pub(super) factor_formats: [Format; 2],
    /// The exponent that the current vector's block scales add to its products.
    pub(super) scale_exponent: i32,
    /// The smallest exponent of a product of normal factors, including `scale_exponent`.
    pub(super) min_product_exponent: i32,
    /// The largest exponent of a product, including `scale_exponent`.
    pub(super) max_product_exponent: i32,
    /// How many bits below the largest term can affect the result.
    pub(super) window_bits: i32,
    /// The source of operands for the `crosses` generator. It is `None` for every other generator.
    pub cross_cursor: Option<CrossCursor<'a>>,
    /// A permutation of the lanes for each [`LaneScope`]. It is shuffled incrementally, as each lane
    /// is assigned.
    pub(super) lane_orders: [Vec<usize>; 2],
}

impl<'a> GeneratorContext<'a> {
    pub fn new(unit: &'a Unit, layout: &'a Layout) -> Self {
        let is_adder = unit.operands == Operands::Ac;
        let product_bits = unit.in_format.frac_bits + unit.b_format.frac_bits;
        let exact_window_bits = unit.acc_format.frac_bits + product_bits + 3;
        let b_emin = if is_adder {
            0
        } else {
            unit.b_format.get_emin()
        };
        let b_emax = if is_adder {
            0
        } else {
            unit.b_format.get_emax()
        };
        Self {
            unit,
            layout,
            is_adder,
            factor_formats: [unit.in_format, unit.b_format],
            scale_exponent: 0,
            min_product_exponent: unit.in_format.get_emin() + b_emin,
            max_product_exponent: unit.in_format.get_emax() + b_emax,
            window_bits: unit.frac_bits.unwrap_or(exact_window_bits) as i32,
            cross_cursor: None,
            lane_orders: [
                (0..unit.block.min(unit.lanes)).collect(),
                (0..unit.lanes).collect(),
            ],
        }
    }

    /// Sets `scale_exponent`, and moves the range of the products' exponents with it.
    pub(super) fn set_scale_exponent(&mut self, scale_exponent: i32) {
        let change = scale_exponent - self.scale_exponent;
        self.scale_exponent = scale_exponent;
        self.min_product_exponent += change;
        self.max_product_exponent += change;
    }
}
