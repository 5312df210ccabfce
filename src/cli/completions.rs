//! The `completions` command, which prints a completion script for a shell.

use clap::Args;
use clap_complete::Shell;
use serde_json::json;

use super::CommandOutput;

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck completions bash > ~/.local/share/bash-completion/completions/dotcheck
  dotcheck completions fish > ~/.config/fish/completions/dotcheck.fish")]
pub(super) struct CompletionsArguments {
    /// The shell to generate the script for
    shell: Shell,
}

impl CompletionsArguments {
    pub(super) fn run_command(self, mut parser: clap::Command) -> CommandOutput {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser, "dotcheck", &mut script);
        let script = String::from_utf8_lossy(&script).into_owned();
        CommandOutput::without_verdict(script.clone(), json!({ "script": script }))
    }
}
