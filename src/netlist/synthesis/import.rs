//! Converts Yosys's JSON into a netlist whose gates are in topological order.

use std::collections::HashMap;

use dotcheck_core::error::{Error, Result, bail};
use dotcheck_hdl::design::WRAPPER_MODULE;
use serde::{Deserialize, Serialize};

use super::unsupported::{check_cells, create_unsupported_error};
use super::yosys_json::{Bit, Cell, CellLogic, Module, YosysJson};
use crate::netlist::structure::nets::{IN_DATA, ZERO};
use crate::netlist::structure::{FlipFlop, Net, Netlist};

/// The wrapper's inputs in the order of their nets.
const INPUT_PORTS: [&str; 5] = ["rst", "flush", "in_valid", "out_ready", "in_data"];
/// The wrapper's outputs in the order of [`Netlist::outputs`].
const OUTPUT_PORTS: [&str; 5] = [
    "in_ready",
    "out_valid",
    "wrong_tag",
    "wrong_fill",
    "out_data",
];

#[derive(Serialize, Deserialize)]
pub(crate) struct SynthesizedNetlist {
    pub netlist: Netlist,
    /// The `file:line` of each gate, or an empty string if Yosys recorded none.
    pub source_locations: Vec<String>,
}

struct NetlistImporter<'a> {
    module: &'a Module,
    /// The combinational cell that drives each bit.
    drivers: HashMap<Bit, &'a Cell>,
    /// The net of each bit that has been visited. It is `None` while the inputs of the bit's driver
    /// are being imported, which is how a combinational loop is detected.
    nets: HashMap<Bit, Option<Net>>,
    output: SynthesizedNetlist,
}

/// Returns the power-up value of each bit that has one.
fn collect_initial_values(module: &Module) -> HashMap<Bit, bool> {
    let mut values = HashMap::new();
    for wire in module.wires.values() {
        for (&bit, digit) in wire
            .bits
            .iter()
            .zip(wire.attributes.initial_value.chars().rev())
        {
            if matches!(digit, '0' | '1') {
                values.insert(bit, digit == '1');
            }
        }
    }
    values
}

impl<'a> NetlistImporter<'a> {
    /// Numbers the constants, the inputs and the flip-flops, and finds the driver of every other
    /// bit.
    fn new(module: &'a Module) -> Result<Self> {
        let mut source_bits = vec![Bit::Constant('0'), Bit::Constant('1')];
        source_bits.extend(module.list_port_bits(&INPUT_PORTS));
        let mut netlist = Netlist {
            input_word_count: (source_bits.len() - IN_DATA) / 32,
            ..Netlist::default()
        };
        let initial_values = collect_initial_values(module);
        for bit in module.cells.values().filter_map(|cell| cell.get_pin("Q")) {
            source_bits.push(bit);
            let initial_value = initial_values.get(&bit).copied();
            netlist.flip_flops.push(FlipFlop {
                next: ZERO,
                initial_value,
            });
        }
        let nets: HashMap<Bit, Option<Net>> =
            source_bits.into_iter().zip((0..).map(Some)).collect();

        let mut drivers = HashMap::new();
        for cell in module.cells.values() {
            if let Some(bit) = cell.get_pin("Y")
                && (nets.contains_key(&bit) || drivers.insert(bit, cell).is_some())
            {
                return Err(create_unsupported_error(
                    module,
                    cell,
                    "a net with several drivers",
                ));
            }
        }
        let output = SynthesizedNetlist {
            netlist,
            source_locations: Vec::new(),
        };
        Ok(Self {
            module,
            drivers,
            nets,
            output,
        })
    }

    /// Imports the logic that drives `root`, and returns its net. An undriven bit or an `x` is 0.
    fn import_bit(&mut self, root: Bit) -> Result<Net> {
        let mut stack = vec![root];
        while let Some(&bit) = stack.last() {
            let driver = self.drivers.get(&bit).copied();
            let Some((cell, logic)) = driver.zip(driver.and_then(Cell::decode_logic)) else {
                self.nets.entry(bit).or_insert(Some(ZERO));
                stack.pop();
                continue;
            };
            if self.nets.entry(bit).or_insert(None).is_some() {
                stack.pop();
                continue;
            }
            if logic
                .inputs
                .iter()
                .any(|input| self.nets.get(input) == Some(&None))
            {
                return Err(create_unsupported_error(
                    self.module,
                    cell,
                    "a combinational loop",
                ));
            }
            match logic
                .inputs
                .iter()
                .find(|input| !self.nets.contains_key(input))
            {
                Some(&unvisited_input) => stack.push(unvisited_input),
                None => self.add_gate(bit, cell, &logic),
            }
        }
        Ok(self.nets[&root].expect("every visited bit has a net once the stack is empty"))
    }

    /// Adds the gate that drives `bit`. All its inputs must have been imported.
    fn add_gate(&mut self, bit: Bit, cell: &Cell, logic: &CellLogic) {
        let get_input_net = |pin| {
            logic
                .inputs
                .get(pin)
                .and_then(|input| self.nets[input])
                .unwrap_or(ZERO)
        };
        let SynthesizedNetlist {
            netlist,
            source_locations,
        } = &mut self.output;
        let net = netlist.add_gate(std::array::from_fn(get_input_net), logic.table);
        // The gate may have been simplified away, and then needs no location.
        source_locations.resize(netlist.gates.len(), cell.get_source_location());
        self.nets.insert(bit, Some(net));
    }
}

pub(super) fn import_netlist(json: &[u8]) -> Result<SynthesizedNetlist> {
    let json: YosysJson = serde_json::from_slice(json)
        .map_err(|error| Error::Tool(format!("cannot read Yosys's netlist: {error}")))?;
    let Some(module) = json.modules.get(WRAPPER_MODULE) else {
        bail!("Yosys's netlist has no module {WRAPPER_MODULE}")
    };
    check_cells(module)?;
    let mut importer = NetlistImporter::new(module)?;
    for bit in module.list_port_bits(&OUTPUT_PORTS) {
        let net = importer.import_bit(bit)?;
        importer.output.netlist.outputs.push(net);
    }
    let flip_flop_cells = module
        .cells
        .values()
        .filter(|cell| cell.get_pin("Q").is_some());
    for (index, cell) in flip_flop_cells.enumerate() {
        if let Some(bit) = cell.get_pin("D") {
            importer.output.netlist.flip_flops[index].next = importer.import_bit(bit)?;
        }
    }
    Ok(importer.output)
}
