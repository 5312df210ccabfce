//! Distributes jobs over a pool of worker processes, and delivers their outputs in job order.

use std::collections::{BTreeMap, VecDeque};
use std::iter::Peekable;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dotcheck_core::error::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::child::JobHandler;
use super::failure::WorkerFailure;
use super::message::{decode_message, encode_message};
use super::process::{JobStatus, WorkerProcess, poll_workers};

/// The number of jobs per worker that may start ahead of the oldest job whose output has not been
/// delivered. It limits the memory that buffered outputs take.
const MAX_LOOKAHEAD_PER_WORKER: usize = 4;
/// A job of up to this size fits in the socket's buffer, so it can be queued behind a running job
/// without blocking the supervisor.
const MAX_QUEUED_JOB_BYTES: usize = 1024;

/// The settings with which jobs run in worker processes.
#[derive(Clone, Debug)]
pub(crate) struct Supervisor {
    pub worker_count: usize,
    /// The longest time for which a model may make no progress.
    pub timeout: Duration,
    /// Whether the text that models print is discarded. Otherwise it goes to standard error.
    pub is_quiet: bool,
    /// Once this is set, unfinished jobs are cancelled.
    pub stop_flag: Arc<AtomicBool>,
}

impl Supervisor {
    /// Returns a supervisor that shows the models' output and is never cancelled.
    pub fn new(worker_count: usize, timeout: Duration) -> Self {
        Self {
            worker_count,
            timeout,
            is_quiet: false,
            stop_flag: Arc::default(),
        }
    }

    /// Calls `compute_output` on each job in a worker, and passes the outputs to `consume_output`
    /// in the order of the jobs. It returns after the first job whose worker failed.
    pub fn run_jobs<Job: Serialize + DeserializeOwned, Output: Serialize + DeserializeOwned>(
        &self,
        jobs: impl Iterator<Item = Result<Job>>,
        mut compute_output: impl FnMut(Job) -> Output,
        mut consume_output: impl FnMut(Job, Result<Output, WorkerFailure>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut handle_job = |bytes: &[u8]| encode_message(&compute_output(decode_message(bytes)));
        let mut encoded_jobs = jobs.map(|job| job.map(EncodedJob::new)).peekable();
        let mut pool = WorkerPool::new(self);
        while !self.stop_flag.load(Ordering::Relaxed) {
            pool.dispatch_jobs(&mut encoded_jobs, &mut handle_job)?;
            if pool.is_idle() {
                break;
            }
            pool.collect_outputs()?;
            while let Some(FinishedJob { job, output }) = pool.take_next_output() {
                let has_failed = output.is_err();
                let output = output.map(|bytes| decode_message(&bytes));
                if consume_output(job, output)?.is_break() || has_failed {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Calls `compute_output` in a new worker. The stop flag does not cancel it.
    pub fn run_job<Output: Serialize + DeserializeOwned>(
        &self,
        mut compute_output: impl FnMut() -> Output,
    ) -> Result<Result<Output, WorkerFailure>> {
        let supervisor = Self {
            is_quiet: self.is_quiet,
            ..Self::new(1, self.timeout)
        };
        let mut job_output = None;
        let store_output = |(), output| {
            job_output = Some(output);
            Ok(ControlFlow::Break(()))
        };
        supervisor.run_jobs(std::iter::once(Ok(())), |()| compute_output(), store_output)?;
        Ok(job_output.expect("a job ends with an output or a failure"))
    }
}

/// A job and the message that sends it to a worker.
struct EncodedJob<Job> {
    job: Job,
    bytes: Vec<u8>,
}

impl<Job: Serialize> EncodedJob<Job> {
    fn new(job: Job) -> Self {
        Self {
            bytes: encode_message(&job),
            job,
        }
    }
}

/// A job that has been sent to a worker, with its index in the job sequence.
struct PendingJob<Job> {
    index: usize,
    job: Job,
}

struct FinishedJob<Job> {
    job: Job,
    output: Result<Vec<u8>, WorkerFailure>,
}

struct WorkerSlot<Job> {
    process: WorkerProcess,
    /// The jobs that the process has not finished, oldest first.
    pending_jobs: VecDeque<PendingJob<Job>>,
}

impl<Job> WorkerSlot<Job> {
    fn is_busy(&self) -> bool {
        !self.pending_jobs.is_empty()
    }
}

/// The workers and the buffered outputs of one call of [`Supervisor::run_jobs`].
struct WorkerPool<'a, Job> {
    supervisor: &'a Supervisor,
    slots: Vec<WorkerSlot<Job>>,
    /// The outputs that wait for an earlier job, by job index.
    finished_jobs: BTreeMap<usize, FinishedJob<Job>>,
    dispatched_count: usize,
    delivered_count: usize,
    has_failed_worker: bool,
}

impl<'a, Job> WorkerPool<'a, Job> {
    fn new(supervisor: &'a Supervisor) -> Self {
        Self {
            supervisor,
            slots: Vec::new(),
            finished_jobs: BTreeMap::new(),
            dispatched_count: 0,
            delivered_count: 0,
            has_failed_worker: false,
        }
    }

    fn is_idle(&self) -> bool {
        !self.slots.iter().any(WorkerSlot::is_busy)
    }

    /// Sends jobs until no worker can accept the next one. Workers are forked when first needed.
    fn dispatch_jobs(
        &mut self,
        jobs: &mut Peekable<impl Iterator<Item = Result<EncodedJob<Job>>>>,
        handle_job: &mut JobHandler,
    ) -> Result<()> {
        let Supervisor {
            worker_count,
            timeout,
            is_quiet,
            ..
        } = *self.supervisor;
        let end_index = self.delivered_count + MAX_LOOKAHEAD_PER_WORKER * worker_count;
        while let Some(next_job) = jobs.peek().filter(|_| !self.has_failed_worker) {
            let is_small = next_job
                .as_ref()
                .is_ok_and(|job| job.bytes.len() <= MAX_QUEUED_JOB_BYTES);
            // A small job may wait behind the running one. A large job needs an idle worker.
            let max_pending_count = if is_small { 2 } else { 1 };
            if self.slots.len() < worker_count && self.slots.iter().all(WorkerSlot::is_busy) {
                let process = WorkerProcess::new(timeout, is_quiet, handle_job)?;
                self.slots.push(WorkerSlot {
                    process,
                    pending_jobs: VecDeque::new(),
                });
            }
            let Some(slot) = self
                .slots
                .iter_mut()
                .min_by_key(|slot| slot.pending_jobs.len())
            else {
                break;
            };
            if slot.pending_jobs.len() >= max_pending_count || self.dispatched_count >= end_index {
                break;
            }
            let EncodedJob { job, bytes } = jobs.next().expect("the job was peeked")?;
            slot.process.send_job(&bytes);
            slot.pending_jobs.push_back(PendingJob {
                index: self.dispatched_count,
                job,
            });
            self.dispatched_count += 1;
        }
        Ok(())
    }

    /// Waits for up to one poll interval, and buffers the outputs and failures that occurred.
    fn collect_outputs(&mut self) -> Result<()> {
        let busy_slots: Vec<_> = self
            .slots
            .iter_mut()
            .filter(|slot| slot.is_busy())
            .collect();
        let readable_flags = poll_workers(busy_slots.iter().map(|slot| &slot.process));
        for (slot, is_readable) in busy_slots.into_iter().zip(readable_flags) {
            let output = match slot.process.check_job(is_readable)? {
                JobStatus::Running => continue,
                JobStatus::Finished(bytes) => Ok(bytes),
                JobStatus::Failed(failure) => Err(failure),
            };
            let PendingJob { index, job } =
                slot.pending_jobs.pop_front().expect("the slot is busy");
            if output.is_err() {
                self.has_failed_worker = true;
                slot.pending_jobs.clear();
            }
            self.finished_jobs
                .insert(index, FinishedJob { job, output });
        }
        Ok(())
    }

    /// Removes and returns the next job in the sequence, if it has finished.
    fn take_next_output(&mut self) -> Option<FinishedJob<Job>> {
        let finished_job = self.finished_jobs.remove(&self.delivered_count)?;
        self.delivered_count += 1;
        Some(finished_job)
    }
}
