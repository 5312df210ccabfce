//! A locked directory into which one command at a time writes its results.

use std::cell::RefCell;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::files::{is_input, write_atomically};
use dotcheck_toolchain::report_progress;

use super::file_record::{FileGroup, FileRecord, digest_bytes};
use super::journal::Journal;
use super::names::PREVIOUS_DIRECTORY;
use super::paths::{get_numbered_path, is_contained, is_occupied};

const LOCK_FILE: &str = ".dotcheck-lock";

/// What to do if another command holds the lock of the directory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LockPolicy {
    /// Return an error. This suits a directory that the user named.
    Reject,
    /// Wait for the lock. This suits a default directory, which unrelated commands share.
    Wait,
}

/// A locked output directory.
///
/// A command opens the directory, and archives or deletes the files of its previous run, before it
/// does anything that can fail. After an error or an interrupt, no earlier result can then be
/// mistaken for that of the new command.
#[derive(Debug)]
pub(crate) struct OutputDirectory {
    path: PathBuf,
    lock_file: File,
    journal: RefCell<Journal>,
}

/// Distinguishes the files of the latest run from those in `previous/`.
#[derive(Clone, Copy, PartialEq)]
enum Generation {
    Current,
    Previous,
}

impl OutputDirectory {
    /// Creates the directory if it is missing, and locks it until the returned value is dropped.
    pub fn open_locked(path: &Path, policy: LockPolicy) -> Result<Self> {
        fs::create_dir_all(path).with_path(path)?;
        // NFS grants an exclusive lock only on a file that is open for writing.
        let lock_file = File::options()
            .create(true)
            .append(true)
            .open(path.join(LOCK_FILE))
            .with_path(path)?;
        match (lock_file.try_lock(), policy) {
            (Err(TryLockError::WouldBlock), LockPolicy::Reject) => bail!(
                "{}: another dotcheck command is writing to this directory; wait for it, or choose \
                 another --out",
                path.display()
            ),
            (Err(TryLockError::WouldBlock), LockPolicy::Wait) => {
                report_progress(format_args!(
                    "waiting for another dotcheck command that writes to {}",
                    path.display()
                ));
                lock_file.lock().with_path(path)?;
            }
            (result, _) => result.with_path(path)?,
        }
        let journal = RefCell::new(Journal::read_from_directory(path)?);
        Ok(Self {
            path: path.into(),
            lock_file,
            journal,
        })
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Returns an error for any of `names` that [`Self::write_file`] would reject. A command calls
    /// this before it spends time on its work.
    pub fn check_names_are_free(&self, group: &FileGroup, names: &[&str]) -> Result<()> {
        let journal = self.journal.borrow();
        names
            .iter()
            .try_for_each(|name| journal.check_is_replaceable(group, Path::new(name)))
    }

    /// Returns the first of `name`, `stem-2.extension` and so on that is unused in the directory.
    pub fn find_free_name(&self, name: &Path) -> PathBuf {
        (0..)
            .map(|index| get_numbered_path(name, index))
            .find(|name| !is_occupied(&self.path.join(name)))
            .expect("the index range is unbounded")
    }

    /// Writes the file `name`, which may be in a subdirectory, and returns its path.
    pub fn write_file(
        &self,
        group: &FileGroup,
        name: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> Result<PathBuf> {
        let name = name.as_ref();
        if !is_contained(name) {
            bail!(
                "the file name `{}` is outside the output directory {}",
                name.display(),
                self.path.display()
            );
        }
        let mut journal = self.journal.borrow_mut();
        journal.check_is_replaceable(group, name)?;
        // The record is written before the file, so that no unrecorded file remains if the process
        // is killed between the two steps.
        let digest = digest_bytes(contents.as_ref());
        journal.append_record(FileRecord {
            group: group.clone(),
            name: name.into(),
            digest,
        })?;
        let path = self.create_parent_directories(name)?;
        write_atomically(&path, contents)?;
        Ok(path)
    }

    /// Calls `write_files`, and deletes the files of `group` if it fails. Otherwise a full disk
    /// could leave a passing `junit.xml` from a command that ended with an error.
    pub fn write_group_or_remove<T>(
        &self,
        group: &FileGroup,
        write_files: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // The first error is the cause, so an error during the clean-up is not reported.
        write_files().inspect_err(|_| _ = self.remove_group(group))
    }

    /// Deletes the files of `group`, except those in `previous/`.
    pub fn remove_group(&self, group: &FileGroup) -> Result<()> {
        self.edit_journal(|journal| {
            for record in self.take_records(journal, group, Generation::Current) {
                self.remove_file(&record.name)?;
            }
            Ok(())
        })
    }

    /// Moves the files of `group`, if it has any, to `previous/`. They replace the files of that
    /// group that were archived before.
    pub fn archive_group(&self, group: &FileGroup) -> Result<()> {
        self.edit_journal(|journal| {
            let current_records = self.take_records(journal, group, Generation::Current);
            if current_records.is_empty() {
                return Ok(());
            }
            for record in self.take_records(journal, group, Generation::Previous) {
                self.remove_file(&record.name)?;
            }
            for record in current_records {
                let name = self.find_free_name(&get_archive_name(&record.name));
                let destination = self.create_parent_directories(&name)?;
                fs::rename(self.path.join(&record.name), &destination).with_path(&destination)?;
                self.remove_empty_parent_directories(&record.name);
                journal.records.insert(FileRecord { name, ..record });
            }
            Ok(())
        })
    }

    /// Calls `edit`, which changes files and their records, and then saves the journal. The files
    /// change first, so that a full disk cannot prevent the removal of an earlier run's passing
    /// report.
    fn edit_journal(&self, edit: impl FnOnce(&mut Journal) -> Result<()>) -> Result<()> {
        let mut journal = self.journal.borrow_mut();
        let old_records = journal.records.clone();
        if let Err(error) = edit(&mut journal) {
            journal.records.extend(old_records);
            return Err(error);
        }
        if journal.records == old_records {
            Ok(())
        } else {
            journal.save_records()
        }
    }

    /// Removes one generation of `group` from `journal`, and returns the records whose files are
    /// unmodified. An input of this command is excluded, so its file and its record remain.
    fn take_records(
        &self,
        journal: &mut Journal,
        group: &FileGroup,
        generation: Generation,
    ) -> Vec<FileRecord> {
        let is_selected = |record: &FileRecord| {
            record.group == *group
                && record.name.starts_with(PREVIOUS_DIRECTORY)
                    == (generation == Generation::Previous)
                && !is_input(&self.path.join(&record.name))
        };
        let mut records: Vec<FileRecord> = journal.records.extract_if(.., is_selected).collect();
        records.retain(|record| journal.is_intact(record));
        // The top-level JSON and XML files contain the verdict, so they are sorted first, and the
        // caller moves or deletes them first.
        records.sort_by_key(|record| {
            let extension = record.name.extension().unwrap_or_default();
            (
                record.name.components().count(),
                extension != "json",
                extension != "xml",
            )
        });
        records
    }

    /// Creates the directories that contain the file `name`, and returns the file's path.
    fn create_parent_directories(&self, name: &Path) -> Result<PathBuf> {
        let path = self.path.join(name);
        let parent = path.parent().expect("the name is not empty");
        fs::create_dir_all(parent).with_path(parent)?;
        Ok(path)
    }

    fn remove_file(&self, name: &Path) -> Result<()> {
        let path = self.path.join(name);
        fs::remove_file(&path).with_path(&path)?;
        self.remove_empty_parent_directories(name);
        Ok(())
    }

    fn remove_empty_parent_directories(&self, name: &Path) {
        for parent in name
            .ancestors()
            .skip(1)
            .filter(|parent| !parent.as_os_str().is_empty())
        {
            // `remove_dir` fails for a directory that is not empty, which ends the loop.
            if fs::remove_dir(self.path.join(parent)).is_err() {
                break;
            }
        }
    }
}

impl Drop for OutputDirectory {
    fn drop(&mut self) {
        // A worker that another thread forked may hold a copy of the descriptor, so closing the
        // file does not release the lock. An error cannot be reported from `drop`.
        _ = self.lock_file.unlock();
    }
}

/// Returns the name of the file `name` within `previous/`. CI servers collect JUnit files by the
/// pattern `**/*.xml`, so an archived XML file gets the extension `.xml.old`.
fn get_archive_name(name: &Path) -> PathBuf {
    let archive_name = Path::new(PREVIOUS_DIRECTORY).join(name);
    if name.extension().is_some_and(|extension| extension == "xml") {
        archive_name.with_added_extension("old")
    } else {
        archive_name
    }
}
