//! The supervisor's handle on one worker process: it forks the worker, exchanges messages with it,
//! and detects its failure.

#![expect(unsafe_code, reason = "fork")]

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use dotcheck_core::error::{Error, Result};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};

use super::child::{JobHandler, run_child};
use super::failure::{WorkerFailure, WorkerFailureKind};
use super::message::{decode_message, read_message, write_message};
use super::progress::{ProgressSnapshot, SharedProgress};
use super::runtime_inputs::{RuntimeInputs, add_to_recording, is_recording};
use super::watchdog::Watchdog;

pub(super) struct WorkerProcess {
    /// The process ID, or `None` once the process has been reaped.
    pid: Option<Pid>,
    socket: UnixStream,
    progress: SharedProgress,
    last_snapshot: ProgressSnapshot,
    watchdog: Watchdog,
    /// Whether the worker sends, before each output, the files and environment variables that its
    /// models read.
    is_recording: bool,
}

/// The state of the oldest unfinished job that was sent to a worker.
pub(super) enum JobStatus {
    Running,
    /// The job returned this encoded output.
    Finished(Vec<u8>),
    Failed(WorkerFailure),
}

/// Blocks until a worker's socket is readable or the watchdog's poll interval has elapsed. Returns
/// for each worker whether its socket is readable.
pub(super) fn poll_workers<'a>(workers: impl Iterator<Item = &'a WorkerProcess>) -> Vec<bool> {
    let mut sockets: Vec<PollFd> = workers
        .map(|worker| PollFd::new(worker.socket.as_fd(), PollFlags::POLLIN))
        .collect();
    // An error means that a signal interrupted the call, which only shortens the wait.
    poll(&mut sockets, Watchdog::POLL_INTERVAL_MS).ok();
    sockets
        .iter()
        .map(|socket| socket.any() == Some(true))
        .collect()
}

fn create_start_error(error: impl Into<io::Error>) -> Error {
    Error::Tool(format!("cannot start a worker process: {}", error.into()))
}

impl WorkerProcess {
    /// Forks a worker that passes each job to `handle_job`.
    pub fn new(timeout: Duration, is_quiet: bool, handle_job: &mut JobHandler) -> Result<Self> {
        let (socket, child_socket) = UnixStream::pair().map_err(create_start_error)?;
        let progress = SharedProgress::new().map_err(create_start_error)?;
        // SAFETY: the child has only this thread, so it must take no lock that another thread might
        // have held. The child allocates and loads libraries, which the C library makes safe after
        // a fork. Jobs neither print through Rust's streams nor initialise lazy statics. The child
        // never returns.
        match unsafe { fork() }.map_err(create_start_error)? {
            ForkResult::Parent { child } => Ok(Self {
                pid: Some(child),
                socket,
                progress,
                last_snapshot: ProgressSnapshot::default(),
                watchdog: Watchdog::new(timeout),
                is_recording: is_recording(),
            }),
            ForkResult::Child => {
                progress.set_as_current();
                run_child(child_socket, is_quiet, handle_job)
            }
        }
    }

    /// Sends an encoded job. If the worker has died, [`WorkerProcess::check_job`] reports that.
    pub fn send_job(&mut self, job: &[u8]) {
        write_message(&mut self.socket, job).ok();
    }

    /// Returns the status of the oldest job. `is_readable` is the result of [`poll_workers`].
    ///
    /// A crash outside `WorkerProgress::run_tagged` is a defect of this program, and is returned as
    /// an error.
    pub fn check_job(&mut self, is_readable: bool) -> Result<JobStatus> {
        if is_readable && let Ok(output) = self.read_output() {
            self.watchdog.record_progress(true);
            return Ok(JobStatus::Finished(output));
        }
        let snapshot = self.progress.read_snapshot();
        self.watchdog
            .record_progress(snapshot != self.last_snapshot);
        self.last_snapshot = snapshot;

        // A readable socket without a complete message has been closed by the worker's death.
        if is_readable {
            let cause = self.kill_and_reap();
            return self.create_failure(WorkerFailureKind::Crashed, cause);
        }
        // Only code inside `WorkerProgress::run_tagged` can time out. This program's other stages
        // may take as long as they need.
        if snapshot.tag.is_some() && self.watchdog.has_expired() {
            self.kill_and_reap();
            let cause = self.watchdog.describe_timeout();
            return self.create_failure(WorkerFailureKind::TimedOut, cause);
        }
        Ok(JobStatus::Running)
    }

    fn read_output(&mut self) -> io::Result<Vec<u8>> {
        if self.is_recording {
            add_to_recording(&decode_message(&read_message(&mut self.socket)?));
        }
        read_message(&mut self.socket)
    }

    fn create_failure(&self, kind: WorkerFailureKind, cause: String) -> Result<JobStatus> {
        add_to_recording(&RuntimeInputs::create_incomplete());
        let ProgressSnapshot {
            tag,
            vector_index,
            cycle,
            ..
        } = self.last_snapshot;
        let Some(tag) = tag else {
            return Err(Error::Tool(format!(
                "a worker process ended outside any design: {cause}"
            )));
        };
        Ok(JobStatus::Failed(WorkerFailure {
            kind,
            cause,
            tag,
            vector_index,
            cycle,
        }))
    }

    /// Kills and reaps the process, and describes its exit status. A process that is already
    /// exiting keeps its original status.
    fn kill_and_reap(&mut self) -> String {
        let Some(pid) = self.pid.take() else {
            return String::new();
        };
        kill(pid, Signal::SIGKILL).ok();
        match waitpid(pid, Some(WaitPidFlag::empty())) {
            Ok(WaitStatus::Signaled(_, signal, _)) => {
                format!("the process was terminated by {signal}")
            }
            Ok(WaitStatus::Exited(_, status)) => format!("the process exited with status {status}"),
            _ => "the process ended with an unknown status".into(),
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.kill_and_reap();
    }
}
