//! Maps the items of a bus, such as its lanes, to single bits of a design's ports, and checks that
//! the widths match.

use dotcheck_core::error::{Error, Result, bail};

use super::bus::{Bus, LANE_PLACEHOLDER};
use super::port::{Direction, Port, split_name_and_selection};

/// One bit of a port of the design.
#[derive(Clone, Copy)]
pub(super) struct Pin {
    pub port_index: usize,
    pub bit_index: usize,
    pub is_inverted: bool,
}

/// The number and width of the items that a bus carries.
#[derive(Clone, Copy)]
pub(super) struct BusLayout {
    pub item_count: usize,
    pub item_width: usize,
    /// The number of low bits of an item that a port may omit, such as the padding of tf32.
    pub optional_bit_count: usize,
    /// An alternative stride in bits: a port may give each item a slot of this width, with unused
    /// bits above the item.
    pub slot_width: usize,
}

impl BusLayout {
    /// Creates a layout whose items have no padding and no wider slot.
    pub fn new(item_count: usize, item_width: usize) -> Self {
        Self {
            item_count,
            item_width,
            optional_bit_count: 0,
            slot_width: item_width,
        }
    }

    /// Returns the stride with which the items fill exactly `available_width` bits, if there is
    /// one.
    fn find_exact_stride(self, available_width: usize) -> Option<usize> {
        let unpadded_width = self.item_width - self.optional_bit_count;
        let strides = [self.item_width, self.slot_width, unpadded_width];
        strides
            .into_iter()
            .find(|stride| stride * self.item_count == available_width)
    }
}

/// Lists every bit that a `bus` of `item_count` items names, from the lowest upwards. All of them
/// must belong to `ports` that have `direction`.
pub(super) fn list_pins(
    ports: &[Port],
    bus: &Bus,
    item_count: usize,
    direction: Direction,
) -> Result<Vec<Pin>> {
    let mut pins = Vec::new();
    for slice in &bus.slices {
        let repeat_count = if slice.contains(LANE_PLACEHOLDER) {
            item_count
        } else {
            1
        };
        for item_index in 0..repeat_count {
            let slice = slice
                .trim()
                .replace(LANE_PLACEHOLDER, &item_index.to_string());
            pins.extend(list_slice_pins(ports, &slice, direction)?);
        }
    }
    Ok(pins)
}

fn list_slice_pins(ports: &[Port], slice: &str, direction: Direction) -> Result<Vec<Pin>> {
    let is_inverted = slice.starts_with('!');
    let (name, selection) = split_name_and_selection(slice.strip_prefix('!').unwrap_or(slice));
    let Some(port_index) = ports.iter().position(|port| port.name == name.trim()) else {
        return Err(Error::from_unknown_name(
            "port",
            name,
            ports.iter().map(|port| &port.name),
        ));
    };
    let port = &ports[port_index];
    if port.direction != direction {
        bail!(
            "`{name}` is an {}, but an {direction} is required",
            port.direction
        );
    }
    let bits = port
        .port_type
        .select_bits(selection)
        .map_err(|error| error.with_context(name))?;
    Ok(bits
        .map(|bit_index| Pin {
            port_index,
            bit_index,
            is_inverted,
        })
        .collect())
}

/// Assigns one of the `pins` of `bus` to each bit of each item, item by item. A bit that the port
/// omits gets `None`.
pub(super) fn assign_pins(bus: &Bus, layout: BusLayout, pins: &[Pin]) -> Result<Vec<Option<Pin>>> {
    let BusLayout {
        item_count,
        item_width,
        ..
    } = layout;
    let available_width = pins.len().saturating_sub(bus.offset);
    let stride = bus
        .stride
        .or(layout.find_exact_stride(available_width))
        .unwrap_or(item_width);
    let omitted_bit_count = if stride < item_width {
        layout.optional_bit_count
    } else {
        0
    };
    let connected_width = item_width - omitted_bit_count;
    if stride < connected_width {
        bail!("stride = {stride} is less than the {item_width} bits of each item");
    }

    let required_width = stride
        .saturating_mul(item_count - 1)
        .saturating_add(connected_width);
    let allows_unused_bits = bus.is_shared() || bus.fill.is_some();
    let is_width_valid = if allows_unused_bits {
        required_width <= available_width
    } else {
        stride * item_count == available_width
    };
    if !is_width_valid {
        let breakdown = if item_count > 1 {
            format!(" ({item_count} of {item_width})")
        } else {
            String::new()
        };
        bail!(
            "`{}` has {} bits, but {} are needed{breakdown}",
            bus.format_slices(),
            pins.len(),
            required_width.saturating_add(bus.offset)
        );
    }

    let mut assigned_pins = Vec::with_capacity(item_count * item_width);
    for item_index in 0..item_count {
        let position = if bus.is_reversed {
            item_count - 1 - item_index
        } else {
            item_index
        };
        let item_pins = &pins[bus.offset + position * stride..][..connected_width];
        assigned_pins.extend(std::iter::repeat_n(None, omitted_bit_count));
        assigned_pins.extend(item_pins.iter().copied().map(Some));
    }
    Ok(assigned_pins)
}
