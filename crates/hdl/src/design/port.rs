//! The ports of a module, their types, and the selection of bits from them.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use dotcheck_core::error::{Error, Result, bail};
use itertools::Itertools;

/// The direction of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Direction {
    /// The bench drives the port.
    Input,
    /// The design drives the port.
    Output,
    /// The port is bidirectional, so it cannot have a role.
    Inout,
}

/// The bounds of an array dimension or of a part-select, written `[left:right]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayBounds {
    /// The index before the colon.
    pub left: i64,
    /// The index after the colon.
    pub right: i64,
}

/// The type of a port.
///
/// Its bits are numbered from 0. The lowest bits belong to the right bound of a packed dimension,
/// as in SystemVerilog, and to the lowest index of an unpacked dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PortType {
    /// A single bit.
    Bit,
    /// One dimension of an array.
    Array {
        /// The declared bounds.
        bounds: ArrayBounds,
        /// Whether the dimension is packed.
        is_packed: bool,
        /// The type of each element.
        element: Box<PortType>,
    },
    /// A packed struct. Its first member is in the highest bits.
    Struct(Vec<StructMember>),
}

/// A member of a packed struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructMember {
    /// The name of the member.
    pub name: String,
    /// The type of the member.
    pub member_type: PortType,
}

/// A port of a design's top module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The name of the port.
    pub name: String,
    /// The direction of the port.
    pub direction: Direction,
    /// The type of the port, with the module's parameters applied.
    pub port_type: PortType,
}

impl ArrayBounds {
    /// Returns the indices within the bounds, in ascending order.
    pub(super) fn get_indices(self) -> RangeInclusive<i64> {
        self.left.min(self.right)..=self.left.max(self.right)
    }

    /// Parses the text between the brackets of `[i]`, `[i:j]` or `[i+:n]`.
    fn from_selection(text: &str) -> Option<Self> {
        let parse_index = |text: &str| text.trim().parse::<i32>().ok().map(i64::from);
        if let Some((start, count)) = text.split_once("+:") {
            let start = parse_index(start)?;
            let count = parse_index(count).filter(|&count| count > 0)?;
            return Some(Self {
                left: start + count - 1,
                right: start,
            });
        }
        let (left, right) = text.split_once(':').unwrap_or((text, text));
        Some(Self {
            left: parse_index(left)?,
            right: parse_index(right)?,
        })
    }
}

impl PortType {
    /// Creates the type `logic [width-1:0]`.
    pub fn from_width(width: usize) -> Self {
        let bounds = ArrayBounds {
            left: width as i64 - 1,
            right: 0,
        };
        Self::Array {
            bounds,
            is_packed: true,
            element: Box::new(Self::Bit),
        }
    }

    /// Returns the total number of bits.
    pub fn get_width(&self) -> usize {
        match self {
            Self::Bit => 1,
            Self::Array {
                bounds, element, ..
            } => {
                let element_count = bounds.left.abs_diff(bounds.right) as usize + 1;
                element_count * element.get_width()
            }
            Self::Struct(members) => sum_member_widths(members),
        }
    }

    /// Returns the unpacked dimensions, from the outermost inwards.
    pub(crate) fn get_unpacked_dimensions(&self) -> Vec<ArrayBounds> {
        match self {
            Self::Array {
                bounds,
                is_packed: false,
                element,
            } => [vec![*bounds], element.get_unpacked_dimensions()].concat(),
            _ => Vec::new(),
        }
    }

    /// Returns the number of bits in one element of the unpacked dimensions.
    pub(super) fn get_packed_width(&self) -> usize {
        match self {
            Self::Array {
                is_packed: false,
                element,
                ..
            } => element.get_packed_width(),
            _ => self.get_width(),
        }
    }

    /// Returns the bits that `selection` selects. It is a sequence of `[i]`, `[i:j]`, `[i+:n]` and
    /// `.member`, and an empty one selects all bits.
    pub fn select_bits(&self, selection: &str) -> Result<Range<usize>> {
        match (self, selection.trim_start().split_at_checked(1)) {
            (_, None) if selection.trim().is_empty() => Ok(0..self.get_width()),
            (Self::Struct(members), Some((".", text))) => select_member(members, text),
            (
                Self::Array {
                    bounds,
                    is_packed,
                    element,
                },
                Some(("[", _)),
            ) => {
                let origin = if *is_packed {
                    bounds.right
                } else {
                    *bounds.get_indices().start()
                };
                select_elements(*bounds, origin, element, selection)
            }
            (Self::Bit | Self::Struct(_), Some(("[", _))) => {
                Self::from_width(self.get_width()).select_bits(selection)
            }
            _ => bail!(
                "cannot select `{selection}`: expected [i], [i:j], [i+:n], or .member of a struct"
            ),
        }
    }
}

/// Splits text such as `request.operands[2]` into its leading name and the selection after it.
pub(super) fn split_name_and_selection(text: &str) -> (&str, &str) {
    text.split_at(text.find(['.', '[']).unwrap_or(text.len()))
}

fn sum_member_widths(members: &[StructMember]) -> usize {
    members
        .iter()
        .map(|member| member.member_type.get_width())
        .sum()
}

fn shift_range(range: Range<usize>, offset: usize) -> Range<usize> {
    range.start + offset..range.end + offset
}

/// Selects from a struct. `text` is the name of a member, followed by any selection from it.
fn select_member(members: &[StructMember], text: &str) -> Result<Range<usize>> {
    let (name, inner_selection) = split_name_and_selection(text);
    let Some(index) = members.iter().position(|member| member.name == name) else {
        let member_names = members.iter().map(|member| &member.name);
        return Err(Error::from_unknown_name("member", name, member_names));
    };
    let member_bits = members[index].member_type.select_bits(inner_selection)?;
    Ok(shift_range(
        member_bits,
        sum_member_widths(&members[index + 1..]),
    ))
}

/// Selects from an array whose element with the index `origin` is in the lowest bits.
fn select_elements(
    bounds: ArrayBounds,
    origin: i64,
    element: &PortType,
    selection: &str,
) -> Result<Range<usize>> {
    let split_first_selection = || {
        let (indices, inner_selection) =
            selection.trim_start().strip_prefix('[')?.split_once(']')?;
        Some((ArrayBounds::from_selection(indices)?, inner_selection))
    };
    let Some((selected, inner_selection)) = split_first_selection() else {
        bail!("`{selection}` is not of the form [i], [i:j] or [i+:n] with decimal integers");
    };
    let valid_indices = bounds.get_indices();
    if !valid_indices.contains(&selected.left) || !valid_indices.contains(&selected.right) {
        bail!("`{selection}` is outside the declared range {bounds}");
    }
    let get_bit_offset = |index: i64| index.abs_diff(origin) as usize * element.get_width();
    let left_offset = get_bit_offset(selected.left);
    let right_offset = get_bit_offset(selected.right);
    if selected.left == selected.right {
        return Ok(shift_range(
            element.select_bits(inner_selection)?,
            left_offset,
        ));
    }
    if !inner_selection.trim().is_empty() {
        bail!("`{selection}` selects from a range of elements; a range must come last");
    }
    Ok(left_offset.min(right_offset)..left_offset.max(right_offset) + element.get_width())
}

impl fmt::Display for ArrayBounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}:{}]", self.left, self.right)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:6} {}", self.direction.to_string(), self.name)?;
        let mut inner_type = &self.port_type;
        while let PortType::Array {
            bounds, element, ..
        } = inner_type
        {
            write!(formatter, "{bounds}")?;
            inner_type = element;
        }
        if let PortType::Struct(members) = inner_type {
            write!(
                formatter,
                " {{{}}}",
                members.iter().map(|member| &member.name).join(", ")
            )?;
        }
        match self.port_type.get_width() {
            1 => write!(formatter, " (1 bit)"),
            width => write!(formatter, " ({width} bits)"),
        }
    }
}
