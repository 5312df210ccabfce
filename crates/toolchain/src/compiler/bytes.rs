//! Searches in byte strings. The output of tools contains paths, which need not be UTF-8.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Returns whether the file at `path` starts with the bytes `magic`.
pub(super) fn has_magic_number(path: &Path, magic: &[u8]) -> bool {
    let mut prefix = vec![0; magic.len()];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut prefix))
        .is_ok()
        && prefix == magic
}

/// Returns the bytes before and after the first `marker`, as [`str::split_once`] does for text.
pub(super) fn split_at_marker<'a>(bytes: &'a [u8], marker: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let index = (0..bytes.len())
        .find(|&index| bytes[index] == marker[0] && bytes[index..].starts_with(marker))?;
    Some((&bytes[..index], &bytes[index + marker.len()..]))
}

/// Returns the bytes before the first `marker`, or `None` if there is no marker.
pub(super) fn find_prefix_before<'a>(bytes: &'a [u8], marker: &[u8]) -> Option<&'a [u8]> {
    split_at_marker(bytes, marker).map(|(prefix, _)| prefix)
}

/// Yields, for each occurrence of `marker`, everything from after it to the end of `bytes`.
pub(super) fn find_suffixes_after<'a>(
    bytes: &'a [u8],
    marker: &'a [u8],
) -> impl Iterator<Item = &'a [u8]> {
    let find_next_suffix =
        move |remaining: &&'a [u8]| split_at_marker(remaining, marker).map(|(_, suffix)| suffix);
    std::iter::successors(find_next_suffix(&bytes), find_next_suffix)
}
