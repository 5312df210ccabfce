//! Draws a chart of lines, areas and points as an SVG element, for a file or an HTML page.

use std::ops::Range;

use maud::html;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::coord::types::{RangedCoordf64, RangedCoordi32};
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::escape::replace_control_characters;
use super::format::format_short_number;

// All lengths are in pixels.
const WIDTH: u32 = 760;
const HEIGHT: u32 = 480;
const TITLE_HEIGHT: u32 = 68;
const RIGHT_MARGIN: u32 = 24;
/// The distance between an axis description and the edge of the image.
const EDGE_MARGIN: u32 = 8;
const X_AXIS_HEIGHT: u32 = 56;
const Y_AXIS_WIDTH: u32 = 80;
const LEGEND_Y: i32 = 48;
const LEGEND_SYMBOL_WIDTH: i32 = 20;
const POINT_RADIUS: i32 = 4;

const FONT: &str = "sans-serif";
const TITLE_FONT_SIZE: i32 = 19;
/// The font size of the legend and of the axes.
const TEXT_FONT_SIZE: i32 = 15;
/// The mean width of a character, as a fraction of the font size.
const CHARACTER_WIDTH_RATIO: f64 = 0.45;
const DASH_LENGTH: i32 = 6;
const DASH_SPACING: i32 = 4;
/// The distance between a legend entry's symbol and its name.
const LEGEND_NAME_SPACING: i32 = 6;
/// The width of a legend entry in addition to its symbol and its name.
const LEGEND_ENTRY_SPACING: i32 = 24;
/// The maximum number of tick marks on an axis.
const MAX_TICK_COUNT: usize = 10;
/// The margin on each side of an axis, as a fraction of the range of its values.
const AXIS_MARGIN: f64 = 0.08;

/// The width of the plotting area divided by its height.
pub(super) const ASPECT_RATIO: f64 =
    (WIDTH - Y_AXIS_WIDTH - RIGHT_MARGIN) as f64 / (HEIGHT - TITLE_HEIGHT - X_AXIS_HEIGHT) as f64;

// These colors are from the Okabe-Ito palette, which color-blind readers can distinguish.
pub(super) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
pub(super) const RED: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
pub(super) const GREEN: RGBColor = RGBColor(0x00, 0x9e, 0x73);
pub(super) const GRAY: RGBColor = RGBColor(0x77, 0x77, 0x77);
const GRID_COLOR: RGBColor = RGBColor(0xe2, 0xe2, 0xe2);

/// The x and y coordinates of a point, in the units of the axes.
pub(super) type Point = (f64, f64);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A linear or logarithmic axis.
#[derive(Clone)]
pub(super) struct Axis {
    pub label: String,
    pub range: Range<f64>,
    pub is_log: bool,
}

#[derive(Clone, Copy)]
pub(super) enum SeriesStyle {
    Line,
    Dashed,
    /// A filled polygon through the points.
    Area,
    Points,
}

pub(super) struct Series {
    /// The name in the legend. A series with an empty name has no legend entry.
    pub name: String,
    pub style: SeriesStyle,
    pub color: RGBColor,
    pub points: Vec<Point>,
}

/// Text that is drawn next to a point.
pub(super) struct PointLabel {
    pub point: Point,
    pub text: String,
}

pub(super) struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// The labels in order of priority. A label that would overlap an earlier one is omitted.
    pub labels: Vec<PointLabel>,
}

impl Axis {
    /// Returns an axis whose range contains all finite `values`, with a margin.
    pub fn from_values(label: &str, values: impl IntoIterator<Item = f64>, is_log: bool) -> Self {
        let mut min = f64::MAX;
        let mut max = f64::MIN;
        for value in values {
            if value.is_finite() && (!is_log || value > 0.0) {
                min = min.min(value);
                max = max.max(value);
            }
        }
        let range = if min > max {
            1.0..10.0
        } else if is_log {
            let factor = ((max.ln() - min.ln()) * AXIS_MARGIN).exp().max(1.05);
            (min / factor).max(f64::MIN_POSITIVE)..(max * factor).min(f64::MAX)
        } else if min < max {
            let margin = (max - min) * AXIS_MARGIN;
            min - margin..max + margin
        } else {
            let margin = max.abs().max(1.0) / 10.0;
            min - margin..max + margin
        };
        Self {
            label: label.into(),
            range,
            is_log,
        }
    }

    /// Returns tick positions at powers of ten, and at 2 and 5 times those if the range spans less
    /// than a factor of 3,000.
    fn list_log_ticks(&self) -> Vec<f64> {
        let Range { start, end } = self.range;
        let exponents = start.log10().floor() as i32..end.log10().ceil() as i32;
        let factors: &[f64] = if end < 3e3 * start {
            &[1.0, 2.0, 5.0]
        } else {
            &[1.0]
        };
        let mut ticks = Vec::new();
        for exponent in RangedCoordi32::from(exponents).key_points(MAX_TICK_COUNT) {
            ticks.extend(factors.iter().map(|factor| factor * 10f64.powi(exponent)));
        }
        ticks.retain(|tick| self.range.contains(tick));
        ticks
    }
}

// plotters has separate types for linear and logarithmic axes, but a chart selects its scales at
// run time.
impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    /// Converts `value` to a pixel coordinate. A value outside the range is drawn at the edge.
    fn map(&self, &value: &f64, pixel_limits: (i32, i32)) -> i32 {
        let apply_scale = |value: f64| if self.is_log { value.ln() } else { value };
        let start = apply_scale(self.range.start);
        let fraction = (apply_scale(value) - start) / (apply_scale(self.range.end) - start);
        let fraction = if fraction.is_nan() {
            0.0
        } else {
            fraction.clamp(0.0, 1.0)
        };
        RangedCoordf64::from(0.0..1.0).map(&fraction, pixel_limits)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        // A logarithmic range that spans a factor of 8 or less may contain no power of ten, so it
        // gets linear ticks.
        if self.is_log && self.range.end > 8.0 * self.range.start {
            self.list_log_ticks()
        } else {
            RangedCoordf64::from(self.range.clone()).key_points(hint)
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format(&value: &f64) -> String {
        format_short_number(value)
    }
}

impl Series {
    /// Draws a line, an area or points in the series' style. `pixels` holds the coordinates of its
    /// data points, or of its legend symbol.
    fn draw_shape(&self, canvas: &Canvas, pixels: Vec<(i32, i32)>) -> DrawResult {
        match self.style {
            SeriesStyle::Line => canvas.draw(&PathElement::new(pixels, self.color.stroke_width(2))),
            SeriesStyle::Dashed => canvas.draw(&DashedPathElement::new(
                pixels,
                DASH_LENGTH,
                DASH_SPACING,
                self.color.stroke_width(2),
            )),
            SeriesStyle::Area => canvas.draw(&Polygon::new(pixels, self.color.mix(0.3))),
            SeriesStyle::Points => pixels.into_iter().try_for_each(|center| {
                canvas.draw(&Circle::new(center, POINT_RADIUS, self.color.filled()))
            }),
        }
    }

    /// Draws the legend entry from x coordinate `left`, and returns the left edge of the next one.
    fn draw_legend_entry(
        &self,
        canvas: &Canvas,
        left: i32,
    ) -> Result<i32, DrawingAreaErrorKind<std::io::Error>> {
        let right = left + LEGEND_SYMBOL_WIDTH;
        let top = LEGEND_Y - 5;
        let bottom = LEGEND_Y + 5;
        let symbol = match self.style {
            SeriesStyle::Points => vec![(left.midpoint(right), LEGEND_Y)],
            SeriesStyle::Area => vec![(left, top), (right, top), (right, bottom), (left, bottom)],
            SeriesStyle::Line | SeriesStyle::Dashed => vec![(left, LEGEND_Y), (right, LEGEND_Y)],
        };
        self.draw_shape(canvas, symbol)?;
        draw_text(
            canvas,
            &self.name,
            TEXT_FONT_SIZE,
            (right + LEGEND_NAME_SPACING, top),
        )?;
        Ok(right + LEGEND_ENTRY_SPACING + estimate_text_width(&self.name, TEXT_FONT_SIZE))
    }
}

/// Estimates the width of `text` in pixels. The exact width depends on the viewer's fonts.
fn estimate_text_width(text: &str, font_size: i32) -> i32 {
    (CHARACTER_WIDTH_RATIO * f64::from(font_size) * text.chars().count() as f64) as i32
}

fn draw_text(canvas: &Canvas, text: &str, font_size: i32, top_left: (i32, i32)) -> DrawResult {
    canvas.draw(&Text::new(
        replace_control_characters(text),
        top_left,
        (FONT, font_size),
    ))
}

impl Chart {
    /// Returns the chart as one `<svg>` element.
    pub fn render_svg(&self) -> String {
        let mut svg = String::new();
        let canvas = SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT)).into_drawing_area();
        self.draw_chart(canvas)
            .expect("drawing into a string cannot fail");

        // Screen readers use the `<title>` element, which plotters does not write.
        let title = html! { title { (replace_control_characters(&self.title)) } };
        svg.replacen('>', &format!(" role=\"img\">{}", title.into_string()), 1)
    }

    fn draw_chart(&self, canvas: Canvas) -> DrawResult {
        canvas.fill(&WHITE)?;
        draw_text(
            &canvas,
            &self.title,
            TITLE_FONT_SIZE,
            (Y_AXIS_WIDTH as i32, 12),
        )?;
        let mut plot = ChartBuilder::on(&canvas)
            .margin_top(TITLE_HEIGHT)
            .margin_right(RIGHT_MARGIN)
            .margin_bottom(EDGE_MARGIN)
            .margin_left(EDGE_MARGIN)
            .x_label_area_size(X_AXIS_HEIGHT - EDGE_MARGIN)
            .y_label_area_size(Y_AXIS_WIDTH - EDGE_MARGIN)
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        plot.configure_mesh()
            .x_desc(replace_control_characters(&self.x.label))
            .y_desc(replace_control_characters(&self.y.label))
            .x_labels(MAX_TICK_COUNT)
            .y_labels(MAX_TICK_COUNT)
            .max_light_lines(0)
            .bold_line_style(GRID_COLOR)
            .label_style((FONT, TEXT_FONT_SIZE))
            .draw()?;

        let mut legend_x = Y_AXIS_WIDTH as i32;
        for series in &self.series {
            let pixels = series.points.iter().map(|point| plot.backend_coord(point));
            series.draw_shape(&canvas, pixels.collect())?;
            if !series.name.is_empty() {
                legend_x = series.draw_legend_entry(&canvas, legend_x)?;
            }
        }
        self.draw_labels(&canvas, &plot)?;
        canvas.present()
    }

    fn draw_labels(&self, canvas: &Canvas, plot: &Plot) -> DrawResult {
        const FONT_SIZE: i32 = 12;
        const POINT_DISTANCE: i32 = 7;
        let mut drawn_positions: Vec<(i32, i32)> = Vec::new();
        for label in &self.labels {
            let (point_x, point_y) = plot.backend_coord(&label.point);
            let width = estimate_text_width(&label.text, FONT_SIZE);
            let fits_on_right = point_x + POINT_DISTANCE + width <= WIDTH as i32;
            let offset = if fits_on_right {
                POINT_DISTANCE
            } else {
                -POINT_DISTANCE - width
            };
            let left = point_x + offset;
            let top = point_y - FONT_SIZE;
            let is_overlapping = drawn_positions.iter().any(|(other_left, other_top)| {
                (other_left - left).abs() <= width && (other_top - top).abs() < FONT_SIZE
            });
            if !is_overlapping {
                draw_text(canvas, &label.text, FONT_SIZE, (left, top))?;
                drawn_positions.push((left, top));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_characters_and_extreme_values_give_well_formed_svg() {
        let text = "<a> & \"b\" \u{1}";
        for values in [
            vec![],
            vec![0.0],
            vec![f64::NAN, 1.0, 1.0],
            vec![1e-300, 1e300],
        ] {
            let points: Vec<Point> = values.iter().map(|&value| (value, value)).collect();
            let styles = [
                SeriesStyle::Line,
                SeriesStyle::Dashed,
                SeriesStyle::Area,
                SeriesStyle::Points,
            ];
            let create_series = |style| Series {
                name: text.into(),
                style,
                color: RED,
                points: points.clone(),
            };
            let create_label = |&point| PointLabel {
                point,
                text: text.into(),
            };
            let chart = Chart {
                title: text.into(),
                x: Axis::from_values(text, values.clone(), false),
                y: Axis::from_values(text, values.clone(), true),
                series: styles.map(create_series).into(),
                labels: points.iter().map(create_label).collect(),
            };
            let svg = chart.render_svg();
            let document = roxmltree::Document::parse(&svg).unwrap();
            let title = document.root_element().first_element_child().unwrap();
            assert_eq!(title.text(), Some("<a> & \"b\" \u{fffd}"));
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        }
    }

    #[test]
    fn log_axis_spaces_decades_evenly_and_clamps_outliers() {
        let axis = Axis {
            label: String::new(),
            range: 1.0..100.0,
            is_log: true,
        };
        let pixels = [0.0, 1.0, 10.0, 100.0, 1e9].map(|value| axis.map(&value, (0, 200)));
        assert_eq!(pixels, [0, 0, 100, 200, 200]);
        assert_eq!(
            axis.key_points(MAX_TICK_COUNT),
            [1.0, 2.0, 5.0, 10.0, 20.0, 50.0]
        );
    }
}
