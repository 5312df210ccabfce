//! Renders the operands of one vector as text.

use dotcheck_core::batch::Vector;
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Operands, Unit};
use itertools::Itertools;

use super::format::render_table;
use crate::vector_file::format_hex;

/// Formats an encoding in hexadecimal, and as the shortest decimal that gives the same `f64`.
pub(super) fn format_encoded_value(format: Format, bits: u64) -> String {
    format!(
        "{} = {:?}",
        format_hex(bits, format.get_width()),
        format.to_f64(bits)
    )
}

/// Renders the nonzero lanes, the scales, `c`, the beat count and the random words of `vector`.
pub(super) fn render_operands(unit: &Unit, vector: &Vector) -> String {
    let lane_count = match vector.beat_count {
        Some(beat_count) => unit.lanes.min(beat_count as usize * unit.block),
        None => unit.lanes,
    };
    let mut text = render_lanes(unit, vector, lane_count);
    if let Some(format) = unit.scale_format {
        let first_lanes = (0..lane_count).step_by(unit.scale_block);
        for (first_lane, scales) in first_lanes.zip(&vector.scales) {
            let last_lane = lane_count.min(first_lane + unit.scale_block) - 1;
            let [a, b] = scales.map(|bits| format!("{bits:#04x} = {:?}", format.to_f64(bits)));
            text += &format!("scales  lanes {first_lane} to {last_lane}: a by {a}, b by {b}\n");
        }
    }
    text += &format!(
        "c       {}\n",
        format_encoded_value(unit.acc_format, vector.c)
    );
    if let Some(beat_count) = vector.beat_count {
        text += &format!("beats   {beat_count}\n");
    }
    if !vector.random.is_empty() {
        let words = vector
            .random
            .iter()
            .map(|word| format!("{word:#x}"))
            .join(" ");
        text += &format!("random  {words}\n");
    }
    text
}

fn render_lanes(unit: &Unit, vector: &Vector, lane_count: usize) -> String {
    let mut rows = Vec::new();
    for lane in 0..lane_count {
        // With `operands=ac`, every b is 1.0, so only a shows whether the lane is in use.
        let has_nonzero_b = vector.b[lane] != 0 && unit.operands != Operands::Ac;
        if vector.a[lane] != 0 || has_nonzero_b {
            rows.push(vec![
                lane.to_string(),
                format_encoded_value(unit.in_format, vector.a[lane]),
                format_encoded_value(unit.b_format, vector.b[lane]),
            ]);
        }
    }
    if rows.is_empty() {
        return "every lane is +0\n".into();
    }
    let footer = if rows.len() < lane_count {
        "the other lanes are +0\n"
    } else {
        ""
    };
    render_table(&["lane", "a", "b"], rows) + footer
}
