//! Rejects the constructs that the gate engine cannot model.

use dotcheck_core::error::{Error, Result};

use super::yosys_json::{Bit, Cell, Module};

const LATCH_TYPE_PREFIXES: [&str; 2] = ["$_DLATCH", "$_SR_"];

/// Returns the error for the unsupported `construct`, with the name and source line of `cell`.
pub(super) fn create_unsupported_error(module: &Module, cell: &Cell, construct: &str) -> Error {
    let mut subject = module.describe_bit(cell.get_pin("Q").or(cell.get_pin("Y")));
    let location = cell.get_source_location();
    if !location.is_empty() {
        subject += &format!(" at {location}");
    }
    Error::Input(format!(
        "the gate engine cannot model {construct} ({subject}); use --engine verilator"
    ))
}

/// Describes `cell` unless it is a gate, or a flip-flop on the rising edge of `clock`.
fn describe_unsupported_cell(module: &Module, cell: &Cell, clock: Option<Bit>) -> Option<String> {
    if let Some(logic) = cell.decode_logic() {
        return if logic.inputs.contains(&Bit::Constant('z')) {
            Some("a tri-state driver".into())
        } else if clock.is_some_and(|clock| logic.inputs.contains(&clock)) {
            Some("a gated clock, or a clock that is used as data".into())
        } else {
            None
        };
    }
    Some(match cell.cell_type.as_str() {
        "$_DFF_P_" if cell.get_pin("C") == clock => return None,
        "$_DFF_P_" => format!("a second clock, {}", module.describe_bit(cell.get_pin("C"))),
        "$_DFF_N_" => "a flip-flop on a falling clock edge".into(),
        cell_type if cell_type.starts_with('$') => format!("a cell of the type {cell_type}"),
        cell_type => format!("the black box `{cell_type}`"),
    })
}

/// Fails unless every cell is a gate, or a flip-flop on the rising edge of the wrapper's clock.
pub(super) fn check_cells(module: &Module) -> Result<()> {
    let is_latch = |cell: &&Cell| {
        LATCH_TYPE_PREFIXES
            .iter()
            .any(|prefix| cell.cell_type.starts_with(prefix))
    };
    // Latches are reported first, because the latch is the cell by which a user most easily
    // recognises a clock gate.
    if let Some(cell) = module.cells.values().find(is_latch) {
        return Err(create_unsupported_error(module, cell, "a latch"));
    }
    let clock = module.list_port_bits(&["clk"]).first().copied();
    for cell in module.cells.values() {
        if let Some(construct) = describe_unsupported_cell(module, cell, clock) {
            return Err(create_unsupported_error(module, cell, &construct));
        }
    }
    Ok(())
}
