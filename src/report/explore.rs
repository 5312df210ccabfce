//! Renders the result of a design sweep as text, as CSV and as a Pareto plot.

use dotcheck_core::stats::Verdict;

use super::chart::{Axis, BLUE, Chart, GRAY, GREEN, Point, PointLabel, RED, Series, SeriesStyle};
use super::escape::quote_formula;
use super::format::{format_count, format_number, render_table};
use crate::explore::{DesignPoint, Exploration};

/// The columns of the CSV file that follow the swept keys.
const CSV_COLUMNS: [&str; 12] = [
    "mse",
    "standard_error",
    "bias",
    "theory",
    "times_fp32",
    "area",
    "area_per_product",
    "flip_flops",
    "depth",
    "pareto",
    "in_budget",
    "unit",
];

fn format_budget_verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "yes",
        Verdict::Inconclusive => "unsure",
        Verdict::Fail => "no",
    }
}

/// Renders a table of the designs, and names the cheapest design within the budget.
pub fn render_exploration(exploration: &Exploration) -> String {
    let Exploration {
        base,
        lanes,
        inputs,
        designs,
        ..
    } = exploration;
    let mut text = format!(
        "{base} over {lanes} lanes of {inputs} inputs; sequential fp32 summation has an MSE of {} \
         eps^2\n\n",
        format_number(exploration.fp32_mse)
    );
    let has_costs = designs.iter().any(|design| design.cost.is_some());
    let mut header: Vec<&str> = exploration.keys.iter().map(String::as_str).collect();
    header.extend(["MSE in eps^2", "x fp32", "bias in eps"]);
    if has_costs {
        header.extend(["gates", "per product", "depth", "Pareto"]);
    }
    if exploration.budget.is_some() {
        header.push("in budget");
    }
    text += &render_table(
        &header,
        designs
            .iter()
            .map(|design| format_text_row(design, has_costs)),
    );
    for reason in &exploration.missing_cost_reasons {
        text += &format!("\nmissing: {reason}\n");
    }
    if let Some(budget) = exploration.budget {
        text += &format!("\n{}\n", describe_budget_result(exploration, budget));
    }
    text
}

fn format_text_row(design: &DesignPoint, has_cost_columns: bool) -> Vec<String> {
    let mut row = design.values.clone();
    row.push(format_number(design.mse));
    row.push(design.times_fp32.map_or("-".into(), format_number));
    row.push(format!("{:.3}", design.bias));
    if has_cost_columns {
        row.extend(match design.cost {
            Some(cost) => {
                [cost.area as u64, cost.area_per_product as u64, cost.depth].map(format_count)
            }
            None => ["-"; 3].map(String::from),
        });
        row.push(if design.is_pareto { "*" } else { "" }.into());
    }
    if let Some(verdict) = design.budget {
        row.push(format_budget_verdict(verdict).into());
    }
    row
}

fn describe_budget_result(exploration: &Exploration, budget: f64) -> String {
    let budget = format_number(budget);
    if let Some(unit) = &exploration.cheapest {
        return format!("the cheapest design within {budget} eps^2 is {unit}");
    }
    match exploration.verdict {
        Verdict::Pass => {
            format!("some designs are within {budget} eps^2, but none of them has an area estimate")
        }
        Verdict::Inconclusive => {
            format!("no design is significantly below {budget} eps^2; increase --samples to decide")
        }
        Verdict::Fail => format!("no design is within {budget} eps^2"),
    }
}

/// Renders a CSV row for each design. Unknown values are empty cells.
pub fn render_exploration_csv(exploration: &Exploration) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = exploration
        .keys
        .iter()
        .map(String::as_str)
        .chain(CSV_COLUMNS);
    writer
        .write_record(header)
        .expect("writing to memory cannot fail");
    for design in &exploration.designs {
        writer
            .write_record(format_csv_row(design))
            .expect("every row has a cell for each column");
    }
    writer.into_inner().expect("writing to memory cannot fail")
}

fn format_csv_cell(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

fn format_csv_row(design: &DesignPoint) -> Vec<String> {
    let mut row = design.values.clone();
    row.extend([
        design.mse.to_string(),
        design.standard_error.to_string(),
        design.bias.to_string(),
        format_csv_cell(design.theory),
        format_csv_cell(design.times_fp32),
        format_csv_cell(design.cost.map(|cost| cost.area)),
        format_csv_cell(design.cost.map(|cost| cost.area_per_product)),
        format_csv_cell(design.cost.map(|cost| cost.flip_flop_count)),
        format_csv_cell(design.cost.map(|cost| cost.depth)),
        format_csv_cell(
            design
                .cost
                .map(|_| if design.is_pareto { "yes" } else { "no" }),
        ),
        format_csv_cell(design.budget.map(format_budget_verdict)),
        quote_formula(&design.unit),
    ]);
    row
}

/// A design with its position on the x axis of the Pareto plot.
struct PlottedDesign<'a> {
    x: f64,
    design: &'a DesignPoint,
    is_cheapest: bool,
}

impl PlottedDesign<'_> {
    fn to_point(&self) -> Point {
        (self.x, self.design.mse)
    }
}

/// Returns the designs in ascending order of x. The x coordinate is the area per product if
/// `has_costs`, and otherwise the design's rank by decreasing error.
fn position_designs(exploration: &Exploration, has_costs: bool) -> Vec<PlottedDesign<'_>> {
    let mut designs: Vec<&DesignPoint> = exploration.designs.iter().collect();
    if !has_costs {
        designs.sort_by(|left, right| right.mse.total_cmp(&left.mse));
    }
    let mut plotted_designs = Vec::new();
    for (rank, design) in (1..).zip(designs) {
        let x = match design.cost {
            Some(cost) => cost.area_per_product,
            None if has_costs => continue,
            None => f64::from(rank),
        };
        let is_cheapest = exploration.cheapest.as_ref() == Some(&design.unit);
        plotted_designs.push(PlottedDesign {
            x,
            design,
            is_cheapest,
        });
    }
    plotted_designs.sort_by(|left, right| left.x.total_cmp(&right.x));
    plotted_designs
}

fn list_series(exploration: &Exploration, designs: &[PlottedDesign], x: &Axis) -> Vec<Series> {
    let select_points = |is_selected: fn(&PlottedDesign) -> bool| -> Vec<Point> {
        designs
            .iter()
            .filter(|plotted| is_selected(plotted))
            .map(PlottedDesign::to_point)
            .collect()
    };
    let trace_horizontal_line = |mse: f64| vec![(x.range.start, mse), (x.range.end, mse)];
    let create_series = |name: &str, style, color, points| Series {
        name: name.into(),
        style,
        color,
        points,
    };
    let dominated_points = select_points(|plotted| !plotted.design.is_pareto);
    let pareto_points = select_points(|plotted| plotted.design.is_pareto);
    let cheapest_points = select_points(|plotted| plotted.is_cheapest);
    let fp32_line = trace_horizontal_line(exploration.fp32_mse);
    let budget_line = exploration.budget.map_or(Vec::new(), trace_horizontal_line);
    let mut series = vec![
        create_series("designs", SeriesStyle::Points, GRAY, dominated_points),
        create_series(
            "Pareto front",
            SeriesStyle::Line,
            BLUE,
            pareto_points.clone(),
        ),
        create_series("", SeriesStyle::Points, BLUE, pareto_points),
        create_series("sequential fp32", SeriesStyle::Dashed, GREEN, fp32_line),
        create_series("budget", SeriesStyle::Dashed, RED, budget_line),
        create_series(
            "cheapest in budget",
            SeriesStyle::Points,
            RED,
            cheapest_points,
        ),
    ];
    series.retain(|series| !series.points.is_empty());
    series
}

/// Plots error against area, as one `<svg>` element. Without areas, the designs are ordered by error.
pub fn render_pareto_svg(exploration: &Exploration) -> String {
    let has_costs = exploration
        .designs
        .iter()
        .any(|design| design.cost.is_some());
    let mut designs = position_designs(exploration, has_costs);
    let x_label = if has_costs {
        "two-input gates per product"
    } else {
        "designs by decreasing error (areas need Yosys)"
    };
    let x = Axis::from_values(x_label, designs.iter().map(|plotted| plotted.x), false);
    let series = list_series(exploration, &designs, &x);
    let errors = series
        .iter()
        .flat_map(|series| &series.points)
        .map(|&(_, mse)| mse);
    let y = Axis::from_values("mean-square error in eps^2", errors, true);

    // Where labels overlap, the chart draws only the earlier one, so the cheapest design comes
    // first, followed by the Pareto front.
    designs.sort_by_key(|plotted| (!plotted.is_cheapest, !plotted.design.is_pareto));
    let labels = designs.iter().map(|plotted| PointLabel {
        point: plotted.to_point(),
        text: plotted.design.values.join("/"),
    });
    let title = format!("{}: {}", exploration.base, exploration.keys.join(" / "));
    Chart {
        title,
        x,
        y,
        series,
        labels: labels.collect(),
    }
    .render_svg()
}
