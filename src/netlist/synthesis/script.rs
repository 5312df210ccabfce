//! Runs Yosys on a wrapped design, and caches the imported netlist.

use std::fs;
use std::path::Path;

use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_hdl::Yosys;
use dotcheck_hdl::design::Sources;
use dotcheck_toolchain::report_progress;

use super::import::{SynthesizedNetlist, import_netlist};

/// The kind of cache entry that holds a netlist. Its version suffix must change whenever the
/// serialised form of a netlist does.
const CACHE_ENTRY_KIND: &str = "netlist1";
const JSON_FILE: &str = "netlist.json";
const NETLIST_FILE: &str = "netlist";
/// Yosys's optimisation pass, without the inference of enables and synchronous resets.
const OPTIMIZE: &str = "opt -nodffe -nosdff";

/// The property of the netlist that synthesis optimises for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SynthesisGoal {
    /// ABC maps the logic to as few gates as it can, for fast simulation.
    FewestGates,
    /// The gates follow the structure of the RTL and keep their source lines, for fault injection.
    SourceLocations,
}

fn render_script(goal: SynthesisGoal) -> String {
    let is_minimizing = goal == SynthesisGoal::FewestGates;
    // Merging adders makes them smaller, but loses their source lines.
    let merge_adders = if is_minimizing { "alumacc;" } else { "" };
    let map_to_luts = if is_minimizing {
        "abc -lut 3 -script +strash;dch;if,-a,-K,3;mfs2;"
    } else {
        ""
    };
    format!(
        "proc; flatten; delete t:$print t:$check t:$scopeinfo; {OPTIMIZE}; memory -nordff; \
         wreduce; {merge_adders} {OPTIMIZE}; \
         async2sync t:$adff t:$adffe t:$aldff t:$aldffe t:$dffsr t:$dffsre; \
         techmap; {OPTIMIZE} -fast; dffunmap; {map_to_luts} opt_clean -purge; \
         write_json {JSON_FILE}"
    )
}

/// Replaces Yosys's JSON file in `directory` with the much smaller serialised netlist.
fn convert_json_file(directory: &Path, target_name: &str) -> Result<()> {
    let json_path = directory.join(JSON_FILE);
    let json = fs::read(&json_path).with_path(&json_path)?;
    let netlist = import_netlist(&json).map_err(|error| error.with_context(target_name))?;
    let bytes = postcard::to_stdvec(&netlist).expect("a netlist is serialisable");
    fs::write(directory.join(NETLIST_FILE), bytes).with_path(directory)?;
    fs::remove_file(&json_path).with_path(&json_path)
}

/// Synthesizes the wrapper module whose SystemVerilog text is `wrapper`, with the design in
/// `sources`, or finds the netlist in the cache.
pub(crate) fn synthesize_netlist(
    yosys: &Yosys,
    target_name: &str,
    sources: &Sources,
    wrapper: &str,
    goal: SynthesisGoal,
) -> Result<SynthesizedNetlist> {
    let directory = yosys.get_or_build(
        CACHE_ENTRY_KIND,
        sources,
        wrapper,
        &render_script(goal),
        &|| report_progress(format_args!("synthesizing {target_name}")),
        |directory: &Path| convert_json_file(directory, target_name),
    )?;
    let path = directory.join(NETLIST_FILE);
    postcard::from_bytes(&fs::read(&path).with_path(&path)?).map_err(|_| {
        Error::Tool(format!(
            "the cached netlist {} is corrupt; delete its directory",
            path.display()
        ))
    })
}
