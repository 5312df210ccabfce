//! Reads a TOML file of profiles.

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::settings::{KeyTable, Settings};
use crate::error::{Error, Result, bail};
use crate::text::TomlFile;

/// This limit is far above the size of any real library, and keeps start-up fast.
const MAX_PROFILE_COUNT: usize = 2000;

/// The source that a profile is validated against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Evidence {
    /// The profile reproduces results that were recorded on the device.
    Silicon,
    /// The profile follows published models only.
    Literature,
    /// The profile is a definition, and does not describe a device.
    Definition,
}

/// A named unit of the library.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The name, which is `<device>-<input format>-<result format>` for a device.
    pub name: String,
    /// The source that the profile is validated against.
    pub evidence: Evidence,
    /// A description of what the evidence covers, or of the unit.
    pub note: String,
    /// The arithmetic rules, such as the handling of overflow, that the evidence does not cover.
    pub assumed: Vec<String>,
    /// The keys of the unit.
    pub settings: Settings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProfileFile {
    /// The unit keys that every `[[row]]` of the file shares.
    #[serde(default)]
    common: KeyTable,
    /// The arithmetic rules that no results recorded on a device cover. They are appended to
    /// `assumed` in every row whose evidence is `silicon`.
    #[serde(default)]
    unrecorded: Vec<String>,
    #[serde(rename = "row")]
    rows: Vec<Spanned<ProfileRow>>,
}

/// Defines one profile for each device and input format. Without `inputs`, it defines one profile
/// for each device, under the device's name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProfileRow {
    devices: Vec<String>,
    #[serde(default)]
    inputs: Vec<String>,
    /// A prefix for the input format in each name, such as `mx` in `mxe4m3`.
    #[serde(default)]
    input_prefix: String,
    /// The name of an earlier profile to start from.
    base: Option<String>,
    evidence: Evidence,
    note: String,
    #[serde(default)]
    assumed: Vec<String>,
    #[serde(default)]
    unit: KeyTable,
}

impl ProfileRow {
    /// Rejects keys that would be ignored or overridden.
    fn check_keys(&self) -> Result<()> {
        if self.devices.is_empty() {
            bail!("`devices` is empty, so the row defines no profile");
        }
        if self.inputs.is_empty() && !self.input_prefix.is_empty() {
            bail!("`input_prefix` needs `inputs`");
        }
        let sets_in_format = self
            .unit
            .keys()
            .any(|key| key.eq_ignore_ascii_case("in_format"));
        if sets_in_format && !self.inputs.is_empty() {
            bail!("`inputs` and `unit.in_format` both set in_format; remove one of them");
        }
        Ok(())
    }

    fn load_base_settings(&self, library: &[Profile], location: &str) -> Result<Settings> {
        let Some(base_name) = &self.base else {
            return Ok(Settings::default().into_base(location));
        };
        let base = find_profile(library, base_name).ok_or_else(|| {
            let known_names = library.iter().map(|profile| &profile.name);
            Error::from_unknown_name("base", base_name, known_names).with_context(location)
        })?;
        Ok(base.settings.clone())
    }

    /// Appends the profiles of this row, which all start from `row_settings`, to `library`.
    fn append_profiles(
        &self,
        row_settings: &Settings,
        location: &str,
        library: &mut Vec<Profile>,
    ) -> Result<()> {
        let mut append_profile = |name: String, settings: Settings| -> Result<()> {
            check_new_name(library, &name).map_err(|error| error.with_context(location))?;
            let settings = settings.into_base(&name);
            settings.build_unit()?;
            library.push(Profile {
                name,
                evidence: self.evidence,
                note: self.note.clone(),
                assumed: self.assumed.clone(),
                settings,
            });
            Ok(())
        };
        for device in &self.devices {
            if self.inputs.is_empty() {
                append_profile(device.clone(), row_settings.clone())?;
            }
            for input in &self.inputs {
                let mut settings = row_settings.clone();
                settings.set_value("in_format", input, location)?;
                let acc_format = settings.build_unit()?.acc_format;
                let name = format!("{device}-{}{input}-{acc_format}", self.input_prefix);
                append_profile(name, settings)?;
            }
        }
        Ok(())
    }
}

/// Checks that a profile called `name` can be added to `library`.
fn check_new_name(library: &[Profile], name: &str) -> Result<()> {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_allowed) {
        bail!(
            "invalid profile name `{name}`: a name has letters, digits, `_` and `-` only, and \
             starts with a letter or a digit"
        );
    }
    if find_profile(library, name).is_some() {
        bail!("there is already a profile `{name}`");
    }
    if library.len() == MAX_PROFILE_COUNT {
        bail!("cannot add `{name}`: the library may hold at most {MAX_PROFILE_COUNT} profiles");
    }
    Ok(())
}

/// Returns the profile called `name`, ignoring letter case.
pub(super) fn find_profile<'a>(profiles: &'a [Profile], name: &str) -> Option<&'a Profile> {
    profiles
        .iter()
        .find(|profile| profile.name.eq_ignore_ascii_case(name))
}

/// Appends the profiles of `file` to `library`.
pub(super) fn read_profiles(file: &TomlFile, library: &mut Vec<Profile>) -> Result<()> {
    let ProfileFile {
        common,
        unrecorded,
        rows,
    } = file.parse()?;
    for row in rows {
        let location = file.format_location(&row);
        let mut row = row.into_inner();
        row.check_keys()
            .map_err(|error| error.with_context(&location))?;
        let mut row_settings = row.load_base_settings(library, &location)?;
        row_settings.apply_table(file, &common)?;
        row_settings.apply_table(file, &row.unit)?;
        if row.evidence == Evidence::Silicon {
            row.assumed.extend_from_slice(&unrecorded);
        }
        row.append_profiles(&row_settings, &location, library)?;
    }
    Ok(())
}
