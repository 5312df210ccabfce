//! Checks that the default stimulus detects the seeded bugs in tests/bugs.

use serde_json::Value;

use crate::common::artifacts::{parse_csv_rows, read_waveform_value};
use crate::common::{CommandOutput, TestDirectory, get_project_path};

const SEEDS: std::ops::RangeInclusive<u64> = 1..=5;
/// Every bug must be caught within this many vectors.
const MAX_VECTORS: u64 = 200_000;

/// Returns the names in `bug_e` after `None`.
fn list_bugs() -> Vec<String> {
    let package = std::fs::read_to_string(get_project_path("tests/bugs/bug_pkg.sv")).unwrap();
    let names = package
        .lines()
        .filter_map(|line| line.strip_prefix("    ")?.split([',', ' ']).next());
    names
        .filter(|name| name.starts_with(char::is_uppercase))
        .skip(1)
        .map(Into::into)
        .collect()
}

fn format_bench_arguments(design: &str, variant: &str) -> String {
    let path = get_project_path(&format!("tests/bugs/{design}.toml"));
    format!(
        "--bench {} --variant {variant}",
        shlex::try_quote(path.to_str().unwrap()).unwrap()
    )
}

fn get_design_name(bug: &str) -> &'static str {
    if bug.starts_with("Acc") {
        "e4m3_accumulator"
    } else {
        "fp16_dot"
    }
}

/// Runs a command on a design with one bug enabled.
fn run_with_bug(
    directory: &TestDirectory,
    design: &str,
    bug: &str,
    command: &str,
) -> CommandOutput {
    let arguments = format!(
        "{command} {} --jobs 1 --json",
        format_bench_arguments(design, "chosen")
    );
    directory
        .build_command(&arguments)
        .env("SEEDED_BUG", bug)
        .output()
        .unwrap()
        .into()
}

/// Returns the JSON output of the shortest of three runs that fails. A longer run starts with the
/// same vectors as a shorter one.
fn find_failing_run(directory: &TestDirectory, bug: &str, seed: u64) -> Option<Value> {
    [4096, 32_768, MAX_VECTORS].into_iter().find_map(|vectors| {
        let command = format!("run --stimulus mixed --vectors {vectors} --seed {seed}");
        let output = run_with_bug(directory, get_design_name(bug), bug, &command);
        // An unknown bug name stops the simulation, which would look like a detection.
        assert!(!output.stdout.contains("there is no bug"), "{bug}");
        (output.status != 0).then(|| output.assert_exit_code(1).parse_json())
    })
}

#[test]
fn every_bug_is_caught_on_every_seed() {
    let bugs = &list_bugs();
    assert_eq!(bugs.len(), 89, "docs/stimulus.md gives the count");
    let list_missed_bugs = |seed| {
        let directory = TestDirectory::new();
        let missed_bugs = bugs
            .iter()
            .filter(|bug| find_failing_run(&directory, bug, seed).is_none());
        missed_bugs.map(|bug| (bug, seed)).collect::<Vec<_>>()
    };
    let missed_bugs: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = SEEDS
            .map(|seed| scope.spawn(move || list_missed_bugs(seed)))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert!(
        missed_bugs.is_empty(),
        "missed, with their seeds: {missed_bugs:?}"
    );
}

/// Each bug is enabled only in the synthesized netlist, so the chunks that the gate engine also
/// runs on Verilator cannot detect it. Each bug needs its own synthesis, so only every 50th runs
/// unless `DOTCHECK_BUG_STRIDE` is set. The nightly workflow sets it to 1.
#[test]
#[ignore = "needs Yosys"]
fn gate_engine_catches_every_nth_bug() {
    // These bugs need a stall of 255 cycles or two consecutive vectors, which none of the gate
    // engine's parallel instances of the netlist receives. They are therefore enabled for Verilator
    // too.
    const VERILATOR_ONLY_BUGS: [&str; 2] = ["LongStallDropsResult", "RepeatedBGatesSignOfA"];
    let stride = std::env::var("DOTCHECK_BUG_STRIDE").map_or(50, |stride| stride.parse().unwrap());
    let directory = TestDirectory::new();
    let package = "package chosen_pkg; localparam bug_pkg::bug_e chosen =\n`ifdef SYNTHESIS\n\
        `include \"bug.svh\"\n`else\nbug_pkg::None\n`endif\n; endpackage\n";
    directory
        .copy_project_files("tests/bugs", ".")
        .write_file("chosen_pkg.sv", package);
    let is_missed = |bug: &String| {
        directory.write_file("bug.svh", format!("bug_pkg::{bug}\n"));
        let bench = format!("--bench {}.toml --variant chosen", get_design_name(bug));
        let arguments = format!("run {bench} --engine gates --stimulus mixed");
        if VERILATOR_ONLY_BUGS.contains(&bug.as_str()) {
            let tied_directory = TestDirectory::new();
            tied_directory
                .copy_project_files("tests/bugs", ".")
                .replace_text("fp16_dot.toml", "::None", &format!("::{bug}"));
            return tied_directory
                .run_dotcheck(&arguments.replace("chosen", "tied"))
                .status
                != 1;
        }
        let output = directory.run_dotcheck(&arguments);
        output.status == 0
            || !output
                .assert_exit_code(1)
                .stdout
                .contains("simulation-synthesis mismatch")
    };
    let selected_bugs: Vec<String> = list_bugs().into_iter().step_by(stride).collect();
    println!(
        "running {} of {} seeded bugs on the gate engine",
        selected_bugs.len(),
        list_bugs().len()
    );
    assert_eq!(
        selected_bugs
            .into_iter()
            .filter(is_missed)
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn designs_without_bug_pass_on_every_seed() {
    let directory = TestDirectory::new();
    for design in ["fp16_dot", "e4m3_accumulator"] {
        for seed in SEEDS {
            let command = format!("run --stimulus mixed --vectors {MAX_VECTORS} --seed {seed}");
            let outcome = run_with_bug(&directory, design, "None", &command)
                .assert_exit_code(0)
                .parse_json();
            assert_eq!(outcome["vectors"], MAX_VECTORS);
        }
    }
}

#[test]
fn replay_fails_with_bug_and_passes_without() {
    for bug in [
        "StickyMissesOneBit",
        "OppositeInfinitiesInLanes6And7",
        "LateModeInTininess",
        "ModeMovesInStall",
        "IdleNanLeaks",
        "ClockGateWakesLate",
        "LongStallDropsResult",
        "RepeatedBGatesSignOfA",
        "PushLostAtWrap",
        "PopLostWhenFull",
        "ResetIgnoredWhenFull",
        "BypassNotReset",
        "AccStallAddsTwice",
        "AccIdleClearCounts",
    ] {
        let directory = TestDirectory::new();
        let design = get_design_name(bug);
        find_failing_run(&directory, bug, 1).expect(bug);
        let run_replay =
            |bug| run_with_bug(&directory, design, bug, "replay sim_results/mismatches.csv");
        assert_eq!(
            [run_replay(bug).status, run_replay("None").status],
            [1, 0],
            "{bug}"
        );
    }
}

/// The variant `tied` selects the bug with a constant on `bug_i`. The design has structs, whose
/// scopes Verilator 5.006 writes with a non-standard type in a VCD.
#[test]
fn bug_selected_by_tie_fails_with_matching_waveform() {
    let directory = TestDirectory::new();
    directory
        .copy_project_files("tests/bugs", ".")
        .replace_text("e4m3_accumulator.toml", "::None", "::AccClearKeepsNan");
    directory
        .run_dotcheck("run --bench e4m3_accumulator.toml --variant tied --vectors 4096")
        .assert_exit_code(1)
        .assert_output_contains(".fst");
    let failing_rows = parse_csv_rows(&directory.read_file("sim_results/mismatches.csv"));
    let row = failing_rows.iter().find(|row| row["fails"] == "1").unwrap();
    let waveform = directory.get_path("sim_results").join(&row["waveform"]);
    let time_ns = row["time_ns"].parse().unwrap();
    assert_eq!(read_waveform_value(&waveform, "out_valid_o", time_ns), 1);
    assert_eq!(
        format!("{:#010x}", read_waveform_value(&waveform, "d_o", time_ns)),
        row["rtl"]
    );
    assert_ne!(row["rtl"], row["d"]);
}

#[test]
fn designs_pass_verilator_lint() {
    let verilator = std::env::var_os("VERILATOR").unwrap_or("verilator".into());
    for top in ["fp16_dot", "e4m3_accumulator"] {
        let mut lint = std::process::Command::new(&verilator);
        lint.args([
            "--lint-only",
            "-Wall",
            "bug_pkg.sv",
            "sum_pkg.sv",
            &format!("{top}.sv"),
        ]);
        CommandOutput::from(
            lint.current_dir(get_project_path("tests/bugs"))
                .output()
                .unwrap(),
        )
        .assert_exit_code(0);
    }
}
