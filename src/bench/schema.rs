//! The TOML schema of a bench file. `docs/bench-files.md` describes every key.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use dotcheck_hdl::design::BenchWaiver;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use toml::{Spanned, Value};

/// A table with arbitrary keys. Each value has its position in the file, for error messages.
pub(super) type ValueTable = BTreeMap<String, Spanned<Value>>;

/// A bench file after one of its variants has been merged into it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BenchFile {
    pub unit: Spanned<NamesOrTable<ValueTable>>,
    #[serde(default)]
    pub reference: ReferenceModel,
    pub rtl: Option<Spanned<RtlTable>>,
    pub cmodel: Option<Spanned<CmodelTable>>,
    #[serde(default, rename = "mode")]
    pub modes: Vec<ModeTable>,
    /// The name of the variant that was merged.
    pub name: Option<String>,
}

/// The model with which the others are compared.
#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ReferenceModel {
    #[default]
    Golden,
    Cmodel,
}

/// The table `[rtl]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RtlTable {
    pub top: String,
    #[serde(default)]
    pub sources: Vec<Spanned<PathBuf>>,
    /// The file lists whose paths are relative to the list, as with Verilator's `-F`.
    #[serde(default)]
    pub file_lists: Vec<Spanned<PathBuf>>,
    /// The file lists whose paths are relative to the bench file, as with Verilator's `-f`.
    #[serde(default)]
    pub command_files: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub library_dirs: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub include_dirs: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub defines: ValueTable,
    #[serde(default)]
    pub parameters: ValueTable,
    #[serde(default)]
    pub verilator_args: Vec<String>,
    #[serde(default)]
    pub waivers: Vec<Spanned<BenchWaiver>>,
    pub dpi: Option<CmodelTable>,
    pub clock: Option<Spanned<PortNames>>,
    pub reset: Option<Spanned<ResetTable>>,
    pub latency: Option<Spanned<Value>>,
    pub interval: Option<NonZeroU16>,
    pub timeout: Option<NonZeroU32>,
    pub offer_in_reset: Option<bool>,
    pub offer_in_flush: Option<bool>,
    pub wait_for_valid: Option<bool>,
    pub tile: Option<Spanned<String>>,
    #[serde(default)]
    pub running_sum: bool,
    #[serde(default)]
    pub clear_cycle: bool,
    pub max_beats: Option<u16>,
    pub ports: BTreeMap<String, Spanned<NamesOrTable<BusTable>>>,
    #[serde(default)]
    pub ties: ValueTable,
}

/// The table `[rtl.reset]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResetTable {
    pub port: PortNames,
    pub active: LogicLevel,
    pub cycles: Option<NonZeroU16>,
    pub in_flight: Option<bool>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LogicLevel {
    Low,
    High,
}

/// The long form of an entry of `[rtl.ports]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BusTable {
    pub port: PortNames,
    #[serde(default)]
    pub offset: usize,
    pub stride: Option<usize>,
    #[serde(default)]
    pub reversed: bool,
    pub fill: Option<Fill>,
}

/// The value of the unused bits of a port that is wider than its data.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fill {
    Zeros,
    Ones,
}

/// The table `[cmodel]`, or the table `[rtl.dpi]`, which has no `function`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CmodelTable {
    pub sources: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub include_dirs: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub defines: ValueTable,
    #[serde(default)]
    pub compile_flags: Vec<String>,
    #[serde(default)]
    pub link_flags: Vec<String>,
    pub function: Option<String>,
}

/// One `[[mode]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModeTable {
    /// The keys of the unit that this mode changes.
    #[serde(default)]
    pub unit: ValueTable,
    /// The input values that select this mode.
    #[serde(default)]
    pub ties: ValueTable,
}

/// A string, a non-empty list of strings, or a table.
///
/// It has its own visitor, because an untagged enum would lose the line and the cause of an error
/// in the table.
pub(super) enum NamesOrTable<T> {
    Names(Vec<String>),
    Table(T),
}

/// The name of a port, or a non-empty list of names.
pub(super) struct PortNames(pub Vec<String>);

impl<'de> Deserialize<'de> for PortNames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match NamesOrTable::<de::IgnoredAny>::deserialize(deserializer)? {
            NamesOrTable::Names(names) => Ok(Self(names)),
            NamesOrTable::Table(_) => Err(de::Error::custom(
                "expected a port name or a list of port names, not a table",
            )),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for NamesOrTable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NamesOrTableVisitor(PhantomData))
    }
}

struct NamesOrTableVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for NamesOrTableVisitor<T> {
    type Value = NamesOrTable<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a name in quotes, a list of names or a table")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(NamesOrTable::Names(vec![name.into()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        let names = Vec::deserialize(SeqAccessDeserializer::new(list))?;
        if names.is_empty() {
            return Err(de::Error::custom(
                "the list is empty; expected at least one name",
            ));
        }
        Ok(NamesOrTable::Names(names))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(NamesOrTable::Table)
    }
}
