//! Defines a tolerance, and the sources from which a comparison can take its limit.

use dotcheck_core::number::Format;
use serde::Serialize;

/// The maximum distance of a result from its expected value. The three components are added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tolerance {
    /// A distance in ULPs of the result's format.
    pub ulp: u64,
    /// An absolute difference.
    pub absolute: f64,
    /// A fraction of the magnitude of the expected value.
    pub relative: f64,
}

/// The distance between an expected and an actual value.
#[derive(Clone, Copy)]
pub(super) struct Distance {
    /// The distance in ULPs, where adjacent values of the format are 1 apart.
    pub ulp: u64,
    /// The magnitude of the difference.
    pub absolute: f64,
}

impl Tolerance {
    pub(super) const fn from_ulp(ulp: u64) -> Self {
        Self {
            ulp,
            absolute: 0.0,
            relative: 0.0,
        }
    }

    /// Returns the sum of the three components at `expected`, as an absolute difference.
    pub(super) fn get_max_difference(self, format: Format, expected: f64) -> f64 {
        let ulp_component = self.ulp as f64 * format.compute_ulp(expected);
        self.absolute + self.relative * expected.abs() + ulp_component
    }

    /// Returns whether a value of `format` at `distance` from `expected` is within this tolerance.
    pub(super) fn is_distance_allowed(
        self,
        format: Format,
        expected: f64,
        distance: Distance,
    ) -> bool {
        let is_ulp_only = self.absolute == 0.0 && self.relative == 0.0;
        distance.ulp <= self.ulp
            || (!is_ulp_only && distance.absolute <= self.get_max_difference(format, expected))
    }
}

/// The source of a comparison's limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Limit {
    /// The limit is derived from the inputs if there are any, and otherwise from the operator. A
    /// result that agrees only within a limit that is too wide to show correctness is inconclusive.
    #[default]
    Derived,
    /// The limit is the operator's rule in WebNN's conformance tests, however wide it is.
    Webnn,
    /// The limit is the caller's tolerance, however wide it is.
    Explicit(Tolerance),
}
