//! Estimates the area and logic depth of one block of the project's RTL with Yosys.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_hdl::Yosys;
use dotcheck_toolchain::Cache;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bench::Target;
use crate::model::{Backend, ModelKind, WrappedDesign};
use crate::options::Options;

/// The Yosys script that maps the design to NAND, NOR and NOT gates. It does little optimisation,
/// and so takes seconds instead of minutes.
const SYNTHESIS_SCRIPT: &str = "opt -fast; wreduce; alumacc; opt_clean; memory; techmap; dffunmap; opt_expr; \
    opt_clean; abc -g cmos2 -script +strash;balance;amap; opt_clean; \
    tee -o cells.json stat -json; tee -o path.txt ltp -noff";

const FLIP_FLOP_CELL: &str = "$_DFF_P_";

/// The hardware cost of one block.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// The area in two-input gates. An inverter counts as 0.5, and a flip-flop as 6.
    pub area: f64,
    /// The area divided by the number of products per clock cycle.
    pub area_per_product: f64,
    /// The number of flip-flops, which `area` includes.
    #[serde(rename = "flip_flops")]
    pub flip_flop_count: u64,
    /// The number of gates on the longest path of any pipeline stage.
    pub depth: u64,
}

/// The cost of a design, or the reason why it cannot be synthesized.
type CostEstimate = Result<Cost, String>;

/// The output of the Yosys command `stat -json`.
#[derive(Deserialize)]
struct CellReport {
    design: CellCounts,
}

#[derive(Deserialize)]
struct CellCounts {
    num_cells_by_type: BTreeMap<String, u64>,
}

/// Estimates the cost of each of the single-block `targets`, with `options.jobs` threads.
pub(super) fn estimate_costs(targets: &[&Target], options: &Options) -> Result<Vec<CostEstimate>> {
    let yosys = match Cache::from_environment().and_then(Yosys::from_environment) {
        Ok(yosys) => yosys,
        Err(error) => {
            return Ok(vec![
                Err(format!("area and depth need Yosys: {error}"));
                targets.len()
            ]);
        }
    };
    let started_count = AtomicU64::new(0);
    let estimate_cost = |target: &&Target| {
        let index = started_count.fetch_add(1, Ordering::Relaxed);
        (options.progress)(target.get_name(), "synthesis", index, targets.len() as u64);
        match Backend::check_exists(target, ModelKind::Rtl) {
            Ok(()) => synthesize_block(target, &yosys).map(Ok),
            Err(reason) => Ok(Err(reason.to_string())),
        }
    };
    // A scoped pool joins its threads, so none is running when a later worker process is forked.
    rayon::ThreadPoolBuilder::new()
        .num_threads(options.jobs.clamp(1, targets.len()))
        .build_scoped(
            |thread| thread.run(),
            |pool| {
                pool.install(|| {
                    targets
                        .par_iter()
                        .with_max_len(1)
                        .map(estimate_cost)
                        .collect()
                })
            },
        )
        .map_err(|error| Error::Tool(format!("cannot start the synthesis threads: {error}")))?
}

/// Returns the cost of a single-block `target`. The output of Yosys is cached.
fn synthesize_block(target: &Target, yosys: &Yosys) -> Result<Cost> {
    let WrappedDesign {
        design, wrapper, ..
    } = WrappedDesign::new(target)?;
    let product_count = target.get_modes()[0].block;
    let check_output = |directory: &Path| read_cost(directory, product_count).map(drop);
    let directory = yosys.get_or_build(
        "area",
        &design.sources,
        &wrapper,
        SYNTHESIS_SCRIPT,
        &|| (),
        check_output,
    )?;
    read_cost(&directory, product_count)
}

/// Returns the area of a Yosys cell type in two-input gates.
fn get_cell_area(cell_type: &str) -> Option<f64> {
    match cell_type {
        "$_NAND_" | "$_NOR_" => Some(1.0),
        "$_NOT_" => Some(0.5),
        "$_BUF_" | "$scopeinfo" => Some(0.0),
        FLIP_FLOP_CELL => Some(6.0),
        _ => None,
    }
}

/// Parses the length of the longest path from the output of the Yosys command `ltp`.
fn parse_path_length(report: &str) -> Option<u64> {
    let (_, suffix) = report.split_once("(length=")?;
    let (length, _) = suffix.split_once(')')?;
    length.parse().ok()
}

/// Reads the reports that [`SYNTHESIS_SCRIPT`] wrote into `directory`.
fn read_cost(directory: &Path, product_count: usize) -> Result<Cost> {
    let read_report = |name: &str| {
        let path = directory.join(name);
        std::fs::read_to_string(&path).with_path(&path)
    };
    let create_error = |problem: &str| {
        Error::Tool(format!(
            "Yosys reported {problem} in {}",
            directory.display()
        ))
    };
    let cell_report: CellReport =
        serde_json::from_str(&read_report("cells.json")?).map_err(|_| create_error("no cells"))?;
    let cell_counts = cell_report.design.num_cells_by_type;
    let mut area = 0.0;
    for (cell_type, &count) in &cell_counts {
        let cell_area = get_cell_area(cell_type)
            .ok_or_else(|| create_error(&format!("cells of the unknown type {cell_type}")))?;
        area += cell_area * count as f64;
    }
    let depth = parse_path_length(&read_report("path.txt")?);
    Ok(Cost {
        area,
        area_per_product: area / product_count as f64,
        flip_flop_count: cell_counts.get(FLIP_FLOP_CELL).copied().unwrap_or(0),
        depth: depth.ok_or_else(|| create_error("no longest path"))?,
    })
}
