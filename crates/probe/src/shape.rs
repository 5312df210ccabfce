//! The interface of a device under test: its formats, lanes and operands.

use dotcheck_core::error::Result;
use dotcheck_core::number::Format;
use dotcheck_core::unit::{
    Key, MAX_BLOCK, Operands, Settings, Unit, get_profiles, load_user_profiles,
};

/// What is known about a device before it is probed. Each field is the [`Key`] of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Key` explains each field")]
pub struct Shape {
    pub in_format: Format,
    pub b_format: Format,
    pub acc_format: Format,
    pub lanes: usize,
    pub operands: Operands,
}

/// A library profile whose lanes and operands have been adapted to a shape.
pub(crate) struct AdaptedProfile {
    pub name: &'static str,
    pub unit: Unit,
}

impl Shape {
    /// Returns the shape of `unit`.
    pub fn of(unit: &Unit) -> Self {
        let Unit {
            in_format,
            b_format,
            acc_format,
            lanes,
            operands,
            ..
        } = *unit;
        Self {
            in_format,
            b_format,
            acc_format,
            lanes,
            operands,
        }
    }

    /// Builds the default unit of this shape, which adds exactly, rounds once, and may return any
    /// NaN. A search starts from it.
    pub fn build_default_unit(&self) -> Result<Unit> {
        // The search compares with every profile, so an invalid user profile is reported here.
        load_user_profiles()?;
        Settings::default()
            .with_value(Key::InFormat, self.in_format)
            .with_value(Key::BFormat, self.b_format)
            .with_value(Key::AccFormat, self.acc_format)
            .with_value(Key::Block, self.lanes.min(MAX_BLOCK))
            .with_value(Key::Lanes, self.lanes)
            .with_value(Key::Operands, self.operands)
            .with_value(Key::FracBits, "exact")
            .with_value(Key::Nan, "any")
            .build_unit()
    }

    /// Returns the library's profiles that have these formats and no block scales.
    pub(crate) fn iter_profiles(&self) -> impl Iterator<Item = AdaptedProfile> {
        get_profiles().iter().filter_map(|profile| {
            let unit = profile.settings.build_unit().ok()?;
            let unit = unit.with_lanes(self.lanes).with_operands(self.operands);
            let is_compatible = Self::of(&unit) == *self && unit.scale_format.is_none();
            is_compatible.then_some(AdaptedProfile {
                name: &profile.name,
                unit,
            })
        })
    }
}
