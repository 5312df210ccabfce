//! The integer types that the evaluator is generic over.

use crate::number::Word;

/// The integer types of one instance of the evaluator.
pub(super) trait WordTypes: 'static {
    /// Holds the encoding (bit pattern) of a number.
    type Code: Word;
    /// Holds the significand of a term, which is one addend of a sum, such as a product or c.
    type Term: Word;
    /// Holds a sum in two's complement.
    type Sum: Word;
    /// Whether processors have SIMD instructions for these types.
    const IS_VECTORISED: bool = Self::Sum::BITS <= 64;

    /// Zero-extends a term to the width of a sum.
    fn widen_term(term: Self::Term) -> Self::Sum;
    /// Truncates a sum to the width of a term.
    fn narrow_sum(sum: Self::Sum) -> Self::Term;
}
