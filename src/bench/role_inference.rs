//! Guesses the roles of a design's ports from their names, directions and widths. A role is the
//! function of a port, such as the operand `a` or `in_valid`.

use std::collections::BTreeMap;

use dotcheck_hdl::design::{Direction, Port, Role};

/// The one-bit roles, each with its direction and the words that port names use for it.
const CONTROL_ROLES: [(Role, Direction, &[&str]); 8] = [
    (Role::InValid, Direction::Input, &["valid", "vld", "val"]),
    (Role::InReady, Direction::Output, &["ready", "rdy"]),
    (Role::OutValid, Direction::Output, &["valid", "vld", "val"]),
    (Role::OutReady, Direction::Input, &["ready", "rdy"]),
    (Role::Enable, Direction::Input, &["enable", "en", "ce"]),
    (Role::Flush, Direction::Input, &["flush"]),
    (
        Role::Clear,
        Direction::Input,
        &["clear", "clr", "first", "load"],
    ),
    (Role::Last, Direction::Input, &["last"]),
];
/// The operand roles, each with the words that port names use for it.
const OPERAND_ROLES: [(Role, &[&str]); 3] = [
    (Role::A, &["a", "x", "lhs", "opa"]),
    (Role::B, &["b", "y", "rhs", "opb"]),
    (Role::C, &["c", "z", "acc", "addend", "opc"]),
];
/// The width of the narrowest number format. A narrower port cannot be an operand or a result.
const MIN_DATA_WIDTH: usize = 4;
const FLAGS_WIDTH: usize = 5;

/// The roles that were guessed for a design's ports.
pub(super) struct InferredRoles<'a> {
    pub clocks: Vec<&'a Port>,
    pub reset: Option<&'a Port>,
    pub roles: BTreeMap<Role, InferredBus>,
    /// The ports for which no role was found.
    pub unassigned_ports: Vec<&'a Port>,
}

/// The port or ports that were guessed for one role.
pub(super) struct InferredBus {
    /// The name of the port, or a pattern with `{lane}` if there is one port for each lane.
    pub slice: String,
    /// The total number of bits.
    pub width: usize,
}

impl From<&Port> for InferredBus {
    fn from(port: &Port) -> Self {
        Self {
            slice: port.name.clone(),
            width: port.port_type.get_width(),
        }
    }
}

/// Guesses the clocks, the reset and the roles of `ports`. No port gets more than one role.
pub(super) fn infer_roles(ports: &[Port]) -> InferredRoles<'_> {
    let mut pool = PortPool {
        ports: ports.iter().collect(),
    };
    let is_clock_word = |word: &str| word.ends_with("clk") || word == "clock";
    let clocks =
        std::iter::from_fn(|| pool.take_control(Direction::Input, is_clock_word)).collect();
    let is_reset_word =
        |word: &str| (word.contains("rst") && word != "first") || word.contains("reset");
    let reset = pool.take_control(Direction::Input, is_reset_word);

    let mut roles = BTreeMap::new();
    for (role, direction, words) in CONTROL_ROLES {
        if let Some(port) = pool.take_control(direction, |word| words.contains(&word)) {
            roles.insert(role, port.into());
        }
    }
    if let Some(port) = pool.take_port(Direction::Output, |port| {
        port.port_type.get_width() == FLAGS_WIDTH
    }) {
        roles.insert(Role::Flags, port.into());
    }
    if let Some(port) = pool.take_widest_port(Direction::Output) {
        roles.insert(Role::D, port.into());
    }
    for (role, words) in OPERAND_ROLES {
        if let Some(bus) = pool.take_named_operand(words) {
            roles.insert(role, bus);
        }
    }
    // An operand whose name was not recognised is taken to be the widest remaining input.
    for (role, _) in OPERAND_ROLES {
        if !roles.contains_key(&role)
            && let Some(port) = pool.take_widest_port(Direction::Input)
        {
            roles.insert(role, port.into());
        }
    }
    InferredRoles {
        clocks,
        reset,
        roles,
        unassigned_ports: pool.ports,
    }
}

/// Returns whether the name of a reset suggests that it is active low, as `rst_n` and `nreset` do.
pub(super) fn is_active_low(reset: &Port) -> bool {
    has_word(reset, |word| {
        ["b", "l"].contains(&word) || word.starts_with('n') || word.ends_with("tn")
    })
}

/// Returns whether `predicate` holds for any underscore-separated word of the port's name.
fn has_word(port: &Port, predicate: impl Fn(&str) -> bool) -> bool {
    port.name.to_lowercase().split('_').any(predicate)
}

/// The ports that have no role yet, in the order of their declaration.
struct PortPool<'a> {
    ports: Vec<&'a Port>,
}

impl<'a> PortPool<'a> {
    /// Removes and returns the first port that has `direction` and satisfies `predicate`.
    fn take_port(
        &mut self,
        direction: Direction,
        predicate: impl Fn(&Port) -> bool,
    ) -> Option<&'a Port> {
        let index = self
            .ports
            .iter()
            .position(|port| port.direction == direction && predicate(port))?;
        Some(self.ports.remove(index))
    }

    /// Takes a one-bit port whose name has a word that satisfies `predicate`.
    fn take_control(
        &mut self,
        direction: Direction,
        predicate: impl Fn(&str) -> bool,
    ) -> Option<&'a Port> {
        self.take_port(direction, |port| {
            port.port_type.get_width() == 1 && has_word(port, &predicate)
        })
    }

    fn take_widest_port(&mut self, direction: Direction) -> Option<&'a Port> {
        let candidates = self.ports.iter().filter(|port| port.direction == direction);
        let max_width = candidates.map(|port| port.port_type.get_width()).max()?;
        if max_width < MIN_DATA_WIDTH {
            return None;
        }
        self.take_port(direction, |port| port.port_type.get_width() == max_width)
    }

    /// Takes an input whose name has one of `words`. If that input is the first of a numbered
    /// series, such as `a0`, `a1` and `a2`, the entire series is taken, as one port for each lane.
    fn take_named_operand(&mut self, words: &[&str]) -> Option<InferredBus> {
        let is_operand_word = |word: &str| {
            words.contains(&word.trim_end_matches(|character: char| character.is_ascii_digit()))
        };
        let first_port = self.take_port(Direction::Input, |port| {
            port.port_type.get_width() >= MIN_DATA_WIDTH && has_word(port, is_operand_word)
        })?;
        let pattern = first_port.name.replacen('0', "{lane}", 1);
        let mut lane_count = 1;
        loop {
            let next_name = pattern.replace("{lane}", &lane_count.to_string());
            if self
                .take_port(Direction::Input, |port| port.name == next_name)
                .is_none()
            {
                break;
            }
            lane_count += 1;
        }
        if lane_count == 1 {
            return Some(first_port.into());
        }
        Some(InferredBus {
            slice: pattern,
            width: lane_count * first_port.port_type.get_width(),
        })
    }
}
