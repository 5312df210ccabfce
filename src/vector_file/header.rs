//! Parses the header row of a vector file, and looks up columns by name.

use std::collections::HashMap;

use dotcheck_core::delimited_text::Row;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::unit::MAX_LANES;

/// The columns of a vector file.
pub(super) struct Header {
    /// The column names in lower case, in the file's order. A name may be empty.
    pub names: Vec<String>,
    indices: HashMap<String, usize>,
    /// One more than the highest index of any column `aN` or `bN`.
    pub lane_count: usize,
}

/// Returns the column names in a header row, in lower case.
pub(super) fn parse_column_names(row: &Row) -> Vec<String> {
    let parse_name = |cell| {
        let name = String::from_utf8_lossy(cell);
        // In concatenated files, a repeated header may start with its file's byte-order mark.
        name.trim_matches(['"', '\u{feff}']).trim().to_lowercase()
    };
    let mut names: Vec<String> = row.iter_cells().map(parse_name).collect();
    names.truncate(row.count_used_cells());
    // `numpy.savetxt` writes the header as a comment, so its prefix `# ` is removed. Requiring a
    // column `c` or `d` excludes other comments that mention `a0`.
    if names.iter().any(|name| name == "c" || name == "d")
        && let Some(name) = names[0].strip_prefix("# ")
    {
        names[0] = name.into();
    }
    names
}

/// Returns the number in a name such as `a12`, if `name` consists of `prefix` and a number.
fn parse_series_index(name: &str, prefix: &str) -> Option<usize> {
    let digits = name.strip_prefix(prefix)?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Returns whether the column `name` holds an operand or the expected result.
pub(super) fn is_operand_column(name: &str) -> bool {
    let is_in_series = |prefix| parse_series_index(name, prefix).is_some();
    name == "c" || name == "d" || ["a", "b"].into_iter().any(is_in_series)
}

/// Returns whether the column `name` holds a part of a vector or of its expected result, in hex.
pub(super) fn is_encoding_column(name: &str) -> bool {
    let is_in_series = |prefix| parse_series_index(name, prefix).is_some();
    is_operand_column(name) || name == "flags" || ["sa", "sb", "r"].into_iter().any(is_in_series)
}

impl Header {
    /// Indexes `names`. Rejects a duplicate name, and a lane index that is too high.
    pub fn new(names: Vec<String>) -> Result<Self> {
        let mut indices = HashMap::new();
        let mut lane_count = 1;
        for (index, name) in names
            .iter()
            .enumerate()
            .filter(|(_, name)| !name.is_empty())
        {
            if let Some(first_index) = indices.insert(name.clone(), index) {
                bail!(
                    "columns {} and {} are both named `{name}`; rename or delete one",
                    first_index + 1,
                    index + 1
                );
            }
            match parse_series_index(name, "a").or(parse_series_index(name, "b")) {
                Some(MAX_LANES..) => {
                    bail!("column `{name}`: a vector may have at most {MAX_LANES} lanes")
                }
                Some(lane) => lane_count = lane_count.max(lane + 1),
                None => {}
            }
        }
        Ok(Self {
            names,
            indices,
            lane_count,
        })
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn require_column(&self, name: &str) -> Result<usize> {
        match self.find_column(name) {
            Some(index) => Ok(index),
            None => bail!("the header has no column `{name}`"),
        }
    }

    /// Returns the indices of the `count` columns `prefix0`, `prefix1` and so on.
    pub fn require_series(&self, prefix: &str, count: usize) -> Result<Vec<usize>> {
        (0..count)
            .map(|index| self.require_column(&format!("{prefix}{index}")))
            .collect()
    }
}
