//! The part of Yosys's `write_json` format that describes a flattened netlist.

use std::collections::BTreeMap;

use dotcheck_core::circuit::truth_table::{AND, INPUTS, MUX, OR, TruthTable, XOR};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct YosysJson {
    pub modules: BTreeMap<String, Module>,
}

#[derive(Deserialize)]
pub(super) struct Module {
    ports: BTreeMap<String, Wire>,
    pub cells: BTreeMap<String, Cell>,
    #[serde(rename = "netnames")]
    pub wires: BTreeMap<String, Wire>,
}

#[derive(Deserialize)]
pub(super) struct Wire {
    /// The bits, least significant first.
    pub bits: Vec<Bit>,
    #[serde(default)]
    pub attributes: Attributes,
}

#[derive(Deserialize)]
pub(super) struct Cell {
    #[serde(rename = "type")]
    pub cell_type: String,
    #[serde(default)]
    parameters: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    attributes: Attributes,
    connections: BTreeMap<String, Vec<Bit>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Attributes {
    /// Source ranges such as `file:line.column-line.column`, separated by `|`.
    #[serde(rename = "src")]
    source_ranges: String,
    /// The value at power-up, most significant bit first.
    #[serde(rename = "init")]
    pub initial_value: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
pub(super) enum Bit {
    Signal(u32),
    /// `0`, `1`, `x` or `z`.
    Constant(char),
}

/// The function of a combinational cell.
pub(super) struct CellLogic {
    pub inputs: Vec<Bit>,
    pub table: TruthTable,
}

impl Cell {
    /// Returns the bit that is connected to the one-bit port `name`.
    pub fn get_pin(&self, name: &str) -> Option<Bit> {
        self.connections.get(name)?.first().copied()
    }

    /// Returns the cell's `file:line` in the design, or an empty string if Yosys recorded none.
    /// Locations in Yosys's own cell library are skipped.
    pub fn get_source_location(&self) -> String {
        let mut ranges = self.attributes.source_ranges.split('|');
        let range = ranges
            .find(|range| !range.contains("techmap.v:"))
            .unwrap_or_default();
        let Some((file, span)) = range.rsplit_once(':') else {
            return String::new();
        };
        format!("{file}:{}", span.split('.').next().unwrap_or_default())
    }

    /// Returns the cell's function, or `None` if it is not a supported combinational cell.
    pub fn decode_logic(&self) -> Option<CellLogic> {
        let table = match self.cell_type.as_str() {
            "$lut" => u8::from_str_radix(self.parameters.get("LUT")?.as_str()?, 2).ok()?,
            "$_BUF_" => INPUTS[0],
            "$_NOT_" => !INPUTS[0],
            "$_AND_" => AND,
            "$_OR_" => OR,
            "$_XOR_" => XOR,
            "$_XNOR_" => !XOR,
            "$_MUX_" => MUX,
            _ => return None,
        };
        // `A` and `B` are the data inputs, and `S` is the select input of a multiplexer. A `$lut`
        // has all its inputs in `A`.
        let ports = ["A", "B", "S"]
            .iter()
            .filter_map(|&name| self.connections.get(name));
        Some(CellLogic {
            inputs: ports.flatten().copied().collect(),
            table,
        })
    }
}

impl Module {
    /// Returns the concatenated bits of the ports `names`.
    pub fn list_port_bits(&self, names: &[&str]) -> Vec<Bit> {
        let ports = names.iter().filter_map(|&name| self.ports.get(name));
        ports.flat_map(|port| &port.bits).copied().collect()
    }

    /// Returns the shortest name that the design gives to `bit`, for an error message.
    pub fn describe_bit(&self, bit: Option<Bit>) -> String {
        // Yosys starts the names that it generates with a dollar sign.
        let matching_wires = self.wires.iter().filter(|(name, wire)| {
            !name.starts_with('$') && bit.is_some_and(|bit| wire.bits.contains(&bit))
        });
        match matching_wires
            .map(|(name, _)| name)
            .min_by_key(|name| name.len())
        {
            Some(name) => format!("`{name}`"),
            None => "an unnamed signal".into(),
        }
    }
}
