//! Defines [`Unit`] and the enumerations of its fields.

use strum::{Display, EnumString, VariantNames};

use super::order::{Node, Order};
use super::scale::Scale;
use crate::number::{Encoder, Format, Overflow, Round, Rounder, Tininess};

/// The arithmetic of `d = c + a[0]*b[0] + ... + a[lanes-1]*b[lanes-1]`, including every rounding.
///
/// Each field holds the [`Key`](super::Key) of the same name. Create a unit by parsing its
/// specification or with [`Settings`](super::Settings); both validate the keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`Key` documents each field")]
pub struct Unit {
    pub in_format: Format,
    pub b_format: Format,
    pub acc_format: Format,
    pub block: usize,
    pub lanes: usize,
    pub operands: Operands,
    pub scale_format: Option<Scale>,
    pub scale_block: usize,
    pub structure: Structure,
    pub group: usize,
    /// `None` stands for `frac_bits=exact`.
    pub frac_bits: Option<u32>,
    pub align_round: Round,
    pub min_align_exp: Option<i32>,
    pub normalize_products: Normalize,
    pub sticky: bool,
    pub order: Order,
    /// `None` stands for `product_format=exact`.
    pub product_format: Option<Format>,
    pub node_format: Format,
    pub out_round: Round,
    pub out_frac_bits: u32,
    pub random_bits: u32,
    pub signed_zero: bool,
    pub ieee_zero: bool,
    pub starts_from_zero: bool,
    pub overflow: Overflow,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
    pub nan: Nan,
    pub tininess: Tininess,
    pub invalid_beside_nan: bool,
}

/// The structure of the datapath of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Structure {
    /// The products and `c` are aligned, added exactly and rounded once.
    Fused,
    /// Every product and every addition is rounded, in the unit's [`Order`].
    Tree,
    /// The inputs are converted to fp16 and added in two fused passes. An IEEE 754 addition then
    /// adds `c`.
    ViaFp16,
    /// The products are aligned and added first. A second addition, which rounds down, adds `c`.
    LateC,
    /// Like `LateC`, but the even and the odd products are added separately.
    LateCEvenOdd,
    /// A `Tree` that flushes subnormals, and that replaces a subnormal or zero input with +0.
    FtzTree,
    /// Each group of products is added exactly and scaled. For alignment, the exponent of a group's
    /// sum is the sum of the exponents of its two scales.
    Grouped,
}

impl Structure {
    /// Returns whether every addition is rounded, in the unit's [`Order`].
    pub fn is_tree(self) -> bool {
        matches!(self, Self::Tree | Self::FtzTree)
    }

    /// Returns whether `c` is added to the unrounded sum of the products.
    pub fn adds_c_late(self) -> bool {
        matches!(self, Self::LateC | Self::LateCEvenOdd)
    }
}

/// The operands that are inputs of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Operands {
    /// `a`, `b` and `c` are all inputs.
    Abc,
    /// The unit has no `c`, and its vectors store +0 for it. See [`Unit::get_initial_sum`].
    Ab,
    /// Every `b` is 1.0, so the unit is an adder.
    Ac,
}

/// Selects the exponent that a product has in alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Normalize {
    /// The sum of the factors' exponents.
    No,
    /// The sum of the factors' exponents, plus one if the product of the significands is 2 or more.
    Carry,
    /// The exponent of the product's leading one.
    Yes,
}

/// The NaN encoding that a unit returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nan {
    /// The encoding of [`Format::encode_nan`].
    AllOnes,
    /// The encoding of [`Format::encode_quiet_nan`].
    Quiet,
    /// The given encoding.
    Pattern(u64),
    /// The encoding is unspecified, so every NaN is correct.
    Any,
}

impl Unit {
    /// The default value of every key.
    pub(super) const DEFAULT: Self = Self {
        in_format: Format::FP32,
        b_format: Format::FP32,
        acc_format: Format::FP32,
        block: 1,
        lanes: 1,
        operands: Operands::Abc,
        scale_format: None,
        scale_block: 32,
        structure: Structure::Fused,
        group: 16,
        frac_bits: None,
        align_round: Round::Rtz,
        min_align_exp: None,
        normalize_products: Normalize::No,
        sticky: false,
        order: Order::Balanced,
        product_format: Some(Format::FP32),
        node_format: Format::FP32,
        out_round: Round::Rne,
        out_frac_bits: 23,
        random_bits: 8,
        signed_zero: false,
        ieee_zero: false,
        starts_from_zero: false,
        overflow: Overflow::Infinity,
        flush_inputs: false,
        flush_outputs: false,
        nan: Nan::AllOnes,
        tininess: Tininess::After,
        invalid_beside_nan: true,
    };

    /// Returns the number of blocks in a vector. The last block is padded with +0.
    pub fn blocks(&self) -> usize {
        self.lanes.div_ceil(self.block)
    }

    /// Returns the number of block scales of a, which equals that of b.
    pub fn get_scale_count(&self) -> usize {
        self.scale_format
            .map_or(0, |_| self.lanes.div_ceil(self.scale_block))
    }

    /// Returns the encoder that rounds the result of a block.
    pub fn get_encoder(&self) -> Encoder {
        Encoder {
            format: self.acc_format,
            rounder: Rounder {
                mode: self.out_round,
                random_bits: self.random_bits,
            },
            kept_bits: self.out_frac_bits,
            overflow: self.overflow,
            flush_subnormals: self.flush_outputs,
            signed_zero: self.signed_zero,
            tininess: self.tininess,
        }
    }

    /// Returns the encoding of the zero that a sum without `c` starts from.
    ///
    /// Omitting `c` is equivalent to adding the identity of IEEE 754 addition. That is -0, except
    /// when rounding toward minus infinity, where +0 + -0 is -0 and the identity is +0.
    pub fn get_initial_sum(&self) -> u64 {
        let omits_c = self.operands == Operands::Ab && self.ieee_zero && !self.starts_from_zero;
        // `via_fp16` adds `c` with rounding to nearest even, regardless of `out_round`.
        let rounds_down = self.out_round == Round::Rdn && self.structure != Structure::ViaFp16;
        self.acc_format.pack_fields(omits_c && !rounds_down, 0)
    }

    /// Returns this unit with `lanes` products in each vector.
    #[must_use]
    pub fn with_lanes(&self, lanes: usize) -> Self {
        Self {
            lanes,
            ..self.clone()
        }
    }

    /// Returns this unit with a different set of operands.
    #[must_use]
    pub fn with_operands(&self, operands: Operands) -> Self {
        Self {
            operands,
            ..self.clone()
        }
    }

    /// Ties the inputs that `operands` does not include to constants: `c` to +0, or `b` to 1.0.
    /// Unlike an omitted `c`, a `c` that is tied to +0 is still added.
    pub fn restrict_operands(&mut self, operands: Operands) {
        self.starts_from_zero |= self.operands != Operands::Ab && operands == Operands::Ab;
        self.operands = operands;
    }

    /// Returns the NaN encoding that the golden model produces.
    pub fn get_nan_bits(&self) -> u64 {
        match self.nan {
            Nan::AllOnes | Nan::Any => self.acc_format.encode_nan(),
            Nan::Quiet => self.acc_format.encode_quiet_nan(),
            Nan::Pattern(bits) => bits,
        }
    }

    /// Returns whether two results match. Under `nan=any`, all NaNs match each other.
    pub fn is_same_result(&self, left: u64, right: u64) -> bool {
        left == right
            || (self.nan == Nan::Any
                && self.acc_format.is_nan(left)
                && self.acc_format.is_nan(right))
    }

    /// Returns the adder tree of one block, or `None` if the structure is not a tree.
    pub fn build_tree(&self) -> Option<Node> {
        self.structure
            .is_tree()
            .then(|| self.order.build_tree(self.block))
    }

    /// Returns whether the datapath has a fused addition, to which `frac_bits` applies.
    pub fn has_fused_addition(&self) -> bool {
        !self.structure.is_tree()
            || matches!(&self.order, Order::Explicit(root) if root.count_fused_nodes() > 0)
    }

    /// Returns whether some addition aligns its terms to a window of limited width.
    pub fn has_alignment_window(&self) -> bool {
        self.frac_bits.is_some() && self.has_fused_addition()
    }

    /// Returns whether the unit is a chain of IEEE 754 fused multiply-adds that round to nearest
    /// even.
    pub fn is_ieee_fma(&self) -> bool {
        self.structure == Structure::Fused
            && self.block == 1
            && self.frac_bits.is_none()
            && self.out_round == Round::Rne
            && self.out_frac_bits == self.acc_format.frac_bits
            && self.signed_zero
            && self.ieee_zero
            && self.overflow != Overflow::Saturate
    }
}
