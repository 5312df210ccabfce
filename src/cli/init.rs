//! The `init` command, which writes a first draft of a design's bench file.

use std::io::ErrorKind;
use std::path::PathBuf;

use clap::Args;
use dotcheck_core::error::{Error, Result};
use dotcheck_core::files::create_atomically;
use serde_json::json;

use super::CommandOutput;
use crate::bench::{BenchDraft, DraftRequest};
use crate::model::find_verilator;

/// Read a design's ports and write a first draft of its bench file
#[derive(Args)]
#[command(
    after_help = "Example:\n  dotcheck init --top my_dot my_pkg.sv my_dot.sv --unit h100-fp16-fp32"
)]
pub(super) struct InitArguments {
    /// The name of the top module
    #[arg(long = "top", value_name = "NAME")]
    top_module: String,
    /// The source files in compilation order, .f file lists, and the sources of a C or C++ model
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The unit that the design should compute [default: guessed from the port widths]
    #[arg(long)]
    unit: Option<String>,
    /// Search this directory for included files
    #[arg(short = 'I', value_name = "DIR")]
    include_directories: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Set a parameter of the top module
    #[arg(short = 'G', value_name = "NAME=VALUE")]
    parameters: Vec<String>,
    /// The bench file to write, which must not exist
    #[arg(
        long = "out",
        short = 'o',
        default_value = "dotcheck.toml",
        value_name = "FILE"
    )]
    output_path: PathBuf,
}

impl InitArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let path = self.output_path.display();
        let create_exists_error = || {
            Error::Input(format!(
                "{path} exists already; remove it, or name another file with --out"
            ))
        };
        // Reading the ports can take minutes, so an existing output file is rejected first.
        // `create_atomically` checks again below.
        if self.output_path.exists() {
            return Err(create_exists_error());
        }
        let draft = BenchDraft::new(&DraftRequest {
            top_module: &self.top_module,
            files: &self.files,
            include_directories: &self.include_directories,
            defines: &self.defines,
            parameters: &self.parameters,
            unit: self.unit.as_deref(),
            bench_path: &self.output_path,
        })?;
        let interface = find_verilator()?.read_interface(&draft.design)?;
        let text = draft.render_toml(&interface.ports)?;
        create_atomically(&self.output_path, text).map_err(|error| match error {
            Error::File { source, .. } if source.kind() == ErrorKind::AlreadyExists => {
                create_exists_error()
            }
            other => other,
        })?;
        Ok(CommandOutput::without_verdict(
            format!("wrote {path}; check it, then: dotcheck run --bench {path}\n"),
            json!({ "file": path.to_string() }),
        ))
    }
}
