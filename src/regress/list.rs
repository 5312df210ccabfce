//! Reads a regression list, and selects the entries of one tier.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use dotcheck_core::error::{Result, bail};
use dotcheck_core::stats::ErrorSignatures;
use dotcheck_core::text::TomlFile;
use serde::Deserialize;
use toml::Spanned;

use super::entry_spec::{EntrySpec, ListEntry, MAX_ENTRY_COUNT};
use super::tiers::TierNames;
use crate::cosim::load_built_in_signatures;

/// The seed of a tier that has no `[tier.NAME]` table, and of a list that has no tiers.
const DEFAULT_SEED: u64 = 1;

/// The TOML structure of a list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListFile {
    corpus: Option<PathBuf>,
    signatures: Option<PathBuf>,
    #[serde(default, rename = "tier")]
    tiers: BTreeMap<String, TierSpec>,
    #[serde(rename = "entry")]
    entry_specs: Vec<Spanned<EntrySpec>>,
}

/// A `[tier.NAME]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TierSpec {
    /// If this key is omitted, each run gets a new seed.
    seed: Option<u64>,
}

/// The selected tier of a list, with its tables expanded into entries.
pub(crate) struct RegressionList {
    /// The list's file name and the tier, for the heading of reports.
    pub(super) title: String,
    /// The tier's seed, or `None` if it varies between runs.
    pub(super) seed: Option<u64>,
    pub(super) corpus: Option<PathBuf>,
    /// The built-in error signatures, and those of the list's `signatures` file.
    pub(super) signatures: ErrorSignatures,
    pub(super) entries: Vec<ListEntry>,
    /// The directory that the list's paths are relative to.
    directory: PathBuf,
    /// The tables that belong only to other tiers.
    unselected_specs: Vec<EntrySpec>,
}

impl ListFile {
    fn select_tier(&self, requested: Option<&str>) -> Result<Option<String>> {
        let used_names = self
            .entry_specs
            .iter()
            .flat_map(|spec| spec.get_ref().get_tiers());
        let names = TierNames {
            declared: self.tiers.keys().map(String::as_str).collect(),
            used: used_names.map(String::as_str).collect(),
        };
        names.check_spelling()?;
        Ok(names.select_tier(requested)?.map(String::from))
    }
}

impl RegressionList {
    /// Reads the list at `path`, or the built-in list if `path` is `None`.
    ///
    /// Without `requested_tier`, the tier `smoke` is selected if the list has it, and otherwise
    /// every entry.
    pub fn read_file(path: Option<&Path>, requested_tier: Option<&str>) -> Result<Self> {
        let file = match path {
            Some(path) => TomlFile::read(path)?,
            None => TomlFile::new("regress.toml", include_str!("../../regress.toml")),
        };
        let list_file: ListFile = file.parse()?;
        let directory = path.and_then(Path::parent).unwrap_or(Path::new(""));
        let tier = list_file
            .select_tier(requested_tier)
            .map_err(|error| error.with_context(file.get_path().display()))?;
        let tier_spec = tier.as_ref().and_then(|tier| list_file.tiers.get(tier));
        let mut title = file
            .get_path()
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        title.extend(tier.iter().map(|tier| format!(", tier {tier}")));

        let mut list = Self {
            title,
            seed: tier_spec.map_or(Some(DEFAULT_SEED), |spec| spec.seed),
            corpus: list_file.corpus.map(|corpus| directory.join(corpus)),
            signatures: load_built_in_signatures(),
            entries: Vec::new(),
            directory: directory.into(),
            unselected_specs: Vec::new(),
        };
        let mut entry_names = HashSet::new();
        for spec in list_file.entry_specs {
            let location = file.format_location(&spec);
            list.add_table(
                spec.into_inner(),
                &location,
                tier.as_deref(),
                &mut entry_names,
            )
            .map_err(|error| error.with_context(&location))?;
        }
        if list.entries.is_empty() {
            bail!(
                "{}: no entry is selected, so nothing would be compared",
                list.title
            );
        }
        if let Some(path) = &list_file.signatures {
            let signatures = list.read_signatures(&directory.join(path))?;
            list.signatures.extend(signatures);
        }
        Ok(list)
    }

    /// Adds the entries of `spec` if it belongs to `tier`. `entry_names` holds the names so far.
    fn add_table(
        &mut self,
        spec: EntrySpec,
        location: &str,
        tier: Option<&str>,
        entry_names: &mut HashSet<String>,
    ) -> Result<()> {
        spec.check_lists_are_not_empty()?;
        if tier.is_some_and(|tier| !spec.is_in_tier(tier)) {
            self.unselected_specs.push(spec);
            return Ok(());
        }
        for entry in spec.expand_entries(&self.directory, location)? {
            if !entry_names.insert(entry.name.clone()) {
                bail!(
                    "two entries are named `{}`; give one of them a different `name`",
                    entry.name
                );
            }
            if self.entries.len() == MAX_ENTRY_COUNT {
                bail!("the list expands to more than {MAX_ENTRY_COUNT} entries");
            }
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Reads the error signatures at `path`, and rejects a file that has no signature for any unit
    /// of any tier.
    fn read_signatures(&self, path: &Path) -> Result<ErrorSignatures> {
        let read_for_entries = |entries: &[ListEntry]| {
            let unit_names = entries.iter().flat_map(|entry| &entry.target.unit_names);
            let unit_names: Vec<&str> = unit_names.map(String::as_str).collect();
            ErrorSignatures::read_for_units(path, &unit_names)
        };
        read_for_entries(&self.entries)
            .or_else(|error| read_for_entries(&self.expand_unselected_entries()).map_err(|_| error))
    }

    /// Returns, for each other tier, the number of its tables that are not in the selected tier.
    pub(super) fn count_unselected_tables(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for tier in self.unselected_specs.iter().flat_map(EntrySpec::get_tiers) {
            *counts.entry(tier.clone()).or_default() += 1;
        }
        counts
    }

    /// Returns the entries of the other tiers. A table that cannot be expanded is skipped, because
    /// it is an error only when its own tier runs.
    fn expand_unselected_entries(&self) -> Vec<ListEntry> {
        let expand_table = |spec: &EntrySpec| spec.expand_entries(&self.directory, "").ok();
        self.unselected_specs
            .iter()
            .filter_map(expand_table)
            .flatten()
            .collect()
    }

    /// Returns the entry names of the other tiers. For a table that cannot be expanded, only its
    /// key `name` is known.
    pub(super) fn list_unselected_entry_names(&self) -> Vec<String> {
        let expanded_names = self
            .expand_unselected_entries()
            .into_iter()
            .map(|entry| entry.name);
        let table_names = self
            .unselected_specs
            .iter()
            .filter_map(|spec| spec.name.clone());
        expanded_names.chain(table_names).collect()
    }
}
