//! Converts Verilator's VCD output to the FST format.
//!
//! Verilator's FST writer is not used. It needs the zlib and lz4 headers, which neither Debian's
//! nor conda-forge's Verilator package installs, and it leaves no usable file after a crash.
//!
//! The `vcd` crate is not used either, because it rejects scope types such as `struct`. Verilator
//! writes one command on each line, so a parser is short.

use std::collections::HashMap;
use std::error::Error;
use std::io::Cursor;

use fst_writer::{
    FstBodyWriter, FstFileType, FstHeaderWriter, FstInfo, FstScopeType, FstSignalId, FstSignalType,
    FstVarDirection, FstVarType,
};

/// Cycle `n` starts at `n` times this period, and its rising edge is in the middle of the period.
pub(crate) const NANOSECONDS_PER_CYCLE: u64 = 10;
const NANOSECOND_EXPONENT: i8 = -9;

type ConversionResult<T> = Result<T, Box<dyn Error>>;
type MemoryFile = Cursor<Vec<u8>>;
/// The FST signal of each VCD identifier code.
type SignalMap<'a> = HashMap<&'a str, FstSignalId>;

/// Returns the decimal exponent of the time unit, such as -12 for `1ps`. The wrapper's timescale
/// makes the unit a picosecond or less.
fn parse_time_exponent(header: &str) -> Option<i8> {
    let timescale = header
        .split_once("$timescale")?
        .1
        .split_whitespace()
        .next()?;
    let unit_exponent = if timescale.ends_with("fs") { -15 } else { -12 };
    Some(unit_exponent + timescale.matches('0').count() as i8)
}

/// Copies the scopes and the variables of `header`, except those of type `real`.
fn convert_declarations<'a>(
    header: &'a str,
    writer: &mut FstHeaderWriter<MemoryFile>,
) -> ConversionResult<SignalMap<'a>> {
    let mut signals = SignalMap::new();
    for line in header.lines() {
        match &line.split_whitespace().collect::<Vec<_>>()[..] {
            ["$scope", _, name, ..] => writer.scope(name, "", FstScopeType::Module)?,
            ["$upscope", ..] => writer.up_scope()?,
            ["$var", variable_type, width, code, name @ .., "$end"] if *variable_type != "real" => {
                let signal_type = FstSignalType::bit_vec(width.parse()?);
                // Variables that share a code are aliases of one signal.
                let alias = signals.get(code).copied();
                let direction = FstVarDirection::Implicit;
                let signal = writer.var(
                    name.join(" "),
                    signal_type,
                    FstVarType::Wire,
                    direction,
                    alias,
                )?;
                signals.insert(*code, signal);
            }
            _ => {}
        }
    }
    Ok(signals)
}

/// Copies the value changes up to and including `end_time`.
fn convert_changes(
    changes: &str,
    signals: &SignalMap,
    end_time: u64,
    writer: &mut FstBodyWriter<MemoryFile>,
) -> ConversionResult<()> {
    for line in changes.lines() {
        let (digits, code) = match line.split_at_checked(1) {
            Some(("#", time)) => {
                let time = time.parse()?;
                if time > end_time {
                    break;
                }
                writer.time_change(time)?;
                continue;
            }
            Some(("b", vector_change)) => vector_change.split_once(' ').unwrap_or_default(),
            Some(scalar_change @ ("0" | "1", _)) => scalar_change,
            _ => continue,
        };
        if let Some(&signal) = signals.get(code) {
            writer.signal_change(signal, digits.as_bytes())?;
        }
    }
    Ok(())
}

/// Returns the FST file for the waveform `vcd`, up to the end of `last_cycle`.
pub(crate) fn convert_vcd_to_fst(vcd: &str, last_cycle: u32) -> ConversionResult<Vec<u8>> {
    let (header, changes) = vcd
        .split_once("$enddefinitions $end")
        .ok_or("the VCD has no $enddefinitions")?;
    let time_exponent = parse_time_exponent(header).ok_or("the VCD has no $timescale")?;
    let units_per_nanosecond = 10u64.pow((NANOSECOND_EXPONENT - time_exponent) as u32);
    let end_time = (u64::from(last_cycle) + 1) * NANOSECONDS_PER_CYCLE * units_per_nanosecond;
    let start_time = changes
        .lines()
        .find_map(|line| line.strip_prefix('#')?.parse().ok());
    let mut header_writer = FstHeaderWriter::write_to_mem(&FstInfo {
        start_time: start_time.unwrap_or(0),
        timescale_exponent: time_exponent,
        version: concat!("dotcheck ", env!("CARGO_PKG_VERSION")).into(),
        date: String::new(),
        file_type: FstFileType::Verilog,
    })?;
    let signals = convert_declarations(header, &mut header_writer)?;
    let mut body_writer = header_writer.finish()?;
    convert_changes(changes, &signals, end_time, &mut body_writer)?;
    Ok(body_writer.finish()?.into_inner())
}
