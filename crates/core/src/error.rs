//! The error type of the workspace.
//!
//! An error means that a command could not reach a verdict. A failed check is an outcome, not an
//! error.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use strum::VariantNames;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Invalid input, or a tool that is missing or has failed. The command exits with status 2.
#[derive(thiserror::Error)]
pub enum Error {
    /// An argument or an input file is invalid.
    #[error("{0}")]
    Input(String),
    /// An external tool is missing or has failed.
    #[error("{0}")]
    Tool(String),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    File {
        /// The path of the file.
        path: PathBuf,
        /// The error that the operating system reported.
        source: io::Error,
    },
}

// `unwrap` and `?` in a user's test print the `Debug` form, so it shows the readable message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// Prefixes the message of an [`Error::Input`] with `context`, such as a file location or a
    /// key. Other errors are returned unchanged.
    pub fn with_context(self, context: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{context}: {message}")),
            other => other,
        }
    }

    /// Reports that `name` is not among `known_names`. `kind` is a noun such as "format". The
    /// message suggests the most similar name, and lists all names if there are at most 12.
    pub fn from_unknown_name<S: AsRef<str>>(
        kind: &str,
        name: &str,
        known_names: impl IntoIterator<Item = S>,
    ) -> Self {
        let known_names: Vec<S> = known_names.into_iter().collect();
        let known_names: Vec<&str> = known_names.iter().map(S::as_ref).collect();
        let lower_case_name = name.to_lowercase();
        let compute_distance = |candidate: &&&str| {
            strsim::damerau_levenshtein(&lower_case_name, &candidate.to_lowercase())
        };
        let mut message = format!("unknown {kind} `{name}`");
        if let Some(nearest_name) = known_names.iter().min_by_key(compute_distance) {
            message += &format!("; the nearest is `{nearest_name}`");
        }
        if (2..=12).contains(&known_names.len()) {
            message += &format!(" (choose from {})", known_names.join(", "));
        }
        Self::Input(message)
    }
}

/// Returns from the function with an [`Error::Input`]. The arguments are those of `format!`.
#[doc(hidden)]
#[macro_export]
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::Input(format!($($message)*)))
    };
}
#[doc(hidden)]
pub use bail;

/// Converts an I/O error into an [`Error::File`].
pub trait IoResultExt<T> {
    /// Attaches the `path` of the file that caused the error.
    fn with_path(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoResultExt<T> for Result<T, E> {
    fn with_path(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::File {
            path: path.as_ref().into(),
            source: source.into(),
        })
    }
}

/// Parses the name of an enum's variant, ignoring letter case. `kind` names the enum in the error.
pub fn parse_enum<T: FromStr + VariantNames>(kind: &str, name: &str) -> Result<T> {
    name.to_lowercase()
        .parse()
        .map_err(|_| Error::from_unknown_name(kind, name, T::VARIANTS))
}
