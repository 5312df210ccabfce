//! Splits the entries of a regression list into jobs, and computes the digest that all shards must
//! share.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use dotcheck_core::error::{IoResultExt, Result, bail};

use super::corpus::{CorpusFile, read_corpus};
use super::digest::{digest_text, format_short_digest};
use super::directory::RegressionDirectory;
use super::entry_spec::{EngineChoice, ListEntry};
use super::job::{Job, JobId, Task};
use super::list::RegressionList;
use super::records::Manifest;
use super::shard::Shard;
use crate::cosim::{self, Options};
use crate::files::FORMAT_VERSION;
use crate::model::{Backend, Engine, ModelKind, has_yosys};
use crate::results::{EngineFallback, EntryRequest, ListScope, StatisticsRequest};

/// An entry that has enough chunks is split into this many jobs, or a few more.
const TARGET_JOBS_PER_ENTRY: u64 = 64;
/// Limits the work that is lost if the process is killed, since only finished jobs are stored.
/// [`MAX_JOBS_PER_ENTRY`] takes precedence over this limit.
const MAX_CHUNKS_PER_JOB: u64 = 256;
const MAX_JOBS_PER_ENTRY: u64 = 4096;
const SECONDS_PER_DAY: u64 = 86_400;

/// The command-line arguments that determine a plan.
#[derive(Clone, Debug)]
pub(crate) struct PlanRequest {
    /// The path of the list, or `None` for the built-in list.
    pub list_path: Option<PathBuf>,
    pub tier: Option<String>,
    pub seed: Option<u64>,
    /// Whether separate commands run the shards, in which case they must all derive the same seed.
    pub is_sharded: bool,
    /// The directory of `--keep-failures`. It is created before the corpus is read, because the
    /// list may name it as its corpus.
    pub failure_corpus: Option<PathBuf>,
}

/// All jobs of a regression. The plan does not depend on the shard count.
pub(crate) struct Plan {
    pub(super) list: RegressionList,
    /// What is checked for each entry of `list`.
    pub(super) requests: Vec<EntryRequest>,
    pub list_scope: ListScope,
    pub seed: u64,
    /// The corpus jobs come first, followed by the other jobs in the order of their entries.
    pub(super) jobs: Vec<Job>,
    /// A digest of the dotcheck binary, the list, and its bench, unit and error signature files.
    digest: String,
}

/// Rejects a key that would have no effect because the entry runs no RTL.
fn check_rtl_keys(entry: &ListEntry) -> Result<()> {
    let key = if entry.engine.is_some() {
        "engines"
    } else if entry.needs_rtl_coverage {
        "rtl_coverage"
    } else {
        return Ok(());
    };
    if let Err(reason) = Backend::check_exists(&entry.target, ModelKind::Rtl) {
        bail!("{}: `{key}` needs the RTL, but {reason}", entry.name);
    }
    if entry
        .models
        .as_ref()
        .is_some_and(|models| !models.contains(&ModelKind::Rtl))
    {
        bail!(
            "{}: `{key}` needs the RTL, but `models` omits it",
            entry.name
        );
    }
    Ok(())
}

/// Returns `base_options`, with the vector count, generator, models and engine of `entry`.
fn create_entry_options(entry: &ListEntry, engine: Engine, base_options: &Options) -> Options {
    Options {
        vectors: entry.vector_count,
        stimulus: Some(entry.stimulus.unwrap_or_default()),
        models: entry.models.clone(),
        engine,
        ..base_options.clone()
    }
}

/// Validates `entry`, and resolves its defaults as `dotcheck run` does.
fn resolve_request(
    entry: &ListEntry,
    is_yosys_available: impl FnOnce() -> bool,
    base_options: &Options,
) -> Result<EntryRequest> {
    check_rtl_keys(entry)?;
    let engine_fallback = match entry.engine {
        Some(EngineChoice::Fastest) if entry.target.has_internal_rng() => {
            Some(EngineFallback::InternalRng)
        }
        Some(EngineChoice::Fastest) => (!is_yosys_available()).then_some(EngineFallback::NoYosys),
        _ => None,
    };
    let engine = match entry.engine {
        Some(EngineChoice::Gates | EngineChoice::Fastest) if engine_fallback.is_none() => {
            Engine::Gates
        }
        _ => Engine::Verilator,
    };
    let options = create_entry_options(entry, engine, base_options);
    let statistics = match entry.needs_statistics {
        Some(true) => StatisticsRequest::Required,
        _ if cosim::requires_statistics(&entry.target, &options) => StatisticsRequest::IfPossible,
        None if entry.stimulus.is_none() => StatisticsRequest::IfPossible,
        _ => StatisticsRequest::Off,
    };
    Ok(EntryRequest {
        vector_count: cosim::get_vector_count(&entry.target, &options)?,
        engine,
        engine_fallback,
        statistics,
        needs_rtl_coverage: entry.needs_rtl_coverage,
    })
}

fn resolve_requests(entries: &[ListEntry]) -> Result<Vec<EntryRequest>> {
    // If the user sets YOSYS, there is no fallback: a Yosys that does not work fails the entries.
    let is_yosys_variable_set = std::env::var_os("YOSYS").is_some_and(|value| !value.is_empty());
    let is_yosys_available = LazyCell::new(|| is_yosys_variable_set || has_yosys());
    let base_options = Options::default();
    let resolve_entry = |entry: &ListEntry| {
        resolve_request(entry, || *is_yosys_available, &base_options)
            .map_err(|error| error.with_context(&entry.location))
    };
    entries.iter().map(resolve_entry).collect()
}

/// Returns the tasks of one entry, except its corpus files.
fn list_tasks(entry: &ListEntry, request: &EntryRequest) -> Vec<Task> {
    let chunk_count = request
        .vector_count
        .div_ceil(entry.target.get_layout().get_chunk_len() as u64);
    let chunks_per_job = (chunk_count / TARGET_JOBS_PER_ENTRY)
        .clamp(1, MAX_CHUNKS_PER_JOB)
        .max(chunk_count.div_ceil(MAX_JOBS_PER_ENTRY));
    let mut tasks = Vec::new();
    for first_chunk in (0..chunk_count).step_by(chunks_per_job as usize) {
        tasks.push(Task::CompareChunks(
            first_chunk..chunk_count.min(first_chunk + chunks_per_job),
        ));
    }
    tasks.extend((request.statistics != StatisticsRequest::Off).then_some(Task::TestStatistics));
    tasks.extend(
        request
            .needs_rtl_coverage
            .then_some(Task::MeasureRtlCoverage),
    );
    tasks
}

/// Returns a job for each corpus file, sorted by entry and digest. `merge` uses the same order.
fn list_corpus_jobs(files: Vec<CorpusFile>) -> Vec<Job> {
    let mut jobs = BTreeMap::new();
    for file in files {
        let entry_index = file.entry_index;
        let digest = digest_text(&format!(
            "{entry_index} {} {}",
            file.content_digest, file.name
        ));
        let job = Job {
            id: JobId::Corpus(digest.clone()),
            entry_index,
            task: Task::ReplayCorpusFile(file),
        };
        jobs.insert((entry_index, digest), job);
    }
    jobs.into_values().collect()
}

/// Returns the jobs other than corpus jobs. The ID of each is its index in the returned vector.
fn list_numbered_jobs(entries: &[ListEntry], requests: &[EntryRequest]) -> Vec<Job> {
    let mut jobs = Vec::new();
    for (entry_index, (entry, request)) in entries.iter().zip(requests).enumerate() {
        for task in list_tasks(entry, request) {
            jobs.push(Job {
                id: JobId::Index(jobs.len()),
                entry_index,
                task,
            });
        }
    }
    jobs
}

fn digest_plan(list: &RegressionList, requests: &[EntryRequest]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    let binary = std::env::current_exe()
        .and_then(File::open)
        .with_path("the dotcheck binary")?;
    hasher
        .update_reader(binary)
        .with_path("the dotcheck binary")?;
    hasher.update(list.signatures.to_toml().as_bytes());
    for (entry, request) in list.entries.iter().zip(requests) {
        let ListEntry {
            name,
            target,
            stimulus,
            models,
            bench_digest,
            ..
        } = entry;
        let pinned_signatures: Vec<_> = target
            .unit_names
            .iter()
            .map(|name| list.signatures.get(name))
            .collect();
        let design = format!(
            "{:?} {:?} {bench_digest:?} {pinned_signatures:?}",
            target.modes, target.top
        );
        hasher
            .update(format!("{name:?} {design} {stimulus:?} {models:?} {request:?}\n").as_bytes());
    }
    Ok(format_short_digest(hasher.finalize()))
}

/// Derives a seed from the clock. Separately started shards must derive the same seed, so they use
/// the number of days since the Unix epoch.
fn generate_seed(is_sharded: bool) -> u64 {
    let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    // The milliseconds stay below 2^53, which every JSON reader represents exactly.
    if is_sharded {
        unix_time.as_secs() / SECONDS_PER_DAY
    } else {
        unix_time.as_millis() as u64
    }
}

impl Plan {
    /// Reads the list of `request`, and plans its jobs.
    ///
    /// If neither `request` nor the tier has a seed, the plan reuses the seed of an unfinished run
    /// of the same plan in `directory`. If there is no such run, a new seed is generated.
    pub fn new(request: &PlanRequest, directory: &RegressionDirectory) -> Result<Self> {
        let list =
            RegressionList::read_file(request.list_path.as_deref(), request.tier.as_deref())?;
        let requests = resolve_requests(&list.entries)?;
        if let Some(corpus) = &request.failure_corpus {
            std::fs::create_dir_all(corpus).with_path(corpus)?;
        }
        let mut list_scope = ListScope {
            unselected_tables: list.count_unselected_tables(),
            ..ListScope::default()
        };
        let mut jobs = list_corpus_jobs(read_corpus(&list, &mut list_scope)?);
        jobs.extend(list_numbered_jobs(&list.entries, &requests));
        let digest = digest_plan(&list, &requests)?;
        let seed = request
            .seed
            .or(list.seed)
            .or_else(|| directory.find_unfinished_seed(&digest))
            .unwrap_or_else(|| generate_seed(request.is_sharded));
        Ok(Self {
            list,
            requests,
            list_scope,
            seed,
            jobs,
            digest,
        })
    }

    /// Returns the options for one entry. `base_options` provides the worker count and the timeout.
    pub(super) fn create_options(&self, entry_index: usize, base_options: &Options) -> Options {
        let entry = &self.list.entries[entry_index];
        Options {
            seed: self.seed,
            signatures: self.list.signatures.clone(),
            ..create_entry_options(entry, self.requests[entry_index].engine, base_options)
        }
    }

    pub(super) fn create_manifest(&self, shard: Shard) -> Manifest {
        let numbered_jobs = self
            .jobs
            .iter()
            .filter(|job| matches!(job.id, JobId::Index(_)));
        Manifest {
            format: FORMAT_VERSION,
            plan_digest: self.digest.clone(),
            seed: self.seed,
            title: self.list.title.clone(),
            job_count: numbered_jobs.count(),
            shard,
            requires_completion: true,
            submission_id: None,
        }
    }
}
