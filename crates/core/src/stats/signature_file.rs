//! Reads, updates and writes the file that pins error signatures by unit name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, Table};

use super::signature::ErrorSignature;
use crate::error::{IoResultExt, Result, bail};
use crate::text::TomlFile;
use crate::unit::get_profiles;

/// The version of the file's format.
const FORMAT_VERSION: u32 = 1;
const HEADER_COMMENT: &str =
    "# Error signatures on normal inputs, in eps^2. `dotcheck pin` writes this file.\n";

/// The name of a unit that is based on a unit file, independent of how the file's path was written.
#[derive(Clone, Debug, PartialEq)]
struct UnitFileName {
    canonical_path: PathBuf,
    /// The overrides after the path, as `:key=value,...`, or an empty string.
    overrides: String,
}

impl UnitFileName {
    /// Resolves the path in `name` relative to `directory`. Returns `None` if `name` does not start
    /// with the path of a file, or if it names a profile.
    fn from_name(name: &str, directory: &Path) -> Option<Self> {
        let base_lengths = [Some(name.len()), name.rfind(':')].into_iter().flatten();
        let (base, overrides) = base_lengths
            .map(|length| name.split_at(length))
            .find(|(base, _)| directory.join(base).is_file())?;
        if get_profiles().iter().any(|profile| profile.name == base) {
            return None;
        }
        Some(Self {
            canonical_path: directory.join(base).canonicalize().ok()?,
            overrides: overrides.into(),
        })
    }

    /// Returns the name with its path relative to `canonical_directory`.
    fn format_relative_to(&self, canonical_directory: &Path) -> String {
        let mut ancestors = canonical_directory.ancestors().enumerate();
        let relative_path = ancestors.find_map(|(depth, ancestor)| {
            let subpath = self.canonical_path.strip_prefix(ancestor).ok()?;
            Some(
                std::iter::repeat_n("..", depth)
                    .collect::<PathBuf>()
                    .join(subpath),
            )
        });
        format!(
            "{}{}",
            relative_path
                .as_ref()
                .unwrap_or(&self.canonical_path)
                .display(),
            self.overrides
        )
    }
}

/// Error signatures on normally distributed inputs, by unit name.
///
/// The map's key is the unit's name and not its parameters. An edit to a profile changes all three
/// models at once, so only a comparison with the signature from before the edit can detect it. The
/// path of a unit file is stored relative to the signature file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorSignatures {
    #[serde(rename = "format")]
    format_version: u32,
    #[serde(default, rename = "unit")]
    by_unit_name: BTreeMap<String, ErrorSignature>,
    /// The resolved name of each key of `by_unit_name` that is based on a unit file.
    #[serde(skip)]
    unit_files: BTreeMap<String, UnitFileName>,
}

impl Default for ErrorSignatures {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            by_unit_name: BTreeMap::new(),
            unit_files: BTreeMap::new(),
        }
    }
}

impl ErrorSignatures {
    /// Reads a file that `dotcheck pin` wrote.
    pub fn read_file(path: &Path) -> Result<Self> {
        let mut signatures = Self::parse(&TomlFile::read(path)?)?;
        let directory = path.parent().unwrap_or(Path::new(""));
        for key in signatures.by_unit_name.keys() {
            // Earlier versions wrote paths that were relative to the working directory.
            let unit_file = UnitFileName::from_name(key, directory)
                .or_else(|| UnitFileName::from_name(key, Path::new("")));
            signatures
                .unit_files
                .extend(unit_file.map(|unit_file| (key.clone(), unit_file)));
        }
        Ok(signatures)
    }

    /// Reads the file for a check of the units `unit_names`. Fails if none of them has a signature
    /// in the file.
    pub fn read_for_units(path: &Path, unit_names: &[&str]) -> Result<Self> {
        const LISTED_NAME_COUNT: usize = 4;
        let signatures = Self::read_file(path)?;
        if !unit_names.iter().any(|name| signatures.get(name).is_some()) {
            let format_names = |mut names: Vec<&str>| {
                if names.len() > LISTED_NAME_COUNT {
                    names.splice(LISTED_NAME_COUNT.., ["..."]);
                }
                format!("[{}]", names.join("; "))
            };
            bail!(
                "{}: none of its signatures applies: it pins {}, but the units under test are {}",
                path.display(),
                format_names(signatures.list_unit_names().collect()),
                format_names(unit_names.to_vec())
            );
        }
        Ok(signatures)
    }

    /// Parses the contents of a signature file.
    #[doc(hidden)]
    pub fn parse(file: &TomlFile) -> Result<Self> {
        let path = file.get_path().display();
        let signatures: Self = file.parse()?;
        let version = signatures.format_version;
        if version != FORMAT_VERSION {
            bail!(
                "{path}: the file has format {version}, but this dotcheck reads format {FORMAT_VERSION}"
            );
        }
        for (name, signature) in &signatures.by_unit_name {
            for (key, value) in [
                ("mse", signature.mse),
                ("spread", signature.relative_variance),
            ] {
                if !(0.0..f64::INFINITY).contains(&value) {
                    bail!("{path}: {key} = {value} of `{name}` must be finite and not negative");
                }
            }
        }
        Ok(signatures)
    }

    /// Returns the contents of a new signature file.
    pub fn to_toml(&self) -> String {
        HEADER_COMMENT.to_string()
            + &toml::to_string(self).expect("signatures consist of strings and numbers")
    }

    /// Returns the contents `old_text` of a signature file with its signatures replaced by these.
    /// Its comments and formatting are preserved.
    pub fn update_toml(&self, old_text: &str) -> Result<String, toml_edit::TomlError> {
        let mut document: DocumentMut = old_text.parse()?;
        let new_document: DocumentMut = self.to_toml().parse()?;
        let mut implicit_table = Table::new();
        implicit_table.set_implicit(true);
        let units = document["unit"].or_insert(implicit_table.into());
        let units = units
            .as_table_like_mut()
            .expect("`parse` has checked that `unit` is a table");
        let old_keys: Vec<String> = units.iter().map(|(key, _)| key.into()).collect();
        for key in old_keys
            .iter()
            .filter(|&key| !self.by_unit_name.contains_key(key))
        {
            units.remove(key);
        }
        for key in self.by_unit_name.keys() {
            let entry = units.entry(key).or_insert(Table::new().into());
            for field in ["samples", "mse", "spread"] {
                let mut item = new_document["unit"][key][field].clone();
                if let Some(old_value) = entry.get(field).and_then(Item::as_value)
                    && let Some(new_value) = item.as_value_mut()
                {
                    *new_value.decor_mut() = old_value.decor().clone();
                }
                entry[field] = item;
            }
        }
        Ok(document.to_string())
    }

    /// Returns the signature of the unit `name`. The path of a unit file in `name` is relative to
    /// the working directory.
    pub fn get(&self, name: &str) -> Option<&ErrorSignature> {
        let Some(unit_file) = UnitFileName::from_name(name, Path::new("")) else {
            return self.by_unit_name.get(name);
        };
        let (key, _) = self
            .unit_files
            .iter()
            .find(|(_, pinned)| **pinned == unit_file)?;
        self.by_unit_name.get(key)
    }

    /// Returns the unit of each signature as the command line specifies it, with any path relative
    /// to the working directory.
    pub fn list_unit_specs(&self) -> Result<Vec<String>> {
        let working_directory = Path::new(".").canonicalize().with_path(".")?;
        let get_spec = |key: &String| match self.unit_files.get(key) {
            Some(unit_file) => unit_file.format_relative_to(&working_directory),
            None => key.clone(),
        };
        Ok(self.by_unit_name.keys().map(get_spec).collect())
    }

    /// Returns the names of the units that have a signature.
    pub fn list_unit_names(&self) -> impl Iterator<Item = &str> {
        self.by_unit_name.keys().map(String::as_str)
    }

    /// Sets the signature of the unit `name`, rounded to seven significant digits.
    pub fn pin_signature(&mut self, name: &str, signature: ErrorSignature) {
        self.insert_signature(
            name.into(),
            UnitFileName::from_name(name, Path::new("")),
            signature,
        );
    }

    /// Sets a signature as [`Self::pin_signature`] does, but stores the path of a unit file
    /// relative to the signature file at `path`.
    pub fn pin_for_file(
        &mut self,
        name: &str,
        signature: ErrorSignature,
        path: &Path,
    ) -> Result<()> {
        let unit_file = UnitFileName::from_name(name, Path::new(""));
        let directory = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
        let directory = directory.canonicalize().with_path(path)?;
        let key = unit_file
            .as_ref()
            .map_or(name.into(), |file| file.format_relative_to(&directory));
        self.insert_signature(key, unit_file, signature);
        Ok(())
    }

    fn insert_signature(
        &mut self,
        key: String,
        unit_file: Option<UnitFileName>,
        signature: ErrorSignature,
    ) {
        if let Some(unit_file) = unit_file {
            // The same unit file may already be pinned under a different path.
            for (old_key, _) in self
                .unit_files
                .extract_if(.., |_, pinned| *pinned == unit_file)
            {
                self.by_unit_name.remove(&old_key);
            }
            self.unit_files.insert(key.clone(), unit_file);
        }
        let round_value = |value: f64| format!("{value:.6e}").parse().unwrap_or(value);
        let mse = round_value(signature.mse);
        let relative_variance = round_value(signature.relative_variance);
        self.by_unit_name.insert(
            key,
            ErrorSignature {
                mse,
                relative_variance,
                ..signature
            },
        );
    }

    /// Adds the signatures of `other`, which replace any with the same name.
    pub fn extend(&mut self, other: Self) {
        self.by_unit_name.extend(other.by_unit_name);
        self.unit_files.extend(other.unit_files);
    }
}
