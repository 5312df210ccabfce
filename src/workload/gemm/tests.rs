//! Tests the measurements that `assess` reports.

use super::{Assessment, EventCounts, Matrices, Options, QuantizationCounts, assess};
use crate::bench::{Target, Top};
use crate::workload::array::Array;

fn assess_golden_model(spec: &str, matrices: &Matrices) -> Assessment {
    let target = Target::unit(spec, Top::Dot).unwrap();
    assess(&target, &[], matrices, &Options::default()).unwrap()
}

#[test]
fn events_and_quantized_inputs_are_counted() {
    let a_rows = [
        [6e4, 6e4],
        [1e-9, 3e-7],
        [1e5, -1e5],
        [1.0, -0.999],
        [2.0, -2.0],
        [2048.0, 1.0],
    ];
    let a = Array::new([6, 2], a_rows.as_flattened()).unwrap();
    let b = Array::new([2], [0.75, 0.75]).unwrap();
    let assessment = assess_golden_model("v100-fp16-fp16", &Matrices::new(a, b, None).unwrap());
    let expected_events = EventCounts {
        overflow_count: 1,
        underflow_count: 1,
        nan_count: 1,
        infinity_count: 1,
        cancellation_count: 1,
        cancelled_to_zero_count: 1,
    };
    assert_eq!(assessment.events, expected_events);
    let expected_a_counts = QuantizationCounts {
        inexact_count: 5,
        overflow_count: 2,
        underflow_count: 2,
        flushed_to_zero_count: 1,
    };
    assert_eq!(assessment.input_losses[0], expected_a_counts);
    assert_eq!(assessment.error.element_count, 4);
    assert_eq!(assessment.error.max_abs, 0.25);
    assert_eq!(assessment.error.max_ulp, 0.25);
}

#[test]
fn block_scales_represent_values_outside_the_element_range() {
    // Each value is a small integer times a power of two. The power differs between the rows of A,
    // between the columns of B, and between scale blocks of 32 elements.
    let compute_value = |exponent_offset: usize, k: usize| {
        [6.0, -1.0, 3.0][k % 32 % 3] * f64::from(1 << ((exponent_offset + k / 32) % 4))
    };
    let a_values = Vec::from_iter((0..210).map(|index| compute_value(index / 70, index % 70)));
    let b_values = Vec::from_iter((0..140).map(|index| compute_value(index % 2 + 1, index / 2)));
    let a = Array::new([3, 70], a_values).unwrap();
    let b = Array::new([70, 2], b_values).unwrap();
    let matrices = Matrices::new(a, b, None).unwrap();
    for keys in ["ue8m0,block=64", "ue8m0,block=16", "ue4m3,block=32"] {
        let spec = format!("h100-fp16-fp32:in_format=e2m1,scale_block=32,scale_format={keys}");
        let assessment = assess_golden_model(&spec, &matrices);
        // A tensor scale is rounded to fp32, and so is each product with it.
        let max_error = if assessment.tensor_scales.is_some() {
            3e-7
        } else {
            0.0
        };
        let total_error = &assessment.total_error;
        assert!(total_error.relative <= max_error, "{spec}: {total_error:?}");
        assert_eq!(assessment.input_losses[1].inexact_count, 0, "{spec}");
    }
}
