//! Parses a chain of fused operators, and sums their tolerances.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use serde::Serialize;

use super::limit::Tolerance;
use super::operators::{Category, Operator, Precision};

/// The factors of the `gemm` operator, which computes `alpha * A B + beta * C`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GemmFactors {
    /// The factor of the product.
    pub alpha: f64,
    /// The factor of C, or `None` if there is no C.
    pub beta: Option<f64>,
}

impl GemmFactors {
    /// Returns whether the factors change the product in any way.
    pub(super) fn has_effect(self) -> bool {
        self.alpha != 1.0 || self.beta.is_some()
    }

    /// Counts the roundings after the product: of `alpha * A B`, of the addition, and of
    /// `beta * C`.
    fn count_roundings(self) -> u64 {
        let beta = self.beta.unwrap_or(0.0);
        u64::from(self.alpha != 1.0)
            + u64::from(beta != 0.0)
            + u64::from(beta != 0.0 && beta != 1.0)
    }
}

/// One operator of a chain.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ChainEntry {
    operator: Operator,
    /// The number of input elements for each output. It is 1 for an operator whose tolerance does
    /// not depend on this number.
    term_count: u64,
}

/// One operator, or a sequence of fused operators.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    entries: Vec<ChainEntry>,
    /// The factors of every `gemm` in the chain.
    pub gemm: GemmFactors,
    /// The number of time steps of every `rnn`, `gru` and `lstm` in the chain.
    pub steps: u64,
}

/// The contribution of one operator to the tolerance of a chain.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    /// The name of the operator.
    pub operator: &'static str,
    /// The category of the operator.
    pub category: Category,
    /// The number of input elements for each output.
    #[serde(rename = "terms")]
    pub term_count: u64,
    /// The ULPs that are allowed for each term, one for each operation that rounds.
    #[serde(rename = "per_term")]
    pub ulp_per_term: u64,
    /// The ULPs that are allowed regardless of the term count.
    #[serde(rename = "fixed")]
    pub fixed_ulp: u64,
    /// The number of times that the operator is applied.
    #[serde(rename = "steps")]
    pub step_count: u64,
    /// The ULP tolerance, which is `step_count * (ulp_per_term * term_count + fixed_ulp)`.
    pub ulp: u64,
    /// The absolute tolerance.
    pub absolute: f64,
}

/// An operator whose every output is a sum of terms.
#[derive(Clone, Copy)]
pub(super) struct SumOperator {
    pub name: &'static str,
    pub kind: SumKind,
    pub term_count: u64,
}

/// How an operator computes its terms from its inputs.
#[derive(Clone, Copy)]
pub(super) enum SumKind {
    /// The terms are the products of elements of A and B, and an element of C.
    Product,
    /// The terms come from the last axes of a single input.
    Reduction(Reduction),
}

/// Describes an operator that sums a function of the elements of one input.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    /// Maps an input element to its term.
    pub compute_term: fn(f64) -> f64,
    /// Whether the sum is divided by the term count.
    pub is_mean: bool,
}

/// Parses `NAME` or `NAME:TERMS`.
fn parse_entry(text: &str, default_term_count: Option<u64>) -> Result<ChainEntry> {
    let mut fields = text.splitn(2, ':').map(str::trim);
    let operator = Operator::from_name(fields.next().unwrap_or_default())?;
    let term_count = match fields.next().map(str::parse) {
        Some(Ok(term_count @ 1..)) => Some(term_count),
        Some(_) => bail!("in `{text}`, the term count must be an integer of at least 1"),
        None => default_term_count.filter(|&term_count| term_count > 0),
    };
    if operator.rule.get_ulp_limit(Precision::Fp32).ulp_per_term == 0 {
        return Ok(ChainEntry {
            operator,
            term_count: 1,
        });
    }
    let Some(term_count) = term_count else {
        let name = operator.name;
        bail!(
            "{name} requires the number of input elements per output: give --terms N or {name}:N"
        );
    };
    Ok(ChainEntry {
        operator,
        term_count,
    })
}

impl Chain {
    /// Parses `NAME[:TERMS]`, or several of them joined by `+` or `,`.
    ///
    /// `default_term_count` applies to each operator that has no `:TERMS`.
    pub fn parse(text: &str, default_term_count: Option<u64>) -> Result<Self> {
        let entries = text
            .split(['+', ','])
            .map(|entry| parse_entry(entry, default_term_count));
        Ok(Self {
            entries: entries.collect::<Result<_>>()?,
            gemm: GemmFactors {
                alpha: 1.0,
                beta: None,
            },
            steps: 1,
        })
    }

    /// Rejects values of `gemm` and `steps` that no operator of the chain would use.
    ///
    /// If `has_inputs`, every operator of kind [`SumKind::Product`] uses the factors in
    /// `self.gemm`. Otherwise only the operator named `gemm` uses them.
    pub(super) fn validate_options(&self, has_inputs: bool) -> Result<()> {
        let GemmFactors { alpha, beta } = self.gemm;
        if !alpha.is_finite() || beta.is_some_and(|beta| !beta.is_finite()) {
            bail!(
                "--alpha and --beta must be finite, but are {alpha} and {}",
                beta.unwrap_or(0.0)
            );
        }
        let is_product = matches!(
            self.get_sum_operator(),
            Ok(SumOperator {
                kind: SumKind::Product,
                ..
            })
        );
        let has_gemm = self
            .entries
            .iter()
            .any(|entry| entry.operator.name == "gemm");
        if self.gemm.has_effect() && !has_gemm && !(has_inputs && is_product) {
            bail!(
                "--alpha, --beta, --with-c and an input C have no effect on {}; use --op gemm",
                self.format_operator_names()
            );
        }
        let stages = self.derive_stages(Format::FP32);
        // An operator that ignores `steps` has a `step_count` of 1, which matches the default.
        if !stages.iter().any(|stage| stage.step_count == self.steps) {
            bail!(
                "--steps {} has no effect unless the operator is rnn, gru or lstm",
                self.steps
            );
        }
        Ok(())
    }

    fn format_operator_names(&self) -> String {
        Vec::from_iter(self.entries.iter().map(|entry| entry.operator.name)).join("+")
    }

    /// Returns the chain's only operator. Fails unless that operator is a sum.
    pub(super) fn get_sum_operator(&self) -> Result<SumOperator> {
        let [
            ChainEntry {
                operator: Operator { name, .. },
                term_count,
            },
        ] = self.entries[..]
        else {
            bail!(
                "--inputs and --curate require a single operator, but --op is the chain {}",
                self.format_operator_names()
            );
        };
        let create_sum = |compute_term| {
            SumKind::Reduction(Reduction {
                compute_term,
                is_mean: false,
            })
        };
        let kind = match name {
            "matmul" | "gemm" | "conv2d" | "convTranspose2d" => SumKind::Product,
            "reduceSum" => create_sum(std::convert::identity),
            "reduceL1" => create_sum(f64::abs),
            "reduceSumSquare" => create_sum(|value| value * value),
            "reduceMean" | "averagePool2d" => SumKind::Reduction(Reduction {
                compute_term: std::convert::identity,
                is_mean: true,
            }),
            _ => bail!(
                "--inputs and --curate do not support {name}; they require one of matmul, gemm, \
                 conv2d, convTranspose2d, reduceSum, reduceL1, reduceSumSquare, reduceMean and \
                 averagePool2d"
            ),
        };
        Ok(SumOperator {
            name,
            kind,
            term_count,
        })
    }

    /// Returns the contribution of each operator to the tolerance of results in `format`.
    pub fn derive_stages(&self, format: Format) -> Vec<Stage> {
        let precision = Precision::from_format(format);
        let derive_stage = |&ChainEntry {
                                operator,
                                term_count,
                            }: &ChainEntry| {
            let Operator { name, rule } = operator;
            let limit = rule.get_ulp_limit(precision);
            let gemm_ulp = if name == "gemm" {
                self.gemm.count_roundings()
            } else {
                0
            };
            let fixed_ulp = limit.fixed_ulp + gemm_ulp;
            let is_repeated = rule.category == Category::Recurrent && !name.ends_with("Cell");
            let step_count = if is_repeated { self.steps } else { 1 };
            let ulp_per_step = limit
                .ulp_per_term
                .saturating_mul(term_count)
                .saturating_add(fixed_ulp);
            Stage {
                operator: name,
                category: rule.category,
                term_count,
                ulp_per_term: limit.ulp_per_term,
                fixed_ulp,
                step_count,
                ulp: ulp_per_step.saturating_mul(step_count),
                absolute: rule.get_absolute_limit(precision),
            }
        };
        self.entries.iter().map(derive_stage).collect()
    }

    /// Returns the tolerance of results in `format`, which is the sum over the chain's operators.
    pub fn tolerance(&self, format: Format) -> Tolerance {
        let mut total = Tolerance::default();
        for stage in self.derive_stages(format) {
            total.ulp = total.ulp.saturating_add(stage.ulp);
            total.absolute += stage.absolute;
        }
        total
    }
}
