//! Parses the `key=value,...` list that follows the name of a unit or a kernel.

use crate::error::Error;

/// One entry of a list. The key and the value are trimmed and in lower case.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct KeyValue {
    pub key: String,
    pub value: String,
}

/// A syntax error in a list.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum KeyValueError {
    #[error("`{entry}` is not of the form key=value")]
    MissingEqualsSign { entry: String },
    #[error("`{key}` is given twice")]
    DuplicateKey { key: String },
}

impl From<KeyValueError> for Error {
    fn from(error: KeyValueError) -> Self {
        Self::Input(error.to_string())
    }
}

/// Splits a comma-separated list into its entries, in order. Empty entries are skipped.
pub(crate) fn parse_key_values(list: &str) -> Result<Vec<KeyValue>, KeyValueError> {
    let mut entries: Vec<KeyValue> = Vec::new();
    for entry in list.split(',').filter(|entry| !entry.trim().is_empty()) {
        let Some((key, value)) = entry.split_once('=') else {
            return Err(KeyValueError::MissingEqualsSign {
                entry: entry.into(),
            });
        };
        let key = key.trim().to_lowercase();
        if entries.iter().any(|previous| previous.key == key) {
            return Err(KeyValueError::DuplicateKey { key });
        }
        entries.push(KeyValue {
            key,
            value: value.trim().to_lowercase(),
        });
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_trimmed_and_lower_cased() {
        let expected = [
            KeyValue {
                key: "block".into(),
                value: "4".into(),
            },
            KeyValue {
                key: "out_round".into(),
                value: "rne".into(),
            },
        ];
        assert_eq!(
            parse_key_values(" Block = 4,, out_round=RNE,").unwrap(),
            expected
        );
    }

    #[test]
    fn syntax_errors_identify_their_entry() {
        let missing_sign = KeyValueError::MissingEqualsSign {
            entry: "block".into(),
        };
        assert_eq!(parse_key_values("lanes=2,block"), Err(missing_sign));
        let duplicate = KeyValueError::DuplicateKey { key: "len".into() };
        assert_eq!(parse_key_values("len=2,simd=1,LEN=2"), Err(duplicate));
    }
}
