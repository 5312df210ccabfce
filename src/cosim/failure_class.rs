//! The codes by which failures are grouped, and the sentences that describe them.
//!
//! A [`FailureClass`] is stored in summaries and matched against baselines, so its serialized form
//! must not change. The sentences are only rendered from it, and may be reworded freely.

use std::fmt;
use std::str::FromStr;

use dotcheck_core::error::Error;
use dotcheck_core::number::{Flags, FloatClass};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::model::{Fault, FaultKind, ModelKind};

/// A provider of results that takes part in a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ResultSource {
    /// The column `d` of a vector file.
    File,
    /// The golden model, the C-model or the RTL.
    Model(ModelKind),
}

/// A result source, and the exception flags on which it is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ComparedSource {
    /// The model, or the vector file.
    pub source: ResultSource,
    /// The flags that are compared. The set is empty if the source provides none.
    pub flags: Flags,
}

/// How an actual result differs from the expected result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// The model crashed, timed out or violated the handshake protocol.
    Fault(FaultKind),
    /// The values are equal, but the exception flags in this bit mask differ.
    Flags(u8),
    /// The results belong to different classes, such as NaN and infinity.
    FloatClass {
        /// The class of the expected result.
        expected: FloatClass,
        /// The class of the actual result.
        actual: FloatClass,
    },
    /// Both results have this class, and only the sign bit differs.
    Sign(FloatClass),
    /// Both results have this class, and they are one unit in the last place apart.
    OneUlp(FloatClass),
    /// Both results have this class, and they are more than one unit in the last place apart.
    Value(FloatClass),
    /// Both results are NaN, but they differ in more than the sign bit.
    NanPattern,
    /// In a replayed file, the column with this model's results differs from the column `d`.
    ResultColumn(ModelKind),
    /// In a replayed file, the column with this model's flags differs from the column `flags`.
    FlagsColumn(ModelKind),
}

/// The key by which failures are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FailureClass {
    /// The source that differs from all the others, if there is one. Of two sources, it is the one
    /// that is not the reference.
    pub outlier: Option<ResultSource>,
    /// How its result differs.
    pub difference: Difference,
}

impl FailureClass {
    /// Returns the class of a mismatch in a replayed file's column of results or flags for `model`.
    pub(crate) fn from_column(model: ModelKind, holds_flags: bool) -> Self {
        let difference = if holds_flags {
            Difference::FlagsColumn(model)
        } else {
            Difference::ResultColumn(model)
        };
        Self {
            outlier: Some(ResultSource::File),
            difference,
        }
    }

    /// Returns whether a model crashed, timed out or violated the protocol, which ends a run.
    pub fn is_fault(&self) -> bool {
        matches!(self.difference, Difference::Fault(_))
    }

    /// Returns whether the failure occurs under only one of Verilator and the gate engine.
    pub fn is_synthesis_mismatch(&self) -> bool {
        self.difference == Difference::Fault(FaultKind::SynthesisMismatch)
    }

    /// Returns the failure signature: a sentence such as
    /// `rtl differs from golden and cmodel: expected NaN, got infinity`.
    ///
    /// `sources` lists every source of the comparison, including the outlier.
    pub fn render_signature(&self, sources: &[ResultSource]) -> String {
        let difference = self.difference;
        let Some(outlier) = self.outlier else {
            // If a file is among the sources, the models may still agree with each other.
            let subject = if sources.contains(&ResultSource::File) {
                "more than one source differs"
            } else {
                "all models differ"
            };
            return format!("{subject}: {difference}");
        };
        let outlier_name = describe_source(outlier);
        match difference {
            Difference::ResultColumn(_) | Difference::FlagsColumn(_) => difference.to_string(),
            Difference::Fault(_) => format!("{outlier_name}: {difference}"),
            // Some sources provide no flags, so the others are not named.
            Difference::Flags(_) => format!("{outlier_name} differs: {difference}"),
            _ => {
                let other_names = list_other_sources(sources, outlier);
                format!("{outlier_name} differs from {other_names}: {difference}")
            }
        }
    }
}

fn describe_source(source: ResultSource) -> String {
    match source {
        ResultSource::File => "the file".into(),
        ResultSource::Model(model) => model.to_string(),
    }
}

/// Lists all `sources` except `outlier`, in the form `the file, golden and rtl`.
fn list_other_sources(sources: &[ResultSource], outlier: ResultSource) -> String {
    let other_sources = sources.iter().copied().filter(|&source| source != outlier);
    let names: Vec<String> = other_sources.map(describe_source).collect();
    match names.as_slice() {
        [] => "the other models".into(),
        [name] => name.clone(),
        [leading_names @ .., last_name] => format!("{} and {last_name}", leading_names.join(", ")),
    }
}

impl From<&Fault> for FailureClass {
    fn from(fault: &Fault) -> Self {
        Self {
            outlier: Some(ResultSource::Model(fault.model)),
            difference: Difference::Fault(fault.kind),
        }
    }
}

impl fmt::Display for ResultSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File => formatter.pad("file"),
            Self::Model(model) => model.fmt(formatter),
        }
    }
}

impl FromStr for ResultSource {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let models = ModelKind::VARIANTS.iter().copied().map(Self::Model);
        let sources = models.chain([Self::File]);
        let source = sources.clone().find(|source| source.to_string() == name);
        source.ok_or_else(|| {
            Error::from_unknown_name("result source", name, sources.map(String::from))
        })
    }
}

impl From<ResultSource> for String {
    fn from(source: ResultSource) -> Self {
        source.to_string()
    }
}

impl TryFrom<String> for ResultSource {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fault(kind) => kind.fmt(formatter),
            Self::Flags(mask) => {
                write!(formatter, "wrong flags ({})", Flags::from_bits_retain(mask))
            }
            Self::FloatClass { expected, actual } => {
                write!(formatter, "expected {expected}, got {actual}")
            }
            Self::Sign(class) => write!(formatter, "{class} result has the wrong sign"),
            Self::OneUlp(class) => write!(formatter, "{class} result differs by 1 ULP"),
            Self::Value(class) => write!(formatter, "{class} result differs by more than 1 ULP"),
            Self::NanPattern => formatter.write_str("NaN result has a different bit pattern"),
            Self::ResultColumn(model) => {
                write!(formatter, "the file's column {model} differs from d")
            }
            Self::FlagsColumn(model) => {
                write!(
                    formatter,
                    "the file's column {model}_flags differs from flags"
                )
            }
        }
    }
}
