//! Parses as much of clang's command line as the compiler wrapper needs.

use std::path::Path;

use dotcheck_core::error::{Error, IoResultExt, Result, bail};

/// The options whose value is the next argument.
const OPTIONS_WITH_VALUE: &str = "-B -D -F -I -L -MF -MJ -MQ -MT -T -U -Xassembler -Xclang \
    -Xlinker -Xpreprocessor -arch -e -idirafter -imacros -include -include-pch -iprefix -iquote \
    -isysroot -isystem -iwithprefix -l -mllvm -target -u -z --config --param \
    --serialize-diagnostics --sysroot";
/// The flags with which clang generates no machine code.
const FLAGS_WITHOUT_CODE_GENERATION: &str = "-E -M -MM -### -fsyntax-only -emit-llvm --precompile";
/// The flags that allow the optimiser to change floating-point results.
const RELAXED_MATH_FLAGS: &str = "-Ofast -ffast-math -funsafe-math-optimizations \
    -fassociative-math -freciprocal-math -ffinite-math-only -fno-honor-nans -fno-honor-infinities \
    -fno-signed-zeros -fapprox-func -ffp-contract=fast -ffp-contract=fast-honor-pragmas \
    -ffp-model=fast -ffp-model=aggressive";
const CXX_EXTENSIONS: [&str; 7] = ["C", "cc", "cp", "cpp", "cxx", "c++", "ii"];

/// The wrapper's option with which the user allows flags such as `-ffast-math`. It is not passed to
/// clang.
pub const ALLOW_FAST_MATH_FLAG: &str = "--allow-fast-math";
/// The value of `-x` with which clang infers a file's language from its extension.
pub(crate) const INFERRED_LANGUAGE: &str = "none";

/// Returns whether the space-separated `list` contains `flag`.
fn is_listed(list: &str, flag: &str) -> bool {
    list.split_whitespace()
        .any(|listed_flag| listed_flag == flag)
}

pub(crate) fn has_cxx_extension(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| CXX_EXTENSIONS.contains(&extension))
}

#[derive(Debug, PartialEq)]
pub(crate) struct InputFile {
    pub path: String,
    /// The value of the last `-x` before the file.
    pub language: String,
}

impl InputFile {
    /// Returns whether the file is C or C++ source code.
    pub fn is_source(&self) -> bool {
        if self.language == INFERRED_LANGUAGE {
            self.has_suffix([".c", ".i"]) || has_cxx_extension(Path::new(&self.path))
        } else {
            ["c", "c++", "cpp-output", "c++-cpp-output"].contains(&self.language.as_str())
        }
    }

    fn is_header(&self) -> bool {
        if self.language == INFERRED_LANGUAGE {
            self.has_suffix([".h", ".hpp"])
        } else {
            self.language.ends_with("-header")
        }
    }

    fn has_suffix(&self, suffixes: [&str; 2]) -> bool {
        suffixes.iter().any(|suffix| self.path.ends_with(suffix))
    }

    /// Returns the arguments that pass this file, with its language, to clang.
    pub fn to_arguments(&self) -> [&str; 3] {
        ["-x", &self.language, &self.path]
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Argument {
    /// An option, or the value of an option.
    Flag(String),
    Input(InputFile),
}

#[derive(Debug, Default)]
pub(crate) struct CommandLine {
    /// The arguments other than `-o` and `-x`, in their order, which matters to the linker.
    pub arguments: Vec<Argument>,
    pub output_path: Option<String>,
    /// Whether the user accepts results that differ from those of an uninstrumented build.
    pub allows_fast_math: bool,
}

/// Replaces each argument `@FILE` by the arguments in that file.
fn expand_response_files(arguments: &[String]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let Some(path) = argument
            .strip_prefix('@')
            .filter(|path| Path::new(path).is_file())
        else {
            expanded.push(argument.clone());
            continue;
        };
        let contents = std::fs::read_to_string(path).with_path(path)?;
        let Some(file_arguments) = shlex::split(&contents) else {
            bail!("the response file {path} has a quote that is not closed");
        };
        expanded.extend(file_arguments);
    }
    Ok(expanded)
}

impl CommandLine {
    pub fn from_arguments(arguments: &[String]) -> Result<Self> {
        let mut command_line = Self::default();
        let mut language = INFERRED_LANGUAGE.to_owned();
        let mut remaining = expand_response_files(arguments)?.into_iter();
        while let Some(argument) = remaining.next() {
            // A value is either attached to its option, as in `-ofile`, or the next argument.
            let mut take_value = |attached_value: &str| {
                if !attached_value.is_empty() {
                    return Ok(attached_value.to_owned());
                }
                remaining
                    .next()
                    .ok_or_else(|| Error::Input(format!("{argument} needs a value")))
            };
            if argument == ALLOW_FAST_MATH_FLAG {
                command_line.allows_fast_math = true;
            } else if let Some(attached_value) = argument.strip_prefix("-o") {
                command_line.output_path = Some(take_value(attached_value)?);
            } else if let Some(attached_value) = argument.strip_prefix("-x") {
                language = take_value(attached_value)?;
            } else if is_listed(OPTIONS_WITH_VALUE, &argument) {
                let value = take_value("")?;
                command_line
                    .arguments
                    .extend([argument, value].map(Argument::Flag));
            } else if argument.starts_with('-') && argument != "-" {
                command_line.arguments.push(Argument::Flag(argument));
            } else {
                let input = InputFile {
                    path: argument,
                    language: language.clone(),
                };
                command_line.arguments.push(Argument::Input(input));
            }
        }
        Ok(command_line)
    }

    pub fn iter_flags(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Flag(flag) => Some(flag.as_str()),
            Argument::Input(_) => None,
        })
    }

    pub fn iter_inputs(&self) -> impl Iterator<Item = &InputFile> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Flag(_) => None,
            Argument::Input(input) => Some(input),
        })
    }

    pub fn has_flag(&self, expected: &str) -> bool {
        self.iter_flags().any(|flag| flag == expected)
    }

    pub fn is_link_command(&self) -> bool {
        !self.has_flag("-c") && !self.has_flag("-S")
    }

    /// Returns whether clang can run the command unchanged, because it has no code to instrument
    /// and links no program.
    pub fn is_pass_through(&self) -> bool {
        let has_source = self.iter_inputs().any(InputFile::is_source);
        self.iter_flags()
            .any(|flag| is_listed(FLAGS_WITHOUT_CODE_GENERATION, flag))
            || self.iter_inputs().all(InputFile::is_header)
            || (!has_source && !self.is_link_command())
    }

    pub fn is_optimized(&self) -> bool {
        let last_level = self
            .iter_flags()
            .filter(|flag| flag.starts_with("-O"))
            .last();
        last_level.is_some_and(|level| level != "-O0")
    }

    pub fn has_relaxed_math(&self) -> bool {
        self.iter_flags()
            .any(|flag| is_listed(RELAXED_MATH_FLAGS, flag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> Result<CommandLine> {
        CommandLine::from_arguments(&shlex::split(line).unwrap())
    }

    #[test]
    fn option_values_are_not_inputs() {
        let command_line =
            parse_line("-include x.c -MT y.c a.c -oout -x c++ b.txt -xnone c.o -O2 -O0").unwrap();
        let inputs: Vec<String> = command_line
            .iter_inputs()
            .map(|input| input.to_arguments().join(" "))
            .collect();
        assert_eq!(inputs, ["-x none a.c", "-x c++ b.txt", "-x none c.o"]);
        assert_eq!(command_line.output_path.as_deref(), Some("out"));
        assert!(command_line.is_link_command());
        assert!(!command_line.is_optimized());
        assert_eq!(
            parse_line("a.c -o").unwrap_err().to_string(),
            "-o needs a value"
        );
    }

    #[test]
    fn commands_that_compile_no_source_are_passed_through() {
        for line in ["--version", "-E a.c", "-c a.s", "all.hpp -o all.pch"] {
            assert!(parse_line(line).unwrap().is_pass_through(), "{line}");
        }
        for line in ["-c a.c", "a.o b.o", "-MD -c a.cpp"] {
            assert!(!parse_line(line).unwrap().is_pass_through(), "{line}");
        }
    }
}
