//! Parses Verilator's arguments, from a bench file and from file lists, into [`ExpandedSources`].

use std::fs;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};

use super::expanded::{ExpandedSources, normalize_path};
use super::file_list::{VariableLookup, expand_variables, split_arguments};
use super::options::{self, OptionEffect, VerilatorOption};
use crate::design::{FileListKind, Sources};

/// Nested file lists can name each other any number of times, so their total number is limited.
const MAX_LIST_COUNT: usize = 10_000;
const MAX_LIST_DEPTH: usize = 64;

impl ExpandedSources {
    /// Reads the file lists of `sources`, and expands environment variables in their paths.
    pub fn from_sources(sources: &Sources) -> Result<Self> {
        let get_variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        expand_sources(sources, &get_variable)
    }
}

/// Expands `sources`, and takes the values of environment variables from `get_variable`.
pub(super) fn expand_sources(
    sources: &Sources,
    get_variable: VariableLookup,
) -> Result<ExpandedSources> {
    let search_directories = sources
        .include_directories
        .iter()
        .chain(&sources.library_directories);
    let expanded = ExpandedSources {
        base_directory: sources.base_directory.clone(),
        search_directories: search_directories
            .map(|path| normalize_path(path))
            .collect(),
        extensions: ["", ".v", ".sv"].map(String::from).into(),
        waivers: sources.waivers.clone(),
        ..ExpandedSources::default()
    };
    let mut parser = ArgumentParser {
        expanded,
        get_variable,
        list_depth: 0,
    };
    for define in &sources.defines {
        parser.define_macro(define);
    }
    parser
        .parse_arguments(&sources.verilator_args, Path::new(""))
        .map_err(|error| error.with_context("verilator_args"))?;
    for list in &sources.file_lists {
        parser.parse_list(&normalize_path(&list.path), list.kind)?;
    }
    for file in &sources.files {
        parser.add_file(normalize_path(file));
    }
    parser.expanded.resolve_file_names()
}

struct ArgumentParser<'a> {
    expanded: ExpandedSources,
    get_variable: VariableLookup<'a>,
    /// The number of nested file lists that are being read.
    list_depth: usize,
}

impl ArgumentParser<'_> {
    fn parse_list(&mut self, list: &Path, kind: FileListKind) -> Result<()> {
        if self.list_depth == MAX_LIST_DEPTH || self.expanded.list_files.len() == MAX_LIST_COUNT {
            bail!(
                "file lists include themselves, or exceed {MAX_LIST_DEPTH} levels or \
                 {MAX_LIST_COUNT} lists"
            );
        }
        let path = self.expanded.get_absolute_path(list);
        let bytes = fs::read(&path).with_path(&path)?;
        self.expanded.list_files.push(path);
        let directory = match kind {
            FileListKind::RelativeToList => list.parent().unwrap_or(Path::new("")),
            FileListKind::RelativeToBase => Path::new(""),
        };
        self.list_depth += 1;
        split_arguments(&String::from_utf8_lossy(&bytes))
            .and_then(|arguments| self.parse_arguments(&arguments, directory))
            .map_err(|error| error.with_context(list.display()))?;
        self.list_depth -= 1;
        Ok(())
    }

    /// Parses `arguments`, whose relative paths are resolved against `directory`.
    fn parse_arguments(&mut self, arguments: &[String], directory: &Path) -> Result<()> {
        let get_variable = self.get_variable;
        let parse_path = |text: &str| -> Result<PathBuf> {
            Ok(normalize_path(
                &directory.join(expand_variables(text, get_variable)?),
            ))
        };
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let name = options::normalize_name(argument);
            let split_plus_option = |prefix| {
                let values = name.strip_prefix(prefix)?.split('+');
                Some(values.filter(|value| !value.is_empty()))
            };
            if !name.starts_with(['-', '+']) {
                self.add_file(parse_path(argument)?);
            } else if ["-f", "-F", "-v", "-y"].contains(&name) {
                let Some(value) = arguments.next() else {
                    bail!("`{argument}` needs a path")
                };
                let path = parse_path(value)?;
                match name {
                    "-f" => self.parse_list(&path, FileListKind::RelativeToBase)?,
                    "-F" => self.parse_list(&path, FileListKind::RelativeToList)?,
                    "-v" => self.expanded.library_files.push(path),
                    _ => self.expanded.search_directories.push(path),
                }
            } else if let Some(directories) = split_plus_option("+incdir+") {
                for directory in directories {
                    self.expanded
                        .search_directories
                        .push(parse_path(directory)?);
                }
            } else if let Some(extensions) = split_plus_option("+libext+") {
                self.expanded
                    .extensions
                    .extend(extensions.map(String::from));
            } else if let Some(defines) = split_plus_option("+define+") {
                defines.for_each(|define| self.define_macro(define));
            } else if let Some(directory) = name.strip_prefix("-I") {
                self.expanded
                    .search_directories
                    .push(parse_path(directory)?);
            } else if let Some(define) = name.strip_prefix("-D") {
                self.define_macro(define);
            } else if let Some(macro_name) = name.strip_prefix("-U") {
                self.expanded.macros.insert(macro_name.into(), None);
            } else {
                let value = arguments.next_if(|next| options::is_option_value(name, next));
                self.add_option(argument, value)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf) {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("vlt") => self.expanded.control_files.push(path),
            // Verilator would only add a C or object file to its generated makefile, which dotcheck
            // does not run.
            Some("c" | "cc" | "cpp" | "cxx" | "a" | "o" | "so") => {
                let words = vec![path.display().to_string()];
                self.expanded.options.push(VerilatorOption {
                    words,
                    effect: OptionEffect::Overridden,
                });
            }
            _ => self.expanded.files.push(path),
        }
    }

    /// Defines a macro from `NAME` or `NAME=TEXT`. A later definition replaces an earlier one.
    fn define_macro(&mut self, define: &str) {
        let (name, text) = define.split_once('=').unwrap_or((define, ""));
        self.expanded.macros.insert(name.into(), Some(text.into()));
    }

    fn add_option(&mut self, option: &str, value: Option<&String>) -> Result<()> {
        let name = options::normalize_name(option);
        if name.starts_with("-G") || name.starts_with("-pvalue+") {
            bail!(
                "`{option}` would apply to dotcheck's wrapper, not to the design; use \
                 `parameters` in [rtl]"
            );
        }
        if ["-pipe-filter", "-libmap"].contains(&name) {
            bail!("`{option}` is not supported, since dotcheck cannot track what it reads");
        }
        let words = std::iter::once(option.into())
            .chain(value.cloned())
            .collect();
        self.expanded.options.push(VerilatorOption {
            words,
            effect: options::get_effect(name),
        });
        Ok(())
    }
}
