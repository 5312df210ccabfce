//! Builds a design and its wrapper into object code that implements `harness/simulator.h`.

use std::fs;
use std::hash::Hash;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_toolchain::{
    BuildInput, Cache, Compiler, Tool, ToolSpec, Version, declare_inputs, run_command,
};

use crate::design::Sources;
use crate::elaboration::{self, UnknownValues};
use crate::invocation::{FRONT_END_FLAGS, Invocation, list_file_names};
use crate::sources::{ExpandedSources, OptionEffect};

/// The text of `simulator.h`: the C++ interface that every verilated model implements.
pub const SIMULATOR_HEADER: &str = include_str!("../harness/simulator.h");

const VERILATOR_SPEC: ToolSpec = ToolSpec {
    program_names: &["verilator"],
    override_variable: "VERILATOR",
    version_flag: "-V",
    min_version: Version::new(5, 6),
    install_hint: "run `make tools` in dotcheck's source directory, or install Verilator 5.006 or \
                   later (on Debian, `apt install verilator`)",
};

/// The names and contents of the C++ files that are compiled with every model.
const HARNESS_FILES: [(&str, &str); 4] = [
    ("simulator.h", SIMULATOR_HEADER),
    (
        "verilated_hooks.h",
        include_str!("../harness/verilated_hooks.h"),
    ),
    (
        "verilated_model.h",
        include_str!("../harness/verilated_model.h"),
    ),
    (
        "verilated_runtime.cpp",
        include_str!("../harness/verilated_runtime.cpp"),
    ),
];

/// The Verilator flags of every model. Without `--x-initial unique`, every register would power up
/// as zero. Without `--x-initial-edge`, an asynchronous reset that is asserted from the start would
/// never take effect.
const MODEL_FLAGS: [&str; 7] = [
    "--cc",
    "-O3",
    "--x-assign",
    "unique",
    "--x-initial",
    "unique",
    "--x-initial-edge",
];
/// The flags of a model that records waveforms. The raised limits keep wide ports and long arrays
/// in the waveform.
const TRACE_FLAGS: [&str; 6] = [
    "--trace",
    "--trace-structs",
    "--trace-max-width",
    "65536",
    "--trace-max-array",
    "1024",
];
/// The flags of a model that records coverage. Splitting and reordering are disabled, because
/// Verilator 5.006 can otherwise move a coverage counter before the condition that it depends on.
const COVERAGE_FLAGS: [&str; 7] = [
    "--coverage-line",
    "--coverage-toggle",
    "--coverage-underscore",
    "--coverage-max-width",
    "65536",
    "-fno-split",
    "-fno-reorder",
];
const CXX_FLAGS: [&str; 10] = [
    "-std=gnu++17",
    "-w",
    "-fvisibility=hidden",
    "-fcf-protection=none",
    "-DVL_TIME_CONTEXT",
    "-DVL_USER_FINISH",
    "-DVL_USER_STOP",
    "-DVL_USER_FATAL",
    "-DVL_USER_WARN",
    "-DVL_PRINTF=dotcheck::print",
];

const MODEL_SOURCE: &str = "model.cpp";
const MODEL_OBJECT: &str = "model.o";
const MODEL_LIBRARY: &str = "model.so";
const RUNTIME_OBJECT: &str = "runtime.o";
const COMMON_HEADER: &str = "common.h";

/// The contents of [`COMMON_HEADER`]. Parsing these headers takes most of the time that a small
/// model needs to compile.
const COMMON_INCLUDES: &str = r#"#include <fstream>
#include "simulator.h"
#include "verilated.h"
#include "verilated_cov.h"
#include "verilated_vcd_c.h"
"#;

/// What a model is built to record. Instrumentation slows a model down even while it is unused.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Instrumentation {
    /// The values of all signals over time.
    Waveforms,
    /// Line and toggle coverage.
    Coverage,
}

/// The description of one verilated model.
pub struct ModelBuild<'a> {
    /// The sources of the design.
    pub sources: &'a Sources,
    /// The SystemVerilog text of the generated wrapper.
    pub wrapper: &'a str,
    /// The prefix of the generated C++ classes. The function `<class_name>_new` creates a
    /// simulator.
    pub class_name: &'a str,
    /// What the model records, if anything.
    pub instrumentation: Option<Instrumentation>,
    /// A callback that runs before Verilator starts. It is not called on a cache hit.
    pub on_build_start: &'a (dyn Fn() + Sync),
}

/// An installation of Verilator, with the compiler and the cache that its builds use.
#[derive(Clone, Debug)]
pub struct Verilator {
    /// The `verilator` program.
    pub tool: Tool,
    /// The directory that contains Verilator's runtime and its headers.
    include_directory: PathBuf,
    compiler: Compiler,
    cache: Cache,
    /// The optimisation flag for models without instrumentation.
    optimization_flag: &'static str,
    /// The header to include first in each model. Its precompiled form is in the same directory.
    precompiled_header: Option<PathBuf>,
}

impl Verilator {
    /// Finds the Verilator that `VERILATOR` names, or searches for one.
    pub fn from_environment(cache: Cache, compiler: Compiler) -> Result<Self> {
        let tool = VERILATOR_SPEC.find_tool()?;
        let root = parse_verilator_root(&tool.version_output).ok_or_else(|| {
            Error::Tool(format!(
                "`{} -V` prints no VERILATOR_ROOT",
                tool.path.display()
            ))
        })?;
        let include_directory = Path::new(root).join("include");
        Ok(Self {
            tool,
            include_directory,
            compiler,
            cache,
            optimization_flag: "-O3",
            precompiled_header: None,
        })
    }

    /// Makes models without instrumentation compile faster and simulate more slowly. They are
    /// compiled at `-O1`, and under GCC with a precompiled header, which this call builds.
    pub fn with_fast_compilation(mut self) -> Result<Self> {
        self.optimization_flag = "-O1";
        // clang rejects a precompiled header after the cache has moved it to its final directory.
        if !self.compiler.is_gcc() {
            return Ok(self);
        }
        let precompile_header = |output_directory: &Path| {
            fs::write(output_directory.join(COMMON_HEADER), COMMON_INCLUDES)
                .with_path(output_directory)?;
            let mut command =
                self.prepare_compilation(output_directory, &format!("{COMMON_HEADER}.gch"))?;
            run_command(command.args([self.optimization_flag, "-x", "c++-header", COMMON_HEADER]))?;
            Ok(Vec::new())
        };
        let cache_key = (self.compute_identity(), COMMON_INCLUDES);
        let artifact_directory = self
            .cache
            .get_or_build("header", cache_key, precompile_header)?;
        self.precompiled_header = Some(artifact_directory.join(COMMON_HEADER));
        Ok(self)
    }

    /// Builds a model as an object file, which must be linked with [`Verilator::build_runtime`].
    pub fn build_object(&self, build: &ModelBuild) -> Result<PathBuf> {
        let artifact_directory = self.build_model("object", build, |_| Ok(Vec::new()))?;
        Ok(artifact_directory.join(MODEL_OBJECT))
    }

    /// Builds a model as a shared library that includes the runtime and the design's DPI code.
    pub fn build_library(&self, build: &ModelBuild) -> Result<PathBuf> {
        let link_model = |output_directory: &Path| {
            let dpi_sources = &build.sources.dpi;
            let include_directories = self.list_include_directories(output_directory);
            let dpi_code = self.compiler.compile_sources(
                dpi_sources,
                &include_directories,
                output_directory,
            )?;
            let mut objects = dpi_code.objects;
            objects.extend([output_directory.join(MODEL_OBJECT), self.build_runtime()?]);
            self.compiler.link_library(
                &objects,
                dpi_sources,
                &output_directory.join(MODEL_LIBRARY),
            )?;
            Ok(dpi_code.inputs)
        };
        std::thread::scope(|scope| {
            // If the cache has no runtime yet, it is compiled in parallel with the model.
            scope.spawn(|| self.build_runtime());
            Ok(self
                .build_model("library", build, link_model)?
                .join(MODEL_LIBRARY))
        })
    }

    /// Builds the object file of Verilator's runtime, which every model is linked with.
    pub fn build_runtime(&self) -> Result<PathBuf> {
        let compile_runtime = |output_directory: &Path| {
            let mut command = self.prepare_compilation(output_directory, RUNTIME_OBJECT)?;
            run_command(command.args(["-O1", "verilated_runtime.cpp"]))?;
            Ok(Vec::new())
        };
        let artifact_directory =
            self.cache
                .get_or_build("runtime", self.compute_identity(), compile_runtime)?;
        Ok(artifact_directory.join(RUNTIME_OBJECT))
    }

    /// Returns the cached artifact directory for `sources` under the top module in `wrapper`.
    ///
    /// On a cache miss, `build` fills the directory and returns the files that it read. `flags` are
    /// the flags that `build` passes to Verilator, and are part of the cache key.
    pub(crate) fn get_or_build(
        &self,
        kind: &str,
        sources: &Sources,
        wrapper: &str,
        flags: &[&str],
        build: impl Fn(&Invocation) -> Result<Vec<PathBuf>>,
    ) -> Result<PathBuf> {
        let expanded = ExpandedSources::from_sources(sources)?;
        let tool_key = (
            self.compute_identity(),
            FRONT_END_FLAGS,
            elaboration::IMPLEMENTATION,
            flags,
        );
        let cache_key = (tool_key, &expanded, format!("{:?}", sources.dpi), wrapper);
        self.cache
            .get_or_build(kind, cache_key, |output_directory| {
                // These settings come from file lists and environment variables, so the contents of
                // the source files do not cover them.
                let settings = (
                    // Recorded build inputs store the version as the text `(major, minor)`.
                    (self.tool.version.major, self.tool.version.minor),
                    &expanded.macros,
                    &expanded.options,
                    &expanded.waivers,
                );
                declare_inputs(
                    output_directory,
                    [BuildInput::Setting(format!("{settings:?}"))],
                )?;
                let invocation = Invocation {
                    tool: &self.tool,
                    include_directory: &self.include_directory,
                    sources: &expanded,
                    output_directory,
                };
                invocation.write_generated_sources(wrapper)?;
                build(&invocation)
            })
    }

    fn compute_identity(&self) -> impl Hash {
        (
            self.tool.compute_identity(),
            self.compiler.get_identity(),
            HARNESS_FILES,
            CXX_FLAGS,
            self.optimization_flag,
        )
    }

    /// Verilates and compiles a model, and returns its artifact directory. `link_model` is then
    /// called with the output directory, and returns the further files that it read.
    fn build_model(
        &self,
        kind: &str,
        build: &ModelBuild,
        link_model: impl Fn(&Path) -> Result<Vec<PathBuf>>,
    ) -> Result<PathBuf> {
        let flags = self.list_model_flags(build);
        let unknown_values = match build.instrumentation {
            Some(Instrumentation::Coverage) => UnknownValues::VerilatorDefault,
            _ => UnknownValues::Randomized,
        };
        self.get_or_build(kind, build.sources, build.wrapper, &flags, |invocation| {
            (build.on_build_start)();
            let files_read = elaboration::verilate_design(invocation, &flags, unknown_values)?;
            let headers = self.compile_model(build, invocation, &files_read)?;
            let mut inputs = invocation.sources.add_shadowing_paths(files_read);
            inputs.extend(headers);
            inputs.extend(link_model(invocation.output_directory)?);
            Ok(inputs)
        })
    }

    fn list_model_flags<'a>(&self, build: &ModelBuild<'a>) -> Vec<&'a str> {
        let mut flags = MODEL_FLAGS.to_vec();
        flags.extend(["--prefix", build.class_name]);
        match build.instrumentation {
            Some(Instrumentation::Waveforms) => flags.extend(TRACE_FLAGS),
            Some(Instrumentation::Coverage) => flags.extend(COVERAGE_FLAGS),
            None => {}
        }
        // Every input changes in every cycle, so Verilator's detection of changed inputs only costs
        // time.
        if self.tool.version >= Version::new(5, 52) {
            flags.push("-fno-ico-change-detect");
        }
        flags
    }

    /// Compiles the generated C++ files as one translation unit, and then deletes them. Returns the
    /// headers that the cache must track.
    fn compile_model(
        &self,
        build: &ModelBuild,
        invocation: &Invocation,
        files_read: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let output_directory = invocation.output_directory;
        let is_generated =
            |name: &str| name.starts_with(build.class_name) && name.ends_with(".cpp");
        let generated_files = list_file_names(output_directory, is_generated)?;
        let model_source = render_model_source(build, &generated_files);
        fs::write(output_directory.join(MODEL_SOURCE), model_source).with_path(output_directory)?;

        let optimization_flag = if build.instrumentation.is_some() {
            "-O0"
        } else {
            self.optimization_flag
        };
        let mut command = self.prepare_compilation(output_directory, MODEL_OBJECT)?;
        command.args([optimization_flag, MODEL_SOURCE]);
        let headers = if can_include_user_headers(invocation.sources, files_read) {
            self.compiler
                .compile_tracked(&mut command, &output_directory.join(MODEL_OBJECT))?
        } else {
            run_command(&mut command)?;
            Vec::new()
        };
        for name in generated_files {
            fs::remove_file(output_directory.join(name)).with_path(output_directory)?;
        }
        Ok(headers)
    }

    /// Writes the harness files into `output_directory`, and creates a command that compiles to
    /// `object_name` there. The caller adds the optimisation level and the source file.
    fn prepare_compilation(&self, output_directory: &Path, object_name: &str) -> Result<Command> {
        for (name, text) in HARNESS_FILES {
            fs::write(output_directory.join(name), text).with_path(output_directory)?;
        }
        let mut command = self.compiler.create_compile_command(Path::new(object_name));
        // GCC uses a precompiled header only if nothing is included before it.
        if let Some(header) = &self.precompiled_header {
            command.arg("-include").arg(header);
        }
        command
            .current_dir(output_directory)
            .args(CXX_FLAGS)
            .args(["-include", "simulator.h"]);
        for directory in self.list_include_directories(output_directory) {
            command.arg("-I").arg(directory);
        }
        Ok(command)
    }

    fn list_include_directories(&self, output_directory: &Path) -> [PathBuf; 3] {
        let standard_headers = self.include_directory.join("vltstd");
        [
            output_directory.into(),
            self.include_directory.clone(),
            standard_headers,
        ]
    }
}

/// Returns the value of `VERILATOR_ROOT` in the output of `verilator -V`.
///
/// The output has the built-in value first, and then the value from the environment, which has
/// priority. conda-forge pads the built-in value with zero bytes.
fn parse_verilator_root(version_output: &str) -> Option<&str> {
    version_output.lines().rev().find_map(|line| {
        let (_, value) = line
            .trim()
            .strip_prefix("VERILATOR_ROOT")?
            .split_once('=')?;
        Some(value.trim_matches([' ', '\0'])).filter(|value| !value.is_empty())
    })
}

/// Returns whether the generated code may include a user's C++ headers, as through
/// `` `systemc_header `` or `-FI`. Other models include only Verilator's headers, which are not
/// tracked, so that a cache hit is fast.
fn can_include_user_headers(sources: &ExpandedSources, files_read: &[PathBuf]) -> bool {
    let has_embedded_cpp = |file: &PathBuf| {
        fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("`systemc_"))
    };
    let has_unknown_option = sources.get_options(OptionEffect::Unknown).next().is_some();
    has_unknown_option || files_read.iter().any(has_embedded_cpp)
}

/// Renders the translation unit that includes all `generated_files` and the harness.
fn render_model_source(build: &ModelBuild, generated_files: &[String]) -> String {
    let get_macro_value =
        |instrumentation| u8::from(build.instrumentation == Some(instrumentation));
    let directory_bytes = build.sources.base_directory.as_os_str().as_bytes();
    let escaped_directory: String = directory_bytes
        .iter()
        .map(|byte| format!("\\{byte:03o}"))
        .collect();
    let mut lines = vec![
        format!(
            "#define VM_TRACE {}",
            get_macro_value(Instrumentation::Waveforms)
        ),
        format!(
            "#define VM_COVERAGE {}",
            get_macro_value(Instrumentation::Coverage)
        ),
        format!("#define DOTCHECK_BASE_DIRECTORY \"{escaped_directory}\""),
        "#include \"verilated_hooks.h\"".into(),
    ];
    lines.extend(
        generated_files
            .iter()
            .map(|file| format!("#include \"{file}\"")),
    );
    lines.push("#include \"verilated_model.h\"".into());
    lines.push(format!("DOTCHECK_EXPORT_MODEL({})\n", build.class_name));
    lines.join("\n")
}
