//! Tests `regress --slurm` with a mock of `sbatch`, and with a real Slurm.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::fixtures::{
    create_passing_list, format_cmodel_entry, inject_cmodel_bug, normalize_summary,
    write_cmodel_bench, write_script,
};
use crate::common::{CommandOutput, TestDirectory};

/// A mock of `sbatch`. It logs its arguments, and runs each job immediately with an empty
/// environment, unless `NO_NODES` is set.
const MOCK_SBATCH: &str = r#"[ "$1" = --version ] && { echo slurm 22.05.8; exit; }
echo "$*" >> "$(dirname "$0")/sbatch.log"
count=1
for argument; do case $argument in --array=1-*) count=${argument#--array=1-};; esac; done
[ -n "$NO_NODES" ] || for index in $(seq "${count%\%*}"); do
  env -i SLURM_ARRAY_TASK_ID=$index /bin/sh "$argument" >&2
done
wc -l < "$(dirname "$0")/sbatch.log""#;

/// What the mock of `sbatch` does with a job.
#[derive(PartialEq)]
enum MockJobs {
    Run,
    StayQueued,
}

fn submit_to_mock(directory: &TestDirectory, options: &str, jobs: MockJobs) -> CommandOutput {
    let mut command =
        directory.build_command(&format!("regress list.toml --out out -j1 {options}"));
    command.env("SBATCH", write_script(directory, "sbatch", MOCK_SBATCH));
    command.env("NO_NODES", if jobs == MockJobs::Run { "" } else { "1" });
    CommandOutput::from(command.output().unwrap())
}

#[test]
fn submission_whose_jobs_never_ran_does_not_pass() {
    let directory = TestDirectory::new();
    write_cmodel_bench(&directory, "model");
    directory.write_file("list.toml", format_cmodel_entry("model"));
    submit_to_mock(&directory, "--slurm 3 --wait", MockJobs::Run).assert_exit_code(0);
    assert!(
        directory
            .read_file("out/slurm/shard.sh")
            .contains("\nexport DOTCHECK_CACHE=")
    );
    inject_cmodel_bug(&directory, "model");
    submit_to_mock(&directory, "--slurm 3 --wait", MockJobs::StayQueued)
        .assert_exit_code(2)
        .assert_output_contains("unfinished");
    assert!(!directory.get_path("out/shards/1/junit.xml").exists());
    directory
        .run_dotcheck("merge out/shards/1 out/shards/2 out/shards/3 --out merged")
        .assert_exit_code(2);

    // The third shard's stale directory must be ignored, and the passing run stays in `previous/`.
    submit_to_mock(&directory, "--slurm 2 --wait", MockJobs::Run).assert_exit_code(1);
    assert!(
        directory
            .read_file("out/previous/summary.json")
            .contains("\n  \"verdict\": \"pass\"")
    );
}

#[test]
fn merge_rejects_job_of_earlier_submission() {
    let directory = create_passing_list("vectors = 2000\nstatistics = false");
    submit_to_mock(&directory, "--slurm 1", MockJobs::StayQueued).assert_exit_code(0);
    let earlier_script = write_script(
        &directory,
        "earlier.sh",
        &directory.read_file("out/slurm/shard.sh"),
    );
    submit_to_mock(&directory, "--slurm 1", MockJobs::StayQueued).assert_exit_code(0);
    let mut job = Command::new(earlier_script);
    CommandOutput::from(job.env("SLURM_ARRAY_TASK_ID", "1").output().unwrap()).assert_exit_code(0);
    directory
        .run_dotcheck("merge out --out merged")
        .assert_exit_code(2)
        .assert_output_contains("a different Slurm submission");
}

#[test]
fn arrays_respect_default_size_limit_and_merge_job_is_not_an_array() {
    let directory = create_passing_list("vectors = 2000\nstatistics = false");
    submit_to_mock(
        &directory,
        "--slurm 2001 --throttle 8",
        MockJobs::StayQueued,
    )
    .assert_exit_code(0);
    let log = directory.read_file("sbatch.log");
    let extract_job_options = |line: &str| line.split_once(".log ").unwrap().1.to_string();
    assert_eq!(
        log.lines().map(extract_job_options).collect::<Vec<_>>(),
        [
            "--array=1-1000%8 shard.sh",
            "--array=1-1000%8 --dependency=afterany:1 shard-1000+.sh",
            "--array=1-1%8 --dependency=afterany:2 shard-2000+.sh",
            "--dependency=afterany:1:2:3 merge.sh",
        ]
    );
    for option in ["--array=1-4%2", "--arr=1", "-a1-4"] {
        submit_to_mock(
            &directory,
            &format!("--slurm 4 --sbatch={option}"),
            MockJobs::StayQueued,
        )
        .assert_exit_code(2)
        .assert_output_contains("--throttle");
    }
    submit_to_mock(&directory, "--slurm 3 --array-size 2 --wait", MockJobs::Run)
        .assert_exit_code(0)
        .assert_output_contains("4,000 vectors");
}

#[test]
#[ignore = "needs Slurm: run it under scripts/with-slurm.sh"]
fn slurm_runs_split_throttled_arrays_without_exported_environment() {
    let directory = TestDirectory::new();
    write_cmodel_bench(&directory, "model");
    directory.write_file(
        "list.toml",
        format_cmodel_entry("model").replace("2000", "5e4"),
    );
    let options = "--slurm 3 --array-size 2 --throttle 1 --sbatch=--export=NONE --wait";
    directory
        .run_dotcheck(&format!("regress list.toml {options} -j1 --out out"))
        .assert_exit_code(0)
        .assert_output_contains("50,000 vectors");
    assert!(
        directory
            .read_file("out/slurm/shard-2+1.log")
            .contains("shard 3/3")
    );
    assert!(directory.read_file("out/slurm/merge.log").contains("PASS"));
}

/// Kills the shard that writes to `shard_directory`. It is found through `/proc`, because a query
/// to Slurm could take longer than the shard runs.
fn kill_shard(shard_directory: &Path) {
    let out_argument = format!("--out={}\0", shard_directory.display());
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let command_line = std::fs::read_to_string(process.path().join("cmdline"));
        if command_line.is_ok_and(|command_line| command_line.contains(&out_argument)) {
            let process_id = process.file_name().to_str().unwrap().parse().unwrap();
            kill(Pid::from_raw(process_id), Signal::SIGKILL).ok();
        }
    }
}

/// Returns as soon as `path` exists, or after a timeout of 60 s.
fn wait_for_file(path: &Path) {
    for _ in 0..6000 {
        if path.exists() {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
#[ignore = "needs Slurm: run it under scripts/with-slurm.sh"]
fn slurm_resubmission_after_killed_shard_equals_unsharded_run() {
    let directory = create_passing_list("vectors = 4e6");
    let output_directory = "it's 100%j $HOME";
    let merge_log = format!("{output_directory}/slurm/merge.log");
    let submit_command = format!(
        "regress list.toml --slurm 2 --partition main --time 10 --sbatch=--nice=0 -j 1 --wait \
         --json --out \"{output_directory}\""
    );
    let mut command = directory.build_command(&submit_command);
    let submitter = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let shard_directory = directory.get_path(output_directory).join("shards/2");
    wait_for_file(&shard_directory.join("pieces/1.json"));
    kill_shard(&shard_directory);
    CommandOutput::from(submitter.wait_with_output().unwrap())
        .assert_exit_code(2)
        .assert_output_contains("shard 2/2 is unfinished");
    assert!(
        directory
            .read_file(&merge_log)
            .contains("shard 2/2 is unfinished")
    );
    assert!(
        !directory
            .get_path(output_directory)
            .join("summary.json")
            .exists()
    );

    let merged_summary = directory
        .run_dotcheck(&submit_command)
        .assert_exit_code(0)
        .parse_json();
    assert!(directory.read_file(&merge_log).contains("PASS"));
    let unsharded_summary = directory
        .run_dotcheck("regress list.toml --out unsharded --json")
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(
        normalize_summary(merged_summary),
        normalize_summary(unsharded_summary)
    );
}
