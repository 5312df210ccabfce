//! The parts of a regression list that did not run. A tier is a named subset of the list's
//! `[[entry]]` tables, and the corpus is the directory of vector files that the list replays.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The tables and corpus files of a list that none of the selected entries covers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ListScope {
    /// For each tier other than the selected one, the number of its `[[entry]]` tables that did not
    /// run.
    pub unselected_tables: BTreeMap<String, usize>,
    /// The problems of the corpus. If there is any, the run cannot pass.
    pub corpus_gaps: BTreeSet<CorpusGap>,
}

/// A reason why some vectors of the corpus were not replayed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CorpusGap {
    /// The list's `corpus` has this path, which is not a directory.
    MissingDirectory(String),
    /// No entry of any tier replays the file with this path, which is relative to the corpus.
    UnusedFile(String),
}

impl ListScope {
    /// Adds the tables and gaps that another shard found.
    pub fn merge_scope(&mut self, other: &Self) {
        self.unselected_tables
            .extend(other.unselected_tables.clone());
        self.corpus_gaps.extend(other.corpus_gaps.clone());
    }
}
