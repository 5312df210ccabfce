//! Tests that vector files are read in every accepted form, and that errors name their location.

use std::io::Cursor;

use proptest::prelude::*;

use super::*;
use crate::bench::{Target, Top};
use dotcheck_core::batch::{Chunk, Layout, Vector};
use dotcheck_core::error::Result;
use dotcheck_core::unit::Unit;

const VALID_FILE: &str = "a0,a1,b0,b1,c,d\n0x3c00,0x0001,0x3e00,0xbc00,0x3f800000,0x40200000\n";

/// Reads all chunks of a file with the content `bytes`, for the unit `unit_spec`.
fn read_chunks_for_unit(unit_spec: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Chunk>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut reader = VectorReader::open(file.path())?;
    let modes = [unit_spec
        .parse::<Unit>()?
        .with_lanes(reader.get_lane_count())];
    std::iter::from_fn(|| {
        reader
            .read_chunk(&modes, Layout::from_unit(&modes[0]))
            .transpose()
    })
    .collect()
}

fn read_chunks(bytes: impl AsRef<[u8]>) -> Result<Vec<Chunk>> {
    read_chunks_for_unit("v100-fp16-fp32", bytes)
}

#[test]
fn encodings_delimiters_and_line_endings_give_same_vector() {
    let utf16: Vec<u8> = format!("\u{feff}{VALID_FILE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        VALID_FILE.into(),
        format!("\u{feff}{}", VALID_FILE.replace('\n', "\r\n")),
        VALID_FILE.replace('\n', "\r"),
        VALID_FILE.replace(',', ";"),
        VALID_FILE.replace(',', "\t"),
        VALID_FILE.replace(',', " , ").to_uppercase(),
        VALID_FILE.replace("0x", ""),
        VALID_FILE.replace('\n', ",,\n"),
        format!(
            "Captured on a bench, \"rev 2\n\n{}\n,,,,,\n",
            VALID_FILE.replacen('\n', "\n\n", 1)
        ),
        "d,note,c,b1,b0,a1,a0\r\n0x40200000,\"x,y\",0x3f800000,0xbc00,0x3e00,0x1,\"0x3c00\"\r\n"
            .into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let text = String::from_utf8_lossy(&bytes);
        let [chunk] = &read_chunks(&bytes).unwrap()[..] else {
            panic!("{text}")
        };
        let expected = Vector {
            a: vec![0x3c00, 1],
            b: vec![0x3e00, 0xbc00],
            c: 0x3f80_0000,
            ..Vector::default()
        };
        assert_eq!(chunk.batch.len(), 1, "{text}");
        assert_eq!(chunk.batch.get_vector(0), expected, "{text}");
        assert_eq!(chunk.recorded.as_ref().unwrap().d, [0x4020_0000], "{text}");
    }
}

#[test]
fn errors_name_line_column_and_cause() {
    for (text, expected) in [
        (
            VALID_FILE.replace("0xbc00", "0xbcg0"),
            ":2: column 4 (b1): `0xbcg0` is not an encoding",
        ),
        (
            VALID_FILE.replace("0xbc00", "-1.0").replace('\n', "\n\n"),
            ":3: column 4 (b1): `-1.0` is not",
        ),
        (
            format!("title\r\n{VALID_FILE}\n0x1").replace('\n', "\r\n"),
            ":5: the row `0x1` has only 1 of the header's 6 cells",
        ),
        (
            VALID_FILE.replace("0xbc00", "0x1bc00"),
            "does not fit 16 bits",
        ),
        (
            VALID_FILE.replace("0x", "").replace("3e00", "3"),
            "changed by a spreadsheet",
        ),
        (
            "a0,b0,c,d\n1000,1000,00000000,10000000\n".into(),
            "could be hex or decimal",
        ),
        (
            VALID_FILE.replace("0x0001", "0x0001,0x0001"),
            "the row has 7 cells",
        ),
        (VALID_FILE.replace("b1", "b2"), "no column `a2`"),
        (
            VALID_FILE.replace("a1", "a0"),
            "columns 1 and 2 are both named `a0`",
        ),
        (VALID_FILE.replace("a1", "a4096"), "at most 4096 lanes"),
        (
            format!("{VALID_FILE}\"{}", "0".repeat(3 << 20)),
            "over 1 MiB",
        ),
        (String::new(), "no header"),
    ] {
        let error = read_chunks(text).unwrap_err().to_string();
        assert!(
            error.contains(expected),
            "expected `{expected}` in: {error}"
        );
    }
    let error =
        read_chunks_for_unit("fixed-float", "a0,b0,c,d\n0x1,0x40000000,0x0,0x2").unwrap_err();
    assert!(error.to_string().contains("the unit is an adder"));
}

/// Returns a file that has a column `note`, and one row for each of `notes`.
fn create_file_with_notes(notes: &[&str]) -> String {
    let rows = notes
        .iter()
        .map(|note| format!("0x3c00,0x3c00,0x00000000,0x3f800000,{note}\n"));
    format!("a0,b0,c,d,note\n{}", rows.collect::<String>())
}

fn read_line_numbers(text: &str) -> Vec<Vec<u64>> {
    read_chunks(text)
        .unwrap()
        .into_iter()
        .map(|chunk| chunk.line_numbers)
        .collect()
}

#[test]
fn every_row_is_read_with_its_line_number() {
    let valid_file = create_file_with_notes(&["x", "y"]);
    for (text, expected) in [
        (valid_file.replacen('\n', "\r", 2), vec![2, 3]),
        (valid_file.replace('\n', "\r\r\n"), vec![2, 3]),
        (valid_file.replace(",x", ""), vec![2, 3]),
        (valid_file.trim_end().into(), vec![2, 3]),
        (valid_file.replace("note", ""), vec![2, 3]),
        (
            create_file_with_notes(&["1.0", "2"]).replace("note", "gap"),
            vec![2, 3],
        ),
        (format!("# {valid_file}"), vec![2, 3]),
        (format!("Seed,0x1234\na,b,c,d\n{valid_file}"), vec![4, 5]),
        (
            format!("{valid_file}\u{feff}{}", valid_file.to_uppercase()),
            vec![2, 3, 5, 6],
        ),
        (
            create_file_with_notes(&["\"two,\nlines\"", "5\" disk", "#N/A"]),
            vec![2, 4, 5],
        ),
    ] {
        assert_eq!(read_line_numbers(&text), [expected], "{text}");
    }
}

#[test]
fn file_in_which_a_row_could_be_skipped_is_rejected() {
    let valid_file = create_file_with_notes(&["x", "y"]);
    let row = "0x3c00,0x3c00,0x00000000,0x3f800000";
    for (text, expected) in [
        (
            create_file_with_notes(&["x", "\"y", "z"]),
            ":3: a quote (\") in this row is not closed",
        ),
        (
            create_file_with_notes(&["\"x", "y", "z\""]),
            ":2: the quoted cell `x\\n0x3c00",
        ),
        (
            create_file_with_notes(&["\"x", "\"y\""]),
            "continues to line 3",
        ),
        (valid_file.replace("note", "\"note"), ":1: a quote"),
        (
            format!("title\n{row}\n{valid_file}"),
            ":2: `0x3c00,0x3c00,0x00000000,0x3f800000` could be",
        ),
        (
            format!("{}\n{valid_file}", row.replace(',', ";")),
            "above the header on line 2",
        ),
        (
            format!("{}\n{valid_file}", row.replace("0x", "")),
            "above the header on line 2",
        ),
        (
            "3C00 4000 1000 4000\n3C00 4000 1000 4000 01\n".into(),
            "not TestFloat's five hex words",
        ),
        (
            format!("{valid_file}b0,a0,c,d,note\n{row}\n"),
            ":4: this header's columns differ",
        ),
        (
            format!("{valid_file}#REF!,#REF!,#REF!,#REF!\n"),
            ":4: column 1 (a0): `#REF!` is not",
        ),
        (
            format!("{valid_file}{}", &row[..row.len() - 2]),
            ":4: column 4 (d): `0x3f8000` is shorter",
        ),
        (
            format!("a0,b0,c,d,mode\n{row},1\n"),
            "(mode): `1` is not an integer from 0 to 0",
        ),
        (
            format!("a0,b0,c,d,case,power_up\n{row},1,5\n{row},1,6\n"),
            "`6` differs from 5",
        ),
    ] {
        let error = read_chunks(&text).unwrap_err().to_string();
        assert!(
            error.contains(expected),
            "expected `{expected}` in: {error}"
        );
    }
}

#[test]
fn repeated_header_starts_a_new_case() {
    let file = "a0,b0,c,d,case\n0x0,0x0,0x0,0x0,1\n0x0,0x0,0x0,0x0,1\n";
    assert_eq!(read_line_numbers(&file.repeat(2)), [[2, 3], [5, 6]]);
}

#[test]
fn case_is_one_chunk_beyond_the_chunk_length() {
    let text = format!("a0,b0,c,d,case\n{}", "0x0,0x0,0x0,0x0,1\n".repeat(20_000));
    assert_eq!(read_chunks(&text).unwrap().len(), 1);
    assert_eq!(read_chunks(text.replace("case", "note")).unwrap().len(), 2);
}

#[test]
fn unprefixed_hex_is_detected_once_per_file() {
    let ambiguous = "a0,b0,c,d,case\n1000,3e00,00000000,10000000,1\n";
    let chunks = read_chunks(format!("{ambiguous}3c00,3c00,00000000,3f800000,2\n")).unwrap();
    assert_eq!(chunks.len(), 2);
    assert_eq!(chunks[0].batch.get_vector(0).a, [0x1000]);
    // Neither a repeated header nor a column that is not read shows that the cells are hex.
    for text in [ambiguous.repeat(2), ambiguous.replace(",1\n", ",face\n")] {
        let error = read_chunks(&text).unwrap_err().to_string();
        assert!(
            error.contains(":2: column 1 (a0): `1000` could be hex or decimal"),
            "{error}"
        );
    }
}

#[test]
fn unread_columns_are_listed() {
    let stream = "A0,b0,c,d,,rtl,beats,r0,gap\n".as_bytes();
    let mut reader = VectorReader::new("test".as_ref(), stream).unwrap();
    let modes: [Unit; 1] = ["v100-fp16-fp32".parse().unwrap()];
    reader
        .read_chunk(&modes, Layout::from_unit(&modes[0]))
        .unwrap();
    assert_eq!(reader.get_unread_columns(), ["rtl", "beats", "r0"]);
}

#[test]
fn selected_result_columns_are_parsed() {
    let stream = "a0,b0,c,d,rtl,rtl_flags\n0x0,0x0,0x0,0x0,0x3f800000,0x1\n".as_bytes();
    let mut reader = VectorReader::new("test".as_ref(), stream).unwrap();
    reader
        .read_result_columns(&["rtl_flags".into(), "rtl".into()])
        .unwrap();
    let modes: [Unit; 1] = ["v100-fp16-fp32".parse().unwrap()];
    reader
        .read_chunk(&modes, Layout::from_unit(&modes[0]))
        .unwrap();
    assert_eq!(reader.get_result_columns(), [[1], [0x3f80_0000]]);
    assert!(reader.get_unread_columns().is_empty());
}

#[test]
fn testfloat_lines_are_vectors_with_flags() {
    let chunks = read_chunks_for_unit(
        "ieee:in_format=fp16,acc_format=fp16",
        "3C00 4000 1000 4000 01\r\n",
    )
    .unwrap();
    assert_eq!(chunks[0].batch.get_vector(0).c, 0x1000);
    assert_eq!(
        chunks[0].recorded.as_ref().unwrap().get(0).flags,
        dotcheck_core::number::Flags::INEXACT
    );
}

#[test]
fn missing_result_must_be_marked_and_accepted_by_caller() {
    let text = "a0,b0,c,d,fails,signature\n0x0,0x0,0x0,0x0,0,\n0x0,0x0,0x0,none,1,crash\n";
    let read_with_missing_results = |text: String| {
        let mut reader = VectorReader::new("case.csv".as_ref(), std::io::Cursor::new(text))?;
        reader.accept_missing_results();
        let modes = ["v100-fp16-fp32".parse::<Unit>()?];
        reader.read_chunk(&modes, Layout::from_unit(&modes[0]))
    };
    let chunk = read_with_missing_results(text.into()).unwrap().unwrap();
    assert_eq!(chunk.unrecorded_rows, [1]);

    let error = read_chunks(text).unwrap_err().to_string();
    assert!(error.contains("is no result"), "{error}");
    assert!(read_with_missing_results(text.replace("none", "")).is_err());
    assert!(read_with_missing_results(text.replace("signature", "note")).is_err());
}

#[test]
fn every_timing_column_is_written_as_it_was_read() {
    // Each numeric column has a different value, so that two swapped columns are detected.
    let names = "case,power_up,interrupt,gap,stall_at,stall,peek,offer_in_reset,wait_for_valid,\
        total_beats,repeat_count,interrupt_delay,prefix_beats";
    assert_eq!(TIMING_COLUMNS.join(","), names);
    let target = Target::unit("v100-fp16-fp32", Top::Accumulator).unwrap();
    for booleans in ["1,0,0", "0,1,0", "0,0,1"] {
        let cells = format!("9,2,flush,3,4,5,{booleans},60,7,8,10");
        let stream = Cursor::new(format!("a0,b0,c,d,{names}\n0x0,0x0,0x0,0x0,{cells}\n"));
        let mut reader = VectorReader::new("test".as_ref(), stream).unwrap();
        let chunk = reader
            .read_chunk(target.get_modes(), target.get_layout())
            .unwrap()
            .unwrap();
        assert_eq!(format_timing_cells(9, &chunk.schedule, 0).join(","), cells);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(256))]

    #[test]
    fn written_vector_is_read_back_unchanged(
        a in prop::collection::vec(0..64u64, 3),
        c: u16,
        d: u16,
        random: u32,
    ) {
        let spec = "ieee:in_format=e3m2,acc_format=bf16,block=3,out_round=sr_a";
        let modes = [spec.parse().unwrap()];
        let vector = Vector {
            b: a.iter().map(|a| 63 - a).collect(),
            a,
            c: c.into(),
            random: vec![random],
            ..Vector::default()
        };
        let mut chunk = Chunk::new(Layout::from_unit(&modes[0]));
        chunk.batch.push(&vector);
        let mut writer = VectorWriter::new(Vec::new(), &modes);
        writer.write_header(chunk.batch.get_layout(), ["note"]).unwrap();
        writer.write_row(&chunk.batch, 0, u64::from(d), ["x"]).unwrap();
        let read_chunk = read_chunks_for_unit(spec, writer.finish().unwrap()).unwrap().remove(0);
        prop_assert_eq!(read_chunk.batch.get_vector(0), vector);
        prop_assert_eq!(read_chunk.recorded.unwrap().d[0], u64::from(d));
    }

    #[test]
    fn corrupted_file_is_accepted_or_error_names_file(
        start in 0..VALID_FILE.len(),
        removed_count in 0..8usize,
        inserted_bytes: Vec<u8>,
    ) {
        let mut bytes = VALID_FILE.as_bytes().to_vec();
        bytes.splice(start..(start + removed_count).min(VALID_FILE.len()), inserted_bytes);
        if let Err(error) = read_chunks(bytes) {
            prop_assert!(error.to_string().contains(".tmp"), "{}", error);
        }
    }
}
