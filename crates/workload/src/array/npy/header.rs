//! Reads and writes the header of a `.npy` file.
//!
//! A file starts with a magic string, a two-byte version, the length of the header, and the header.

use std::io::{self, Read, Write};

use dotcheck_core::error::{Error, Result, bail};
use serde::Deserialize;

/// The first bytes of every `.npy` file.
pub(in crate::array) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself reads headers of at most 10,000 bytes.
const MAX_HEADER_BYTES: usize = 1 << 16;
/// The header is padded so that the data start at a multiple of this many bytes.
const DATA_ALIGNMENT: usize = 64;
/// The number of characters of the JSON parser's message that an error quotes.
const MAX_CAUSE_CHARS: usize = 100;

/// The header is a Python dictionary literal. These replacements convert it to JSON, once its
/// white space has been removed.
const PYTHON_TO_JSON_REPLACEMENTS: [(&str, &str); 7] = [
    ("'", "\""),
    ("(", "["),
    (")", "]"),
    (",]", "]"),
    (",}", "}"),
    (":True", ":true"),
    (":False", ":false"),
];

#[derive(Deserialize)]
pub(super) struct Header {
    /// The element type, such as `<f4`.
    #[serde(rename = "descr")]
    pub dtype: String,
    /// Whether the first axis varies fastest in the file.
    #[serde(rename = "fortran_order")]
    pub is_fortran_order: bool,
    pub shape: Vec<usize>,
}

/// Fills `buffer` from `file`. `section` names that part of the file in the error message for a
/// truncated file.
pub(super) fn read_section(file: &mut impl Read, buffer: &mut [u8], section: &str) -> Result<()> {
    file.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::Input(format!("the file is truncated within {section}"))
        }
        _ => Error::Input(error.to_string()),
    })
}

fn read_header_length(file: &mut impl Read) -> Result<usize> {
    let mut magic_and_version = [0; 8];
    read_section(file, &mut magic_and_version, "its header")?;
    let length_field_bytes = match magic_and_version.strip_prefix(NPY_MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(version) => {
            bail!(
                "the .npy format version is {}, but only 1 to 3 are supported",
                version[0]
            )
        }
        None => bail!("this is not a .npy file; write one array with numpy.save"),
    };
    let mut length_field = [0; 4];
    read_section(file, &mut length_field[..length_field_bytes], "its header")?;
    let length = u32::from_le_bytes(length_field) as usize;
    if length > MAX_HEADER_BYTES {
        bail!("the header length is {length} bytes, but the limit is {MAX_HEADER_BYTES}");
    }
    Ok(length)
}

/// Reads everything before the first element.
pub(super) fn read_header(file: &mut impl Read) -> Result<Header> {
    let mut header_bytes = vec![0; read_header_length(file)?];
    read_section(file, &mut header_bytes, "its header")?;
    let mut text: String = String::from_utf8_lossy(&header_bytes)
        .split_whitespace()
        .collect();
    for (python_token, json_token) in PYTHON_TO_JSON_REPLACEMENTS {
        text = text.replace(python_token, json_token);
    }
    serde_json::from_str(&text).map_err(|error| {
        let cause: String = error.to_string().chars().take(MAX_CAUSE_CHARS).collect();
        Error::Input(format!(
            "the header does not describe an array of numbers: {cause}"
        ))
    })
}

/// Writes a version 1.0 header for a row-major array of little-endian floats.
pub(super) fn write_header(
    file: &mut impl Write,
    shape: &[usize],
    element_bytes: usize,
) -> io::Result<()> {
    let axis_lengths: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let text = format!(
        "{{'descr': '<f{element_bytes}', 'fortran_order': False, 'shape': ({axis_lengths}), }}"
    );
    // The version and the length field have two bytes each.
    let prefix_length = NPY_MAGIC.len() + 4;
    let data_offset = (prefix_length + text.len() + 1).next_multiple_of(DATA_ALIGNMENT);
    let header_length = data_offset - prefix_length;
    file.write_all(&[NPY_MAGIC, &[1, 0], &(header_length as u16).to_le_bytes()].concat())?;
    writeln!(
        file,
        "{text:padded_length$}",
        padded_length = header_length - 1
    )
}
