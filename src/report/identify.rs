//! Renders a ranking of units, and the vectors that distinguish two units.
//!
//! Units are ranked by how many recorded results they reproduce. A unit is tied if it reproduces as
//! many results as the best unit.

use std::collections::BTreeMap;
use std::io::{self, Write};

use dotcheck_core::batch::{Batch, Layout};
use dotcheck_core::unit::Key;
use serde::Serialize;
use serde_json::{Value, json};

use super::format::{format_command_line, format_count, indent_lines, render_table};
use super::probe::VectorJson;
use crate::probe::{Difference, DistinguishingVectors, RankedUnit, Ranking};
use crate::vector_file::{VectorWriter, format_hex};

/// The largest number of tied values that are listed for one key.
const MAX_LISTED_VALUE_COUNT: usize = 8;

pub(crate) fn render_ranking_json(ranking: &Ranking) -> Value {
    let render_candidate = |candidate: &RankedUnit| {
        json!({
            "name": candidate.name,
            "rate": candidate.match_count as f64 / ranking.vector_count as f64,
            "matched": candidate.match_count,
            "library": candidate.is_library_profile(),
        })
    };
    let matches: Vec<Value> = ranking.units.iter().map(render_candidate).collect();
    let tied_names: Vec<_> = ranking
        .get_tied_units()
        .iter()
        .map(|unit| &unit.name)
        .collect();
    json!({
        "vectors": ranking.vector_count,
        "matches": matches,
        "tied": tied_names,
        "classes": ranking.equivalence_classes,
    })
}

pub(crate) fn render_ranking_text(ranking: &Ranking) -> String {
    let best = &ranking.units[0];
    let vector_count = format_count(ranking.vector_count as u64);
    let mut text = render_candidate_table(ranking);
    text += &match ranking.vector_count - best.match_count {
        0 => format!("\n{} reproduces all {vector_count} results.\n", best.name),
        mismatch_count => format!(
            "\nNo unit reproduces all {vector_count} results: the best differs on {}.\n",
            format_count(mismatch_count as u64)
        ),
    };
    text += &render_equivalence_classes(&ranking.equivalence_classes);
    let rows = list_undetermined_key_rows(ranking);
    if !rows.is_empty() {
        text += &format!("The data does not determine these keys of {}:\n", best.name);
        text += &indent_lines(&render_table(&["key", "value", "tied with"], rows), 2);
    }
    text
}

/// Renders the ranking. A unit that is tied with the best one is omitted unless it is an unchanged
/// library profile, because the table of undetermined keys summarises such units.
fn render_candidate_table(ranking: &Ranking) -> String {
    let tied_indices = 1..ranking.get_tied_units().len();
    let mut rows = Vec::new();
    for (index, candidate) in ranking.units.iter().enumerate() {
        if tied_indices.contains(&index) && !candidate.is_library_profile() {
            continue;
        }
        // The rate is rounded down, so that 100.0% means that every result matches.
        let percent = (candidate.match_count * 1000 / ranking.vector_count) as f64 / 10.0;
        let match_count = format_count(candidate.match_count as u64);
        rows.push(vec![
            candidate.name.clone(),
            match_count,
            format!("{percent:.1}%"),
        ]);
    }
    render_table(&["unit", "matched", "rate"], rows)
}

fn render_equivalence_classes(classes: &[Vec<String>]) -> String {
    let mut text = String::new();
    if classes.iter().flatten().count() > 1 {
        text += "These profiles are tied on the data; those on one line are indistinguishable:\n";
        for class in classes {
            text += &format!("  {}\n", class.join(", "));
        }
    }
    if let [first, second, ..] = classes {
        let words = [
            "dotcheck",
            "vectors",
            "--distinguish",
            &first[0],
            &second[0],
        ];
        text += &format!(
            "For vectors that separate two lines: {}\n",
            format_command_line(words)
        );
    }
    text
}

/// Returns a row for each key in which a tied unit differs from the best one.
fn list_undetermined_key_rows(ranking: &Ranking) -> Vec<Vec<String>> {
    let best = &ranking.units[0].unit;
    let mut tied_values: BTreeMap<Key, Vec<String>> = BTreeMap::new();
    for candidate in ranking
        .get_tied_units()
        .iter()
        .filter(|unit| !unit.is_library_profile())
    {
        // Only the first key that differs is listed, because a change of `structure` can also
        // change other keys.
        let mut key_values = candidate.unit.iter_key_values();
        if let Some((key, value)) =
            key_values.find(|(key, value)| *value != best.format_value(*key))
        {
            tied_values.entry(key).or_default().push(value);
        }
    }
    let mut rows = Vec::new();
    for (key, values) in tied_values {
        let listed_count = values.len().min(MAX_LISTED_VALUE_COUNT);
        let mut list = values[..listed_count].join(", ");
        if values.len() > listed_count {
            list += &format!(" and {} more", values.len() - listed_count);
        }
        rows.push(vec![key.to_string(), best.format_value(key), list]);
    }
    rows
}

/// Writes a vector file whose column `d` has the first unit's results, and whose column `other` has
/// the second unit's.
pub(crate) fn write_distinguishing_vectors(
    differences: &DistinguishingVectors,
    output: impl Write,
) -> io::Result<()> {
    let unit = &differences.unit;
    let mut batch = Batch::new(Layout::from_unit(unit));
    let mut writer = VectorWriter::new(output, std::slice::from_ref(unit));
    writer.write_header(batch.get_layout(), ["other"])?;
    for (index, difference) in differences.vectors.iter().enumerate() {
        batch.push(&difference.vector);
        let second_d = format_hex(difference.second_d, unit.acc_format.get_width());
        writer.write_row(&batch, index, difference.first_d, [second_d])?;
    }
    writer.finish()?.flush()
}

#[derive(Serialize)]
struct DifferenceJson {
    #[serde(flatten)]
    vector_with_first_d: VectorJson,
    #[serde(rename = "other")]
    second_d: String,
}

pub(crate) fn render_distinguishing_json(
    unit_names: &[String],
    differences: &DistinguishingVectors,
) -> Value {
    let unit = &differences.unit;
    let render_difference = |difference: &Difference| DifferenceJson {
        vector_with_first_d: VectorJson::new(unit, &difference.vector, difference.first_d),
        second_d: format_hex(difference.second_d, unit.acc_format.get_width()),
    };
    let entries: Vec<DifferenceJson> = differences.vectors.iter().map(render_difference).collect();
    json!({ "units": unit_names, "vectors": entries.len(), "differences": entries })
}
