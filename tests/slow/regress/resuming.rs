//! Tests that a regression resumes after a kill or a write error, and shares its build cache.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rand::{RngExt, SeedableRng};

use super::fixtures::{create_passing_list, normalize_summary};
use crate::common::{CommandOutput, TestDirectory};

/// The modification time of each job file.
type JobWriteTimes = BTreeMap<PathBuf, SystemTime>;

fn list_stored_jobs(directory: &TestDirectory) -> JobWriteTimes {
    let mut write_times = JobWriteTimes::new();
    for entry in std::fs::read_dir(directory.get_path("out/pieces"))
        .into_iter()
        .flatten()
    {
        let path = entry.unwrap().path();
        if path.extension().unwrap() == "json" {
            let write_time = path.metadata().unwrap().modified().unwrap();
            write_times.insert(path, write_time);
        }
    }
    write_times
}

#[track_caller]
fn assert_jobs_are_unchanged(directory: &TestDirectory, earlier_jobs: &JobWriteTimes) {
    let current_jobs = list_stored_jobs(directory);
    for (path, write_time) in earlier_jobs {
        assert_eq!(
            current_jobs.get(path),
            Some(write_time),
            "{}",
            path.display()
        );
    }
}

#[test]
fn sigkill_at_random_times_preserves_finished_jobs_and_leaves_no_pass() {
    let directory = create_passing_list("vectors = 2e6");
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut earlier_jobs = JobWriteTimes::new();
    for _ in 0..8 {
        let mut command = directory.build_command("regress list.toml --out out -j 1");
        let mut child = command
            .process_group(0)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while list_stored_jobs(&directory).len() == earlier_jobs.len() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(rng.random_range(0..20_000)));
        killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL).unwrap();
        child.wait().unwrap();

        assert_jobs_are_unchanged(&directory, &earlier_jobs);
        assert!(!directory.get_path("out/summary.json").exists());
        directory
            .run_dotcheck("merge out --out merged")
            .assert_exit_code(2)
            .assert_output_contains("unfinished");
        earlier_jobs = list_stored_jobs(&directory);
    }
    let run_regression = |output_directory: &str| {
        let command = format!("regress list.toml --out {output_directory} --json");
        normalize_summary(
            directory
                .run_dotcheck(&command)
                .assert_exit_code(0)
                .parse_json(),
        )
    };
    let resumed_summary = run_regression("out");
    assert_jobs_are_unchanged(&directory, &earlier_jobs);
    assert_eq!(resumed_summary, run_regression("fresh"));
}

/// A file size limit makes a write fail as a full disk does, and needs no root privileges.
#[test]
fn write_failure_is_an_error_and_next_run_resumes() {
    let directory = create_passing_list("vectors = 60000");
    let script = format!(
        "trap '' XFSZ; ulimit -f 6; exec '{}' regress list.toml --out out",
        env!("CARGO_BIN_EXE_dotcheck")
    );
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &script])
        .current_dir(directory.get_path(""));
    CommandOutput::from(shell.output().unwrap())
        .assert_exit_code(2)
        .assert_output_contains("File too large");
    assert!(directory.get_path("out/pieces/0.json").exists());
    assert!(!directory.get_path("out/summary.json").exists());

    let output = directory
        .run_dotcheck("regress list.toml --out out --json")
        .assert_exit_code(0);
    assert_eq!(output.parse_json()["vectors"], 120_000);
}

#[test]
fn concurrent_runs_with_empty_cache_build_once() {
    let directory = TestDirectory::new();
    let list = "[[entry]]\nunits = ['v100-fp16-fp32']\nsweep = { block = [1] }\nvectors = 30000";
    directory.write_file("list.toml", list);
    let spawn_regression = |output_directory| {
        let mut command = directory.build_command(&format!(
            "regress list.toml --json --out {output_directory}"
        ));
        command.env("DOTCHECK_CACHE", directory.get_path("cache"));
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let children = ["one", "two"].map(spawn_regression);
    let [first_output, second_output] = children
        .map(|child| CommandOutput::from(child.wait_with_output().unwrap()).assert_exit_code(0));
    assert_eq!(
        normalize_summary(first_output.parse_json()),
        normalize_summary(second_output.parse_json())
    );
    let combined_stderr = first_output.stderr + &second_output.stderr;
    assert_eq!(
        combined_stderr
            .matches("verilating v100-fp16-fp32:block=1")
            .count(),
        1
    );
}
