//! Builds the lookup table that widens a format of up to 8 bits to fp16.

use half::f16;

use super::format::Format;

/// Returns the fp16 encoding of each encoding of `format`. Returns `None` if the format is wider
/// than 8 bits, or has a value that fp16 cannot represent exactly.
pub(crate) fn build_fp16_table(format: Format) -> Option<[u16; 256]> {
    if format.get_width() > u8::BITS {
        return None;
    }
    let mut table = [Format::FP16.encode_nan() as u16; 256];
    for bits in (0..1 << format.get_width()).filter(|&bits| !format.is_nan(bits)) {
        let value = format.to_f64(bits);
        // `half` may round an f64 twice, which is harmless because only exact results are used.
        let converted = f16::from_f64(value);
        if converted.to_f64() != value {
            return None;
        }
        table[bits as usize] = converted.to_bits();
    }
    Some(table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::{Encoder, Round};

    #[test]
    fn table_matches_encoder() {
        let encoder = Encoder::new(Format::FP16, Round::Rne);
        for name in ["e4m3", "e5m2", "e4m3fnuz", "e2m1"] {
            let format: Format = name.parse().unwrap();
            let table = build_fp16_table(format).unwrap();
            for bits in 0..1 << format.get_width() {
                let expected = encoder.encode_f64(format.to_f64(bits), 0).bits;
                assert_eq!(
                    u64::from(table[bits as usize]),
                    expected,
                    "{name}: {bits:#x}"
                );
            }
        }
    }

    #[test]
    fn formats_beyond_fp16_have_no_table() {
        for name in ["bf16", "e6m1", "binary8p1"] {
            assert_eq!(build_fp16_table(name.parse().unwrap()), None, "{name}");
        }
    }
}
