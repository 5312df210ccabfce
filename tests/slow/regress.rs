//! Tests `regress` and `merge`: lists, shards, stored results, reports and Slurm submissions.

mod fixtures;
mod lists;
mod resuming;
mod rtl_coverage;
mod shards;
mod slurm;
mod stored_results;
