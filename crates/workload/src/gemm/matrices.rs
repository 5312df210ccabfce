//! Validates the shapes of a product's operands, and broadcasts C.

use dotcheck_core::error::{Result, bail};

use crate::array::{Array, count_elements};
use crate::memory::check_memory;

/// The dimensions of the product of an M by K matrix and a K by N matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions {
    /// The number of rows of A and D.
    pub m: usize,
    /// The number of columns of A, and of rows of B.
    pub k: usize,
    /// The number of columns of B and D.
    pub n: usize,
}

/// The operands of `D = A B + C`, with compatible shapes.
#[derive(Clone, Debug)]
pub struct Matrices {
    pub(super) dimensions: Dimensions,
    /// The values of each operand are in row-major order.
    pub(crate) a: Vec<f64>,
    pub(crate) b: Vec<f64>,
    /// The values of C, broadcast to M by N.
    pub(crate) c: Option<Vec<f64>>,
    /// The shape of D. It has no M axis if A is a vector, and no N axis if B is a vector.
    pub(super) result_shape: Vec<usize>,
}

impl Matrices {
    /// Checks the shapes. As in NumPy, a vector A is a row, a vector B is a column, and C is
    /// broadcast.
    pub fn new(a: Array, b: Array, c: Option<Array>) -> Result<Self> {
        let a_shape = a.get_shape();
        let b_shape = b.get_shape();
        if !(1..=2).contains(&a_shape.len()) || !(1..=2).contains(&b_shape.len()) {
            bail!("A has the shape {a_shape:?} and B {b_shape:?}, but each must have 1 or 2 axes");
        }
        let k = a_shape[a_shape.len() - 1];
        if k != b_shape[0] {
            bail!(
                "A has the shape {a_shape:?} and B {b_shape:?}: the inner dimensions {k} and {} \
                 must be equal",
                b_shape[0]
            );
        }
        let m_axis = &a_shape[..a_shape.len() - 1];
        let n_axis = &b_shape[1..];
        let dimensions = Dimensions {
            m: m_axis.iter().product(),
            k,
            n: n_axis.iter().product(),
        };
        let result_shape = [m_axis, n_axis].concat();
        count_elements(&result_shape).map_err(|error| error.with_context("the product"))?;
        let c = c
            .map(|c| broadcast_c(c, dimensions, &result_shape))
            .transpose()?;
        Ok(Self {
            dimensions,
            a: a.into_values(),
            b: b.into_values(),
            c,
            result_shape,
        })
    }

    /// Returns M, K and N.
    pub fn get_dimensions(&self) -> Dimensions {
        self.dimensions
    }

    /// Iterates over the values of A, of B, and of C if it is present.
    pub fn iter_operands(&self) -> impl Iterator<Item = &[f64]> {
        [&self.a, &self.b]
            .into_iter()
            .chain(&self.c)
            .map(Vec::as_slice)
    }
}

/// Returns one value of `c` for each element of the product.
fn broadcast_c(c: Array, dimensions: Dimensions, result_shape: &[usize]) -> Result<Vec<f64>> {
    if c.get_shape() == result_shape {
        return Ok(c.into_values());
    }
    let Dimensions { m, n, .. } = dimensions;
    let c_shape = c.get_shape();
    // Missing leading axes have the length 1.
    let mut axis_lengths = c_shape.iter().rev().copied();
    let column_count = axis_lengths.next().unwrap_or(1);
    let row_count = axis_lengths.next().unwrap_or(1);
    if c_shape.len() > 2 || ![1, m].contains(&row_count) || ![1, n].contains(&column_count) {
        bail!(
            "C has the shape {c_shape:?}, which cannot be broadcast to the product's shape \
             {result_shape:?}"
        );
    }
    check_memory("broadcasting C", m * n * size_of::<f64>(), Some(1))?;
    let get_element = |flat_index: usize| {
        let row = flat_index / n % row_count;
        let column = flat_index % n % column_count;
        c.values()[row * column_count + column]
    };
    Ok((0..m * n).map(get_element).collect())
}
