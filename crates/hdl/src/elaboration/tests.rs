//! Tests the parts of elaboration that need no Verilator.

use proptest::prelude::*;

use super::lexer::tokenize_text;
use super::*;
use crate::ExpandedSources;

#[test]
fn conditional_branches_with_code_are_omissions() {
    let text = "`ifndef VERILATOR\n a\n`else\n // empty\n`endif\n\
                `ifdef VERILATOR\n`elsif OTHER\n b\n`endif\n\
                `ifdef SYNTHESIS\n c\n`else\n d\n`endif\n\
                `ifdef OTHER\n e\n`endif\n // synopsys translate_off\n";
    let expected = [
        (OmissionKind::HiddenFromVerilator, 1),
        (OmissionKind::HiddenFromVerilator, 7),
        (OmissionKind::SynthesisOnly, 10),
        (OmissionKind::SimulationOnly, 12),
        (OmissionKind::SimulationOnly, 18),
    ]
    .map(|(kind, line)| omissions::SourceOmission { kind, line });
    assert_eq!(
        omissions::find_omissions(&tokenize_text(text), &ExpandedSources::default()),
        expected
    );
}

#[test]
fn waiver_matches_only_its_rule_file_and_lines() {
    let text = "// verilator lint_off SELRANGE\n\n/* verilator lint_on SELRANGE */\n\
                lint_off -rule MULTIDRIVEN -file \"*/ram*.sv\" -lines 5-6\n// verilator lint_off WIDTH";
    let filters = waivers::find_waivers("a.sv", &tokenize_text(text));
    assert_eq!(filters.len(), 2);
    for (message, expected) in [
        ("%Warning-SELRANGE: a.sv:2:1: text", true),
        ("%Warning-SELRANGE: a.sv:4:1: text", false),
        ("%Warning-SELRANGE: data.sv:2:1: text", false),
        ("%Warning-MODDUP: a.sv:2:1: text", false),
        ("%Warning-MULTIDRIVEN: run:b/ram_2p.sv:6:1: text", true),
        ("%Warning-MULTIDRIVEN: run:b/ram_2p.sv:7:1: text", false),
    ] {
        let diagnostic = &diagnostics::parse_diagnostics(message)[0];
        assert_eq!(
            filters
                .iter()
                .any(|filter| filter.matches_diagnostic(diagnostic)),
            expected,
            "{message}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(256))]

    #[test]
    fn text_without_edits_is_unchanged(text in "[ -~\né]{0,60}") {
        let text = format!("{text}\n*/\n;");
        let code = Preprocessed::new(&text, BTreeSet::new());
        prop_assert_eq!(code.apply_edits(&Edits::default()), text.clone() + "\n");
    }
}
