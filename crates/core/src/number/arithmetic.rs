//! Scalar arithmetic in any floating-point or fixed-point format.

use super::encode::{Encoder, Rounded};
use super::exact::ExactSum;
use super::format::{Format, Unpacked};
use super::number_format::NumberFormat;
use super::round::{Round, Rounder};

/// Correctly rounded scalar operations. Operands and results are `f64`, which holds the values of
/// every [`NumberFormat`].
///
/// ```
/// # use dotcheck_core as dotcheck;
/// use dotcheck::number::{Arithmetic, Round};
///
/// let mut fp16 = Arithmetic::new("fp16".parse()?, Round::Rne);
/// assert_eq!(fp16.add(2048.0, 1.0), 2048.0);
/// let mut fixed = Arithmetic::new("s3.4".parse()?, Round::Rdn);
/// assert_eq!(fixed.div(-1.0, 3.0), -0.375);
/// # Ok::<(), dotcheck::Error>(())
/// ```
pub struct Arithmetic {
    encoder: Encoder,
    random: Option<Box<dyn FnMut() -> u32>>,
    sum: ExactSum,
}

impl Arithmetic {
    /// Creates operations that round as in IEEE 754. A stochastic mode also needs
    /// [`Arithmetic::with_random`].
    pub fn new(format: NumberFormat, rounder: impl Into<Rounder>) -> Self {
        Self {
            encoder: Encoder::new(format.to_float_format(), rounder),
            random: None,
            sum: ExactSum::default(),
        }
    }

    /// Sets the generator that supplies one word for each stochastic rounding.
    pub fn with_random(self, random: impl FnMut() -> u32 + 'static) -> Self {
        Self {
            random: Some(Box::new(random)),
            ..self
        }
    }

    /// Rounds `value` to the format.
    pub fn round(&mut self, value: f64) -> f64 {
        let random = self.draw_random_word();
        self.decode_result(self.encoder.encode_f64(value, random))
    }

    /// Returns `a + b`, rounded.
    pub fn add(&mut self, a: f64, b: f64) -> f64 {
        let sum = a + b;
        if sum == 0.0 && self.encoder.rounder.mode == Round::Rdn {
            // Rounding down gives -0 for a zero sum, unless both operands are +0.
            self.round(-(-a - b))
        } else if (sum - a == b && sum - b == a) || !a.is_finite() || !b.is_finite() {
            // `sum` is exact, or an operand is not finite.
            self.round(sum)
        } else {
            self.round_exact_fma(a, 1.0, b)
        }
    }

    /// Returns `a - b`, rounded.
    pub fn sub(&mut self, a: f64, b: f64) -> f64 {
        self.add(a, -b)
    }

    /// Returns `a * b`, rounded.
    pub fn mul(&mut self, a: f64, b: f64) -> f64 {
        match multiply_exactly(a, b) {
            Some(product) => self.round(product),
            None => self.round_exact_fma(a, b, 0.0),
        }
    }

    /// Returns `a * b + c`, rounded once.
    pub fn mul_add(&mut self, a: f64, b: f64, c: f64) -> f64 {
        match multiply_exactly(a, b) {
            Some(product) => self.add(product, c),
            None => self.round_exact_fma(a, b, c),
        }
    }

    /// Returns `a / b`, rounded.
    pub fn div(&mut self, a: f64, b: f64) -> f64 {
        if is_zero_or_special(a) || is_zero_or_special(b) {
            return self.round(a / b);
        }
        let dividend = unpack_normalized(a);
        let divisor = unpack_normalized(b);
        // Long division gives two digits of 60 bits. These 120 bits exceed the precision of any
        // format plus the random bits of a stochastic rounding.
        let high_numerator = dividend.significand << 60;
        let low_numerator = (high_numerator % divisor.significand) << 60;
        let sticky_bit = u128::from(!low_numerator.is_multiple_of(divisor.significand));
        let high_digit = high_numerator / divisor.significand;
        let low_digit = low_numerator / divisor.significand;
        let quotient = high_digit << 60 | low_digit | sticky_bit;
        let scale = dividend.exponent - divisor.exponent - 120;
        let negative = dividend.negative != divisor.negative;
        let random = self.draw_random_word();
        self.decode_result(
            self.encoder
                .encode_scaled(negative, quotient, scale, random),
        )
    }

    fn round_exact_fma(&mut self, a: f64, b: f64, c: f64) -> f64 {
        self.sum.clear();
        self.sum
            .add_product(Format::FP64, a.to_bits(), Format::FP64, b.to_bits());
        self.sum.add(Format::FP64, c.to_bits());
        let random = self.draw_random_word();
        let rounded = self.sum.round_to_format(&self.encoder, random);
        let is_negative_zero =
            rounded == Rounded::default() && self.encoder.rounder.mode == Round::Rdn;
        if is_negative_zero {
            self.round(-0.0)
        } else {
            self.decode_result(rounded)
        }
    }

    fn draw_random_word(&mut self) -> u32 {
        if !self.encoder.rounder.mode.is_stochastic() {
            return 0;
        }
        self.random
            .as_mut()
            .expect("a stochastic mode needs `with_random`")()
    }

    fn decode_result(&self, rounded: Rounded) -> f64 {
        self.encoder.format.to_f64(rounded.bits)
    }
}

/// Unpacks a finite nonzero value, and normalises its significand to 53 bits even if it is
/// subnormal.
fn unpack_normalized(value: f64) -> Unpacked<u128> {
    let unpacked = Format::FP64.unpack_fields(u128::from(value.to_bits()));
    let shift = unpacked.significand.leading_zeros() - (u128::BITS - 53);
    Unpacked {
        significand: unpacked.significand << shift,
        exponent: unpacked.exponent - shift as i32,
        ..unpacked
    }
}

fn is_zero_or_special(value: f64) -> bool {
    value == 0.0 || !value.is_finite()
}

/// Returns the product if `f64` certainly holds it exactly. That is so if both significands have at
/// most 26 bits (their low 27 bits are clear) and the product is normal, or if an operand is zero
/// or not finite.
fn multiply_exactly(a: f64, b: f64) -> Option<f64> {
    let is_exact = (a.to_bits() | b.to_bits()).trailing_zeros() >= 27 && (a * b).is_normal();
    (is_exact || is_zero_or_special(a) || is_zero_or_special(b)).then_some(a * b)
}

#[cfg(test)]
mod tests {
    use proptest::num;
    use proptest::prelude::*;
    use rustc_apfloat::ieee::Double;
    use rustc_apfloat::{Float, Round as ApfloatRound, StatusAnd};

    use super::*;

    fn is_same_value(actual: f64, expected: f64) -> bool {
        actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan())
    }

    fn assert_fp64_matches_apfloat(a: f64, b: f64, mode: Round, apfloat_mode: ApfloatRound) {
        let mut fp64 = Arithmetic::new(NumberFormat::Float(Format::FP64), mode);
        let c = -a * b;
        let [soft_a, soft_b, soft_c] =
            [a, b, c].map(|value| Double::from_bits(value.to_bits().into()));
        #[track_caller]
        fn assert_same_result(actual: f64, expected: StatusAnd<Double>) {
            let expected = f64::from_bits(expected.value.to_bits() as u64);
            assert!(
                is_same_value(actual, expected),
                "{actual:e} is not {expected:e}"
            );
        }
        assert_same_result(fp64.add(a, b), soft_a.add_r(soft_b, apfloat_mode));
        assert_same_result(fp64.sub(a, a), soft_a.sub_r(soft_a, apfloat_mode));
        assert_same_result(fp64.mul(a, b), soft_a.mul_r(soft_b, apfloat_mode));
        assert_same_result(fp64.div(a, b), soft_a.div_r(soft_b, apfloat_mode));
        assert_same_result(
            fp64.mul_add(a, b, c),
            soft_a.mul_add_r(soft_b, soft_c, apfloat_mode),
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(3000))]

        #[test]
        fn fp32_matches_native_f32(a in num::f32::ANY, b in num::f32::ANY, c: f32) {
            let mut fp32 = Arithmetic::new(NumberFormat::Float(Format::FP32), Round::Rne);
            let [wide_a, wide_b] = [a, b].map(f64::from);
            prop_assert!(is_same_value(fp32.add(wide_a, wide_b), (a + b).into()));
            prop_assert!(is_same_value(fp32.mul(wide_a, wide_b), (a * b).into()));
            prop_assert!(is_same_value(fp32.div(wide_a, wide_b), (a / b).into()));
            for addend in [c, -a * b] {
                let actual = fp32.mul_add(wide_a, wide_b, addend.into());
                prop_assert!(is_same_value(actual, a.mul_add(b, addend).into()));
            }
        }

        #[test]
        fn directed_fp64_matches_apfloat(a in num::f64::ANY, b in num::f64::ANY) {
            assert_fp64_matches_apfloat(a, b, Round::Rup, ApfloatRound::TowardPositive);
            assert_fp64_matches_apfloat(a, b, Round::Rdn, ApfloatRound::TowardNegative);
        }

        #[test]
        fn fixed_point_matches_integers(a in -1i64 << 24..1 << 24, b in -1i64 << 24..1 << 24) {
            let mut fixed = Arithmetic::new("s16.15".parse().unwrap(), Round::Rdn);
            let to_f64 = |integer: i64| integer as f64 / 32768.0;
            let max_integer = i64::from(i32::MAX);
            let product = ((a * b) >> 15).clamp(-max_integer, max_integer);
            prop_assert_eq!(fixed.mul(to_f64(a), to_f64(b)), to_f64(product));
            prop_assert_eq!(fixed.add(to_f64(a), to_f64(b)), to_f64(a + b));
        }
    }
}
