//! The reasons for which a driver stops before the end of a batch.

use super::simulator::SimulationError;
use super::violation::InstanceViolation;

#[derive(Debug)]
pub(crate) enum DriverFailure {
    Violation(InstanceViolation),
    SimulationStopped(SimulationError),
}

/// A failure and its position in the batch.
#[derive(Debug)]
pub(crate) struct DriverError {
    pub failure: DriverFailure,
    /// The last vector whose transaction had started in the failing instance.
    pub vector_index: usize,
    pub cycle: u32,
}

impl From<InstanceViolation> for DriverFailure {
    fn from(violation: InstanceViolation) -> Self {
        Self::Violation(violation)
    }
}

impl From<SimulationError> for DriverFailure {
    fn from(error: SimulationError) -> Self {
        Self::SimulationStopped(error)
    }
}

impl DriverError {
    pub fn from_violation(violation: InstanceViolation, vector_index: usize) -> Self {
        Self {
            failure: violation.into(),
            vector_index,
            cycle: violation.cycle,
        }
    }

    pub fn from_simulation_error(error: SimulationError, vector_index: usize, cycle: u32) -> Self {
        Self {
            failure: error.into(),
            vector_index,
            cycle,
        }
    }
}
