//! Reads the dynamic loader's lists of loaded libraries and search directories.

#![expect(unsafe_code, reason = "calls into harness/interpose.cpp")]

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

unsafe extern "C" {
    fn dotcheck_visit_libraries(
        visit_path: unsafe extern "C" fn(*mut c_void, *const c_char, bool),
        context: *mut c_void,
    );
}

#[derive(Default, PartialEq)]
pub(super) struct LinkMap {
    pub libraries: BTreeSet<PathBuf>,
    pub search_directories: BTreeSet<PathBuf>,
}

/// Converts a C string to a path without copying it.
///
/// # Safety
/// `text` must end with a zero byte, and must outlive the result.
pub(super) unsafe fn borrow_path<'a>(text: *const c_char) -> &'a Path {
    // SAFETY: the caller guarantees both conditions.
    OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).as_ref()
}

pub(super) fn read_link_map() -> LinkMap {
    unsafe extern "C" fn add_path(context: *mut c_void, path: *const c_char, is_directory: bool) {
        // SAFETY: `context` points to the link map below.
        let link_map = unsafe { &mut *context.cast::<LinkMap>() };
        // SAFETY: `path` is one of the loader's strings.
        let path = unsafe { borrow_path(path) };
        let paths = if is_directory {
            &mut link_map.search_directories
        } else {
            &mut link_map.libraries
        };
        paths.insert(path.into());
    }
    let mut link_map = LinkMap::default();
    // SAFETY: `add_path` expects this context, which outlives the call.
    unsafe { dotcheck_visit_libraries(add_path, (&raw mut link_map).cast()) };
    link_map
}
