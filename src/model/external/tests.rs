//! Tests external models with small shell commands.

use std::time::Duration;

use dotcheck_core::batch::{Batch, Layout, Vector};
use dotcheck_core::error::Result;
use dotcheck_core::unit::Unit;

use super::ExternalModel;

const LONG_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs `command` on a batch in which `c` is the index of the row, counted from 0.
fn run_model(command: &str, row_count: u64, timeout: Duration) -> Result<Vec<u64>> {
    let unit: Unit = "v100-fp16-fp16:lanes=1".parse().unwrap();
    let mut batch = Batch::new(Layout::from_unit(&unit));
    for c in 0..row_count {
        batch.push(&Vector {
            c,
            ..Vector::default()
        });
    }
    ExternalModel {
        command: command.into(),
        timeout,
    }
    .evaluate_batch(&unit, &batch)
}

#[test]
fn batch_larger_than_pipe_buffer_does_not_deadlock() {
    let results = run_model("tail -n +2 | cut -d, -f3", 60_000, LONG_TIMEOUT).unwrap();
    assert!(results.into_iter().eq(0..60_000));
}

#[test]
fn parser_accepts_header_blank_lines_and_all_line_endings() {
    let results = run_model(r"printf 'd\r\n 0X3C00 \r\n\nd\r7'", 3, LONG_TIMEOUT).unwrap();
    assert_eq!(results, [0x3c00, 0xd, 7]);
}

#[test]
fn errors_name_the_row() {
    for (command, expected_message) in [
        (
            "echo 1; exit 7",
            "failed at row 2 of 3 (exit status: 7)\nrow 2 was: 0x0000,0x0000,0x0001",
        ),
        ("seq 3; exit 1", "failed after row 3, the last"),
        ("seq 2", "ended at row 3 of 3: it printed too few rows"),
        (
            r"printf 'd\nd\n1\n'",
            "its first line `d` was read as a header",
        ),
        (
            "yes 0",
            "printed `0` after row 3, the last: it printed too many rows",
        ),
        (
            "echo 1; echo 1.5",
            "printed `1.5` at row 2 of 3: the line is not one encoding",
        ),
        ("echo 0x10000", "at row 1 of 3: the value does not fit fp16"),
        (
            "yes 0 | tr -d '\n'",
            "at row 1 of 3: the line is not one encoding",
        ),
    ] {
        let message = run_model(command, 3, LONG_TIMEOUT).unwrap_err().to_string();
        assert!(message.contains(expected_message), "{message}");
    }
}

#[test]
fn timeout_kills_entire_process_group() {
    let directory = tempfile::tempdir().unwrap();
    let fifo = directory.path().join("fifo");
    nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let command = format!("exec 3>'{}'; echo 1; sleep 600 & sleep 600", fifo.display());
    // The reader reaches the end of the FIFO only after both `sleep` processes have died.
    let reader = std::thread::spawn(move || std::fs::read(fifo).unwrap());
    let message = run_model(&command, 3, Duration::from_millis(500))
        .unwrap_err()
        .to_string();
    assert!(message.contains("hung at row 2 of 3"), "{message}");
    assert!(reader.join().unwrap().is_empty());
}
