//! The roles that a bench file can assign to the ports of a design.

use dotcheck_core::number::Flags;
use strum::{Display, EnumString, VariantNames};

/// The function of a port in the bench. The names are the keys of `[rtl.ports]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// The first factor of each product.
    A,
    /// The second factor of each product.
    B,
    /// The addend.
    C,
    /// The result.
    D,
    /// The block scales of a.
    AScale,
    /// The block scales of b.
    BScale,
    /// The random bits of stochastic rounding.
    Random,
    /// An input that is high while the operands are valid.
    InValid,
    /// An output that is high while the design can accept operands.
    InReady,
    /// An output that is high while the result is valid.
    OutValid,
    /// An input that is high while the bench can accept a result.
    OutReady,
    /// An input that stalls the entire design while it is low.
    Enable,
    /// An input that discards all vectors in flight.
    Flush,
    /// An input that marks the first beat of an accumulator's sum.
    Clear,
    /// An input that marks the last beat of an accumulator's sum.
    Last,
    /// The tag that is sent with the operands.
    TagIn,
    /// The tag that the design returns with the result.
    TagOut,
    /// All five exception flags, in RISC-V's order.
    Flags,
    /// The invalid operation flag.
    Invalid,
    /// The overflow flag.
    Overflow,
    /// The underflow flag.
    Underflow,
    /// The inexact flag.
    Inexact,
}

impl Role {
    /// The roles that output exception flags, each with the flags that it carries.
    pub const FLAGS: [(Self, Flags); 5] = [
        (Self::Flags, Flags::all()),
        (Self::Invalid, Flags::INVALID),
        (Self::Overflow, Flags::OVERFLOW),
        (Self::Underflow, Flags::UNDERFLOW),
        (Self::Inexact, Flags::INEXACT),
    ];
}
