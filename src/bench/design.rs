//! Converts the table `[rtl]` of a bench file to a [`Design`].

use std::collections::BTreeMap;

use dotcheck_core::error::{Error, Result, bail, parse_enum};
use dotcheck_hdl::design::{
    BenchWaiver, Bus, Design, FileList, FileListKind, HandshakeRules, Parameter, Reset, Role,
    Sources, Tie, TieValue,
};
use dotcheck_hdl::{PROMOTED_RULES, WAIVABLE_VERILATOR_ERRORS};
use dotcheck_toolchain::CSources;
use itertools::Itertools;
use toml::{Spanned, Value};

use super::schema::{
    BusTable, Fill, LogicLevel, ModeTable, NamesOrTable, PortNames, ResetTable, RtlTable,
    ValueTable,
};
use super::values::{BenchReader, is_identifier};

/// A larger `timeout` is reduced to this number of cycles, so that cycle counts cannot overflow.
const MAX_TIMEOUT_CYCLES: u32 = 1 << 30;

impl BenchReader<'_> {
    /// Reads the design in `table`. Its ties, which are the inputs that are held constant, include
    /// those of `modes`.
    pub fn read_design(&self, table: &Spanned<RtlTable>, modes: &[ModeTable]) -> Result<Design> {
        let rtl = table.get_ref();
        let location = self.file.format_location(table);
        let mut names = std::iter::once(&rtl.top).chain(rtl.parameters.keys());
        if let Some(name) = names.find(|name| !is_identifier(name)) {
            bail!("{location}: `{name}` is not a valid name for a module or a parameter");
        }
        if rtl.dpi.as_ref().is_some_and(|dpi| dpi.function.is_some()) {
            bail!("{location}: [rtl.dpi] has no key `function`; a C-model belongs in [cmodel]");
        }

        let mut design = Design::new(&rtl.top, self.read_sources(rtl)?);
        for (name, value) in &rtl.parameters {
            design.parameters.push(Parameter {
                name: name.clone(),
                value: self.read_expression(value)?,
            });
        }
        if let Some(clock) = &rtl.clock {
            design.clocks = self.read_clocks(clock);
        }
        design.reset = rtl.reset.as_ref().map(|reset| self.read_reset(reset));
        design.roles = self.read_roles(rtl)?;
        design.ties = self.read_ties(&rtl.ties, modes)?;
        design.handshake_rules = read_handshake_rules(rtl);
        if let Some(latency) = &rtl.latency {
            design.latency = Some(self.read_latency(latency, &rtl.parameters)?);
        }
        if let Some(interval) = rtl.interval {
            design.interval = interval.get().into();
        }
        if let Some(timeout) = rtl.timeout {
            design.timeout = timeout.get().min(MAX_TIMEOUT_CYCLES);
        }
        design.running_sum = rtl.running_sum;
        design.clear_cycle = rtl.clear_cycle;
        design.max_beats = rtl.max_beats;
        Ok(design)
    }

    fn read_sources(&self, rtl: &RtlTable) -> Result<Sources> {
        let mut file_lists = Vec::new();
        for (kind, paths) in [
            (FileListKind::RelativeToList, &rtl.file_lists),
            (FileListKind::RelativeToBase, &rtl.command_files),
        ] {
            file_lists.extend(
                self.read_paths(paths)?
                    .into_iter()
                    .map(|path| FileList { kind, path }),
            );
        }
        Ok(Sources {
            base_directory: self.base_directory.into(),
            files: self.read_paths(&rtl.sources)?,
            file_lists,
            library_directories: self.read_paths(&rtl.library_dirs)?,
            include_directories: self.read_paths(&rtl.include_dirs)?,
            defines: self.read_defines(&rtl.defines)?,
            verilator_args: rtl.verilator_args.clone(),
            waivers: rtl
                .waivers
                .iter()
                .map(|waiver| self.read_waiver(waiver))
                .try_collect()?,
            dpi: match &rtl.dpi {
                Some(table) => self.read_c_sources(table)?,
                None => CSources::default(),
            },
        })
    }

    fn read_waiver(&self, table: &Spanned<BenchWaiver>) -> Result<BenchWaiver> {
        let waiver = table.get_ref();
        let location = self.file.format_location(table);
        let rules = [&PROMOTED_RULES[..], &WAIVABLE_VERILATOR_ERRORS].concat();
        if !rules.contains(&waiver.rule.as_str()) {
            return Err(
                Error::from_unknown_name("error rule", &waiver.rule, rules).with_context(location)
            );
        }
        if waiver.file.is_empty() || waiver.reason.trim().is_empty() {
            bail!(
                "{location}: the waiver of {} has an empty `file` or `reason`",
                waiver.rule
            );
        }
        Ok(waiver.clone())
    }

    fn read_clocks(&self, clock: &Spanned<PortNames>) -> Vec<Bus> {
        let location = self.file.format_location(clock);
        let PortNames(names) = clock.get_ref();
        names
            .iter()
            .map(|name| Bus::from_slice(name, &location))
            .collect()
    }

    fn read_reset(&self, table: &Spanned<ResetTable>) -> Reset {
        let reset = table.get_ref();
        let location = self.file.format_location(table);
        let inversion = if reset.active == LogicLevel::Low {
            "!"
        } else {
            ""
        };
        let create_bus = |name: &String| Bus::from_slice(&format!("{inversion}{name}"), &location);
        let PortNames(names) = &reset.port;
        Reset {
            ports: names.iter().map(create_bus).collect(),
            cycle_count: reset.cycles.map_or(1, |cycles| cycles.get().into()),
            is_allowed_in_flight: reset.in_flight.unwrap_or(true),
        }
    }

    fn read_roles(&self, rtl: &RtlTable) -> Result<BTreeMap<Role, Bus>> {
        let mut roles = BTreeMap::new();
        for (role_name, entry) in &rtl.ports {
            let location = self.file.format_location(entry);
            let role =
                parse_enum("role", role_name).map_err(|error| error.with_context(&location))?;
            roles.insert(role, read_bus(entry.get_ref(), location));
        }
        Ok(roles)
    }

    /// Reads a latency. It may be a sum of numbers and of names in `parameters`, so that it can
    /// depend on a swept parameter.
    fn read_latency(&self, value: &Spanned<Value>, parameters: &ValueTable) -> Result<u32> {
        let parse_term = |term: &str| match parameters.get(term.trim()) {
            Some(parameter) => u16::try_from(parameter.get_ref().as_integer()?).ok(),
            None => term.trim().parse().ok(),
        };
        let expression = self.read_expression(value)?;
        let mut terms = expression.split('+');
        match terms.try_fold(0u16, |sum, term| sum.checked_add(parse_term(term)?)) {
            Some(latency) => Ok(latency.into()),
            None => bail!(
                "{}: `latency` is `{expression}`, but must be a number up to {}, or a sum such as \
                 \"Stages + 1\" of numbers and names in `parameters`",
                self.file.format_location(value),
                u16::MAX
            ),
        }
    }

    /// Reads the ties. A port that any mode names gets one value for each mode: that of the mode
    /// if it has one, and otherwise that of `common_ties`.
    fn read_ties(&self, common_ties: &ValueTable, modes: &[ModeTable]) -> Result<Vec<Tie>> {
        let entries: BTreeMap<&String, &Spanned<Value>> = modes
            .iter()
            .flat_map(|mode| &mode.ties)
            .chain(common_ties)
            .collect();
        let mut ties = Vec::new();
        for (port, value) in entries {
            let location = self.file.format_location(value);
            let mut values = Vec::new();
            if modes.iter().any(|mode| mode.ties.contains_key(port)) {
                for (mode_index, mode) in modes.iter().enumerate() {
                    let Some(mode_value) = mode.ties.get(port).or(common_ties.get(port)) else {
                        bail!("{location}: the tie `{port}` has no value in mode {mode_index}");
                    };
                    values.push(self.read_tie_value(mode_value)?);
                }
            } else {
                values.push(self.read_tie_value(value)?);
            }
            ties.push(Tie {
                bus: Bus::from_slice(port, &location),
                values,
            });
        }
        Ok(ties)
    }

    fn read_tie_value(&self, value: &Spanned<Value>) -> Result<TieValue> {
        match value.get_ref() {
            Value::String(text) if text == "ones" => Ok(TieValue::Ones),
            Value::Integer(number) => Ok(TieValue::Number((*number).into())),
            _ => {
                let expression = self.read_expression(value)?;
                Ok(parse_literal(&expression)
                    .map_or(TieValue::Expression(expression), TieValue::Number))
            }
        }
    }
}

fn read_handshake_rules(rtl: &RtlTable) -> HandshakeRules {
    let defaults = HandshakeRules::DEFAULT;
    HandshakeRules {
        offer_in_reset: rtl.offer_in_reset.unwrap_or(defaults.offer_in_reset),
        offer_in_flush: rtl.offer_in_flush.unwrap_or(defaults.offer_in_flush),
        wait_for_valid: rtl.wait_for_valid.unwrap_or(defaults.wait_for_valid),
    }
}

fn read_bus(entry: &NamesOrTable<BusTable>, location: String) -> Bus {
    match entry {
        NamesOrTable::Names(slices) => Bus {
            slices: slices.clone(),
            location,
            ..Bus::default()
        },
        NamesOrTable::Table(table) => {
            let PortNames(slices) = &table.port;
            Bus {
                slices: slices.clone(),
                offset: table.offset,
                stride: table.stride,
                is_reversed: table.reversed,
                fill: table.fill.map(|fill| fill == Fill::Ones),
                location,
            }
        }
    }
}

/// Parses a decimal number or an unsigned literal such as `6'b00_1111`, so that its value can be
/// checked against the width of its port.
fn parse_literal(text: &str) -> Option<i128> {
    let text = text.trim().replace('_', "").to_lowercase();
    let Some((size, based_digits)) = text.split_once('\'') else {
        return text.parse().ok();
    };
    let (base, digits) = based_digits.split_at_checked(1)?;
    let radix = match base {
        "b" => 2,
        "o" => 8,
        "d" => 10,
        "h" => 16,
        _ => return None,
    };
    let value = i128::from_str_radix(digits, radix).ok()?;
    // SystemVerilog truncates a literal to its size, so a literal whose value does not fit its size
    // is not parsed here. Verilator evaluates it as an expression.
    let fits_size = size.is_empty() || value.unbounded_shr(size.parse().ok()?) == 0;
    fits_size.then_some(value)
}
