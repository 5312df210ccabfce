//! Runs regressions. `docs/regression.md` defines the terms list, entry, tier, shard and corpus.
//!
//! A list is read (`list`) and split into jobs (`plan`). Each shard runs and stores its share of
//! the jobs (`shard_run`), and `merge` combines the stored jobs of all shards. The jobs do not
//! depend on the shard count, and an unsharded run is shard 1 of 1, so both give the same result.

mod corpus;
mod digest;
mod directory;
mod entry_spec;
mod inputs;
mod job;
mod job_runner;
mod list;
mod merge;
mod merged_results;
mod plan;
mod records;
mod reports;
mod shard;
mod shard_run;
mod slurm;
mod stored_shard;
mod tiers;

pub(crate) use directory::RegressionDirectory;
#[cfg(any(test, fuzzing))]
pub(crate) use list::RegressionList;
pub(crate) use merge::merge_shards;
pub(crate) use plan::{Plan, PlanRequest};
pub(crate) use reports::{ReportOptions, find_baseline_file};
pub(crate) use shard::Shard;
pub(crate) use shard_run::run_shard;
pub(crate) use slurm::{SlurmOptions, SubmittedJobs, submit_regression};
