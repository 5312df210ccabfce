//! Derives the width and the exponent range of each term of an addition.

use super::step::Source;
use crate::number::Format;
use crate::unit::{Normalize, Scale};

/// The width and range of one input of an addition.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The origin of the term.
    pub source: Source,
    /// The format of an encoded term, or `None` for a product or an unrounded sum.
    pub format: Option<Format>,
    /// The number of significand bits below the term's exponent.
    pub frac_bits: u32,
    /// The number of significand bits at and above the term's exponent.
    pub integer_bits: u32,
    /// The block scales that multiply the term.
    pub scale: Option<TermScale>,
    /// An upper bound on the term's exponent.
    pub max_exponent: i32,
    /// A lower bound on the exponent of the term's least significant bit.
    pub min_lsb_exponent: i32,
}

/// Identifies the pair of block scales that multiplies a term.
#[derive(Clone, Copy, Debug)]
pub struct TermScale {
    /// The position in the block of a lane that has these scales.
    pub position: usize,
    /// The encoding of the scales.
    pub format: Scale,
}

impl Term {
    /// Returns a term that is an encoded value of `format`.
    pub(super) fn from_encoding(source: Source, format: Format) -> Self {
        Self {
            source,
            format: Some(format),
            frac_bits: format.frac_bits,
            integer_bits: 2,
            scale: None,
            max_exponent: format.get_emax(),
            min_lsb_exponent: format.get_emin() - format.frac_bits as i32,
        }
    }

    /// Returns a term that is the exact product of values of the two `factor_formats`.
    pub(super) fn from_product(
        source: Source,
        factor_formats: [Format; 2],
        normalize: Normalize,
    ) -> Self {
        let [a, b] = factor_formats.map(|format| Self::from_encoding(source, format));
        Self {
            source,
            format: None,
            frac_bits: a.frac_bits + b.frac_bits + u32::from(normalize != Normalize::No),
            // The product of two significands is less than 4.
            integer_bits: 2,
            scale: None,
            // Normalisation can increase the exponent by 1.
            max_exponent: a.max_exponent + b.max_exponent + 1,
            min_lsb_exponent: a.min_lsb_exponent + b.min_lsb_exponent,
        }
    }

    /// Returns this term multiplied by the two scales of the lane at `position`, if there are any.
    pub(super) fn with_scale(self, position: usize, scale_format: Option<Scale>) -> Self {
        let Some(format) = scale_format else {
            return self;
        };
        let exponent_range = format.get_exponent_range();
        let scale_frac_bits = 2 * format.get_frac_bits();
        Self {
            frac_bits: self.frac_bits + scale_frac_bits,
            // The product of two scale significands is less than 4, which adds 2 integer bits. If
            // the scales have no fraction bits, that product is 1 and adds none.
            integer_bits: self.integer_bits + scale_frac_bits.min(2),
            scale: Some(TermScale { position, format }),
            max_exponent: self.max_exponent + 2 * exponent_range.end(),
            min_lsb_exponent: self.min_lsb_exponent + 2 * exponent_range.start()
                - scale_frac_bits as i32,
            ..self
        }
    }

    /// Returns the number of fraction bits that the significand has before it is scaled.
    #[inline(always)]
    pub fn get_unscaled_frac_bits(&self) -> u32 {
        self.frac_bits
            - self
                .scale
                .map_or(0, |scale| 2 * scale.format.get_frac_bits())
    }
}
