//! Renders the result of a study as a text table, CSV, JSON and an SVG plot.

use plotters::style::RGBColor;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::chart::{ASPECT_RATIO, Axis, BLUE, Chart, GRAY, GREEN, RED, Series, SeriesStyle};
use super::format::{format_short_number, render_table};
use crate::workload::study::{AxisScale, CurveStyle, Plot, Point, Study, StudyReport};

/// The colors of measured curves, from the Okabe-Ito palette. The last four are reddish purple,
/// orange, sky blue and black.
const CURVE_COLORS: [RGBColor; 7] = [
    BLUE,
    RED,
    GREEN,
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
];
/// A number with more characters is rounded in the text table. CSV and JSON have every digit.
const MAX_NUMBER_CHARS: usize = 14;

/// The output of `study --json`.
#[derive(Serialize)]
struct StudyJson<'a> {
    study: String,
    title: &'a str,
    /// One object for each row of the table, with the column names as keys.
    rows: Vec<Map<String, Value>>,
    /// The paths of the CSV file and the SVG file.
    files: &'a [String],
}

/// Formats `cell` with every digit. A null cell is empty.
fn format_full_cell(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        _ => cell.to_string().trim_end_matches(".0").into(),
    }
}

/// Formats `cell` for the text table.
fn format_short_cell(cell: &Value) -> String {
    let text = format_full_cell(cell);
    match cell.as_f64().filter(|_| text.len() > MAX_NUMBER_CHARS) {
        Some(number) if (0.1..1e5).contains(&number.abs()) => format!("{number:.5}"),
        Some(number) => format_short_number(number),
        None if text.is_empty() => "-".into(),
        None => text,
    }
}

/// Renders the title and the table as text.
pub fn render_study_table(report: &StudyReport) -> String {
    let rows = report
        .rows
        .iter()
        .map(|row| row.iter().map(format_short_cell).collect());
    format!("{}\n\n{}", report.title, render_table(report.columns, rows))
}

/// Renders the table as a CSV file with a header.
pub fn render_study_csv(report: &StudyReport) -> Vec<u8> {
    const INFALLIBLE_WRITE: &str = "rows of equal length can always be written to memory";
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(report.columns).expect(INFALLIBLE_WRITE);
    for row in &report.rows {
        writer
            .write_record(row.iter().map(format_full_cell))
            .expect(INFALLIBLE_WRITE);
    }
    writer.into_inner().expect(INFALLIBLE_WRITE)
}

/// Renders the title, the table and the paths of the written `files` as JSON.
pub fn render_study_json(study: Study, report: &StudyReport, files: &[String]) -> Value {
    let convert_row = |row: &Vec<Value>| {
        let keys = report.columns.iter().map(ToString::to_string);
        Map::from_iter(keys.zip(row.iter().cloned()))
    };
    let rows = report.rows.iter().map(convert_row).collect();
    json!(StudyJson {
        study: study.to_string(),
        title: &report.title,
        rows,
        files
    })
}

/// Assigns a style and a color to each curve, and omits the points that the y axis cannot show.
fn create_series(plot: &Plot) -> Vec<Series> {
    let is_plottable = |point: &&Point| {
        point.y.is_finite() && (point.y > 0.0 || plot.y_axis.scale != AxisScale::Log)
    };
    let mut colors = CURVE_COLORS.into_iter().cycle();
    // A curve of the style `Bound` has the color of the measured curve that precedes it.
    let mut measured_color = GRAY;
    let mut series = Vec::new();
    for curve in &plot.curves {
        if matches!(curve.style, CurveStyle::Line | CurveStyle::Dots) {
            measured_color = colors.next().unwrap_or(GRAY);
        }
        let style = match curve.style {
            CurveStyle::Bound | CurveStyle::Reference => SeriesStyle::Dashed,
            CurveStyle::Line if curve.points.len() > 1 => SeriesStyle::Line,
            CurveStyle::Line | CurveStyle::Dots => SeriesStyle::Points,
        };
        let plottable_points = curve.points.iter().filter(is_plottable);
        series.push(Series {
            name: curve.name.clone(),
            style,
            color: if curve.style == CurveStyle::Reference {
                GRAY
            } else {
                measured_color
            },
            points: plottable_points.map(|point| (point.x, point.y)).collect(),
        });
    }
    series
}

/// Renders the plot as an SVG file.
pub fn render_study_svg(report: &StudyReport) -> String {
    let Plot { x_axis, y_axis, .. } = report.plot;
    let series = create_series(&report.plot);
    let points = series.iter().flat_map(|series| &series.points);
    let x_values = points.clone().map(|&(x, _)| x);
    let y_values = points.map(|&(_, y)| y);
    let mut x = Axis::from_values(x_axis.label, x_values, x_axis.scale == AxisScale::Log);
    let y = Axis::from_values(y_axis.label, y_values, y_axis.scale == AxisScale::Log);
    if x_axis.scale == AxisScale::Equal {
        // The x range is widened until one unit has the same length on both axes.
        let required_width = ASPECT_RATIO * (y.range.end - y.range.start);
        let margin = (required_width - (x.range.end - x.range.start)).max(0.0) / 2.0;
        x.range = x.range.start - margin..x.range.end + margin;
    }
    Chart {
        title: report.title.clone(),
        x,
        y,
        series,
        labels: Vec::new(),
    }
    .render_svg()
}
