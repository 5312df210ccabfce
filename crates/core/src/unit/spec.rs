//! Parses a unit specification: a profile name or a unit file, followed by optional overrides.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use super::definition::Unit;
use super::library::{get_built_in_profiles, get_profiles, load_user_profiles};
use super::profile_file::find_profile;
use super::settings::{KeyTable, Settings, format_toml_value};
use crate::error::{Error, Result};
use crate::key_values::parse_key_values;
use crate::text::TomlFile;

/// The reason why a unit specification could not be parsed.
pub(crate) enum SpecError {
    /// The specification starts with neither a profile nor a unit file.
    UnknownProfile { name: String },
    /// Any other error.
    Invalid(Error),
}

impl From<Error> for SpecError {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        match error {
            SpecError::UnknownProfile { name } => {
                let known_names = get_profiles().iter().map(|profile| &profile.name);
                Self::from_unknown_name("unit", &name, known_names)
            }
            SpecError::Invalid(error) => error,
        }
    }
}

/// Parses `BASE[:key=value,...]`. The path of a unit file is relative to `directory`.
pub(crate) fn parse_unit_spec(spec: &str, directory: &Path) -> Result<Settings, SpecError> {
    // The name of a unit file may itself contain a colon.
    let split_spec = spec
        .rsplit_once(':')
        .filter(|_| !directory.join(spec).is_file());
    let (base, key_value_list) = split_spec.unwrap_or((spec, ""));
    let mut settings = load_base(base.trim(), directory)?;
    let entries =
        parse_key_values(key_value_list).map_err(|error| Error::from(error).with_context(spec))?;
    let mut seen_keys = BTreeSet::new();
    for entry in entries {
        settings.set_value_once(&entry.key, &entry.value, spec, &mut seen_keys)?;
    }
    Ok(settings)
}

/// Returns the settings of the profile `base`, or else of the unit file `base` in `directory`.
fn load_base(base: &str, directory: &Path) -> Result<Settings, SpecError> {
    let path = directory.join(base);
    match load_profile(base) {
        Err(_) if path.is_file() || base.ends_with(".toml") => {
            let file = TomlFile::read(&path)?;
            let settings = Settings::from_table(&file, file.parse()?)?;
            Ok(settings.into_base(&path.display().to_string()))
        }
        result => result,
    }
}

fn load_profile(name: &str) -> Result<Settings, SpecError> {
    // A user's file that redefines a built-in name must be an error even if only that name is used.
    let user_profiles = load_user_profiles()?;
    find_profile(get_built_in_profiles(), name)
        .or_else(|| find_profile(user_profiles, name))
        .map(|profile| profile.settings.clone())
        .ok_or_else(|| SpecError::UnknownProfile { name: name.into() })
}

impl Settings {
    /// Parses a unit specification. The path of a unit file is relative to `directory`.
    pub fn parse_in_directory(spec: &str, directory: &Path) -> Result<Self> {
        Ok(parse_unit_spec(spec, directory)?)
    }

    /// Reads a table of `file`. Its optional key `base` names the profile to start from.
    pub fn from_table(file: &TomlFile, mut table: KeyTable) -> Result<Self> {
        let mut settings = match table.remove("base") {
            Some(base) => load_profile(&format_toml_value(base.get_ref()))
                .map_err(|error| Error::from(error).with_context(file.format_location(&base)))?,
            None => Self::default().into_base(&file.get_path().display().to_string()),
        };
        settings.apply_table(file, &table)?;
        Ok(settings)
    }
}

impl FromStr for Settings {
    type Err = Error;

    fn from_str(spec: &str) -> Result<Self> {
        Self::parse_in_directory(spec, Path::new(""))
    }
}

impl FromStr for Unit {
    type Err = Error;

    /// Parses a profile name or the path of a unit file, optionally followed by `:key=value,...`.
    fn from_str(spec: &str) -> Result<Self> {
        spec.parse::<Settings>()?.build_unit()
    }
}
