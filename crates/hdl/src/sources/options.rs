//! Classifies the Verilator options that name no source, directory or macro.

/// How a Verilator option affects dotcheck's verification of a design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OptionEffect {
    /// The option changes only how Verilator works, so Yosys reads the same design without it.
    Neutral,
    /// The option disables a check, so reports list it as a waiver.
    Waiver,
    /// dotcheck chooses this setting itself. The option is dropped, with a line in the log.
    Overridden,
    /// The option may change the design. It is passed to Verilator, and the gate engine rejects it.
    Unknown,
}

/// An option with its value, if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VerilatorOption {
    pub words: Vec<String>,
    pub effect: OptionEffect,
}

// In these patterns, a name has one leading dash, and a trailing `*` matches any suffix.
const OVERRIDDEN_OPTIONS: &str = "\
    -top -top-module -Mdir -prefix -mod-prefix -o -cc -sc -exe -main -build \
    -binary -lint-only -timing -x-assign -x-initial -threads -j -build-jobs -make -MAKEFLAGS \
    -trace -trace-fst -trace-vcd -trace-saif -trace-threads -coverage -coverage-line \
    -coverage-toggle -coverage-expr -coverage-user -hierarchical -CFLAGS -LDFLAGS";
const WAIVER_OPTIONS: &str =
    "-Wno-* -no-assert -no-assert-case -no-stop-fail -bbox-sys -bbox-unsup";
const NEUTRAL_OPTIONS: &str = "\
    -Wno-fatal -Wno-context -Wall -Wpedantic -Werror-* -Wwarn-* -Wfuture-* \
    -O* -fno-* -sv -assert -assert-case -no-timing -x-initial-edge -language -default-language \
    +systemverilogext+* +verilog1995ext+* +verilog2001ext+* +1364-* +1800-* +librescan \
    +notimingchecks -timescale -timescale-override -relative-includes -unroll-* -inline-mult \
    -output-split* -converge-limit -error-limit -max-num-width -expand-limit -reloop-limit \
    -replication-limit -trace-* -coverage-* -stats* -quiet* -public* -autoflush -report-unoptflat";
const OPTIONS_WITH_VALUE: &str = "\
    -top -top-module -Mdir -prefix -mod-prefix -o -x-assign -x-initial \
    -threads -make -MAKEFLAGS -CFLAGS -LDFLAGS -language -default-language -timescale \
    -timescale-override -FI -compiler -compiler-include -unused-regexp -work -l2-name -clk -no-clk";

fn is_listed(name: &str, patterns: &str) -> bool {
    patterns
        .split_whitespace()
        .any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        })
}

/// Returns `option` with a single leading dash. Verilator accepts every option with one or two.
pub(super) fn normalize_name(option: &str) -> &str {
    if option.starts_with("--") {
        &option[1..]
    } else {
        option
    }
}

pub(super) fn get_effect(name: &str) -> OptionEffect {
    if is_listed(name, OVERRIDDEN_OPTIONS) {
        OptionEffect::Overridden
    } else if is_listed(name, NEUTRAL_OPTIONS) {
        OptionEffect::Neutral
    } else if is_listed(name, WAIVER_OPTIONS) {
        OptionEffect::Waiver
    } else {
        OptionEffect::Unknown
    }
}

/// Returns whether `next_argument` is the value of the option `name`. A number is always a value,
/// since no source file has such a name.
pub(super) fn is_option_value(name: &str, next_argument: &str) -> bool {
    is_listed(name, OPTIONS_WITH_VALUE) || next_argument.parse::<i64>().is_ok()
}
