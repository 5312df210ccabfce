//! Lists the files that a compilation read, and the paths at which a newly created file would
//! change the compilation's result.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::bytes::{find_prefix_before, find_suffixes_after, split_at_marker};
use super::flags::ExpandedFlags;
use crate::manifest::is_system_file;

/// The target of the make rule in the compiler's dependency file.
pub(super) const RULE_TARGET: &str = "object";
/// The options that include a header. The compiler searches for that header in the current
/// directory first.
const INCLUDE_OPTIONS: [&str; 4] = ["-include", "--include", "-imacros", "--imacros"];
/// The directives with which the assembler reads files that the compiler does not report.
const ASSEMBLER_DIRECTIVES: [&[u8]; 3] = [b".incbin", b".include \\\"", b".include \""];
/// The preprocessor operators whose result depends on whether a file exists.
const EXISTENCE_OPERATORS: [&[u8]; 3] = [b"__has_include", b"__has_include_next", b"__has_embed"];
/// The preprocessor directives that read a file. Longer names come before their prefixes.
const INCLUDE_DIRECTIVES: [&[u8]; 4] = [b"include_next", b"include", b"import", b"embed"];

/// Parses the prerequisites of the first make rule in `rule`. A newline does not end the rule,
/// because GCC does not escape one in a file name.
pub(super) fn parse_prerequisites(rule: &[u8]) -> Option<Vec<PathBuf>> {
    let (_, prerequisites) = split_at_marker(rule, format!("{RULE_TARGET}:").as_bytes())?;
    let mut remaining = prerequisites.trim_ascii_end();
    let mut names = vec![Vec::new()];
    loop {
        remaining = match remaining {
            [b' ', b'\\', b'\n', tail @ ..] | [b' ', tail @ ..] => {
                names.push(Vec::new());
                tail
            }
            [b'\\', byte @ (b' ' | b'\t' | b'#'), tail @ ..]
            | [b'$', byte @ b'$', tail @ ..]
            | [byte, tail @ ..] => {
                names
                    .last_mut()
                    .expect("`names` is never empty")
                    .push(*byte);
                tail
            }
            [] => break,
        };
    }
    names.retain(|name| !name.is_empty());
    Some(
        names
            .iter()
            .map(|name| OsStr::from_bytes(name).into())
            .collect(),
    )
}

/// Parses the include directories from the preprocessor's `-v` report. The result also has the
/// directories that the preprocessor ignored, since they may be created later.
fn parse_search_directories(report: &[u8], working_directory: &Path) -> Option<Vec<PathBuf>> {
    let resolve_name = |name: &[u8]| working_directory.join(OsStr::from_bytes(name));
    let (preamble, lists) = split_at_marker(report, b"#include \"...\" search starts here:")?;
    let (quote_list, lists) = split_at_marker(lists, b"\n#include <...> search starts here:")?;
    let angle_list = find_prefix_before(lists, b"\nEnd of search list.")?;
    let mut directories = Vec::new();
    for list in [quote_list, angle_list] {
        for suffix in find_suffixes_after(list, b"\n ") {
            let name = find_prefix_before(suffix, b"\n ").unwrap_or(suffix);
            directories.push(resolve_name(name));
        }
    }
    if !directories.iter().all(|directory| directory.is_dir()) {
        return None;
    }
    for suffix in find_suffixes_after(preamble, b" directory \"") {
        directories.push(resolve_name(find_prefix_before(suffix, b"\"\n")?));
    }
    Some(directories)
}

/// Parses the name in `"name"` or `<name>` at the start of `text`.
fn parse_header_name(text: &[u8]) -> Option<&Path> {
    let (&opening_delimiter, text) = text.trim_ascii_start().split_first()?;
    let closing_delimiter = match opening_delimiter {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    let length = text
        .iter()
        .position(|&byte| byte == closing_delimiter || byte == b'\n')?;
    Some(OsStr::from_bytes(&text[..length]).as_ref())
}

/// Yields the operand of each `#include` or `#embed` in `text`, up to the end of its line.
fn list_include_operands(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    find_suffixes_after(text, b"#").filter_map(|suffix| {
        let line = suffix
            .split(|&byte| byte == b'\n')
            .next()?
            .trim_ascii_start();
        let operand = INCLUDE_DIRECTIVES
            .iter()
            .find_map(|name| line.strip_prefix(*name))?;
        Some(operand.trim_ascii_start())
    })
}

/// Lists the paths that the text of `file` makes the preprocessor try, in addition to each of
/// `header_names` in each search directory. Returns `None` if they cannot be determined.
fn list_candidates_in_text(
    file: &Path,
    header_names: &[&Path],
    search_directories: &[PathBuf],
) -> Option<Vec<PathBuf>> {
    let text = fs::read(file).ok()?;
    let file_directory = file.parent()?;
    let is_user_file = !is_system_file(file);
    let mut candidates = Vec::new();
    for operator in EXISTENCE_OPERATORS {
        let suffixes = find_suffixes_after(&text, operator);
        for operand in suffixes.filter_map(|suffix| suffix.trim_ascii_start().strip_prefix(b"(")) {
            match parse_header_name(operand) {
                Some(name) => {
                    candidates.extend(
                        search_directories
                            .iter()
                            .map(|directory| directory.join(name)),
                    );
                    candidates.push(file_directory.join(name));
                }
                // The operand is a macro, so the name of the header is unknown.
                None if is_user_file => return None,
                None => {}
            }
        }
    }
    if !is_user_file {
        return Some(candidates);
    }
    if ASSEMBLER_DIRECTIVES
        .iter()
        .any(|directive| split_at_marker(&text, directive).is_some())
    {
        return None;
    }
    for operand in list_include_operands(&text) {
        let Some(name) = parse_header_name(operand) else {
            // A macro may expand to the name of any header that was read.
            candidates.extend(header_names.iter().map(|name| file_directory.join(name)));
            continue;
        };
        if operand.starts_with(b"\"") {
            candidates.push(file_directory.join(name));
        }
        // The dependency file omits a header that was already read under another name, so each
        // search directory is a candidate.
        for directory in search_directories
            .iter()
            .filter(|directory| !is_system_file(directory))
        {
            candidates.push(directory.join(name));
        }
    }
    Some(candidates)
}

/// Lists the files that a compilation in `working_directory` read, followed by the paths that it
/// may have tried. Returns `None` if those cannot be determined.
///
/// `prerequisites` come from its dependency file, and `report` is its standard error.
pub(super) fn list_inputs(
    prerequisites: &[PathBuf],
    report: &[u8],
    flags: &ExpandedFlags,
    working_directory: &Path,
) -> Option<Vec<PathBuf>> {
    let files: Vec<PathBuf> = prerequisites
        .iter()
        .map(|name| working_directory.join(name))
        .collect();
    let mut search_directories = parse_search_directories(report, working_directory)?;
    if INCLUDE_OPTIONS
        .iter()
        .any(|option| flags.has_option_starting_with(option))
    {
        search_directories.push(working_directory.into());
    }
    let mut header_names: Vec<&Path> = Vec::new();
    for file in &files {
        let directories = search_directories.iter();
        header_names.extend(directories.filter_map(|directory| file.strip_prefix(directory).ok()));
    }
    let mut inputs = files.clone();
    for directory in &search_directories {
        inputs.extend(header_names.iter().map(|name| directory.join(name)));
    }
    for file in &files {
        // This also returns `None` if a name in the dependency file was parsed incorrectly, since
        // no such file exists.
        inputs.extend(list_candidates_in_text(
            file,
            &header_names,
            &search_directories,
        )?);
    }
    // GCC reads a precompiled header instead of the header, and reports neither.
    let user_paths = inputs.iter().filter(|path| !is_system_file(path));
    let precompiled_headers: Vec<PathBuf> = user_paths
        .map(|path| path.with_added_extension("gch"))
        .collect();
    if precompiled_headers.iter().any(|path| path.is_dir()) {
        return None;
    }
    inputs.extend(precompiled_headers);
    Some(inputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prerequisite_names_preserve_special_bytes() {
        let rule = b"object: a\\ b.c \\\n c\\#$$.h d\xe3\x80\x80\xff.h new\nline.h back\\slash.h\n";
        let expected: [&[u8]; 5] = [
            b"a b.c",
            b"c#$.h",
            b"d\xe3\x80\x80\xff.h",
            b"new\nline.h",
            b"back\\slash.h",
        ];
        let expected = expected.map(|name| PathBuf::from(OsStr::from_bytes(name)));
        assert_eq!(parse_prerequisites(rule).unwrap(), expected);
    }
}
