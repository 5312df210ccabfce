//! Lists the files that a link read, and the paths that it searched without success.
//!
//! Both come from the linker's `--verbose` report. The linker's `--dependency-file` option would
//! omit the failed searches and the members of thin archives.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::bytes::{find_prefix_before, find_suffixes_after, has_magic_number, split_at_marker};

/// The first letter is omitted, because the GNU linker writes `attempt`, and the gold linker writes
/// `Attempt`.
const ATTEMPT_MARKER: &[u8] = b"ttempt to open ";
const THIN_ARCHIVE_MAGIC: &[u8] = b"!<thin>\n";
const MEMBER_HEADER_BYTES: usize = 60;
/// The bytes of an archive member's header that contain its size, in decimal.
const MEMBER_SIZE_FIELD: Range<usize> = 48..58;

/// Lists the members of a thin archive, which stores only their names. They are in the name table
/// (`//`) that follows the symbol index.
fn list_thin_archive_members(archive: &Path) -> Option<Vec<PathBuf>> {
    let bytes = fs::read(archive).ok()?;
    let mut remaining = bytes.strip_prefix(THIN_ARCHIVE_MAGIC)?;
    let mut name_table = loop {
        let (header, body) = remaining.split_at_checked(MEMBER_HEADER_BYTES)?;
        let size: usize = str::from_utf8(&header[MEMBER_SIZE_FIELD])
            .ok()?
            .trim()
            .parse()
            .ok()?;
        if header.starts_with(b"// ") {
            break body.get(..size)?;
        }
        remaining = body.get(size.next_multiple_of(2)..)?;
    };
    let mut members = Vec::new();
    while let Some((name, remaining_names)) = split_at_marker(name_table, b"/\n") {
        members.push(archive.with_file_name(OsStr::from_bytes(name)));
        name_table = remaining_names;
    }
    Some(members)
}

/// Lists the paths that a link in `working_directory` read or searched for. Returns `None` if its
/// `report` does not show them, as with lld and mold.
pub(super) fn list_inputs(report: &[u8], working_directory: &Path) -> Option<Vec<PathBuf>> {
    let resolve_name = |name: &[u8]| working_directory.join(OsStr::from_bytes(name));
    let mut opened_files = Vec::new();
    let mut other_paths = Vec::new();
    for suffix in find_suffixes_after(report, ATTEMPT_MARKER) {
        let attempt = find_prefix_before(suffix, ATTEMPT_MARKER).unwrap_or(suffix);
        match find_prefix_before(attempt, b" succeeded\n") {
            Some(name) => opened_files.push(resolve_name(name)),
            None => other_paths.push(resolve_name(find_prefix_before(attempt, b" failed\n")?)),
        }
    }
    if opened_files.is_empty() {
        return None;
    }
    for suffix in find_suffixes_after(report, b"\nopened script file ") {
        let script = resolve_name(find_prefix_before(suffix, b"\n")?);
        if !script.is_file() {
            return None;
        }
        opened_files.push(script);
    }
    for suffix in find_suffixes_after(report, b"\ncannot find script file ") {
        other_paths.push(resolve_name(find_prefix_before(suffix, b"\n")?));
    }
    for archive in opened_files
        .iter()
        .filter(|path| has_magic_number(path, THIN_ARCHIVE_MAGIC))
    {
        other_paths.extend(list_thin_archive_members(archive)?);
    }
    Some([opened_files, other_paths].concat())
}
