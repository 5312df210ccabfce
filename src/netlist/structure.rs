//! A synthesized wrapper: gates with up to three inputs, and flip-flops on one clock.

use dotcheck_core::circuit::truth_table::{self, INPUTS, MUX, TruthTable, compose_tables};
use serde::{Deserialize, Serialize};

use self::nets::{IN_DATA, ONE, ZERO};

/// The index of a wire. The order is: the two constants, the control inputs, `in_data`, the fault
/// switches, the outputs of the flip-flops, and the outputs of the gates.
pub(crate) type Net = usize;

/// The nets whose indices are the same in every netlist.
pub(crate) mod nets {
    pub const ZERO: usize = 0;
    pub const ONE: usize = 1;
    pub const RESET: usize = 2;
    pub const FLUSH: usize = 3;
    pub const IN_VALID: usize = 4;
    pub const OUT_READY: usize = 5;
    /// Bit 0 of `in_data`.
    pub const IN_DATA: usize = 6;
}

/// The indices of the wrapper's outputs in [`Netlist::outputs`].
pub(crate) mod outputs {
    pub const IN_READY: usize = 0;
    pub const OUT_VALID: usize = 1;
    pub const WRONG_TAG: usize = 2;
    pub const WRONG_FILL: usize = 3;
    /// Bit 0 of `out_data`. All outputs before it belong to the handshake.
    pub const OUT_DATA: usize = 4;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Gate {
    /// The distinct input nets. Unused inputs come last, and are [`nets::ZERO`].
    pub inputs: [Net; 3],
    /// The gate's function, which does not depend on unused inputs.
    pub table: TruthTable,
}

impl Gate {
    pub fn get_used_inputs(&self) -> &[Net] {
        let used_count = self.inputs.iter().take_while(|&&net| net != ZERO).count();
        &self.inputs[..used_count]
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct FlipFlop {
    /// The net whose value is loaded at the rising edge.
    pub next: Net,
    /// The value at power-up. Without one, the flip-flop powers up with a random value.
    pub initial_value: Option<bool>,
}

/// Replaces the function of the gate that drives `net` with `table`.
#[derive(Clone, Copy)]
pub(crate) struct GateFault {
    pub net: Net,
    pub table: TruthTable,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Netlist {
    /// The number of 32-bit words in `in_data`.
    pub input_word_count: usize,
    /// The number of inputs after `in_data`, each of which enables one injected fault.
    pub switch_count: usize,
    pub flip_flops: Vec<FlipFlop>,
    /// The gates in topological order.
    pub gates: Vec<Gate>,
    pub outputs: Vec<Net>,
}

impl Netlist {
    pub fn get_first_switch(&self) -> Net {
        IN_DATA + 32 * self.input_word_count
    }

    pub fn get_first_flip_flop(&self) -> Net {
        self.get_first_switch() + self.switch_count
    }

    pub fn get_first_gate(&self) -> Net {
        self.get_first_flip_flop() + self.flip_flops.len()
    }

    pub fn get_net_count(&self) -> usize {
        self.get_first_gate() + self.gates.len()
    }

    /// Returns the gate that drives `net`, if a gate does.
    pub fn get_gate(&self, net: Net) -> Option<&Gate> {
        self.gates.get(net.checked_sub(self.get_first_gate())?)
    }

    /// Returns the flip-flop that drives `net`, if a flip-flop does.
    pub fn get_flip_flop(&self, net: Net) -> Option<&FlipFlop> {
        self.flip_flops
            .get(net.checked_sub(self.get_first_flip_flop())?)
    }

    /// Appends `gate` without simplifying it, and returns its output net.
    pub(super) fn push_gate(&mut self, gate: Gate) -> Net {
        self.gates.push(gate);
        self.get_net_count() - 1
    }

    /// Returns a net that computes the function `table` of `inputs`. No gate is added if the
    /// function is a constant or a copy of an input.
    pub(super) fn add_gate(&mut self, inputs: [Net; 3], table: TruthTable) -> Net {
        // Substitute the constants, and merge the pins that read the same net.
        let input_tables = inputs.map(|net| match net {
            ZERO | ONE => truth_table::from_constant(net == ONE),
            _ => {
                INPUTS[inputs
                    .iter()
                    .position(|&input| input == net)
                    .expect("it is an input")]
            }
        });
        let table = compose_tables(table, input_tables);

        // Move the pins that the function still depends on to the front.
        let mut used_inputs = [ZERO; 3];
        let mut pin_tables = [0; 3];
        let used_pins = (0..3).filter(|&pin| truth_table::has_dependency(table, pin));
        for (new_pin, pin) in used_pins.enumerate() {
            used_inputs[new_pin] = inputs[pin];
            pin_tables[pin] = INPUTS[new_pin];
        }
        match compose_tables(table, pin_tables) {
            0 => ZERO,
            TruthTable::MAX => ONE,
            table if table == INPUTS[0] => used_inputs[0],
            table => self.push_gate(Gate {
                inputs: used_inputs,
                table,
            }),
        }
    }

    /// Returns for each net whether it can affect one of `roots`, in the same or a later cycle.
    pub fn find_fan_in_cone(&self, roots: &[Net]) -> Vec<bool> {
        let mut is_in_cone = vec![false; self.get_net_count()];
        let mut stack = roots.to_vec();
        while let Some(net) = stack.pop() {
            if !std::mem::replace(&mut is_in_cone[net], true) {
                stack.extend(self.get_gate(net).map_or(&[][..], Gate::get_used_inputs));
                stack.extend(self.get_flip_flop(net).map(|flip_flop| flip_flop.next));
            }
        }
        is_in_cone
    }

    /// Returns a copy with one extra input, called a switch, for each of `faults`. A fault is
    /// active while its switch is 1.
    pub fn with_fault_switches(&self, faults: &[GateFault]) -> Self {
        let mut copy = Self {
            switch_count: faults.len(),
            gates: Vec::new(),
            ..self.clone()
        };
        // The copy's net for each net of `self`.
        let mut new_nets: Vec<Net> = (0..self.get_first_switch()).collect();
        new_nets.extend(copy.get_first_flip_flop()..copy.get_first_gate());
        let mut fault_indices_by_net = vec![Vec::new(); self.get_net_count()];
        for (fault_index, fault) in faults.iter().enumerate() {
            fault_indices_by_net[fault.net].push(fault_index);
        }
        for (net, gate) in (self.get_first_gate()..).zip(&self.gates) {
            let inputs = gate.inputs.map(|input| new_nets[input]);
            let mut output = copy.add_gate(inputs, gate.table);
            for &fault_index in &fault_indices_by_net[net] {
                let faulty_output = copy.add_gate(inputs, faults[fault_index].table);
                let switch = copy.get_first_switch() + fault_index;
                output = copy.add_gate([output, faulty_output, switch], MUX);
            }
            new_nets.push(output);
        }
        copy.map_sink_nets(|net| new_nets[net]);
        copy
    }

    /// Replaces the net that each output and each flip-flop reads.
    pub(super) fn map_sink_nets(&mut self, mut map_net: impl FnMut(Net) -> Net) {
        let next_nets = self
            .flip_flops
            .iter_mut()
            .map(|flip_flop| &mut flip_flop.next);
        for net in self.outputs.iter_mut().chain(next_nets) {
            *net = map_net(*net);
        }
    }
}
