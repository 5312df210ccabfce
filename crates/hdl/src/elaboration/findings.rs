//! The results that the checks of the elaborated tree accumulate.

use super::diagnostics::{Diagnostic, Location};
use super::preprocessed::Edits;
use crate::build_notes::OmissionKind;

/// An omission (a construct that is not simulated or checked as written) that a check of the
/// elaborated tree found.
pub(super) struct TreeOmission {
    pub kind: OmissionKind,
    pub location: Location,
}

/// The errors, omissions and source edits that the checks of the elaborated tree produce.
#[derive(Default)]
pub(super) struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    pub omissions: Vec<TreeOmission>,
    /// The edits that turn Z and other unknown values into X, which Verilator randomizes.
    pub edits: Edits,
}

impl Findings {
    pub fn add_omission(&mut self, kind: OmissionKind, location: Location) {
        self.omissions.push(TreeOmission { kind, location });
    }
}
