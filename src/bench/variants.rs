//! Expands a bench file into one table for each variant and each point of its parameter sweeps.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::text::TomlFile;
use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

/// The maximum number of builds that one bench file may describe.
const MAX_BUILD_COUNT: usize = 1000;

/// The contents of a bench file for one build.
pub(super) struct ExpandedBench<'a> {
    /// The file's table, with one variant merged and one value chosen from each sweep.
    pub table: Spanned<DeTable<'a>>,
    /// The chosen values, each as `NAME=value`.
    pub sweep_labels: Vec<String>,
}

/// One value of a swept parameter.
#[derive(Clone)]
struct SweepValue<'a> {
    name: Spanned<DeString<'a>>,
    value: Spanned<DeValue<'a>>,
}

/// Returns every build that `file` describes, in the order of its variants.
pub(super) fn expand_bench(file: &TomlFile) -> Result<Vec<ExpandedBench<'_>>> {
    let mut builds = Vec::new();
    for mut variant in expand_variants(file)? {
        let sweeps = list_sweeps(file, variant.get_mut())?;
        // Without sweeps, the Cartesian product has one empty element, which gives one build.
        for sweep_point in sweeps.into_iter().multi_cartesian_product() {
            if builds.len() == MAX_BUILD_COUNT {
                bail!(
                    "{}: the variants and sweeps describe more than the limit of \
                     {MAX_BUILD_COUNT} builds",
                    file.get_path().display()
                );
            }
            builds.push(apply_sweep_point(file, variant.clone(), sweep_point));
        }
    }
    Ok(builds)
}

/// Returns the file's table with each `[[variant]]` merged into it, or unchanged if there is none.
fn expand_variants(file: &TomlFile) -> Result<Vec<Spanned<DeTable<'_>>>> {
    let mut base = file.parse_table()?;
    let Some(variants) = base.get_mut().remove("variant") else {
        return Ok(vec![base]);
    };
    let location = file.format_location(&variants);
    let Some(variant_list) = variants
        .get_ref()
        .as_array()
        .filter(|list| !list.is_empty())
    else {
        bail!("{location}: `variant` must be one or more [[variant]] tables");
    };
    let mut tables = Vec::new();
    for variant in variant_list {
        let Some(overrides) = variant
            .get_ref()
            .as_table()
            .filter(|table| table.contains_key("name"))
        else {
            bail!("{location}: each variant must be a [[variant]] table with a `name`");
        };
        let mut table = base.clone();
        merge_tables(table.get_mut(), overrides.clone());
        tables.push(table);
    }
    Ok(tables)
}

/// Merges tables key by key. Any other value in `overrides`, even a list, replaces that in `base`.
fn merge_tables<'a>(base: &mut DeTable<'a>, overrides: DeTable<'a>) {
    for (key, value) in overrides {
        let base_value = base.get_mut(key.get_ref().as_ref()).map(Spanned::get_mut);
        if let Some(DeValue::Table(base_table)) = base_value
            && let DeValue::Table(override_table) = value.get_ref()
        {
            merge_tables(base_table, override_table.clone());
        } else {
            base.insert(key, value);
        }
    }
}

fn get_subtable<'table, 'a>(
    table: &'table mut DeTable<'a>,
    key: &str,
) -> Option<&'table mut DeTable<'a>> {
    match table.get_mut(key)?.get_mut() {
        DeValue::Table(subtable) => Some(subtable),
        _ => None,
    }
}

fn get_parameter_table<'table, 'a>(
    bench: &'table mut DeTable<'a>,
) -> Option<&'table mut DeTable<'a>> {
    get_subtable(get_subtable(bench, "rtl")?, "parameters")
}

/// Lists the values of each parameter of `bench` that is a list.
fn list_sweeps<'a>(file: &TomlFile, bench: &mut DeTable<'a>) -> Result<Vec<Vec<SweepValue<'a>>>> {
    let Some(parameters) = get_parameter_table(bench) else {
        return Ok(Vec::new());
    };
    let mut sweeps = Vec::new();
    for (name, parameter) in parameters.iter() {
        let Some(values) = parameter.get_ref().as_array() else {
            continue;
        };
        if values.is_empty() {
            let location = file.format_location(parameter);
            bail!(
                "{location}: the sweep of `{}` needs at least one value",
                name.get_ref()
            );
        }
        let values = values.iter().cloned();
        sweeps.push(
            values
                .map(|value| SweepValue {
                    name: name.clone(),
                    value,
                })
                .collect(),
        );
    }
    Ok(sweeps)
}

/// Replaces each list in the parameters of `table` by its value in `sweep_point`.
fn apply_sweep_point<'a>(
    file: &TomlFile,
    mut table: Spanned<DeTable<'a>>,
    sweep_point: Vec<SweepValue<'a>>,
) -> ExpandedBench<'a> {
    let mut sweep_labels = Vec::new();
    for SweepValue { name, value } in sweep_point {
        let value_text = file.get_source_text(&value).trim_matches('"');
        sweep_labels.push(format!("{}={value_text}", name.get_ref()));
        let parameters = get_parameter_table(table.get_mut()).expect("the sweep is a parameter");
        parameters.insert(name, value);
    }
    ExpandedBench {
        table,
        sweep_labels,
    }
}
