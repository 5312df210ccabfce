//! The failures of one entry that have the same signature.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use super::failure_signature::FailureSignature;

/// The failures with one signature, and the earliest example of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FailureGroup {
    #[serde(flatten)]
    pub signature: FailureSignature,
    /// The number of vectors that failed in this way.
    pub count: u64,
    /// Whether the example passes when it is run without the vectors that preceded it, so that a
    /// replay cannot reproduce it.
    #[serde(default)]
    pub needs_history: bool,
    /// The example's operands and results, as the text report shows them.
    #[serde(rename = "example")]
    pub example_text: Option<String>,
    /// The path of the example's vector file, relative to the output directory.
    pub vector_file: Option<String>,
    /// The path of the example's waveform, relative to the output directory.
    #[serde(rename = "waveform")]
    pub waveform_file: Option<String>,
    /// The command that reproduces the example.
    #[serde(rename = "repeat")]
    pub repeat_command: Option<String>,
    /// The contents of `vector_file` and `waveform_file`. They are moved out when the reports are
    /// written.
    #[serde(rename = "contents", default, skip_serializing_if = "Option::is_none")]
    pub files: Option<FailureFiles>,
}

/// The contents of the files of one example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "StoredFiles", from = "StoredFiles")]
pub(crate) struct FailureFiles {
    /// The vector file, as CSV.
    pub vectors: String,
    /// The waveform, as FST.
    pub waveform: Option<Vec<u8>>,
}

/// The JSON form of [`FailureFiles`]: an array of the CSV text and the waveform in base64.
#[derive(Serialize, Deserialize)]
struct StoredFiles(String, Option<String>);

impl From<FailureFiles> for StoredFiles {
    fn from(files: FailureFiles) -> Self {
        Self(
            files.vectors,
            files.waveform.map(|bytes| BASE64_STANDARD.encode(bytes)),
        )
    }
}

impl From<StoredFiles> for FailureFiles {
    fn from(StoredFiles(vectors, encoded_waveform): StoredFiles) -> Self {
        // A damaged waveform is dropped, because the failure must still be reported.
        let waveform = encoded_waveform.and_then(|text| BASE64_STANDARD.decode(text).ok());
        Self { vectors, waveform }
    }
}
