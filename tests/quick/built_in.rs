//! Checks `rtl/` and `cmodel/` against the golden model for every built-in unit.

use dotcheck::bench::Target;
use dotcheck::cosim::{self, Options};
use dotcheck::report::{RunDirectory, render_outcome};
use dotcheck::stats::Verdict;

use crate::common::get_project_path;

const VECTOR_COUNT: u64 = 200_000;

/// Stops at the first unit that fails, because each failure needs a further build for its waveform.
#[test]
fn built_in_models_match_and_error_statistics_pass() {
    let options = Options {
        vectors: Some(VECTOR_COUNT),
        ..Options::default()
    };
    let output_path = get_project_path("sim_results");
    let run_directory = RunDirectory::claim(&output_path, env!("CARGO_BIN_EXE_dotcheck")).unwrap();
    for target in Target::list_built_in().unwrap() {
        let outcome = cosim::run(&[target], &options).unwrap();
        if outcome.verdict != Verdict::Pass {
            let files = run_directory.write_outcome(&outcome).unwrap();
            panic!("\n{}", render_outcome(&outcome, &files));
        }
        let target_outcome = &outcome.targets[0];
        assert_eq!(target_outcome.sources.len(), 3);
        assert_eq!(target_outcome.vectors, VECTOR_COUNT);
        assert_eq!(
            target_outcome.statistics.as_ref().unwrap().verdict,
            Some(Verdict::Pass)
        );
    }
}
