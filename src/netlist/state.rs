//! The values of the inputs, flip-flops and outputs in 512 instances of a netlist.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::codegen::{CycleScope, LoadedNetlist};
use super::planes::{Plane, WordPlanes};
use super::structure::Netlist;
use super::structure::nets::{IN_DATA, ONE};
use super::structure::outputs::OUT_DATA;

pub(crate) struct NetlistState<'a> {
    pub(super) netlist: &'a Netlist,
    code: LoadedNetlist,
    /// The memory of the compiled code, indexed by slot. A slot is the index of a plane, and the
    /// slot of an input equals its net's index.
    pub(super) planes: Vec<Plane>,
}

impl<'a> NetlistState<'a> {
    pub fn new(netlist: &'a Netlist, code: LoadedNetlist) -> Self {
        let mut planes = vec![Plane::ZEROS; code.slot_count];
        planes[ONE] = Plane::ONES;
        Self {
            netlist,
            code,
            planes,
        }
    }

    /// Returns a new state of the same netlist with the same fault switches, powered up from
    /// `seed`.
    pub fn create_powered_up_copy(&self, seed: u32) -> Self {
        let mut copy = Self::new(self.netlist, self.code);
        let switches = self.netlist.get_first_switch()..self.netlist.get_first_flip_flop();
        copy.planes[switches.clone()].copy_from_slice(&self.planes[switches]);
        copy.initialize_flip_flops(seed);
        copy
    }

    /// Gives the flip-flops without an initial value independent random values in each instance.
    /// A `seed` of 0 clears them instead.
    pub(super) fn initialize_flip_flops(&mut self, seed: u32) {
        let flip_flops = &self.netlist.flip_flops;
        let mut rng = ChaCha8Rng::seed_from_u64(seed.into());
        for (plane, flip_flop) in self.get_flip_flops_mut().iter_mut().zip(flip_flops) {
            match flip_flop.initial_value {
                Some(value) => *plane = Plane::from_bool(value),
                None if seed == 0 => *plane = Plane::ZEROS,
                None => rng.fill_bytes(bytemuck::bytes_of_mut(plane)),
            }
        }
    }

    /// Computes the outputs just before a rising edge, and the flip-flops just after it.
    pub(super) fn run_cycle(&mut self, scope: CycleScope) {
        self.code.run_cycle(&mut self.planes, scope);
    }

    #[inline(always)]
    pub(super) fn get_in_data_mut(&mut self) -> &mut [WordPlanes] {
        self.planes[IN_DATA..self.netlist.get_first_switch()]
            .as_chunks_mut()
            .0
    }

    pub fn get_switches_mut(&mut self) -> &mut [Plane] {
        &mut self.planes[self.netlist.get_first_switch()..self.netlist.get_first_flip_flop()]
    }

    pub(super) fn get_flip_flops_mut(&mut self) -> &mut [Plane] {
        &mut self.planes[self.netlist.get_first_flip_flop()..self.netlist.get_first_gate()]
    }

    #[inline(always)]
    pub(super) fn get_outputs(&self) -> &[Plane] {
        &self.planes[self.netlist.get_first_gate()..][..self.netlist.outputs.len()]
    }

    #[inline(always)]
    pub(super) fn get_out_data(&self) -> &[WordPlanes] {
        self.get_outputs()[OUT_DATA..].as_chunks().0
    }
}
