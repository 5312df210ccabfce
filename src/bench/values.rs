//! Converts the values that several tables of a bench file share: paths, expressions and macros.

use std::path::{Path, PathBuf};

use dotcheck_core::error::{Result, bail};
use dotcheck_core::files::register_input;
use dotcheck_core::text::TomlFile;
use dotcheck_toolchain::CSources;
use toml::{Spanned, Value};

use super::schema::{CmodelTable, ValueTable};

/// A bench file that is being read. Every error names the line and column of the value.
pub(super) struct BenchReader<'a> {
    pub file: &'a TomlFile,
    /// The absolute directory of the file, against which its relative paths are resolved.
    pub base_directory: &'a Path,
}

impl BenchReader<'_> {
    /// Checks that `paths` exist, registers them as inputs that no output may overwrite, and
    /// returns them as they are written.
    pub fn read_paths(&self, paths: &[Spanned<PathBuf>]) -> Result<Vec<PathBuf>> {
        for path in paths {
            let absolute_path = self.base_directory.join(path.get_ref());
            if !absolute_path.exists() {
                let location = self.file.format_location(path);
                bail!(
                    "{location}: there is no file or directory {}",
                    absolute_path.display()
                );
            }
            register_input(&absolute_path);
        }
        Ok(paths.iter().map(|path| path.get_ref().clone()).collect())
    }

    /// Converts `value` to a SystemVerilog expression. `true` and `false` become 1 and 0.
    pub fn read_expression(&self, value: &Spanned<Value>) -> Result<String> {
        match value.get_ref() {
            Value::String(text) => Ok(text.clone()),
            // An unsized SystemVerilog literal has only 32 bits, so this number needs a size.
            Value::Integer(number) if i32::try_from(*number).is_err() => {
                Ok(format!("64'sh{number:x}"))
            }
            Value::Integer(_) | Value::Float(_) => Ok(value.get_ref().to_string()),
            Value::Boolean(flag) => Ok(u8::from(*flag).to_string()),
            other => bail!(
                "{}: expected a number, true, false, or an expression in quotes, but got {other}",
                self.file.format_location(value)
            ),
        }
    }

    /// Converts a `defines` table to `NAME=VALUE` strings. The value `true` defines a macro with no
    /// text, and `false` leaves it undefined.
    pub fn read_defines(&self, table: &ValueTable) -> Result<Vec<String>> {
        let mut defines = Vec::new();
        for (name, value) in table {
            match value.get_ref() {
                Value::Boolean(false) => {}
                Value::Boolean(true) => defines.push(name.clone()),
                Value::Integer(number) => defines.push(format!("{name}={number}")),
                _ => defines.push(format!("{name}={}", self.read_expression(value)?)),
            }
        }
        Ok(defines)
    }

    /// Reads the sources and flags in `[cmodel]` or in `[rtl.dpi]`.
    pub fn read_c_sources(&self, table: &CmodelTable) -> Result<CSources> {
        Ok(CSources {
            base_directory: self.base_directory.into(),
            files: self.read_paths(&table.sources)?,
            include_directories: self.read_paths(&table.include_dirs)?,
            defines: self.read_defines(&table.defines)?,
            compile_flags: table.compile_flags.clone(),
            link_flags: table.link_flags.clone(),
        })
    }
}

/// Returns whether `name` is a simple identifier in C or SystemVerilog.
pub(super) fn is_identifier(name: &str) -> bool {
    let is_identifier_character =
        |character: char| character.is_ascii_alphanumeric() || character == '_' || character == '$';
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(is_identifier_character)
}
