//! The `units` command, which lists the profiles or describes one unit.

use clap::Args;
use dotcheck_core::error::Result;
use dotcheck_core::unit::{Evidence, Profile, Settings, Unit, get_profiles, load_user_profiles};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::command_output::CommandOutput;
use crate::report::{render_profile_list, render_unit};

/// List the library's profiles, or describe one unit
#[derive(Args)]
#[command(after_help = "Examples:\n  dotcheck units\n  dotcheck units h100-fp16-fp32")]
pub(super) struct UnitsArguments {
    /// The unit to describe: a profile, PROFILE:key=value,... or a unit file
    unit: Option<String>,
}

/// The JSON form of a unit. The fields of its profile are null if it is not in the library.
#[derive(Serialize)]
struct UnitRecord<'a> {
    name: &'a str,
    evidence: Option<Evidence>,
    note: Option<&'a str>,
    assumed: Option<&'a [String]>,
    unit: &'a Unit,
    /// Each key that has no effect, with the reason. The list of all profiles omits it.
    #[serde(skip_serializing_if = "Option::is_none")]
    no_effect: Option<Map<String, Value>>,
}

impl<'a> UnitRecord<'a> {
    fn new(name: &'a str, unit: &'a Unit, profile: Option<&'a Profile>) -> Self {
        Self {
            name,
            evidence: profile.map(|profile| profile.evidence),
            note: profile.map(|profile| profile.note.as_str()),
            assumed: profile.map(|profile| profile.assumed.as_slice()),
            unit,
            no_effect: None,
        }
    }
}

impl UnitsArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        // `get_profiles` omits invalid user profiles, so they are loaded here first, to report any
        // error.
        load_user_profiles()?;
        match self.unit {
            Some(spec) => describe_unit(&spec),
            None => list_profiles(),
        }
    }
}

fn list_profiles() -> Result<CommandOutput> {
    let mut profile_units = Vec::new();
    for profile in get_profiles() {
        profile_units.push((profile, profile.settings.build_unit()?));
    }
    let records: Vec<UnitRecord> = profile_units
        .iter()
        .map(|(profile, unit)| UnitRecord::new(&profile.name, unit, Some(profile)))
        .collect();
    let text = render_profile_list(&profile_units);
    Ok(CommandOutput::without_verdict(
        text,
        json!({ "units": records }),
    ))
}

fn describe_unit(spec: &str) -> Result<CommandOutput> {
    let settings: Settings = spec.parse()?;
    let name = settings.format_name();
    let unit = settings.build_unit()?;
    let profile = get_profiles().iter().find(|profile| profile.name == name);
    let ignored_keys = unit.list_ignored_keys().into_iter();
    let no_effect = ignored_keys
        .map(|ignored| (ignored.key.to_string(), ignored.reason.into()))
        .collect();
    let record = UnitRecord {
        no_effect: Some(no_effect),
        ..UnitRecord::new(&name, &unit, profile)
    };
    let text = render_unit(&name, &unit, profile);
    Ok(CommandOutput::without_verdict(text, json!(record)))
}
