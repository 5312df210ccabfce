//! The public interface of the golden model.

use super::backend::Backend;
use super::trace::Trace;
use super::{interval, native_float};
use crate::batch::{Batch, Layout, Results, Vector};
use crate::number::Rounded;
use crate::unit::Unit;

/// Computes the expected results of one unit.
pub struct Golden {
    unit: Unit,
    backend: Box<dyn Backend>,
}

impl Golden {
    /// Creates the model of `unit`, with the narrowest word types that hold its datapath.
    pub fn new(unit: &Unit) -> Self {
        let integer_backend = interval::create_integer_backend(unit);
        let backend = native_float::wrap_with_fast_path(integer_backend, unit);
        Self {
            unit: unit.clone(),
            backend,
        }
    }

    /// Computes every vector of `batch`. Exception flags take extra time, so they are left clear
    /// unless `with_flags` is set.
    pub fn evaluate(&mut self, batch: &Batch, with_flags: bool, results: &mut Results) {
        self.backend.evaluate_batch(batch, with_flags, results);
    }

    /// Calls `observe` with the vector's index and the trace of each addition of each vector. The
    /// additions of one vector are reported in execution order.
    pub fn trace_additions(&mut self, batch: &Batch, mut observe: impl FnMut(usize, &Trace)) {
        self.backend.trace_additions(batch, &mut observe);
    }

    /// Computes one vector from its encodings. Omitted lanes are +0, scales are 1.0, and random
    /// bits are zero. If the unit is an adder (`operands=ac`), every `b` must be 1.0.
    ///
    /// Use [`Golden::evaluate`] for many vectors.
    ///
    /// # Panics
    /// Panics if `a` or `b` has more lanes than the unit.
    pub fn dot(&mut self, a: &[u64], b: &[u64], c: u64) -> Rounded {
        let mut batch = Batch::new(Layout::from_unit(&self.unit));
        batch.push(&Vector {
            a: a.into(),
            b: b.into(),
            c,
            ..Vector::default()
        });
        let mut results = Results::default();
        self.evaluate(&batch, true, &mut results);
        results.get(0)
    }
}
