//! Parses NumPy's type strings, and decodes the elements of each type.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Encoder, Format, Round};

use crate::array::round::decode_values;
use crate::array::typed::{ElementType, ReadOptions};

/// The exponent bias and the all-ones exponent field of both long double formats, x87 and IEEE
/// binary128.
const LONG_DOUBLE_BIAS: i32 = 16383;
const LONG_DOUBLE_MAX_EXPONENT_FIELD: i32 = 0x7fff;

#[derive(Clone, Copy)]
enum ElementKind {
    Float(Format),
    /// An encoding of the format in [`ReadOptions`].
    Encoding(Format),
    LongDouble,
    SignedInteger,
    UnsignedInteger,
}

/// The element type of a `.npy` file.
#[derive(Clone, Copy)]
pub(super) struct Dtype {
    kind: ElementKind,
    pub element_bytes: usize,
    pub is_big_endian: bool,
}

impl Dtype {
    /// Parses a type string such as `<f4`: a byte order, a type letter, and a size in bytes.
    pub fn from_type_string(type_string: &str, options: ReadOptions) -> Result<Self> {
        let type_and_size = type_string.trim_start_matches(['<', '>', '=', '|']);
        let (type_letter, size_text) = type_and_size.split_at_checked(1).unwrap_or_default();
        let element_bytes = size_text.parse().unwrap_or(0);
        let are_integers_encodings = options.are_integers_encodings && options.format.is_some();
        let kind = match (type_letter, element_bytes) {
            // ml_dtypes saves float8_e5m2 as `f1`, bfloat16 as `V2`, and its other floats as `V1`.
            ("f", 1) => ElementKind::Float(Format::E5M2),
            ("V", 2) => ElementKind::Float(Format::BF16),
            ("V", 1) => create_encoding_kind(options.format, element_bytes)?,
            ("i" | "u", 1 | 2 | 4 | 8) if are_integers_encodings => {
                create_encoding_kind(options.format, element_bytes)?
            }
            ("f", 2) => ElementKind::Float(Format::FP16),
            ("f", 4) => ElementKind::Float(Format::FP32),
            ("f", 8) => ElementKind::Float(Format::FP64),
            ("f", 12 | 16) => ElementKind::LongDouble,
            ("i", 1 | 2 | 4 | 8) => ElementKind::SignedInteger,
            ("u", 1 | 2 | 4 | 8) | ("b", 1) => ElementKind::UnsignedInteger,
            _ => bail!("elements of type `{type_string:.20}` are not real numbers"),
        };
        Ok(Self {
            kind,
            element_bytes,
            is_big_endian: type_string.starts_with('>'),
        })
    }

    pub fn get_element_type(self) -> ElementType {
        match self.kind {
            ElementKind::Float(format) => ElementType::Float(format),
            ElementKind::Encoding(format) => ElementType::Encoding(format),
            ElementKind::LongDouble => ElementType::LongDouble,
            ElementKind::SignedInteger | ElementKind::UnsignedInteger => ElementType::Integer,
        }
    }

    /// Decodes little-endian elements to the nearest f64 values.
    pub fn decode_elements(self, bytes: &[u8]) -> Result<Vec<f64>> {
        Ok(match self.kind {
            ElementKind::Float(format) | ElementKind::Encoding(format) => {
                let codes = self.decode_words(bytes);
                let used_bits = codes.iter().fold(0, |used_bits, code| used_bits | code);
                if !format.is_valid_encoding(used_bits) {
                    bail!("the elements are too wide to be encodings of {format}");
                }
                decode_values(format, &codes)
            }
            ElementKind::SignedInteger | ElementKind::UnsignedInteger => self
                .decode_integers(bytes)
                .map(|integer| integer as f64)
                .collect(),
            ElementKind::LongDouble => bytes
                .chunks_exact(self.element_bytes)
                .map(decode_long_double)
                .collect(),
        })
    }

    /// Decodes little-endian elements of an integer type exactly.
    pub fn decode_integers(self, bytes: &[u8]) -> impl Iterator<Item = i128> {
        let extension_bits = 64 - 8 * self.element_bytes;
        self.decode_words(bytes)
            .into_iter()
            .map(move |word| match self.kind {
                ElementKind::SignedInteger => {
                    ((word << extension_bits) as i64 >> extension_bits).into()
                }
                _ => word.into(),
            })
    }

    /// Zero-extends each little-endian element to 64 bits.
    fn decode_words(self, bytes: &[u8]) -> Vec<u64> {
        match self.element_bytes {
            1 => decode_fixed_size_words::<1>(bytes),
            2 => decode_fixed_size_words::<2>(bytes),
            4 => decode_fixed_size_words::<4>(bytes),
            _ => decode_fixed_size_words::<8>(bytes),
        }
    }
}

fn decode_fixed_size_words<const ELEMENT_BYTES: usize>(bytes: &[u8]) -> Vec<u64> {
    let decode_word = |element: &[u8; ELEMENT_BYTES]| {
        let mut word = [0; 8];
        word[..ELEMENT_BYTES].copy_from_slice(element);
        u64::from_le_bytes(word)
    };
    let (elements, _) = bytes.as_chunks();
    elements.iter().map(decode_word).collect()
}

/// Returns an [`ElementKind::Encoding`] of `format`, which the user gives because the file does not
/// declare it. Fails if `format` is `None` or wider than `element_bytes`.
fn create_encoding_kind(format: Option<Format>, element_bytes: usize) -> Result<ElementKind> {
    let Some(format) = format else {
        bail!(
            "the file does not declare the format of its one-byte elements; give it with \
             --input-format for an operand, or with --format for a result, or save them as float32"
        );
    };
    if format.get_width() as usize > 8 * element_bytes {
        bail!("the {element_bytes}-byte elements are too narrow to be encodings of {format}");
    }
    Ok(ElementKind::Encoding(format))
}

/// Rounds a little-endian long double to the nearest f64.
///
/// The file does not declare which kind of long double it has. As in NumPy, the format is assumed
/// to be this processor's: the 80-bit x87 format on x86, and IEEE binary128 elsewhere.
fn decode_long_double(bytes: &[u8]) -> f64 {
    let bits = bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let is_x87 = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
    let frac_bits = if is_x87 { 63 } else { 112 };
    // The x87 format stores its integer bit between the fraction and the exponent.
    let exponent_offset = frac_bits + i32::from(is_x87);
    // The sign bit lies above the 15 exponent bits.
    let is_negative = bits >> (exponent_offset + 15) & 1 == 1;
    let exponent_field = (bits >> exponent_offset) as i32 & LONG_DOUBLE_MAX_EXPONENT_FIELD;
    let fraction = bits & ((1 << frac_bits) - 1);
    let encoder = Encoder::new(Format::FP64, Round::Rne);
    f64::from_bits(match exponent_field {
        LONG_DOUBLE_MAX_EXPONENT_FIELD if fraction != 0 => Format::FP64.encode_nan(),
        LONG_DOUBLE_MAX_EXPONENT_FIELD => encoder.encode_infinity(is_negative),
        _ => {
            let significand = u128::from(exponent_field != 0) << frac_bits | fraction;
            let exponent = exponent_field.max(1) - LONG_DOUBLE_BIAS - frac_bits;
            encoder
                .encode_scaled(is_negative, significand, exponent, 0)
                .bits
        }
    })
}
