//! Converts the failure signatures of older result files to failure classes.
//!
//! Before results had the key `class`, a failure was identified by a sentence. The wording in this
//! file is the wording of those stored sentences, so it must never change.

use dotcheck_core::number::{Flags, FloatClass};

use crate::cosim::{Difference, FailureClass, ResultSource};
use crate::model::FaultKind;

const FAULT_PHRASES: [(&str, FaultKind); 13] = [
    ("the simulation stopped", FaultKind::Stopped),
    ("a result was lost", FaultKind::Lost),
    (
        "a spurious or duplicated result came out",
        FaultKind::Spurious,
    ),
    ("a waiting result was not held", FaultKind::NotHeld),
    ("the design stopped taking vectors", FaultKind::Stuck),
    ("a result came with the wrong tag", FaultKind::WrongTag),
    ("a result came with the wrong fill", FaultKind::WrongFill),
    ("out_valid waits for out_ready", FaultKind::WaitsForReady),
    (
        "a result came with the wrong latency",
        FaultKind::WrongLatency,
    ),
    ("the model crashed", FaultKind::Crashed),
    ("the model hung", FaultKind::Hung),
    (
        "a simulation-synthesis mismatch",
        FaultKind::SynthesisMismatch,
    ),
    ("a partial sum was wrong", FaultKind::WrongPartialSum),
];

/// The failure class and the origin of the vectors, as parsed from a stored sentence.
pub(super) struct ParsedSignature {
    pub class: FailureClass,
    pub is_from_corpus: bool,
}

/// Parses a sentence such as `corpus: rtl stands alone: NaN in place of a normal number`. Returns
/// `None` if no version of dotcheck wrote such a sentence.
pub(super) fn parse_signature_sentence(sentence: &str) -> Option<ParsedSignature> {
    let corpus_sentence = sentence.strip_prefix("corpus: ");
    let class = parse_class(corpus_sentence.unwrap_or(sentence))?;
    Some(ParsedSignature {
        class,
        is_from_corpus: corpus_sentence.is_some(),
    })
}

fn parse_class(sentence: &str) -> Option<FailureClass> {
    if let Some(column_phrase) = sentence.strip_prefix("the file's column ") {
        return parse_column_class(column_phrase);
    }
    let (subject, difference_phrase) = sentence.split_once(": ")?;
    let outlier = if subject == "no one stands alone" {
        None
    } else {
        // The outlier is the source that disagrees with the others. The verb after its name was
        // `stands alone` or `differs`, depending on the number of sources. The sentence of a fault
        // had no verb after the source's name.
        let name = subject
            .strip_suffix(" stands alone")
            .or(subject.strip_suffix(" differs"));
        Some(name.unwrap_or(subject).parse().ok()?)
    };
    Some(FailureClass {
        outlier,
        difference: parse_difference(difference_phrase)?,
    })
}

/// Parses `rtl differs from d` or `rtl_flags differs from flags`.
fn parse_column_class(phrase: &str) -> Option<FailureClass> {
    let flags_model_name = phrase.strip_suffix("_flags differs from flags");
    let model_name = flags_model_name.or(phrase.strip_suffix(" differs from d"))?;
    let ResultSource::Model(model) = model_name.parse().ok()? else {
        return None;
    };
    Some(FailureClass::from_column(model, flags_model_name.is_some()))
}

fn parse_difference(phrase: &str) -> Option<Difference> {
    if let Some(&(_, kind)) = FAULT_PHRASES
        .iter()
        .find(|(fault_phrase, _)| *fault_phrase == phrase)
    {
        Some(Difference::Fault(kind))
    } else if phrase == "another NaN pattern" {
        Some(Difference::NanPattern)
    } else if let Some(flag_names) = phrase.strip_prefix("wrong flags (") {
        Some(Difference::Flags(
            parse_flags(flag_names.strip_suffix(')')?)?.bits(),
        ))
    } else if let Some((actual, expected)) = phrase.split_once(" in place of ") {
        Some(Difference::FloatClass {
            expected: parse_float_class(expected)?,
            actual: parse_float_class(actual)?,
        })
    } else if let Some(class) = phrase.strip_prefix("the wrong sign on ") {
        parse_float_class(class).map(Difference::Sign)
    } else if let Some(class) = phrase.strip_suffix(" that is off by its last bit") {
        parse_float_class(class).map(Difference::OneUlp)
    } else {
        let class = phrase.strip_suffix(" that is off by more than its last bit")?;
        parse_float_class(class).map(Difference::Value)
    }
}

/// Parses a list such as `inexact, overflow`, or the word `none`.
fn parse_flags(names: &str) -> Option<Flags> {
    let names = names.split(", ").filter(|&name| name != "none");
    names
        .map(|name| Flags::from_name(&name.to_uppercase()))
        .collect()
}

fn parse_float_class(phrase: &str) -> Option<FloatClass> {
    match phrase {
        "zero" => Some(FloatClass::Zero),
        "a subnormal" => Some(FloatClass::Subnormal),
        "a normal number" => Some(FloatClass::Normal),
        "infinity" => Some(FloatClass::Infinity),
        "NaN" => Some(FloatClass::Nan),
        _ => None,
    }
}
