//! Tests the `.npy` reader on valid and malformed files.

use dotcheck_core::error::Result;
use dotcheck_core::number::Format;

use super::{NPY_MAGIC, read_npy};
use crate::array::{Array, ReadOptions};

/// Returns the contents of a file. `fortran_order` and `shape` are Python literals.
fn create_npy_file(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [
        NPY_MAGIC,
        &[1, 0],
        &(header.len() as u16).to_le_bytes(),
        header.as_bytes(),
        data,
    ]
    .concat()
}

/// Reads a file whose untyped one-byte elements are e4m3.
fn read_array(contents: &[u8]) -> Result<Array> {
    let options = ReadOptions {
        format: Some(Format::E4M3),
        are_integers_encodings: false,
    };
    Ok(read_npy(contents, options)?.array)
}

#[test]
fn every_element_type_is_read_in_both_byte_orders() {
    let is_x87 = cfg!(target_arch = "x86_64");
    let long_double_bits: u128 = if is_x87 {
        0xbfff_c000 << 48
    } else {
        0xbfff_8000 << 96
    };
    for (type_name, element_bytes, bits, expected) in [
        ("f2", 2, 0xbe00, -1.5),
        ("f4", 4, 0xbfc0_0000, -1.5),
        ("f8", 8, 0xbff8 << 48, -1.5),
        ("f16", 16, long_double_bits, -1.5),
        ("V2", 2, 0xbfc0, -1.5),
        ("V1", 1, 0xbc, -1.5),
        ("f1", 1, 0xbe, -1.5),
        ("i2", 2, 0xfffe, -2.0),
        ("u2", 2, 0xfffe, 65534.0),
    ] {
        let little_endian_data = &bits.to_le_bytes()[..element_bytes];
        let big_endian_data = &bits.to_be_bytes()[16 - element_bytes..];
        for (byte_order, data) in [('<', little_endian_data), ('>', big_endian_data)] {
            let dtype = format!("{byte_order}{type_name}");
            let array = read_array(&create_npy_file(&dtype, "False", "()", data)).unwrap();
            assert_eq!(array.values(), [expected], "{dtype}");
        }
    }
}

#[test]
fn fortran_order_is_converted_to_row_major() {
    let data: Vec<u8> = (0..12).collect();
    let array = read_array(&create_npy_file("|u1", "True", "(2, 3, 2)", &data)).unwrap();
    assert_eq!(
        array.values(),
        [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].map(f64::from)
    );
}

#[test]
fn int64_values_stay_exact_in_fortran_order() {
    let integers = [i64::MAX, (1 << 53) + 1, i64::MIN + 1, -1];
    let data = integers.map(i64::to_le_bytes);
    let contents = create_npy_file("<i8", "True", "(2, 2)", data.as_flattened());
    let array = read_npy(&contents[..], ReadOptions::default()).unwrap();
    for (flat_index, file_index) in [0, 2, 1, 3].into_iter().enumerate() {
        assert_eq!(
            array.get_integer(flat_index),
            Some(integers[file_index].into())
        );
    }
}

#[test]
fn every_truncation_of_a_file_is_rejected() {
    let contents = create_npy_file("<f4", "False", "(2,)", &[0; 8]);
    assert!(read_array(&contents).is_ok());
    for length in 0..contents.len() {
        assert!(
            read_array(&contents[..length]).is_err(),
            "{length} bytes were accepted"
        );
    }
}

#[test]
fn malformed_files_are_rejected_with_their_cause() {
    let create_fp32_file = |shape: &str, data: &[u8]| create_npy_file("<f4", "False", shape, data);
    for (contents, expected_message) in [
        (create_fp32_file("(16384, 16384)", &[0; 8]), "truncated"),
        (
            create_fp32_file("(4294967296, 4294967296)", &[]),
            "more than 2^28",
        ),
        (create_fp32_file("(-1,)", &[]), "does not describe an array"),
        (
            create_fp32_file(&"(".repeat(50_000), &[]),
            "does not describe an array",
        ),
        (create_fp32_file("(0, 3)", &[]), "no elements"),
        (create_fp32_file("(1,)", &[0; 8]), "trailing bytes"),
        (
            create_npy_file("<c8", "False", "(1,)", &[0; 8]),
            "not real numbers",
        ),
        (
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(),
            "length is 4294967295 bytes",
        ),
    ] {
        let message = read_array(&contents).unwrap_err().to_string();
        assert!(message.contains(expected_message), "{message}");
    }
}
