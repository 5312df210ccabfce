//! Derives the expected IEEE 754 flags of an operation from `rustc_apfloat`, for tests.
//!
//! apfloat's status differs from IEEE 754 in two known cases:
//!
//! 1. It raises no overflow where the rounding mode gives the largest finite number.
//! 2. It raises no underflow for a result that rounds up to the smallest normal number, although the
//!    value may still be tiny when it is rounded with an unbounded exponent.
//!
//! This module detects both cases by halving (case 1) or doubling (case 2) the unrounded value,
//! which moves it away from the limit of the range, and rounding it again.

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, FloatConvert, Round as ApfloatRound, Status, StatusAnd};

use super::encode::Flags;
use super::round::Round;

/// The IEEE 754 rounding modes, each with its equivalent in apfloat.
pub(crate) const IEEE_MODES: [(Round, ApfloatRound); 5] = [
    (Round::Rne, ApfloatRound::NearestTiesToEven),
    (Round::Rna, ApfloatRound::NearestTiesToAway),
    (Round::Rtz, ApfloatRound::TowardZero),
    (Round::Rup, ApfloatRound::TowardPositive),
    (Round::Rdn, ApfloatRound::TowardNegative),
];

/// Returns the flags of `result`, which apfloat rounded in `mode`, with tininess detected after
/// rounding. `unrounded` is the exact value, or that value rounded to odd.
pub(crate) fn get_expected_flags<T: Float>(
    result: StatusAnd<T>,
    unrounded: Quad,
    mode: ApfloatRound,
) -> Flags
where
    Quad: FloatConvert<T>,
{
    let round_scaled = |exponent| {
        let rounded: T = unrounded.scalbn(exponent).convert_r(mode, &mut false).value;
        rounded.abs()
    };
    let magnitude = result.value.abs();
    let is_inexact = result.status.contains(Status::INEXACT);
    let has_unreported_overflow =
        magnitude == T::largest() && round_scaled(-1) > T::largest().scalbn(-1);
    let has_unreported_underflow = is_inexact
        && magnitude == T::smallest_normalized()
        && round_scaled(1) < T::smallest_normalized().scalbn(1);
    Flags::INEXACT.keep_if(is_inexact)
        | Flags::UNDERFLOW
            .keep_if(result.status.contains(Status::UNDERFLOW) || has_unreported_underflow)
        | Flags::OVERFLOW
            .keep_if(result.status.contains(Status::OVERFLOW) || has_unreported_overflow)
        | Flags::DIVIDE_BY_ZERO.keep_if(result.status.contains(Status::DIV_BY_ZERO))
        | Flags::INVALID.keep_if(result.status.contains(Status::INVALID_OP))
}
