//! Tests which text matrices are accepted, and the messages for those that are rejected.

use dotcheck_core::number::Format;
use proptest::prelude::*;

use super::read_text_matrix;
use crate::array::{Array, FileKind};

fn assert_matrix(text: &str, column_count: usize, expected: &[f64]) {
    let array =
        read_text_matrix(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(
        array.get_shape(),
        [expected.len() / column_count, column_count],
        "{text:?}"
    );
    assert_eq!(array.values(), expected, "{text:?}");
}

/// Asserts, for each `(text, expected)` in `cases`, that `text` is rejected with a message that
/// contains `expected`.
fn assert_rejected(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let Err(error) = read_text_matrix(text.as_bytes()) else {
            panic!("{text:?} was accepted")
        };
        assert!(
            error.to_string().contains(expected),
            "{text:?}: expected `{expected}` in: {error}"
        );
    }
}

#[test]
fn titles_comments_and_padding_do_not_change_the_matrix() {
    for text in [
        "1,2\r3,4\r\n\n",
        "1, 2\n\n3,\t4,\n",
        "\n1|2\n# 5|6\n3|4",
        "Layer 1\n\n1 2\n3 4\n",
        "Weights, \"layer 1\n\nx,y\n1,2\n3,4\n",
        "Weights,\n,\n1,2\n3,4\n",
        "#####\n## Weights\n#####\n1\t2\n3\t4\n",
        "\"V1\",\"V2\"\n\"1\",\"2\"\n3,4\n",
        "1,2\n3,4",
        "\u{feff}x;y\r\n1;\"2\";\r\n\r\n3;4;\r\n",
        "Layer 1\n# w\n 1 2\r3  4",
    ] {
        assert_matrix(text, 2, &[1.0, 2.0, 3.0, 4.0]);
    }
    assert_matrix("value\n1.5\n# note\n−2\n\n\n", 1, &[1.5, -2.0]);
}

#[test]
fn unambiguous_matrices_are_accepted() {
    assert_matrix("1,0\n0,1\n", 2, &[1.0, 0.0, 0.0, 1.0]);
    assert_matrix("19,22\n43,50\n", 2, &[19.0, 22.0, 43.0, 50.0]);
    assert_matrix("7,8\n9,10\n11,12\n", 2, &[7.0, 8.0, 9.0, 10.0, 11.0, 12.0]);
    assert_matrix(
        "0.0,1.0,2.0\n1,2,3\n2,3,4\n",
        3,
        &[0.0, 1.0, 2.0, 1.0, 2.0, 3.0, 2.0, 3.0, 4.0],
    );
    assert_matrix("1,0.5\n2,0.25\n", 2, &[1.0, 0.5, 2.0, 0.25]);
    assert_matrix("1,5\n", 2, &[1.0, 5.0]);
}

#[test]
fn corrections_that_messages_suggest_are_accepted() {
    assert_matrix("0, 5\n1, 25\n", 2, &[0.0, 5.0, 1.0, 25.0]);
    assert_matrix("0.0,1.0\n0.5,1.5\n", 2, &[0.0, 1.0, 0.5, 1.5]);
    assert_matrix("0.0,1.5\n1.0,2.5\n", 2, &[0.0, 1.5, 1.0, 2.5]);
    assert_matrix("# Layer 1\n1 2\n", 2, &[1.0, 2.0]);
}

#[test]
fn decimal_commas_are_rejected() {
    assert_rejected(&[
        (
            "0,5\n1,25\n",
            "line 1: `0,5` could be two numbers, or one with a decimal comma",
        ),
        ("Value\n1,2\n3,4\n", "line 2: `1,2` could be two"),
        ("x,y\n1,2,3,4\n", "line 2: `1,2` could be two"),
        ("1,2\n3,04\n", "decimal comma"),
        ("-0,3\n", "decimal comma"),
        ("−0,3\n", "decimal comma"),
        ("3,14\n2,72\n", "decimal comma"),
        ("0,1\n0,2\n0,3\n", "decimal comma"),
        ("1,2\n3,4567\n", "decimal comma"),
        ("1,23E-03\n4,56E+01\n", "decimal comma"),
        ("1,234.5\n2,345.6\n", "thousands separator"),
        (
            "2\n1,5\n",
            "line 2: the row `1,5` has length 2, but the rows above have length 1",
        ),
        (
            "1,5;2,5\n",
            "line 1: column 1: `1,5` is not a number; use one delimiter",
        ),
        ("1,5 2,5\n", "decimal commas"),
    ]);
}

#[test]
fn row_indices_and_names_are_rejected() {
    assert_rejected(&[
        (
            "0,1,2\n1e-05,2.0,3.0\n",
            "line 1: `0,1,2` could be data or the columns' numbers",
        ),
        ("0,1,2\n1,2,3\n4,5.5,6\n", "the columns' numbers"),
        ("1;2\n0.5;inf\n", "the columns' numbers"),
        ("0\n1.5\n2.5\n", "the columns' numbers"),
        (
            ",x,y\n7,1.5,2.5\n",
            "line 1: in the header `,x,y`, column 1 could be data or a row index",
        ),
        ("\"\",\"V1\"\n\"1\",5\n", "a row index"),
        ("Unnamed: 0,x\n3,1\n9,2\n", "a row index"),
        (
            "\"V1\" \"V2\"\n\"1\" 5 6\n\"2\" 7 8\n",
            "line 2: column 1, which starts with `1`",
        ),
        ("0,1.5,2.5\n1,3.5,4.5\n", "a row index"),
        ("step,x\n1,1.5\n2,2.5\n", "a row index"),
        (",0,1\n0,1.5,2.5\n", "line 1: column 1: the cell is empty"),
        (
            "r1 1.5 2.5\nr2 3.5 4.5\n",
            "line 1: `r1 1.5 2.5` could be a heading, or a row with a name",
        ),
    ]);
}

#[test]
fn possible_rows_are_rejected_instead_of_skipped() {
    assert_rejected(&[
        (
            "NA 2.5\n3.5 4.5\n",
            "line 1: column 1: `NA` is not a number; write nan",
        ),
        ("#DIV/0!,#WERT!\n3.5,4.5\n", "line 1: column 1: `#DIV/0!`"),
        ("x\n#N/A\n1.5\n", "line 2: column 1: `#N/A`"),
        ("#### 2.5\n3.5 4.5\n", "line 1: column 1: `####`"),
        ("-;-\n3.5;4.5\n", "line 1: column 1: `-`"),
        (
            "oops 2.5\n3.5 4.5\n",
            "line 1: `oops 2.5` could be a heading",
        ),
        ("about 1.5\n2.5\n", "line 1: `about 1.5` could be a heading"),
        (
            "１．５\n2.5\n",
            "line 1: column 1: `１．５` is not a number",
        ),
        (
            "xxxx,xxxx\n3.5,4.5\n",
            "line 1: `xxxx,xxxx` could be a heading",
        ),
        ("1.5,2.5\n,\n3.5,4.5\n", "line 2: the line has no numbers"),
        ("1.5\t2.5\n\t\n", "line 2: the line has no numbers"),
        (",\n3.5,4.5\n", "line 1: the line has no numbers"),
        ("x,y\n,\n3.5,4.5\n", "line 2: the line has no numbers"),
        ("1.5\n\n2.5\n", "line 2: the line has no numbers"),
        ("x\n\n2.5\n", "line 2: the line has no numbers"),
        ("1.5\n\"\"\n", "line 2: the line has no numbers"),
        ("1.5,\"2.5\n3.5,4.5\n", "line 1: a quote"),
        ("x,y\n1.5,2.5\nx,y\n3.5,4.5\n", "line 3: column 1: `x`"),
    ]);
}

#[test]
fn incomplete_and_inexact_values_are_rejected() {
    assert_rejected(&[
        (
            "x,y,z\n1.5,2.5,\n3.5,4.5,\n",
            "line 2: column 3: the cell is empty",
        ),
        ("1.5,2.5\n3.5,\n", "line 2: column 2: the cell is empty"),
        ("1.5,2.5\n3.5", "line 2: the row `3.5` has length 1"),
        ("1.500e-03\n-2.500e-0", "line 2: `-2.500e-0` is shorter"),
        ("1e999\n", "beyond the range of fp64"),
        ("-9007199254740993\n", "fp64 cannot represent exactly"),
    ]);
}

#[test]
fn malformed_tables_are_rejected() {
    assert_rejected(&[
        ("1,2\n3", "line 2: the row `3` has length 1"),
        ("1,5;2,5\n3;4", "`1,5` is not a number"),
        ("x,2\n3,4", "`x,2` could be a heading"),
        (",0\n0,1", "line 1: column 1: the cell is empty"),
        ("1,,2", "line 1: column 2: the cell is empty"),
        ("0x10\n1", "`0x10` is not a number"),
        ("x,y", "there is no row of numbers"),
        ("1,2\n#N/A,4", "line 2: column 1: `#N/A`"),
        ("0,1\n0.5,1.5", "the columns' numbers"),
    ]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn written_matrix_is_never_ambiguous(
        delimiter in prop::sample::select(vec![',', '\t', ' ']),
        column_count in 1..4usize,
        values in prop::collection::vec(
            prop_oneof![(0..3u8).prop_map(f64::from), any::<f64>()],
            12,
        ),
    ) {
        let array = Array::new([12 / column_count, column_count], values).unwrap();
        let mut text = Vec::new();
        let encoded = array.to_encoded(Format::FP64);
        encoded.write_to_stream(FileKind::Text { delimiter }, &mut text).unwrap();
        prop_assert_eq!(read_text_matrix(&text[..]).unwrap(), array);
    }
}
