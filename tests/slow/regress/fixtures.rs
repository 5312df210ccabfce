//! Creates the lists, bench files and scripts that the regression tests share.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::common::TestDirectory;

/// Returns a working directory whose `list.toml` has two passing entries with built-in models.
/// `entry_keys` holds further TOML keys for both, such as `vectors = 2000`.
pub fn create_passing_list(entry_keys: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    let list = format!("[[entry]]\nunits = ['h100-fp16-fp32', 'a100-bf16-fp32']\n{entry_keys}");
    directory.write_file("list.toml", list);
    directory
}

/// Clears the values that differ between two runs of one list: the elapsed times, and the repeat
/// commands, which contain the output directory.
pub fn normalize_summary(mut summary: Value) -> Value {
    for entry in summary["entries"].as_array_mut().unwrap() {
        entry["seconds"] = Value::Null;
        for failure in entry["failures"].as_array_mut().unwrap() {
            failure["repeat"] = Value::Null;
        }
    }
    summary
}

/// Writes a correct C-model to `NAME.c`, and its bench file to `NAME.toml`.
pub fn write_cmodel_bench(directory: &TestDirectory, name: &str) {
    let source = include_str!("../../../examples/own_design/my_model.c");
    directory.write_file(&format!("{name}.c"), source);
    let bench =
        format!("unit = 'v100-fp16-fp32'\n[cmodel]\nsources = ['{name}.c']\nfunction = 'my_dot'");
    directory.write_file(&format!("{name}.toml"), bench);
}

/// Returns an `[[entry]]` table for the bench file `NAME.toml`. The entry consists of one job.
pub fn format_cmodel_entry(name: &str) -> String {
    format!(
        "[[entry]]\nname = '{name}'\nbench = '{name}.toml'\nvectors = 2000\nstatistics = false\n"
    )
}

/// Makes the alignment window of the C-model `NAME.c` one bit too narrow.
pub fn inject_cmodel_bug(directory: &TestDirectory, name: &str) {
    directory.replace_text(&format!("{name}.c"), "kKept = 23", "kKept = 22");
}

/// Writes an executable shell script, and returns its path.
pub fn write_script(directory: &TestDirectory, name: &str, body: &str) -> PathBuf {
    directory.write_file(name, format!("#!/bin/sh\n{body}\n"));
    let path = directory.get_path(name);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path
}
