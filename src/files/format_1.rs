//! Recognises the files that version 0.1.0 wrote into an output directory.
//!
//! That version wrote no journal (the list of dotcheck's files in a directory), so its files are
//! identified by their content. Its JSON files have `"format": 1`. The names and headers below are
//! those of that version, and must not be updated when later versions change theirs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::file_record::{FileGroup, FileRecord, digest_file};
use super::names::PREVIOUS_DIRECTORY;
use super::paths::{get_numbered_path, is_contained};

const REPORT_NAMES: [&str; 3] = ["junit.xml", "results.csv", "report.html"];
const STUDY_NAMES: [&str; 9] = [
    "values",
    "summation",
    "harmonic",
    "matvec",
    "circle",
    "decay",
    "neuron",
    "elimination",
    "cg",
];
/// The first line of every plot.
const PLOT_HEADER: &str = "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 480\" \
    width=\"760\" height=\"480\" font-family=\"sans-serif\" font-size=\"12\" role=\"img\">";
/// The maximum number of bytes that are read of a file's first line. It exceeds the length of the
/// header of the widest vector file.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Collects the records of the recognised files in one directory.
struct FileScanner<'a> {
    directory: &'a Path,
    records: BTreeSet<FileRecord>,
}

impl FileScanner<'_> {
    /// Records each of `names` that is a regular file inside the directory.
    fn add_files(&mut self, group: &FileGroup, names: impl IntoIterator<Item: Into<PathBuf>>) {
        for name in names {
            let name: PathBuf = name.into();
            if is_contained(&name)
                && let Some(digest) = digest_file(&self.directory.join(&name))
            {
                self.records.insert(FileRecord {
                    group: group.clone(),
                    name,
                    digest,
                });
            }
        }
    }

    /// Records the files of a run or a regression in `subdirectory`.
    fn add_results(&mut self, subdirectory: &Path) {
        let directory = self.directory.join(subdirectory);
        let add_prefix = |name: String| subdirectory.join(name);
        self.add_files(
            &FileGroup::Reports,
            list_reports(&directory).into_iter().map(add_prefix),
        );
        self.add_files(
            &FileGroup::Jobs,
            list_jobs(&directory).into_iter().map(add_prefix),
        );
    }

    /// Records `plot_name` and `other_names` if the plot has dotcheck's header.
    fn add_files_with_plot(&mut self, group: &FileGroup, plot_name: &str, other_names: &[&str]) {
        if self.read_first_line(plot_name) == PLOT_HEADER {
            self.add_files(group, other_names.iter().chain([&plot_name]));
        }
    }

    /// Returns the first line of the file `name`, or an empty string if it cannot be read.
    fn read_first_line(&self, name: impl AsRef<Path>) -> String {
        let path = self.directory.join(name);
        // Opening a named pipe would block.
        let file = path.is_file().then(|| File::open(&path).ok()).flatten();
        let line = file.and_then(|file| BufReader::new(file.take(MAX_LINE_BYTES)).lines().next());
        line.and_then(Result::ok).unwrap_or_default()
    }
}

/// Returns a record for each file in `directory` whose content shows that dotcheck wrote it.
pub(super) fn find_format_1_files(directory: &Path) -> BTreeSet<FileRecord> {
    let mut scanner = FileScanner {
        directory,
        records: BTreeSet::new(),
    };
    scanner.add_results(Path::new(""));
    scanner.add_results(Path::new(PREVIOUS_DIRECTORY));
    scanner.add_files_with_plot(
        &FileGroup::Stats,
        "histogram.svg",
        &["stats.json", "convergence.svg"],
    );
    scanner.add_files_with_plot(&FileGroup::Explore, "pareto.svg", &["explore.csv"]);
    for study in STUDY_NAMES {
        let group = FileGroup::Study(study.into());
        scanner.add_files_with_plot(&group, &format!("{study}.svg"), &[&format!("{study}.csv")]);
    }
    if scanner
        .read_first_line("witnesses.csv")
        .ends_with(",place,fault")
    {
        scanner.add_files(&FileGroup::Mutate, ["witnesses.csv"]);
    }
    if scanner
        .read_first_line("unit.toml")
        .starts_with("# Inferred by `dotcheck probe`.")
    {
        scanner.add_files(&FileGroup::Probe, ["unit.toml"]);
    }
    if !list_reports(directory).is_empty() {
        // `run --csv` wrote one numbered file for each target.
        let csv_names: Vec<PathBuf> = (0..)
            .map(|index| get_numbered_path(Path::new("vectors.csv"), index))
            .take_while(|name| scanner.read_first_line(name).ends_with(",error"))
            .collect();
        scanner.add_files(&FileGroup::Reports, csv_names);
    }
    scanner.records
}

/// Returns records for results that version 0.1.0 wrote into a directory that already has a
/// journal. Such results lack the key `scope`, which only later versions write.
pub(super) fn find_unjournaled_results(directory: &Path) -> BTreeSet<FileRecord> {
    let path = directory.join("summary.json");
    let summary = read_format_1_object(&path, &["verdict"]).unwrap_or_default();
    let mut results = get_array(&summary["targets"])
        .iter()
        .chain(get_array(&summary["entries"]));
    if results
        .next()
        .is_none_or(|result| result.get("scope").is_some())
    {
        return BTreeSet::new();
    }
    let mut records = find_format_1_files(directory);
    records.retain(|record| matches!(record.group, FileGroup::Reports | FileGroup::Jobs));
    records.retain(|record| !record.name.starts_with(PREVIOUS_DIRECTORY));
    records
}

/// Returns the JSON object at `path` if its `format` is 1 and it has all `required_keys`.
fn read_format_1_object(path: &Path, required_keys: &[&str]) -> Option<Value> {
    let bytes = fs::read(path.is_file().then_some(path)?).ok()?;
    let object: Value = serde_json::from_slice(&bytes).ok()?;
    let has_keys = required_keys.iter().all(|key| object.get(key).is_some());
    (object["format"] == 1 && has_keys).then_some(object)
}

/// Returns the elements of `value`, or an empty slice if it is not an array.
fn get_array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Lists the summary of a run or a regression, and the files that the summary refers to.
fn list_reports(directory: &Path) -> Vec<String> {
    let path = directory.join("summary.json");
    let mut names = vec!["summary.json"];
    if let Some(summary) = read_format_1_object(&path, &["dotcheck", "verdict", "targets"]) {
        let listed_names = get_array(&summary["files"])
            .iter()
            .filter_map(Value::as_str);
        let is_report = |name: &&str| name.starts_with("mismatches") || REPORT_NAMES.contains(name);
        names.extend(listed_names.filter(is_report));
        return names.into_iter().map(String::from).collect();
    }
    let Some(summary) = read_format_1_object(&path, &["is_finished", "verdict", "entries"]) else {
        return Vec::new();
    };
    names.extend(REPORT_NAMES);
    if !summary["rtl_coverage"].is_null() {
        names.push("coverage.info");
    }
    for entry in get_array(&summary["entries"]) {
        for failure in get_array(&entry["failures"]) {
            let file_names = ["vector_file", "waveform"].map(|key| failure[key].as_str());
            names.extend(
                file_names
                    .into_iter()
                    .flatten()
                    .filter(|name| name.starts_with("failures/")),
            );
        }
    }
    names.into_iter().map(String::from).collect()
}

/// Lists a shard's manifest, its stored jobs and its Slurm scripts.
fn list_jobs(directory: &Path) -> Vec<String> {
    if read_format_1_object(&directory.join("shard.json"), &["plan", "pieces", "shard"]).is_none() {
        return Vec::new();
    }
    let entries = fs::read_dir(directory.join("pieces"))
        .into_iter()
        .flatten()
        .flatten();
    let job_names = entries
        .filter(|entry| read_format_1_object(&entry.path(), &["run", "piece", "entry"]).is_some())
        .map(|entry| format!("pieces/{}", entry.file_name().display()));
    let fixed_names = [
        "shard.json",
        "slurm/shard.sh",
        "slurm/merge.sh",
        "slurm/baseline.json",
    ];
    job_names.chain(fixed_names.map(String::from)).collect()
}
