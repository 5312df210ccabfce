//! Stores the evidence of a failure, which is a permanent copy of its vector file and waveforms,
//! and formats the repeat command, which reproduces the failure.
//!
//! `run`, `replay`, `regress` and `merge` all use this module.

use std::path::Path;

use dotcheck_core::error::Result;

use super::format::format_command_line;
use crate::cosim::format_path_argument;
use crate::files::OutputDirectory;

/// The file beside the stored vectors that holds the repeat command.
pub(crate) const REPEAT_COMMAND_FILE: &str = "repeat.txt";

/// The name and the contents of a failure's vector file or waveform.
pub(crate) struct EvidenceFile<'a> {
    pub name: String,
    pub contents: &'a [u8],
}

/// Describes how a failure is reproduced.
pub(crate) struct Reproduction<'a> {
    /// The first word of the command, which is the program name or path with which the user started
    /// dotcheck.
    pub program: &'a str,
    /// The arguments of `replay` that select the design.
    pub replay_arguments: &'a [String],
    /// Whether the failure is a simulation-synthesis mismatch. Any other failure also occurs under
    /// Verilator, so its replay does not need Yosys.
    pub needs_gate_engine: bool,
    /// The subcommand and arguments of the complete run, if a replay would not fail because the
    /// failure depends on earlier vectors.
    pub rerun_arguments: Option<&'a [String]>,
}

impl Reproduction<'_> {
    /// Returns the command that repeats the complete run, if a replay is not sufficient.
    pub fn format_rerun_command(&self) -> Option<String> {
        let arguments = self.rerun_arguments?.iter().map(String::as_str);
        Some(format_command_line(
            std::iter::once(self.program).chain(arguments),
        ))
    }

    fn format_replay_command(&self, vector_file: &Path) -> String {
        let mut words = vec![self.program.to_string(), "replay".into()];
        words.extend_from_slice(self.replay_arguments);
        words.extend(self.needs_gate_engine.then(|| "--engine=gates".into()));
        words.push(format_path_argument(vector_file));
        format_command_line(words)
    }

    /// Stores permanent copies of `vector_file` and `waveforms` in `directory`, together with the
    /// command that reproduces the failure. Returns that command.
    pub fn store_evidence(
        &self,
        directory: &OutputDirectory,
        vector_file: &EvidenceFile,
        waveforms: &[EvidenceFile],
    ) -> Result<String> {
        let design = format_command_line(self.replay_arguments);
        let stored_path =
            directory.store_evidence(&design, &vector_file.name, vector_file.contents)?;
        for waveform in waveforms {
            directory.attach_evidence(&stored_path, &waveform.name, waveform.contents)?;
        }
        let command = self
            .format_rerun_command()
            .unwrap_or_else(|| self.format_replay_command(&stored_path));
        directory.attach_evidence(
            &stored_path,
            REPEAT_COMMAND_FILE,
            format!("{command}\n").as_bytes(),
        )?;
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::LockPolicy;

    #[test]
    fn repeat_command_replays_stored_vectors_unless_rerun_is_needed() {
        let directory = tempfile::tempdir().unwrap();
        let output = OutputDirectory::open_locked(directory.path(), LockPolicy::Reject).unwrap();
        let vector_file = EvidenceFile {
            name: "case.csv".into(),
            contents: b"vectors",
        };
        let store_evidence = |reproduction: &Reproduction| {
            reproduction
                .store_evidence(&output, &vector_file, &[])
                .unwrap()
        };
        let mut reproduction = Reproduction {
            program: "dotcheck",
            replay_arguments: &["unit".into()],
            needs_gate_engine: false,
            rerun_arguments: None,
        };

        let command = store_evidence(&reproduction);
        let stored_path = Path::new(command.strip_prefix("dotcheck replay unit ").unwrap());
        assert_eq!(std::fs::read(stored_path).unwrap(), b"vectors");
        let stored_command = std::fs::read_to_string(stored_path.with_file_name("repeat.txt"));
        assert_eq!(stored_command.unwrap(), format!("{command}\n"));

        reproduction.needs_gate_engine = true;
        let expected = format!(
            "dotcheck replay unit --engine=gates {}",
            stored_path.display()
        );
        assert_eq!(store_evidence(&reproduction), expected);

        let rerun_arguments = ["run".into(), "unit".into(), "--seed=7".into()];
        reproduction.rerun_arguments = Some(&rerun_arguments);
        assert_eq!(store_evidence(&reproduction), "dotcheck run unit --seed=7");
    }
}
