//! Reads and formats the JSON files of results, each of which states its format version.

use std::fs;
use std::path::Path;

use dotcheck_core::error::{Error, IoResultExt, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The value of the key `format` in summaries and stored jobs. It increases only if a key is
/// removed or changes its type; new keys are optional when a file is read.
pub(crate) const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize)]
struct FormatHeader {
    format: u32,
}

/// Returns `value` as indented JSON with a final line break.
pub(crate) fn format_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every map in a result has string keys") + "\n"
}

/// Reads the JSON file at `path`, after checking that its `format` is [`FORMAT_VERSION`].
pub(crate) fn read_versioned_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let convert_error = |error: serde_json::Error| {
        let problem = if error.is_eof() {
            "the file is truncated".into()
        } else {
            format!("the file is not a result of dotcheck regress: {error}")
        };
        Error::Input(format!("{}: {problem}", path.display()))
    };
    let bytes = fs::read(path).with_path(path)?;
    let FormatHeader { format } = serde_json::from_slice(&bytes).map_err(convert_error)?;
    if format != FORMAT_VERSION {
        bail!(
            "{}: the file has format {format}, but this version of dotcheck reads format \
             {FORMAT_VERSION}",
            path.display()
        );
    }
    serde_json::from_slice(&bytes).map_err(convert_error)
}
