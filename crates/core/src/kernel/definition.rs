//! Defines [`Kernel`] and parses its specification.

use std::path::Path;
use std::str::FromStr;

use strum::VariantNames;

use super::software_loop::{LoopKind, SoftwareLoop};
use super::translation::translate_loop;
use crate::batch::TileSize;
use crate::error::{Error, Result};
use crate::unit::{Operands, SpecError, Unit, get_profiles, parse_unit_spec};

/// A computation whose errors can be sampled: a hardware unit or a software loop.
///
/// ```
/// # use dotcheck_core as dotcheck;
/// use dotcheck::golden::Kernel;
///
/// let kernel: Kernel = "simd-sum:len=64,simd=4".parse()?;
/// assert_eq!(kernel.unit().blocks(), 16);
/// # Ok::<(), dotcheck::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    name: String,
    unit: Unit,
    /// The numbers of rows and columns of results that share operands, and so form one sample.
    pub tile: TileSize,
    /// The standard deviations of the first lanes of a. All other lanes have a standard deviation
    /// of 1.
    standard_deviations: Vec<f64>,
    software_loop: Option<SoftwareLoop>,
}

impl Kernel {
    /// Returns the kernel that `unit` computes, in tiles of the size `tile`.
    pub fn from_unit(name: &str, unit: &Unit, tile: TileSize) -> Self {
        Self {
            name: name.into(),
            unit: unit.clone(),
            tile,
            standard_deviations: Vec::new(),
            software_loop: None,
        }
    }

    fn from_software_loop(name: String, software_loop: SoftwareLoop) -> Result<Self> {
        let translation = translate_loop(&software_loop)?;
        Ok(Self {
            name,
            unit: translation.unit,
            tile: TileSize {
                row_count: translation.row_count,
                column_count: translation.column_count,
            },
            standard_deviations: translation.standard_deviations,
            software_loop: Some(software_loop),
        })
    }

    /// Returns the name that reports use.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Returns the kernel's arithmetic.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// Returns the number of results in one sample.
    pub fn get_element_count(&self) -> usize {
        self.tile.row_count * self.tile.column_count
    }

    /// Returns whether the kernel is a software loop.
    pub fn is_software(&self) -> bool {
        self.software_loop.is_some()
    }

    /// Returns whether c is an input. A software loop starts its sum from zero.
    pub fn has_c(&self) -> bool {
        !self.is_software() && self.unit.operands != Operands::Ab
    }

    /// Returns whether b is an input, rather than the constant 1.0.
    pub fn has_b(&self) -> bool {
        self.unit.operands != Operands::Ac
    }

    /// Returns the standard deviation of the inputs in one lane of a.
    pub fn get_standard_deviation(&self, lane: usize) -> f64 {
        self.standard_deviations.get(lane).copied().unwrap_or(1.0)
    }

    /// Returns whether `other` reads the same inputs, and gives results of the same format.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let get_formats = |unit: &Unit| [unit.in_format, unit.b_format, unit.acc_format];
        let get_scale_block = |unit: &Unit| unit.scale_format.map(|_| unit.scale_block);
        get_formats(&self.unit) == get_formats(&other.unit)
            && self.unit.scale_format == other.unit.scale_format
            && get_scale_block(&self.unit) == get_scale_block(&other.unit)
            && self.unit.lanes == other.unit.lanes
            && self.has_b() == other.has_b()
            && self.has_c() == other.has_c()
            && self.tile == other.tile
            && self.standard_deviations == other.standard_deviations
    }

    /// Returns a kernel that has the same inputs as this one, and the arithmetic of `unit`.
    pub fn with_unit(&self, name: &str, unit: Unit) -> Self {
        Self {
            name: name.into(),
            unit,
            ..self.clone()
        }
    }

    /// Returns the software loops that compute the same sum with different roundings. The list is
    /// empty for a hardware unit.
    pub fn list_alternative_loops(&self) -> Vec<Self> {
        let Some(software_loop) = &self.software_loop else {
            return Vec::new();
        };
        software_loop
            .list_alternatives(self.unit.lanes)
            .into_iter()
            .filter_map(|candidate| Self::from_software_loop(candidate.to_string(), candidate).ok())
            .filter(|kernel| kernel.unit != self.unit)
            .collect()
    }
}

impl FromStr for Kernel {
    type Err = Error;

    /// Parses the specification of a software loop or of a unit.
    fn from_str(spec: &str) -> Result<Self> {
        let (base, key_value_list) = spec.split_once(':').unwrap_or((spec, ""));
        if let Ok(kind) = base.trim().to_lowercase().parse() {
            return SoftwareLoop::new(kind, key_value_list)
                .and_then(|software_loop| Self::from_software_loop(spec.into(), software_loop))
                .map_err(|error| error.with_context(spec));
        }
        match parse_unit_spec(spec, Path::new("")) {
            Ok(settings) => Ok(Self::from_unit(
                &settings.format_name(),
                &settings.build_unit()?,
                TileSize::SINGLE_ELEMENT,
            )),
            Err(SpecError::UnknownProfile { .. }) => {
                let profile_names = get_profiles().iter().map(|profile| profile.name.as_str());
                let known_names = profile_names.chain(LoopKind::VARIANTS.iter().copied());
                Err(Error::from_unknown_name("kernel", base, known_names))
            }
            Err(SpecError::Invalid(error)) => Err(error),
        }
    }
}
