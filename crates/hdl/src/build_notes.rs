//! Records what a build of RTL did not check: waivers, omitted constructs and warnings.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The caveats that apply to any verdict on a design. The fields store rule names and enum values,
/// which the `Display` of `Waiver` and `Omission` renders as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildNotes {
    /// The checks that the bench file or the sources disable.
    pub waivers: BTreeSet<Waiver>,
    /// The parts of the sources that simulation does not execute as the language defines them.
    pub omissions: BTreeSet<Omission>,
    /// The number of Verilator's warnings that are not errors.
    pub warning_count: usize,
    /// The file that holds those warnings, if there are any.
    pub warning_log: Option<PathBuf>,
}

/// A check that the user has disabled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Waiver {
    /// The name of a rule, such as `MULTIDRIVEN`, or an argument, such as `--no-assert`.
    pub rule: String,
    /// The file to which the waiver applies, or `None` for the entire design.
    pub file: Option<String>,
    /// The user's justification, if there is one.
    pub reason: Option<String>,
}

/// One kind of construct, in one file, that simulation omits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Omission {
    /// The kind of construct.
    pub kind: OmissionKind,
    /// The file, or `None` for the entire design. A file below the directory of the bench file has
    /// a relative path.
    pub file: Option<String>,
    /// The lines at which the constructs start. An edit moves them, so a comparison with a
    /// baseline should use `kind` and `file` only.
    pub lines: BTreeSet<u32>,
}

/// The constructs that simulation omits.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum OmissionKind {
    /// A `#` delay.
    #[strum(to_string = "delays are ignored")]
    Delay,
    /// A conditional branch that only another tool compiles, as under `` `ifndef VERILATOR ``.
    #[strum(to_string = "code that is hidden from Verilator is not simulated")]
    HiddenFromVerilator,
    /// A conditional branch that only synthesis compiles.
    #[strum(to_string = "code that only synthesis compiles is not simulated")]
    SynthesisOnly,
    /// Code under `` `ifdef VERILATOR ``, `` `ifndef SYNTHESIS `` or `translate_off`.
    #[strum(to_string = "code that synthesis omits is simulated")]
    SimulationOnly,
    /// A construct that Verilator parses and then discards, such as a `specify` block.
    #[strum(to_string = "constructs that Verilator does not support are ignored")]
    Unsupported,
    /// A `<=` in a combinational or an initial block.
    #[strum(to_string = "nonblocking assignments are executed as blocking ones")]
    NonblockingAsBlocking,
    /// A `shortreal`.
    #[strum(to_string = "shortreal has the precision of real")]
    ShortReal,
    /// A signal that is written through a hierarchical name, or from several processes with
    /// run-time indices.
    #[strum(to_string = "multiple drivers are not ruled out")]
    UncheckedDrivers,
    /// A net with several tri-state drivers.
    #[strum(to_string = "contention on a tri-state net is not detected")]
    Contention,
    /// A run-time index, a floating net, a division or a power that can give X, where that X could
    /// not be replaced with random bits.
    #[strum(
        to_string = "an index out of range, a zero operand or a Z may give a fixed value, not X"
    )]
    UnknownValue,
}

impl BuildNotes {
    /// Adds the notes of another build of the same design.
    pub fn merge_notes(&mut self, other: Self) {
        self.waivers.extend(other.waivers);
        self.omissions.extend(other.omissions);
        self.warning_count = self.warning_count.max(other.warning_count);
        self.warning_log = self.warning_log.take().or(other.warning_log);
    }

    /// Yields the omissions whose kind did not occur in the same file in `earlier`.
    pub fn get_new_omissions(&self, earlier: &Self) -> impl Iterator<Item = &Omission> {
        self.omissions.iter().filter(|omission| {
            let is_same = |old: &Omission| old.kind == omission.kind && old.file == omission.file;
            !earlier.omissions.iter().any(is_same)
        })
    }

    /// Describes the number of warnings and the path of their log. It is empty if there are none.
    pub fn describe_warnings(&self) -> String {
        let describe_log = |log: &PathBuf| format!("{} in {}", self.warning_count, log.display());
        self.warning_log
            .as_ref()
            .map(describe_log)
            .unwrap_or_default()
    }

    /// Describes each kind of omission once, with its first locations.
    pub fn describe_omissions(&self) -> String {
        const MAX_SHOWN_FILES: usize = 4;
        let omissions: Vec<&Omission> = self.omissions.iter().collect();
        let describe_kind = |group: &[&Omission]| {
            let shown_omissions = group.iter().take(MAX_SHOWN_FILES);
            let mut locations: Vec<String> = shown_omissions
                .map(|omission| omission.format_location())
                .collect();
            if group.len() > MAX_SHOWN_FILES {
                locations.push(format!("{} more files", group.len() - MAX_SHOWN_FILES));
            }
            format!("{} ({})", group[0].kind, locations.join(", "))
        };
        let groups = omissions.chunk_by(|first, second| first.kind == second.kind);
        groups.map(describe_kind).collect::<Vec<_>>().join("; ")
    }
}

impl Omission {
    fn format_location(&self) -> String {
        let Some((file, first_line)) = self.file.as_ref().zip(self.lines.first()) else {
            return "the whole design; see the warnings".into();
        };
        match self.lines.len() - 1 {
            0 => format!("{file}:{first_line}"),
            other_line_count => format!("{file}:{first_line} and {other_line_count} more"),
        }
    }
}

impl fmt::Display for Waiver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.rule)?;
        if let Some(file) = &self.file {
            write!(formatter, " in {file}")?;
        }
        if let Some(reason) = &self.reason {
            write!(formatter, " ({reason})")?;
        }
        Ok(())
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.kind, self.format_location())
    }
}
