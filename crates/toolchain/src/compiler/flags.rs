//! Finds the files that a compiler's command line names, and that no dependency report lists.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The options whose value is an input file. The value follows `=`, or is the next word.
const FILE_OPTIONS: [&str; 12] = [
    "-specs",
    "--specs",
    "--config",
    "-include-pch",
    "-fplugin",
    "-fpass-plugin",
    "-fprofile-instr-use",
    "-fauto-profile",
    "-ivfsoverlay",
    "--version-script",
    "--dynamic-list",
    "--retain-symbols-file",
];
/// The options with which a compilation reads files, or runs programs, that it does not report.
const UNREPORTED_INPUT_OPTIONS: [&str; 6] = [
    "-MMD",
    "-B",
    "-wrapper",
    "-fmodule",
    "-fprofile-use",
    "-fbranch-probabilities",
];
const SOURCE_EXTENSIONS: [&str; 10] = ["c", "C", "cc", "cpp", "cxx", "c++", "i", "ii", "s", "S"];
/// The prefixes of comma-separated options for the preprocessor, the assembler and the linker.
const FORWARDING_PREFIXES: [&[u8]; 3] = [b"-Wp,", b"-Wa,", b"-Wl,"];

/// A command line whose response files (`@FILE`) have been expanded.
#[derive(Default)]
pub(super) struct ExpandedFlags {
    words: Vec<Vec<u8>>,
    /// The response files at any depth, and the values of [`FILE_OPTIONS`].
    pub files: Vec<PathBuf>,
}

/// Splits a response file into words as GCC and the GNU linker do: at white space that is neither
/// quoted nor escaped by a backslash.
fn split_response_file(text: &[u8]) -> Vec<Vec<u8>> {
    let mut words = vec![Vec::new()];
    let mut open_quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        let word = words.last_mut().expect("`words` is never empty");
        match (byte, open_quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (_, Some(quote)) if byte == quote => open_quote = None,
            (b'"' | b'\'', None) => open_quote = Some(byte),
            (_, None) if byte.is_ascii_whitespace() => words.push(Vec::new()),
            _ => word.push(byte),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

impl ExpandedFlags {
    /// Expands the `arguments` of a command that runs in `working_directory`.
    pub fn from_arguments<'a>(
        arguments: impl Iterator<Item = &'a OsStr>,
        working_directory: &Path,
    ) -> Self {
        let mut flags = Self::default();
        for argument in arguments {
            flags.add_word(argument.as_bytes(), working_directory, working_directory);
        }
        let words = flags.words.iter().filter(|word| *word != b"-Xlinker");
        let mut parts = words.flat_map(|word| word.splitn(2, |&byte| byte == b'='));
        while let Some(part) = parts.next() {
            if FILE_OPTIONS.iter().any(|option| option.as_bytes() == part)
                && let Some(file_name) = parts.next()
            {
                flags
                    .files
                    .push(working_directory.join(OsStr::from_bytes(file_name)));
            }
        }
        flags
    }

    /// Adds `word`, or the words of the response file that it names.
    ///
    /// `parent_directory` is the directory of the response file that contains `word`. Some releases
    /// of clang search that directory for a nested response file, whereas GCC searches
    /// `working_directory`.
    fn add_word(&mut self, word: &[u8], working_directory: &Path, parent_directory: &Path) {
        if FORWARDING_PREFIXES
            .iter()
            .any(|prefix| word.starts_with(prefix))
        {
            for part in word.split(|&byte| byte == b',').skip(1) {
                self.add_word(part, working_directory, parent_directory);
            }
            return;
        }
        let Some(file_name) = word.strip_prefix(b"@") else {
            self.words.push(word.into());
            return;
        };
        for directory in [working_directory, parent_directory] {
            let path = directory.join(OsStr::from_bytes(file_name));
            if self.files.contains(&path) {
                continue;
            }
            self.files.push(path.clone());
            // A missing response file has no words, and the manifest records that it is absent.
            let text = fs::read(&path).unwrap_or_default();
            let file_directory = path.parent().unwrap_or(working_directory);
            for nested_word in split_response_file(&text) {
                self.add_word(&nested_word, working_directory, file_directory);
            }
        }
    }

    pub fn has_unreported_inputs(&self) -> bool {
        UNREPORTED_INPUT_OPTIONS
            .iter()
            .any(|option| self.has_option_starting_with(option))
    }

    /// Returns whether a link command also compiles, so that the linker sees only a temporary
    /// object file and cannot report the source.
    pub fn has_source_file(&self) -> bool {
        let is_source_file = |word: &Vec<u8>| {
            let extension = Path::new(OsStr::from_bytes(word))
                .extension()
                .and_then(OsStr::to_str);
            extension.is_some_and(|extension| SOURCE_EXTENSIONS.contains(&extension))
        };
        self.has_option_starting_with("-x") || self.words.iter().any(is_source_file)
    }

    pub fn has_option_starting_with(&self, prefix: &str) -> bool {
        self.words
            .iter()
            .any(|word| word.starts_with(prefix.as_bytes()))
    }
}
