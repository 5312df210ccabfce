//! Reads TOML files, and reports errors with their line and column.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::DeTable;

use crate::error::{Error, IoResultExt, Result, bail};

/// This limit is far above the size of any real unit, bench or signature file.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The path and the contents of a TOML file.
#[derive(Debug)]
pub struct TomlFile {
    path: PathBuf,
    text: String,
}

impl TomlFile {
    /// Wraps `text`. Error messages name `path` as its source.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
        }
    }

    /// Reads the file at `path`, and registers it as an input that no output may replace.
    pub fn read(path: &Path) -> Result<Self> {
        let file = crate::files::open_input(path)?;
        let text = std::io::read_to_string(file.take(MAX_FILE_BYTES + 1)).with_path(path)?;
        if text.len() as u64 > MAX_FILE_BYTES {
            bail!(
                "{}: the file is too large; a TOML file may hold at most {} MiB",
                path.display(),
                MAX_FILE_BYTES >> 20
            );
        }
        Ok(Self::new(path, text))
    }

    /// Returns the path of the file.
    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Parses the file and deserialises it as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.deserialize(self.parse_table()?)
    }

    /// Parses the file into a table in which each value records its position.
    pub fn parse_table(&self) -> Result<Spanned<DeTable<'_>>> {
        DeTable::parse(&self.text).map_err(|error| self.convert_error(&error))
    }

    /// Deserialises a `table` that [`TomlFile::parse_table`] has returned.
    pub fn deserialize<T: DeserializeOwned>(&self, table: Spanned<DeTable>) -> Result<T> {
        T::deserialize(toml::Deserializer::from(table)).map_err(|error| self.convert_error(&error))
    }

    fn convert_error(&self, error: &toml::de::Error) -> Error {
        let message = error.message().trim_end();
        // serde has no typed error for an unknown key. Its message is "unknown field `x`, expected
        // one of `a`, `b`", and a test checks that wording.
        let mut quoted_names = message.split('`').skip(1).step_by(2);
        let cause = match quoted_names.next() {
            Some(key) if message.starts_with("unknown field") => {
                Error::from_unknown_name("key", key, quoted_names)
            }
            _ => Error::Input(message.into()),
        };
        cause.with_context(self.format_offset(error.span().map_or(0, |span| span.start)))
    }

    /// Returns `value` as it is written in the file.
    pub fn get_source_text<T>(&self, value: &Spanned<T>) -> &str {
        self.text.get(value.span()).unwrap_or_default()
    }

    /// Returns the location of `value` as `path:line:column`.
    pub fn format_location<T>(&self, value: &Spanned<T>) -> String {
        self.format_offset(value.span().start)
    }

    fn format_offset(&self, offset: usize) -> String {
        let preceding_text = self.text.get(..offset).unwrap_or(&self.text);
        let column = preceding_text
            .chars()
            .rev()
            .take_while(|&character| character != '\n')
            .count()
            + 1;
        format!(
            "{}:{}:{column}",
            self.path.display(),
            preceding_text.matches('\n').count() + 1
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "the test reads only the error")]
    struct Example {
        block: u32,
        lanes: u32,
    }

    /// This test fails if serde rewords the message that `convert_error` parses.
    #[test]
    fn unknown_key_error_suggests_nearest_key() {
        let file = TomlFile::new("unit.toml", "block = 1\n  lane = 2\n");
        assert_eq!(
            file.parse::<Example>().unwrap_err().to_string(),
            "unit.toml:2:3: unknown key `lane`; the nearest is `lanes` (choose from block, lanes)"
        );
    }
}
