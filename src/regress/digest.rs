//! Computes the short digests that name files and identify versions of inputs.

/// Formats the first 64 bits of `hash` as 16 hex digits.
pub(super) fn format_short_digest(hash: blake3::Hash) -> String {
    hash.to_hex()[..16].to_string()
}

pub(super) fn digest_text(text: &str) -> String {
    format_short_digest(blake3::hash(text.as_bytes()))
}
