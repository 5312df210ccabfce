//! Tabulates the error of rounding away uniformly distributed bits, by enumerating their values.
//!
//! The rounding modes are deliberately defined again here, because theory is an independent check on
//! the golden model.

use crate::number::Round;

/// Larger numbers of dropped bits are clamped to this, which changes no moment by more than 0.02%.
const MAX_DROPPED_BITS: i32 = 14;
/// Larger values of `random_bits` are clamped to this, which changes no moment by more than 0.02%.
const MAX_RANDOM_BITS: u32 = 11;

/// The uncentred moments of a rounding error, in ULPs of the result.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UlpMoments {
    /// The mean error over numbers of both signs. It is nonzero only when rounding up or down.
    pub mean: f64,
    /// The mean change of the magnitude, which is negative for a bias toward zero.
    pub magnitude_bias: f64,
    /// The mean of the squared error.
    pub second: f64,
    /// The mean of the fourth power of the error.
    pub fourth: f64,
}

/// The error moments of one rounding mode, indexed by the number of dropped bits.
pub(super) struct RoundingTable(Vec<UlpMoments>);

/// Returns the probability that a magnitude is rounded away from zero if the dropped bits are
/// `fraction` of a ULP. The truncated magnitude is odd or even with equal probability.
fn get_increment_probability(
    mode: Round,
    random_bits: u32,
    fraction: f64,
    is_negative: bool,
) -> f64 {
    let random_value_count = f64::from(1 << random_bits.min(MAX_RANDOM_BITS));
    match mode {
        Round::Rtz => 0.0,
        Round::Rne if fraction == 0.5 => 0.5,
        Round::Rne | Round::Rna => f64::from(fraction >= 0.5),
        Round::Rdn => f64::from(is_negative),
        Round::Rup => f64::from(!is_negative),
        Round::Rto | Round::SrEqual => 0.5,
        Round::SrA => (fraction * random_value_count).floor() / random_value_count,
        Round::SrB => (fraction * random_value_count + 0.5).floor() / random_value_count,
        Round::SrC => (fraction * random_value_count).round_ties_even() / random_value_count,
    }
}

/// Averages the error over both signs and all values of `dropped_bit_count` bits.
fn enumerate_errors(mode: Round, random_bits: u32, dropped_bit_count: i32) -> UlpMoments {
    let step = 0.5f64.powi(dropped_bit_count);
    let direction = f64::from(mode == Round::Rup) - f64::from(mode == Round::Rdn);
    let mut moments = UlpMoments {
        mean: direction * (1.0 - step) / 2.0,
        ..UlpMoments::default()
    };
    for dropped_value in 1..1 << dropped_bit_count {
        let fraction = f64::from(dropped_value) * step;
        for is_negative in [false, true] {
            let increment = get_increment_probability(mode, random_bits, fraction, is_negative);
            for (error, probability) in [(1.0 - fraction, increment), (-fraction, 1.0 - increment)]
            {
                let weight = probability * step / 2.0;
                moments.magnitude_bias += weight * error;
                moments.second += weight * error * error;
                moments.fourth += weight * (error * error) * (error * error);
            }
        }
    }
    moments
}

impl RoundingTable {
    pub fn new(mode: Round, random_bits: u32) -> Self {
        let bit_counts = 0..=MAX_DROPPED_BITS;
        Self(
            bit_counts
                .map(|bit_count| enumerate_errors(mode, random_bits, bit_count))
                .collect(),
        )
    }

    /// Returns the moments for `dropped_bit_count` bits. They are zero unless the count is positive.
    pub fn get_moments(&self, dropped_bit_count: i32) -> UlpMoments {
        self.0[dropped_bit_count.clamp(0, MAX_DROPPED_BITS) as usize]
    }

    /// Returns the moments for rounding a real number, which drops infinitely many bits.
    pub fn get_real_moments(&self) -> UlpMoments {
        self.get_moments(MAX_DROPPED_BITS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_close(actual: f64, expected: f64) {
        assert!(
            (actual - expected).abs() < 1e-12,
            "expected {expected}, got {actual}"
        );
    }

    #[test]
    fn enumerated_moments_match_closed_forms() {
        let nearest_table = RoundingTable::new(Round::Rne, 1);
        let truncation_table = RoundingTable::new(Round::Rtz, 1);
        for bit_count in 1..=8 {
            let step = 0.5f64.powi(bit_count);
            let nearest = nearest_table.get_moments(bit_count);
            assert_close(nearest.second, (1.0 + 2.0 * step * step) / 12.0);
            assert_close(
                nearest.fourth,
                1.0 / 80.0 + step * step / 12.0 - step.powi(4) / 30.0,
            );
            let truncation = truncation_table.get_moments(bit_count);
            assert_close(truncation.magnitude_bias, -(1.0 - step) / 2.0);
            assert_close(truncation.second, (1.0 - step) * (2.0 - step) / 6.0);
        }
        for (mode, bias) in [(Round::SrA, -7.0), (Round::SrB, 1.0), (Round::SrC, 0.0)] {
            assert_close(
                RoundingTable::new(mode, 2).get_moments(5).magnitude_bias,
                bias / 64.0,
            );
        }
    }
}
