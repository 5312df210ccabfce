//! The `pin` command, which measures error signatures and stores them in a file.

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::progress::run_with_progress_bar;
use super::{CommandOutput, parse_count};
use crate::bench::{Target, Top};
use crate::cosim::{Options, measure_signature};
use crate::files::write_atomically;
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::stats::ErrorSignatures;

/// Measure error signatures with the golden model, and store them as the baseline for `run`
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck pin h100-fp16-fp32
  dotcheck pin my_unit.toml --file my_signatures.toml")]
pub(super) struct PinArguments {
    /// The units to pin [default: every unit that is already in the file]
    #[arg(value_name = "UNIT")]
    units: Vec<String>,
    /// The signature file to create or update
    #[arg(long, default_value = "signatures.toml")]
    file: PathBuf,
    /// The number of samples for each unit
    #[arg(long = "samples", default_value = "4e6", value_parser = parse_count, value_name = "N")]
    sample_count: u64,
}

impl PinArguments {
    fn read_signatures(&self) -> Result<ErrorSignatures> {
        if self.file.exists() {
            ErrorSignatures::read_file(&self.file)
        } else {
            Ok(ErrorSignatures::default())
        }
    }

    /// Writes the signature file, and preserves the comments of an existing one.
    fn write_signatures(&self, signatures: &ErrorSignatures) -> Result<()> {
        if !self.file.exists() {
            return write_atomically(&self.file, signatures.to_toml());
        }
        let old_text = std::fs::read_to_string(&self.file).with_path(&self.file)?;
        let new_text = signatures
            .update_toml(&old_text)
            .map_err(std::io::Error::other);
        write_atomically(&self.file, new_text.with_path(&self.file)?)
    }

    /// Returns the units on the command line, or those in the file if there are none.
    fn load_targets(&self) -> Result<Vec<Target>> {
        // The file is read in either case, so that an invalid one is reported before any measuring.
        let signatures = self.read_signatures()?;
        let specs = if self.units.is_empty() {
            signatures.list_unit_specs()?
        } else {
            self.units.clone()
        };
        if specs.is_empty() {
            bail!(
                "--file {} has no signatures yet; name the units to pin",
                self.file.display()
            );
        }
        specs
            .iter()
            .map(|spec| Target::unit(spec, Top::Dot))
            .collect()
    }

    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let targets = self.load_targets()?;
        // Many profiles have the same arithmetic, which is measured only once.
        let mut signatures_by_modes = HashMap::new();
        for target in &targets {
            if let Entry::Vacant(entry) = signatures_by_modes.entry(target.get_modes()) {
                entry.insert(run_with_progress_bar(Options::default(), |options| {
                    measure_signature(target, self.sample_count, options)
                })?);
            }
        }

        // Measuring can take minutes, during which the user or another `pin` may change the file.
        let mut signatures = self.read_signatures()?;
        let mut text = String::new();
        for target in &targets {
            let name = target.get_name();
            let signature = signatures_by_modes[target.get_modes()];
            text += &format!("{name}: {:.5e} eps^2", signature.mse);
            if let Some(previous) = signatures.get(name) {
                text += &format!(", was {:.5e}", previous.mse);
            }
            text.push('\n');
            signatures.pin_for_file(name, signature, &self.file)?;
        }
        self.write_signatures(&signatures)?;
        Ok(CommandOutput::without_verdict(text, json!(signatures)))
    }
}
