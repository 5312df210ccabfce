//! Builds miters: circuits that contain a design with and without a fault, and whose output is true
//! if the two differ.

use dotcheck_core::circuit::truth_table::MUX;
use dotcheck_core::circuit::{Graph, Literal};

use crate::netlist::nets::{FLUSH, IN_DATA, IN_VALID, ONE, OUT_READY, RESET};
use crate::netlist::outputs::{IN_READY, OUT_DATA, OUT_VALID};
use crate::netlist::{GateFault, Net, Netlist, add_gates_to_graph};

/// The maximum number of cycles that are unrolled to find the first result after reset.
const MAX_LATENCY: usize = 64;

/// The state of a full pipeline that accepts a vector in every cycle, and whose handshake does not
/// depend on the data.
pub(super) struct SteadyState {
    /// For each net, whether the handshake depends on it.
    is_control: Vec<bool>,
    /// For each source net, its constant value if it is a control input or a control flip-flop.
    constants: Vec<Option<Literal>>,
    latency: usize,
}

/// The literals of one unrolled clock cycle.
struct UnrolledCycle {
    outputs: Vec<Literal>,
    /// The cycle's sources, with each flip-flop replaced by its next value.
    next_sources: Vec<Literal>,
}

/// Builds the miters of one fault in `graph`. The source nets of a netlist are those before its
/// gates: constants, inputs and flip-flops.
pub(super) struct Miter<'a> {
    netlist: &'a Netlist,
    fault: GateFault,
    pub graph: Graph,
}

impl<'a> Miter<'a> {
    pub fn new(netlist: &'a Netlist, fault: GateFault) -> Self {
        Self {
            netlist,
            fault,
            graph: Graph::default(),
        }
    }

    /// Returns a literal for each source net: the one from `get_literal`, or else a new input.
    fn create_sources(&mut self, get_literal: impl Fn(Net) -> Option<Literal>) -> Vec<Literal> {
        let create_source = |net| match net {
            ..=ONE => Literal::from(net == ONE),
            _ => get_literal(net).unwrap_or_else(|| self.graph.add_input()),
        };
        (0..self.netlist.get_first_gate())
            .map(create_source)
            .collect()
    }

    fn unroll_cycle(&mut self, sources: &[Literal], fault: Option<GateFault>) -> UnrolledCycle {
        let netlist = self.netlist;
        let mut literals = sources.to_vec();
        add_gates_to_graph(&mut self.graph, netlist, &mut literals, fault);
        let get_next_net = |net| {
            netlist
                .get_flip_flop(net)
                .map_or(net, |flip_flop| flip_flop.next)
        };
        UnrolledCycle {
            outputs: netlist.outputs.iter().map(|&net| literals[net]).collect(),
            next_sources: (0..sources.len())
                .map(|net| literals[get_next_net(net)])
                .collect(),
        }
    }

    /// Returns a literal that is true if `left` and `right` differ at any index.
    fn compare_literals(&mut self, left: &[Literal], right: &[Literal]) -> Literal {
        let mut any_difference = Literal::FALSE;
        for (&left_literal, &right_literal) in left.iter().zip(right) {
            let difference = self.graph.add_xor(left_literal, right_literal);
            any_difference = self.graph.add_or(any_difference, difference);
        }
        any_difference
    }

    /// Returns a literal that is true if the fault changes an output or a flip-flop in one cycle,
    /// starting from any state.
    pub fn build_state_difference(&mut self) -> Literal {
        let sources = self.create_sources(|_| None);
        let [original, mutant] = [None, Some(self.fault)].map(|fault| {
            let cycle = self.unroll_cycle(&sources, fault);
            [cycle.outputs, cycle.next_sources].concat()
        });
        self.compare_literals(&original, &mutant)
    }

    /// Resets the design, and then holds `in_valid` high with `in_data` at zero until its control
    /// state no longer changes. Returns `None` if the design has no steady state, or if the
    /// handshake depends on the data or on the fault.
    pub fn find_steady_state(&mut self, power_up_cycles: u32) -> Option<SteadyState> {
        let netlist = self.netlist;
        let is_control = netlist.find_fan_in_cone(&netlist.outputs[..OUT_DATA]);
        let depends_on_data = is_control[IN_DATA..netlist.get_first_flip_flop()].contains(&true);
        if depends_on_data || is_control[self.fault.net] {
            return None;
        }
        let mut sources = self.create_sources(|net| {
            let initial_value = netlist
                .get_flip_flop(net)
                .and_then(|flip_flop| flip_flop.initial_value);
            Some(Literal::from(
                matches!(net, RESET | OUT_READY) || initial_value == Some(true),
            ))
        });
        for _ in 0..power_up_cycles {
            sources = self.unroll_cycle(&sources, None).next_sources;
        }
        sources[RESET] = Literal::FALSE;
        sources[IN_VALID] = Literal::TRUE;
        let select_control = |literals: &[Literal]| -> Vec<Option<Literal>> {
            let nets = 0..literals.len();
            nets.map(|net| (net < IN_DATA || is_control[net]).then_some(literals[net]))
                .collect()
        };
        for latency in 0..MAX_LATENCY {
            let cycle = self.unroll_cycle(&sources, None);
            if cycle.outputs[IN_READY] != Literal::TRUE {
                return None;
            }
            if cycle.outputs[OUT_VALID] == Literal::TRUE {
                let constants = select_control(&sources);
                let is_steady = constants == select_control(&cycle.next_sources);
                return is_steady.then_some(SteadyState {
                    is_control,
                    constants,
                    latency,
                });
            }
            sources = cycle.next_sources;
        }
        None
    }

    /// Returns a literal that is true if the fault changes the result of `frame`, which is one
    /// value of `in_data`, when that frame is sent back to back among arbitrary other frames.
    pub fn build_result_difference(
        &mut self,
        steady_state: &SteadyState,
        frame: &[Literal],
    ) -> Literal {
        let mut frames = vec![frame.to_vec()];
        frames.resize_with(steady_state.latency + 1, || {
            frame.iter().map(|_| self.graph.add_input()).collect()
        });
        let [original, mutant] = [None, Some(self.fault)].map(|fault| {
            let mut sources = self.create_sources(|net| steady_state.constants[net]);
            let mut outputs = Vec::new();
            for frame in &frames {
                sources[IN_DATA..][..frame.len()].copy_from_slice(frame);
                let cycle = self.unroll_cycle(&sources, fault);
                outputs = cycle.outputs;
                sources = cycle.next_sources;
            }
            outputs
        });
        self.compare_literals(&original, &mutant)
    }

    /// Returns a literal that is true if, outside reset and flush, the design or its mutant can
    /// behave differently from a rigid pipeline. The data registers of a rigid pipeline all advance
    /// as in the steady state when `in_ready` is high, and all hold their values when it is low.
    pub fn build_rigidity_violation(&mut self, steady_state: &SteadyState) -> Literal {
        let any_sources =
            self.create_sources(|net| matches!(net, RESET | FLUSH).then_some(Literal::FALSE));
        let steady_sources =
            self.create_sources(|net| steady_state.constants[net].or(Some(any_sources[net])));
        let flip_flops = self.netlist.get_first_flip_flop()..self.netlist.get_first_gate();
        let mut actual = Vec::new();
        let mut expected = Vec::new();
        for fault in [None, Some(self.fault)] {
            let any_cycle = self.unroll_cycle(&any_sources, fault);
            let steady_cycle = self.unroll_cycle(&steady_sources, fault);
            for net in flip_flops
                .clone()
                .filter(|&net| !steady_state.is_control[net])
            {
                let mux_inputs = [
                    any_sources[net],
                    steady_cycle.next_sources[net],
                    any_cycle.outputs[IN_READY],
                ];
                actual.push(any_cycle.next_sources[net]);
                expected.push(self.graph.add_function(MUX, mux_inputs));
            }
            actual.extend(&any_cycle.outputs[OUT_DATA..]);
            expected.extend(&steady_cycle.outputs[OUT_DATA..]);
        }
        self.compare_literals(&actual, &expected)
    }
}
