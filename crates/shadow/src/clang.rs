//! Wraps clang, and instruments the LLVM IR between its front end and its code generator.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dotcheck_core::error::{Error, IoResultExt, Result, bail};
use dotcheck_core::files::register_input;
use dotcheck_toolchain::{
    Cache, Compiler, Tool, ToolSpec, Version, identify_compiler, run_command,
};

use crate::arguments::{
    ALLOW_FAST_MATH_FLAG, Argument, CommandLine, INFERRED_LANGUAGE, InputFile, has_cxx_extension,
};
use crate::rewrite::{has_fast_math, has_vectorization_pragma, instrument_module};

const CLANG: ToolSpec = ToolSpec {
    program_names: &["clang"],
    override_variable: "CLANG",
    version_flag: "--version",
    min_version: Version::new(14, 0),
    install_hint: "install clang 14 or newer (on Debian, `apt install clang`)",
};

/// The name and the contents of each source file of the runtime.
const RUNTIME_FILES: [(&str, &str); 4] = [
    (
        "math_functions.inc",
        include_str!("../runtime/math_functions.inc"),
    ),
    ("runtime.h", include_str!("../runtime/runtime.h")),
    ("inline.c", include_str!("../runtime/inline.c")),
    ("runtime.c", include_str!("../runtime/runtime.c")),
];
const RUNTIME_FLAGS: [&str; 6] = [
    "-O2",
    "-fPIC",
    "-D_GNU_SOURCE",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-slp-vectorize",
];
const DISABLE_OPTIMIZER_FLAGS: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

/// The point of compilation at which the shadow computation is added.
#[derive(Clone, Copy, PartialEq)]
enum InstrumentationPoint {
    /// The default, because the optimiser would remove the operations of some source lines and
    /// merge those of others.
    BeforeOptimizer,
    /// This is used if the optimiser may change results, so that the shadow computation cannot
    /// influence the optimiser.
    AfterOptimizer,
}

/// The user's clang, and the shadow runtime that it has compiled.
pub struct Clang {
    tool: Tool,
    runtime_directory: PathBuf,
}

impl Clang {
    /// Finds clang in `CLANG` or on `PATH`, and compiles the runtime or loads it from the cache.
    pub fn from_environment() -> Result<Self> {
        let tool = CLANG.find_tool_named(&list_clang_names())?;
        if !tool.version_output.contains("clang") {
            let path = tool.path.display();
            return Err(Error::Tool(format!(
                "{path} is not clang: {}",
                CLANG.install_hint
            )));
        }
        let build_runtime = |directory: &Path| {
            for (name, contents) in RUNTIME_FILES {
                fs::write(directory.join(name), contents).with_path(directory)?;
            }
            for arguments in [
                ["-c", "runtime.c", "inline.c"],
                ["-S", "-emit-llvm", "inline.c"],
            ] {
                let mut command = tool.create_command();
                run_command(
                    command
                        .current_dir(directory)
                        .args(RUNTIME_FLAGS)
                        .args(arguments),
                )?;
            }
            Ok(Vec::new())
        };
        let cache_key = (identify_compiler(&tool), RUNTIME_FILES, RUNTIME_FLAGS);
        let runtime_directory =
            Cache::from_environment()?.get_or_build("shadow", cache_key, build_runtime)?;
        Ok(Self {
            tool,
            runtime_directory,
        })
    }

    /// Builds the instrumented executable `program` from C and C++ sources, objects and libraries.
    /// `flags` come after the default `-O2`, so they can override it.
    pub fn build_program(&self, files: &[PathBuf], flags: &[String], program: &Path) -> Result<()> {
        let object_directory = tempfile::tempdir().with_path(std::env::temp_dir())?;
        let mut link_arguments = Vec::new();
        if files.iter().any(|file| has_cxx_extension(file)) {
            link_arguments.push("--driver-mode=g++".to_owned());
        }
        for (index, file) in files.iter().enumerate() {
            if !fs::metadata(file).with_path(file)?.is_file() {
                bail!("the source {} is not a regular file", file.display());
            }
            let input = InputFile {
                path: format_path(file),
                language: INFERRED_LANGUAGE.into(),
            };
            if input.is_source() {
                let object = object_directory.path().join(format!("{index}.o"));
                self.compile_program_source(file, flags, &object)?;
                link_arguments.push(format_path(&object));
            } else {
                link_arguments.push(input.path);
            }
        }
        link_arguments.extend_from_slice(flags);
        link_arguments.extend(["-o".into(), format_path(program)]);
        self.run_wrapper(&link_arguments)
    }

    /// Compiles one source of [`Clang::build_program`], and registers its headers as inputs.
    fn compile_program_source(&self, source: &Path, flags: &[String], object: &Path) -> Result<()> {
        let dependency_file = object.with_extension("d");
        let dependency_flags = Compiler::get_dependency_flags(&dependency_file);
        let mut arguments = vec![
            "-O2".into(),
            "-c".into(),
            format_path(source),
            "-o".into(),
            format_path(object),
        ];
        arguments.extend(dependency_flags.map(|flag| flag.to_string_lossy().into_owned()));
        // A `-std=` applies only to the sources of its language.
        let is_applicable = |flag: &&String| {
            !flag.starts_with("-std=") || flag.contains("++") == has_cxx_extension(source)
        };
        arguments.extend(flags.iter().filter(is_applicable).cloned());
        self.run_wrapper(&arguments)?;
        // The headers are registered so that no output file can overwrite one. A preprocessed
        // source has no dependency file.
        for header in Compiler::read_dependency_file(&dependency_file)
            .iter()
            .flatten()
        {
            register_input(header);
        }
        Ok(())
    }

    /// Runs clang with `arguments`, and also instruments the code and links the runtime.
    pub fn run_wrapper(&self, arguments: &[String]) -> Result<()> {
        let command_line = CommandLine::from_arguments(arguments)?;
        if command_line.is_pass_through() {
            let arguments = arguments
                .iter()
                .filter(|argument| *argument != ALLOW_FAST_MATH_FLAG);
            return run_clang(self.tool.create_command().args(arguments));
        }
        let temporary_directory = tempfile::tempdir().with_path(std::env::temp_dir())?;
        let invocation = Invocation {
            clang: self,
            command_line,
            temporary_directory: temporary_directory.path(),
        };
        if invocation.command_line.is_link_command() {
            invocation.compile_and_link()
        } else {
            invocation.compile_inputs()
        }
    }
}

/// One command of the compiler wrapper.
struct Invocation<'a> {
    clang: &'a Clang,
    command_line: CommandLine,
    temporary_directory: &'a Path,
}

impl Invocation<'_> {
    /// Creates a clang command with all the user's flags. `-Qunused-arguments` lets each
    /// compilation stage ignore the flags of the other stages.
    fn create_command(&self) -> Command {
        let mut command = self.clang.tool.create_command();
        command
            .args(self.command_line.iter_flags())
            .arg("-Qunused-arguments");
        command
    }

    /// Returns the value of `-o`, or else the file name of `input` with `extension`.
    fn get_output_path(&self, input: &InputFile, extension: &str) -> PathBuf {
        if let Some(path) = &self.command_line.output_path {
            return path.into();
        }
        let file_name = Path::new(&input.path).file_name().unwrap_or_default();
        Path::new(file_name).with_extension(extension)
    }

    /// Runs a command that has `-c` or `-S`.
    fn compile_inputs(&self) -> Result<()> {
        let input_count = self.command_line.iter_inputs().count();
        if let Some(path) = &self.command_line.output_path
            && input_count > 1
        {
            bail!("-o {path} names one output, but -c or -S is given {input_count} input files");
        }
        let is_assembly_output = self.command_line.has_flag("-S");
        for input in self.command_line.iter_inputs() {
            let output = self.get_output_path(input, if is_assembly_output { "s" } else { "o" });
            if input.is_source() {
                self.compile_source(input, if is_assembly_output { "-S" } else { "-c" }, &output)?;
            } else {
                run_clang(
                    self.create_command()
                        .args(input.to_arguments())
                        .arg("-o")
                        .arg(output),
                )?;
            }
        }
        Ok(())
    }

    fn compile_and_link(&self) -> Result<()> {
        let mut command = self.clang.tool.create_command();
        for (index, argument) in self.command_line.arguments.iter().enumerate() {
            match argument {
                Argument::Flag(flag) => command.arg(flag),
                Argument::Input(input) if input.is_source() => {
                    let object = self.temporary_directory.join(format!("{index}.o"));
                    self.compile_source(input, "-c", &object)?;
                    command.arg(object)
                }
                Argument::Input(input) if input.language == INFERRED_LANGUAGE => {
                    command.arg(&input.path)
                }
                Argument::Input(input) => command
                    .args(input.to_arguments())
                    .args(["-x", INFERRED_LANGUAGE]),
            };
        }
        // The output of a partial link is linked again, and the runtime is added in that later
        // link.
        if !self.command_line.has_flag("-r") {
            for name in ["runtime.o", "inline.o"] {
                command.arg(self.clang.runtime_directory.join(name));
            }
            command.args(["-lm", "-pthread"]);
        }
        if let Some(path) = &self.command_line.output_path {
            command.args(["-o", path]);
        }
        run_clang(command.arg("-Qunused-arguments"))
    }

    /// Runs the front end on `input`, and returns the LLVM IR to be instrumented at `point`.
    fn emit_ir(&self, input: &InputFile, point: InstrumentationPoint) -> Result<String> {
        let mut command = self.create_command();
        command.args(["-S", "-emit-llvm", "-fno-lto"]);
        command.args(["-gline-tables-only", "-fno-discard-value-names"]);
        if point == InstrumentationPoint::BeforeOptimizer {
            command.args(DISABLE_OPTIMIZER_FLAGS);
            // Lifetime markers would make every variable appear to have its address taken.
            command.args(["-Xclang", "-disable-lifetime-markers"]);
        }
        // A dependency file must name the object that the user asked for, and not the IR file.
        if self.command_line.has_flag("-MD") || self.command_line.has_flag("-MMD") {
            let object = self.get_output_path(input, "o");
            let has_option = |prefix| {
                self.command_line
                    .iter_flags()
                    .any(|flag| flag.starts_with(prefix))
            };
            if !has_option("-MF") {
                command.arg("-MF").arg(object.with_extension("d"));
            }
            if !has_option("-MT") && !has_option("-MQ") {
                command.arg("-MQ").arg(object);
            }
        }
        let ir_path = self.get_ir_path();
        run_clang(command.args(input.to_arguments()).arg("-o").arg(&ir_path))?;
        read_ir(&ir_path)
    }

    fn get_ir_path(&self) -> PathBuf {
        self.temporary_directory.join("module.ll")
    }

    /// Compiles `input` with instrumentation. `stage_flag` is `-c` or `-S`.
    fn compile_source(&self, input: &InputFile, stage_flag: &str, output: &Path) -> Result<()> {
        let command_line = &self.command_line;
        let mut point = if command_line.has_relaxed_math() {
            InstrumentationPoint::AfterOptimizer
        } else {
            InstrumentationPoint::BeforeOptimizer
        };
        let mut ir = self.emit_ir(input, point)?;
        if !command_line.allows_fast_math && has_fast_math(&ir) {
            bail!(
                "{}: with -ffast-math, -Ofast or another flag or pragma that lets clang reorder \
                 or approximate arithmetic, the shadow can change the program's results; add \
                 -fno-fast-math, or accept that with {ALLOW_FAST_MATH_FLAG}",
                input.path
            );
        }
        let mut inline_runtime = String::new();
        if point == InstrumentationPoint::BeforeOptimizer && command_line.is_optimized() {
            if has_vectorization_pragma(&ir) {
                point = InstrumentationPoint::AfterOptimizer;
                ir = self.emit_ir(input, point)?;
            } else {
                inline_runtime = read_ir(&self.clang.runtime_directory.join("inline.ll"))?;
            }
        }
        let ir_path = self.get_ir_path();
        fs::write(&ir_path, instrument_module(&ir, &inline_runtime)).with_path(&ir_path)?;

        let mut command = self.create_command();
        command.args(match point {
            InstrumentationPoint::AfterOptimizer => DISABLE_OPTIMIZER_FLAGS,
            // The counters prevent vectorisation, and attempting it takes a long time.
            InstrumentationPoint::BeforeOptimizer => ["-fno-slp-vectorize", "-fno-vectorize"],
        });
        run_clang(
            command
                .args([stage_flag, "-w"])
                .arg(&ir_path)
                .arg("-o")
                .arg(output),
        )
    }
}

/// Returns `clang`, and then each installed `clang-N`, the newest first.
fn list_clang_names() -> Vec<String> {
    let parse_version = |entry: fs::DirEntry| -> Option<u32> {
        entry
            .file_name()
            .to_str()?
            .strip_prefix("clang-")?
            .parse()
            .ok()
    };
    let mut versions = BTreeSet::new();
    for directory in ToolSpec::list_search_directories() {
        if let Ok(entries) = fs::read_dir(directory) {
            versions.extend(entries.flatten().filter_map(parse_version));
        }
    }
    let versioned_names = versions
        .iter()
        .rev()
        .map(|version| format!("clang-{version}"));
    std::iter::once("clang".to_owned())
        .chain(versioned_names)
        .collect()
}

/// Formats `path` so that clang cannot read it as an option or as a response file.
fn format_path(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with(['-', '@']) {
        format!("./{text}")
    } else {
        text.into_owned()
    }
}

fn read_ir(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_path(path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Runs clang without capturing its output, so that the user sees its errors and warnings.
fn run_clang(command: &mut Command) -> Result<()> {
    let status = command.status().with_path(command.get_program())?;
    if !status.success() {
        return Err(Error::Tool(format!("clang failed ({status})")));
    }
    Ok(())
}
