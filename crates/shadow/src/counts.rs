//! Reads the counts files that an instrumented program writes. `runtime/runtime.c` defines their
//! layout: a header, a JSON table of source lines, and one record for each line and format.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytemuck::{Pod, Zeroable, bytes_of_mut};
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::number::Format;

use crate::location::SourceLocation;

/// Each line has one record for each of these formats, in this order.
pub const RECORD_FORMATS: [Format; 2] = [Format::FP32, Format::FP64];
pub const RECORDS_PER_LINE: usize = RECORD_FORMATS.len();
/// The size of a record in bytes.
pub const RECORD_SIZE: usize = size_of::<ShadowRecord>();
/// These three equal `kOriginShift`, `kMaxOrigins` and `kExponentCount` in `runtime.h`.
const ORIGIN_SHIFT: u32 = 7;
const MAX_ORIGINS: usize = 16;
const EXPONENT_COUNT: usize = 2048;
/// Counts are clamped to this value, which no program reaches, so that their sums cannot overflow.
const MAX_COUNT: u64 = 1 << 48;

/// `CountsFile` in `runtime.c`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FileHeader {
    record_size: u64,
    table_size: u64,
    records_offset: u64,
    process_id: u64,
    /// The address at which the program mapped the file.
    address: u64,
    next_file_address: u64,
}

/// The scalar fields of `ShadowRecord` in `runtime.h`, which describes them.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    pub max_magnitude: f64,
    pub max_accumulated_error: f64,
    pub max_rounding_error: f64,
    pub amplified_error_sum: f64,
    pub smaller_addend_sum: f64,
    pub discarded_addend_sum: f64,
    pub nan_count: u64,
    pub infinity_count: u64,
    pub exception_count: u64,
    pub division_by_zero_count: u64,
    pub subnormal_count: u64,
    pub underflow_count: u64,
    pub cancellation_count: u64,
    pub harmful_cancellation_count: u64,
    pub untracked_value_count: u64,
    pub untracked_operation_count: u64,
}

impl Totals {
    pub fn merge_totals(&mut self, other: &Self) {
        macro_rules! merge_fields {
            ($combine:path: $($field:ident)*) => {
                $(self.$field = $combine(self.$field, other.$field);)*
            };
        }
        merge_fields!(f64::max: max_magnitude max_accumulated_error max_rounding_error);
        merge_fields!(std::ops::Add::add: amplified_error_sum smaller_addend_sum
            discarded_addend_sum);
        merge_fields!(u64::saturating_add: nan_count infinity_count exception_count
            division_by_zero_count subnormal_count underflow_count cancellation_count
            harmful_cancellation_count untracked_value_count untracked_operation_count);
    }
}

/// `ShadowRecord` in `runtime.h`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ShadowRecord {
    totals: Totals,
    predecessors: [u32; MAX_ORIGINS],
    error_sources: [u32; MAX_ORIGINS],
    exponent_counts: [u64; EXPONENT_COUNT],
}

/// The counters of one line in one format, summed over all threads and processes.
#[derive(Clone, Default)]
pub struct FormatCounts {
    pub totals: Totals,
    /// A sample of the lines that computed the operands.
    pub predecessors: BTreeSet<SourceLocation>,
    /// The lines that computed the inexact operands of harmful cancellations.
    pub error_sources: BTreeSet<SourceLocation>,
    /// The number of results with each biased exponent, after conversion to double.
    pub exponent_counts: BTreeMap<usize, u64>,
}

pub type CountsByLine = BTreeMap<SourceLocation, [FormatCounts; RECORDS_PER_LINE]>;

/// Identifies a record by its address, which is unique only within one process.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Origin {
    process_id: u64,
    shifted_address: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EdgeKind {
    Predecessor,
    ErrorSource,
}

/// A data-flow edge whose source may be in a file that has not been read yet.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UnresolvedEdge {
    source: Origin,
    destination: SourceLocation,
    format_index: usize,
    kind: EdgeKind,
}

#[derive(Default)]
struct CountsReader {
    counts: CountsByLine,
    locations_by_origin: HashMap<Origin, SourceLocation>,
    edges: BTreeSet<UnresolvedEdge>,
}

impl CountsReader {
    fn read_file(&mut self, path: &Path) -> Result<()> {
        let mut file = File::open(path).with_path(path)?;
        let file_size = file.metadata().with_path(path)?.len();
        let mut header = FileHeader::zeroed();
        if file_size > 0 {
            file.read_exact(bytes_of_mut(&mut header)).with_path(path)?;
        }
        // A `record_size` of 0 means that the program was killed while it was creating this file.
        if header.record_size == 0 {
            return Ok(());
        }
        let table = BufReader::new((&file).take(header.table_size));
        let locations: Vec<SourceLocation> = serde_json::from_reader(table).unwrap_or_default();
        let records_size = (locations.len() * RECORDS_PER_LINE * RECORD_SIZE) as u64;
        if header.record_size != RECORD_SIZE as u64
            || file_size.checked_sub(records_size) != Some(header.records_offset)
        {
            bail!(
                "the counts file {} is damaged, or is from another version of dotcheck",
                path.display()
            );
        }
        let working_directory = std::env::current_dir().unwrap_or_default();
        let mut record = ShadowRecord::zeroed();
        let mut offset = header.records_offset;
        for mut location in locations {
            if let Ok(relative_path) = location.file.strip_prefix(&working_directory) {
                location.file = relative_path.into();
            }
            for format_index in 0..RECORDS_PER_LINE {
                file.read_exact_at(bytes_of_mut(&mut record), offset)
                    .with_path(path)?;
                let shifted_address = (header.address.wrapping_add(offset) >> ORIGIN_SHIFT) as u32;
                let origin = Origin {
                    process_id: header.process_id,
                    shifted_address,
                };
                self.locations_by_origin.insert(origin, location.clone());
                self.add_record(&location, format_index, header.process_id, &record);
                offset += RECORD_SIZE as u64;
            }
        }
        Ok(())
    }

    fn add_record(
        &mut self,
        location: &SourceLocation,
        format_index: usize,
        process_id: u64,
        record: &ShadowRecord,
    ) {
        let counts = &mut self.counts.entry(location.clone()).or_default()[format_index];
        counts.totals.merge_totals(&record.totals);
        for (exponent, &count) in record.exponent_counts.iter().enumerate() {
            if count > 0 {
                let total = counts.exponent_counts.entry(exponent).or_default();
                *total = total.saturating_add(count).min(MAX_COUNT);
            }
        }
        let mut add_edges = |kind, addresses: [u32; MAX_ORIGINS]| {
            for shifted_address in addresses.into_iter().filter(|&address| address != 0) {
                let source = Origin {
                    process_id,
                    shifted_address,
                };
                let destination = location.clone();
                self.edges.insert(UnresolvedEdge {
                    source,
                    destination,
                    format_index,
                    kind,
                });
            }
        };
        add_edges(EdgeKind::Predecessor, record.predecessors);
        add_edges(EdgeKind::ErrorSource, record.error_sources);
    }

    /// Resolves the source of each edge to a line, and returns the counts.
    fn into_counts(mut self) -> CountsByLine {
        for edge in self.edges {
            let counts = &mut self.counts.entry(edge.destination).or_default()[edge.format_index];
            let sources = match edge.kind {
                EdgeKind::Predecessor => &mut counts.predecessors,
                EdgeKind::ErrorSource => &mut counts.error_sources,
            };
            sources.extend(self.locations_by_origin.get(&edge.source).cloned());
        }
        self.counts
    }
}

/// Returns the sum of all counts files in `directory`.
pub fn read_counts_directory(directory: &Path) -> Result<CountsByLine> {
    let mut reader = CountsReader::default();
    for entry in fs::read_dir(directory).with_path(directory)? {
        let entry = entry.with_path(directory)?;
        if entry.file_name().to_string_lossy().starts_with("counts-") {
            reader.read_file(&entry.path())?;
        }
    }
    Ok(reader.into_counts())
}
