//! Turns the `sh` and `diff` blocks of a page into a shell script, and runs it.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use super::CodeBlock;
use crate::common::{CommandOutput, TestDirectory, get_project_path};

/// A command with one of these substrings is skipped. Either `.ci/run` or another test runs it, or
/// it needs a tool that the tests do not install.
const SKIPPED_COMMANDS: [&str; 9] = [
    "make test",
    "make tools",
    "cargo ",
    ".ci/run",
    "--slurm",
    "bsub ",
    "testfloat_gen ",
    "completions bash >",
    "; synth\"",
];

/// Each pair holds an argument that makes a command take minutes, and its faster replacement.
const REPLACEMENTS: [[&str; 2]; 1] = [["--vectors 1e9", "--vectors 1e6"]];

const SOLVER_SOURCE: &str = r#"#include <stdio.h>
int main(int argc, char **argv) { printf("%g\n", 1.0 / (argc + 2)); }
"#;

/// Returns the commands that create the inputs which the page `page_name` expects its reader to have.
fn get_setup_commands(page_name: &str) -> &'static str {
    match page_name {
        "statistics" => {
            "dotcheck vectors h100-fp16-fp32 --stimulus normal --vectors 4e5 --out capture.csv"
        }
        _ => "",
    }
}

/// Creates a directory with the files that the pages name.
fn create_working_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    for name in ["examples", "tests", "rtl", "cmodel"] {
        symlink(get_project_path(name), directory.get_path(name)).unwrap();
    }
    let regression_list = "[tier.nightly]\n[[entry]]\nunits = ['h100-fp16-fp32']\nvectors = 1e5\n";
    directory
        .copy_project_files("examples/own_design", ".")
        .write_file("my_unit.toml", "base = 'v100-fp16-fp32'\nfrac_bits = 22\n")
        .write_file(
            "my_kernel",
            "#!/bin/sh\nexec dotcheck eval h100-fp16-fp32\n",
        )
        .write_file("list.toml", regression_list)
        .write_file("cases.txt", "3C00 3C00 3C00 4000 00\n")
        .write_file("solver.c", SOLVER_SOURCE)
        .write_file("Makefile", "solver: solver.c\n");
    let executable = PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(directory.get_path("my_kernel"), executable).unwrap();
    directory
}

/// Splits an `sh` block into commands. A command includes its continuation lines and the lines of a
/// here-document that ends with `EOF`.
fn split_commands(block: &str) -> Vec<String> {
    let joined_block = block.replace("\\\n", "");
    let mut lines = joined_block.lines();
    let mut commands = Vec::new();
    while let Some(line) = lines.next() {
        let mut command = line.to_string();
        if line.contains("<<") && line.contains("EOF") {
            command.extend(
                lines
                    .by_ref()
                    .take_while(|&line| line != "EOF")
                    .flat_map(|line| ["\n", line]),
            );
            command += "\nEOF";
        }
        commands.push(command);
    }
    commands
}

/// Returns shell code that runs `command` and ends the script if its exit code is wrong.
fn format_checked_command(command: &str) -> String {
    let exit_code = command
        .split_once("# exit status ")
        .map_or("0", |(_, comment)| &comment[..1]);
    let quoted_command = shlex::try_quote(command).unwrap();
    let mut command = command.to_string();
    for [original, replacement] in REPLACEMENTS {
        command = command.replace(original, replacement);
    }
    format!("{command}\n[ $? = {exit_code} ] || {{ echo {quoted_command} >&3; exit 1; }}\n")
}

fn format_script(page_name: &str, blocks: &[CodeBlock]) -> String {
    // A page shows both streams as a terminal does. Descriptor 3 receives the command that failed.
    let mut script = format!("{}\nexec 3>&2 2>&1\n", get_setup_commands(page_name));
    for block in blocks {
        let commands = match block.language {
            "sh" => split_commands(block.contents),
            "diff" if block.contents.starts_with("---") => {
                vec![format!("patch --quiet <<'EOF'\n{}\nEOF", block.contents)]
            }
            _ => continue,
        };
        for command in commands {
            let is_skipped = SKIPPED_COMMANDS.iter().any(|text| command.contains(text));
            if !is_skipped && !command.trim().is_empty() {
                script += &format_checked_command(&command);
            }
        }
    }
    script
}

/// Runs the commands of `blocks` in order. The result's `stdout` has everything that they print,
/// and its `stderr` ends with the command that failed.
pub fn run_page_commands(page_name: &str, blocks: &[CodeBlock]) -> CommandOutput {
    let directory = create_working_directory();
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_dotcheck")).parent().unwrap();
    let search_path = format!(
        "{}:{}",
        binary_directory.display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format_script(page_name, blocks)])
        .current_dir(directory.get_path(""))
        .env("PATH", search_path)
        .env(
            "DOTCHECK_CACHE",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
        );
    CommandOutput::from(shell.output().unwrap())
}
