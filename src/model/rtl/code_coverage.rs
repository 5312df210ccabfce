//! Parses and merges Verilator's line and toggle coverage.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use dotcheck_hdl::design::WRAPPER_MODULE;
use serde::{Deserialize, Serialize};

/// Hit counts by line, and then by a name that distinguishes the coverage points of that line.
type CountsByLine = BTreeMap<u32, BTreeMap<String, u64>>;

/// The hit counts of each source file, summed over instances, parameter sets and runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CodeCoverage {
    pub files: BTreeMap<String, FileCoverage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileCoverage {
    /// The execution counts of blocks and branches.
    pub blocks: CountsByLine,
    /// The transition counts of the bits of signals.
    pub toggles: CountsByLine,
}

/// One line of a `coverage.dat` file.
struct CoveragePoint<'a> {
    file: &'a str,
    line: u32,
    column: &'a str,
    instance: &'a str,
    /// For a toggle, this names the bit. Newer versions of Verilator count each direction
    /// separately, and append `:0->1` or `:1->0`.
    name: &'a str,
    is_toggle: bool,
    count: u64,
}

/// Identifies one bit of a signal in one instance.
#[derive(PartialEq, Eq, Hash)]
struct BitId<'a> {
    instance: &'a str,
    line: u32,
    name: &'a str,
}

impl<'a> CoveragePoint<'a> {
    /// Parses `<fields>' <count>`. Each field is the byte 1, a key, the byte 2 and a value. The
    /// keys are Verilator's abbreviations, such as `f` for the file.
    fn parse_line(text: &'a str) -> Option<Self> {
        let (fields, count) = text.rsplit_once("' ")?;
        let fields: HashMap<&str, &str> = fields
            .split('\u{1}')
            .filter_map(|field| field.split_once('\u{2}'))
            .collect();
        Some(Self {
            file: fields.get("f")?,
            line: fields.get("l")?.parse().ok()?,
            column: fields.get("n").unwrap_or(&""),
            instance: fields.get("h").unwrap_or(&""),
            name: fields.get("o")?,
            is_toggle: fields.get("page")?.starts_with("v_toggle"),
            count: count.parse().ok()?,
        })
    }

    fn get_bit_id(&self) -> BitId<'a> {
        let name = self
            .name
            .trim_end_matches(":0->1")
            .trim_end_matches(":1->0");
        BitId {
            instance: self.instance,
            line: self.line,
            name,
        }
    }

    /// Returns whether the count is high enough for a transition in each direction that it covers.
    fn has_toggled(&self) -> bool {
        let is_one_direction = self.name != self.get_bit_id().name;
        self.count >= if is_one_direction { 1 } else { 2 }
    }

    /// Returns whether the point is in the generated wrapper or in Verilator's own package.
    fn is_outside_design(&self) -> bool {
        let stem = Path::new(self.file).file_stem();
        stem.is_some_and(|stem| stem == WRAPPER_MODULE || stem == "verilated_std")
    }
}

fn add_counts(totals: &mut CountsByLine, counts: CountsByLine) {
    for (line, counts_by_name) in counts {
        let line_totals = totals.entry(line).or_default();
        for (name, count) in counts_by_name {
            *line_totals.entry(name).or_default() += count;
        }
    }
}

impl CodeCoverage {
    /// Parses the `coverage.dat` of one simulation, whose file names are relative to
    /// `source_directory`. Returns `None` if it is malformed or has no point in the design.
    pub fn parse_counts(text: &str, source_directory: &Path) -> Option<Self> {
        let lines = text.lines().filter_map(|line| line.strip_prefix("C '"));
        let points: Vec<CoveragePoint> = lines
            .map(CoveragePoint::parse_line)
            .collect::<Option<_>>()?;
        // A bit's first transition may merely overwrite its power-up value, so the bit counts as
        // toggled only if it changes in both directions.
        let untoggled_bits: HashSet<BitId> = points
            .iter()
            .filter(|point| point.is_toggle && !point.has_toggled())
            .map(CoveragePoint::get_bit_id)
            .collect();
        let mut coverage = Self::default();
        for point in points.iter().filter(|point| !point.is_outside_design()) {
            let path = source_directory.join(point.file).display().to_string();
            let file = coverage.files.entry(path).or_default();
            let counts = if point.is_toggle {
                &mut file.toggles
            } else {
                &mut file.blocks
            };
            let name = format!("{}:{}", point.column, point.name);
            let total = counts
                .entry(point.line)
                .or_default()
                .entry(name)
                .or_default();
            if !(point.is_toggle && untoggled_bits.contains(&point.get_bit_id())) {
                *total += point.count;
            }
        }
        (!coverage.files.is_empty()).then_some(coverage)
    }

    /// Adds the counts of `other`.
    pub fn merge_counts(&mut self, other: Self) {
        for (path, other_file) in other.files {
            let file = self.files.entry(path).or_default();
            add_counts(&mut file.blocks, other_file.blocks);
            add_counts(&mut file.toggles, other_file.toggles);
        }
    }
}

/// A hit count and the source line that it belongs to.
pub(crate) struct LineCount {
    pub line: u32,
    pub count: u64,
}

impl FileCoverage {
    /// Returns each line that starts a block or a branch, with the lowest count among its points.
    pub fn iter_lines(&self) -> impl Iterator<Item = LineCount> {
        self.blocks.iter().map(|(&line, counts)| LineCount {
            line,
            count: counts.values().copied().min().unwrap_or(0),
        })
    }

    /// Returns the count of each toggle point.
    pub fn iter_toggle_bits(&self) -> impl Iterator<Item = LineCount> {
        self.toggles.iter().flat_map(|(&line, counts)| {
            counts.values().map(move |&count| LineCount { line, count })
        })
    }
}
