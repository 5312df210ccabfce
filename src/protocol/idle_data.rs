//! Generates the values that both drivers put on `in_data` while `in_valid` is low.
//!
//! A design must ignore these values. They are derived from the frame (the `in_data` value) of the
//! driver's latest transfer and a salt, and from no other state, so replaying a vector file
//! reproduces them.

/// Mixes the bits of `word`. The multiplier is 2^32 divided by the golden ratio.
#[inline(always)]
fn hash_word(word: u32) -> u32 {
    (word ^ word >> 15)
        .wrapping_mul(0x9e37_79b9)
        .rotate_left(13)
}

/// Returns the key that selects the idle data of one cycle.
#[inline(always)]
pub(crate) fn derive_idle_key(frame_words: impl Iterator<Item = u32>, salt: u32) -> u32 {
    hash_word(frame_words.fold(salt + 1, |key, word| key.rotate_left(5) ^ word))
}

/// Returns the idle value of word `word_index`, whose value in the latest frame is `frame_word`.
#[inline(always)]
pub(crate) fn generate_idle_word(key: u32, word_index: u32, frame_word: u32) -> u32 {
    match key % 4 {
        // All ones put a NaN in every lane, and drive every control input high.
        0 => u32::MAX,
        1 => !frame_word,
        _ => hash_word(hash_word(key ^ (word_index + 1)) ^ frame_word),
    }
}
