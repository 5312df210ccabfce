//! A fast path for units whose every step is an IEEE 754 operation in fp32 or fp64 that rounds to
//! nearest.
//!
//! The processor's floating-point instructions compute such units directly. The integer evaluator
//! recomputes every result that comes out as a NaN, and produces all flags and traces.

use std::hint::black_box;

use super::backend::Backend;
use super::native_steps::{GroupState, NativeFloat, NativeStep, read_operand};
use super::simd_array::SimdArray;
use super::trace::Trace;
use crate::batch::{Batch, GROUP_SIZE, Results};
use crate::number::{Flags, Format, Overflow, Round, Word};
use crate::simd::run_vectorised;
use crate::unit::{Structure, Unit};

struct NativeFloatBackend<F> {
    unit: Unit,
    steps: Vec<NativeStep>,
    step_results: Vec<SimdArray<F>>,
    fallback: Box<dyn Backend>,
}

/// Returns the fast path, which passes the vectors that it cannot compute to `fallback`. Returns
/// `fallback` itself if the fast path does not support `unit`.
pub(super) fn wrap_with_fast_path(fallback: Box<dyn Backend>, unit: &Unit) -> Box<dyn Backend> {
    if !is_supported(unit) {
        fallback
    } else if unit.acc_format == Format::FP32 {
        Box::new(NativeFloatBackend::<f32>::new(unit, fallback))
    } else {
        Box::new(NativeFloatBackend::<f64>::new(unit, fallback))
    }
}

fn build_native_steps(unit: &Unit) -> Vec<NativeStep> {
    unit.build_steps()
        .into_iter()
        .map(|step| NativeStep::new(unit, step))
        .collect()
}

/// Returns whether the fast path can compute `unit`.
fn is_supported(unit: &Unit) -> bool {
    let input_formats: &[Format] = match unit.acc_format {
        Format::FP32 => &[Format::FP32, Format::TF32, Format::BF16, Format::FP16],
        Format::FP64 => &[Format::FP64],
        _ => &[],
    };
    let is_ftz_tree = match unit.structure {
        Structure::Fused | Structure::Tree => false,
        Structure::FtzTree => true,
        _ => return false,
    };
    let is_ieee_step = |NativeStep {
                            step,
                            is_single_operation,
                        }: &NativeStep| {
        step.window.is_none()
            && step.encoder.format == unit.acc_format
            && step.encoder.kept_bits == unit.acc_format.frac_bits
            && (unit.acc_format == Format::FP32 || *is_single_operation)
    };
    input_formats.contains(&unit.in_format)
        && input_formats.contains(&unit.b_format)
        && unit.flush_inputs == is_ftz_tree
        && unit.flush_outputs == is_ftz_tree
        && unit.out_round == Round::Rne
        && unit.signed_zero
        && unit.scale_format.is_none()
        && unit.overflow != Overflow::Saturate
        && build_native_steps(unit).iter().all(is_ieee_step)
}

/// Returns whether the processor rounds to nearest and supports subnormals. A user's code in this
/// process may have changed either setting.
fn has_default_float_environment() -> bool {
    let [one, epsilon, min_normal] = black_box([1.0, f32::EPSILON, f32::MIN_POSITIVE]);
    let has_subnormals = black_box(min_normal / 2.0) * 2.0 == min_normal;
    let rounds_to_nearest = one + epsilon / 4.0 == one && one + epsilon * 0.75 == one + epsilon;
    has_subnormals && rounds_to_nearest
}

impl<F: NativeFloat> NativeFloatBackend<F> {
    fn new(unit: &Unit, fallback: Box<dyn Backend>) -> Self {
        let steps = build_native_steps(unit);
        let step_results = vec![SimdArray::from_scalar(F::default()); steps.len()];
        Self {
            unit: unit.clone(),
            steps,
            step_results,
            fallback,
        }
    }

    /// Writes the result of every vector to `d`, and returns the indices of the NaN results.
    fn compute_results(&mut self, batch: &Batch, d: &mut [u64]) -> Vec<usize> {
        let unit = &self.unit;
        let layout = batch.get_layout();
        let mut nan_indices = Vec::new();
        let initial_sum = F::Bits::from_u64(unit.get_initial_sum());
        let groups = (0..)
            .step_by(GROUP_SIZE)
            .zip(batch.get_table().iter_groups());
        run_vectorised(
            #[inline(always)]
            || {
                for ((first_vector, group), d) in groups.zip(d.as_chunks_mut::<GROUP_SIZE>().0) {
                    let mut c = read_operand::<F>(F::FORMAT, layout.c, group, unit.flush_inputs);
                    if !initial_sum.is_zero() {
                        for value in &mut c.0 {
                            let is_zero = value.to_bits().is_zero();
                            *value = if is_zero {
                                F::from_bits(initial_sum)
                            } else {
                                *value
                            };
                        }
                    }
                    let step_results = &mut self.step_results[..];
                    let mut state = GroupState {
                        unit,
                        layout,
                        group,
                        first_lane: 0,
                        c,
                        step_results,
                    };
                    state.run_blocks(&self.steps);
                    let mut has_nan = false;
                    for (index, value) in state.c.0.iter().enumerate() {
                        d[index] = value.to_bits().as_u64();
                        has_nan |= value.is_nan();
                    }
                    if has_nan {
                        let indices = first_vector..batch.len().min(first_vector + GROUP_SIZE);
                        let is_nan = |index: &usize| state.c.0[index - first_vector].is_nan();
                        nan_indices.extend(indices.filter(is_nan));
                    }
                }
            },
        );
        nan_indices
    }
}

impl<F: NativeFloat> Backend for NativeFloatBackend<F> {
    fn evaluate_batch(&mut self, batch: &Batch, with_flags: bool, results: &mut Results) {
        if with_flags || batch.get_layout().beats.is_some() || !has_default_float_environment() {
            return self.fallback.evaluate_batch(batch, with_flags, results);
        }
        results.resize(batch.len().next_multiple_of(GROUP_SIZE));
        results.flags.fill(Flags::empty());
        let nan_indices = self.compute_results(batch, &mut results.d);
        results.resize(batch.len());
        self.fallback
            .recompute_results(batch, &nan_indices, results);
    }

    fn trace_additions(&mut self, batch: &Batch, observe: &mut dyn FnMut(usize, &Trace)) {
        self.fallback.trace_additions(batch, observe);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::golden::interval::create_integer_backend;
    use crate::kernel::Kernel;
    use crate::test_batches::TestBatch;

    #[test]
    fn native_float_path_matches_integer_evaluator() {
        for spec in [
            "simd-sum:len=30,simd=4",
            "simd-sum:len=30,simd=4,strided=true",
            "tree-sum:len=4,order=0+(1+(2+3))",
            "dot:len=9,fma=true",
            "dot:len=9,fma=false",
            "a100-fp64-fp64",
            "ieee:operands=ab",
            "mi250-fp16-fp32:operands=ab,block=2",
            "ieee:in_format=fp64,acc_format=fp64,structure=tree,block=3,lanes=5",
            "mi100-fp32-fp32",
            "mi100-fp16-fp32:lanes=7",
            "mi100-bf16-fp32",
            "mi250-fp16-fp32:lanes=6",
            "mi250-bf16-fp32",
            "mi250-bf16-fp32:product_format=exact,operands=ac",
            "ieee:in_format=tf32,b_format=fp16,block=3",
            "ieee:structure=tree,block=4,product_format=exact,ieee_zero=no",
        ] {
            let kernel: Kernel = spec.parse().unwrap();
            let TestBatch { unit, batch } = TestBatch::from_unit(kernel.unit(), 8191);
            assert!(is_supported(&unit), "{spec}");
            let mut backend = wrap_with_fast_path(create_integer_backend(&unit), &unit);
            // Requesting flags bypasses every fast path.
            let [actual, expected] = [false, true].map(|with_flags| {
                let mut results = Results::default();
                backend.evaluate_batch(&batch, with_flags, &mut results);
                results.d
            });
            let mismatch = (0..batch.len()).find(|&index| actual[index] != expected[index]);
            assert_eq!(
                mismatch.map(|index| batch.get_vector(index)),
                None,
                "{spec}"
            );
        }
    }
}
