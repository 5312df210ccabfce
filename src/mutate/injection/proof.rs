//! Uses a SAT solver to decide whether a mutation can ever change a result.
//!
//! Either of two arguments proves that it cannot:
//!
//! - From every state, the mutant has the same outputs and the same next state as the original.
//!   This holds for any design.
//! - The design is a rigid pipeline with and without the fault: its data registers all advance when
//!   `in_ready` is high, and all hold when it is low. Timing then changes no result, so it is
//!   enough to prove that no vector gives a different result when vectors are sent back to back.

use std::collections::HashSet;

use dotcheck_core::batch::{Batch, Top};
use dotcheck_core::circuit::Literal;
use dotcheck_core::error::Result;
use dotcheck_core::unit::{Operands, Unit};
use dotcheck_hdl::design::Frame;
use serde::{Deserialize, Serialize};

use super::fault_netlist::{FaultInjectionNetlist, Mutation};
use super::miter::Miter;
use super::sat::{SatResult, solve_satisfiability};
use crate::bench::Target;
use crate::protocol::Protocol;

/// The solver's conclusion about one mutation.
#[derive(Serialize, Deserialize)]
pub(crate) enum Proof {
    /// The mutant behaves like the original design.
    Equivalent,
    /// The mutant should give a wrong result for one of these vectors.
    Witness(Box<Batch>),
    Undecided,
}

/// Returns one entry for each bit of a frame, which is the wrapper's `in_data`: the bit's value if
/// all vectors have the same one, or else `None`.
fn find_constant_bits(modes: &[Unit], frame: &Frame) -> Vec<Option<bool>> {
    let layout = frame.element_layout;
    let mut bits = vec![None; 32 * frame.get_word_count()];
    let [unit] = modes else { return bits };
    let mut set_constant = |offset: usize, width: u32, value: u64| {
        for bit in 0..width as usize {
            bits[offset + bit] = Some(value >> bit & 1 == 1);
        }
    };
    if unit.operands == Operands::Ab {
        for element in 0..frame.top.get_element_count() {
            set_constant(frame.get_field_offset(element, layout.c), layout.c.bits, 0);
        }
    } else if unit.operands == Operands::Ac {
        for column in 0..frame.top.get_column_count() {
            let b_offset = 32 * frame.get_b_word_index(column);
            for lane in 0..layout.lane_count {
                // The lanes of `b` have the same relative offsets as those of `a`.
                let field = layout.get_a_field(lane);
                set_constant(
                    b_offset + field.offset,
                    field.bits,
                    unit.b_format.encode_one(),
                );
            }
        }
    }
    bits
}

/// Returns the words that the literals `bits` have when exactly `high_inputs` are high.
fn evaluate_frame_words(bits: &[Literal], high_inputs: &HashSet<Literal>) -> Vec<u32> {
    let is_high = |bit: &Literal| *bit == Literal::TRUE || high_inputs.contains(bit);
    let assemble_word = |bits: &[Literal]| {
        bits.iter()
            .rfold(0, |word, bit| word << 1 | u32::from(is_high(bit)))
    };
    bits.chunks(32).map(assemble_word).collect()
}

/// Returns the vectors that the frame `words` contains.
fn extract_vectors(words: &[u32], frame: &Frame, mode_count: usize) -> Batch {
    let layout = frame.element_layout;
    let column_count = frame.top.get_column_count();
    let mut batch = Batch::new(layout);
    let table = batch.get_table_mut();
    for element in 0..frame.top.get_element_count() {
        let a =
            &words[frame.get_a_word_index(element / column_count)..][..layout.operand_word_count];
        let b =
            &words[frame.get_b_word_index(element % column_count)..][..layout.operand_word_count];
        let remaining_words = &words[frame.get_c_word_index(element)..];
        table.push_zeros();
        table.set_record(element, a.iter().chain(b).chain(remaining_words).copied());
        // The wrapper uses the mode of element 0, and treats a mode index that is too large as the
        // last mode.
        if let Some(field) = layout.mode {
            table.set(
                element,
                field,
                table.get(0, field).min(mode_count as u64 - 1),
            );
        }
    }
    batch
}

impl FaultInjectionNetlist {
    /// Tries to prove that `mutation` changes no result, or to find a vector for which it does.
    /// The solver runs up to three times, for at most `max_cpu_seconds` each.
    pub fn prove_equivalence(
        &self,
        target: &Target,
        mutation: Mutation,
        max_cpu_seconds: u64,
    ) -> Result<Proof> {
        let solve_miter = |miter: &Miter, output| {
            solve_satisfiability(&self.abc_path, &miter.graph, output, max_cpu_seconds)
        };
        let mut miter = Miter::new(&self.netlist, self.compute_gate_fault(mutation));
        let state_difference = miter.build_state_difference();
        if let SatResult::Unsatisfiable = solve_miter(&miter, state_difference)? {
            return Ok(Proof::Equivalent);
        }

        // An accumulator's result depends on more than one frame.
        if target.top == Top::Accumulator {
            return Ok(Proof::Undecided);
        }
        let power_up_cycles = Protocol::new(&self.design, target.top).power_up_cycles;
        let Some(steady_state) = miter.find_steady_state(power_up_cycles) else {
            return Ok(Proof::Undecided);
        };
        let frame = Frame::new(&target.modes, target.top);
        let frame_bits: Vec<Literal> = find_constant_bits(&target.modes, &frame)
            .into_iter()
            .map(|constant| constant.map_or_else(|| miter.graph.add_input(), Literal::from))
            .collect();
        let result_difference = miter.build_result_difference(&steady_state, &frame_bits);
        match solve_miter(&miter, result_difference)? {
            SatResult::Satisfiable(high_inputs) => {
                let words = evaluate_frame_words(&frame_bits, &high_inputs);
                Ok(Proof::Witness(Box::new(extract_vectors(
                    &words,
                    &frame,
                    target.modes.len(),
                ))))
            }
            SatResult::Unsatisfiable => {
                let rigidity_violation = miter.build_rigidity_violation(&steady_state);
                Ok(match solve_miter(&miter, rigidity_violation)? {
                    SatResult::Unsatisfiable => Proof::Equivalent,
                    _ => Proof::Undecided,
                })
            }
            SatResult::Unknown => Ok(Proof::Undecided),
        }
    }
}
