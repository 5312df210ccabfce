//! The properties of a design that determine which stimulus it gets.

use crate::batch::{Layout, Top};
use crate::error::Result;
use crate::unit::{Key, MAX_LANES, Settings, Unit};

/// The number of blocks that are stored for each vector of an accumulator with unbounded sums.
/// Longer sums cycle through these blocks.
const DEFAULT_BEAT_COUNT: usize = 8;

/// The modes, the topology and the limits of the design for which stimulus is generated.
#[derive(Clone, Debug)]
pub struct StimulusShape {
    /// The name of the design in error messages.
    pub name: String,
    /// The unit that the design computes in each of its modes.
    pub modes: Vec<Unit>,
    /// How the design accepts its vectors.
    pub top: Top,
    /// Whether the design is an accumulator whose `lanes` does not limit the beats of a sum.
    pub has_unbounded_sums: bool,
    /// Whether the design rounds stochastically with random bits that no port supplies.
    pub has_internal_rng: bool,
    /// The number of beats in the longest sum that the design supports, if it has a limit.
    pub max_beats: Option<u16>,
}

impl StimulusShape {
    /// Returns the shape of a dot product that computes `unit`.
    pub fn from_unit(unit: &Unit) -> Self {
        Self {
            name: "the unit".into(),
            modes: vec![unit.clone()],
            top: Top::Dot,
            has_unbounded_sums: false,
            has_internal_rng: false,
            max_beats: None,
        }
    }

    /// Returns the shape of a design that computes the unit `spec` with the topology `top`.
    #[cfg(test)]
    pub(crate) fn from_spec(spec: &str, top: Top) -> Result<Self> {
        let mut modes = [spec.parse()?];
        let has_unbounded_sums = extend_unbounded_accumulator(&mut modes, top)?;
        Ok(Self {
            top,
            has_unbounded_sums,
            ..Self::from_unit(&modes[0].build_unit()?)
        })
    }

    /// Returns the layout of the design's batches.
    pub fn get_layout(&self) -> Layout {
        Layout::new(&self.modes, self.top == Top::Accumulator)
    }
}

impl From<&Self> for StimulusShape {
    fn from(shape: &Self) -> Self {
        shape.clone()
    }
}

/// Returns whether `modes` describe an accumulator with unbounded sums, which is one whose `lanes`
/// equals its `block`. If so, this raises `lanes` in each mode, so that a vector has several beats.
#[doc(hidden)]
pub fn extend_unbounded_accumulator(modes: &mut [Settings], top: Top) -> Result<bool> {
    let first_unit = modes[0].build_unit()?;
    let has_unbounded_sums = top == Top::Accumulator && first_unit.lanes == first_unit.block;
    if has_unbounded_sums {
        let lane_count = (DEFAULT_BEAT_COUNT * first_unit.block).min(MAX_LANES);
        for mode in modes {
            *mode = mode.clone().with_value(Key::Lanes, lane_count);
        }
    }
    Ok(has_unbounded_sums)
}
