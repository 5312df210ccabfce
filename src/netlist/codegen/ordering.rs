//! Orders the work of one clock cycle so that few values are live at the same time.

use std::collections::VecDeque;

use super::instruction::Slot;
use crate::netlist::structure::nets::ZERO;
use crate::netlist::structure::{Gate, Net, Netlist};

/// Stores the value of `net` in the slot of an output, or of a flip-flop as its next value.
#[derive(Clone, Copy)]
pub(super) struct Write {
    pub slot: Slot,
    pub net: Net,
}

#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Evaluates the gate that drives this net.
    Compute(Net),
    Write(Write),
}

impl Task {
    pub fn get_inputs<'a>(&'a self, netlist: &'a Netlist) -> &'a [Net] {
        match self {
            Self::Compute(net) => netlist.get_gate(*net).map_or(&[], Gate::get_used_inputs),
            Self::Write(write) => std::slice::from_ref(&write.net),
        }
    }
}

/// A step of the depth-first traversal.
enum Visit {
    Enter(Net),
    /// All inputs of this gate have been visited.
    Leave(Net),
}

/// Returns the tasks that the first `output_count` outputs depend on, in depth-first order.
///
/// The last stage of a pipeline comes first, so a flip-flop is seldom overwritten while its current
/// value is still needed.
fn list_tasks_depth_first(netlist: &Netlist, output_count: usize) -> Vec<Task> {
    let outputs = (netlist.get_first_gate()..).zip(&netlist.outputs[..output_count]);
    let mut writes: VecDeque<Write> = outputs.map(|(slot, &net)| Write { slot, net }).collect();
    // The slots are initialised with zeros, so a constant 0 output needs no write.
    writes.retain(|write| write.net != ZERO);
    let mut is_visited = vec![false; netlist.get_net_count()];
    let mut tasks = Vec::new();
    while let Some(write) = writes.pop_front() {
        let mut stack = vec![Visit::Enter(write.net)];
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Leave(net) => tasks.push(Task::Compute(net)),
                Visit::Enter(net) if is_visited[net] => {}
                Visit::Enter(net) => {
                    is_visited[net] = true;
                    if let Some(flip_flop) = netlist.get_flip_flop(net) {
                        writes.push_back(Write {
                            slot: net,
                            net: flip_flop.next,
                        });
                    }
                    if let Some(gate) = netlist.get_gate(net) {
                        stack.push(Visit::Leave(net));
                        stack.extend(
                            gate.get_used_inputs()
                                .iter()
                                .rev()
                                .copied()
                                .map(Visit::Enter),
                        );
                    }
                }
            }
        }
        tasks.push(Task::Write(write));
    }
    tasks
}

/// Returns whether it is profitable to run `task` ahead of its depth-first position: a gate must be
/// the last remaining reader of another gate's output, and a write must not overwrite a value that
/// is still needed.
fn is_worth_hoisting(task: &Task, netlist: &Netlist, pending_read_counts: &[usize]) -> bool {
    match task {
        Task::Compute(_) => task
            .get_inputs(netlist)
            .iter()
            .any(|&net| net >= netlist.get_first_gate() && pending_read_counts[net] == 1),
        Task::Write(Write { slot, .. }) => {
            netlist.get_flip_flop(*slot).is_none() || pending_read_counts[*slot] == 0
        }
    }
}

/// Returns the tasks for the first `output_count` outputs. A task that ends the lifetime of a value
/// runs as soon as its inputs are available.
pub(super) fn order_tasks(netlist: &Netlist, output_count: usize) -> Vec<Task> {
    let tasks = list_tasks_depth_first(netlist, output_count);
    let mut readers = vec![Vec::new(); netlist.get_net_count()];
    for (index, task) in tasks.iter().enumerate() {
        for &net in task.get_inputs(netlist) {
            readers[net].push(index);
        }
    }
    let mut pending_read_counts: Vec<usize> = readers.iter().map(Vec::len).collect();
    let mut is_available = vec![false; netlist.get_net_count()];
    is_available[..netlist.get_first_gate()].fill(true);
    let mut is_scheduled = vec![false; tasks.len()];
    let mut ordered_tasks = Vec::new();
    for next_index in 0..tasks.len() {
        let mut candidates = vec![next_index];
        while let Some(index) = candidates.pop() {
            let task = &tasks[index];
            let inputs = task.get_inputs(netlist);
            let is_ready = !is_scheduled[index] && inputs.iter().all(|&net| is_available[net]);
            let is_due =
                index == next_index || is_worth_hoisting(task, netlist, &pending_read_counts);
            if !is_ready || !is_due {
                continue;
            }
            is_scheduled[index] = true;
            ordered_tasks.push(*task);
            if let Task::Compute(net) = *task {
                is_available[net] = true;
                candidates.extend(readers[net].iter().rev());
            }
            for &net in inputs {
                pending_read_counts[net] -= 1;
                if pending_read_counts[net] == 1 {
                    candidates.extend(&readers[net]);
                }
            }
        }
    }
    ordered_tasks
}
