//! Describes the project's RTL in `rtl/` in the same terms as a user's design.

use std::path::Path;

use dotcheck_core::batch::Top;
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::files::list_file_names;
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Operands, Unit};

use super::bus::{Bus, Tie, TieValue};
use super::description::{Design, Parameter, Reset};
use super::port::Direction::{self, Input, Output};
use super::port::{Port, PortType};
use super::role::Role;
use super::sources::Sources;

/// The units that `build.rs` verilates, and that `run` checks when it is given no unit.
pub const BUILT_IN_UNITS: [(&str, Top); 6] = [
    ("h100-fp16-fp32", Top::Dot),
    ("a100-bf16-fp32", Top::Dot),
    ("ada-e4m3-fp32:lanes=32", Top::Dot),
    ("fixed-float:addends=16,extra_bits=1", Top::Dot),
    ("v100-fp16-fp16", Top::Accumulator),
    ("a100-tf32-fp32", Top::Tile { rows: 2, cols: 2 }),
];

const SUPPORTED_INPUT_FORMATS: [Format; 6] = [
    Format::FP32,
    Format::TF32,
    Format::BF16,
    Format::FP16,
    Format::E4M3,
    Format::E5M2,
];
const SUPPORTED_ACCUMULATOR_FORMATS: [Format; 2] = [Format::FP32, Format::FP16];
/// Each block of a chain adds pipeline stages, so the timeout grows by this number of cycles.
const TIMEOUT_CYCLES_PER_BLOCK: u32 = 8;
/// The location that error messages show, since these buses come from no bench file.
const BUS_LOCATION: &str = "rtl";

/// A top module of the project's RTL.
#[derive(Clone, Debug)]
pub struct ProjectDesign {
    /// The module's name, parameters and port roles.
    pub design: Design,
    /// The ports of the module under those parameters.
    pub ports: Vec<Port>,
}

/// Lists the `.sv` files of a `directory` that is laid out like `rtl/`, with the packages first.
pub fn list_project_sources(directory: &Path) -> Result<Sources> {
    let mut files = list_file_names(directory, "sv")?;
    if files.is_empty() {
        bail!(
            "{}: there is no .sv file in this directory",
            directory.display()
        );
    }
    files.sort_by_key(|name| !name.to_string_lossy().ends_with("_pkg.sv"));
    let base_directory = std::path::absolute(directory).with_path(directory)?;
    Ok(Sources {
        base_directory,
        files,
        ..Sources::default()
    })
}

/// Returns the module in `rtl/` that computes `unit` with the topology `top`, and its ports. The
/// design has no sources yet.
pub fn describe_project_design(unit: &Unit, top: Top) -> Result<ProjectDesign> {
    if let Some(setting) = find_unsupported_setting(unit) {
        bail!("there is no RTL for {setting}");
    }
    let module = match top {
        Top::Dot => "dot_unit",
        Top::Accumulator => "dot_accumulator",
        Top::Tile { .. } => "mma_tile",
    };
    let block_count = if top == Top::Accumulator {
        1
    } else {
        unit.blocks()
    };
    let lane_count = block_count * unit.block;
    let reset = Reset {
        ports: vec![Bus::from_slice("!rst_ni", BUS_LOCATION)],
        cycle_count: 1,
        is_allowed_in_flight: true,
    };
    let mut design = Design {
        parameters: list_parameters(unit, top, lane_count),
        padded_lane_count: Some(lane_count),
        clocks: vec![Bus::from_slice("clk_i", BUS_LOCATION)],
        reset: Some(reset),
        timeout: Design::DEFAULT_TIMEOUT + TIMEOUT_CYCLES_PER_BLOCK * block_count as u32,
        running_sum: true,
        ..Design::new(module, Sources::default())
    };

    let mut ports = vec![
        create_port("clk_i".into(), Input, 1),
        create_port("rst_ni".into(), Input, 1),
    ];
    for (role, port) in list_role_ports(unit, top, block_count) {
        let bus = Bus::from_slice(&port.name, BUS_LOCATION);
        if role == Role::Random && !unit.out_round.is_stochastic() {
            design.ties.push(Tie {
                bus,
                values: vec![TieValue::Number(0)],
            });
        } else {
            design.roles.insert(role, bus);
        }
        ports.push(port);
    }
    Ok(ProjectDesign { design, ports })
}

/// Returns the first setting of `unit` that the RTL does not implement, as `key=value`.
fn find_unsupported_setting(unit: &Unit) -> Option<String> {
    if let Some(setting) = unit.find_setting_without_rtl() {
        Some(setting)
    } else if !SUPPORTED_INPUT_FORMATS.contains(&unit.in_format) {
        Some(format!("in_format={}", unit.in_format))
    } else if !SUPPORTED_ACCUMULATOR_FORMATS.contains(&unit.acc_format) {
        Some(format!("acc_format={}", unit.acc_format))
    } else if unit.align_round.is_stochastic() {
        Some(format!("align_round={}", unit.align_round))
    } else {
        None
    }
}

fn create_port(name: String, direction: Direction, width: usize) -> Port {
    Port {
        name,
        direction,
        port_type: PortType::from_width(width),
    }
}

/// Lists the port of each role. Its name is that of the role, with the suffix `_i` or `_o`.
fn list_role_ports(unit: &Unit, top: Top, block_count: usize) -> Vec<(Role, Port)> {
    let row_count = top.get_row_count();
    let column_count = top.get_column_count();
    let operand_width = block_count * unit.block * unit.in_format.get_width() as usize;
    let result_width = top.get_element_count() * unit.acc_format.get_width() as usize;
    let random_width = top.get_element_count() * block_count * get_random_bit_count(unit);

    let mut ports = Vec::new();
    let mut add_port = |role: Role, direction, width| {
        let suffix = if direction == Input { "i" } else { "o" };
        ports.push((
            role,
            create_port(format!("{role}_{suffix}"), direction, width),
        ));
    };
    add_port(Role::InValid, Input, 1);
    add_port(Role::InReady, Output, 1);
    add_port(Role::A, Input, row_count * operand_width);
    add_port(Role::B, Input, column_count * operand_width);
    add_port(Role::C, Input, result_width);
    add_port(Role::Random, Input, random_width);
    add_port(Role::OutValid, Output, 1);
    add_port(Role::OutReady, Input, 1);
    add_port(Role::D, Output, result_width);
    if top == Top::Accumulator {
        add_port(Role::Clear, Input, 1);
        add_port(Role::Last, Input, 1);
    }
    ports
}

fn list_parameters(unit: &Unit, top: Top, lane_count: usize) -> Vec<Parameter> {
    let format_bit = |value: bool| format!("1'b{}", u8::from(value));
    let frac_bits = unit
        .frac_bits
        .map_or(format_package_name("exact"), |bits| bits.to_string());
    let min_align_exp = unit
        .min_align_exp
        .map_or(format_package_name("no_floor"), |exponent| {
            exponent.to_string()
        });

    let mut parameters = Vec::new();
    let mut add_parameter = |name: &str, value| {
        parameters.push(Parameter {
            name: name.into(),
            value,
        })
    };
    add_parameter("InFormat", format_package_name(unit.in_format));
    add_parameter("AccFormat", format_package_name(unit.acc_format));
    add_parameter("Block", unit.block.to_string());
    add_parameter("FracBits", frac_bits);
    add_parameter("AlignRound", format_package_name(unit.align_round));
    add_parameter("MinAlignExp", min_align_exp);
    add_parameter("OutRound", format_package_name(unit.out_round));
    add_parameter("OutFracBits", unit.out_frac_bits.to_string());
    add_parameter("SignedZero", format_bit(unit.signed_zero));
    add_parameter("Multiply", format_bit(unit.operands != Operands::Ac));
    add_parameter("RandomBits", get_random_bit_count(unit).to_string());
    if top != Top::Accumulator {
        add_parameter("Lanes", lane_count.to_string());
    }
    if let Top::Tile { rows, cols } = top {
        add_parameter("Rows", rows.to_string());
        add_parameter("Cols", cols.to_string());
    }
    parameters
}

/// Converts a value's name to that of its constant in the RTL: `sr_a` becomes `dot_pkg::SrA`.
fn format_package_name(value: impl ToString) -> String {
    let capitalize_word = |word: &str| word[..1].to_uppercase() + &word[1..];
    let camel_case_name: String = value.to_string().split('_').map(capitalize_word).collect();
    format!("dot_pkg::{camel_case_name}")
}

/// Returns the number of random bits for each block. A port cannot be empty, so it is at least 1.
fn get_random_bit_count(unit: &Unit) -> usize {
    if unit.out_round.is_stochastic() {
        unit.random_bits as usize
    } else {
        1
    }
}
