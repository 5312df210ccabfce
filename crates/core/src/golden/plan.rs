//! Chooses how a processor executes a datapath: term storage, word widths and fast paths.

use super::operands::Converter;
use crate::datapath::{Addition, Datapath, StepOutput};
use crate::number::{Format, Specials};
use crate::unit::Unit;

/// Rounding requires the top two bits of a magnitude to be clear.
const SPARE_BITS: u32 = 2;

/// A unit's datapath, with the settings for executing it in software.
pub(super) struct Plan {
    pub unit: Unit,
    pub datapath: Datapath,
    /// One entry for each addition of the datapath.
    pub step_options: Vec<StepOptions>,
    pub a_converter: Converter,
    pub b_converter: Converter,
    pub c_converter: Converter,
}

/// The settings for executing one addition.
#[derive(Clone, Copy)]
pub(super) struct StepOptions {
    /// The number of fraction bits with which every term is stored before it is aligned.
    pub stored_frac_bits: u32,
    /// Whether all terms are finite products whose fixed-point sum fits in an `i32`.
    pub is_small_integer_sum: bool,
}

/// The minimum widths of the evaluator's word types.
pub(super) struct WordWidths {
    pub code_bits: u32,
    pub term_bits: u32,
    pub sum_bits: u32,
}

impl Plan {
    pub fn new(unit: &Unit) -> Self {
        let datapath = Datapath::new(unit);
        let select_options = |addition: &Addition| StepOptions {
            // Terms are stored with at least as many fraction bits as the window has, so that
            // alignment only shifts right.
            stored_frac_bits: addition.get_term_frac_bits().max(addition.frac_bits),
            is_small_integer_sum: is_small_integer_sum(addition, datapath.factor_formats),
        };
        Self {
            unit: unit.clone(),
            step_options: datapath.additions.iter().map(select_options).collect(),
            a_converter: Converter::new(datapath.a_conversion),
            b_converter: Converter::new(datapath.b_conversion),
            c_converter: Converter::new(datapath.c_conversion),
            datapath,
        }
    }

    /// Stores terms without padding them to the window, so that a wide window does not need a wide
    /// term type. Alignment may then shift left, which the evaluator implements only for word
    /// types that are not vectorised.
    pub fn minimise_term_storage(&mut self) {
        for (options, addition) in self.step_options.iter_mut().zip(&self.datapath.additions) {
            options.stored_frac_bits = addition.get_term_frac_bits();
        }
    }

    /// Returns the widths of the widest encoding, stored term and sum.
    pub fn compute_word_widths(&self) -> WordWidths {
        let [a_format, b_format] = self.datapath.factor_formats;
        let code_bits = a_format.get_width().max(b_format.get_width());
        let mut widths = WordWidths {
            code_bits,
            term_bits: 0,
            sum_bits: 0,
        };
        for (addition, options) in self.datapath.additions.iter().zip(&self.step_options) {
            let term_bits = options.stored_frac_bits + addition.get_term_integer_bits();
            widths.code_bits = widths.code_bits.max(addition.encoder.format.get_width());
            widths.term_bits = widths.term_bits.max(term_bits + SPARE_BITS);
            widths.sum_bits = widths.sum_bits.max(addition.get_sum_bits() + SPARE_BITS);
        }
        widths
    }
}

fn is_small_integer_sum(addition: &Addition, factor_formats: [Format; 2]) -> bool {
    let term = addition.terms[0];
    addition.output == StepOutput::Group
        && factor_formats
            .iter()
            .all(|format| format.specials == Specials::Finite)
        && term.format.is_none()
        && term.min_lsb_exponent <= 0
        && addition.frac_bits + addition.get_sum_integer_bits() < i32::BITS
}
