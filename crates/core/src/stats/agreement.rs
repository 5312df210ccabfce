//! Compares a recording, which is a list of results that were computed elsewhere, bit for bit with
//! the reference kernel's results for the same inputs.

use super::decision::TestReport;
use super::score_test::{Baseline, MIN_EXACT_SAMPLE_COUNT};
use super::verdict::Verdict;
use crate::unit::Unit;

/// A recording can pass only if its expected result differs from the previous one at least this
/// many times.
const MIN_CHANGE_COUNT: u64 = 100;

/// Counts the results of a recording that are bit-identical to the reference's.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct BitAgreement {
    /// The number of results that were compared.
    pub result_count: u64,
    /// The number of results that equal the reference's.
    pub equal_count: u64,
    /// The number of finite expected results that differ from the previous one. A repeated result
    /// is no evidence, since a stuck output would produce it too.
    change_count: u64,
    last_finite_result: Option<u64>,
}

impl BitAgreement {
    /// Compares the next `actual` results of the recording with the `expected` ones.
    pub fn add_results(&mut self, unit: &Unit, actual: &[u64], expected: &[u64]) {
        for (&actual, &expected) in actual.iter().zip(expected) {
            self.result_count += 1;
            self.equal_count += u64::from(unit.is_same_result(actual, expected));
            if unit.acc_format.to_f64(expected).is_finite()
                && let Some(previous) = self.last_finite_result.replace(expected)
            {
                self.change_count += u64::from(previous != expected);
            }
        }
    }

    /// Returns `report` with the verdict that also accounts for the bit comparison.
    ///
    /// Bit equality is stronger evidence than any score, so it decides the verdict if every result
    /// is equal. A recording whose expected results are nearly constant never passes.
    pub fn revise_report(&self, report: TestReport) -> TestReport {
        let is_identical = self.equal_count == self.result_count;
        let contradicts_theory = report
            .tests
            .iter()
            .any(|test| test.baseline == Baseline::Theory && test.result.is_significant());
        let mut required_sample_count = None;
        let (verdict, reason) = if !is_identical && report.verdict != Verdict::Pass {
            return report;
        } else if is_identical && self.result_count < MIN_EXACT_SAMPLE_COUNT {
            required_sample_count = Some(MIN_EXACT_SAMPLE_COUNT);
            let reason = format!(
                "all {} results equal the reference's, but it takes {MIN_EXACT_SAMPLE_COUNT} \
                 results to pass",
                self.result_count
            );
            (Verdict::Inconclusive, reason)
        } else if self.change_count < MIN_CHANGE_COUNT {
            let reason = format!(
                "the reference's finite results are nearly constant: they change {} times, but a \
                 pass needs {MIN_CHANGE_COUNT} changes",
                self.change_count
            );
            (Verdict::Inconclusive, reason)
        } else if !is_identical {
            return report;
        } else if contradicts_theory {
            let reason = "every result equals the reference's, but the errors differ from theory; \
                          check that the inputs are standard normal";
            (Verdict::Inconclusive, reason.into())
        } else {
            (Verdict::Pass, "every result equals the reference's".into())
        };
        TestReport {
            verdict,
            reason,
            required_sample_count,
            ..report
        }
    }
}
