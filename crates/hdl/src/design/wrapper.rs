//! Generates the SystemVerilog wrapper that gives every design the same valid/ready interface.

use std::fmt::Display;

use dotcheck_core::error::{Error, Result, bail};
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Scale, Unit};
use itertools::Itertools;

use super::bus::{Bus, LANE_PLACEHOLDER, Tie, TieValue};
use super::description::{Design, Parameter};
use super::frame::{Frame, WORDS_PER_RESULT};
use super::pins::BusLayout;
use super::port::Port;
use super::role::Role;
use super::wiring::{Bit, Wiring, format_wire_name};

/// The module name of the wrapper, which appears in waveforms.
pub const WRAPPER_MODULE: &str = "dotcheck_shell";

/// The number of bits that each result takes in `out_data`.
const RESULT_WIDTH: usize = 32 * WORDS_PER_RESULT;
/// The offset of the exception flags within a result in `out_data`.
const FLAGS_OFFSET: usize = 64;

/// Renders the instance `dut` of `design`, with its parameters and the port `connections`.
pub(crate) fn render_instance(design: &Design, connections: &[String]) -> String {
    let mut text = format!("  {}", design.module);
    if !design.parameters.is_empty() {
        let render_parameter = |Parameter { name, value }: &Parameter| format!(".{name}({value})");
        let parameters = design
            .parameters
            .iter()
            .map(render_parameter)
            .join(",\n    ");
        text += &format!(" #(\n    {parameters}\n  )");
    }
    text + &format!(" dut (\n    {}\n  );\n", connections.join(",\n    "))
}

/// Renders the wrapper of a `design` that has `ports` and computes `modes`.
///
/// If the roles and ties do not match the ports, the error lists the ports.
pub fn render_wrapper(
    design: &Design,
    ports: &[Port],
    modes: &[Unit],
    frame: &Frame,
) -> Result<String> {
    let body = BodyWriter::new(design, ports, modes, frame)
        .render_body()
        .map_err(|error| {
            let port_list = ports.iter().map(|port| format!("\n  {port}")).join("");
            Error::Input(format!(
                "{error}\nthe ports of `{}` are:{port_list}",
                design.module
            ))
        })?;
    let declarations: String = ports.iter().map(render_wire_declaration).collect();
    let render_connection = |port: &Port| format!(".\\{} ({})", port.name, format_wire_name(port));
    let instance = render_instance(design, &ports.iter().map(render_connection).collect_vec());
    let in_data_msb = 32 * frame.get_word_count() - 1;
    let out_data_msb = RESULT_WIDTH * frame.top.get_element_count() - 1;
    Ok(format!(
        "`timescale 1ns/1ps
module {WRAPPER_MODULE} (
  input wire clk, rst, flush, in_valid, out_ready,
  input wire [{in_data_msb}:0] in_data,
  output wire in_ready, out_valid, wrong_tag, wrong_fill,
  output wire [{out_data_msb}:0] out_data
);
{declarations}{body}{instance}endmodule
"
    ))
}

fn render_wire_declaration(port: &Port) -> String {
    let msb = port.port_type.get_packed_width() - 1;
    let dimensions = port.port_type.get_unpacked_dimensions().iter().join("");
    format!("  wire [{msb}:0] {}{dimensions};\n", format_wire_name(port))
}

/// Returns a function that prefixes an error with the location of `bus` and its bench file `key`.
fn add_bus_context(bus: &Bus, key: impl Display) -> impl FnOnce(Error) -> Error {
    move |error| error.with_context(format!("{}: {key}", bus.location))
}

/// Returns the minimum width that holds `number`. A negative number also needs its sign bit.
fn count_significant_bits(number: i128) -> usize {
    let bit_count = if number < 0 {
        i128::BITS - number.leading_ones() + 1
    } else {
        i128::BITS - number.leading_zeros()
    };
    bit_count as usize
}

/// Renders `value` as an expression for a `bus` of `width` bits.
fn render_tie_value(value: &TieValue, bus: &Bus, width: usize) -> Result<String> {
    Ok(match value {
        TieValue::Number(number) if count_significant_bits(*number) > width => {
            bail!(
                "{number} does not fit the {width} bits of `{}`",
                bus.format_slices()
            )
        }
        TieValue::Number(number @ ..0) => format!("-{width}'d{}", number.unsigned_abs()),
        TieValue::Number(number) => format!("{width}'d{number}"),
        TieValue::Ones => format!("~{width}'d0"),
        TieValue::Expression(text) => format!("{width}'({text})"),
    })
}

/// One of the two factors, a or b, and its position in `in_data`.
struct Factor {
    role: Role,
    scale_role: Role,
    get_format: fn(&Unit) -> Format,
    /// The number of rows of a, or of columns of b.
    operand_count: usize,
    first_word_index: usize,
}

/// An output bus whose unused bits must have the value `fill`.
struct FilledOutput<'a> {
    bus: &'a Bus,
    item_count: usize,
    fill: bool,
}

/// Accumulates the statements between the wrapper's declarations and the instance of the design.
struct BodyWriter<'a> {
    design: &'a Design,
    modes: &'a [Unit],
    frame: &'a Frame,
    wiring: Wiring<'a>,
    in_data: Vec<Bit>,
    filled_outputs: Vec<FilledOutput<'a>>,
    text: String,
}

impl<'a> BodyWriter<'a> {
    fn new(design: &'a Design, ports: &'a [Port], modes: &'a [Unit], frame: &'a Frame) -> Self {
        let mut wiring = Wiring::new(ports);
        let in_data = wiring.add_net("in_data", 32 * frame.get_word_count());
        Self {
            design,
            modes,
            frame,
            wiring,
            in_data,
            filled_outputs: Vec::new(),
            text: String::new(),
        }
    }

    fn render_body(mut self) -> Result<String> {
        self.connect_operands()?;
        self.write_input_handshake()?;
        self.write_output_handshake()?;
        self.connect_controls()?;
        self.write_tag_check()?;
        for (index, tie) in self.design.ties.iter().enumerate() {
            self.connect_tie(index, tie)
                .map_err(add_bus_context(&tie.bus, "tie"))?;
        }
        self.connect_results()?;
        self.write_fill_check()?;
        self.write_parameter_checks()?;
        Ok(self.text + &self.wiring.render_assignments()?)
    }

    fn write_line(&mut self, line: impl Display) {
        self.text += &format!("  {line}\n");
    }

    /// Drives the bus of `role`, if there is one, with `get_driver(in_data, item_index,
    /// bit_index)`.
    fn drive_role(
        &mut self,
        role: Role,
        layout: BusLayout,
        get_driver: impl Fn(&[Bit], usize, usize) -> Bit,
    ) -> Result<()> {
        let Some(bus) = self.design.roles.get(&role) else {
            return Ok(());
        };
        self.wiring
            .drive_bus(bus, layout, |item, bit| {
                get_driver(&self.in_data, item, bit)
            })
            .map_err(add_bus_context(bus, role))
    }

    /// Drives every bit of `bus` with `signal`. A design may have one control bit for each lane.
    fn broadcast_control(&mut self, bus: &Bus, signal: Bit) -> Result<()> {
        if bus.is_shared() || bus.fill.is_some() {
            bail!(
                "a control signal cannot have `offset`, `stride` or `fill`; select its bit \
                 instead, as in \"port[2]\""
            );
        }
        let is_repeated = bus
            .slices
            .iter()
            .any(|slice| slice.contains(LANE_PLACEHOLDER));
        let item_count = if is_repeated {
            self.frame.element_layout.lane_count
        } else {
            1
        };
        let width = self.wiring.count_input_pins(bus, item_count)?;
        self.wiring.drive_bus(
            bus,
            BusLayout::new(item_count, width / item_count),
            |_, _| signal,
        )
    }

    /// Returns the bits of the output bus of `role`, or `None` if the design lacks that role.
    fn read_role(&mut self, role: Role, layout: BusLayout) -> Result<Option<Vec<Bit>>> {
        let Some(bus) = self.design.roles.get(&role) else {
            return Ok(None);
        };
        if let Some(fill) = bus.fill {
            self.filled_outputs.push(FilledOutput {
                bus,
                item_count: layout.item_count,
                fill,
            });
        }
        self.wiring
            .read_bus(bus, layout)
            .map(Some)
            .map_err(add_bus_context(bus, role))
    }

    /// Returns an expression for the output of `role`, which is one item of `width` bits.
    fn read_role_expression(&mut self, role: Role, width: usize) -> Result<Option<String>> {
        let bits = self.read_role(role, BusLayout::new(1, width))?;
        Ok(bits.map(|bits| self.wiring.render_expression(&bits)))
    }

    /// Returns the layout of `item_count` numbers in the widest format of any mode.
    fn get_number_layout(&self, item_count: usize, get_format: fn(&Unit) -> Format) -> BusLayout {
        let formats = self.modes.iter().map(get_format);
        let padding_width = formats
            .clone()
            .map(|format| format.pad_bits)
            .min()
            .unwrap_or(0);
        let widest = formats
            .max_by_key(|format| format.get_width())
            .expect("there is a mode");
        BusLayout {
            item_count,
            item_width: widest.get_width() as usize,
            optional_bit_count: padding_width as usize,
            slot_width: widest.get_slot_bits() as usize,
        }
    }

    fn connect_operands(&mut self) -> Result<()> {
        let frame = self.frame;
        let record = frame.element_layout;
        let row_count = frame.top.get_row_count();
        let column_count = frame.top.get_column_count();
        self.connect_factor(Factor {
            role: Role::A,
            scale_role: Role::AScale,
            get_format: |unit| unit.in_format,
            operand_count: row_count,
            first_word_index: frame.get_a_word_index(0),
        })?;
        self.connect_factor(Factor {
            role: Role::B,
            scale_role: Role::BScale,
            get_format: |unit| unit.b_format,
            operand_count: column_count,
            first_word_index: frame.get_b_word_index(0),
        })?;

        let element_count = frame.top.get_element_count();
        let addend_layout = self.get_number_layout(element_count, |unit| unit.acc_format);
        self.drive_role(Role::C, addend_layout, |in_data, element, bit| {
            in_data[frame.get_field_offset(element, record.c) + bit]
        })?;

        let words_per_element = record.random_word_count;
        let random_width = self
            .modes
            .iter()
            .map(|unit| unit.random_bits)
            .max()
            .unwrap_or(0);
        let random_layout =
            BusLayout::new(element_count * words_per_element, random_width as usize);
        self.drive_role(Role::Random, random_layout, |in_data, item, bit| {
            let field = record.get_random_field(item % words_per_element);
            in_data[frame.get_field_offset(item / words_per_element, field) + bit]
        })
    }

    /// Connects the scales and the lanes of a factor. Every row of a and every column of b has the
    /// bit layout that `Frame::element_layout` gives for a.
    fn connect_factor(&mut self, factor: Factor) -> Result<()> {
        let record = self.frame.element_layout;
        let get_operand_offset = |operand_index: usize| {
            32 * (factor.first_word_index + operand_index * record.operand_word_count)
        };

        let scale_count = record.scale_count;
        let scale_layout = BusLayout::new(factor.operand_count * scale_count, Scale::BITS as usize);
        self.drive_role(factor.scale_role, scale_layout, |in_data, item, bit| {
            let [scale_field, _] = record.get_scale_fields(item % scale_count);
            in_data[get_operand_offset(item / scale_count) + scale_field.offset + bit]
        })?;

        let lane_count = self.design.padded_lane_count.unwrap_or(record.lane_count);
        let lane_layout =
            self.get_number_layout(factor.operand_count * lane_count, factor.get_format);
        self.drive_role(factor.role, lane_layout, |in_data, item, bit| {
            let lane = item % lane_count;
            if lane >= record.lane_count {
                return Bit::ZERO;
            }
            in_data[get_operand_offset(item / lane_count) + record.get_a_field(lane).offset + bit]
        })
    }

    /// Returns the expression that is high while the design's pipeline advances. `enable` stalls
    /// the entire design, so it replaces both ready signals.
    fn get_advance_condition(&self) -> &'static str {
        if self.design.has_role(Role::Enable) {
            "out_ready"
        } else {
            "1'b1"
        }
    }

    fn write_input_handshake(&mut self) -> Result<()> {
        let is_last_beat = match self.frame.get_clear_and_last_fields() {
            Some([_, last]) => self.wiring.render_expression(&[self.in_data[last.offset]]),
            None => "1'b1".into(),
        };
        let is_advancing = self.get_advance_condition();
        let is_ready = self
            .read_role_expression(Role::InReady, 1)?
            .unwrap_or("1'b1".into());
        self.write_line("wire interval_elapsed;");
        self.write_line("wire gated_in_valid = in_valid && interval_elapsed;");
        self.write_line(format!(
            "assign in_ready = interval_elapsed && {is_advancing} && {is_ready};"
        ));
        self.write_line(format!(
            "wire result_requested = in_valid && in_ready && {is_last_beat};"
        ));
        if self.design.interval <= 1 {
            self.write_line("assign interval_elapsed = 1'b1;");
            return Ok(());
        }
        let idle_cycle_count = self.design.interval - 1;
        self.write_line("reg [15:0] interval_counter;");
        self.write_line(format!(
            "always @(posedge clk) interval_counter <= rst ? 16'd0 \
             : in_valid && in_ready ? 16'd{idle_cycle_count} \
             : interval_counter - 16'(!interval_elapsed && {is_advancing});"
        ));
        self.write_line("assign interval_elapsed = interval_counter == 16'd0;");
        Ok(())
    }

    /// Drives the wrapper's `out_valid`. If the design has no such port, a shift register generates
    /// it by delaying `result_requested` by the design's latency.
    fn write_output_handshake(&mut self) -> Result<()> {
        let latency = self.design.latency.unwrap_or(0);
        let out_valid = match self.read_role_expression(Role::OutValid, 1)? {
            Some(expression) => expression,
            None if latency == 0 => "result_requested".into(),
            None => {
                let is_advancing = self.get_advance_condition();
                self.write_line(format!("reg [{}:0] in_flight;", latency - 1));
                self.write_line(format!(
                    "always @(posedge clk) if (rst || flush) in_flight <= '0; \
                     else if ({is_advancing}) \
                     in_flight <= {latency}'({{in_flight, result_requested}});"
                ));
                format!("in_flight[{}]", latency - 1)
            }
        };
        self.write_line(format!("assign out_valid = {out_valid};"));
        Ok(())
    }

    fn connect_controls(&mut self) -> Result<()> {
        let design = self.design;
        let mut add_signal = |name| self.wiring.add_net(name, 1)[0];
        let clock = add_signal("clk");
        let reset = add_signal("rst");
        let out_ready = add_signal("out_ready");
        let mut role_signals = vec![
            (Role::Flush, add_signal("flush")),
            (Role::InValid, add_signal("gated_in_valid")),
            (Role::OutReady, out_ready),
            (Role::Enable, out_ready),
        ];
        if let Some([clear, last]) = self.frame.get_clear_and_last_fields() {
            role_signals.push((Role::Clear, self.in_data[clear.offset]));
            role_signals.push((Role::Last, self.in_data[last.offset]));
        }

        for bus in &design.clocks {
            self.broadcast_control(bus, clock)
                .map_err(add_bus_context(bus, "clock"))?;
        }
        for bus in design.reset.iter().flat_map(|reset| &reset.ports) {
            self.broadcast_control(bus, reset)
                .map_err(add_bus_context(bus, "reset"))?;
        }
        for (role, signal) in role_signals {
            if let Some(bus) = design.roles.get(&role) {
                self.broadcast_control(bus, signal)
                    .map_err(add_bus_context(bus, role))?;
            }
        }
        Ok(())
    }

    /// Generates a tag for each transaction, and raises `wrong_tag` if a result does not return the
    /// tag of its operands.
    fn write_tag_check(&mut self) -> Result<()> {
        let Some(bus) = self.design.roles.get(&Role::TagIn) else {
            self.write_line("assign wrong_tag = 1'b0;");
            return Ok(());
        };
        let width = self
            .wiring
            .count_input_pins(bus, 1)
            .map_err(add_bus_context(bus, Role::TagIn))?;
        let sent_tag = self.wiring.add_net("tag_sent", width);
        self.drive_role(Role::TagIn, BusLayout::new(1, width), |_, _, bit| {
            sent_tag[bit]
        })?;
        let actual_tag = self
            .read_role_expression(Role::TagOut, width)?
            .unwrap_or("tag_expected".into());

        // An odd increment visits every tag value, and 0x9e3779b9 toggles every bit within a few
        // steps.
        let increment = format!("{width}'({{{}{{32'h9e3779b9}}}})", width.div_ceil(32));
        self.write_line(format!("reg [{}:0] tag_sent, tag_expected;", width - 1));
        let counters = [
            ("tag_sent", "result_requested"),
            ("tag_expected", "out_valid && out_ready"),
        ];
        for (counter, condition) in counters {
            self.write_line(format!(
                "always @(posedge clk) if (rst || flush) {counter} <= '0; \
                 else if ({condition}) {counter} <= {counter} + {increment};"
            ));
        }
        self.write_line(format!(
            "assign wrong_tag = out_valid && {actual_tag} != tag_expected;"
        ));
        Ok(())
    }

    /// Drives a tie with its constant, or with a multiplexer that selects the constant of the
    /// current mode.
    fn connect_tie(&mut self, tie_index: usize, tie: &Tie) -> Result<()> {
        let width = self.wiring.count_input_pins(&tie.bus, 1)?;
        let mut mode_values: Vec<String> = tie
            .values
            .iter()
            .map(|value| render_tie_value(value, &tie.bus, width))
            .try_collect()?;
        let mut expression = mode_values.pop().expect("a tie has at least one value");
        if let Some(mode_field) = self.frame.element_layout.mode {
            let mode_width = self.modes.len().next_power_of_two().ilog2() as usize;
            let mode_offset = self.frame.get_field_offset(0, mode_field);
            let mode = self
                .wiring
                .render_expression(&self.in_data[mode_offset..][..mode_width]);
            for (mode_index, value) in mode_values.iter().enumerate().rev() {
                expression = format!("{mode} == {mode_index} ? {value} : {expression}");
            }
        }
        let name = format!("tie{tie_index}");
        self.write_line(format!("wire [{}:0] {name} = {expression};", width - 1));
        let bits = self.wiring.add_net(&name, width);
        self.wiring
            .drive_bus(&tie.bus, BusLayout::new(1, width), |_, bit| bits[bit])
    }

    fn connect_results(&mut self) -> Result<()> {
        let element_count = self.frame.top.get_element_count();
        let mut out_data = vec![Bit::ZERO; RESULT_WIDTH * element_count];
        for (role, flags) in Role::FLAGS {
            let layout = BusLayout::new(element_count, flags.bits().count_ones() as usize);
            let offset = FLAGS_OFFSET + flags.bits().trailing_zeros() as usize;
            self.copy_to_results(role, layout, offset, &mut out_data)?;
        }
        let result_layout = self.get_number_layout(element_count, |unit| unit.acc_format);
        self.copy_to_results(Role::D, result_layout, 0, &mut out_data)?;
        self.write_line(format!(
            "assign out_data = {};",
            self.wiring.render_expression(&out_data)
        ));
        Ok(())
    }

    /// Copies each item of the output `role` to the bit `offset` of its result in `out_data`.
    fn copy_to_results(
        &mut self,
        role: Role,
        layout: BusLayout,
        offset: usize,
        out_data: &mut [Bit],
    ) -> Result<()> {
        let bits = self.read_role(role, layout)?.unwrap_or_default();
        for (result, item) in out_data
            .chunks_mut(RESULT_WIDTH)
            .zip(bits.chunks(layout.item_width))
        {
            result[offset..][..item.len()].copy_from_slice(item);
        }
        Ok(())
    }

    /// Raises `wrong_fill` if an unused output bit differs from its `fill`. This must come after
    /// every output has been read, because another role may use those bits.
    fn write_fill_check(&mut self) -> Result<()> {
        let mut error_bits = vec![Bit::ZERO];
        for output in &self.filled_outputs {
            error_bits.extend(self.wiring.list_fill_errors(
                output.bus,
                output.item_count,
                output.fill,
            )?);
        }
        let errors = self.wiring.render_expression(&error_bits);
        self.write_line(format!("assign wrong_fill = out_valid && (|{errors});"));
        Ok(())
    }

    /// Makes elaboration fail if a parameter's value is too wide. SystemVerilog would truncate it
    /// without an error, so a different design would be checked. As for a tie, a value may fit
    /// either as an unsigned or as a negative number.
    fn write_parameter_checks(&mut self) -> Result<()> {
        for Parameter { name, value } in &self.design.parameters {
            let Some(width) = self.design.parameter_widths.get(name) else {
                continue;
            };
            // An assignment pattern or a literal such as '1 takes its width from the parameter.
            if value.trim_start().starts_with('\'') {
                continue;
            }
            if value.parse::<f64>().is_ok() && value.parse::<i128>().is_err() {
                bail!("the parameter {name} has {width} bits, so {value} must be an integer");
            }
            let requested = format!("requested_{name}");
            let msb = width - 1;
            self.write_line(format!("localparam {requested} = {value};"));
            self.write_line(format!(
                "if ({requested} >> {width} != 0 && {requested} >>> {msb} != -1)"
            ));
            self.write_line(format!(
                "  $error(\"the value %0d does not fit the {width} bits of the parameter {name}\", \
                 {requested});"
            ));
        }
        Ok(())
    }
}
