//! Writes the first draft of a bench file for `dotcheck init`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::unit::Unit;
use dotcheck_hdl::design::{
    Design, Direction, FileList, FileListKind, Parameter, Port, Role, Sources,
};
use toml::{Table, Value};

use super::role_inference::{InferredRoles, infer_roles, is_active_low};

/// The arguments of `dotcheck init`. Paths are relative to the current directory.
pub(crate) struct DraftRequest<'a> {
    pub top_module: &'a str,
    /// The HDL sources, the `.f` file lists and the sources of a C-model.
    pub files: &'a [PathBuf],
    pub include_directories: &'a [PathBuf],
    /// The macros, each as `NAME` or `NAME=VALUE`.
    pub defines: &'a [String],
    /// The parameters, each as `NAME=VALUE`.
    pub parameters: &'a [String],
    pub unit: Option<&'a str>,
    /// The path at which the draft will be saved.
    pub bench_path: &'a Path,
}

/// The parts of a bench file that are known before the design's ports have been read.
pub(crate) struct BenchDraft {
    /// The design, which has sources and parameters but no roles yet.
    pub design: Design,
    unit: Option<String>,
    cmodel_files: Vec<PathBuf>,
}

impl BenchDraft {
    pub fn new(request: &DraftRequest) -> Result<Self> {
        let bench_path = std::path::absolute(request.bench_path).with_path(request.bench_path)?;
        let base_directory = bench_path.parent().unwrap_or(Path::new(""));
        let mut sources = Sources {
            base_directory: base_directory.into(),
            defines: request.defines.into(),
            ..Sources::default()
        };
        for directory in request.include_directories {
            sources
                .include_directories
                .push(convert_path(directory, base_directory)?);
        }
        let mut cmodel_files = Vec::new();
        for file in request.files {
            let path = convert_path(file, base_directory)?;
            match file.extension().and_then(OsStr::to_str) {
                Some("c" | "cc" | "cpp" | "cxx") => cmodel_files.push(path),
                Some("f") => sources.file_lists.push(FileList {
                    kind: FileListKind::RelativeToList,
                    path,
                }),
                _ => sources.files.push(path),
            }
        }

        let mut design = Design::new(request.top_module, sources);
        for text in request.parameters {
            let Some((name, value)) = text.split_once('=') else {
                bail!("the parameter `{text}` is not of the form NAME=VALUE");
            };
            design.parameters.push(Parameter {
                name: name.into(),
                value: value.into(),
            });
        }
        Ok(Self {
            design,
            unit: request.unit.map(String::from),
            cmodel_files,
        })
    }

    /// Renders the bench file for a design that has `ports`.
    ///
    /// A value that cannot be guessed is left as a comment, so that `run` rejects the draft until
    /// the user has filled it in.
    pub fn render_toml(&self, ports: &[Port]) -> Result<String> {
        let inferred = infer_roles(ports);
        let sections = [
            "# A first draft, guessed from the names and widths of the ports. Check every line.\n"
                .into(),
            self.render_unit(&inferred)?,
            format!(
                "[rtl]\n{}{}",
                self.render_sources(),
                render_timing(&inferred)
            ),
            render_ports(&inferred),
            self.render_cmodel(),
        ];
        Ok(sections.join("\n"))
    }

    /// Renders the key `unit`: the user's choice, or else a profile with the widths of the ports.
    fn render_unit(&self, inferred: &InferredRoles) -> Result<String> {
        if let Some(spec) = self.unit.as_deref() {
            spec.parse::<Unit>()?;
            return Ok(render_key("unit", spec));
        }
        let operand_width = inferred.roles.get(&Role::A).map_or(16, |bus| bus.width);
        let result_width = inferred.roles.get(&Role::D).map_or(32, |bus| bus.width);
        let acc_format = if result_width == 16 { "fp16" } else { "fp32" };
        let fp16_lane_count = operand_width / 16;
        let spec = match fp16_lane_count {
            _ if operand_width == result_width => {
                format!("ieee:in_format={acc_format},acc_format={acc_format}")
            }
            4 => format!("v100-fp16-{acc_format}"),
            8 => format!("a100-fp16-{acc_format}"),
            16 => format!("h100-fp16-{acc_format}"),
            _ => format!("h100-fp16-{acc_format}:block={}", fp16_lane_count.max(1)),
        };
        let comment = "# TO DO: set the unit that the design should compute; \
                       `dotcheck units` lists the profiles.";
        Ok(format!("{comment}\n{}", render_key("unit", spec)))
    }

    fn render_sources(&self) -> String {
        let sources = &self.design.sources;
        let mut text = render_key("top", self.design.module.as_str());
        let list_paths: Vec<PathBuf> = sources
            .file_lists
            .iter()
            .map(|list| list.path.clone())
            .collect();
        for (key, paths) in [
            ("sources", &sources.files),
            ("file_lists", &list_paths),
            ("include_dirs", &sources.include_directories),
        ] {
            if !paths.is_empty() {
                text += &render_key(key, create_path_array(paths));
            }
        }

        let mut defines = Table::new();
        for define in &sources.defines {
            match define.split_once('=') {
                Some((name, value)) => defines.insert(name.into(), parse_value(value)),
                None => defines.insert(define.clone(), Value::Boolean(true)),
            };
        }
        let mut parameters = Table::new();
        for Parameter { name, value } in &self.design.parameters {
            parameters.insert(name.clone(), parse_value(value));
        }
        for (key, table) in [("defines", defines), ("parameters", parameters)] {
            if !table.is_empty() {
                text += &render_key(key, table);
            }
        }
        text
    }

    /// Renders `[cmodel]`. If the user gave no C-model, it is an example in comments.
    fn render_cmodel(&self) -> String {
        let example_files = ["model.c".into()];
        let is_example = self.cmodel_files.is_empty();
        let files = create_path_array(if is_example {
            &example_files
        } else {
            &self.cmodel_files[..]
        });
        let function = Value::from(self.design.module.as_str());
        let table = format!(
            "[cmodel]\nsources = {files}\nfunction = {function}  \
             # extern \"C\" ACC f(const IN *a, const IN *b, ACC c), on unsigned encodings\n"
        );
        if !is_example {
            return table;
        }
        let lines = std::iter::once("Optional.").chain(table.lines());
        lines.map(|line| format!("# {line}\n")).collect()
    }
}

/// Checks that `path` exists, and makes it relative to `base_directory` if it is below that.
/// Otherwise the result is absolute.
fn convert_path(path: &Path, base_directory: &Path) -> Result<PathBuf> {
    std::fs::metadata(path).with_path(path)?;
    let absolute_path = std::path::absolute(path).with_path(path)?;
    Ok(match absolute_path.strip_prefix(base_directory) {
        Ok(relative_path) if relative_path.is_empty() => ".".into(),
        Ok(relative_path) => relative_path.into(),
        Err(_) => absolute_path,
    })
}

fn render_key(key: &str, value: impl Into<Value>) -> String {
    format!("{key} = {}\n", value.into())
}

fn create_path_array(paths: &[PathBuf]) -> Value {
    Value::Array(
        paths
            .iter()
            .map(|path| path.display().to_string().into())
            .collect(),
    )
}

/// Converts `text` to a TOML integer if it is one, and otherwise to a string.
fn parse_value(text: &str) -> Value {
    text.parse().map_or(Value::from(text), Value::Integer)
}

/// Renders the keys `clock`, `reset` and `latency`.
fn render_timing(inferred: &InferredRoles) -> String {
    let clock_names: Vec<&str> = inferred
        .clocks
        .iter()
        .map(|port| port.name.as_str())
        .collect();
    let mut text = match clock_names[..] {
        [] => "# No clock was found, so the design is treated as combinational.\n".into(),
        [name] => render_key("clock", name),
        _ => render_key("clock", clock_names),
    };
    if let Some(reset) = inferred.reset {
        let port = Value::from(reset.name.as_str());
        let level = if is_active_low(reset) { "low" } else { "high" };
        text += &format!("reset = {{ port = {port}, active = \"{level}\" }}\n");
    }
    if !inferred.clocks.is_empty() && !inferred.roles.contains_key(&Role::OutValid) {
        text += "# TO DO: there is no out_valid, so set the number of clock \
                 cycles from operands to result.\n";
        text += "# latency = 1\n";
    }
    text
}

/// Renders `[rtl.ports]`, and `[rtl.ties]` with a comment for each input that has no role.
fn render_ports(inferred: &InferredRoles) -> String {
    let mut text = String::from("[rtl.ports]  # role = port; lane 0 is in the low bits\n");
    for (role, bus) in &inferred.roles {
        text += &render_key(&role.to_string(), bus.slice.as_str());
    }
    let (inputs, outputs): (Vec<&Port>, Vec<&Port>) = inferred
        .unassigned_ports
        .iter()
        .partition(|port| port.direction == Direction::Input);
    for port in outputs {
        text += &format!("# not read: {port}\n");
    }
    if !inputs.is_empty() {
        text += "\n[rtl.ties]  # TO DO: give each of these a role above, or a number, \
                 \"ones\" or an expression\n";
    }
    for port in inputs {
        text += &format!("# {} = 0  # {port}\n", port.name);
    }
    text
}
