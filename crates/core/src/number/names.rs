//! Parses and prints format names: dotcheck's own, and those of ml_dtypes, PyTorch and P3109.

use std::fmt;
use std::str::FromStr;

use super::format::{Format, Specials};
use crate::error::{Error, Result, bail};

/// The names that reports use.
const CANONICAL_NAMES: [(&str, Format); 12] = [
    ("fp64", Format::FP64),
    ("fp32", Format::FP32),
    ("tf32", Format::TF32),
    ("bf16", Format::BF16),
    ("fp16", Format::FP16),
    ("e5m2", Format::E5M2),
    ("e4m3", Format::E4M3),
    ("e5m2fnuz", Format::with_default_bias(5, 2, Specials::Fnuz)),
    ("e4m3fnuz", Format::with_default_bias(4, 3, Specials::Fnuz)),
    ("e3m2", Format::with_default_bias(3, 2, Specials::Finite)),
    ("e2m3", Format::with_default_bias(2, 3, Specials::Finite)),
    ("e2m1", Format::with_default_bias(2, 1, Specials::Finite)),
];

/// The names that NumPy, PyTorch and IEEE 754 give to the wider formats.
const ALIASES: [(&str, Format); 9] = [
    ("float64", Format::FP64),
    ("double", Format::FP64),
    ("binary64", Format::FP64),
    ("float32", Format::FP32),
    ("binary32", Format::FP32),
    ("float16", Format::FP16),
    ("half", Format::FP16),
    ("binary16", Format::FP16),
    ("bfloat16", Format::BF16),
];

/// The Python modules that may qualify the name of a type.
const MODULE_PREFIXES: [&str; 6] = [
    "torch.",
    "ml_dtypes.",
    "numpy.",
    "np.",
    "jax.numpy.",
    "jnp.",
];

/// Removes the Python module from a lower-case type name such as `torch.float16`.
pub(crate) fn strip_module_prefix(name: &str) -> &str {
    MODULE_PREFIXES
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
}

/// Returns the suffixes of `eXmY` with their meanings. A format is printed with the first suffix
/// that matches it.
fn list_suffixes(exp_bits: u32, frac_bits: u32) -> [(&'static str, Specials); 6] {
    // In ml_dtypes and PyTorch, the suffix `fn` has two meanings. `e4m3fn` has a NaN, but OCP's
    // 4-bit and 6-bit formats, such as `e2m1fn`, have none. None of them has an infinity.
    let is_small_ocp_format = matches!((exp_bits, frac_bits), (2, 1) | (2, 3) | (3, 2));
    let fn_specials = if is_small_ocp_format {
        Specials::Finite
    } else {
        Specials::NanOnly
    };
    [
        ("ieee", Specials::Ieee),
        ("finite", Specials::Finite),
        ("fn", fn_specials),
        ("nan", Specials::NanOnly),
        ("fnuz", Specials::Fnuz),
        ("p3109", Specials::P3109),
    ]
}

/// Splits `text` into its leading decimal number and the remainder.
fn split_number(text: &str) -> Option<(u32, &str)> {
    let remainder = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = &text[..text.len() - remainder.len()];
    Some((digits.parse().ok()?, remainder))
}

fn reject_unsigned_format() -> Result<Format> {
    bail!(
        "the format has no sign bit, and dotcheck has unsigned formats only as block scales \
         (scale_format=ue8m0 or ue4m3)"
    )
}

// Each parser below returns `None` if the name does not match its syntax. It returns an error if
// the name matches, but describes a format that dotcheck cannot represent.

/// Parses `e<exponent bits>m<fraction bits>[b<bias>][suffix]`. Without a suffix it is IEEE-style.
fn parse_field_widths(name: &str) -> Option<Result<Format>> {
    let (exp_bits, remainder) = split_number(name.strip_prefix('e')?)?;
    let (frac_bits, remainder) = split_number(remainder.strip_prefix('m')?)?;
    let (bias, suffix) = match remainder.strip_prefix('b') {
        Some(remainder) => {
            let (bias, suffix) = split_number(remainder)?;
            (Some(i32::try_from(bias).ok()?), suffix)
        }
        None => (None, remainder),
    };
    let specials = match suffix {
        "" => Specials::Ieee,
        "fnu" => return Some(reject_unsigned_format()),
        _ => {
            list_suffixes(exp_bits, frac_bits)
                .iter()
                .find(|(known_name, _)| *known_name == suffix)?
                .1
        }
    };
    Some(Format::new(exp_bits, frac_bits, bias, specials))
}

/// Parses `float<width>_e<X>m<Y>...`, as ml_dtypes and PyTorch spell it. In that spelling,
/// `float8_e4m3` is IEEE-style, unlike OCP's `e4m3`.
fn parse_dtype_name(name: &str) -> Option<Result<Format>> {
    let (width, remainder) = split_number(name.strip_prefix("float")?)?;
    let fields = remainder.strip_prefix('_')?;
    let unpacked_fields = fields.strip_suffix("_x2").unwrap_or(fields);
    Some(parse_field_widths(unpacked_fields)?.and_then(|format| {
        if format.get_width() != width {
            bail!(
                "`{unpacked_fields}` has {} bits, not {width}",
                format.get_width()
            );
        }
        if unpacked_fields != fields {
            bail!("the type packs two values into one element; unpack them, and use `{format}`");
        }
        Ok(format)
    }))
}

/// Parses IEEE P3109's `binary<width>p<precision>[s|u][e|f]`: signed or unsigned, and extended
/// with infinities or finite. Without those letters it is signed and extended.
fn parse_p3109_name(name: &str) -> Option<Result<Format>> {
    let (width, remainder) = split_number(name.strip_prefix("binary")?)?;
    let (precision, suffix) = split_number(remainder.strip_prefix('p')?)?;
    let specials = match suffix {
        "" | "se" => Specials::P3109,
        "sf" => Specials::Fnuz,
        "ue" | "uf" => return Some(reject_unsigned_format()),
        _ => return None,
    };
    if !(1..width).contains(&precision) {
        let message =
            format!("the precision {precision} must be at least 1 and below the width {width}");
        return Some(Err(Error::Input(message)));
    }
    Some(Format::new(
        width - precision,
        precision - 1,
        None,
        specials,
    ))
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let qualified_name = text.to_lowercase();
        let name = strip_module_prefix(&qualified_name);
        if qualified_name == "torch.float" {
            return Ok(Self::FP32);
        }
        if name == "float" {
            bail!("format `{text}` is fp32 in C and PyTorch, and fp64 in Python; use fp32 or fp64");
        }
        if let Some(&(_, format)) = CANONICAL_NAMES
            .iter()
            .chain(&ALIASES)
            .find(|(known_name, _)| *known_name == name)
        {
            return Ok(format);
        }
        let parsed = parse_field_widths(name)
            .or_else(|| parse_dtype_name(name))
            .or_else(|| parse_p3109_name(name));
        match parsed {
            Some(result) => result.map_err(|error| error.with_context(format!("format `{text}`"))),
            None => Err(Error::from_unknown_name(
                "format",
                text,
                CANONICAL_NAMES.map(|(known_name, _)| known_name),
            )),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = CANONICAL_NAMES.iter().find(|(_, format)| format == self) {
            return f.write_str(name);
        }
        let Self {
            exp_bits,
            frac_bits,
            bias,
            specials,
            ..
        } = *self;
        let has_default_bias = bias == Self::with_default_bias(exp_bits, frac_bits, specials).bias;
        if specials == Specials::P3109 && has_default_bias {
            return write!(f, "binary{}p{}", self.get_width(), frac_bits + 1);
        }
        write!(f, "e{exp_bits}m{frac_bits}")?;
        if !has_default_bias {
            write!(f, "b{bias}")?;
        }
        let suffixes = list_suffixes(exp_bits, frac_bits);
        let suffix = suffixes.iter().find(|(_, meaning)| *meaning == specials);
        f.write_str(suffix.expect("every kind of `Specials` has a suffix").0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn external_library_names_parse_to_expected_formats() {
        for (external_name, expected_name) in [
            ("e2m1fn", "e2m1"),
            ("e2m3fn", "e2m3"),
            ("e3m2fn", "e3m2"),
            ("e4m3fn", "e4m3"),
            ("float4_e2m1fn", "e2m1"),
            ("ml_dtypes.float6_e3m2fn", "e3m2"),
            ("float8_e3m4", "e3m4ieee"),
            ("float8_e4m3", "e4m3ieee"),
            ("float8_e4m3b11fnuz", "e4m3b11fnuz"),
            ("torch.float8_e4m3fn", "e4m3"),
            ("torch.float8_e5m2fnuz", "e5m2fnuz"),
            ("torch.float", "fp32"),
            ("torch.half", "fp16"),
            ("np.float64", "fp64"),
            ("bfloat16", "bf16"),
            ("binary32", "fp32"),
            ("Binary8p4se", "binary8p4"),
            ("Binary8p4sf", "e4m3fnuz"),
            ("Binary4p2sf", "e2m1fnuz"),
        ] {
            let format: Format = external_name.parse().unwrap();
            assert_eq!(format.to_string(), expected_name, "{external_name}");
        }
    }

    #[test]
    fn unsupported_names_are_rejected_with_reason() {
        for (name, reason) in [
            ("float8_e8m0fnu", "no sign bit"),
            ("float8_e5m3fnu", "no sign bit"),
            ("Binary8p4ue", "no sign bit"),
            ("Binary8p8uf", "no sign bit"),
            ("Binary8p8se", "below the width"),
            ("Binary16p2se", "1 to 11 exponent bits"),
            ("torch.float4_e2m1fn_x2", "packs two values"),
            ("float8_e2m1fn", "has 4 bits, not 8"),
            ("float", "fp32 in C and PyTorch"),
            ("e+4m3", "unknown format"),
        ] {
            let message = name.parse::<Format>().unwrap_err().to_string();
            assert!(
                message.contains(reason) && message.contains(name),
                "{message}"
            );
        }
    }

    #[test]
    fn format_names_round_trip() {
        for exp_bits in 1..=11 {
            for frac_bits in 0..=11 {
                for (_, specials) in list_suffixes(exp_bits, frac_bits) {
                    for bias in [None, Some(1), Some(11)] {
                        if let Ok(format) = Format::new(exp_bits, frac_bits, bias, specials) {
                            assert_eq!(format.to_string().parse::<Format>().unwrap(), format);
                        }
                    }
                }
            }
        }
    }
}
