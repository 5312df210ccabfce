//! Creates the arrays, files and requests that the workload tests share.

use dotcheck::number::Format;
use dotcheck::stats::Verdict;
use dotcheck::workload::array::{Array, ElementType, TypedArray};
use dotcheck::workload::gemm::{Matrices, Options, multiply};
use dotcheck::workload::tolerance::{Chain, Request, judge_arrays};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

/// The operands of the product `A B`.
pub struct Operands {
    pub a: Array,
    pub b: Array,
}

impl Operands {
    /// Computes `A B + C` with the golden model of `unit`.
    pub fn multiply_on_unit(&self, unit: &str, c: Option<Array>) -> Array {
        let matrices = Matrices::new(self.a.clone(), self.b.clone(), c).unwrap();
        multiply(&unit.parse().unwrap(), &matrices, &Options::default())
            .unwrap()
            .decoded()
    }

    /// Computes `A B` with the processor's fp64 arithmetic.
    pub fn multiply_in_fp64(&self) -> Array {
        let row_count = self.a.get_shape()[0];
        let term_count = self.a.get_shape()[1];
        let column_count = self.b.get_shape()[1];
        let mut sums = Vec::new();
        for row in self.a.values().chunks(term_count) {
            for column_index in 0..column_count {
                let column = self.b.values()[column_index..].iter().step_by(column_count);
                sums.push(row.iter().zip(column).map(|(a, b)| a * b).sum::<f64>());
            }
        }
        Array::new([row_count, column_count], sums).unwrap()
    }

    /// Creates the request of `compare --op matmul --inputs A B`.
    pub fn create_request(&self) -> Request {
        let term_count = self.b.get_shape()[0] as u64;
        Request {
            chain: Some(Chain::parse("matmul", Some(term_count)).unwrap()),
            inputs: vec![self.a.clone(), self.b.clone()],
            ..Request::default()
        }
    }
}

/// Returns the contents of a `.npy` file whose elements have the NumPy type `dtype`.
pub fn create_npy_file(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape},), }}\n");
    let header_length = (header.len() as u16).to_le_bytes();
    [
        b"\x93NUMPY\x01\x00",
        &header_length[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

/// Writes a matrix whose values have both signs and span several binades, and returns its
/// encodings.
pub fn write_test_matrix(
    directory: &TestDirectory,
    name: &str,
    shape: [usize; 2],
    format: Format,
) -> Vec<u64> {
    let compute_value = |index: usize| {
        let magnitude = f64::from(1 << (index % 7)) / 16.0;
        (index as f64 + shape[1] as f64).sin() * magnitude
    };
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(compute_value));
    let encoded = Array::new(shape, values).unwrap().to_encoded(format);
    encoded.write_file(&directory.get_path(name)).unwrap();
    encoded.codes
}

pub fn create_constant_matrix(shape: [usize; 2], value: f64) -> Array {
    Array::new(shape, vec![value; shape[0] * shape[1]]).unwrap()
}

/// Creates a matrix of uniform values from `min_value` to 1, rounded to `format`.
pub fn create_random_matrix(shape: [usize; 2], min_value: f64, format: Format, seed: u64) -> Array {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(|_| rng.random_range(min_value..1.0)));
    Array::new(shape, values)
        .unwrap()
        .to_encoded(format)
        .decoded()
}

/// Returns a copy of `array` after `modify_values` has edited its values.
pub fn modify_array(array: &Array, modify_values: impl FnOnce(&mut [f64])) -> Array {
    let mut values = array.values().to_vec();
    modify_values(&mut values);
    Array::new(array.get_shape(), values).unwrap()
}

pub fn scale_array(array: &Array, factor: f64) -> Array {
    modify_array(array, |values| {
        values.iter_mut().for_each(|value| *value *= factor)
    })
}

/// Rounds `actual` to `format`, and returns its verdict against fp64 `expected` values.
pub fn get_verdict(expected: &Array, actual: &Array, format: Format, request: Request) -> Verdict {
    let expected = TypedArray::new(expected.clone(), ElementType::Float(Format::FP64));
    let actual = TypedArray::new(
        actual.to_encoded(format).decoded(),
        ElementType::Float(format),
    );
    judge_arrays(&expected, &actual, request)
        .unwrap()
        .comparison
        .verdict
}
