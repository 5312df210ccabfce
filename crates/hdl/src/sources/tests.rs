//! Tests the expansion of file lists, and the search for source files.

use std::fs;
use std::path::PathBuf;

use dotcheck_core::error::Result;
use proptest::prelude::*;

use super::parser::expand_sources;
use super::{ExpandedSources, OptionEffect, file_list};
use crate::design::Sources;

/// Creates a temporary directory with `files`, each of which is a name and its contents.
fn create_directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    directory
}

/// Expands `arguments` as `verilator_args` in `directory`, with `IP=vendor` in the environment.
fn expand_arguments(directory: &tempfile::TempDir, arguments: &str) -> Result<ExpandedSources> {
    let sources = Sources {
        base_directory: directory.path().into(),
        verilator_args: arguments.split_whitespace().map(String::from).collect(),
        ..Sources::default()
    };
    let get_variable = |name: &str| (name == "IP").then(|| "vendor".to_string());
    expand_sources(&sources, &get_variable)
}

#[test]
fn nested_lists_give_files_directories_macros_and_options() {
    let outer = "# comment\n-sv --top-module x /* a\nb */ a.sv // c.sv\n-F ${IP}/inner.f -f vendor/flat.f\n";
    let inner =
        "+incdir+one+two -y lib +libext+.vl b.sv w.vlt +define+A=8'h1+B -DA=2 -UC --no-assert";
    let files = [
        ("outer.f", outer),
        ("vendor/inner.f", inner),
        (
            "vendor/flat.f",
            "./a.sv -v $(IP)/cells.v --unroll-count 99 -FI x.h",
        ),
        ("a.sv", ""),
        ("vendor/b.sv", ""),
        ("vendor/w.vlt", ""),
        ("vendor/cells.v", ""),
    ];
    let expanded = expand_arguments(&create_directory(&files), "-f outer.f").unwrap();
    assert_eq!(expanded.files, ["a.sv", "vendor/b.sv"].map(PathBuf::from));
    assert_eq!(expanded.library_files, [PathBuf::from("vendor/cells.v")]);
    assert_eq!(expanded.control_files, [PathBuf::from("vendor/w.vlt")]);
    assert_eq!(
        expanded.search_directories,
        ["vendor/one", "vendor/two", "vendor/lib"].map(PathBuf::from)
    );
    assert_eq!(expanded.extensions, ["", ".v", ".sv", ".vl"]);
    let macros = [("A", Some("2")), ("B", Some("")), ("C", None)];
    assert_eq!(
        expanded.macros,
        macros
            .map(|(name, text)| (name.into(), text.map(String::from)))
            .into()
    );
    let get_options = |effect| expanded.get_options(effect).collect::<Vec<_>>();
    assert_eq!(
        get_options(OptionEffect::Neutral),
        ["-sv", "--unroll-count 99"]
    );
    assert_eq!(get_options(OptionEffect::Overridden), ["--top-module x"]);
    assert_eq!(get_options(OptionEffect::Waiver), ["--no-assert"]);
    assert_eq!(get_options(OptionEffect::Unknown), ["-FI x.h"]);
}

#[test]
fn invalid_list_is_rejected_with_its_cause() {
    for (list, expected_message) in [
        ("-f list.f", "include themselves"),
        ("-y ${UNSET}/lib", "UNSET, which is not set"),
        ("absent.sv", "there is no source file"),
        ("-GWIDTH=3", "use `parameters`"),
        ("/* open", "not closed"),
        ("\"open", "not closed"),
        ("-y", "needs a path"),
    ] {
        let directory = create_directory(&[("list.f", list)]);
        let message = expand_arguments(&directory, "-f list.f")
            .unwrap_err()
            .to_string();
        assert!(message.contains(expected_message), "{list}: {message}");
    }
}

#[test]
fn search_directory_does_not_shadow_named_source() {
    let files = [("top.sv", ""), ("old/top.sv", ""), ("old/only_here.sv", "")];
    let directory = create_directory(&files);
    let expanded = expand_arguments(&directory, "-Iold top.sv only_here.sv");
    let expected_files = ["top.sv", "old/only_here.sv"].map(|name| directory.path().join(name));
    assert_eq!(expanded.unwrap().files, expected_files);
}

#[test]
fn shadowing_paths_are_those_searched_earlier() {
    let directory = create_directory(&[]);
    let expanded = expand_arguments(&directory, "-Ifirst -y second -y third");
    let get_path = |name: &str| directory.path().join(name);
    let inputs = expanded
        .unwrap()
        .add_shadowing_paths(vec![get_path("second/adder.sv")]);
    for name in [
        "second/adder.sv",
        "first/adder.sv",
        "first/adder.v",
        "second/adder.v",
    ] {
        assert!(inputs.contains(&get_path(name)), "{name}");
    }
    assert!(!inputs.contains(&get_path("third/adder.sv")));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(256))]

    #[test]
    fn escaped_arguments_round_trip(arguments in prop::collection::vec("[ -~é\u{3000}]{1,8}", 0..6)) {
        let escape_argument = |argument: &String| -> String {
            argument.chars().map(|character| format!("\\{character}")).collect()
        };
        let escaped: Vec<String> = arguments.iter().map(escape_argument).collect();
        let text = escaped.join(" /* comment */\n");
        prop_assert_eq!(file_list::split_arguments(&text).unwrap(), arguments);
    }
}
