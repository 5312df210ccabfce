//! Calls the project's C++ model in `cmodel/`.

use super::bridge::ffi;
use super::fault::Fault;
use super::interface::Model;
use super::kind::ModelKind;
use dotcheck_core::batch::{Batch, GROUP_SIZE, Results, Schedule};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Format, Round, Specials};
use dotcheck_core::simd::Isa;
use dotcheck_core::unit::{Operands, Scale, Structure, Unit};

pub(super) struct ProjectCmodel {
    unit: ffi::CUnit,
}

/// Fails with the reason if the C-model cannot compute `unit`.
pub(super) fn check_cmodel_supports(unit: &Unit) -> Result<()> {
    if let Some(setting) = unit.find_golden_only_setting() {
        bail!("the C-model does not cover {setting}");
    }
    match ffi::get_cmodel_rejection(&ProjectCmodel::new(unit).unit) {
        "" => Ok(()),
        reason => bail!("the C-model does not cover this unit: {reason}"),
    }
}

fn convert_format(format: Format) -> ffi::CFormat {
    ffi::CFormat {
        exp_bits: format.exp_bits as i32,
        frac_bits: format.frac_bits as i32,
        bias: format.bias,
        pad_bits: format.pad_bits as i32,
        specials: match format.specials {
            Specials::Ieee => ffi::Specials::Ieee,
            Specials::NanOnly => ffi::Specials::NanOnly,
            Specials::Fnuz => ffi::Specials::Fnuz,
            Specials::Finite => ffi::Specials::Finite,
            Specials::P3109 => ffi::Specials::P3109,
        },
    }
}

fn convert_round(mode: Round) -> ffi::Round {
    match mode {
        Round::Rtz => ffi::Round::Rtz,
        Round::Rne => ffi::Round::Rne,
        Round::Rdn => ffi::Round::Rdn,
        Round::Rup => ffi::Round::Rup,
        Round::Rna => ffi::Round::Rna,
        Round::SrA => ffi::Round::SrA,
        Round::SrB => ffi::Round::SrB,
        Round::SrC => ffi::Round::SrC,
        Round::SrEqual => ffi::Round::SrEqual,
        Round::Rto => unreachable!("`check_cmodel_supports` rejects this value"),
    }
}

fn convert_structure(unit: &Unit) -> ffi::Structure {
    match unit.structure {
        Structure::Fused if unit.is_ieee_fma() => ffi::Structure::Fma,
        Structure::Fused => ffi::Structure::Fused,
        Structure::ViaFp16 => ffi::Structure::ViaFp16,
        Structure::LateC => ffi::Structure::LateC,
        Structure::LateCEvenOdd => ffi::Structure::LateCEvenOdd,
        Structure::FtzTree => ffi::Structure::FtzTree,
        Structure::Grouped => ffi::Structure::Grouped,
        Structure::Tree => unreachable!("`check_cmodel_supports` rejects this value"),
    }
}

impl ProjectCmodel {
    pub fn new(unit: &Unit) -> Self {
        let unit = ffi::CUnit {
            in_format: convert_format(unit.in_format),
            acc_format: convert_format(unit.acc_format),
            block: unit.block as i32,
            is_exact: unit.frac_bits.is_none(),
            frac_bits: unit.frac_bits.unwrap_or(0) as i32,
            align_round: convert_round(unit.align_round),
            has_min_align_exp: unit.min_align_exp.is_some(),
            min_align_exp: unit.min_align_exp.unwrap_or(0),
            out_round: convert_round(unit.out_round),
            out_frac_bits: unit.out_frac_bits as i32,
            signed_zero: unit.signed_zero,
            random_bits: unit.random_bits as i32,
            structure: convert_structure(unit),
            has_b_format: unit.b_format != unit.in_format,
            b_format: convert_format(unit.b_format),
            scale_format: match unit.scale_format {
                None => ffi::Scale::None,
                Some(Scale::Ue8m0) => ffi::Scale::Ue8m0,
                Some(Scale::Ue4m3) => ffi::Scale::Ue4m3,
            },
            scale_block: unit.scale_block as i32,
            group: unit.group as i32,
            b_is_one: unit.operands == Operands::Ac,
            omits_c: unit.operands == Operands::Ab && !unit.starts_from_zero,
        };
        Self { unit }
    }
}

impl Model for ProjectCmodel {
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        _schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        let layout = batch.get_layout();
        let [a_scale_word, b_scale_word] = layout
            .get_scale_fields(0)
            .map(|field| field.get_word_index());
        let layout = ffi::CLayout {
            lanes: layout.lane_count,
            slot_bits: layout.slot_bits as usize,
            words: layout.word_count,
            b_word: layout.operand_word_count,
            c_word: layout.c.get_word_index(),
            a_scale_word,
            b_scale_word,
            random_word: layout.first_random_word,
            has_beats: layout.beats.is_some(),
            beats_word: layout.beats.map_or(0, |field| field.get_word_index()),
        };
        results.resize(batch.len().next_multiple_of(GROUP_SIZE));
        // The buffer is overwritten first, so that if the model fails to write a result, a stale
        // value from an earlier batch cannot pass the comparison.
        results.d.fill(u64::MAX);
        let groups = bytemuck::cast_slice(batch.get_table().get_rows());
        let outcome = ffi::compute_cmodel_groups(
            &self.unit,
            &layout,
            groups,
            &mut results.d,
            Isa::get_current() as u8,
        );
        results.resize(if outcome.is_ok() { batch.len() } else { 0 });
        outcome.map_err(|exception| Fault::from_crash(ModelKind::Cmodel, exception.what().into()))
    }
}
