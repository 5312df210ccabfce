//! Enumerates the designs of a sweep, and measures each of them.

use dotcheck_core::batch::TileSize;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{AcceptanceInterval, Theory, Verdict};
use dotcheck_core::stimulus::Distribution;
use dotcheck_core::unit::{Key, Settings};

use super::cost::estimate_costs;
use super::exploration::{DesignPoint, Exploration, find_cheapest_design, mark_pareto_front};
use crate::bench::{Target, Top};
use crate::options::Options;
use crate::sampling::measure_errors;

/// The maximum number of designs in one sweep.
pub const MAX_DESIGNS: usize = 1024;
/// The two-sided significance level of the budget test. A design that just exceeds the budget
/// passes with half of this probability.
const BUDGET_SIGNIFICANCE_LEVEL: f64 = 1e-3;

/// The maximum mean-square error of a design.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    /// A mean-square error in eps^2, where eps is 2^-23.
    Mse(f64),
    /// A multiple of the mean-square error of sequential fp32 summation.
    TimesFp32(f64),
}

/// A unit key and the values that a sweep gives it.
#[derive(Clone, Debug)]
pub struct SweepAxis {
    /// The key to sweep.
    pub key: Key,
    /// The values, as they are written in a UNIT argument.
    pub values: Vec<String>,
}

/// A sweep over every combination of the given values of some unit keys.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// The settings that all designs share.
    pub base: Settings,
    /// The swept keys.
    pub axes: Vec<SweepAxis>,
    /// The length of the dot product. Each design chains as many blocks as it needs for that.
    pub lanes: usize,
    /// The distribution of the operands. Every design gets the same operands.
    pub inputs: Distribution,
    /// The number of samples for each design.
    pub samples: u64,
    /// The error budget that the cheapest design must meet.
    pub budget: Option<Budget>,
    /// Whether to estimate the hardware costs with Yosys.
    pub is_synthesis_enabled: bool,
}

/// One combination of the swept values.
#[derive(Clone)]
struct Combination {
    settings: Settings,
    values: Vec<String>,
}

/// A design that is validated, but not yet measured.
struct Candidate {
    values: Vec<String>,
    /// The full dot product, whose errors are sampled.
    kernel: Kernel,
    /// One block, which is synthesized.
    block_target: Target,
}

impl Sweep {
    /// Samples the errors of every design, and synthesizes the designs that the RTL supports.
    pub fn explore_designs(&self, options: &Options) -> Result<Exploration> {
        // Validate every design before spending time on the first.
        let candidates = self.list_candidates()?;
        let fp32_kernel = create_sequential_fp32_kernel(&candidates[0].kernel)?;
        let fp32_errors = measure_errors(&fp32_kernel, self.inputs, self.samples, options)?;
        let fp32_mse = fp32_errors.to_signature().mse;
        let budget = self.budget.map(|budget| match budget {
            Budget::Mse(mse) => mse,
            Budget::TimesFp32(factor) => factor * fp32_mse,
        });
        let mut designs = Vec::new();
        for candidate in &candidates {
            designs.push(self.measure_design(candidate, fp32_mse, budget, options)?);
        }
        let missing_cost_reasons = if self.is_synthesis_enabled {
            add_costs(&mut designs, &candidates, options)?
        } else {
            vec!["area and depth were not requested".into()]
        };
        mark_pareto_front(&mut designs);
        let best_verdict = designs.iter().filter_map(|design| design.budget).min();
        Ok(Exploration {
            verdict: best_verdict.unwrap_or(Verdict::Pass),
            base: self.base.format_name(),
            keys: self.axes.iter().map(|axis| axis.key.to_string()).collect(),
            lanes: self.lanes,
            inputs: self.inputs,
            fp32_mse,
            budget,
            cheapest: find_cheapest_design(&designs).map(|design| design.unit.clone()),
            missing_cost_reasons,
            designs,
        })
    }

    fn list_combinations(&self) -> Result<Vec<Combination>> {
        let value_counts = self.axes.iter().map(|axis| axis.values.len());
        let design_count = value_counts.fold(1, usize::saturating_mul);
        if !(1..=MAX_DESIGNS).contains(&design_count) {
            bail!("a sweep must have from 1 to {MAX_DESIGNS} designs, but has {design_count}");
        }
        let mut combinations = vec![Combination {
            settings: self.base.clone(),
            values: vec![],
        }];
        for axis in &self.axes {
            for prefix in std::mem::take(&mut combinations) {
                for value in &axis.values {
                    let mut combination = prefix.clone();
                    combination
                        .settings
                        .set_value(&axis.key.to_string(), value, "the sweep")?;
                    combination.values.push(value.clone());
                    combinations.push(combination);
                }
            }
        }
        Ok(combinations)
    }

    fn list_candidates(&self) -> Result<Vec<Candidate>> {
        let combinations = self.list_combinations()?;
        let mut kernels = Vec::new();
        for Combination { settings, .. } in &combinations {
            let unit = settings
                .clone()
                .with_value(Key::Lanes, self.lanes)
                .build_unit()?;
            kernels.push(Kernel::from_unit(
                &settings.format_name(),
                &unit,
                TileSize::SINGLE_ELEMENT,
            ));
        }
        self.check_axes_have_effect(&kernels)?;

        let mut candidates = Vec::new();
        for (
            Combination {
                mut settings,
                values,
            },
            kernel,
        ) in combinations.into_iter().zip(kernels)
        {
            let block_size = kernel.unit().block;
            // Set `lanes` only if it differs from `block_size`, because each key that is set
            // becomes part of the design's name.
            if settings.build_unit()?.lanes != block_size {
                settings = settings.with_value(Key::Lanes, block_size);
            }
            let block_target = Target::unit(&settings.format_name(), Top::Dot)?;
            candidates.push(Candidate {
                values,
                kernel,
                block_target,
            });
        }
        Ok(candidates)
    }

    /// Rejects a swept key that affects none of the `kernels`.
    fn check_axes_have_effect(&self, kernels: &[Kernel]) -> Result<()> {
        for &SweepAxis { key, .. } in &self.axes {
            let reasons: Option<Vec<_>> = kernels
                .iter()
                .map(|kernel| kernel.unit().explain_no_effect(key))
                .collect();
            if let Some([reason, ..]) = reasons.as_deref() {
                let name = self.base.format_name();
                bail!("`{key}` cannot be swept: it has no effect on {name}: {reason}");
            }
        }
        Ok(())
    }

    fn measure_design(
        &self,
        candidate: &Candidate,
        fp32_mse: f64,
        max_mse: Option<f64>,
        options: &Options,
    ) -> Result<DesignPoint> {
        let measurement = measure_errors(&candidate.kernel, self.inputs, self.samples, options)?;
        let signature = measurement.to_signature();
        let has_normal_inputs = self.inputs == Distribution::Normal;
        let theory = Theory::of(&candidate.kernel)
            .ok()
            .filter(|_| has_normal_inputs);
        let budget_verdict = max_mse.map(|max_mse| {
            AcceptanceInterval::from_measurement(signature, BUDGET_SIGNIFICANCE_LEVEL)
                .check_upper_limit(max_mse)
        });
        Ok(DesignPoint {
            unit: candidate.block_target.get_name().into(),
            values: candidate.values.clone(),
            mse: signature.mse,
            standard_error: signature.get_standard_error(),
            bias: measurement.errors.get_mean(),
            theory: theory.map(|theory| theory.mse),
            times_fp32: (fp32_mse > 0.0).then(|| signature.mse / fp32_mse),
            cost: None,
            is_pareto: false,
            budget: budget_verdict,
        })
    }
}

/// Returns a chain of fp32 fused multiply-adds that takes the same operands as `kernel`.
fn create_sequential_fp32_kernel(kernel: &Kernel) -> Result<Kernel> {
    let unit = kernel.unit();
    let settings = "ieee"
        .parse::<Settings>()?
        .with_value(Key::InFormat, unit.in_format)
        .with_value(Key::BFormat, unit.b_format)
        .with_value(Key::Operands, unit.operands)
        .with_value(Key::Lanes, unit.lanes);
    Ok(kernel.with_unit("sequential fp32 summation", settings.build_unit()?))
}

/// Sets the cost of each design, and returns the distinct reasons why some designs have none.
fn add_costs(
    designs: &mut [DesignPoint],
    candidates: &[Candidate],
    options: &Options,
) -> Result<Vec<String>> {
    let targets: Vec<_> = candidates
        .iter()
        .map(|candidate| &candidate.block_target)
        .collect();
    let mut reasons = Vec::new();
    for (design, estimate) in designs.iter_mut().zip(estimate_costs(&targets, options)?) {
        match estimate {
            Ok(cost) => design.cost = Some(cost),
            Err(reason) if reasons.contains(&reason) => {}
            Err(reason) => reasons.push(reason),
        }
    }
    Ok(reasons)
}
