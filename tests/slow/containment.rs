//! Checks that a run reports a verdict and writes its files when a model crashes, hangs or stops
//! the simulation, and when the user interrupts it.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;

use crate::common::{CommandOutput, TestDirectory};

/// The code that adds faults to the example RTL. The faults are triggered by an infinity in lane 2
/// of `a`. The environment variable `FAULT_ID` selects one at run time.
const RTL_FAULTS: &str = r#"
  import "DPI-C" function int get_fault_id();
  import "DPI-C" function void loop_forever();
  wire triggered = rst_n && in_valid && op_a[47:32] == 16'h7c00;
  wire oscillator = triggered && get_fault_id() == 5 && !oscillator;
  always @(posedge clk) if (triggered || oscillator) begin
    $display("output of the RTL");
    if (get_fault_id() == 1) $finish;
    if (get_fault_id() == 2) $fatal(1, "fatal error in lane 2");
    if (get_fault_id() == 3) NoInfinity: assert (0) else $error("unexpected infinity");
    if (get_fault_id() == 4) loop_forever();
  end
endmodule"#;
const CMODEL_FAULTS: &str = r#"
  if (a[2] == 0x7c00) {
    puts("output of the C-model");
    if (get_fault_id() == 6) *(volatile int*)0 = 0;
    if (get_fault_id() == 7) exit(0);
    if (get_fault_id() == 8) loop_forever();
    if (get_fault_id() == 9) return 0;
  }
  float result;"#;
const DPI_SOURCE: &str = r#"#include <stdlib.h>
int get_fault_id(void) { static int id; return id ? id : (id = atoi(getenv("FAULT_ID"))); }
void loop_forever(void) { for (volatile int is_running = 1; is_running;); }"#;

const WRONG_RESULT_FAULT: u8 = 9;
const NO_FAULT: u8 = 99;

fn create_faulty_design() -> TestDirectory {
    let directory = TestDirectory::new();
    let includes = "#include <math.h>\n#include <stdio.h>\n#include \"dpi.c\"";
    directory
        .copy_project_files("examples/own_design", ".")
        .write_file("dpi.c", DPI_SOURCE)
        .replace_text("my_dot.sv", "endmodule", RTL_FAULTS)
        .replace_text("my_model.c", "float result;", CMODEL_FAULTS)
        .replace_text("my_model.c", "#include <math.h>", includes)
        .replace_text(
            "dotcheck.toml",
            "[rtl.ports]",
            "dpi = { sources = ['dpi.c'] }\n[rtl.ports]",
        );
    directory
}

fn build_command_with_fault(directory: &TestDirectory, fault_id: u8, arguments: &str) -> Command {
    let mut command = directory.build_command(&format!("{arguments} --bench dotcheck.toml"));
    command.env("FAULT_ID", fault_id.to_string());
    command
}

fn run_with_fault(directory: &TestDirectory, fault_id: u8, arguments: &str) -> CommandOutput {
    let arguments = format!("{arguments} --timeout 1");
    build_command_with_fault(directory, fault_id, &arguments)
        .output()
        .unwrap()
        .into()
}

#[test]
fn run_reports_each_crash_and_hang_with_cause_vector_and_files() {
    let directory = create_faulty_design();
    // The text that the models print must not corrupt the JSON on standard output.
    run_with_fault(&directory, NO_FAULT, "run --vectors 20000 --json")
        .assert_exit_code(0)
        .assert_output_contains("output of the RTL")
        .assert_output_contains("output of the C-model")
        .parse_json();
    for (fault_id, model, kind, cause) in [
        (1, "rtl", "stopped", "$finish"),
        (2, "rtl", "stopped", "fatal error in lane 2"),
        (3, "rtl", "stopped", "unexpected infinity"),
        (4, "rtl", "hung", "no progress"),
        (5, "rtl", "stopped", "combinational loop"),
        (6, "cmodel", "crashed", "SIGSEGV"),
        (7, "cmodel", "crashed", "exited with status 0"),
        (8, "cmodel", "hung", "no progress"),
    ] {
        let summary = run_with_fault(&directory, fault_id, "run --json")
            .assert_exit_code(1)
            .parse_json();
        let fault = &summary["targets"][0]["failures"][0]["examples"][0]["fault"];
        assert_eq!(summary["verdict"], "fail");
        assert_eq!(fault["model"], model, "{fault}");
        assert_eq!(fault["kind"], kind, "{fault}");
        assert!(fault["cause"].as_str().unwrap().contains(cause), "{fault}");
        let stored_summary: Value = directory
            .read_file("sim_results/summary.json")
            .parse()
            .unwrap();
        assert_eq!(stored_summary, summary);

        let vector_file = directory.read_file("sim_results/mismatches.csv");
        let lane_2_column: Vec<_> = vector_file
            .lines()
            .map(|row| row.split(',').nth(2))
            .collect();
        assert_eq!(lane_2_column, [Some("a2"), Some("0x7c00")], "{vector_file}");
        let has_waveform = directory
            .get_path("sim_results/mismatches.case1.fst")
            .exists();
        assert_eq!(has_waveform, model == "rtl", "{cause}");
        run_with_fault(&directory, fault_id, "replay sim_results/mismatches.csv")
            .assert_exit_code(1)
            .assert_output_contains(cause);
    }
}

/// Waits until the run has written rows. They go to a temporary file with the extension `part`,
/// which is renamed when the run ends.
fn wait_until_rows_are_written(directory: &TestDirectory) {
    let has_rows = |entry: std::fs::DirEntry| {
        entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "part")
            && entry.metadata().is_ok_and(|metadata| metadata.len() > 0)
    };
    let deadline = Instant::now() + Duration::from_secs(120);
    while !std::fs::read_dir(directory.get_path(""))
        .unwrap()
        .flatten()
        .any(has_rows)
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn interrupted_run_reports_its_verdict_and_completes_its_files() {
    let directory = create_faulty_design();
    for (fault_id, expected_exit_code) in [(WRONG_RESULT_FAULT, 1), (NO_FAULT, 3)] {
        let arguments = format!("run --vectors 1e12 --csv {fault_id}.csv --json -j 1");
        let child = build_command_with_fault(&directory, fault_id, &arguments)
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until_rows_are_written(&directory);
        // Like Ctrl-C, this signals the workers too.
        killpg(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
        let output = CommandOutput::from(child.wait_with_output().unwrap());
        let summary = output.assert_exit_code(expected_exit_code).parse_json();

        let has_fault = fault_id != NO_FAULT;
        assert_eq!(summary["interrupted"], true);
        assert_eq!(summary["mismatches"] != 0, has_fault);
        assert_eq!(
            directory.get_path("sim_results/mismatches.csv").exists(),
            has_fault
        );
        let row_count = directory
            .read_file(&format!("{fault_id}.csv"))
            .lines()
            .count()
            - 1;
        assert_eq!(summary["vectors"], row_count);
    }
}
