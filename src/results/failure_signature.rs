//! The identity of a group of failures within an entry, and its stored form.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::format_1::parse_signature_sentence;
use crate::cosim::{FailureClass, ResultSource};
use crate::model::ModelKind;

/// Identifies a group of failures across jobs, shards and baselines. `Display` gives the sentence
/// that describes the group in reports.
///
/// Two signatures are equal if their `class` and `is_from_corpus` are equal. A failure therefore
/// stays the same failure if a model is added to the comparison or removed from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "StoredSignature", try_from = "StoredSignature")]
pub(crate) struct FailureSignature {
    pub class: FailureClass,
    /// Whether the failing vectors came from a corpus file, rather than from generated stimulus.
    pub is_from_corpus: bool,
    /// All sources that were compared. A source is a model or a vector file. They affect only the
    /// `Display` text.
    pub sources: Vec<ResultSource>,
}

/// The JSON keys of a [`FailureSignature`].
#[derive(Serialize, Deserialize)]
struct StoredSignature {
    /// The `Display` text of the signature. It is read only if `class` is missing, as in the files
    /// of version 0.1.0.
    signature: String,
    class: Option<FailureClass>,
    #[serde(default)]
    is_from_corpus: bool,
    #[serde(default)]
    sources: Vec<ResultSource>,
    /// The value of [`FailureClass::is_fault`]. It is derived from `class`, so it is never read.
    #[serde(skip_deserializing)]
    is_fault: bool,
}

impl FailureSignature {
    /// Returns a digest of `class` and `is_from_corpus` as 8 hex digits, for use in file names.
    pub fn compute_digest(&self) -> String {
        let identity = serde_json::to_vec(&(self.class, self.is_from_corpus))
            .expect("a failure class contains no map");
        blake3::hash(&identity).to_hex()[..8].to_string()
    }

    /// Derives the sources from the entry's `models`, if the stored file did not list them.
    pub(super) fn restore_sources(&mut self, models: &[ModelKind]) {
        if self.sources.is_empty() {
            self.sources
                .extend(self.is_from_corpus.then_some(ResultSource::File));
            self.sources
                .extend(models.iter().copied().map(ResultSource::Model));
        }
    }
}

impl PartialEq for FailureSignature {
    fn eq(&self, other: &Self) -> bool {
        self.class == other.class && self.is_from_corpus == other.is_from_corpus
    }
}

impl fmt::Display for FailureSignature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_from_corpus { "corpus: " } else { "" };
        write!(
            formatter,
            "{prefix}{}",
            self.class.render_signature(&self.sources)
        )
    }
}

impl From<FailureSignature> for StoredSignature {
    fn from(signature: FailureSignature) -> Self {
        Self {
            signature: signature.to_string(),
            class: Some(signature.class),
            is_from_corpus: signature.is_from_corpus,
            is_fault: signature.class.is_fault(),
            sources: signature.sources,
        }
    }
}

impl TryFrom<StoredSignature> for FailureSignature {
    type Error = String;

    fn try_from(stored: StoredSignature) -> Result<Self, String> {
        if let Some(class) = stored.class {
            return Ok(Self {
                class,
                is_from_corpus: stored.is_from_corpus,
                sources: stored.sources,
            });
        }
        let sentence = stored.signature;
        let parsed = parse_signature_sentence(&sentence).ok_or_else(|| {
            format!("a failure has no `class`, and its `signature` \"{sentence}\" is not known")
        })?;
        Ok(Self {
            class: parsed.class,
            is_from_corpus: parsed.is_from_corpus,
            sources: Vec::new(),
        })
    }
}
