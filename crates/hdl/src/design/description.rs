//! [`Design`], which holds everything that the bench knows about one RTL design.

use std::collections::BTreeMap;

use dotcheck_core::number::Flags;

use super::bus::{Bus, Tie};
use super::role::Role;
use super::sources::Sources;

/// A value for a parameter of the top module.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The name of the parameter.
    pub name: String,
    /// A SystemVerilog expression or type.
    pub value: String,
}

/// The reset inputs of a design, and the conditions for asserting them.
#[derive(Clone, Debug)]
pub struct Reset {
    /// The reset ports. A leading `!` marks one that is active low.
    pub ports: Vec<Bus>,
    /// The number of cycles for which a reset must be held.
    pub cycle_count: u32,
    /// Whether a reset may be asserted while vectors are in flight.
    pub is_allowed_in_flight: bool,
}

/// The optional behaviours of the bench's sender and receiver that a design must tolerate.
#[derive(Clone, Copy, Debug)]
pub struct HandshakeRules {
    /// Whether `in_valid` may be high during a reset. The design must then discard the vector.
    pub offer_in_reset: bool,
    /// Whether `in_valid` may be high during a flush. Designs differ in whether a flush discards
    /// the vector of the same cycle.
    pub offer_in_flush: bool,
    /// Whether `out_ready` may stay low until `out_valid` is high.
    pub wait_for_valid: bool,
}

impl HandshakeRules {
    /// The rules of a bench file that sets none of these keys.
    pub const DEFAULT: Self = Self {
        offer_in_reset: true,
        offer_in_flush: false,
        wait_for_valid: true,
    };
}

/// An RTL design under test: its sources, the roles of its ports, and its timing.
#[derive(Clone, Debug)]
pub struct Design {
    /// The name of the top module.
    pub module: String,
    /// The sources that define the top module.
    pub sources: Sources,
    /// The parameter values with which the top module is instantiated.
    pub parameters: Vec<Parameter>,
    /// The width in bits of each parameter of a packed type. It is empty before elaboration.
    pub parameter_widths: BTreeMap<String, usize>,
    /// The number of lanes on the ports, if that can exceed the unit's. The extra lanes carry +0.
    pub padded_lane_count: Option<usize>,
    /// The clock inputs, which are driven together. A combinational design has none.
    pub clocks: Vec<Bus>,
    /// The reset, if the design has one.
    pub reset: Option<Reset>,
    /// The port bits of each role that the design has.
    pub roles: BTreeMap<Role, Bus>,
    /// The inputs that are driven by constants.
    pub ties: Vec<Tie>,
    /// The handshake behaviours that the design must tolerate.
    pub handshake_rules: HandshakeRules,
    /// The number of rising clock edges from the operands to the result. If the design also has
    /// `out_valid`, this value is checked.
    pub latency: Option<u32>,
    /// The minimum number of cycles from one input transfer to the next.
    pub interval: u32,
    /// The number of cycles without progress after which a result counts as lost.
    pub timeout: u32,
    /// Whether an accumulator's sum is +0 after reset, and keeps accumulating after a beat with
    /// `last`.
    pub running_sum: bool,
    /// Whether an accumulator takes `clear` in a separate beat that has no products.
    pub clear_cycle: bool,
    /// The maximum number of beats in an accumulator's sum, if `lanes` does not limit it.
    pub max_beats: Option<u16>,
}

impl Design {
    /// The default of [`Design::timeout`], in cycles.
    pub const DEFAULT_TIMEOUT: u32 = 1000;

    /// Creates a design with no roles, ties, clock or reset, and with the default timing.
    pub fn new(module: &str, sources: Sources) -> Self {
        Self {
            module: module.into(),
            sources,
            parameters: Vec::new(),
            parameter_widths: BTreeMap::new(),
            padded_lane_count: None,
            clocks: Vec::new(),
            reset: None,
            roles: BTreeMap::new(),
            ties: Vec::new(),
            handshake_rules: HandshakeRules::DEFAULT,
            latency: None,
            interval: 1,
            timeout: Self::DEFAULT_TIMEOUT,
            running_sum: false,
            clear_cycle: false,
            max_beats: None,
        }
    }

    /// Returns whether a port of the design has `role`.
    pub fn has_role(&self, role: Role) -> bool {
        self.roles.contains_key(&role)
    }

    /// Returns the exception flags that the design has outputs for.
    pub fn get_output_flags(&self) -> Flags {
        let flag_roles = Role::FLAGS
            .into_iter()
            .filter(|&(role, _)| self.has_role(role));
        flag_roles.map(|(_, flags)| flags).collect()
    }
}
