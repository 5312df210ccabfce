//! Tests atomic writes, locking, and the rule that a user's file is never replaced or deleted.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;

use super::*;

const GROUP: FileGroup = FileGroup::Reports;

fn open_directory(path: &Path) -> OutputDirectory {
    OutputDirectory::open_locked(path, LockPolicy::Reject).unwrap()
}

#[test]
fn uncommitted_file_leaves_destination_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("result.csv");
    fs::write(&path, "old").unwrap();
    let mut file = AtomicFile::create(&path).unwrap();
    file.write_all(b"new").unwrap();
    file.flush().unwrap();
    drop(file);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn atomic_write_follows_link_and_keeps_permissions() {
    let directory = tempfile::tempdir().unwrap();
    let target = directory.path().join("target");
    let link = directory.path().join("link");
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("target", &link).unwrap();
    write_atomically(&link, "new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), "new");
    assert_eq!(
        target.metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn second_lock_is_rejected_until_first_is_released() {
    let directory = tempfile::tempdir().unwrap();
    let first_lock_holder = open_directory(directory.path());
    let error = OutputDirectory::open_locked(directory.path(), LockPolicy::Reject).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("another dotcheck command is writing"),
        "{error}"
    );
    drop(first_lock_holder);
    open_directory(directory.path());
}

#[test]
fn write_rejects_name_outside_directory() {
    let directory = tempfile::tempdir().unwrap();
    let output = open_directory(&directory.path().join("out"));
    assert!(output.write_file(&GROUP, "../escaped", "text").is_err());
    assert!(!directory.path().join("escaped").exists());
}

#[test]
fn edited_evidence_is_kept_beside_new_copy() {
    let directory = tempfile::tempdir().unwrap();
    let output = open_directory(directory.path());
    let store_evidence = || {
        output
            .store_evidence("design", "vectors.csv", b"original")
            .unwrap()
    };
    let first_path = store_evidence();
    assert_eq!(store_evidence(), first_path);
    fs::write(&first_path, "edited").unwrap();
    assert_eq!(fs::read_to_string(store_evidence()).unwrap(), "original");
    assert_eq!(fs::read_to_string(first_path).unwrap(), "edited");
}

#[derive(Clone, Debug)]
enum FileOperation {
    WriteAsUser(&'static str),
    WriteAsDotcheck(&'static str),
    Archive,
    Remove,
}

fn generate_operation() -> impl Strategy<Value = FileOperation> {
    let names = ["a.json", "b.xml", "sub/c.csv"];
    let user_names = [&names[..], &["previous/a.json", "previous/sub/c.csv"]].concat();
    prop_oneof![
        prop::sample::select(user_names).prop_map(FileOperation::WriteAsUser),
        prop::sample::select(names.to_vec()).prop_map(FileOperation::WriteAsDotcheck),
        prop::sample::select(names.to_vec()).prop_map(FileOperation::WriteAsDotcheck),
        Just(FileOperation::Archive),
        Just(FileOperation::Remove),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn user_files_are_preserved_and_written_files_are_removed(
        operations in prop::collection::vec(generate_operation(), 16),
    ) {
        let directory = tempfile::tempdir().unwrap();
        let mut user_files = BTreeMap::new();
        let mut written_names = Vec::new();
        for (index, operation) in operations.into_iter().enumerate() {
            let output = open_directory(directory.path());
            let contents = index.to_string();
            match operation {
                FileOperation::WriteAsUser(name) => {
                    let path = directory.path().join(name);
                    fs::create_dir_all(path.parent().unwrap()).unwrap();
                    fs::write(path, &contents).unwrap();
                    user_files.insert(name, contents);
                }
                FileOperation::WriteAsDotcheck(name) => {
                    let is_written = output.write_file(&GROUP, name, contents).is_ok();
                    prop_assert_eq!(is_written, !user_files.contains_key(name));
                    written_names.push(name);
                }
                FileOperation::Archive | FileOperation::Remove => {
                    match operation {
                        FileOperation::Archive => output.archive_group(&GROUP).unwrap(),
                        _ => output.remove_group(&GROUP).unwrap(),
                    }
                    for name in written_names.drain(..) {
                        let is_present = directory.path().join(name).exists();
                        prop_assert_eq!(is_present, user_files.contains_key(name));
                    }
                }
            }
            for (name, expected) in &user_files {
                let actual = fs::read_to_string(directory.path().join(name)).unwrap();
                prop_assert_eq!(&actual, expected);
            }
        }
    }
}

/// Writes the files by which a finished shard is recognised, without a journal.
fn write_finished_shard(directory: &Path) {
    fs::create_dir_all(directory).unwrap();
    let manifest = r#"{"format": 1, "plan": "0", "shard": {}, "requires_completion": true}"#;
    fs::write(directory.join("shard.json"), manifest).unwrap();
    let completion = r#"{"format": 1, "run": "0-1", "entries": []}"#;
    fs::write(directory.join("completion.json"), completion).unwrap();
}

#[test]
fn every_claim_except_merge_invalidates_shards_of_earlier_submission() {
    for writer in [
        ReportWriter::Run,
        ReportWriter::Regression,
        ReportWriter::SlurmSubmission,
        ReportWriter::Merge,
    ] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path();
        write_finished_shard(path);
        write_finished_shard(&path.join("shards/1"));
        fs::create_dir(path.join("slurm")).unwrap();
        fs::write(path.join("slurm/shard.sh"), "").unwrap();
        let shard_output = open_directory(&path.join("shards/1"));
        shard_output
            .write_file(&GROUP, "junit.xml", "passed")
            .unwrap();
        drop(shard_output);

        claim_report_directory(path, LockPolicy::Reject, writer).unwrap();
        for name in [
            "completion.json",
            "shards/1/completion.json",
            "shards/1/junit.xml",
        ] {
            let is_present = path.join(name).exists();
            assert_eq!(
                is_present,
                writer == ReportWriter::Merge,
                "{writer:?}: {name}"
            );
        }
    }
}

#[test]
fn claim_preserves_user_files_named_like_regression_files() {
    let directory = tempfile::tempdir().unwrap();
    let names = ["completion.json", "slurm/shard.sh", "slurm/merge.log"];
    fs::create_dir(directory.path().join("slurm")).unwrap();
    for name in names {
        fs::write(directory.path().join(name), r#"{"format": 1}"#).unwrap();
    }
    claim_report_directory(directory.path(), LockPolicy::Reject, ReportWriter::Run).unwrap();
    for name in names {
        assert!(directory.path().join(name).exists(), "{name}");
    }
}
