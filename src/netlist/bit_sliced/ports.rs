//! Writes the input ports and reads the output ports of all instances of a netlist.

use bytemuck::Zeroable;

use super::idle_patterns::{IdlePattern, IdlePatterns};
use super::input_buffer::InputBuffer;
use crate::netlist::codegen::CycleScope;
use crate::netlist::planes::{
    InstanceWords, Plane, WordPlanes, as_flat_words, as_flat_words_mut, reduce_or,
    transpose_to_planes, transpose_to_words,
};
use crate::netlist::state::NetlistState;
use crate::netlist::structure::{Net, Netlist, nets, outputs};
use crate::netlist::wide_mask::{INSTANCE_COUNT, WideMask};
use crate::protocol::{HandshakeOutputs, InstanceMask};

/// The wrapper's control inputs in every instance.
#[derive(Clone, Copy)]
pub(super) struct ControlInputs {
    pub reset: WideMask,
    pub flush: WideMask,
    pub in_valid: WideMask,
    pub out_ready: WideMask,
}

impl ControlInputs {
    /// The inputs of a cycle that offers no transfer and accepts any result.
    pub const IDLE: Self = Self {
        reset: WideMask::EMPTY,
        flush: WideMask::EMPTY,
        in_valid: WideMask::EMPTY,
        out_ready: WideMask::ALL,
    };
}

/// A word of `out_data` that is not constantly zero.
pub(super) struct ResultWord {
    /// The index of the word in `out_data`.
    pub index: usize,
    /// Its values at the last call of [`Ports::read_results`].
    pub values: InstanceWords,
    /// Its planes at the last call of [`Ports::save_results`].
    saved_planes: WordPlanes,
}

pub(super) struct Ports<'a> {
    pub state: NetlistState<'a>,
    pub input_buffer: InputBuffer,
    pub result_words: Vec<ResultWord>,
    /// The words of `in_data` that any output depends on.
    used_input_words: Vec<usize>,
    /// The words of `in_data` that `out_valid` depends on.
    valid_input_words: Vec<usize>,
    idle_patterns: IdlePatterns,
    /// The pattern of the current cycle, restricted to the instances that are idle in it.
    active_pattern: Box<IdlePattern>,
}

/// Returns the indices of the words of `in_data` that can affect one of `roots`.
fn list_input_words(netlist: &Netlist, roots: &[Net]) -> Vec<usize> {
    let is_in_cone = netlist.find_fan_in_cone(roots);
    let is_word_used =
        |&word: &usize| is_in_cone[nets::IN_DATA + 32 * word..][..32].contains(&true);
    (0..netlist.input_word_count).filter(is_word_used).collect()
}

impl<'a> Ports<'a> {
    pub fn new(state: NetlistState<'a>) -> Self {
        let netlist = state.netlist;
        let mut result_words = Vec::new();
        for (index, word_nets) in netlist.outputs[outputs::OUT_DATA..].chunks(32).enumerate() {
            if word_nets.iter().any(|&net| net != nets::ZERO) {
                let values = InstanceWords::zeroed();
                result_words.push(ResultWord {
                    index,
                    values,
                    saved_planes: [Plane::ZEROS; 32],
                });
            }
        }
        let idle_patterns = IdlePatterns::new();
        Self {
            state,
            input_buffer: InputBuffer::new(netlist.input_word_count),
            result_words,
            used_input_words: list_input_words(netlist, &netlist.outputs),
            valid_input_words: list_input_words(netlist, &[netlist.outputs[outputs::OUT_VALID]]),
            active_pattern: Box::new(*idle_patterns.get_pattern(0)),
            idle_patterns,
        }
    }

    #[inline(always)]
    pub fn write_controls(&mut self, controls: ControlInputs) {
        let planes = &mut self.state.planes;
        planes[nets::RESET] = Plane::from_mask(controls.reset);
        planes[nets::FLUSH] = Plane::from_mask(controls.flush);
        planes[nets::IN_VALID] = Plane::from_mask(controls.in_valid);
        planes[nets::OUT_READY] = Plane::from_mask(controls.out_ready);
    }

    /// Puts each instance's frame on `in_data`, or the idle data of `cycle` in the instances
    /// `idle`.
    #[inline(always)]
    pub fn write_in_data(&mut self, idle: WideMask, cycle: u32) {
        let has_idle_instances = idle != WideMask::EMPTY;
        if has_idle_instances {
            let pattern = self.idle_patterns.get_pattern(cycle);
            self.active_pattern
                .select_instances(pattern, Plane::from_mask(idle));
        }
        let in_data = self.state.get_in_data_mut();
        for &word in &self.used_input_words {
            transpose_to_planes(&self.input_buffer.words[word], &mut in_data[word]);
            if has_idle_instances {
                self.active_pattern.apply_to_word(&mut in_data[word]);
            }
        }
    }

    /// Simulates a cycle in which all instances are idle, and returns `out_valid`. It writes and
    /// evaluates only what the handshake depends on.
    #[inline(always)]
    pub fn run_drain_cycle(&mut self, cycle: u32) -> WideMask {
        let in_data = self.state.get_in_data_mut();
        for &word in &self.valid_input_words {
            transpose_to_planes(&self.input_buffer.words[word], &mut in_data[word]);
            self.idle_patterns
                .get_pattern(cycle)
                .apply_to_word(&mut in_data[word]);
        }
        self.write_controls(ControlInputs::IDLE);
        self.state.run_cycle(CycleScope::HandshakeOnly);
        self.state.get_outputs()[outputs::OUT_VALID].to_mask()
    }

    /// Simulates a cycle with the inputs that were last written.
    #[inline(always)]
    pub fn run_cycle(&mut self, scope: CycleScope) -> HandshakeOutputs<WideMask> {
        self.state.run_cycle(scope);
        let planes = self.state.get_outputs();
        HandshakeOutputs {
            in_ready: planes[outputs::IN_READY].to_mask(),
            out_valid: planes[outputs::OUT_VALID].to_mask(),
            wrong_tag: planes[outputs::WRONG_TAG].to_mask(),
            wrong_fill: planes[outputs::WRONG_FILL].to_mask(),
        }
    }

    /// Transposes `out_data` into [`ResultWord::values`].
    #[inline(always)]
    pub fn read_results(&mut self) {
        for word in &mut self.result_words {
            transpose_to_words(&self.state.get_out_data()[word.index], &mut word.values);
        }
    }

    /// Saves `out_data` for [`Ports::find_changed_results`].
    #[inline(always)]
    pub fn save_results(&mut self) {
        for word in &mut self.result_words {
            word.saved_planes = self.state.get_out_data()[word.index];
        }
    }

    /// Returns the instances whose `out_data` differs from the saved one.
    #[inline(always)]
    pub fn find_changed_results(&self) -> WideMask {
        let mut difference_planes = [Plane::ZEROS; 32];
        let differences = as_flat_words_mut(&mut difference_planes);
        for word in &self.result_words {
            let current = as_flat_words(&self.state.get_out_data()[word.index]);
            let saved = as_flat_words(&word.saved_planes);
            for index in 0..INSTANCE_COUNT {
                differences[index] |= current[index] ^ saved[index];
            }
        }
        reduce_or(&mut difference_planes).to_mask()
    }
}
