//! Lists the positive values of a small format, under three interpretations of the exponent field
//! 0: as subnormals, as flushed to zero, and as normal values of a format without zero.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Encoder, Format, NumberFormat, Round};

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{Setup, StudyDefaults};

const MAX_FORMAT_BITS: u32 = 16;
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["e2m2"],
    modes: &[Round::Rne],
    run_count: 1,
};

fn add_format_values(report: &mut StudyReport, format: Format) {
    let flushing_encoder = Encoder {
        flush_subnormals: true,
        ..Encoder::new(format, Round::Rne)
    };
    let min_normal = 2f64.powi(format.get_emin());
    let name = format.to_string();
    for code in 0..=format.get_max_magnitude() {
        let value = format.to_f64(code);
        let flushed_value = format.to_f64(flushing_encoder.encode_f64(value, 0).bits);
        // In a format without zero, the lowest exponent field is one more binade of normal values.
        let value_without_zero = value.max((min_normal + value) / 2.0);
        report.add_row(
            [name.as_str().into(), code.into()],
            [value, flushed_value, value_without_zero],
        );
        let mut add_dot = |name: &str, y| {
            report.add_points(name, CurveStyle::Dots, [Point { x: code as f64, y }])
        };
        add_dot(&name, value);
        if value < min_normal {
            add_dot(&format!("{name} flushed"), flushed_value);
            add_dot(&format!("{name} without zero"), value_without_zero);
        }
    }
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "The positive values of a format",
        &[
            "format",
            "code",
            "with_subnormals",
            "flushed",
            "without_zero",
        ],
        PlotAxis::with_linear_scale("code"),
        PlotAxis::with_linear_scale("value"),
    );
    // The values do not depend on the rounding mode, so each format is listed once.
    let setup = Setup {
        modes: Vec::new(),
        ..setup.clone()
    };
    for config in setup.list_configs(&DEFAULTS)? {
        match config.format {
            NumberFormat::Float(format) if format.get_width() <= MAX_FORMAT_BITS => {
                add_format_values(&mut report, format);
            }
            format => bail!(
                "--format is {format}, but the values study requires a floating-point format of at \
                 most {MAX_FORMAT_BITS} bits"
            ),
        }
    }
    Ok(report)
}
