//! Tests line numbering, quoting and cell splitting.

use proptest::prelude::*;

use super::*;

const MAX_LINE_BYTES: usize = 1 << 20;

/// Returns each row as its line number, a colon, and its cells joined by `|`.
fn read_rows(text: &str, delimiter: Delimiter) -> Result<Vec<String>, LineError> {
    let lines = LineReader::new(text.as_bytes(), MAX_LINE_BYTES);
    let mut reader = RowReader::new(lines, delimiter, 3);
    let mut row = Row::default();
    let mut rows = Vec::new();
    while reader.read_line()? {
        reader.parse_row(&mut row)?;
        let cells: Vec<_> = row.iter_cells().map(String::from_utf8_lossy).collect();
        rows.push(format!("{}:{}", row.line_number, cells.join("|")));
    }
    Ok(rows)
}

#[test]
fn every_line_is_numbered_under_mixed_line_endings() {
    let rows = read_rows("a,b\rc, \"d\"\r\n\ne,\"f,g\"\r\r\nh", Delimiter::Comma).unwrap();
    assert_eq!(rows, ["1:a|b", "2:c|d", "3:", "4:e|f,g", "5:h"]);
}

#[test]
fn repeated_spaces_are_one_delimiter() {
    assert_eq!(
        read_rows("  1   2 \n3 4", Delimiter::Spaces).unwrap(),
        ["1:1|2", "2:3|4"]
    );
}

#[test]
fn quoted_cell_may_span_lines() {
    let rows = read_rows("1,2,\"one, two\r\n\r\nthree\"\n4,5,6\n", Delimiter::Comma).unwrap();
    assert_eq!(rows, ["1:1|2|one, two\n\nthree", "4:4|5|6"]);
}

#[test]
fn stray_quotes_are_rejected_at_the_opening_line() {
    let long_tail = format!("1,2,3\n1,2,\"x\n{}", "4,5,6\n".repeat(200_000));
    for (text, expected) in [
        (
            "1,2,3\n1,2,\"x\n4,5,6\n",
            "not closed before the end of the file",
        ),
        ("1,2,3\n1,2,\"x", "not closed before the end of the file"),
        ("1,2,3\n1,2,\"x\n4,5,y\"\n7,8,9\n", "continues to line 3"),
        ("1,2,3\n1,\"x,3\n4,y\",6\n", "continues to line 3"),
        (&long_tail, "not closed within 1 MiB"),
    ] {
        let error = read_rows(text, Delimiter::Comma).unwrap_err();
        assert_eq!(error.line_number, 2, "{error:?}");
        assert!(error.message.contains(expected), "{error:?}");
    }
}

#[test]
fn line_over_the_limit_is_rejected() {
    let error = read_rows(&"0".repeat(MAX_LINE_BYTES + 1), Delimiter::Comma).unwrap_err();
    assert!(error.message.contains("over 1 MiB"), "{error:?}");
}

#[test]
fn excerpt_escapes_invisible_characters() {
    assert_eq!(
        format_excerpt("\u{feff}1\0\"µ\"".as_bytes()),
        "\\u{feff}1\\0\"µ\""
    );
    assert_eq!(
        format_excerpt(&[b'7'; 500]),
        format!("{}...", "7".repeat(40))
    );
}

#[test]
fn unquoted_line_is_split_at_every_delimiter() {
    // 0xac and 0x2d each differ from a comma in one bit.
    for filler in [0xac, 0x2d] {
        for comma_mask in 0..1u32 << 10 {
            let select_byte = |index: u32| {
                if comma_mask >> index & 1 == 1 {
                    b','
                } else {
                    filler
                }
            };
            let line: Vec<u8> = (0..10).map(select_byte).collect();
            let row = Delimiter::Comma.split_line(&line);
            assert!(
                row.iter_cells().eq(line.split(|&byte| byte == b',')),
                "{line:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    /// The first line ends near the end of the `csv` parser's buffer (8 KiB) or of the line
    /// reader's buffer (64 KiB).
    #[test]
    fn buffer_boundaries_do_not_change_rows(
        buffer_size in prop::sample::select(vec![1usize << 13, 1 << 16]),
        offset in 0..6usize,
        line_endings in prop::collection::vec(
            prop::sample::select(vec!["\n", "\r", "\r\n", "\r\r\n"]),
            3,
        ),
    ) {
        let long_cell = "x".repeat(buffer_size + 1 - offset);
        let lines = [long_cell.as_str(), "y", "z"].into_iter().zip(line_endings);
        let text: String = lines.flat_map(|(line, line_ending)| [line, line_ending]).collect();
        let expected = [format!("1:{long_cell}"), "2:y".into(), "3:z".into()];
        prop_assert!(read_rows(&text, Delimiter::Comma).unwrap() == expected);
    }
}
