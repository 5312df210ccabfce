//! Tests the stored form of failure signatures, and the conversion of the older form, which stores
//! only the printed sentence. The flags in a stored class are a bit mask, in which inexact is 0x01.

use serde_json::{Value, json};

use super::FailureSignature;
use crate::model::ModelKind;

/// Reads a signature as it was stored before the key `class` existed.
fn read_sentence(sentence: &str) -> serde_json::Result<FailureSignature> {
    serde_json::from_value(json!({ "signature": sentence, "is_fault": false }))
}

#[track_caller]
fn assert_sentence_has_class(sentence: &str, outlier: Option<&str>, difference: &Value) {
    for (prefix, is_from_corpus) in [("", false), ("corpus: ", true)] {
        let signature = read_sentence(&format!("{prefix}{sentence}")).unwrap();
        let stored = json!(signature);
        let expected_class = json!({ "outlier": outlier, "difference": difference });
        assert_eq!(stored["class"], expected_class, "{sentence}");
        assert_eq!(stored["is_from_corpus"], is_from_corpus, "{sentence}");
        assert_eq!(
            stored["is_fault"],
            difference.get("fault").is_some(),
            "{sentence}"
        );
        assert_eq!(
            serde_json::from_value::<FailureSignature>(stored).unwrap(),
            signature
        );
    }
}

#[test]
fn older_mismatch_sentences_convert_to_classes() {
    let differences = [
        (
            "NaN in place of a normal number",
            json!({ "float_class": { "expected": "normal", "actual": "nan" } }),
        ),
        (
            "zero in place of a subnormal",
            json!({ "float_class": { "expected": "subnormal", "actual": "zero" } }),
        ),
        ("the wrong sign on infinity", json!({ "sign": "infinity" })),
        ("the wrong sign on NaN", json!({ "sign": "nan" })),
        (
            "a subnormal that is off by its last bit",
            json!({ "one_ulp": "subnormal" }),
        ),
        (
            "a normal number that is off by more than its last bit",
            json!({ "value": "normal" }),
        ),
        ("another NaN pattern", json!("nan_pattern")),
        ("wrong flags (inexact)", json!({ "flags": 0x01 })),
        (
            "wrong flags (inexact, underflow, overflow, invalid)",
            json!({ "flags": 0x17 }),
        ),
        ("wrong flags (none)", json!({ "flags": 0 })),
    ];
    for (subject, outlier) in [
        ("rtl stands alone", Some("rtl")),
        ("file stands alone", Some("file")),
        ("cmodel differs", Some("cmodel")),
        ("golden differs", Some("golden")),
        ("no one stands alone", None),
    ] {
        for (phrase, difference) in &differences {
            assert_sentence_has_class(&format!("{subject}: {phrase}"), outlier, difference);
        }
    }
}

#[test]
fn older_fault_sentences_convert_to_classes() {
    for (phrase, code) in [
        ("the simulation stopped", "stopped"),
        ("a result was lost", "lost"),
        ("a spurious or duplicated result came out", "spurious"),
        ("a waiting result was not held", "not_held"),
        ("the design stopped taking vectors", "stuck"),
        ("a result came with the wrong tag", "wrong_tag"),
        ("a result came with the wrong fill", "wrong_fill"),
        ("out_valid waits for out_ready", "waits_for_ready"),
        ("a result came with the wrong latency", "wrong_latency"),
        ("the model crashed", "crashed"),
        ("the model hung", "hung"),
        ("a simulation-synthesis mismatch", "synthesis_mismatch"),
        ("a partial sum was wrong", "wrong_partial_sum"),
    ] {
        assert_sentence_has_class(
            &format!("rtl: {phrase}"),
            Some("rtl"),
            &json!({ "fault": code }),
        );
    }
}

#[test]
fn older_column_sentences_convert_to_classes() {
    for (phrase, difference) in [
        ("rtl differs from d", json!({ "result_column": "rtl" })),
        (
            "golden_flags differs from flags",
            json!({ "flags_column": "golden" }),
        ),
    ] {
        assert_sentence_has_class(
            &format!("the file's column {phrase}"),
            Some("file"),
            &difference,
        );
    }
}

#[test]
fn unknown_sentence_is_rejected() {
    for sentence in [
        "rtl: it broke",
        "gpu differs: another NaN pattern",
        "rtl: wrong flags (x)",
    ] {
        let message = read_sentence(sentence).unwrap_err().to_string();
        assert!(message.contains(sentence), "{message}");
    }
}

#[test]
fn stored_class_takes_precedence_over_sentence() {
    let signature = read_sentence("rtl stands alone: another NaN pattern").unwrap();
    let mut stored = json!(signature);
    stored["signature"] = "any later wording".into();
    assert_eq!(
        serde_json::from_value::<FailureSignature>(stored).unwrap(),
        signature
    );
}

#[test]
fn signature_equality_depends_on_corpus_flag_but_not_on_model_count() {
    let mut two_model_signature = read_sentence("rtl differs: the wrong sign on zero").unwrap();
    two_model_signature.restore_sources(&[ModelKind::Golden, ModelKind::Rtl]);
    let three_model_signature = read_sentence("rtl stands alone: the wrong sign on zero").unwrap();
    let corpus_signature = read_sentence("corpus: rtl differs: the wrong sign on zero").unwrap();
    assert_eq!(two_model_signature, three_model_signature);
    assert_eq!(
        two_model_signature.compute_digest(),
        three_model_signature.compute_digest()
    );
    assert_ne!(two_model_signature, corpus_signature);
    assert_ne!(
        two_model_signature.compute_digest(),
        corpus_signature.compute_digest()
    );
}

#[test]
fn sentence_is_rendered_from_class_and_sources() {
    for (older_sentence, expected) in [
        (
            "rtl stands alone: NaN in place of a normal number",
            "rtl differs from golden and cmodel: expected normal, got NaN",
        ),
        (
            "no one stands alone: a normal number that is off by its last bit",
            "all models differ: normal result differs by 1 ULP",
        ),
        (
            "corpus: rtl stands alone: the wrong sign on zero",
            "corpus: rtl differs from the file, golden and cmodel: zero result has the wrong sign",
        ),
        (
            "rtl stands alone: wrong flags (inexact)",
            "rtl differs: wrong flags (inexact)",
        ),
    ] {
        let mut signature = read_sentence(older_sentence).unwrap();
        signature.restore_sources(&[ModelKind::Golden, ModelKind::Cmodel, ModelKind::Rtl]);
        assert_eq!(signature.to_string(), expected);
    }
}
