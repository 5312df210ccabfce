//! Applies the same inputs to all instances of a netlist, so that the serial driver can run it
//! cycle for cycle as it runs Verilator.

use std::cell::RefCell;

use dotcheck_core::batch::Table;

use super::codegen::CycleScope;
use super::planes::{Plane, WordPlanes};
use super::state::NetlistState;
use super::structure::{nets, outputs};
use super::wide_mask::WideMask;
use crate::protocol::{Control, InstanceMask, SimulationError, Simulator, Status};

/// The first result of an instance that differs from the result of instance 0.
pub(crate) struct Divergence {
    pub instance: usize,
    pub cycle: u32,
    pub out_data: Vec<u32>,
}

/// A simulator whose outputs are those of instance 0.
pub(crate) struct LockstepSimulator<'a> {
    state: NetlistState<'a>,
    out_data: Vec<u32>,
    cycle: u32,
    /// The instances whose handshake and results have equalled those of instance 0 so far.
    matching: Plane,
    /// Receives a divergence for each instance whose first difference is in a result.
    divergences: Option<&'a RefCell<Vec<Divergence>>>,
}

/// Removes from `matching` the instances that differ from instance 0 in any of `planes`, and
/// returns the removed instances.
fn remove_differing_instances(matching: &mut Plane, planes: &[Plane]) -> WideMask {
    let previous = *matching;
    for plane in planes {
        let expected = Plane::from_bool(plane.get_first_bit());
        let differing = plane.combine_with(expected, |actual, expected| actual ^ expected);
        *matching = matching.combine_with(differing, |matching, differing| matching & !differing);
    }
    previous
        .combine_with(*matching, |previous, matching| previous & !matching)
        .to_mask()
}

/// Returns the word whose bit `i` is `get_bit(&planes[i])`.
fn assemble_word(planes: &WordPlanes, get_bit: impl Fn(&Plane) -> bool) -> u32 {
    planes
        .iter()
        .rfold(0, |word, plane| word << 1 | u32::from(get_bit(plane)))
}

impl<'a> LockstepSimulator<'a> {
    pub fn new(state: NetlistState<'a>, divergences: Option<&'a RefCell<Vec<Divergence>>>) -> Self {
        let out_data = vec![0; state.get_out_data().len()];
        Self {
            state,
            out_data,
            cycle: 0,
            matching: Plane::ONES,
            divergences,
        }
    }

    fn apply_inputs(&mut self, control: Control, frames: &Table, index: usize) {
        for (net, signal) in [
            (nets::RESET, Control::RESET),
            (nets::FLUSH, Control::FLUSH),
            (nets::IN_VALID, Control::IN_VALID),
            (nets::OUT_READY, Control::OUT_READY),
        ] {
            self.state.planes[net] = Plane::from_bool(control.contains(signal));
        }
        let in_data = self.state.get_in_data_mut();
        for (planes, word) in in_data.iter_mut().zip(frames.iter_record_words(index)) {
            for (bit, plane) in planes.iter_mut().enumerate() {
                *plane = Plane::from_bool(word >> bit & 1 == 1);
            }
        }
    }

    fn read_status(&self) -> Status {
        let mut status = Status::empty();
        for (output, signal) in [
            (outputs::IN_READY, Status::IN_READY),
            (outputs::OUT_VALID, Status::OUT_VALID),
            (outputs::WRONG_TAG, Status::WRONG_TAG),
            (outputs::WRONG_FILL, Status::WRONG_FILL),
        ] {
            status.set(signal, self.state.get_outputs()[output].get_first_bit());
        }
        status
    }

    fn record_divergences(&mut self, divergences: &mut Vec<Divergence>, is_delivered: bool) {
        let (handshake, data) = self.state.get_outputs().split_at(outputs::OUT_DATA);
        remove_differing_instances(&mut self.matching, handshake);
        if !is_delivered {
            return;
        }
        for instance in remove_differing_instances(&mut self.matching, data).iter_instances() {
            let get_bit = |plane: &Plane| plane.to_mask().has_instance(instance);
            let words = self.state.get_out_data().iter();
            let out_data = words.map(|planes| assemble_word(planes, get_bit)).collect();
            divergences.push(Divergence {
                instance,
                cycle: self.cycle,
                out_data,
            });
        }
    }
}

impl Simulator for LockstepSimulator<'_> {
    fn run_cycle(
        &mut self,
        control: Control,
        frames: &Table,
        index: usize,
    ) -> Result<Status, SimulationError> {
        self.apply_inputs(control, frames, index);
        self.state.run_cycle(CycleScope::AllOutputs);
        for (word, planes) in self.out_data.iter_mut().zip(self.state.get_out_data()) {
            *word = assemble_word(planes, Plane::get_first_bit);
        }
        let status = self.read_status();
        if let Some(divergences) = self.divergences
            && !control.intersects(Control::RESET | Control::FLUSH)
        {
            let is_delivered =
                status.contains(Status::OUT_VALID) && control.contains(Control::OUT_READY);
            self.record_divergences(&mut divergences.borrow_mut(), is_delivered);
        }
        self.cycle += 1;
        Ok(status)
    }

    fn get_out_data(&self) -> &[u32] {
        &self.out_data
    }
}
