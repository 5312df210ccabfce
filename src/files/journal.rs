//! The journal of a directory, which lists the files in it that dotcheck wrote.
//!
//! The journal has one JSON object per line: a file's group, its name and the digest of its
//! content. A file belongs to dotcheck only while its content has a recorded digest, so a file that
//! the user has edited or replaced belongs to the user.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::files::{check_is_not_input, write_atomically};

use super::file_record::{FileGroup, FileRecord, digest_file};
use super::format_1::{find_format_1_files, find_unjournaled_results};
use super::paths::{is_contained, is_occupied};

const JOURNAL_FILE: &str = ".dotcheck-files";

#[derive(Debug)]
pub(super) struct Journal {
    directory: PathBuf,
    pub records: BTreeSet<FileRecord>,
    /// Whether `records` includes files of version 0.1.0 that the journal file does not list yet.
    has_unsaved_records: bool,
}

/// Returns the journal line for `record`. The line break comes first, so that the record starts on
/// a new line even if the previous line was truncated.
fn format_record_line(record: &FileRecord) -> io::Result<String> {
    Ok(format!("\n{}", serde_json::to_string(record)?))
}

impl Journal {
    /// Reads the journal of `directory`. Files of version 0.1.0, which wrote no journal, are
    /// recognised by their content.
    pub fn read_from_directory(directory: &Path) -> Result<Self> {
        let path = directory.join(JOURNAL_FILE);
        let mut records = BTreeSet::new();
        // These are the records of the files that version 0.1.0 wrote, whose output format is
        // format 1.
        let unsaved_records = if is_occupied(&path) {
            let bytes = fs::read(&path).with_path(&path)?;
            let lines = bytes.split(|&byte| byte == b'\n');
            // A line that a full disk truncated describes a file that was never written, so lines
            // that do not parse are skipped.
            records.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
            records.retain(|record: &FileRecord| is_contained(&record.name));
            find_unjournaled_results(directory)
        } else {
            find_format_1_files(directory)
        };
        let has_unsaved_records = !unsaved_records.is_empty();
        records.extend(unsaved_records);
        Ok(Self {
            directory: directory.into(),
            records,
            has_unsaved_records,
        })
    }

    /// Returns whether the file that `record` names still has the recorded content.
    pub fn is_intact(&self, record: &FileRecord) -> bool {
        digest_file(&self.directory.join(&record.name)).as_ref() == Some(&record.digest)
    }

    /// Returns an error if the file `name` exists, and is an input or was not written by dotcheck
    /// for `group`.
    pub fn check_is_replaceable(&self, group: &FileGroup, name: &Path) -> Result<()> {
        let path = self.directory.join(name);
        if !is_occupied(&path) {
            return Ok(());
        }
        check_is_not_input(&path)?;
        let is_recorded = digest_file(&path).is_some_and(|digest| {
            self.records.contains(&FileRecord {
                group: group.clone(),
                name: name.into(),
                digest,
            })
        });
        if !is_recorded {
            bail!(
                "{}: dotcheck did not write this file, or it has been edited since, so it is not \
                 replaced; move it away, or choose another output",
                path.display()
            );
        }
        Ok(())
    }

    /// Adds `record` to the journal, in memory and on disk.
    pub fn append_record(&mut self, record: FileRecord) -> Result<()> {
        let path = self.directory.join(JOURNAL_FILE);
        let mut lines = if self.has_unsaved_records {
            self.format_lines()?
        } else {
            String::new()
        };
        lines += &format_record_line(&record).with_path(self.directory.join(&record.name))?;
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .with_path(&path)?;
        file.write_all(lines.as_bytes()).with_path(&path)?;
        self.records.insert(record);
        self.has_unsaved_records = false;
        Ok(())
    }

    /// Replaces the journal file with the current `records`.
    pub fn save_records(&mut self) -> Result<()> {
        write_atomically(&self.directory.join(JOURNAL_FILE), self.format_lines()?)?;
        self.has_unsaved_records = false;
        Ok(())
    }

    fn format_lines(&self) -> Result<String> {
        let lines: io::Result<String> = self.records.iter().map(format_record_line).collect();
        lines.with_path(&self.directory)
    }
}
