//! Defines the result of a study, which is a table and a plot.

use serde_json::Value;

/// The mapping from values to positions along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisScale {
    /// Equal differences have equal lengths.
    Linear,
    /// Equal ratios have equal lengths.
    Log,
    /// The scale is linear, and a difference of 1 has the same length as on the other axis.
    Equal,
}

/// One axis of a plot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlotAxis {
    /// The text beside the axis.
    pub label: &'static str,
    /// The scale of the axis.
    pub scale: AxisScale,
}

impl PlotAxis {
    pub(super) fn with_linear_scale(label: &'static str) -> Self {
        Self {
            label,
            scale: AxisScale::Linear,
        }
    }

    pub(super) fn with_log_scale(label: &'static str) -> Self {
        Self {
            label,
            scale: AxisScale::Log,
        }
    }
}

/// The meaning of a curve, which determines how it is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CurveStyle {
    /// Measured points that are connected by a line.
    Line,
    /// Measured points that are not connected.
    Dots,
    /// An exact solution, or a bound that applies to several curves.
    Reference,
    /// A bound on the preceding measured curve.
    Bound,
}

/// A point of a curve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The value on the horizontal axis.
    pub x: f64,
    /// The value on the vertical axis.
    pub y: f64,
}

/// One data series of a plot.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// The name in the legend.
    pub name: String,
    /// How the curve is drawn.
    pub style: CurveStyle,
    /// The points, in drawing order.
    pub points: Vec<Point>,
}

/// The data of a plot.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    /// The horizontal axis.
    pub x_axis: PlotAxis,
    /// The vertical axis.
    pub y_axis: PlotAxis,
    /// The data series, in the order of the legend.
    pub curves: Vec<Curve>,
}

/// The result of a study.
#[derive(Clone, Debug, PartialEq)]
pub struct StudyReport {
    /// A one-line title for the table and the plot.
    pub title: String,
    /// The names of the table's columns.
    pub columns: &'static [&'static str],
    /// The table's cells. Each is a string, a number or a boolean, or null if no value applies.
    pub rows: Vec<Vec<Value>>,
    /// The plot of the results.
    pub plot: Plot,
}

/// Converts `value` to a cell. JSON has no NaN or infinity, so those become strings.
fn create_number_cell(value: f64) -> Value {
    if value.is_finite() {
        value.into()
    } else {
        value.to_string().into()
    }
}

impl StudyReport {
    pub(super) fn new(
        title: impl Into<String>,
        columns: &'static [&'static str],
        x_axis: PlotAxis,
        y_axis: PlotAxis,
    ) -> Self {
        let plot = Plot {
            x_axis,
            y_axis,
            curves: Vec::new(),
        };
        Self {
            title: title.into(),
            columns,
            rows: Vec::new(),
            plot,
        }
    }

    /// Adds a row of `labels` followed by `measurements`. Any remaining cells are null.
    pub(super) fn add_row(
        &mut self,
        labels: impl IntoIterator<Item = Value>,
        measurements: impl IntoIterator<Item = f64>,
    ) {
        let mut row = Vec::from_iter(labels);
        row.extend(measurements.into_iter().map(create_number_cell));
        row.resize(self.columns.len(), Value::Null);
        self.rows.push(row);
    }

    /// Appends `points` to the curve called `name`, and creates that curve if it does not exist.
    pub(super) fn add_points(
        &mut self,
        name: &str,
        style: CurveStyle,
        points: impl IntoIterator<Item = Point>,
    ) {
        match self.plot.curves.iter_mut().find(|curve| curve.name == name) {
            Some(curve) => curve.points.extend(points),
            None => {
                let points = Vec::from_iter(points);
                self.plot.curves.push(Curve {
                    name: name.into(),
                    style,
                    points,
                });
            }
        }
    }

    /// Returns the index of the column called `name`.
    ///
    /// # Panics
    /// Panics if the table has no such column.
    pub fn column(&self, name: &str) -> usize {
        let index = self.columns.iter().position(|column| *column == name);
        index.unwrap_or_else(|| panic!("there is no column `{name}` in {:?}", self.columns))
    }
}
