//! Compiles the C-model, verilates the built-in units, and embeds `rtl/` for builds at run time.
//!
//! This script runs after every RTL edit. Each C++ object is therefore cached by its contents, and
//! only the verilated models are compiled again.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs, thread};

use dotcheck_core::batch::Top;
use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_core::files::list_file_names;
use dotcheck_hdl::design::{self, BUILT_IN_UNITS, Frame, Sources};
use dotcheck_hdl::{ModelBuild, SIMULATOR_HEADER, Verilator};
use dotcheck_toolchain::{COMPILER_VARIABLES, CSources, Cache, Compiler, Tool, ToolSpec};

/// The Rust side of the `cxx` bridge.
const BRIDGE_SOURCE: &str = "src/model/bridge.rs";

/// These environment variables select the tools that this script runs.
const TOOL_VARIABLES: [&str; 5] = [
    "VERILATOR",
    "VERILATOR_ROOT",
    "CXX",
    "DOTCHECK_HOME",
    "XDG_DATA_HOME",
];

/// The verilated model of one built-in unit.
struct BuiltInModel {
    class_name: String,
    /// The source of the generated top module that wraps the unit. The library uses this model for
    /// any design whose wrapper has the same text.
    wrapper: String,
    object: PathBuf,
}

/// Everything that Verilator contributes to the build. It is empty if Verilator is missing.
#[derive(Default)]
struct VerilatedCode {
    models: Vec<BuiltInModel>,
    runtime_object: Option<PathBuf>,
    version_output: String,
}

fn main() -> Result<()> {
    for path in ["rtl", "cmodel", "harness", BRIDGE_SOURCE] {
        println!("cargo::rerun-if-changed={path}");
    }
    for variable in TOOL_VARIABLES.into_iter().chain(COMPILER_VARIABLES) {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    watch_installed_tools(&output_directory)?;
    let cache = Cache::new(&output_directory.join("cache"))?;
    let compiler = Compiler::from_environment(&[])?;
    let rtl = design::list_project_sources(Path::new("rtl"))?;
    let cpp_sources = generate_cpp_sources(&output_directory)?;

    let mut archive = cc::Build::new();
    let verilated = thread::scope(|scope| {
        let cpp_thread = scope.spawn(|| compile_cpp_sources(&cache, &compiler, &cpp_sources));
        let verilated = verilate_built_in_units(&cache, &compiler, &rtl)?;
        archive.objects(cpp_thread.join().expect("compilation does not panic")?);
        Ok::<_, Error>(verilated)
    })?;
    archive
        .objects(&verilated.runtime_object)
        .objects(verilated.models.iter().map(|model| &model.object))
        .file(write_embedded_rtl(&rtl, &output_directory)?)
        .cpp(true)
        .compile("dotcheck_models");

    let generated_path = output_directory.join("built_in.rs");
    fs::write(&generated_path, render_built_in_module(&rtl, &verilated)).with_path(generated_path)
}

/// Makes cargo run this script again when `make verilator` installs a newer Verilator.
fn watch_installed_tools(output_directory: &Path) -> Result<()> {
    let mut watched_path = ToolSpec::get_install_directory();
    // Cargo would run the script every time for a missing path, but it ignores a dangling link. A
    // directory with a link to the path is therefore watched instead. That directory's modification
    // time is set to the Unix epoch, so that creating it does not count as a change.
    if !watched_path.exists() {
        let link_directory = output_directory.join("watched");
        let link = link_directory.join("tools");
        fs::remove_dir_all(&link_directory).ok();
        fs::create_dir(&link_directory).with_path(&link_directory)?;
        std::os::unix::fs::symlink(&watched_path, &link).with_path(&link)?;
        fs::File::open(&link_directory)
            .and_then(|directory| directory.set_modified(UNIX_EPOCH))
            .with_path(&link_directory)?;
        watched_path = link_directory;
    }
    println!("cargo::rerun-if-changed={}", watched_path.display());
    Ok(())
}

/// Makes cargo run this script again when the Verilator in use is upgraded.
///
/// `verilator` is only a script that starts `verilator_bin`. A package manager preserves the
/// modification times of the files that it installs, so an upgrade shows only in their directories.
fn watch_verilator(tool: &Tool) {
    for program in tool.list_programs() {
        let script = fs::canonicalize(&program).unwrap_or_else(|_| program.clone());
        let binary = script.with_file_name("verilator_bin");
        let data_directory = script.with_file_name("../share/verilator/include");
        for path in [program, binary, data_directory] {
            if path.exists() {
                println!("cargo::rerun-if-changed={}", path.display());
            }
        }
    }
}

/// Generates the C++ side of the bridge, and returns all C++ sources that do not depend on the RTL:
/// the bridge, `harness/` and `cmodel/`.
fn generate_cpp_sources(output_directory: &Path) -> Result<CSources> {
    let include_directory = output_directory.join("cxxbridge/include");
    let bridge = cxx_build::bridge(BRIDGE_SOURCE);
    let simulator_header = include_directory.join("simulator.h");
    fs::write(&simulator_header, SIMULATOR_HEADER).with_path(simulator_header)?;

    let mut files: Vec<PathBuf> = bridge.get_files().map(PathBuf::from).collect();
    for directory in ["harness", "cmodel"].map(Path::new) {
        let file_names = list_file_names(directory, "cpp")?;
        files.extend(file_names.iter().map(|name| directory.join(name)));
    }
    Ok(CSources {
        base_directory: env::current_dir().with_path(".")?,
        files,
        include_directories: vec![include_directory, "harness".into(), "cmodel".into()],
        compile_flags: vec!["-std=c++17".into()],
        ..CSources::default()
    })
}

/// Returns one object for each file of `sources`. Each file has its own cache entry.
fn compile_cpp_sources(
    cache: &Cache,
    compiler: &Compiler,
    sources: &CSources,
) -> Result<Vec<PathBuf>> {
    let mut objects = Vec::new();
    for file in &sources.files {
        let source = CSources {
            files: vec![file.clone()],
            ..sources.clone()
        };
        let cache_key = (compiler.get_identity(), format!("{source:?}"));
        let artifact_directory = cache.get_or_build("cpp", cache_key, |output_directory| {
            Ok(compiler
                .compile_sources(&source, &[], output_directory)?
                .inputs)
        })?;
        objects.push(Compiler::get_object_path(&artifact_directory, 0));
    }
    Ok(objects)
}

fn verilate_built_in_units(
    cache: &Cache,
    compiler: &Compiler,
    rtl: &Sources,
) -> Result<VerilatedCode> {
    let verilator = match Verilator::from_environment(cache.clone(), compiler.clone()) {
        Ok(verilator) => verilator,
        // The golden model needs no Verilator. Once Verilator is installed, RTL is built on first
        // use.
        Err(error) => {
            println!("cargo::warning={error}");
            return Ok(VerilatedCode::default());
        }
    };
    watch_verilator(&verilator.tool);
    // `cargo test` simulates few vectors, so compiling a model takes longer than running it.
    let model_builder = if env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
        verilator.clone().with_fast_compilation()?
    } else {
        verilator.clone()
    };
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for (index, &(spec, top)) in BUILT_IN_UNITS.iter().enumerate() {
            let model_builder = &model_builder;
            let class_name = format!("Vbuilt_in{index}");
            threads.push(
                scope.spawn(move || verilate_unit(model_builder, rtl, spec, top, class_name)),
            );
        }
        let runtime_object = verilator.build_runtime()?;
        let models = threads
            .into_iter()
            .map(|thread| thread.join().expect("verilation does not panic"));
        Ok(VerilatedCode {
            models: models.collect::<Result<_>>()?,
            runtime_object: Some(runtime_object),
            version_output: verilator.tool.version_output.clone(),
        })
    })
}

fn verilate_unit(
    verilator: &Verilator,
    rtl: &Sources,
    spec: &str,
    top: Top,
    class_name: String,
) -> Result<BuiltInModel> {
    let modes = [spec.parse()?];
    let design::ProjectDesign { design, ports } = design::describe_project_design(&modes[0], top)?;
    let wrapper = design::render_wrapper(&design, &ports, &modes, &Frame::new(&modes, top))?;
    let object = verilator.build_object(&ModelBuild {
        sources: rtl,
        wrapper: &wrapper,
        class_name: &class_name,
        instrumentation: None,
        on_build_start: &|| (),
    })?;
    Ok(BuiltInModel {
        class_name,
        wrapper,
        object,
    })
}

/// Writes a C++ source that holds the name and the text of each file of `rtl`, and returns its path.
///
/// The text is not embedded in Rust, because every RTL edit would then make rustc optimise much of
/// the library again.
fn write_embedded_rtl(rtl: &Sources, output_directory: &Path) -> Result<PathBuf> {
    let escape_bytes =
        |bytes: &[u8]| -> String { bytes.iter().map(|byte| format!("\\{byte:03o}")).collect() };
    let mut source =
        String::from("extern \"C\" const char* const dotcheck_embedded_rtl[][2] = {\n");
    for name in &rtl.files {
        let path = rtl.base_directory.join(name);
        let escaped_text = escape_bytes(&fs::read(&path).with_path(&path)?);
        let escaped_name = escape_bytes(name.as_os_str().as_encoded_bytes());
        source += &format!("{{\"{escaped_name}\", \"{escaped_text}\"}},\n");
    }
    source += "};\n";
    let source_path = output_directory.join("embedded_rtl.cpp");
    fs::write(&source_path, source).with_path(&source_path)?;
    Ok(source_path)
}

/// Renders the Rust source that declares the embedded text of `rtl/` and the linked models.
fn render_built_in_module(rtl: &Sources, verilated: &VerilatedCode) -> String {
    let mut declarations = String::new();
    let mut models = String::new();
    for BuiltInModel {
        class_name,
        wrapper,
        ..
    } in &verilated.models
    {
        declarations += &format!("fn {class_name}_new(seed: u32) -> *mut std::ffi::c_void;");
        models += &format!("({wrapper:?}, {class_name}_new),");
    }
    let file_count = rtl.files.len();
    let version_output = &verilated.version_output;
    format!(
        r#"unsafe extern "C" {{
    static dotcheck_embedded_rtl: [[*const std::ffi::c_char; 2]; {file_count}];
    {declarations}
}}
static MODELS: &[(&str, SimulatorFactory)] = &[{models}];
static VERSION: &str = {version_output:?};
"#
    )
}
