//! Determines which instruction sets a test really exercises, since `--isa` is only an upper limit.

use std::io::Write;

use dotcheck::Isa;

pub const ALL_ISAS: [Isa; 3] = [Isa::Portable, Isa::Avx2, Isa::Avx512];

/// Returns the instruction sets that this processor supports. It also prints them and the skipped
/// ones, labelled with `subject`.
pub fn select_supported_isas(subject: &str) -> Vec<Isa> {
    let (supported, skipped): (Vec<Isa>, Vec<Isa>) = ALL_ISAS
        .into_iter()
        .partition(|&isa| isa <= Isa::get_current());
    let mut report = format!("{subject}: runs on {supported:?}");
    if !skipped.is_empty() {
        report += &format!("; SKIPPED {skipped:?}, which this processor lacks");
    }
    // Unlike `eprintln!`, this is not captured, so it shows when the test passes.
    writeln!(std::io::stderr(), "{report}").unwrap();
    supported
}
