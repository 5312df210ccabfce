//! Exact operations on the processor's own `f64` values.

/// Returns `2^exponent`. The exponent must be that of a normal `f64`, from -1022 to 1023.
#[inline(always)]
pub fn compute_power_of_two(exponent: i32) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// A rounded sum and its rounding error. Together they equal the exact sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TwoSum {
    /// The sum, rounded to nearest.
    pub sum: f64,
    /// The exact sum minus `sum`. It is NaN if `sum` is not finite.
    pub error: f64,
}

/// Adds two values with Knuth's TwoSum algorithm, which is branch-free.
#[inline(always)]
pub fn compute_two_sum(left: f64, right: f64) -> TwoSum {
    let sum = left + right;
    let right_part = sum - left;
    TwoSum {
        sum,
        error: (left - (sum - right_part)) + (right - right_part),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sum_recovers_error_in_either_operand_order() {
        let expected = TwoSum {
            sum: 1.0,
            error: 1e-30,
        };
        assert_eq!(compute_two_sum(1.0, 1e-30), expected);
        assert_eq!(compute_two_sum(1e-30, 1.0), expected);
    }

    #[test]
    fn power_of_two_covers_normal_range() {
        assert_eq!(compute_power_of_two(-1022), f64::MIN_POSITIVE);
        assert_eq!(compute_power_of_two(3), 8.0);
        assert_eq!(compute_power_of_two(1023) * (2.0 - f64::EPSILON), f64::MAX);
    }
}
