//! Embeds the error signatures that are pinned for the built-in profiles.

use dotcheck_core::stats::ErrorSignatures;
use dotcheck_core::text::TomlFile;

/// Returns the error signatures of the project's `signatures.toml`.
pub fn load_built_in_signatures() -> ErrorSignatures {
    let file = TomlFile::new("signatures.toml", include_str!("../signatures.toml"));
    ErrorSignatures::parse(&file).expect("the embedded signatures.toml is valid")
}
