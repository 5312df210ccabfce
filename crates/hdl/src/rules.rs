//! The diagnostic rules that fail a build or a run, and the control file that waives them.

use crate::design::{BenchWaiver, WRAPPER_MODULE};

/// dotcheck's rule that a failed assertion fails the run. If it is waived, the assertion's action
/// block decides.
pub(crate) const ASSERTION_RULE: &str = "ASSERTACTION";

/// The warnings that dotcheck promotes to errors, either because the language defines the construct
/// as an error, or because Verilator would not simulate what the source says.
///
/// `HIGHZ` and `ASSERTACTION` are defined by dotcheck. The latter fails a run rather than a build.
pub const PROMOTED_RULES: [&str; 9] = [
    "USERERROR",
    "USERFATAL",
    "MODDUP",
    "MULTIDRIVEN",
    "SELRANGE",
    "PROTECTED",
    "ENDLABEL",
    "HIGHZ",
    ASSERTION_RULE,
];

/// The errors that at least one supported version of Verilator reports and allows to be waived.
pub const WAIVABLE_VERILATOR_ERRORS: [&str; 23] = [
    "ASSIGNIN",
    "BADSTDPRAGMA",
    "BADVLTPRAGMA",
    "BLKLOOPINIT",
    "COMBDLYCALL",
    "CONTASSREG",
    "ENCAPSULATED",
    "ENDLABEL",
    "ENUMITEMWIDTH",
    "ENUMVALUE",
    "FINALDLY",
    "FUNCTIMECTL",
    "HIERPARAM",
    "IMPURE",
    "MODMISSING",
    "NOTREDOP",
    "PARAMNODEFAULT",
    "PINNOTFOUND",
    "PKGNODECL",
    "PROCASSWIRE",
    "PROTOTYPEMIS",
    "USEBEFOREDECL",
    "ZEROREPL",
];

/// Renders a Verilator control file with those of `waivers` that apply to Verilator's errors.
pub(crate) fn render_control_file(waivers: &[BenchWaiver]) -> String {
    let mut text = String::from("`verilator_config\n");
    // The wrapper passes a bench file's numbers to parameters that may be enumerations.
    text += &format!("lint_off -rule ENUMVALUE -file \"*{WRAPPER_MODULE}.sv\"\n");
    for waiver in waivers {
        if !WAIVABLE_VERILATOR_ERRORS.contains(&waiver.rule.as_str()) {
            continue;
        }
        let message_pattern = format!("*{}*", waiver.message.as_deref().unwrap_or_default());
        for file_pattern in [waiver.file.clone(), format!("*/{}", waiver.file)] {
            text += &format!(
                "lint_off -rule {} -file {file_pattern:?} -match {message_pattern:?}\n",
                waiver.rule
            );
        }
    }
    text
}
