//! [`ExpandedSources`], and the rules by which Verilator searches its directories for a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};

use super::options::{OptionEffect, VerilatorOption};
use crate::design::BenchWaiver;

/// The sources of a design, with every file list and environment variable expanded.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct ExpandedSources {
    /// The directory against which relative paths are resolved.
    pub base_directory: PathBuf,
    /// The HDL files, in compilation order.
    pub files: Vec<PathBuf>,
    /// The files whose modules are used only if they are instantiated (`-v`).
    pub library_files: Vec<PathBuf>,
    /// Verilator's `.vlt` control files.
    pub control_files: Vec<PathBuf>,
    /// The file lists that were read.
    pub list_files: Vec<PathBuf>,
    /// The directories that are searched for both headers and modules, in order. The base
    /// directory is searched after them.
    pub search_directories: Vec<PathBuf>,
    /// The extensions that a search appends to a name, in order. The first is empty.
    pub extensions: Vec<String>,
    /// The text of each macro, or `None` for a macro that `-U` undefines.
    pub macros: BTreeMap<String, Option<String>>,
    /// The Verilator options that name no source, directory or macro.
    pub(crate) options: Vec<VerilatorOption>,
    /// The waivers from the bench file.
    pub waivers: Vec<BenchWaiver>,
}

impl ExpandedSources {
    /// Replaces the name of each file by a path under which Verilator finds exactly that file.
    pub(super) fn resolve_file_names(mut self) -> Result<Self> {
        self.files = self.resolve_unique_files(&self.files)?;
        self.library_files = self.resolve_unique_files(&self.library_files)?;
        self.control_files = self.resolve_unique_files(&self.control_files)?;
        Ok(self)
    }

    /// Resolves `names`, and removes duplicates, such as a file that two lists name.
    fn resolve_unique_files(&self, names: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut canonical_paths = BTreeSet::new();
        let mut files = Vec::new();
        for name in names {
            let file = self.resolve_file(name)?;
            let path = self.base_directory.join(&file);
            if canonical_paths.insert(path.canonicalize().with_path(&path)?) {
                files.push(file);
            }
        }
        Ok(files)
    }

    /// Returns the path to pass to Verilator for the source file `name`.
    ///
    /// Verilator tries the search directories first, even for a source file. dotcheck prefers the
    /// file at the given path, and makes that path absolute if a search would find a different
    /// file.
    pub(crate) fn resolve_file(&self, name: &Path) -> Result<PathBuf> {
        let path = self.base_directory.join(name);
        let search_result = self
            .list_search_candidates(name)
            .find(|candidate| candidate.is_file());
        let is_like_option = name.to_string_lossy().starts_with(['-', '+']);
        match search_result {
            Some(found_path) if found_path == path && !is_like_option => Ok(name.into()),
            _ if path.is_file() => Ok(path),
            Some(found_path) => Ok(found_path),
            None => bail!("there is no source file {}", path.display()),
        }
    }

    /// Yields the absolute paths that a search for `name` tries, in order.
    fn list_search_candidates(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        self.get_absolute_search_directories()
            .flat_map(move |directory| {
                self.extensions.iter().map(move |extension| {
                    let mut path = OsString::from(directory.join(name));
                    path.push(extension);
                    PathBuf::from(path)
                })
            })
    }

    /// Returns `files_read`, followed by each path at which a new file would shadow one of them.
    /// Explicitly named files need no such paths, because their names are resolved again whenever
    /// the sources are expanded.
    pub(crate) fn add_shadowing_paths(&self, files_read: Vec<PathBuf>) -> Vec<PathBuf> {
        let named_files: BTreeSet<PathBuf> = self.get_named_files().collect();
        let mut shadowing_paths = BTreeSet::new();
        for file in files_read
            .iter()
            .filter(|file| !named_files.contains(*file))
        {
            for name in self.list_possible_search_names(file) {
                let candidates = self.list_search_candidates(&name);
                shadowing_paths.extend(candidates.take_while(|path| path != file));
            }
        }
        files_read.into_iter().chain(shadowing_paths).collect()
    }

    /// Lists the names of a header or a module for which a search may have found `file`.
    fn list_possible_search_names(&self, file: &Path) -> Vec<PathBuf> {
        let mut directories: Vec<PathBuf> = self.get_absolute_search_directories().collect();
        if self.has_relative_includes() {
            directories.extend(file.ancestors().skip(1).map(PathBuf::from));
        }
        let mut names = Vec::new();
        for directory in directories {
            let Ok(relative_path) = file.strip_prefix(directory) else {
                continue;
            };
            for extension in &self.extensions {
                let name = relative_path
                    .as_os_str()
                    .as_bytes()
                    .strip_suffix(extension.as_bytes());
                names.extend(name.map(|name| PathBuf::from(OsStr::from_bytes(name))));
            }
        }
        names
    }

    /// Yields the search directories as absolute paths, followed by the base directory.
    pub fn get_absolute_search_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.search_directories
            .iter()
            .map(|directory| self.get_absolute_path(directory))
            .chain([self.base_directory.clone()])
    }

    /// Resolves `path` against the base directory.
    pub fn get_absolute_path(&self, path: &Path) -> PathBuf {
        normalize_path(&self.base_directory.join(path))
    }

    /// Returns the name of a file in reports: relative to the base directory, if it is below that.
    pub fn get_display_name(&self, path: &Path) -> String {
        let path = self.get_absolute_path(path);
        path.strip_prefix(&self.base_directory)
            .unwrap_or(&path)
            .display()
            .to_string()
    }

    /// Yields the absolute paths of the files that are named explicitly, and not found by a search.
    pub fn get_named_files(&self) -> impl Iterator<Item = PathBuf> {
        let groups = [&self.control_files, &self.files, &self.library_files];
        groups
            .into_iter()
            .flatten()
            .map(|file| self.get_absolute_path(file))
    }

    /// Yields each option that has `effect`, together with its value.
    pub(crate) fn get_options(&self, effect: OptionEffect) -> impl Iterator<Item = String> {
        let options = self
            .options
            .iter()
            .filter(move |option| option.effect == effect);
        options.map(|option| option.words.join(" "))
    }

    /// Returns whether a header is also searched for in the directory of the file that includes it.
    pub(crate) fn has_relative_includes(&self) -> bool {
        self.get_options(OptionEffect::Neutral)
            .any(|option| option.ends_with("-relative-includes"))
    }
}

/// Removes `.` components and repeated separators. It keeps `..`, because removing it would change
/// the meaning of a path in which the previous component is a symbolic link.
pub(super) fn normalize_path(path: &Path) -> PathBuf {
    let components = path
        .components()
        .filter(|component| *component != Component::CurDir);
    let path: PathBuf = components.collect();
    if path.as_os_str().is_empty() {
        ".".into()
    } else {
        path
    }
}
