//! Identifies a line of the instrumented program.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLocation {
    /// The file. In a report, it is relative to the working directory if it is inside it.
    pub file: PathBuf,
    /// The line number, counted from 1.
    pub line: u32,
}

impl SourceLocation {
    /// Creates the location of code that has no debug information.
    pub(crate) fn create_unknown() -> Self {
        Self {
            file: "(unknown)".into(),
            line: 0,
        }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file.display(), self.line)
    }
}
