//! Writes output files without destroying a user's data.
//!
//! dotcheck replaces or deletes a file only if it wrote exactly that content itself, or if the user
//! named the file as an output and it is not also an input. Every write is atomic.
//!
//! | Who chooses the file name | Check first with | Write with |
//! |---|---|---|
//! | The user (`-o FILE`) | [`check_is_not_input`] | [`write_atomically`] or [`AtomicFile`] |
//! | dotcheck, from a user's name (`FILE-2.csv`) | [`DerivedFile::reserve_path`] | The same, then [`DerivedFile::record_in_journal`] |
//! | dotcheck (`--out DIR`) | [`OutputDirectory::check_names_are_free`] | [`OutputDirectory::write_file`] |

mod derived;
mod evidence;
mod file_record;
mod format_1;
mod journal;
pub(crate) mod names;
mod output_directory;
mod paths;
mod report_directory;
#[cfg(test)]
mod tests;
mod versioned_json;

pub(crate) use derived::DerivedFile;
pub(crate) use dotcheck_core::files::{
    AtomicFile, check_is_not_input, open_input, register_input, write_atomically,
};
pub(crate) use file_record::FileGroup;
pub(crate) use output_directory::{LockPolicy, OutputDirectory};
pub(crate) use paths::{append_number_to_stem, get_numbered_path, list_directory};
pub(crate) use report_directory::{ReportWriter, claim_report_directory};
pub(crate) use versioned_json::{FORMAT_VERSION, format_json, read_versioned_json};
