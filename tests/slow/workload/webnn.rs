//! Checks the tolerances that `compare` derives against the conformance cases of WebNN, the Web
//! Neural Network API.

use dotcheck::number::Format;
use dotcheck::stats::Verdict;
use dotcheck::workload::array::{Array, ElementType, TypedArray};
use dotcheck::workload::tolerance::{Chain, GemmFactors, Limit, Request, judge_arrays};
use serde_json::Value;

use super::webnn_operators::{Tensor, compute_output, get_factor};
use crate::common::get_test_data_path;

fn parse_chain(case: &Value) -> Chain {
    let operator = case["operator"].as_str().unwrap();
    let mut chain = Chain::parse(operator, case["elements_per_output"].as_u64()).unwrap();
    chain.gemm = GemmFactors {
        alpha: get_factor(case, "alpha"),
        beta: case["inputs"].get("c").map(|_| get_factor(case, "beta")),
    };
    chain
}

/// Returns `array` in `format`, with its first element changed by `ulp_count` ULPs but not in sign.
fn offset_first_element(array: &Array, format: Format, ulp_count: u64) -> Array {
    let mut encoded = array.to_encoded(format);
    let code = &mut encoded.codes[0];
    if format.get_magnitude(*code) > ulp_count {
        *code -= ulp_count;
    } else {
        *code += ulp_count;
    }
    encoded.decoded()
}

fn check_case(case: &Value) {
    let name = &case["name"];
    let format = if case["expected"]["dtype"] == "float16" {
        Format::FP16
    } else {
        Format::FP32
    };
    let chain = parse_chain(case);
    let max_ulp = chain.tolerance(format).ulp;
    assert_eq!(case["tolerance"]["value"], max_ulp, "{name}");

    let expected = Tensor::from_json(&case["expected"]).to_array();
    let get_verdict = |actual: Array, limit| {
        let expected = TypedArray::new(expected.clone(), ElementType::Float(format));
        let actual = TypedArray::new(actual, ElementType::Float(format));
        let request = Request {
            chain: Some(chain.clone()),
            limit,
            ..Request::default()
        };
        judge_arrays(&expected, &actual, request)
            .unwrap()
            .comparison
            .verdict
    };
    let computed_values = Vec::from_iter(compute_output(case).into_iter().map(f64::from));
    let computed = Array::new(expected.get_shape(), computed_values).unwrap();
    for limit in [Limit::Webnn, Limit::Derived] {
        assert_eq!(
            get_verdict(computed.clone(), limit),
            Verdict::Pass,
            "{name}: {limit:?}"
        );
    }
    for (ulp_count, expected_verdict) in [(max_ulp, Verdict::Pass), (max_ulp + 1, Verdict::Fail)] {
        let actual = offset_first_element(&expected, format, ulp_count);
        assert_eq!(
            get_verdict(actual, Limit::Webnn),
            expected_verdict,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs DOTCHECK_TEST_DATA"]
fn webnn_cases_pass_on_fp32_unit_and_fail_one_ulp_above_the_limit() {
    let contents = std::fs::read(get_test_data_path("webnn/cases.json")).unwrap();
    let document: Value = serde_json::from_slice(&contents).unwrap();
    let cases = document["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 169);
    cases.iter().for_each(check_case);
}
