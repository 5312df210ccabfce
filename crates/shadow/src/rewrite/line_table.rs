//! Assigns records to the source lines of a module. A record holds the run-time statistics of one
//! source line in one format, fp32 or fp64.

use std::collections::HashMap;

use crate::counts::{RECORD_SIZE, RECORDS_PER_LINE};
use crate::location::SourceLocation;

/// The lines that have records, in the order of their records.
#[derive(Default)]
pub struct LineTable {
    locations: Vec<SourceLocation>,
    indices: HashMap<SourceLocation, usize>,
}

impl LineTable {
    /// Returns the byte offset of the records of `location`, and allocates them on first use.
    pub fn get_record_offset(&mut self, location: &SourceLocation) -> usize {
        let index = *self.indices.entry(location.clone()).or_insert_with(|| {
            self.locations.push(location.clone());
            self.locations.len() - 1
        });
        index * RECORDS_PER_LINE * RECORD_SIZE
    }

    /// Renders the table as an IR constant, and the function `@dotcheck.get_module_records`, which
    /// returns the address of the current thread's records.
    pub fn render_definitions(&self) -> String {
        let table = serde_json::to_vec(&self.locations).expect("the paths are valid UTF-8");
        let table_size = table.len();
        let record_count = self.locations.len() * RECORDS_PER_LINE;
        let escaped_table: String = table.iter().map(|byte| format!("\\{byte:02X}")).collect();
        format!(
            "@dotcheck.table = private constant [{table_size} x i8] c\"{escaped_table}\"
@dotcheck.cached_records = internal thread_local global i64 0
define internal i64 @dotcheck.get_module_records() alwaysinline nounwind {{
  %cache = ptrtoint i64* @dotcheck.cached_records to i64
  %table = ptrtoint [{table_size} x i8]* @dotcheck.table to i64
  %records = call i64 @dotcheck_get_records(i64 %cache, i64 %table, i64 {table_size}, i64 {record_count})
  ret i64 %records
}}\n"
        )
    }
}
