//! The command line. Each command has a module with its arguments and its implementation.

mod arguments;
mod command_output;
mod compare;
mod completions;
mod dispatch;
mod enum_parser;
mod eval;
mod explore;
mod gemm;
mod identify;
mod init;
mod mutate;
mod output;
mod parsers;
mod pin;
mod probe;
mod progress;
mod regress;
mod replay;
mod run;
mod shadow;
mod stats;
mod study;
mod thresholds;
mod units;
mod vectors;

use command_output::{CommandOutput, ignore_broken_pipe};
pub use dispatch::main;
use parsers::parse_count;
