//! Rejects keys that are valid individually, but do not describe a datapath together.

use super::definition::{Structure, Unit};
use super::keys::Key;
use super::scale::Scale;
use crate::error::{Result, bail};
use crate::number::{Format, build_fp16_table};

impl Unit {
    /// Checks every rule that involves more than one key.
    pub(crate) fn validate_keys(&self) -> Result<()> {
        let structure = self.structure;
        let is_grouped = structure == Structure::Grouped;
        if structure == Structure::ViaFp16 {
            self.check_input_formats(
                "structure=via_fp16 needs fp16 inputs, or inputs of up to 8 bits that fp16 holds exactly",
                |format| format == Format::FP16 || build_fp16_table(format).is_some(),
            )?;
        }
        if (structure.adds_c_late() || is_grouped) && (self.frac_bits.is_none() || self.sticky) {
            bail!(
                "structure={structure} needs a number for frac_bits and sticky=no, but has \
                 frac_bits={} and sticky={}",
                self.format_value(Key::FracBits),
                self.format_value(Key::Sticky)
            );
        }
        match self.scale_format {
            Some(scale_format) => self.validate_scales(scale_format)?,
            None if is_grouped => bail!("structure=grouped needs a scale_format"),
            None => {}
        }
        if is_grouped {
            self.validate_groups()?;
        }
        Ok(())
    }

    fn validate_scales(&self, scale_format: Scale) -> Result<()> {
        self.check_input_formats(
            "scaled inputs may have at most 8 exponent bits and 23 fraction bits",
            |format| format.exp_bits <= 8 && format.frac_bits <= 23,
        )?;
        if scale_format == Scale::Ue4m3 {
            let requirement = "scale_format=ue4m3 needs inputs without infinities";
            self.check_input_formats(requirement, |format| !format.has_infinity())?;
        }
        let Self {
            block, scale_block, ..
        } = *self;
        if !block.is_multiple_of(scale_block) && !scale_block.is_multiple_of(block) {
            bail!(
                "block={block} and scale_block={scale_block} are incompatible: one must be a \
                 multiple of the other"
            );
        }
        Ok(())
    }

    fn validate_groups(&self) -> Result<()> {
        let Self {
            block,
            scale_block,
            group,
            ..
        } = *self;
        if !block.is_multiple_of(group) || !scale_block.is_multiple_of(group) {
            bail!("block={block} and scale_block={scale_block} must be multiples of group={group}");
        }
        self.check_input_formats(
            "structure=grouped needs inputs of at most 4 exponent bits and 7 fraction bits",
            |format| format.exp_bits <= 4 && format.frac_bits <= 7,
        )
    }

    /// Returns an error that states `requirement` unless the formats of a and b are both valid.
    fn check_input_formats(
        &self,
        requirement: &str,
        is_valid: impl Fn(Format) -> bool,
    ) -> Result<()> {
        for (key, format) in [
            (Key::InFormat, self.in_format),
            (Key::BFormat, self.b_format),
        ] {
            if !is_valid(format) {
                bail!("{requirement}, but {key} is {format}");
            }
        }
        Ok(())
    }
}
