//! Creates Verilator's command lines for one design, and parses its record of the files it read.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_toolchain::{Tool, Version, run_command};

use crate::design::WRAPPER_MODULE;
use crate::rules::render_control_file;
use crate::sources::{ExpandedSources, OptionEffect};

pub(crate) const WRAPPER_FILE: &str = "dotcheck_shell.sv";
const CONTROL_FILE: &str = "dotcheck.vlt";
const TREE_FILE: &str = "tree";
/// The first version of Verilator that has `--json-only`. Later versions remove `--xml-only`.
pub(crate) const MIN_JSON_VERSION: Version = Version::new(5, 24);

/// The flags of every Verilator run.
///
/// Warnings are not fatal, because the module `elaboration` decides which of them are errors. The
/// check BLKANDNBLK (blocking and nonblocking assignments to one variable) is disabled, because it
/// rejects arrays whose elements have different kinds of driver, which is legal. `elaboration`
/// finds the real conflicts.
pub(crate) const FRONT_END_FLAGS: [&str; 8] = [
    "-Wno-fatal",
    "-Wno-BLKANDNBLK",
    "-Wwarn-ASSIGNDLY",
    "--no-timing",
    "--timescale",
    "1ns/1ps",
    "--assert",
    "--no-skip-identical",
];

/// The context in which Verilator runs during one build of a design and its wrapper.
pub(crate) struct Invocation<'a> {
    pub tool: &'a Tool,
    /// The directory that contains Verilator's runtime and its built-in SystemVerilog files.
    pub include_directory: &'a Path,
    pub sources: &'a ExpandedSources,
    pub output_directory: &'a Path,
}

impl Invocation<'_> {
    /// Writes the `wrapper` and the control file, which dotcheck adds to the design's sources.
    pub fn write_generated_sources(&self, wrapper: &str) -> Result<()> {
        let control_text = render_control_file(&self.sources.waivers);
        for (name, text) in [(WRAPPER_FILE, wrapper), (CONTROL_FILE, &control_text)] {
            fs::write(self.output_directory.join(name), text).with_path(self.output_directory)?;
        }
        Ok(())
    }

    /// Creates a command with the design's search paths, macros and options, but with no file.
    fn create_base_command(&self) -> Command {
        let sources = self.sources;
        let mut command = self.tool.create_command();
        command
            .current_dir(&sources.base_directory)
            .args(FRONT_END_FLAGS);
        for directory in &sources.search_directories {
            let mut argument = OsString::from("-I");
            argument.push(directory);
            command.arg(argument);
        }
        for extension in &sources.extensions[1..] {
            command.arg(format!("+libext+{extension}"));
        }
        command.args(sources.macros.iter().map(|(name, text)| match text {
            Some(text) => format!("-D{name}={text}"),
            None => format!("-U{name}"),
        }));
        let options = sources
            .options
            .iter()
            .filter(|option| option.effect != OptionEffect::Overridden);
        command.args(options.flat_map(|option| &option.words));
        command
    }

    /// Creates a command that prints the preprocessed text of `files`.
    pub fn create_preprocess_command(&self, files: &[PathBuf]) -> Command {
        let mut command = self.create_base_command();
        command.arg("-E").args(files);
        command
    }

    /// Creates a command that elaborates `files`, one of which must define the wrapper.
    pub fn create_files_command(&self, files: &[PathBuf]) -> Command {
        let mut command = self.create_base_command();
        command
            .arg(self.output_directory.join(CONTROL_FILE))
            .args(&self.sources.control_files);
        command.args(files).args(["--top-module", WRAPPER_MODULE]);
        command.arg("--Mdir").arg(self.output_directory);
        command
    }

    /// Creates a command that elaborates the design's sources and the wrapper.
    pub fn create_sources_command(&self) -> Command {
        let mut command = self.create_files_command(&self.sources.files);
        command.arg(self.output_directory.join(WRAPPER_FILE));
        for file in &self.sources.library_files {
            command.arg("-v").arg(file);
        }
        command
    }

    /// Runs an elaborating `command`, and returns the syntax tree as XML or as JSON.
    pub fn dump_tree(&self, mut command: Command) -> Result<String> {
        if self.tool.version >= MIN_JSON_VERSION {
            command.args(["--json-only", "--json-only-output"]);
        } else {
            // Without `-fno-dfg`, these versions would first optimise the logic, which can remove a
            // second driver.
            command.args(["-fno-dfg", "--xml-only", "--xml-output"]);
        }
        let path = self.output_directory.join(TREE_FILE);
        run_command(command.arg(&path))?;
        let bytes = fs::read(&path).with_path(&path)?;
        fs::remove_file(&path).with_path(&path)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// Deletes the C++ files that Verilator generated.
    pub fn remove_generated_code(&self) -> Result<()> {
        let is_cpp_file = |name: &str| name.ends_with(".cpp") || name.ends_with(".h");
        for name in list_file_names(self.output_directory, is_cpp_file)? {
            fs::remove_file(self.output_directory.join(name)).with_path(self.output_directory)?;
        }
        Ok(())
    }

    /// Lists the absolute paths of the design's files that the last run with `--cc` read. The
    /// explicitly named files come first, in their order.
    pub fn list_files_read(&self) -> Result<Vec<PathBuf>> {
        let directory = self.output_directory;
        let record_names = list_file_names(directory, |name| name.ends_with("__verFiles.dat"))?;
        let [record_name] = &record_names[..] else {
            return Err(Error::Tool(format!(
                "expected Verilator to write one *__verFiles.dat, which lists the files that it \
                 read, but it wrote {}",
                record_names.len()
            )));
        };
        let record = fs::read(directory.join(record_name)).with_path(directory)?;
        let mut files: Vec<PathBuf> = self.sources.get_named_files().collect();
        for line in record
            .split(|&byte| byte == b'\n')
            .filter(|line| line.starts_with(b"S "))
        {
            let name = parse_record_line(line).ok_or_else(|| {
                let line = String::from_utf8_lossy(line);
                Error::Tool(format!(
                    "cannot parse the line `{line}` of Verilator's {record_name}"
                ))
            })?;
            let path = self.sources.get_absolute_path(name);
            let is_part_of_verilator =
                path.starts_with(self.include_directory) || path.ends_with("verilator_bin");
            if !is_part_of_verilator && !path.starts_with(directory) && !files.contains(&path) {
                files.push(path);
            }
        }
        Ok(files)
    }
}

/// Parses the path in a line of `*__verFiles.dat`, which is `S NUMBERS "PATH"` or
/// `S NUMBERS "HASH" "PATH"`. Verilator does not escape the path.
fn parse_record_line(line: &[u8]) -> Option<&Path> {
    let opening_quote_index = line.iter().position(|&byte| byte == b'"')?;
    let quoted = line[opening_quote_index + 1..].strip_suffix(b"\"")?;
    let hash_length = quoted
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let name = quoted[hash_length..]
        .strip_prefix(b"\" \"")
        .unwrap_or(quoted);
    Some(Path::new(OsStr::from_bytes(name)))
}

/// Lists the file names in `directory` for which `is_selected` is true, in sorted order.
pub(crate) fn list_file_names(
    directory: &Path,
    is_selected: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory).with_path(directory)? {
        names.push(
            entry
                .with_path(directory)?
                .file_name()
                .to_string_lossy()
                .into_owned(),
        );
    }
    names.retain(|name| is_selected(name));
    names.sort();
    Ok(names)
}
