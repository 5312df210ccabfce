//! Renders outcomes as text, JSON, HTML and charts, and writes the files of a run.

mod chart;

mod escape;
mod explore;
mod failure;
mod format;
mod gemm;
mod golden_trace;
mod histogram;
mod html;
mod identify;
mod mismatch_csv;
mod mutation;
mod operands;
mod probe;
mod repeat_command;
mod run_directory;
mod run_files;
mod scope;
mod shadow;
mod stats;
mod stats_json;
mod stats_plots;
mod study;
pub(crate) mod summary;
mod text;
mod tolerance;
mod units;

pub(crate) use explore::{render_exploration, render_exploration_csv, render_pareto_svg};
pub(crate) use format::format_command_line;
pub(crate) use gemm::render_gemm_report;
pub(crate) use identify::{
    render_distinguishing_json, render_ranking_json, render_ranking_text,
    write_distinguishing_vectors,
};
pub(crate) use mutation::{WITNESS_FILE_NAME, render_mutation_report, write_witnesses};
pub(crate) use probe::{render_probe_json, render_probe_text, render_unit_file};
pub(crate) use repeat_command::{EvidenceFile, REPEAT_COMMAND_FILE, Reproduction};
pub use run_directory::RunDirectory;
pub use run_files::RunFiles;
pub(crate) use shadow::{render_shadow_page, render_shadow_text};
pub(crate) use stats::{render_acceptance_interval, render_analysis};
pub(crate) use stats_json::render_analysis_json;
pub(crate) use stats_plots::{render_convergence_svg, render_histogram_svg};
pub(crate) use study::{render_study_csv, render_study_json, render_study_svg, render_study_table};
pub use text::render_outcome;
pub(crate) use tolerance::{render_comparison_report, render_operator_rules};
pub(crate) use units::{render_profile_list, render_unit};
