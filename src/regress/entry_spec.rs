//! Expands an `[[entry]]` table of a list into one entry for each combination of its values.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::stimulus::Generator;
use dotcheck_core::unit::{Settings, get_profiles};
use itertools::iproduct;
use serde::Deserialize;
use toml::Value;

use crate::bench::{Target, Top};
use crate::model::{Backend, ModelKind};

/// The maximum number of entries that one tier may expand to.
pub(super) const MAX_ENTRY_COUNT: usize = 10_000;
const MAX_VECTOR_COUNT: f64 = 1e15;
/// In `units`, this selects every profile that has RTL. Profiles with equal arithmetic count once.
const ALL_PROFILES: &str = "*";

/// An `[[entry]]` table. The field names are the keys that `docs/regression.md` describes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EntrySpec {
    pub name: Option<String>,
    units: Option<Vec<String>>,
    bench: Option<PathBuf>,
    tops: Option<Vec<String>>,
    #[serde(default)]
    sweep: BTreeMap<String, Vec<Value>>,
    engines: Option<Vec<EngineChoice>>,
    stimulus: Option<Vec<Generator>>,
    models: Option<Vec<ModelKind>>,
    /// The vector count is a float, so that it can be written as `1e8`.
    vectors: Option<f64>,
    statistics: Option<bool>,
    #[serde(default)]
    rtl_coverage: bool,
    /// If this key is omitted, the table belongs to every tier.
    tiers: Option<Vec<String>>,
}

/// A value of the key `engines`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum EngineChoice {
    Verilator,
    Gates,
    /// The gate engine if Yosys is installed and the design allows it, and otherwise Verilator.
    Fastest,
}

/// One target, with one engine and one generator. A field is `None` if the list omits its key.
#[derive(Debug)]
pub(super) struct ListEntry {
    pub name: String,
    /// The position of its `[[entry]]` table, as `path:line:column`.
    pub location: String,
    pub target: Target,
    pub engine: Option<EngineChoice>,
    pub stimulus: Option<Generator>,
    pub models: Option<Vec<ModelKind>>,
    pub vector_count: Option<u64>,
    pub needs_statistics: Option<bool>,
    pub needs_rtl_coverage: bool,
    /// A digest of the bench file's text.
    pub bench_digest: Option<blake3::Hash>,
}

/// Returns each value of a key that takes a list, or a single `None` if the key is omitted.
fn list_choices<T: Copy>(values: Option<&[T]>) -> Vec<Option<T>> {
    values.map_or(vec![None], |values| {
        values.iter().copied().map(Some).collect()
    })
}

fn list_profiles_with_rtl() -> Result<Vec<String>> {
    let mut seen_units = HashSet::new();
    let mut names = Vec::new();
    for profile in get_profiles() {
        let target = Target::unit(&profile.name, Top::Dot)?;
        if Backend::check_exists(&target, ModelKind::Rtl).is_ok()
            && seen_units.insert(target.modes[0].clone())
        {
            names.push(profile.name.clone());
        }
    }
    Ok(names)
}

/// Returns a copy of each of `units` for each of the `values` of the unit key `key`.
fn sweep_unit_key(units: &[Settings], key: &str, values: &[Value]) -> Result<Vec<Settings>> {
    let unit_count = units.len() * values.len();
    if !(1..=MAX_ENTRY_COUNT).contains(&unit_count) {
        bail!(
            "the sweep of `{key}` gives {unit_count} units, but must give 1 to {MAX_ENTRY_COUNT}"
        );
    }
    let mut swept_units = Vec::new();
    for (unit, value) in iproduct!(units, values) {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        swept_units
            .push_mut(unit.clone())
            .set_value(key, &text, "sweep")?;
    }
    Ok(swept_units)
}

/// Appends the generator and the engine to an entry's name, unless they are the defaults.
fn qualify_name(
    mut name: String,
    stimulus: Option<Generator>,
    engine: Option<EngineChoice>,
) -> String {
    if let Some(generator) = stimulus.filter(|&generator| generator != Generator::Mixed) {
        name += &format!(", {generator}");
    }
    if engine == Some(EngineChoice::Gates) {
        name += ", gates";
    }
    name
}

impl EntrySpec {
    /// Rejects an empty list of values. Such a list expands to no entries, and must not be treated
    /// like an omitted key, which selects the default.
    pub fn check_lists_are_not_empty(&self) -> Result<()> {
        for (key, length) in [
            ("units", self.units.as_ref().map(Vec::len)),
            ("tops", self.tops.as_ref().map(Vec::len)),
            ("engines", self.engines.as_ref().map(Vec::len)),
            ("stimulus", self.stimulus.as_ref().map(Vec::len)),
            ("models", self.models.as_ref().map(Vec::len)),
            ("tiers", self.tiers.as_ref().map(Vec::len)),
        ] {
            if length == Some(0) {
                bail!(
                    "`{key}` is an empty list, which selects nothing; add a value, or omit the key"
                );
            }
        }
        Ok(())
    }

    /// Returns the tiers that the table names explicitly.
    pub fn get_tiers(&self) -> &[String] {
        self.tiers.as_deref().unwrap_or_default()
    }

    pub fn is_in_tier(&self, tier: &str) -> bool {
        self.tiers
            .as_ref()
            .is_none_or(|tiers| tiers.iter().any(|name| name == tier))
    }

    /// Returns the entries of this table, whose paths are relative to `directory`.
    ///
    /// The expansion stops at one more than [`MAX_ENTRY_COUNT`] entries, which the caller rejects.
    pub fn expand_entries(&self, directory: &Path, location: &str) -> Result<Vec<ListEntry>> {
        let vector_count = self.get_vector_count()?;
        let targets = self.expand_targets(directory)?;
        let bench_path = self.bench.as_ref().map(|bench| directory.join(bench));
        let bench_text = bench_path
            .map(|path| std::fs::read(&path).with_path(&path))
            .transpose()?;
        let bench_digest = bench_text.as_deref().map(blake3::hash);

        let engines = list_choices(self.engines.as_deref());
        let generators = list_choices(self.stimulus.as_deref());
        let mut entries = Vec::new();
        for (target, engine, stimulus) in
            iproduct!(&targets, engines, generators).take(MAX_ENTRY_COUNT + 1)
        {
            let base_name = match &self.name {
                Some(name) if targets.len() == 1 => name.clone(),
                Some(name) => format!("{name}: {}", target.get_name()),
                None => target.get_name().into(),
            };
            entries.push(ListEntry {
                name: qualify_name(base_name, stimulus, engine),
                location: location.into(),
                target: target.clone(),
                engine,
                stimulus,
                models: self.models.clone(),
                vector_count,
                needs_statistics: self.statistics,
                needs_rtl_coverage: self.rtl_coverage,
                bench_digest,
            });
        }
        Ok(entries)
    }

    fn get_vector_count(&self) -> Result<Option<u64>> {
        let Some(count) = self.vectors else {
            return Ok(None);
        };
        if !(1.0..=MAX_VECTOR_COUNT).contains(&count) || count.fract() != 0.0 {
            bail!("`vectors` is {count}, but must be an integer from 1 to {MAX_VECTOR_COUNT:e}");
        }
        Ok(Some(count as u64))
    }

    fn expand_targets(&self, directory: &Path) -> Result<Vec<Target>> {
        let unit_specs = match (&self.bench, &self.units) {
            (Some(bench), None) if self.tops.is_none() && self.sweep.is_empty() => {
                return Target::from_bench(&directory.join(bench), None);
            }
            (Some(_), None) => bail!(
                "`tops` and `sweep` apply only to `units`; with `bench`, use [[variant]] tables in \
                 the bench file"
            ),
            (None, Some(unit_specs)) => unit_specs,
            _ => bail!("an entry must have exactly one of the keys `units` and `bench`"),
        };
        let tops: Vec<Top> = match &self.tops {
            Some(tops) => tops.iter().map(|top| top.parse()).collect::<Result<_>>()?,
            None => vec![Top::Dot],
        };
        let units = self.expand_units(unit_specs, directory)?;
        iproduct!(units, tops)
            .take(MAX_ENTRY_COUNT + 1)
            .map(|(unit, top)| Target::from_settings(unit, top))
            .collect()
    }

    fn expand_units(&self, unit_specs: &[String], directory: &Path) -> Result<Vec<Settings>> {
        let mut units = Vec::new();
        for spec in unit_specs {
            let names = if spec == ALL_PROFILES {
                list_profiles_with_rtl()?
            } else {
                vec![spec.clone()]
            };
            for name in names {
                units.push(Settings::parse_in_directory(&name, directory)?);
            }
            if units.len() > MAX_ENTRY_COUNT {
                bail!("`units` expands to more than {MAX_ENTRY_COUNT} units");
            }
        }
        for (key, values) in &self.sweep {
            units = sweep_unit_key(&units, key, values)?;
        }
        Ok(units)
    }
}
