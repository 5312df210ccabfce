//! Runs ABC to decide whether some input makes a literal true.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use dotcheck_core::circuit::{AigerFile, Graph, Literal};
use dotcheck_core::error::{Error, IoResultExt, Result};

const PROBLEM_FILE: &str = "problem.aig";
const SOLUTION_FILE: &str = "solution";

pub(super) enum SatResult {
    Unsatisfiable,
    /// The literal is true when these inputs are high and all others are low.
    Satisfiable(HashSet<Literal>),
    /// The solver reached its time limit.
    Unknown,
}

/// Returns the inputs that are high in `solution`, each of whose lines is `INDEX@FRAME=VALUE`.
fn parse_high_inputs(solution: &str, inputs: &[Literal]) -> HashSet<Literal> {
    let parse_line = |line: &str| {
        let index: usize = line.strip_suffix("=1")?.split('@').next()?.parse().ok()?;
        inputs.get(index).copied()
    };
    solution.lines().filter_map(parse_line).collect()
}

/// Decides whether `output` can be true. The limit is on processor time, so that a busy machine
/// gives the same results.
pub(super) fn solve_satisfiability(
    abc_path: &Path,
    graph: &Graph,
    output: Literal,
    max_cpu_seconds: u64,
) -> Result<SatResult> {
    match output {
        Literal::FALSE => return Ok(SatResult::Unsatisfiable),
        Literal::TRUE => return Ok(SatResult::Satisfiable(HashSet::new())),
        _ => {}
    }
    let directory = tempfile::tempdir().with_path("a temporary directory")?;
    let problem = AigerFile::new(graph, output);
    fs::write(directory.path().join(PROBLEM_FILE), &problem.bytes).with_path(directory.path())?;
    let script = format!("read {PROBLEM_FILE}; iprove; write_cex -n {SOLUTION_FILE}");
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "ulimit -t \"$0\" && exec \"$@\"",
        &max_cpu_seconds.to_string(),
    ]);
    command.arg(abc_path).args(["-s", "-q", &script]);
    command.current_dir(directory.path()).stdin(Stdio::null());
    let abc_output = command.output().with_path(abc_path)?;

    let stdout = String::from_utf8_lossy(&abc_output.stdout);
    if stdout.lines().any(|line| line.starts_with("UNSATISFIABLE")) {
        return Ok(SatResult::Unsatisfiable);
    }
    if let Ok(solution) = fs::read_to_string(directory.path().join(SOLUTION_FILE)) {
        return Ok(SatResult::Satisfiable(parse_high_inputs(
            &solution,
            &problem.inputs,
        )));
    }
    // The time limit ends the process with a signal, so it has no exit code.
    if abc_output.status.code().is_none() || stdout.contains("UNDECIDED") {
        return Ok(SatResult::Unknown);
    }
    let stderr = String::from_utf8_lossy(&abc_output.stderr);
    Err(Error::Tool(format!(
        "{} reported no result:\n{stdout}{stderr}",
        abc_path.display()
    )))
}
