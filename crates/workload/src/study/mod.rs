//! Runs classic numerical experiments on rounding, for any format, rounding mode or unit.
//!
//! ```
//! # mod dotcheck { pub use dotcheck_core::*; pub use dotcheck_workload as workload; }
//! use dotcheck::workload::study::{Setup, Study};
//!
//! let setup = Setup { grids: vec!["e4m3".parse()?], sizes: vec![100], ..Setup::default() };
//! let report = Study::Harmonic.run(&setup)?;
//! assert_eq!(report.rows[0][report.column("stagnates_at")], 9);
//! # Ok::<(), dotcheck::Error>(())
//! ```

mod circle;
mod conjugate_gradients;
mod decay;
mod elimination;
mod harmonic;
mod matvec;
mod neuron;
mod report;
mod setup;
mod statistics;
mod summation;
mod values;

use dotcheck_core::error::{Result, bail};
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

pub use self::report::{AxisScale, Curve, CurveStyle, Plot, PlotAxis, Point, StudyReport};
pub use self::setup::Setup;

/// A numerical experiment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Study {
    /// The values of a small format, with subnormals and with flush to zero
    Values,
    /// The error of one sum in several orders of summation
    Summation,
    /// The term at which 1 + 1/2 + 1/3 + ... stops growing
    Harmonic,
    /// The error of a matrix-vector product, compared with its bounds
    Matvec,
    /// The unit circle, integrated by Euler's method
    Circle,
    /// Exponential decay, integrated by Euler's method
    Decay,
    /// The spike times of the Izhikevich neuron model
    Neuron,
    /// Gaussian elimination with and without pivoting
    Elimination,
    /// Conjugate gradients in low, mixed and high precision
    Cg,
}

impl Study {
    /// Runs the study. Each list that is empty in `setup` takes the study's default.
    pub fn run(self, setup: &Setup) -> Result<StudyReport> {
        self.validate_setup(setup)?;
        match self {
            Self::Values => values::run_study(setup),
            Self::Summation => summation::run_study(setup),
            Self::Harmonic => harmonic::run_study(setup),
            Self::Matvec => matvec::run_study(setup),
            Self::Circle => circle::run_study(setup),
            Self::Decay => decay::run_study(setup),
            Self::Neuron => neuron::run_study(setup),
            Self::Elimination => elimination::run_study(setup),
            Self::Cg => conjugate_gradients::run_study(setup),
        }
    }

    /// Rejects the parameters of `setup` that this study does not use.
    fn validate_setup(self, setup: &Setup) -> Result<()> {
        let supports_units = matches!(self, Self::Summation | Self::Harmonic | Self::Matvec);
        if !setup.units.is_empty() && !supports_units {
            bail!("--unit applies only to summation, harmonic and matvec; give {self} a --format");
        }
        if !setup.values.is_empty() && self != Self::Summation {
            bail!("--values applies only to summation, not to {self}");
        }
        if !setup.sizes.is_empty() && matches!(self, Self::Values | Self::Elimination) {
            bail!("--size does not apply to {self}");
        }
        Ok(())
    }
}
