//! Reads and extends a corpus: vector files that once failed, in one subdirectory for each entry.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result};

use super::digest::digest_text;
use super::list::RegressionList;
use crate::files::{list_directory, open_input, write_atomically};
use crate::report::REPEAT_COMMAND_FILE;
use crate::results::{CorpusGap, ListScope};

/// The maximum number of characters of an entry's name that appear in the name of its subdirectory.
const MAX_NAME_PREFIX_LENGTH: usize = 60;

/// A vector file in the corpus of one entry.
#[derive(Clone, Debug)]
pub(super) struct CorpusFile {
    pub entry_index: usize,
    pub path: PathBuf,
    /// The path relative to the corpus.
    pub name: String,
    pub content_digest: String,
}

/// Returns the name of an entry's subdirectory: the entry's name reduced to ASCII letters, digits
/// and `_`, followed by 8 hex digits of a digest, which make the subdirectory name unique.
fn format_directory_name(entry_name: &str) -> String {
    let sanitize_character = |character: char| {
        if character.is_ascii_alphanumeric() {
            character
        } else {
            '_'
        }
    };
    let prefix: String = entry_name
        .chars()
        .take(MAX_NAME_PREFIX_LENGTH)
        .map(sanitize_character)
        .collect();
    format!("{prefix}-{}", &digest_text(entry_name)[..8])
}

/// Maps each accepted subdirectory name to the index of its entry. A user cannot compute the
/// digest, so the entry's exact name is accepted too.
fn index_directory_names(entry_names: impl IntoIterator<Item = String>) -> HashMap<String, usize> {
    let mut entry_indices = HashMap::new();
    for (index, name) in entry_names.into_iter().enumerate() {
        entry_indices.insert(format_directory_name(&name), index);
        entry_indices.insert(name, index);
    }
    entry_indices
}

/// Returns whether `path` is a kind of file that accompanies vector files, but holds no vectors.
fn is_auxiliary_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || name.starts_with("README")
        || name == REPEAT_COMMAND_FILE
        || [".md", ".fst", ".vcd", "~"]
            .iter()
            .any(|suffix| name.ends_with(suffix))
}

/// Lists the vector files at or below `path`. A broken symbolic link is included, so that reading
/// it causes an error.
fn list_vector_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(if is_auxiliary_file(path) {
            Vec::new()
        } else {
            vec![path.into()]
        });
    }
    let mut files = Vec::new();
    let is_hidden = path
        .file_name()
        .unwrap_or_default()
        .as_encoded_bytes()
        .starts_with(b".");
    if !is_hidden {
        for child in list_directory(path)? {
            files.extend(list_vector_files(&child)?);
        }
    }
    Ok(files)
}

pub(super) fn digest_vector_file(path: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(open_input(path)?).with_path(path)?;
    Ok(hasher.finalize().to_string())
}

/// Returns the corpus files that the selected entries of `list` replay. A missing corpus, and each
/// file that no entry of any tier replays, is recorded in `scope`.
pub(super) fn read_corpus(list: &RegressionList, scope: &mut ListScope) -> Result<Vec<CorpusFile>> {
    let Some(corpus) = &list.corpus else {
        return Ok(Vec::new());
    };
    if !corpus.is_dir() {
        scope
            .corpus_gaps
            .insert(CorpusGap::MissingDirectory(corpus.display().to_string()));
    }
    let selected_entries =
        index_directory_names(list.entries.iter().map(|entry| entry.name.clone()));
    let unselected_entries =
        LazyCell::new(|| index_directory_names(list.list_unselected_entry_names()));
    let mut files = Vec::new();
    for child in list_directory(corpus)? {
        let child_name = child.file_name().unwrap_or_default().to_string_lossy();
        for path in list_vector_files(&child)? {
            let name = path
                .strip_prefix(corpus)
                .unwrap_or(&path)
                .display()
                .to_string();
            if let Some(&entry_index) = selected_entries.get(&*child_name) {
                let content_digest = digest_vector_file(&path)?;
                files.push(CorpusFile {
                    entry_index,
                    path,
                    name,
                    content_digest,
                });
            } else if !unselected_entries.contains_key(&*child_name) {
                scope.corpus_gaps.insert(CorpusGap::UnusedFile(name));
            }
        }
    }
    Ok(files)
}

/// Adds the vector file of a failure to the subdirectory of `corpus` that belongs to its entry.
pub(super) fn add_to_corpus(corpus: &Path, entry_name: &str, vectors: &[u8]) -> Result<()> {
    let directory = corpus.join(format_directory_name(entry_name));
    fs::create_dir_all(&directory).with_path(&directory)?;
    let path = directory.join(format!("{}.csv", &blake3::hash(vectors).to_hex()[..12]));
    // The name is a digest of the content, so an existing file has the same vectors, unless the
    // user has edited it. The existing file is kept in both cases.
    if path.exists() {
        Ok(())
    } else {
        write_atomically(&path, vectors)
    }
}
