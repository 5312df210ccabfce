//! Computes bounds on the terms of a unit, which show that some coverage bins are unreachable.

use crate::number::{Format, Round};
use crate::unit::{Normalize, Operands, Structure, Unit};

/// Bounds on the terms of a unit's additions. The exponents are those that alignment compares.
pub(super) struct TermBounds {
    pub max_product_exponent: i32,
    /// The smallest exponent of any term: a product or c.
    pub min_term_exponent: i32,
    /// The largest exponent of any term.
    pub max_term_exponent: i32,
    /// The maximum number of fraction bits of a product.
    pub product_frac_bits: i32,
    /// The exponent of the lowest bit that any product can have.
    pub lowest_product_bit: i32,
    /// The maximum distance from the alignment exponent up to the leading one of a sum.
    pub max_sum_carry: i32,
    /// The maximum difference between the exponents of two terms.
    pub max_distance: i32,
    /// Whether some terms are partial sums instead of products or c.
    pub has_partial_sums: bool,
}

/// Returns the formats whose exponents and fraction bits add up to those of a term.
fn list_factor_formats(unit: &Unit) -> Vec<Format> {
    match unit.product_format {
        // The terms of a tree are rounded products and partial sums, each of which is one number.
        Some(format) if unit.structure.is_tree() => {
            let is_wider = format.get_width() >= unit.node_format.get_width();
            vec![if is_wider { format } else { unit.node_format }]
        }
        _ if unit.operands == Operands::Ac => vec![unit.in_format],
        _ => vec![unit.in_format, unit.b_format],
    }
}

/// Returns the largest significand that has `frac_bits` fraction bits.
fn get_max_significand(frac_bits: u32) -> f64 {
    2.0 - 0.5f64.powi(frac_bits as i32)
}

/// Returns the largest sum of one addition, in units of `2^(alignment exponent)`.
fn compute_max_sum(unit: &Unit, factor_formats: &[Format], scale_frac_bits: u32) -> f64 {
    let lane_count = unit.block.min(unit.lanes);
    let product_count = match unit.structure {
        Structure::Tree | Structure::FtzTree => 1,
        Structure::ViaFp16 => (0..lane_count).filter(|lane| lane & 2 == 0).count(),
        _ => lane_count,
    };
    let mut max_product: f64 = factor_formats
        .iter()
        .map(|format| get_max_significand(format.frac_bits))
        .product();
    if unit.normalize_products != Normalize::No {
        max_product = max_product.min(2.0 - 1e-15);
    }
    max_product *= get_max_significand(scale_frac_bits).powi(2);
    if unit.structure == Structure::Grouped {
        // The sum of a group of products is aligned by the exponents of its scales only, so it can
        // exceed the alignment exponent by the largest exponent of a product.
        max_product *= 2f64.powi(factor_formats.iter().map(|format| format.get_emax()).sum());
    }
    // Rounding a term away from zero adds at most one LSB of the window to it.
    let max_rounding_error = match unit.frac_bits {
        Some(window_bits) if unit.align_round != Round::Rtz => 0.5f64.powi(window_bits as i32),
        _ => 0.0,
    };
    let c_ulp = 0.5f64.powi(unit.acc_format.frac_bits.min(40) as i32);
    product_count as f64 * (max_product + max_rounding_error) + 2.0 - c_ulp + max_rounding_error
}

impl TermBounds {
    pub fn new(unit: &Unit) -> Self {
        let factor_formats = list_factor_formats(unit);
        let scale_format = unit.scale_format.filter(|_| !unit.structure.is_tree());
        let scale_exponents = scale_format.map_or(0..=0, |format| format.get_exponent_range());
        let scale_frac_bits = scale_format.map_or(0, |format| format.get_frac_bits());
        let mut product_emin = 2 * scale_exponents.start();
        let mut product_emax = 2 * scale_exponents.end();
        let mut product_frac_bits = 2 * scale_frac_bits as i32;
        for format in &factor_formats {
            product_emin += format.get_emin();
            product_emax += format.get_emax();
            product_frac_bits += format.frac_bits as i32;
        }
        let lowest_product_bit = product_emin - product_frac_bits;
        let normalization_shift = i32::from(unit.normalize_products != Normalize::No);
        let is_fully_normalized =
            unit.normalize_products == Normalize::Yes || unit.structure == Structure::ViaFp16;
        let min_product_exponent = if is_fully_normalized {
            lowest_product_bit
        } else {
            product_emin
        };
        let max_product_exponent = product_emax + normalization_shift;
        let min_term_exponent = min_product_exponent.min(unit.acc_format.get_emin());
        let max_term_exponent = max_product_exponent.max(unit.acc_format.get_emax());
        let has_partial_sums = unit.structure != Structure::Fused;
        // Without partial sums, c is the only term in `acc_format`, so at least one of the two most
        // distant terms is a product.
        let max_distance = if has_partial_sums {
            max_term_exponent - min_term_exponent
        } else {
            (max_product_exponent - min_term_exponent)
                .max(unit.acc_format.get_emax() - min_product_exponent)
        };
        let max_sum = compute_max_sum(unit, &factor_formats, scale_frac_bits);
        Self {
            max_product_exponent,
            min_term_exponent,
            max_term_exponent,
            product_frac_bits: product_frac_bits + normalization_shift,
            lowest_product_bit,
            max_sum_carry: max_sum.log2().floor() as i32,
            max_distance,
            has_partial_sums,
        }
    }
}
