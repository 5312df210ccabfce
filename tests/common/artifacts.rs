//! Reads the vector files and waveforms that a failing run writes.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use fst_reader::{FstFilter, FstHierarchyEntry, FstReader, FstSignalValue};

/// Returns each row of `csv` as a map from column name to value.
pub fn parse_csv_rows(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// Returns the value at `time_ns` of the first signal in an FST file that is called `signal_name`.
pub fn read_waveform_value(path: &Path, signal_name: &str, time_ns: u64) -> u64 {
    let mut reader = FstReader::open(BufReader::new(File::open(path).unwrap())).unwrap();
    // One time unit of the file is 10^timescale_exponent seconds.
    let units_per_nanosecond = 10u64.pow((-9 - reader.get_header().timescale_exponent) as u32);
    let mut signal = None;
    let match_signal = |entry| {
        // The name of a multi-bit signal is followed by a space and its bit range.
        if let FstHierarchyEntry::Var { name, handle, .. } = entry
            && name.split(' ').next() == Some(signal_name)
        {
            signal.get_or_insert(handle);
        }
    };
    reader.read_hierarchy(match_signal).unwrap();

    let mut value = None;
    let record_change = |change_time, _, new_value: FstSignalValue| {
        if change_time <= time_ns * units_per_nanosecond
            && let FstSignalValue::String(digits) = new_value
        {
            value = u64::from_str_radix(str::from_utf8(digits).unwrap(), 2).ok();
        }
        Ok::<_, ()>(())
    };
    let filter = FstFilter::filter_signals(vec![signal.unwrap()]);
    reader.read_signals(&filter, record_change).unwrap();
    value.unwrap()
}
