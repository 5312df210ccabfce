//! Parses and formats encodings in hexadecimal.

/// The width in bits of a value in the column `flags`.
pub(crate) const FLAG_BIT_COUNT: u32 = 5;

/// The value of each byte as a hex digit, or `u8::MAX` if it is not one.
const DIGIT_VALUES: [u8; 256] = {
    let mut values = [u8::MAX; 256];
    let mut byte = 0;
    while byte < 128 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

/// Parses hex digits without a prefix.
///
/// `from_str_radix` would account for half of the total time of reading a file, because its branch
/// between digits and letters is unpredictable.
#[inline]
pub(super) fn parse_hex_digits(digits: &[u8]) -> Option<u64> {
    let mut value = 0u64;
    // This becomes nonzero at an invalid digit, whose value exceeds 4 bits, or when a shift would
    // push one of the top 4 bits out of `value`.
    let mut error_bits = 0;
    for &byte in digits {
        let digit = u64::from(DIGIT_VALUES[usize::from(byte)]);
        error_bits |= digit >> 4 | value >> 60;
        value = value << 4 | digit;
    }
    (error_bits == 0 && !digits.is_empty()).then_some(value)
}

/// Returns the text after `0x` or `0X`, if `text` has that prefix.
pub(super) fn strip_hex_prefix(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"0x").or(text.strip_prefix(b"0X"))
}

/// Parses hex digits, with or without the prefix `0x`.
pub(crate) fn parse_hex(text: &[u8]) -> Option<u64> {
    parse_hex_digits(strip_hex_prefix(text).unwrap_or(text))
}

/// Returns whether `text` is hex without `0x` that cannot also be a decimal number. For example,
/// `3c00` is unambiguous, but `3e00` is a valid decimal number with an exponent.
pub(super) fn is_unambiguous_unprefixed_hex(text: &[u8]) -> bool {
    let is_decimal = || str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok());
    text.iter().any(u8::is_ascii_alphabetic) && parse_hex_digits(text).is_some() && !is_decimal()
}

/// Formats an encoding of `bit_count` bits, with the prefix `0x` and all leading zeros.
pub(crate) fn format_hex(value: u64, bit_count: u32) -> String {
    format!(
        "{value:#0width$x}",
        width = 2 + bit_count.div_ceil(4) as usize
    )
}

/// Passes `prefix`, followed by the low `bit_count` bits of `value` in hex, to `consume_text`.
///
/// This avoids an allocation for each cell. `format!` would take five times as long.
#[inline(always)]
pub(super) fn emit_hex<T>(
    prefix: &[u8],
    value: u64,
    bit_count: u32,
    consume_text: impl FnOnce(&[u8]) -> T,
) -> T {
    // The buffer holds a prefix of 2 bytes and 16 digits.
    let mut text = [0; 18];
    let digit_count = bit_count.div_ceil(4) as usize;
    text[..prefix.len()].copy_from_slice(prefix);
    let digits = &mut text[prefix.len()..][..digit_count];
    for (digit_index, digit) in digits.iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(value >> (4 * digit_index) & 15) as usize];
    }
    consume_text(&text[..prefix.len() + digit_count])
}
