//! Tests the numerical experiments of `dotcheck study`, at small sizes, against known values.

use serde_json::{Value, json};

use crate::common::TestDirectory;

/// Runs a study, checks its CSV and SVG files, and returns the cells of `columns` for each row.
fn run_study(arguments: &str, columns: &[&str]) -> Value {
    let directory = TestDirectory::new();
    let output = directory.run_dotcheck(&format!("study {arguments} --json"));
    let report = output.assert_exit_code(0).parse_json();
    let rows = report["rows"].as_array().unwrap();
    let csv_text = directory.read_file(report["files"][0].as_str().unwrap());
    assert_eq!(csv_text.lines().count(), rows.len() + 1);
    let svg_text = directory.read_file(report["files"][1].as_str().unwrap());
    roxmltree::Document::parse(&svg_text).unwrap();
    let select_cells =
        |row: &Value| Value::from_iter(columns.iter().map(|&name| row[name].clone()));
    rows.iter().map(select_cells).collect()
}

#[test]
fn values_study_lists_subnormal_and_normal_numbers() {
    let rows = run_study("values", &["with_subnormals", "flushed", "without_zero"]);
    assert_eq!(rows[3], json!([0.75, 0.0, 0.875]));
    assert_eq!(rows[11], json!([3.5, 3.5, 3.5]));
}

#[test]
fn summation_result_depends_on_order() {
    let rows = run_study(
        "summation --format e2m2 --values 1,1,0.25,0.25",
        &["order", "sum"],
    );
    assert_eq!(rows[0], json!(["sequential", 2.0]));
    assert_eq!(rows[3], json!(["pairwise", 2.5]));
}

#[test]
fn harmonic_series_stagnates_at_known_terms() {
    let arguments = "harmonic --format fp16,bf16,e4m3 --round rne -n 1000";
    let rows = run_study(arguments, &["stagnates_at", "sum"]);
    assert_eq!(rows, json!([[513, 7.0859375], [65, 5.0625], [9, 3.0]]));
}

#[test]
fn circle_ends_at_known_points() {
    let rows = run_study(
        "circle --format bf16 --round rne -n 32,2048,8192",
        &["u", "v"],
    );
    assert_eq!(
        rows,
        json!([[1.8515625, 0.15625], [0.90625, -0.734375], [1.0, -0.25]])
    );
}

#[test]
fn elimination_gives_known_solutions() {
    let rows = run_study("elimination --format bf16,fp16", &["x1", "x2", "x3"]);
    assert_eq!(rows[1][0], "NaN");
    assert_eq!(rows[2], json!([0.0, 1.0, null]));
    assert_eq!(rows[4], json!([0.9921875, 2.0, 3.015625]));
    assert_eq!(rows[5], json!([1.0, 1.0, null]));
    assert_eq!(rows[6][0], 0.98974609375);
    assert_eq!(rows[9][0], 0.98193359375);
    assert_eq!(rows[10], json!([1.0, 2.0, 3.0]));
}

#[test]
fn conjugate_gradients_take_known_iteration_counts() {
    let rows = run_study("cg -n 100", &["iterations", "cancellations"]);
    assert_eq!(rows[0][0], 148.0);
    assert_eq!(rows[1], json!([144.0, 105.0]));
    assert_eq!(rows[5][0], 50.0);
}

#[test]
fn decay_stagnates_in_bf16() {
    // Each step changes y by at most 1/1000 of its value. That is less than half of the bf16 ULP
    // below a power of two, so y rounds back to its starting value.
    let rows = run_study("decay --format bf16 --round rne -n 1000", &["y"]);
    assert_eq!(rows, json!([[0.015625], [1.0]]));
}
