//! Builds the complete datapath of a unit: its input conversions, and its additions with widths.

use super::addition::Addition;
use super::step::{Source, Step, StepOutput};
use super::term::Term;
use crate::number::Format;
use crate::unit::{Normalize, Operands, Structure, Unit};

/// A conversion that is applied to an operand's encoding before the first step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputConversion {
    /// Zeros and subnormals of this format become +0.
    FlushToPositiveZero(Format),
    /// +0 becomes -0 of this format, so that an omitted `c` does not change the sign of a zero sum.
    NegateZero(Format),
    /// Values of this format, which has at most 8 bits, are converted exactly to fp16.
    WidenToFp16(Format),
}

/// The additions of one block of a unit, and the conversions of its inputs.
#[derive(Clone, Debug)]
pub struct Datapath {
    /// The additions in execution order. The last one gives the block's result.
    pub additions: Vec<Addition>,
    /// The conversion of each lane of a.
    pub a_conversion: Option<InputConversion>,
    /// The conversion of each lane of b.
    pub b_conversion: Option<InputConversion>,
    /// The conversion of the first block's c.
    pub c_conversion: Option<InputConversion>,
    /// The formats of a and b after their conversions.
    pub factor_formats: [Format; 2],
}

impl Datapath {
    /// Derives the datapath of `unit`.
    pub fn new(unit: &Unit) -> Self {
        let is_via_fp16 = unit.structure == Structure::ViaFp16;
        let is_flushed = unit.structure == Structure::FtzTree && unit.flush_inputs;
        let select_flush =
            |format| is_flushed.then_some(InputConversion::FlushToPositiveZero(format));
        let select_factor_conversion = |format| {
            if is_via_fp16 && format != Format::FP16 {
                Some(InputConversion::WidenToFp16(format))
            } else {
                select_flush(format)
            }
        };
        let c_conversion = if unit.get_initial_sum() == 0 {
            select_flush(unit.acc_format)
        } else {
            Some(InputConversion::NegateZero(unit.acc_format))
        };
        let factor_formats = if is_via_fp16 {
            [Format::FP16; 2]
        } else {
            [unit.in_format, unit.b_format]
        };
        let mut datapath = Self {
            additions: Vec::new(),
            a_conversion: select_factor_conversion(unit.in_format),
            b_conversion: select_factor_conversion(unit.b_format),
            c_conversion,
            factor_formats,
        };
        for step in unit.build_steps() {
            let terms = step
                .sources
                .iter()
                .map(|&source| datapath.build_term(unit, &step, source));
            let addition = Addition::new(&step, terms.collect());
            datapath.additions.push(addition);
        }
        datapath
    }

    /// Returns whether a and b have the same format and are read without conversion.
    #[inline(always)]
    pub fn has_uniform_factors(&self) -> bool {
        self.a_conversion.is_none()
            && self.b_conversion.is_none()
            && self.factor_formats[0] == self.factor_formats[1]
    }

    /// Returns whether the lanes of a are terms without a multiplication. That requires 1.0 to be
    /// a normal number in b's format, because a subnormal factor changes the product's exponent.
    fn can_skip_multiplication(&self, unit: &Unit) -> bool {
        unit.operands == Operands::Ac
            && unit.normalize_products == Normalize::No
            && unit.scale_format.is_none()
            && unit.b_format.get_emin() <= 0
            && self.has_uniform_factors()
    }

    fn build_term(&self, unit: &Unit, step: &Step, source: Source) -> Term {
        match source {
            Source::C => Term::from_encoding(source, unit.acc_format),
            Source::Product(_) if self.can_skip_multiplication(unit) => {
                Term::from_encoding(source, unit.in_format)
            }
            Source::Product(position) => {
                // The scales of a group multiply its sum, not its products.
                let scale_format = unit
                    .scale_format
                    .filter(|_| step.output != StepOutput::Group);
                Term::from_product(source, self.factor_formats, unit.normalize_products)
                    .with_scale(position, scale_format)
            }
            Source::Step(step_index) => self.build_step_result_term(unit, step_index),
        }
    }

    fn build_step_result_term(&self, unit: &Unit, step_index: usize) -> Term {
        let producer = &self.additions[step_index];
        let encoded_term = Term::from_encoding(Source::Step(step_index), producer.encoder.format);
        let Some(exponent_offset) = producer.get_unrounded_exponent_offset() else {
            return encoded_term;
        };
        // An unrounded sum is always added in a step that has a window, so its exponent bounds
        // are never read.
        let unrounded_term = Term {
            format: None,
            frac_bits: producer.frac_bits - exponent_offset as u32,
            integer_bits: producer.get_sum_integer_bits() + exponent_offset as u32,
            ..encoded_term
        };
        let scale_format = unit
            .scale_format
            .filter(|_| producer.output == StepOutput::Group);
        unrounded_term.with_scale(step_index * unit.group, scale_format)
    }
}
