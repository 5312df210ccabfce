//! Selects the type and the limit of a comparison, and combines its checks into one verdict.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;

use super::accumulation::Accumulation;
use super::bound_check::check_with_inputs;
use super::comparison::check_shapes;
use super::floats::FloatArrays;
use super::integers::check_integers;
use super::limit::{Limit, Tolerance};
use super::report::ComparisonReport;
use super::request::Request;
use super::result_type::{ResultType, choose_result_type, is_possible_fp32_text};
use super::tolerance_check::check_against_tolerance;
use crate::array::TypedArray;

/// Checks `actual` against `expected`, as `dotcheck compare` does.
///
/// ```
/// # mod dotcheck { pub use dotcheck_core::*; pub use dotcheck_workload as workload; }
/// use dotcheck::number::Format;
/// use dotcheck::stats::Verdict;
/// use dotcheck::workload::array::{Array, ElementType, TypedArray};
/// use dotcheck::workload::tolerance::{Chain, Request, judge_arrays};
///
/// let bf16 = ElementType::Float(Format::BF16);
/// let expected = TypedArray::new(Array::new([1], [3.0])?, bf16);
/// let actual = TypedArray::new(Array::new([1], [3072.0])?, bf16);
/// let request = Request { chain: Some(Chain::parse("matmul", Some(4096))?), ..Request::default() };
/// // The operator's limit of 8,192 ULP spans 64 binades of bf16.
/// assert_eq!(judge_arrays(&expected, &actual, request)?.comparison.verdict, Verdict::Inconclusive);
/// # Ok::<(), dotcheck::Error>(())
/// ```
pub fn judge_arrays(
    expected: &TypedArray,
    actual: &TypedArray,
    mut request: Request,
) -> Result<ComparisonReport> {
    check_shapes(expected.array.get_shape(), actual.array.get_shape())?;
    let accumulation = take_accumulation(&mut request)?;
    let is_limit_format_dependent = match request.limit {
        Limit::Explicit(tolerance) => tolerance.ulp > 0 || accumulation.is_some(),
        Limit::Derived | Limit::Webnn => {
            request.get_tolerance(Format::FP32) != Tolerance::default()
        }
    };
    let run_checks_in = |result_type| {
        run_checks(
            &request,
            result_type,
            expected,
            actual,
            accumulation.as_ref(),
        )
    };
    let result_type =
        choose_result_type(request.format, expected, actual, is_limit_format_dependent)?;
    let report = run_checks_in(result_type)?;
    let is_pass = |report: &ComparisonReport| report.comparison.verdict == Verdict::Pass;
    let is_fp64_assumed =
        request.format.is_none() && result_type == ResultType::Float(Format::FP64);
    if is_fp64_assumed
        && is_limit_format_dependent
        && !is_pass(&report)
        && is_possible_fp32_text(actual)
        && run_checks_in(ResultType::Float(Format::FP32))
            .as_ref()
            .is_ok_and(is_pass)
    {
        bail!(
            "the actual values are text, which has no type, and they pass as fp32 results but not \
             as fp64 results; give their format with --format"
        );
    }
    Ok(report)
}

/// Validates the options of `request`, and moves its inputs, if it has any, into an accumulation.
fn take_accumulation(request: &mut Request) -> Result<Option<Accumulation>> {
    let inputs = std::mem::take(&mut request.inputs);
    let has_inputs = !inputs.is_empty();
    if let Some(chain) = &request.chain {
        chain.validate_options(has_inputs)?;
    } else if has_inputs || !matches!(request.limit, Limit::Explicit(_)) {
        bail!("an operator (--op) is required for a derived limit, and for --inputs");
    }
    if !has_inputs && (request.is_strict || request.acc_format.is_some()) {
        bail!("--strict and --acc-format have no effect without --inputs");
    }
    let chain = request.chain.as_ref().filter(|_| has_inputs);
    chain
        .map(|chain| Accumulation::from_inputs(chain, inputs))
        .transpose()
}

/// Runs all checks with the arrays in `result_type`, and combines their verdicts.
fn run_checks(
    request: &Request,
    result_type: ResultType,
    expected: &TypedArray,
    actual: &TypedArray,
    accumulation: Option<&Accumulation>,
) -> Result<ComparisonReport> {
    let mut report = match result_type {
        ResultType::Integer => check_integers(request, expected, actual, accumulation)?,
        ResultType::Float(format) => {
            let arrays = FloatArrays {
                expected: &expected.array,
                actual: &actual.array,
                format,
            };
            match accumulation {
                Some(accumulation) => check_with_inputs(request, arrays, accumulation)?,
                None => check_against_tolerance(request, arrays)?,
            }
        }
    };
    let verdict = &mut report.comparison.verdict;
    if report
        .inputs
        .as_ref()
        .is_some_and(|inputs| inputs.inconsistent_expected_count > 0)
    {
        *verdict = Verdict::Inconclusive.max(*verdict);
    }
    if request.is_strict
        && let Some(statistical) = &report.statistical
    {
        *verdict = statistical.verdict.max(*verdict);
    }
    Ok(report)
}
