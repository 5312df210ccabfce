//! Builds vectors from a few terms of chosen magnitudes.
//!
//! A *term* is one addend of the dot product: a product, or `c`. A *slot* is where a term is
//! placed: slots `0..unit.lanes` are the lanes, and slot `unit.lanes` is `c`.

use std::ops::RangeInclusive;

use dotcheck_core::batch::{Batch, Layout, Vector};
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Operands, Unit};

/// The width of a term's fraction. A narrower format takes the most significant bits.
pub const FRACTION_BITS: u32 = 52;
/// The fraction whose bits are all ones.
pub const MAX_FRACTION: u64 = (1 << FRACTION_BITS) - 1;

/// The value `±(1 + fraction) * 2^exponent`, which is truncated when it is encoded.
#[derive(Clone, Copy, Default)]
pub struct Term {
    pub is_negative: bool,
    pub exponent: i32,
    /// The fraction of `c`, or of the factor `a` of a product.
    pub fraction: u64,
    /// The fraction of the factor `b` of a product.
    pub b_fraction: u64,
    /// The preferred exponent of `b`, which is used if the formats allow it.
    pub b_exponent: i32,
}

/// The encodings of the two factors of a product.
#[derive(Clone, Copy)]
pub struct Factors {
    pub a: u64,
    pub b: u64,
}

impl Term {
    /// This exponent is below the range of every format, so the term is encoded as -0.
    pub const NEGATIVE_ZERO: Self = Self {
        is_negative: true,
        exponent: -(1 << 16),
        fraction: 0,
        b_fraction: 0,
        b_exponent: 0,
    };

    /// Returns the term `2^exponent`.
    pub fn from_exponent(exponent: i32) -> Self {
        Self {
            exponent,
            ..Self::default()
        }
    }

    pub fn with_opposite_sign(self) -> Self {
        Self {
            is_negative: !self.is_negative,
            ..self
        }
    }

    /// Encodes the term as one number. It truncates, and saturates at the largest finite number.
    pub fn encode_as(self, format: Format) -> u64 {
        let fraction = self.fraction >> (FRACTION_BITS - format.frac_bits);
        format.encode_truncated(self.is_negative, self.exponent, fraction)
    }

    /// Encodes the term as a product in one lane of `unit`.
    pub fn encode_factors(self, unit: &Unit) -> Factors {
        let a_format = unit.in_format;
        let b_format = unit.b_format;
        if unit.operands == Operands::Ac {
            return Factors {
                a: self.encode_as(a_format),
                b: b_format.encode_one(),
            };
        }
        // `b` becomes subnormal before `a` does, and otherwise only if `b_exponent` requests it.
        let min_b_exponent = self.exponent - a_format.get_emax();
        let max_b_exponent = self.exponent - a_format.get_emin();
        let b_exponent = self.b_exponent.max(min_b_exponent).min(max_b_exponent);
        let b_exponent =
            b_exponent.clamp(b_format.get_min_subnormal_exponent(), b_format.get_emax());
        let a = Self {
            exponent: self.exponent - b_exponent,
            ..self
        }
        .encode_as(a_format);
        let b_term = Self {
            // If the format of `a` has no -0, `b` carries the sign of a zero product.
            is_negative: self.is_negative && a == 0,
            fraction: self.b_fraction,
            ..Self::from_exponent(b_exponent)
        };
        Factors {
            a,
            b: b_term.encode_as(b_format),
        }
    }
}

/// Returns the fraction in which only the bit with the weight `2^-position` is set.
pub fn get_fraction_bit(position: u32) -> u64 {
    1 << (FRACTION_BITS - position)
}

/// Returns the exponents of the powers of two that a product can equal, including products of
/// subnormal factors.
pub fn get_product_exponents(unit: &Unit) -> RangeInclusive<i32> {
    let min_a_exponent = unit.in_format.get_min_subnormal_exponent();
    let max_a_exponent = unit.in_format.get_emax();
    if unit.operands == Operands::Ac {
        return min_a_exponent..=max_a_exponent;
    }
    min_a_exponent + unit.b_format.get_min_subnormal_exponent()
        ..=max_a_exponent + unit.b_format.get_emax()
}

/// Returns the exponents that any term can have, whether it is a product or `c`.
pub fn get_term_exponents(unit: &Unit) -> RangeInclusive<i32> {
    let products = get_product_exponents(unit);
    let min_exponent = unit
        .acc_format
        .get_min_subnormal_exponent()
        .min(*products.start());
    let max_exponent = unit.acc_format.get_emax().max(products.end() + 1);
    min_exponent..=max_exponent
}

/// Returns the smallest exponent of a term that needs no subnormal operand in any slot.
pub fn get_min_normal_exponent(unit: &Unit) -> i32 {
    let b_emin = if unit.operands == Operands::Ac {
        0
    } else {
        unit.b_format.get_emin()
    };
    (unit.in_format.get_emin() + b_emin).max(unit.acc_format.get_emin())
}

/// Returns the number of slots: one for each lane, and one for `c` if the unit has it.
pub fn count_slots(unit: &Unit) -> usize {
    unit.lanes + usize::from(unit.operands != Operands::Ab)
}

/// Builds the vector that has each term in its slot, and +0 in the other slots.
pub fn build_vector(unit: &Unit, terms: impl IntoIterator<Item = (usize, Term)>) -> Vector {
    let unused_b = if unit.operands == Operands::Ac {
        unit.b_format.encode_one()
    } else {
        0
    };
    let mut vector = Vector {
        a: vec![0; unit.lanes],
        b: vec![unused_b; unit.lanes],
        ..Vector::default()
    };
    for (slot, term) in terms {
        if slot < unit.lanes {
            let factors = term.encode_factors(unit);
            vector.a[slot] = factors.a;
            vector.b[slot] = factors.b;
        } else {
            vector.c = term.encode_as(unit.acc_format);
        }
    }
    vector
}

pub fn build_batch<'a>(unit: &Unit, vectors: impl IntoIterator<Item = &'a Vector>) -> Batch {
    let mut batch = Batch::new(Layout::from_unit(unit));
    for vector in vectors {
        batch.push(vector);
    }
    batch
}

pub fn iter_vectors(batch: &Batch) -> impl Iterator<Item = Vector> {
    (0..batch.len()).map(|index| batch.get_vector(index))
}

/// Returns the slots in which `vector` has a nonzero `a` or `c`.
pub fn list_used_slots(unit: &Unit, vector: &Vector) -> Vec<usize> {
    let is_lane_used = |&lane: &usize| unit.in_format.get_magnitude(vector.a[lane]) != 0;
    let mut slots: Vec<usize> = (0..unit.lanes).filter(is_lane_used).collect();
    if unit.acc_format.get_magnitude(vector.c) != 0 {
        slots.push(unit.lanes);
    }
    slots
}

/// A sort key that puts the vectors that are easiest to read first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Complexity {
    pub term_count: usize,
    /// The sum, over all nonzero operands, of the number of bits from bit 63 down to the lowest set
    /// bit.
    significant_bit_count: u32,
}

pub fn measure_complexity(vector: &Vector) -> Complexity {
    let terms = vector.a.iter().chain([&vector.c]);
    let operands = vector.a.iter().chain(&vector.b).chain([&vector.c]);
    Complexity {
        term_count: terms.filter(|&&bits| bits != 0).count(),
        significant_bit_count: operands.map(|bits| u64::BITS - bits.trailing_zeros()).sum(),
    }
}
