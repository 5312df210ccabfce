//! Runs a shell command in its own process group, and exchanges data with it under a watchdog.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::result_parser::ResultParser;
use crate::worker::Watchdog;

const READ_BUFFER_BYTES: usize = 1 << 16;
/// A shell script that waits for the end of its standard input, and then kills its process group.
const GUARD_SCRIPT: &str = "read -r _; kill -s KILL 0";

pub(super) struct ProcessGroup {
    /// The leader of the group, which runs [`GUARD_SCRIPT`]. Its standard input closes when this
    /// process dies, so the group is killed even if this process has no chance to clean up.
    guard: Child,
    command: Child,
}

/// The non-blocking pipes of a command. Each is `None` once it is closed.
struct Pipes<'a> {
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    unwritten_input: &'a [u8],
    read_buffer: Vec<u8>,
}

/// Starts `script` in the process group `group_id`, or in a new group if that is 0.
fn spawn_shell(script: &str, group_id: u32, stdout: Stdio) -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).process_group(group_id as i32);
    shell.stdin(Stdio::piped()).stdout(stdout).spawn()
}

fn describe_io_error(error: io::Error) -> String {
    format!("failed with an input or output error: {error}")
}

impl<'a> Pipes<'a> {
    fn new(command: &mut Child, input: &'a [u8]) -> io::Result<Self> {
        let stdin = command.stdin.take();
        let stdout = command.stdout.take();
        let descriptors: [Option<BorrowedFd>; 2] = [
            stdin.as_ref().map(AsFd::as_fd),
            stdout.as_ref().map(AsFd::as_fd),
        ];
        for descriptor in descriptors.into_iter().flatten() {
            fcntl(descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        Ok(Self {
            stdin,
            stdout,
            unwritten_input: input,
            read_buffer: vec![0; READ_BUFFER_BYTES],
        })
    }

    fn wait_until_ready(&self) {
        let writable = self
            .stdin
            .iter()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let readable = self
            .stdout
            .iter()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        // A command that has closed its output is about to exit, so the wait is only 1 ms.
        let timeout_ms = if self.stdout.is_some() {
            Watchdog::POLL_INTERVAL_MS
        } else {
            1
        };
        // An error means that a signal interrupted the call, which only shortens the wait.
        poll(
            &mut writable.chain(readable).collect::<Vec<_>>(),
            timeout_ms,
        )
        .ok();
    }

    /// Writes as much input as the pipe accepts. Returns whether any input was consumed.
    fn write_input(&mut self) -> bool {
        let Some(stdin) = &mut self.stdin else {
            return false;
        };
        match stdin.write(self.unwritten_input) {
            Ok(count) if count < self.unwritten_input.len() => {
                self.unwritten_input = &self.unwritten_input[count..];
                count > 0
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => false,
            // A write error is not a failure. A command may stop reading if its output is complete.
            _ => {
                self.stdin = None;
                true
            }
        }
    }

    /// Returns the output that is available, which may be none.
    fn read_output(&mut self) -> io::Result<&[u8]> {
        let Some(stdout) = &mut self.stdout else {
            return Ok(&[]);
        };
        match stdout.read(&mut self.read_buffer) {
            Ok(0) => self.stdout = None,
            Ok(count) => return Ok(&self.read_buffer[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(&[])
    }
}

impl ProcessGroup {
    /// Starts the shell command `script`.
    pub fn new(script: &str) -> io::Result<Self> {
        let mut guard = spawn_shell(GUARD_SCRIPT, 0, Stdio::null())?;
        match spawn_shell(script, guard.id(), Stdio::piped()) {
            Ok(command) => Ok(Self { guard, command }),
            Err(error) => guard.wait().and(Err(error)),
        }
    }

    /// Sends `input` to the command and passes its output to `parser`, until the command exits.
    /// Writes and reads alternate, so that neither process blocks for ever on a full pipe.
    pub fn exchange_data(
        &mut self,
        input: &[u8],
        parser: &mut ResultParser,
        timeout: Duration,
    ) -> Result<(), String> {
        let mut pipes = Pipes::new(&mut self.command, input).map_err(describe_io_error)?;
        let mut watchdog = Watchdog::new(timeout);
        let exit_status = loop {
            pipes.wait_until_ready();
            // The status is read before the output, so that no output of an exited command is lost.
            let exit_status = self.command.try_wait().map_err(describe_io_error)?;
            let has_consumed_input = pipes.write_input();
            let output = pipes.read_output().map_err(describe_io_error)?;
            if let Some(exit_status) = exit_status
                && output.is_empty()
            {
                break exit_status;
            }
            let previous_result_count = parser.results.len();
            parser.parse_bytes(output)?;
            watchdog.record_progress(
                has_consumed_input || parser.results.len() > previous_result_count,
            );
            if watchdog.has_expired() {
                let position = parser.describe_position();
                return Err(format!("hung {position}: {}", watchdog.describe_timeout()));
            }
        };
        if !exit_status.success() {
            return Err(format!(
                "failed {} ({exit_status})",
                parser.describe_position()
            ));
        }
        parser.finish_output()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // The guard has not been reaped, so its ID cannot have been reused by another group.
        killpg(Pid::from_raw(self.guard.id() as i32), Signal::SIGKILL).ok();
        for child in [&mut self.command, &mut self.guard] {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
