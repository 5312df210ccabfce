//! Connects the wrapper's nets to a design's ports bit by bit, and rejects an input bit that has no
//! driver or more than one.

use bitvec::vec::BitVec;
use dotcheck_core::error::{Result, bail};
use itertools::Itertools;

use super::bus::Bus;
use super::pins::{BusLayout, Pin, assign_pins, list_pins};
use super::port::{Direction, Port};

/// One bit of an expression in the wrapper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bit {
    Constant(bool),
    Net {
        net_index: usize,
        bit_index: usize,
        is_inverted: bool,
    },
}

impl Bit {
    pub const ZERO: Self = Self::Constant(false);

    fn invert_if(mut self, condition: bool) -> Self {
        match &mut self {
            Self::Constant(value) => *value ^= condition,
            Self::Net { is_inverted, .. } => *is_inverted ^= condition,
        }
        self
    }

    /// Returns the bit that would follow this one within a single part-select or constant.
    fn get_successor(mut self) -> Self {
        if let Self::Net { bit_index, .. } = &mut self {
            *bit_index += 1;
        }
        self
    }
}

/// A packed vector in the wrapper.
struct Net {
    name: String,
    width: usize,
}

/// The connections of one port so far. `drivers` and `used_bits` have one entry for each bit.
struct PortConnections {
    /// The index of the port's first net. An unpacked array has one net for each element.
    first_net_index: usize,
    /// The driver of each bit of an input.
    drivers: Vec<Option<Bit>>,
    /// The bits that a role or a tie drives or reads. A bit that has only the constant `Bus::fill`
    /// is not marked.
    used_bits: BitVec,
}

/// The connections between a design's ports and the wrapper's nets.
pub(super) struct Wiring<'a> {
    ports: &'a [Port],
    /// The nets of the ports, followed by those of [`Wiring::add_net`].
    nets: Vec<Net>,
    /// One entry for each of `ports`.
    connections: Vec<PortConnections>,
}

/// Returns the escaped identifier of the wrapper's wire that is connected to `port`.
pub(super) fn format_wire_name(port: &Port) -> String {
    format!("\\dut_{} ", port.name)
}

/// Lists the packed vectors of a port's wire: one for each element of its unpacked dimensions.
fn list_port_nets(port: &Port) -> impl Iterator<Item = Net> {
    let dimensions = port.port_type.get_unpacked_dimensions();
    let index_ranges = dimensions.into_iter().map(|bounds| bounds.get_indices());
    index_ranges.multi_cartesian_product().map(|indices| {
        let selection: String = indices.iter().map(|index| format!("[{index}]")).collect();
        Net {
            name: format_wire_name(port) + &selection,
            width: port.port_type.get_packed_width(),
        }
    })
}

impl<'a> Wiring<'a> {
    pub fn new(ports: &'a [Port]) -> Self {
        let mut nets = Vec::new();
        let mut connections = Vec::new();
        for port in ports {
            let width = port.port_type.get_width();
            connections.push(PortConnections {
                first_net_index: nets.len(),
                drivers: vec![None; width],
                used_bits: BitVec::repeat(false, width),
            });
            nets.extend(list_port_nets(port));
        }
        Self {
            ports,
            nets,
            connections,
        }
    }

    /// Registers a net that the wrapper declares, and returns its bits.
    pub fn add_net(&mut self, name: &str, width: usize) -> Vec<Bit> {
        let net_index = self.nets.len();
        self.nets.push(Net {
            name: name.into(),
            width,
        });
        (0..width)
            .map(|bit_index| Bit::Net {
                net_index,
                bit_index,
                is_inverted: false,
            })
            .collect()
    }

    /// Returns the total number of bits of an input `bus` that has `item_count` items.
    pub fn count_input_pins(&self, bus: &Bus, item_count: usize) -> Result<usize> {
        Ok(list_pins(self.ports, bus, item_count, Direction::Input)?.len())
    }

    /// Drives each bit of each item of an input `bus` with `get_driver(item_index, bit_index)`.
    pub fn drive_bus(
        &mut self,
        bus: &Bus,
        layout: BusLayout,
        get_driver: impl Fn(usize, usize) -> Bit,
    ) -> Result<()> {
        let pins = list_pins(self.ports, bus, layout.item_count, Direction::Input)?;
        for (index, pin) in assign_pins(bus, layout, &pins)?.into_iter().enumerate() {
            let Some(pin) = pin else { continue };
            let connections = &mut self.connections[pin.port_index];
            if connections.used_bits.replace(pin.bit_index, true) {
                let port_name = &self.ports[pin.port_index].name;
                bail!("bit {} of `{port_name}` is driven twice", pin.bit_index);
            }
            let driver = get_driver(index / layout.item_width, index % layout.item_width);
            connections.drivers[pin.bit_index] = Some(driver.invert_if(pin.is_inverted));
        }
        // The bits that belong to no item default to 0, unless the bus shares its ports with other
        // roles. There, a default would suppress the error for the undriven bits of a missing role.
        let default_fill = if bus.is_shared() { None } else { Some(false) };
        if let Some(fill) = bus.fill.or(default_fill) {
            for pin in pins {
                let driver = &mut self.connections[pin.port_index].drivers[pin.bit_index];
                driver.get_or_insert(Bit::Constant(fill));
            }
        }
        Ok(())
    }

    /// Returns the bits of an output `bus`, item by item. A bit that the port omits is 0.
    pub fn read_bus(&mut self, bus: &Bus, layout: BusLayout) -> Result<Vec<Bit>> {
        let pins = list_pins(self.ports, bus, layout.item_count, Direction::Output)?;
        let assigned_pins = assign_pins(bus, layout, &pins)?;
        for pin in assigned_pins.iter().flatten() {
            self.connections[pin.port_index]
                .used_bits
                .set(pin.bit_index, true);
        }
        let get_bit = |pin: Option<Pin>| pin.map_or(Bit::ZERO, |pin| self.get_output_bit(pin));
        Ok(assigned_pins.into_iter().map(get_bit).collect())
    }

    fn get_output_bit(&self, pin: Pin) -> Bit {
        let first_net_index = self.connections[pin.port_index].first_net_index;
        let net_width = self.nets[first_net_index].width;
        Bit::Net {
            net_index: first_net_index + pin.bit_index / net_width,
            bit_index: pin.bit_index % net_width,
            is_inverted: pin.is_inverted,
        }
    }

    /// Returns a signal for each bit of an output `bus` that no role has read. It is high if that
    /// bit differs from `fill`. As for an input, a `!` on the bus does not invert the fill.
    pub fn list_fill_errors(&self, bus: &Bus, item_count: usize, fill: bool) -> Result<Vec<Bit>> {
        let mut pins = list_pins(self.ports, bus, item_count, Direction::Output)?;
        pins.retain(|pin| !self.connections[pin.port_index].used_bits[pin.bit_index]);
        let get_error_bit = |pin| {
            self.get_output_bit(Pin {
                is_inverted: fill,
                ..pin
            })
        };
        Ok(pins.into_iter().map(get_error_bit).collect())
    }

    /// Renders an `assign` statement for each input. It is an error if any input bit has no driver.
    pub fn render_assignments(&self) -> Result<String> {
        let mut text = String::new();
        let mut undriven_inputs = Vec::new();
        for (port, connections) in self.ports.iter().zip(&self.connections) {
            if port.direction != Direction::Input {
                continue;
            }
            if let Some(description) = describe_undriven_bits(port, &connections.drivers) {
                undriven_inputs.push(description);
                continue;
            }
            let drivers: Vec<Bit> = connections.drivers.iter().flatten().copied().collect();
            let nets = &self.nets[connections.first_net_index..];
            for (net, bits) in nets.iter().zip(drivers.chunks(nets[0].width)) {
                text += &format!(
                    "  assign {} = {};\n",
                    net.name,
                    self.render_expression(bits)
                );
            }
        }
        if !undriven_inputs.is_empty() {
            bail!(
                "nothing drives {}; give each input a role in [rtl.ports] or a value in [rtl.ties]",
                undriven_inputs.join(", ")
            );
        }
        Ok(text)
    }

    /// Renders `bits`, which start with the lowest, as a concatenation. Adjacent bits of one net
    /// become a single part-select, which simulates faster.
    pub fn render_expression(&self, bits: &[Bit]) -> String {
        let runs = bits.chunk_by(|lower, higher| lower.get_successor() == *higher);
        let operands = runs
            .rev()
            .map(|run| self.render_run(run[0], run.len()))
            .join(",\n    ");
        format!("{{{operands}}}")
    }

    /// Renders `width` adjacent bits that start at `lowest_bit`.
    fn render_run(&self, lowest_bit: Bit, width: usize) -> String {
        match lowest_bit {
            Bit::Constant(false) => format!("{width}'d0"),
            Bit::Constant(true) => format!("~{width}'d0"),
            Bit::Net {
                net_index,
                bit_index,
                is_inverted,
            } => {
                let net = &self.nets[net_index];
                let operator = if is_inverted { "~" } else { "" };
                if width == net.width {
                    format!("{operator}{}", net.name)
                } else {
                    format!(
                        "{operator}{}[{}:{bit_index}]",
                        net.name,
                        bit_index + width - 1
                    )
                }
            }
        }
    }
}

/// Describes the lowest run of bits of `port` that have no driver, if there is one.
fn describe_undriven_bits(port: &Port, drivers: &[Option<Bit>]) -> Option<String> {
    let lowest_index = drivers.iter().position(Option::is_none)?;
    let bit_count = drivers[lowest_index..]
        .iter()
        .take_while(|driver| driver.is_none())
        .count();
    if bit_count == drivers.len() {
        return Some(format!("`{}`", port.name));
    }
    Some(format!(
        "bits {}:{lowest_index} of `{}`",
        lowest_index + bit_count - 1,
        port.name
    ))
}
