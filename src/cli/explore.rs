//! Implements `dotcheck explore`.

use std::path::PathBuf;

use clap::Args;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::unit::{Key, Settings, Unit};
use itertools::Itertools;
use serde_json::json;

use super::arguments::SamplingArguments;
use super::command_output::CommandOutput;
use super::output::claim_output_directory;
use super::parsers::parse_count;
use super::progress::run_with_progress_bar;
use crate::explore::{Budget, MAX_DESIGNS, Sweep, SweepAxis};
use crate::files::FileGroup;
use crate::report::{render_exploration, render_exploration_csv, render_pareto_svg};

const TABLE_FILE_NAME: &str = "explore.csv";
const PLOT_FILE_NAME: &str = "pareto.svg";
const DEFAULT_LANE_COUNT: usize = 64;

/// Sweep a unit's parameters, and compare each design's error, area and logic depth
#[derive(Args)]
#[command(after_help = "\
A LIST has values and inclusive ranges, such as 4,8,16 or 22..26,exact. Without any LIST, the sweep
covers blocks of 4, 8 and 16; the unit's alignment bits, two fewer and two more; and rtz and rne for
both roundings.

Examples:
  dotcheck explore --budget 1x
  dotcheck explore fixed-float --lanes 63 --block 7,15 --frac-bits 23..27 --out-round rtz,rne")]
pub(super) struct ExploreArguments {
    /// Unit whose other keys all designs share
    #[arg(default_value = "h100-fp16-fp32")]
    unit: String,
    /// Numbers of products that share one rounding
    #[arg(long, value_name = "LIST")]
    block: Option<String>,
    /// Numbers of fraction bits below the alignment exponent
    #[arg(long, value_name = "LIST")]
    frac_bits: Option<String>,
    /// Rounding modes of the aligned terms
    #[arg(long, value_name = "LIST")]
    align_round: Option<String>,
    /// Rounding modes of the sum
    #[arg(long, value_name = "LIST")]
    out_round: Option<String>,
    /// Numbers of random bits for stochastic rounding
    #[arg(long, value_name = "LIST")]
    random_bits: Option<String>,
    /// Length of the dot product whose errors are measured [default: 64, or K in UNIT:lanes=K]
    #[arg(long, value_name = "K")]
    lanes: Option<usize>,
    /// Find the cheapest design within this MSE: in eps^2, or as 2x for twice the MSE of
    /// sequential fp32 summation
    #[arg(long, value_parser = parse_budget, value_name = "MSE")]
    budget: Option<Budget>,
    /// Number of samples for each design
    #[arg(long, default_value = "2e5", value_parser = parse_count, value_name = "N")]
    samples: u64,
    /// Measure only the errors, and skip synthesis
    #[arg(long)]
    no_area: bool,
    /// Directory for explore.csv and pareto.svg [default: sim_results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    sampling_arguments: SamplingArguments,
}

fn parse_budget(text: &str) -> Result<Budget, &'static str> {
    let factor_text = text.strip_suffix('x');
    match factor_text.unwrap_or(text).parse::<f64>() {
        Ok(value) if value.is_finite() && value >= 0.0 => Ok(if factor_text.is_some() {
            Budget::TimesFp32(value)
        } else {
            Budget::Mse(value)
        }),
        _ => Err("expected a number that is not negative, optionally followed by x"),
    }
}

/// Expands one item of a LIST, which is a value or an inclusive range.
fn expand_list_item(item: &str) -> Result<Vec<String>> {
    let Some((start, end)) = item.split_once("..") else {
        return Ok(vec![item.to_lowercase()]);
    };
    match (start.parse::<usize>(), end.parse::<usize>()) {
        (Ok(start), Ok(end)) if start <= end && end - start < MAX_DESIGNS => {
            Ok((start..=end).map(|value| value.to_string()).collect())
        }
        _ => bail!("`{item}` is not an ascending range of at most {MAX_DESIGNS} integers"),
    }
}

/// Returns the distinct values of a LIST.
fn parse_value_list(list: &str) -> Result<Vec<String>> {
    let items = list.split(',').map(|item| expand_list_item(item.trim()));
    let items = items.collect::<Result<Vec<_>>>()?;
    // The sweep rejects more than `MAX_DESIGNS` designs, so one value more than that is enough to
    // cause the error.
    Ok(items
        .into_iter()
        .flatten()
        .unique()
        .take(MAX_DESIGNS + 1)
        .collect())
}

/// Returns the keys of the default sweep around `unit`, each with its LIST.
fn list_default_axes(unit: &Unit) -> Vec<(Key, String)> {
    let mut axes = vec![(Key::Block, "4,8,16".into())];
    let aligns_terms = unit.explain_no_effect(Key::FracBits).is_none();
    if aligns_terms {
        let bit_count = unit
            .frac_bits
            .unwrap_or(unit.acc_format.frac_bits + 2)
            .max(3);
        axes.push((
            Key::FracBits,
            format!("{},{bit_count},{}", bit_count - 2, bit_count + 2),
        ));
        axes.push((Key::AlignRound, "rtz,rne".into()));
    }
    axes.push((Key::OutRound, "rtz,rne".into()));
    axes
}

impl ExploreArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let group = FileGroup::Explore;
        let file_names = [TABLE_FILE_NAME, PLOT_FILE_NAME];
        let directory = claim_output_directory(self.out.as_deref(), &group, &file_names)?;
        let sweep = self.create_sweep()?;
        let options = self.sampling_arguments.create_options();
        let exploration = run_with_progress_bar(options, |options| sweep.explore_designs(options))?;
        directory.write_file(
            &group,
            TABLE_FILE_NAME,
            render_exploration_csv(&exploration),
        )?;
        directory.write_file(&group, PLOT_FILE_NAME, render_pareto_svg(&exploration))?;
        let text = format!(
            "{}\n{TABLE_FILE_NAME} and {PLOT_FILE_NAME} are in {}\n",
            render_exploration(&exploration),
            directory.get_path().display()
        );
        Ok(CommandOutput {
            verdict: exploration.verdict,
            text,
            json: json!(exploration),
        })
    }

    /// Returns the keys that have a LIST on the command line, each with that LIST.
    fn list_requested_axes(&self) -> Vec<(Key, String)> {
        let lists = [
            (Key::Block, &self.block),
            (Key::FracBits, &self.frac_bits),
            (Key::AlignRound, &self.align_round),
            (Key::OutRound, &self.out_round),
            (Key::RandomBits, &self.random_bits),
        ];
        lists
            .into_iter()
            .filter_map(|(key, list)| Some((key, list.clone()?)))
            .collect()
    }

    fn create_sweep(&self) -> Result<Sweep> {
        let base: Settings = self.unit.parse()?;
        let mut lists = self.list_requested_axes();
        if lists.is_empty() {
            lists = list_default_axes(&base.build_unit()?);
        }
        let lane_count = match self.lanes {
            Some(lane_count) => lane_count,
            None if base.is_changed(Key::Lanes) => base.build_unit()?.lanes,
            None => DEFAULT_LANE_COUNT,
        };
        let mut axes = Vec::new();
        for (key, list) in lists {
            axes.push(SweepAxis {
                key,
                values: parse_value_list(&list)?,
            });
        }
        Ok(Sweep {
            base,
            axes,
            lanes: lane_count,
            inputs: self.sampling_arguments.inputs.unwrap_or_default(),
            samples: self.samples,
            budget: self.budget,
            is_synthesis_enabled: !self.no_area,
        })
    }
}
