//! [`Target`], the subject of one check: an arithmetic unit and the models that implement it.

use std::path::{Path, PathBuf};

use dotcheck_core::batch::{Layout, Top};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Flags;
use dotcheck_core::stimulus::{StimulusShape, extend_unbounded_accumulator};
use dotcheck_core::unit::{Key, Nan, Settings, Unit};
use dotcheck_hdl::design::{BUILT_IN_UNITS, Design, Role};
use dotcheck_toolchain::CSources;

/// The maximum number of products (M * N * K) in one transfer into a tile.
const MAX_TILE_PRODUCTS: usize = 1 << 16;

/// The subject of a check: a unit in the project's models, or a user's design.
#[derive(Clone, Debug)]
pub struct Target {
    /// The name in reports.
    pub(crate) name: String,
    /// The command-line arguments that select this target.
    pub(crate) arguments: Vec<String>,
    /// The name of the first mode's unit, which the reports of `gemm` show.
    pub(crate) unit_name: String,
    /// The name of each mode's unit, by which its pinned error signature is looked up.
    pub(crate) unit_names: Vec<String>,
    /// The unit that the target computes in each of its modes. Most targets have one mode.
    pub(crate) modes: Vec<Unit>,
    pub(crate) top: Top,
    /// Whether the target is an accumulator whose sums may have any number of beats. That is so if
    /// the unit is specified with `lanes` equal to `block`.
    pub(crate) has_unbounded_sums: bool,
    pub(crate) origin: TargetOrigin,
}

/// The source of a target's RTL and C-model.
#[derive(Clone, Debug)]
pub(crate) enum TargetOrigin {
    /// dotcheck's own C-model and RTL.
    Project {
        /// A directory to use instead of the embedded copy of `rtl/`.
        rtl: Option<PathBuf>,
    },
    /// The models that a bench file describes.
    Bench {
        rtl: Option<Box<Design>>,
        cmodel: Option<UserModel>,
        /// Whether the golden model is the reference. Otherwise the C-model is, and the modes give
        /// only the formats and the lanes.
        has_golden: bool,
    },
}

/// A user's C or C++ model.
#[derive(Clone, Debug)]
pub(crate) struct UserModel {
    pub sources: CSources,
    /// The name of the C function that computes one result.
    pub function: String,
}

impl Target {
    /// Creates the target for a unit in the project's RTL and C-model. `spec` is written as on the
    /// command line, such as `h100-fp16-fp32:frac_bits=24`.
    pub fn unit(spec: &str, top: Top) -> Result<Self> {
        Self::from_settings(spec.parse()?, top)
    }

    pub(crate) fn from_settings(settings: Settings, top: Top) -> Result<Self> {
        let mut name = settings.format_name();
        // A unit file whose name starts with a dash would be parsed as an option.
        let prefix = if name.starts_with('-') { "./" } else { "" };
        let mut arguments = vec![format!("{prefix}{name}")];
        if top != Top::Dot {
            arguments.extend(["--top".into(), top.to_string()]);
            name += &format!(" ({top})");
        }
        Self::new(
            name,
            arguments,
            vec![settings],
            top,
            TargetOrigin::Project { rtl: None },
        )
    }

    /// Lists the targets that are verilated when dotcheck is built. They cover every [`Top`].
    pub fn list_built_in() -> Result<Vec<Self>> {
        BUILT_IN_UNITS
            .iter()
            .map(|&(spec, top)| Self::unit(spec, top))
            .collect()
    }

    pub(super) fn new(
        name: String,
        arguments: Vec<String>,
        mut mode_settings: Vec<Settings>,
        top: Top,
        origin: TargetOrigin,
    ) -> Result<Self> {
        let has_unbounded_sums = extend_unbounded_accumulator(&mut mode_settings, top)?;
        let unit_name = mode_settings[0].format_name();
        let unit_names = mode_settings.iter().map(Settings::format_name).collect();
        let mut modes = mode_settings
            .iter()
            .map(Settings::build_unit)
            .collect::<Result<Vec<_>>>()?;
        if let TargetOrigin::Bench {
            has_golden: false, ..
        } = origin
        {
            // The unit gives only formats and lanes, so a result with the encoding of a NaN may be
            // any data, and must be compared bit for bit. `Nan::Any` would treat all NaNs as equal.
            modes.iter_mut().for_each(|unit| unit.nan = Nan::AllOnes);
        }
        check_modes(&modes, top).map_err(|error| error.with_context(&name))?;
        Ok(Self {
            name,
            arguments,
            unit_name,
            unit_names,
            modes,
            top,
            has_unbounded_sums,
            origin,
        })
    }

    /// Reads the project's RTL from `directory`, instead of the copy that is embedded in dotcheck.
    /// This has no effect on a target from a bench file.
    pub fn with_rtl_from(mut self, directory: &Path) -> Self {
        if let TargetOrigin::Project { rtl } = &mut self.origin {
            *rtl = Some(directory.into());
            self.arguments
                .extend(["--rtl-dir".into(), directory.display().to_string()]);
        }
        self
    }

    /// Adapts the target to recorded vectors that have `lane_count` lanes.
    pub(crate) fn with_lane_count(mut self, lane_count: usize) -> Result<Self> {
        let target_lane_count = self.modes[0].lanes;
        let block_size = self.modes[0].block;
        // The ports of a user's design cannot change, but an accumulator can take more beats.
        let has_fixed_lanes =
            matches!(self.origin, TargetOrigin::Bench { .. }) && self.top != Top::Accumulator;
        if has_fixed_lanes && lane_count > target_lane_count {
            bail!(
                "the vectors have {lane_count} lanes, but {} takes {target_lane_count}",
                self.name
            );
        }
        // A unit with the same number of blocks is the same hardware, so it needs no new build.
        let is_same_hardware = lane_count <= target_lane_count
            && lane_count.div_ceil(block_size) == target_lane_count.div_ceil(block_size);
        if !has_fixed_lanes && !is_same_hardware {
            self.modes = self
                .modes
                .iter()
                .map(|unit| unit.with_lanes(lane_count))
                .collect();
        }
        Ok(self)
    }

    /// Returns the base directory of the RTL sources, in the form that reports show.
    pub(crate) fn get_source_directory(&self) -> PathBuf {
        if let TargetOrigin::Project { rtl } = &self.origin {
            return rtl.clone().unwrap_or("rtl".into());
        }
        let Some(design) = self.get_bench_design() else {
            return PathBuf::new();
        };
        let directory = &design.sources.base_directory;
        let current_directory = std::env::current_dir().unwrap_or_default();
        directory
            .strip_prefix(current_directory)
            .unwrap_or(directory)
            .into()
    }

    /// Returns the name of the target in reports.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Returns the unit that the target computes in each of its modes. Most targets have one mode.
    pub fn get_modes(&self) -> &[Unit] {
        &self.modes
    }

    /// Returns the RTL design, if the target comes from a bench file that has an `[rtl]` table.
    pub(crate) fn get_bench_design(&self) -> Option<&Design> {
        match &self.origin {
            TargetOrigin::Bench { rtl, .. } => rtl.as_deref(),
            TargetOrigin::Project { .. } => None,
        }
    }

    /// Returns whether the RTL rounds stochastically, but has no port for the random bits.
    pub fn has_internal_rng(&self) -> bool {
        self.get_bench_design()
            .is_some_and(|design| !design.has_role(Role::Random))
            && self.modes.iter().any(|unit| unit.uses_key(Key::RandomBits))
    }

    /// Returns the exception flags that the RTL has ports for. The project's RTL has none.
    pub(crate) fn get_rtl_flags(&self) -> Flags {
        self.get_bench_design()
            .map_or(Flags::empty(), Design::get_output_flags)
    }

    /// Returns the value of `max_beats` in the bench file, if it is set.
    pub(crate) fn get_max_beats(&self) -> Option<u16> {
        self.get_bench_design()?.max_beats
    }

    /// Returns the layout of the vectors in the target's batches.
    pub fn get_layout(&self) -> Layout {
        Layout::new(&self.modes, self.top == Top::Accumulator)
    }
}

/// Checks that all `modes` can share the ports of one design with the topology `top`.
fn check_modes(modes: &[Unit], top: Top) -> Result<()> {
    let is_accumulator = top == Top::Accumulator;
    let first_mode = &modes[0];
    let mut scaled_modes = modes.iter().filter(|unit| unit.scale_format.is_some());
    for mode in modes {
        if mode.lanes != first_mode.lanes {
            return reject_differing_modes("lanes", first_mode.lanes, mode.lanes);
        }
        if is_accumulator && mode.block != first_mode.block {
            return reject_differing_modes("block", first_mode.block, mode.block);
        }
    }
    if is_accumulator
        && let Some(first) = scaled_modes.next()
        && let Some(other) = scaled_modes.find(|unit| unit.scale_block != first.scale_block)
    {
        return reject_differing_modes("scale_block", first.scale_block, other.scale_block);
    }
    let product_count = top.get_element_count() * first_mode.lanes;
    if product_count > MAX_TILE_PRODUCTS {
        bail!(
            "the tile has {product_count} products (M * N * K), but may have at most \
             {MAX_TILE_PRODUCTS}"
        );
    }
    Ok(())
}

fn reject_differing_modes(key: &str, first_value: usize, other_value: usize) -> Result<()> {
    bail!(
        "the modes differ in {key} ({first_value} and {other_value}), so they cannot share the \
         design's ports; make them variants instead"
    )
}

impl From<&Target> for StimulusShape {
    fn from(target: &Target) -> Self {
        Self {
            name: target.name.clone(),
            modes: target.modes.clone(),
            top: target.top,
            has_unbounded_sums: target.has_unbounded_sums,
            has_internal_rng: target.has_internal_rng(),
            max_beats: target.get_max_beats(),
        }
    }
}
