//! Rejects a bench file whose tables, roles and timing keys contradict each other.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::unit::Unit;
use dotcheck_hdl::design::{Design, Role};
use itertools::Itertools;

use super::schema::{BenchFile, ReferenceModel};
use super::target::{Target, TargetOrigin};

/// The maximum number of modes of one design.
const MAX_MODE_COUNT: usize = 256;

/// Checks that `bench` has the tables that its reference model needs.
pub(super) fn check_tables(bench: &BenchFile) -> Result<()> {
    if bench.rtl.is_none() && bench.cmodel.is_none() {
        bail!("a bench file needs an [rtl] table, a [cmodel] table, or both");
    }
    if bench.reference == ReferenceModel::Cmodel && (bench.rtl.is_none() || bench.cmodel.is_none())
    {
        bail!("reference = \"cmodel\" needs both [rtl] and [cmodel]");
    }
    let mode_count = bench.modes.len();
    if mode_count > MAX_MODE_COUNT {
        bail!(
            "there are {mode_count} [[mode]] tables, but a design may have at most \
             {MAX_MODE_COUNT} modes"
        );
    }
    Ok(())
}

/// Checks that the roles and keys of a target's RTL design, if it has one, form a valid protocol.
pub(super) fn check_design(target: &Target) -> Result<()> {
    let TargetOrigin::Bench {
        rtl: Some(design),
        has_golden,
        ..
    } = &target.origin
    else {
        return Ok(());
    };
    if !has_golden && !design.get_output_flags().is_empty() {
        bail!(
            "a C-model gives no flags, so reference = \"cmodel\" cannot check them; remove the \
             roles of the flags"
        );
    }
    check_operand_roles(design, &target.modes)?;
    check_handshake_roles(design)?;
    check_accumulator_keys(design, target)
}

fn check_operand_roles(design: &Design, modes: &[Unit]) -> Result<()> {
    if !design.has_role(Role::A) || !design.has_role(Role::D) {
        bail!("[rtl.ports] needs the roles `a` and `d`");
    }
    let is_scaled = modes.iter().any(|unit| unit.scale_format.is_some());
    if design.has_role(Role::AScale) != is_scaled || design.has_role(Role::BScale) != is_scaled {
        bail!(
            "[rtl.ports] needs both `a_scale` and `b_scale` if the unit has a scale_format, and \
             neither if it has none"
        );
    }
    if !design.has_role(Role::B) && !design.has_role(Role::C) {
        bail!("[rtl.ports] needs the role `b`, the role `c`, or both");
    }
    let is_stochastic = modes
        .iter()
        .any(|unit| unit.count_random_words_per_block() > 0);
    if design.has_role(Role::Random) && !is_stochastic {
        bail!("the role `random` needs a unit with stochastic rounding");
    }
    let get_format_widths = |unit: &Unit| {
        [unit.in_format, unit.b_format, unit.acc_format].map(|format| format.get_width())
    };
    let has_ones_fill = design.roles.values().any(|bus| bus.fill == Some(true));
    if has_ones_fill && !modes.iter().map(get_format_widths).all_equal() {
        bail!("fill = \"ones\" needs formats of the same width in every mode; make them variants");
    }
    Ok(())
}

fn check_handshake_roles(design: &Design) -> Result<()> {
    let is_clocked = !design.clocks.is_empty();
    let has_in_valid = design.has_role(Role::InValid);
    let has_out_valid = design.has_role(Role::OutValid);
    if is_clocked && !has_out_valid && design.latency.is_none() {
        bail!("a clocked design needs `latency`, or the role `out_valid`");
    }
    if !is_clocked && let Some(latency @ 1..) = design.latency {
        bail!("latency = {latency} needs a `clock`");
    }
    if has_out_valid && !has_in_valid {
        bail!(
            "the role `out_valid` needs `in_valid`; if the design has no such input, set `latency`"
        );
    }
    if design.has_role(Role::InReady) && !has_in_valid {
        bail!("the role `in_ready` needs `in_valid`");
    }
    if design.has_role(Role::OutReady) && !has_out_valid {
        bail!(
            "the role `out_ready` needs `out_valid`; for a port that stalls the entire pipeline, \
             use the role `enable`"
        );
    }
    if design.handshake_rules.offer_in_flush && !(design.has_role(Role::Flush) && has_in_valid) {
        bail!("`offer_in_flush` needs the roles `flush` and `in_valid`");
    }
    if design.has_role(Role::TagIn) != design.has_role(Role::TagOut) {
        bail!("[rtl.ports] needs both `tag_in` and `tag_out`, or neither");
    }
    Ok(())
}

fn check_accumulator_keys(design: &Design, target: &Target) -> Result<()> {
    let has_clear = design.has_role(Role::Clear);
    if design.clear_cycle && !has_clear {
        bail!("`clear_cycle` needs the role `clear`");
    }
    if design.running_sum && !(has_clear && design.reset.is_some()) {
        bail!("`running_sum` needs the role `clear` and a `reset`");
    }
    let Some(max_beats) = design.max_beats else {
        return Ok(());
    };
    if !target.has_unbounded_sums {
        bail!("max_beats = {max_beats} needs an accumulator whose unit has one block of lanes");
    }
    // The stimulus always includes sums with one beat for each block of a vector.
    let unit = &target.modes[0];
    if usize::from(max_beats) < unit.blocks() {
        bail!(
            "max_beats = {max_beats} is less than the minimum of {}; for fewer beats, set the \
             unit's `lanes` to the number of beats times its block of {}",
            unit.blocks(),
            unit.block
        );
    }
    Ok(())
}
