//! Runs the C and C++ compiler. Each step that reads a user's files reports those files to the
//! build cache as inputs.

mod bytes;
mod flags;
mod headers;
mod libraries;
mod sources;

use std::ffi::OsStr;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Command;

use dotcheck_core::error::Result;

use crate::command::capture_output;
use crate::digest::{compute_digest, read_variable_state};
use crate::manifest::{BuildInput, declare_inputs};
use crate::tool::{Tool, ToolSpec, Version};
use bytes::has_magic_number;
use flags::ExpandedFlags;
pub use sources::CSources;

const COMPILER_SPEC: ToolSpec = ToolSpec {
    program_names: &["c++", "g++", "clang++"],
    override_variable: "CXX",
    version_flag: "--version",
    min_version: Version::new(9, 0),
    install_hint: "install a C++ compiler (on Debian, `apt install g++`)",
};

/// The environment variables that change what GCC or clang reads or generates.
pub const COMPILER_VARIABLES: [&str; 6] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CCC_OVERRIDE_OPTIONS",
];
/// The environment variables that change the search path of the linker or of the loader.
const LINKER_VARIABLES: [&str; 2] = ["LIBRARY_PATH", "LD_RUN_PATH"];
/// These user flags are dropped. They affect only the dependency file, which they would make
/// incomplete.
const DROPPED_FLAGS: [&str; 2] = ["-MMD", "-MP"];

/// The C++ compiler of this machine, which also compiles C.
#[derive(Clone, Debug)]
pub struct Compiler {
    tool: Tool,
    /// The flags for every object file, such as the instruction set.
    flags: Vec<String>,
    /// If `CXX` is a script or has arguments, the command line that the real compiler receives.
    wrapper_expansion: Option<String>,
    identity: String,
}

/// The result of [`Compiler::compile_sources`].
#[derive(Default)]
pub struct CompiledObjects {
    /// One object file for each source file, in order.
    pub objects: Vec<PathBuf>,
    /// The files that the compiler read or searched for.
    pub inputs: Vec<PathBuf>,
}

/// Computes a digest of what a compiler's output depends on, apart from its arguments and files.
pub fn identify_compiler(tool: &Tool) -> String {
    compute_digest((
        tool.compute_identity(),
        COMPILER_VARIABLES.map(read_variable_state),
    ))
}

fn is_gcc(tool: &Tool) -> bool {
    tool.version_output.contains("Free Software")
}

/// Returns the command lines that a compiler wrapper produces, or `None` if `tool` is no wrapper.
///
/// A wrapper may take flags from files and variables, so only the real compiler can report them.
fn expand_wrapper(tool: &Tool) -> Result<Option<String>> {
    if tool.arguments.is_empty() && !has_magic_number(&tool.path, b"#!") {
        return Ok(None);
    }
    let is_command_line =
        |line: &&str| line.starts_with(' ') || line.starts_with("COLLECT_GCC_OPTIONS");
    // These words name the current directory or a temporary file.
    let is_volatile = |word: &str| {
        ["-compilation-dir=", "-fresolution=", "@/"]
            .iter()
            .any(|marker| word.contains(marker))
    };
    let mut stable_words = Vec::new();
    for step_flags in [["-E", "-xc++"], ["-shared", "-oa.so"]] {
        let mut command = tool.create_command();
        command.arg("-###").args(step_flags).arg("/dev/null");
        let output = capture_output(&mut command)?;
        let report = String::from_utf8_lossy(&output.stderr);
        let words = report
            .lines()
            .filter(is_command_line)
            .flat_map(str::split_whitespace);
        stable_words.extend(words.filter(|word| !is_volatile(word)).map(String::from));
    }
    Ok(Some(stable_words.join(" ")))
}

impl Compiler {
    /// Finds the compiler that `CXX` names, or searches for one. Every object file gets `flags`.
    pub fn from_environment(flags: &[&str]) -> Result<Self> {
        let tool = COMPILER_SPEC.find_tool()?;
        let mut flags: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
        // Random operands make a model's branches unpredictable. With a high branch cost, GCC
        // replaces many branches by conditional moves.
        if cfg!(target_arch = "x86_64") && is_gcc(&tool) {
            flags.push("-mbranch-cost=5".into());
        }
        let wrapper_expansion = expand_wrapper(&tool)?;
        let identity = compute_digest((identify_compiler(&tool), &flags, &wrapper_expansion));
        Ok(Self {
            tool,
            flags,
            wrapper_expansion,
            identity,
        })
    }

    /// Returns the flags that make GCC or clang list the files that it reads in `dependency_file`.
    pub fn get_dependency_flags(dependency_file: &Path) -> [&OsStr; 5] {
        let rule_target = headers::RULE_TARGET.as_ref();
        [
            "-MD".as_ref(),
            "-MT".as_ref(),
            rule_target,
            "-MF".as_ref(),
            dependency_file.as_os_str(),
        ]
    }

    /// Returns the files that a compiler listed because of [`Compiler::get_dependency_flags`].
    pub fn read_dependency_file(dependency_file: &Path) -> Option<Vec<PathBuf>> {
        headers::parse_prerequisites(&std::fs::read(dependency_file).ok()?)
    }

    /// Returns whether this compiler is GCC.
    pub fn is_gcc(&self) -> bool {
        is_gcc(&self.tool)
    }

    /// Returns the value that identifies this compiler and its flags in a cache key.
    pub fn get_identity(&self) -> impl Hash {
        &self.identity
    }

    /// Creates a command that compiles to the position-independent `object`. The caller adds the
    /// source file.
    pub fn create_compile_command(&self, object: &Path) -> Command {
        let mut command = self.tool.create_command();
        // In its direct mode, ccache does not detect a new header that precedes an existing header
        // of the same name in the search path.
        command.env("CCACHE_NODIRECT", "1");
        command
            .args(["-c", "-fPIC"])
            .args(&self.flags)
            .arg("-o")
            .arg(object);
        command
    }

    /// Returns the path to which [`Compiler::compile_sources`] compiles the source file at
    /// `source_index`.
    pub fn get_object_path(output_directory: &Path, source_index: usize) -> PathBuf {
        output_directory.join(format!("user{source_index}.o"))
    }

    /// Runs a compile `command`, and returns the files that it read or searched for.
    ///
    /// The command must come from [`Compiler::create_compile_command`] and have an absolute current
    /// directory. `object` must be in the output directory of a cached build.
    pub fn compile_tracked(&self, command: &mut Command, object: &Path) -> Result<Vec<PathBuf>> {
        let working_directory = command
            .get_current_dir()
            .expect("the caller sets the current directory")
            .to_owned();
        let flags = ExpandedFlags::from_arguments(command.get_args(), &working_directory);
        let dependency_file = object.with_extension("d");
        // The list of search directories is parsed, so the compiler's messages must not be
        // localised.
        command.env("LANGUAGE", "C");
        command
            .arg("-Wp,-v")
            .args(Self::get_dependency_flags(&dependency_file));
        if is_gcc(&self.tool) {
            // GCC would report the target of a symbolic link, and so hide a change of the link.
            command.arg("-fno-canonical-system-headers");
        }
        let report = capture_output(command)?.stderr;

        let is_report_incomplete = flags.has_unreported_inputs()
            || self
                .wrapper_expansion
                .as_ref()
                .is_some_and(|words| words.contains("-MMD"));
        let headers = Self::read_dependency_file(&dependency_file)
            .filter(|_| !is_report_incomplete)
            .and_then(|files| headers::list_inputs(&files, &report, &flags, &working_directory));

        let mut declared_inputs = Vec::new();
        if headers.is_none() {
            declared_inputs.push(BuildInput::Untracked {
                output: object.into(),
            });
        }
        let settings = (
            is_gcc(&self.tool),
            // Recorded build inputs store the version as the text `(major, minor)`.
            (self.tool.version.major, self.tool.version.minor),
            &self.wrapper_expansion,
        );
        declared_inputs.push(BuildInput::Setting(format!("{settings:?}")));
        let output_directory = object
            .parent()
            .expect("the object is in the output directory");
        declare_inputs(output_directory, declared_inputs)?;
        Ok([
            flags.files,
            headers.unwrap_or_default(),
            self.tool.list_programs(),
        ]
        .concat())
    }

    /// Compiles each file of `sources` into the `output_directory` of a cached build.
    pub fn compile_sources(
        &self,
        sources: &CSources,
        extra_include_directories: &[PathBuf],
        output_directory: &Path,
    ) -> Result<CompiledObjects> {
        let mut compiled = CompiledObjects::default();
        for (index, file) in sources.files.iter().enumerate() {
            let file = sources.base_directory.join(file);
            let object = Self::get_object_path(output_directory, index);
            let language = if file.extension() == Some(OsStr::new("c")) {
                "c"
            } else {
                "c++"
            };
            let mut command = self.create_compile_command(&object);
            command.current_dir(&sources.base_directory);
            // Contraction would make a model's floating-point results depend on the host.
            command.args(["-O3", "-ffp-contract=off", "-fno-semantic-interposition"]);
            for directory in sources
                .include_directories
                .iter()
                .chain(extra_include_directories)
            {
                command
                    .arg("-I")
                    .arg(sources.base_directory.join(directory));
            }
            command.args(sources.defines.iter().map(|define| format!("-D{define}")));
            let user_flags = sources.compile_flags.iter();
            command.args(user_flags.filter(|flag| !DROPPED_FLAGS.contains(&flag.as_str())));
            command.args(["-x", language]).arg(&file);
            compiled
                .inputs
                .extend(self.compile_tracked(&mut command, &object)?);
            compiled.objects.push(object);
        }
        Ok(compiled)
    }

    /// Links `objects` into the shared `library`, with the link flags of `sources`.
    ///
    /// `library` must be in the output directory of a cached build. The files that the linker
    /// reads, other than `objects`, are declared as inputs of that build. An undefined symbol is an
    /// error here, rather than at load time.
    pub fn link_library(
        &self,
        objects: &[PathBuf],
        sources: &CSources,
        library: &Path,
    ) -> Result<()> {
        let output_directory = library
            .parent()
            .expect("the library is in the output directory");
        let has_user_flags = !sources.link_flags.is_empty();
        let working_directory = if has_user_flags {
            &sources.base_directory
        } else {
            output_directory
        };
        let create_command = || {
            let mut command = self.tool.create_command();
            command.current_dir(working_directory).env("LANGUAGE", "C");
            // Link-time optimisation creates temporary objects, which must not count as inputs.
            command.env("TMPDIR", output_directory);
            command.args([
                "-shared",
                "-pthread",
                "-Wl,-Bsymbolic",
                "-Wl,--no-undefined",
                "-o",
            ]);
            command.arg(library).args(objects).args(&sources.link_flags);
            command
        };
        let flags = ExpandedFlags::from_arguments(create_command().get_args(), working_directory);
        // An error is hard to find in the output of `--verbose`, so a failed link is repeated
        // without that flag.
        let output = capture_output(create_command().arg("-Wl,--verbose"))
            .or_else(|_| capture_output(&mut create_command()))?;
        let report = [output.stdout, output.stderr].concat();

        let linked_files =
            libraries::list_inputs(&report, working_directory).filter(|_| !flags.has_source_file());
        let mut inputs: Vec<BuildInput> = flags.files.into_iter().map(BuildInput::File).collect();
        match linked_files {
            Some(files) => {
                let other_files = files.into_iter().filter(|file| !objects.contains(file));
                inputs.extend(other_files.map(BuildInput::File));
            }
            None => inputs.push(BuildInput::Untracked {
                output: library.into(),
            }),
        }
        inputs.extend(LINKER_VARIABLES.map(|name| BuildInput::Variable(name.into())));
        // The linker searches this path only for the dependencies of a user's shared library.
        if has_user_flags {
            inputs.push(BuildInput::Variable("LD_LIBRARY_PATH".into()));
        }
        declare_inputs(output_directory, inputs)
    }
}
