//! Compares the output that a page shows with printed output, ignoring white space and timings.

/// A number before one of these words is a measured time or rate.
const TIMING_UNITS: [&str; 3] = ["s", "ms", "M/s"];
/// The heading of the table column that has measured rates.
const RATE_HEADING: &str = "M/s";

/// Returns `line` with single spaces, and with `#` for each number that has a timing unit.
fn normalize_line(line: &str) -> String {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    for index in 1..words.len() {
        let unit = words[index].trim_end_matches([',', '.', ';', ')']);
        let is_number = words[index - 1].ends_with(|character: char| character.is_ascii_digit());
        if is_number && TIMING_UNITS.contains(&unit) {
            words[index - 1] = "#";
        }
    }
    words.join(" ")
}

/// Returns the normalised lines of `text` that are not blank, without the values of a rate column.
fn normalize_text(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rate_offset = None;
    for line in text.lines() {
        let mut line = line.to_string();
        let is_rate = |word: &str| word.parse::<f64>().is_ok();
        let rate_cell = rate_offset.and_then(|offset| line.get(offset..)?.split(' ').next());
        match rate_offset.zip(rate_cell.filter(|cell| is_rate(cell)).map(str::len)) {
            Some((offset, length)) => line.replace_range(offset..offset + length, ""),
            None => rate_offset = line.find(RATE_HEADING),
        }
        if !line.trim().is_empty() {
            lines.push(normalize_line(&line));
        }
    }
    lines
}

/// Returns whether `printed` has the lines of `excerpt` in order, with gaps only at lines `...`.
pub fn contains_excerpt(printed: &str, excerpt: &str) -> bool {
    let printed_lines = normalize_text(printed);
    let excerpt_lines = normalize_text(excerpt);
    let mut unmatched_lines = printed_lines.as_slice();
    for section in excerpt_lines
        .split(|line| line == "...")
        .filter(|lines| !lines.is_empty())
    {
        let mut candidates = unmatched_lines.windows(section.len());
        let Some(start) = candidates.position(|candidate| candidate == section) else {
            return false;
        };
        unmatched_lines = &unmatched_lines[start + section.len()..];
    }
    true
}

#[test]
fn excerpts_may_differ_only_in_timings_and_white_space() {
    let printed = "built in 2.5 s\nunit  M/s    verdict\nx     11.25  pass\ny     0.50   pass\n";
    assert!(contains_excerpt(
        printed,
        "built in 9 s\nunit M/s verdict\nx    1.0 pass\ny    2.0 pass"
    ));
    assert!(contains_excerpt(
        printed,
        "built in 9 s\n...\nunit M/s verdict"
    ));
    assert!(!contains_excerpt(
        printed,
        "unit M/s verdict\nx    1.0 fail"
    ));
    assert!(!contains_excerpt(
        printed,
        "unit M/s verdict\ny    2.0 pass"
    ));
    assert!(!contains_excerpt(
        printed,
        "unit M/s verdict\n...\nbuilt in 9 s"
    ));
}
