//! Reads a design and its wrapper with the slang front end of Yosys, and runs a script on it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dotcheck_core::error::{Error, IoResultExt, Result, bail};
use dotcheck_toolchain::{Cache, Tool, ToolSpec, Version, run_command};

use crate::design::{Sources, WRAPPER_MODULE};
use crate::sources::{ExpandedSources, OptionEffect};

const YOSYS_SPEC: ToolSpec = ToolSpec {
    program_names: &["yosys"],
    override_variable: "YOSYS",
    version_flag: "-V",
    min_version: Version::new(0, 44),
    install_hint: "run `make tools` in dotcheck's source directory, or install a Yosys that has \
                   `read_slang`",
};

/// These flags make slang read a design as nearly as possible in the way that Verilator does.
const SLANG_FLAGS: &str = "-j 1 --single-unit --libraries-inherit-macros \
    --timescale 1ns/1ps --relax-enum-conversions --allow-use-before-declare --ignore-assertions \
    --ignore-timing --unroll-limit 1000000";
/// The arguments with which Yosys may load the slang front end: none if it is built in, and
/// `-m slang` if it is a plugin.
const PLUGIN_ARGUMENT_CANDIDATES: [&[&str]; 2] = [&[], &["-m", "slang"]];
const RTLIL_FILE: &str = "design.il";

/// An installation of Yosys that has the slang front end, with the cache that its builds use.
#[derive(Clone, Debug)]
pub struct Yosys {
    /// The `yosys` program.
    pub tool: Tool,
    /// The arguments that load the front end. There are none if it is built in.
    plugin_arguments: &'static [&'static str],
    cache: Cache,
}

impl Yosys {
    /// Finds the Yosys that `YOSYS` names, or searches for one.
    pub fn from_environment(cache: Cache) -> Result<Self> {
        let tool = YOSYS_SPEC.find_tool()?;
        let has_front_end = |plugin_arguments: &&[&str]| {
            let mut command = tool.create_command();
            command
                .args(*plugin_arguments)
                .args(["-Q", "-T", "-h", "read_slang"]);
            run_command(&mut command).is_ok_and(|help| help.contains("--top"))
        };
        let Some(plugin_arguments) = PLUGIN_ARGUMENT_CANDIDATES.into_iter().find(has_front_end)
        else {
            return Err(Error::Tool(format!(
                "{} has no `read_slang` command: {}, or set {}",
                tool.path.display(),
                YOSYS_SPEC.install_hint,
                YOSYS_SPEC.override_variable
            )));
        };
        Ok(Self {
            tool,
            plugin_arguments,
            cache,
        })
    }

    /// Returns the path of the ABC program that was installed with this Yosys.
    pub fn find_abc(&self) -> Result<PathBuf> {
        let yosys_path = fs::canonicalize(&self.tool.path).with_path(&self.tool.path)?;
        let candidates = ["yosys-abc", "berkeley-abc"].map(|name| yosys_path.with_file_name(name));
        candidates
            .into_iter()
            .find(|path| path.is_file())
            .ok_or_else(|| {
                Error::Tool(format!(
                    "there is no yosys-abc in the directory of {}",
                    yosys_path.display()
                ))
            })
    }

    /// Returns the cached directory in which `script` ran on `sources` under the top module in
    /// `wrapper`.
    ///
    /// On a cache miss, `on_build_start` is called before the script, and `process_output` is
    /// called after the script, with the directory as its argument. slang does not report which
    /// files it read, so the design is elaborated on every call, which is fast, and the resulting
    /// RTLIL is part of the cache key.
    pub fn get_or_build(
        &self,
        kind: &str,
        sources: &Sources,
        wrapper: &str,
        script: &str,
        on_build_start: &dyn Fn(),
        process_output: impl Fn(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let rtlil = self.elaborate_design(sources, wrapper)?;
        let cache_key = (self.tool.compute_identity(), script, &rtlil);
        self.cache
            .get_or_build(kind, cache_key, |output_directory| {
                on_build_start();
                let rtlil_path = output_directory.join(RTLIL_FILE);
                fs::write(&rtlil_path, &rtlil).with_path(&rtlil_path)?;
                let mut command = self.create_command(output_directory);
                command.args([
                    "-q",
                    "-p",
                    &format!("read_rtlil {RTLIL_FILE}"),
                    "-p",
                    script,
                ]);
                run_command(&mut command)?;
                fs::remove_file(&rtlil_path).with_path(&rtlil_path)?;
                process_output(output_directory)?;
                Ok(Vec::new())
            })
    }

    fn create_command(&self, working_directory: &Path) -> Command {
        let mut command = self.tool.create_command();
        command
            .current_dir(working_directory)
            .args(self.plugin_arguments)
            .args(["-Q", "-T"]);
        command
    }

    /// Returns the flattened design and its wrapper as RTLIL. The file names in it are relative to
    /// the base directory of `sources`.
    fn elaborate_design(&self, sources: &Sources, wrapper: &str) -> Result<Vec<u8>> {
        // A Yosys script cannot quote a path, so the temporary files must be in a directory whose
        // path needs no quoting.
        let mut temporary_root = std::env::temp_dir();
        if temporary_root
            .to_string_lossy()
            .contains([' ', ';', '#', '"'])
        {
            temporary_root = "/tmp".into();
        }
        let directory = tempfile::tempdir_in(&temporary_root).with_path(&temporary_root)?;

        let wrapper_path = directory.path().join("wrapper.sv");
        let wrapper_text = format!("`line 1 \"{WRAPPER_MODULE}.sv\" 0\n{wrapper}");
        fs::write(&wrapper_path, wrapper_text).with_path(&wrapper_path)?;
        let arguments_path = directory.path().join("arguments");
        let arguments =
            render_command_file(&ExpandedSources::from_sources(sources)?, &wrapper_path)?;
        fs::write(&arguments_path, arguments).with_path(&arguments_path)?;

        let rtlil_path = directory.path().join(RTLIL_FILE);
        let script = format!(
            "read_slang -f {}; write_rtlil {}",
            arguments_path.display(),
            rtlil_path.display()
        );
        run_command(
            self.create_command(&sources.base_directory)
                .args(["-p", &script]),
        )?;
        fs::read(&rtlil_path).with_path(&rtlil_path)
    }
}

/// Escapes one argument for a slang command file, where `$` starts a variable even between quotes.
fn escape_argument(argument: impl AsRef<OsStr>) -> String {
    let mut escaped = String::new();
    for character in argument.as_ref().to_string_lossy().chars() {
        if !character.is_alphanumeric() {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Renders the slang command file for the same design that Verilator reads. It omits the control
/// files, which apply only to Verilator.
fn render_command_file(sources: &ExpandedSources, wrapper_path: &Path) -> Result<String> {
    if let Some(option) = sources.get_options(OptionEffect::Unknown).next() {
        bail!(
            "the Verilator argument `{option}` may change the design, and Yosys has no equivalent; \
             remove it, or use --engine verilator"
        );
    }
    // By default, slang would prefer a header in the directory of the file that includes it.
    let include_order = if sources.has_relative_includes() {
        "--incdir-first"
    } else {
        "--disable-local-includes"
    };
    let mut lines = vec![format!(
        "{SLANG_FLAGS} --top {WRAPPER_MODULE} {include_order}"
    )];
    // Verilator searches every directory for both headers and modules.
    for directory in sources
        .get_absolute_search_directories()
        .filter(|path| path.is_dir())
    {
        lines.push(format!("-y {0} -I {0}", escape_argument(directory)));
    }
    for extension in &sources.extensions[1..] {
        lines.push(format!("-Y {}", escape_argument(extension)));
    }
    // Without `=`, slang would define a macro as 1, whereas Verilator leaves it empty.
    lines.extend(sources.macros.iter().map(|(name, text)| match text {
        Some(text) => format!("-D {}", escape_argument(format!("{name}={text}"))),
        None => format!("-U {}", escape_argument(name)),
    }));
    let format_path = |path: &PathBuf| escape_argument(sources.get_absolute_path(path));
    lines.extend(sources.files.iter().map(format_path));
    lines.extend(
        sources
            .library_files
            .iter()
            .map(|file| format!("-v {}", format_path(file))),
    );
    lines.push(escape_argument(wrapper_path));
    Ok(lines.join("\n"))
}
