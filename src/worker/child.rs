//! The code that runs in a worker process: its initialisation after `fork`, and its job loop.

#![expect(
    unsafe_code,
    reason = "signals, file descriptors and exit in the forked child"
)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::message::{encode_message, read_message, write_message};
use super::runtime_inputs::{is_recording, start_recorder, take_recorded_inputs};

/// The exit status of a worker after a panic, as for any Rust program.
const PANIC_EXIT_STATUS: i32 = 101;

/// Computes the encoded output of an encoded job.
pub(super) type JobHandler<'a> = dyn FnMut(&[u8]) -> Vec<u8> + 'a;

/// Serves jobs until the supervisor closes `socket`, and then exits the process.
pub(super) fn run_child(socket: UnixStream, is_quiet: bool, handle_job: &mut JobHandler) -> ! {
    let result = catch_unwind(AssertUnwindSafe(|| {
        serve_jobs(socket, is_quiet, handle_job)
    }));
    let exit_status = if result.is_ok() { 0 } else { PANIC_EXIT_STATUS };
    // SAFETY: `_exit` skips the exit handlers that the parent registered.
    unsafe { libc::_exit(exit_status) }
}

fn serve_jobs(
    mut socket: UnixStream,
    is_quiet: bool,
    handle_job: &mut JobHandler,
) -> io::Result<()> {
    initialize_child(socket.as_raw_fd(), is_quiet)?;
    let is_recording = is_recording();
    if is_recording {
        start_recorder();
    }
    loop {
        let output = handle_job(&read_message(&mut socket)?);
        // A worker is ended by SIGKILL, so C streams must be flushed here and not at exit.
        // SAFETY: a null pointer selects every stream.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        if is_recording {
            write_message(&mut socket, &encode_message(&take_recorded_inputs()))?;
        }
        write_message(&mut socket, &output)?;
    }
}

/// Replaces the signal handlers, streams and file descriptors that a new worker inherited.
fn initialize_child(socket: RawFd, is_quiet: bool) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    // A worker ignores these signals, because the supervisor decides how an interrupted run ends.
    for ignored_signal in [Signal::SIGINT, Signal::SIGTERM] {
        // SAFETY: no handler function is installed.
        unsafe { signal(ignored_signal, SigHandler::SigIgn) }?;
    }
    redirect_standard_streams(is_quiet)?;
    close_inherited_descriptors(socket)
}

fn redirect_standard_streams(is_quiet: bool) -> io::Result<()> {
    let null_device = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null_device)?;
    if is_quiet {
        dup2_stderr(&null_device)?;
    }
    // Standard output is reserved for the reports, so a model's output goes to standard error.
    dup2_stdout(io::stderr())?;
    Ok(())
}

/// Closes all descriptors except the standard streams and `socket`. If the worker kept the write
/// end of a pipe that another thread of the parent created, the reader of that pipe would never see
/// end-of-file.
fn close_inherited_descriptors(socket: RawFd) -> io::Result<()> {
    let names = std::fs::read_dir("/dev/fd")?
        .flatten()
        .map(|entry| entry.file_name());
    let descriptors: Vec<RawFd> = names
        .filter_map(|name| name.to_str()?.parse().ok())
        .collect();
    for descriptor in descriptors {
        if descriptor > libc::STDERR_FILENO && descriptor != socket {
            // SAFETY: the values that own these descriptors belong to the parent's code, and are
            // neither used nor dropped in the child.
            unsafe { libc::close(descriptor) };
        }
    }
    Ok(())
}
