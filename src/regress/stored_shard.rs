//! Reads the stored shards that `merge` is given, and checks that they form one complete run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{Error, Result, bail};

use super::job::JobId;
use super::records::{Completion, EntryVersion, JobRecord, Manifest};
use crate::files::list_directory;
use crate::files::names::SHARDS_DIRECTORY;
use crate::report::summary::abbreviate_list;

/// The maximum number of missing shards that an error message names.
const MAX_NAMED_SHARD_COUNT: usize = 10;

/// The output directory of one finished shard.
pub(super) struct StoredShard {
    pub directory: PathBuf,
    pub manifest: Manifest,
    /// `None` for a shard of version 0.1.0.
    pub completion: Option<Completion>,
}

/// Returns the error for two shards that cannot be merged. `difference` describes the shard in
/// `directory`, relative to the one in `first_directory`.
pub(super) fn create_different_run_error(
    directory: &Path,
    first_directory: &Path,
    difference: &str,
) -> Error {
    Error::Input(format!(
        "{} is from a different run than {}: {difference}",
        directory.display(),
        first_directory.display()
    ))
}

impl StoredShard {
    fn read_from_directory(directory: &Path) -> Result<Self> {
        let manifest = Manifest::read_from_directory(directory)?;
        let completion = Completion::read_from_directory(directory, &manifest)?;
        Ok(Self {
            directory: directory.into(),
            manifest,
            completion,
        })
    }

    pub fn read_job(&self, id: &JobId) -> Result<JobRecord> {
        JobRecord::read_from_directory(&self.directory, &self.manifest, id)
    }

    /// Returns the inputs that the shard saw for each entry. Version 0.1.0 recorded none.
    pub fn get_entry_versions(&self) -> &[EntryVersion] {
        self.completion
            .as_ref()
            .map_or(&[], |completion| &completion.entries)
    }

    fn get_submission_id(&self) -> Option<&String> {
        self.completion.as_ref()?.submission_id.as_ref()
    }

    /// Rejects this shard unless it belongs to the same run as `expected`, which is the manifest of
    /// `expected_directory`.
    fn check_same_run(&self, expected: &Manifest, expected_directory: &Path) -> Result<()> {
        let actual = &self.manifest;
        let difference = if actual.seed != expected.seed {
            format!("its seed is {}, not {}", actual.seed, expected.seed)
        } else if actual.shard.count != expected.shard.count {
            format!(
                "its shard count is {}, not {}",
                actual.shard.count, expected.shard.count
            )
        } else if actual.plan_digest != expected.plan_digest
            || actual.job_count != expected.job_count
        {
            "it used a different list, tier, bench file, unit file, error signature file, engine \
             or dotcheck binary"
                .into()
        } else if let Some(expected_id) = &expected.submission_id
            && self
                .get_submission_id()
                .is_some_and(|actual_id| actual_id != expected_id)
        {
            "it belongs to a different Slurm submission".into()
        } else {
            return Ok(());
        };
        Err(create_different_run_error(
            &self.directory,
            expected_directory,
            &difference,
        ))
    }
}

/// Reads the shards of the Slurm submission in `directory`, which `manifest` describes.
fn read_submission_shards(directory: &Path, manifest: &Manifest) -> Result<Vec<StoredShard>> {
    let mut shards = Vec::new();
    // A directory whose index exceeds the shard count belongs to an earlier submission, and is
    // ignored.
    for index in 1..=manifest.shard.count {
        let path = directory.join(SHARDS_DIRECTORY).join(index.to_string());
        if path.exists() {
            let shard = StoredShard::read_from_directory(&path)?;
            shard.check_same_run(manifest, directory)?;
            shards.push(shard);
        }
    }
    Ok(shards)
}

/// Reads every shard in `directory/shards/`, for which no manifest describes a submission. That is
/// how version 0.1.0 stored a submission.
fn read_shards_without_submission(directory: &Path) -> Result<Vec<StoredShard>> {
    let paths = list_directory(&directory.join(SHARDS_DIRECTORY))?;
    let shards = paths
        .iter()
        .map(|path| StoredShard::read_from_directory(path))
        .collect::<Result<Vec<_>>>()?;
    // A shard that names a submission is not from version 0.1.0. It is outdated, because a later
    // command has archived that submission's manifest.
    if shards
        .iter()
        .any(|shard| shard.get_submission_id().is_some())
    {
        bail!(
            "{}: its shards belong to an earlier Slurm submission",
            directory.display()
        );
    }
    Ok(shards)
}

/// Reads the shard in `directory`, or all shards of the Slurm submission in it.
fn read_shards(directory: &Path) -> Result<Vec<StoredShard>> {
    let manifest = Manifest::read_from_directory(directory).ok();
    if let Some(manifest) = manifest
        .as_ref()
        .filter(|manifest| manifest.submission_id.is_some())
    {
        return read_submission_shards(directory, manifest);
    }
    let has_current_format = manifest.is_some_and(|manifest| manifest.requires_completion);
    if !has_current_format && directory.join(SHARDS_DIRECTORY).is_dir() {
        return read_shards_without_submission(directory);
    }
    Ok(vec![StoredShard::read_from_directory(directory)?])
}

/// Rejects `shards`, which is keyed by shard index, if any shard of their run is missing.
fn check_no_shard_is_missing(shards: &BTreeMap<usize, StoredShard>) -> Result<()> {
    let Some(shard_count) = shards
        .values()
        .next()
        .map(|shard| shard.manifest.shard.count)
    else {
        bail!("every shard is missing: none has started");
    };
    let missing_indices = (1..=shard_count).filter(|index| !shards.contains_key(index));
    let missing_shards: Vec<String> = missing_indices
        .map(|index| format!("{index}/{shard_count}"))
        .collect();
    if !missing_shards.is_empty() {
        bail!(
            "missing: shard {}",
            abbreviate_list(&missing_shards, MAX_NAMED_SHARD_COUNT)
        );
    }
    Ok(())
}

/// Returns the shards in `directories`, sorted by index. Fails unless they are exactly the shards
/// of one run.
pub(super) fn read_complete_run(directories: &[PathBuf]) -> Result<Vec<StoredShard>> {
    let mut shards: BTreeMap<usize, StoredShard> = BTreeMap::new();
    let mut submission_id = None;
    for directory in directories {
        for shard in read_shards(directory)? {
            submission_id = submission_id.or(shard.get_submission_id().cloned());
            if let Some(first_shard) = shards.values().next() {
                let expected = Manifest {
                    submission_id: submission_id.clone(),
                    ..first_shard.manifest.clone()
                };
                shard.check_same_run(&expected, &first_shard.directory)?;
            }
            if let Some(duplicate) = shards.get(&shard.manifest.shard.index) {
                bail!(
                    "shard {} is duplicated: in {} and in {}",
                    shard.manifest.shard,
                    duplicate.directory.display(),
                    shard.directory.display()
                );
            }
            shards.insert(shard.manifest.shard.index, shard);
        }
    }
    check_no_shard_is_missing(&shards)?;
    Ok(shards.into_values().collect())
}
