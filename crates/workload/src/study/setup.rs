//! Defines the parameters of a study, and the formats and rounding modes that they select.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Arithmetic, NumberFormat, Round, Rounder};
use dotcheck_core::unit::Unit;
use itertools::iproduct;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::array::Array;
use crate::gemm::{self, Matrices};
use crate::parallel::TaskSet;

const MAX_RUN_COUNT: usize = 100_000;

/// The parameters of a study. An empty list selects the study's default.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The floating-point or fixed-point formats. If this is empty and `units` is not, only the
    /// units run.
    pub grids: Vec<NumberFormat>,
    /// The rounding modes. Every format runs in every mode.
    pub modes: Vec<Round>,
    /// The units, each with the name that labels its results.
    pub units: Vec<(String, Unit)>,
    /// The problem sizes: numbers of terms, steps, spikes or unknowns, depending on the study.
    pub sizes: Vec<usize>,
    /// The terms of the summation study, which replace its random terms.
    pub values: Vec<f64>,
    /// The number of runs in each stochastic rounding mode.
    pub runs: Option<usize>,
    /// The number of random bits that each stochastic rounding uses.
    pub random_bits: u32,
    /// The seed of the inputs and of the stochastic roundings.
    pub seed: u64,
    /// The number of threads; `None` is one for each core. It does not affect the results.
    pub jobs: Option<usize>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            grids: Vec::new(),
            modes: Vec::new(),
            units: Vec::new(),
            sizes: Vec::new(),
            values: Vec::new(),
            runs: None,
            random_bits: Rounder::MAX_RANDOM_BITS,
            seed: 1,
            jobs: None,
        }
    }
}

/// The formats, modes and run count that a study uses unless its [`Setup`] overrides them.
pub(super) struct StudyDefaults {
    pub format_names: &'static [&'static str],
    pub modes: &'static [Round],
    pub run_count: usize,
}

/// One format in one rounding mode.
#[derive(Clone, Copy)]
pub(super) struct ArithmeticConfig {
    pub format: NumberFormat,
    pub rounder: Rounder,
    /// The number of runs, which is 1 unless the mode is stochastic.
    pub run_count: usize,
    seed: u64,
    jobs: Option<usize>,
}

impl Setup {
    /// Returns every combination of a format and a rounding mode.
    pub(super) fn list_configs(&self, defaults: &StudyDefaults) -> Result<Vec<ArithmeticConfig>> {
        let run_count = self.runs.unwrap_or(defaults.run_count);
        if !(1..=MAX_RUN_COUNT).contains(&run_count) {
            bail!("--runs is {run_count}, but must be from 1 to {MAX_RUN_COUNT}");
        }
        let random_bits = self.random_bits;
        if !(1..=Rounder::MAX_RANDOM_BITS).contains(&random_bits) {
            bail!(
                "--random-bits is {random_bits}, but must be from 1 to {}",
                Rounder::MAX_RANDOM_BITS
            );
        }
        let formats = if self.grids.is_empty() && self.units.is_empty() {
            defaults
                .format_names
                .iter()
                .map(|name| name.parse())
                .collect::<Result<_>>()?
        } else {
            self.grids.clone()
        };
        let modes = if self.modes.is_empty() {
            defaults.modes
        } else {
            &self.modes
        };
        let configs = iproduct!(formats, modes).map(|(format, &mode)| ArithmeticConfig {
            format,
            rounder: Rounder { mode, random_bits },
            run_count: if mode.is_stochastic() { run_count } else { 1 },
            seed: self.seed,
            jobs: self.jobs,
        });
        Ok(configs.collect())
    }

    /// Returns the problem sizes in ascending order, without duplicates. The list is not empty.
    pub(super) fn list_sizes(
        &self,
        default_sizes: &[usize],
        max_size: usize,
    ) -> Result<Vec<usize>> {
        let mut sizes = if self.sizes.is_empty() {
            default_sizes.into()
        } else {
            self.sizes.clone()
        };
        if let Some(size) = sizes.iter().find(|size| !(1..=max_size).contains(size)) {
            bail!("--size is {size}, but this study takes sizes from 1 to {max_size}");
        }
        sizes.sort_unstable();
        sizes.dedup();
        Ok(sizes)
    }

    /// Creates the random number generator of the inputs. It uses stream 0, which no stochastic
    /// rounding uses.
    pub(super) fn create_input_rng(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.seed)
    }

    pub(super) fn multiply_on_unit(&self, unit: &Unit, matrices: &Matrices) -> Result<Vec<f64>> {
        let options = gemm::Options {
            seed: self.seed,
            jobs: self.jobs,
            ..gemm::Options::default()
        };
        Ok(gemm::multiply(unit, matrices, &options)?
            .decoded()
            .into_values())
    }

    /// Sums `terms` on `unit`, as their dot product with a vector of ones.
    pub(super) fn sum_on_unit(&self, unit: &Unit, terms: &[f64]) -> Result<f64> {
        let row = Array::new([terms.len()], terms)?;
        let ones = Array::new([terms.len()], vec![1.0; terms.len()])?;
        Ok(self.multiply_on_unit(unit, &Matrices::new(row, ones, None)?)?[0])
    }
}

/// Creates the round-to-nearest arithmetic in which a study computes its inputs and constants.
pub(super) fn create_nearest_arithmetic(format: NumberFormat) -> Arithmetic {
    Arithmetic::new(format, Round::Rne)
}

impl ArithmeticConfig {
    /// Returns a label such as `fp16 rne`.
    pub fn get_label(&self) -> String {
        format!("{} {}", self.format, self.rounder.mode)
    }

    /// Creates the arithmetic of one run, which has its own stream of random bits.
    pub fn create_arithmetic(&self, run_index: usize) -> Arithmetic {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        // Stream 0 generates the inputs.
        rng.set_stream(1 + run_index as u64);
        Arithmetic::new(self.format, self.rounder).with_random(move || rng.next_u32())
    }

    /// Calls `run_experiment` once for each run, in parallel, and returns the results in run order.
    pub fn collect_runs<T: Send>(
        &self,
        run_experiment: impl Fn(&mut Arithmetic) -> T + Sync,
    ) -> Vec<T> {
        let tasks = TaskSet {
            task_count: self.run_count,
            max_buffered_outputs: self.run_count,
            jobs: self.jobs,
        };
        let run_task =
            |(): &mut (), run_index| run_experiment(&mut self.create_arithmetic(run_index));
        let mut results = Vec::with_capacity(self.run_count);
        tasks.run_tasks(|| (), run_task, |_, result| results.push(result));
        results
    }
}
