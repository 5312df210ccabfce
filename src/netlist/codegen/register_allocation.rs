//! Allocates SIMD registers for the tasks of one clock cycle.
//!
//! When no register is free, the allocator spills the value whose next use is furthest away
//! (Belady's algorithm).

use dotcheck_core::circuit::truth_table::{AND_NOT, INPUTS, compose_tables};

use super::instruction::{Instruction, Operand, Program, Register, Slot};
use super::ordering::{Task, Write, order_tasks};
use crate::netlist::structure::{Net, Netlist};

struct RegisterAllocator<'a> {
    netlist: &'a Netlist,
    /// For each net, the indices of the tasks that have yet to read it, in descending order.
    pending_reads: Vec<Vec<usize>>,
    register_by_net: Vec<Option<Register>>,
    slot_by_net: Vec<Option<Slot>>,
    net_by_register: Vec<Option<Net>>,
    first_spill_slot: Slot,
    free_spill_slots: Vec<Slot>,
    program: Program,
}

/// Returns the code for the first `output_count` outputs and the flip-flops that they depend on.
pub(super) fn generate_program(
    netlist: &Netlist,
    output_count: usize,
    register_count: usize,
) -> Program {
    let tasks = order_tasks(netlist, output_count);
    let net_count = netlist.get_net_count();
    let first_gate = netlist.get_first_gate();
    let first_spill_slot = first_gate + netlist.outputs.len();
    let mut allocator = RegisterAllocator {
        netlist,
        pending_reads: vec![Vec::new(); net_count],
        register_by_net: vec![None; net_count],
        slot_by_net: (0..net_count)
            .map(|net| (net < first_gate).then_some(net))
            .collect(),
        net_by_register: vec![None; register_count],
        first_spill_slot,
        free_spill_slots: Vec::new(),
        program: Program {
            instructions: Vec::new(),
            slot_count: first_spill_slot,
        },
    };
    for (index, task) in tasks.iter().enumerate().rev() {
        for &net in task.get_inputs(netlist) {
            allocator.pending_reads[net].push(index);
        }
    }
    for task in tasks {
        for &net in task.get_inputs(netlist) {
            allocator.pending_reads[net].pop();
        }
        match task {
            Task::Compute(net) => allocator.emit_gate(net),
            Task::Write(write) => allocator.emit_write(write),
        }
    }
    allocator.program
}

impl RegisterAllocator<'_> {
    fn emit_instruction(&mut self, instruction: Instruction) {
        self.program.instructions.push(instruction);
    }

    /// Returns the index of the next task that reads `net`, or `usize::MAX` if none does.
    fn get_next_read(&self, net: Net) -> usize {
        self.pending_reads[net]
            .last()
            .copied()
            .unwrap_or(usize::MAX)
    }

    fn get_operand(&self, net: Net) -> Operand {
        match self.register_by_net[net] {
            Some(register) => Operand::Register(register),
            None => Operand::Memory(self.slot_by_net[net].expect("a live value has a location")),
        }
    }

    /// Returns the register of `net` if the current task is its last reader.
    fn find_reusable_register(&self, net: Net) -> Option<Register> {
        self.register_by_net[net].filter(|_| self.pending_reads[net].is_empty())
    }

    fn assign_register(&mut self, register: Register, net: Net) {
        if let Some(previous_net) = self.net_by_register[register].replace(net) {
            self.register_by_net[previous_net] = None;
        }
        self.register_by_net[net] = Some(register);
    }

    /// Returns a register that may be overwritten and holds none of `protected_nets`.
    fn free_register(&mut self, protected_nets: &[Net]) -> Register {
        let get_next_use = |register: &Register| match self.net_by_register[*register] {
            Some(net) if protected_nets.contains(&net) => 0,
            Some(net) => self.get_next_read(net),
            None => usize::MAX,
        };
        let registers = (0..self.net_by_register.len()).rev();
        let register = registers
            .max_by_key(get_next_use)
            .expect("the processor has registers");
        if let Some(net) = self.net_by_register[register].take() {
            self.register_by_net[net] = None;
            if self.slot_by_net[net].is_none() {
                let slot = self
                    .free_spill_slots
                    .pop()
                    .unwrap_or(self.program.slot_count);
                self.program.slot_count = self.program.slot_count.max(slot + 1);
                self.slot_by_net[net] = Some(slot);
                self.emit_instruction(Instruction::Store {
                    destination: slot,
                    source: register,
                });
            }
        }
        register
    }

    /// Copies `net` into a register that holds none of `protected_nets`.
    fn copy_to_free_register(&mut self, net: Net, protected_nets: &[Net]) -> Register {
        let destination = self.free_register(protected_nets);
        self.emit_instruction(Instruction::Load {
            destination,
            source: self.get_operand(net),
        });
        destination
    }

    /// Returns the register of `net`, and loads it from memory first if necessary.
    fn load_net(&mut self, net: Net, protected_nets: &[Net]) -> Register {
        self.register_by_net[net].unwrap_or_else(|| {
            let register = self.copy_to_free_register(net, protected_nets);
            self.assign_register(register, net);
            register
        })
    }

    /// Releases the register and the spill slot of `net` if no later task reads it.
    fn release_if_dead(&mut self, net: Net) {
        if !self.pending_reads[net].is_empty() {
            return;
        }
        if let Some(register) = self.register_by_net[net].take() {
            self.net_by_register[register] = None;
        }
        let slot = self.slot_by_net[net].take();
        self.free_spill_slots
            .extend(slot.filter(|&slot| slot >= self.first_spill_slot));
    }

    fn emit_gate(&mut self, net: Net) {
        let gate = self.netlist.get_gate(net).expect("a gate drives the net");
        let inputs = gate.get_used_inputs();
        let mut pins: Vec<usize> = (0..inputs.len()).collect();
        // Values in registers sort before values in memory. Within each kind, the value that is
        // read again soonest comes first.
        let rank_pin = |&pin: &usize| {
            (
                self.register_by_net[inputs[pin]].is_none(),
                self.get_next_read(inputs[pin]),
            )
        };
        // A three-input instruction overwrites one of its inputs.
        let overwritten_pin = (inputs.len() == 3).then(|| {
            let dead_pin = (0..3).find(|&pin| self.find_reusable_register(inputs[pin]).is_some());
            pins.remove(
                dead_pin
                    .or((0..3).max_by_key(rank_pin))
                    .expect("the gate has three pins"),
            )
        });
        // Only the second operand can be in memory. AND-NOT is the only two-input gate whose
        // operands cannot be swapped.
        if inputs.len() == 3 || gate.table != AND_NOT {
            pins.sort_by_key(rank_pin);
        }
        let first_pin = pins[0];
        let second_pin = pins[pins.len() - 1];
        let first = self.load_net(inputs[first_pin], inputs);
        let destination = match overwritten_pin {
            Some(pin) => self
                .find_reusable_register(inputs[pin])
                .unwrap_or_else(|| self.copy_to_free_register(inputs[pin], inputs)),
            None => pins
                .iter()
                .find_map(|&pin| self.find_reusable_register(inputs[pin]))
                .unwrap_or_else(|| self.free_register(inputs)),
        };

        let mut pin_tables = [INPUTS[2]; 3];
        pin_tables[second_pin] = INPUTS[1];
        pin_tables[first_pin] = INPUTS[0];
        let table = compose_tables(gate.table, pin_tables);
        let second = self.get_operand(inputs[second_pin]);
        self.emit_instruction(Instruction::Logic {
            destination,
            first,
            second,
            table,
        });
        for &input in inputs {
            self.release_if_dead(input);
        }
        self.assign_register(destination, net);
    }

    fn emit_write(&mut self, Write { slot, net }: Write) {
        let is_flip_flop = self.netlist.get_flip_flop(slot).is_some();
        // A flip-flop whose next value is its own output needs no instruction.
        if slot != net || !is_flip_flop {
            let register = self.load_net(net, &[]);
            if is_flip_flop && !self.pending_reads[slot].is_empty() {
                // The flip-flop's current value is still needed, so load it before the store.
                self.load_net(slot, &[net]);
                self.slot_by_net[slot] = None;
            }
            self.emit_instruction(Instruction::Store {
                destination: slot,
                source: register,
            });
            self.slot_by_net[net].get_or_insert(slot);
        }
        self.release_if_dead(net);
    }
}
