//! Tests which Verilator `scripts/install-tool.sh` and the variable `VERILATOR` select. Every tool
//! here is a mock, and nothing is downloaded.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::{CommandOutput, TestDirectory, get_project_path};

/// A mock of `micromamba create`, which installs a Verilator into the prefix in its fifth argument.
/// Each call appends one newline to the file `installations`, so that a test can count the calls.
const MICROMAMBA_MOCK: &str = r#"mkdir -p "$5/bin"; echo >> installations
    printf '#!/bin/sh\necho Verilator 5.050\n' > "$5/bin/verilator"; chmod +x "$5/bin/verilator""#;

fn write_program(directory: &TestDirectory, name: &str, script: &str) {
    directory.write_file(name, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(directory.get_path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Creates mock programs for a machine that has Debian's old Verilator 5.006, and a `micromamba`
/// that runs `micromamba_script`.
fn create_mock_tools(micromamba_script: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    write_program(&directory, "bin/verilator", "echo Verilator 5.006");
    write_program(&directory, "bin/micromamba", micromamba_script);
    write_program(&directory, "bin/apt-get", "exit 1");
    write_program(&directory, "bin/c++", "");
    directory
}

fn install_verilator(directory: &TestDirectory, verilator_variable: &str) -> CommandOutput {
    let mut command = Command::new(get_project_path("scripts/install-tool.sh"));
    command
        .arg("verilator")
        .current_dir(directory.get_path(""))
        .env_clear();
    command.env(
        "PATH",
        format!("{}:/usr/bin:/bin", directory.get_path("bin").display()),
    );
    command
        .env("DOTCHECK_HOME", directory.get_path("home"))
        .env("VERILATOR", verilator_variable);
    command.output().unwrap().into()
}

#[test]
fn installer_upgrades_old_verilator_once() {
    let directory = create_mock_tools(MICROMAMBA_MOCK);
    for _ in 0..2 {
        install_verilator(&directory, "").assert_exit_code(0);
    }
    assert!(
        directory
            .read_file("home/tools/bin/verilator")
            .contains("5.050")
    );
    assert_eq!(directory.read_file("installations"), "\n");
}

#[test]
fn installer_falls_back_to_old_verilator() {
    install_verilator(&create_mock_tools("exit 1"), "")
        .assert_exit_code(0)
        .assert_output_contains("using Verilator 5.006");
}

#[test]
fn verilator_variable_disables_installation_and_search() {
    let directory = create_mock_tools(MICROMAMBA_MOCK);
    write_program(&directory, "old", "echo Verilator 4.228");
    install_verilator(&directory, "env verilator").assert_exit_code(0);
    install_verilator(&directory, "./old")
        .assert_exit_code(1)
        .assert_output_contains("VERILATOR=./old");
    assert!(!directory.get_path("installations").exists());

    let mut command = directory
        .build_command("run v100-fp16-fp32:frac_bits=22 --vectors 100 --models golden,rtl");
    let output = command.env("VERILATOR", "./old").output().unwrap();
    CommandOutput::from(output)
        .assert_exit_code(2)
        .assert_output_contains("VERILATOR names ./old, which is too old");
}
