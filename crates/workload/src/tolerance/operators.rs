//! Lists the supported operators and the tolerance rule of each.

use dotcheck_core::error::{Error, Result};
use dotcheck_core::number::Format;
use serde::Serialize;

/// The kind of error that an operator introduces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    /// The operator only copies or generates values.
    DataMovement,
    /// The operator computes without rounding.
    Exact,
    /// The operator rounds a few times.
    Simple,
    /// The operator approximates a function.
    Complex,
    /// The operator approximates a circular or hyperbolic function.
    Trigonometric,
    /// The operator's number of roundings grows with the number of input elements per output.
    Accumulation,
    /// The operator applies a graph of other operators once for each time step.
    Recurrent,
}

/// One of the two precisions for which WebNN defines tolerances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// The rules for fp32, which apply to every format that is more precise than fp16.
    Fp32 = 0,
    /// The rules for fp16, which also apply to less precise formats.
    Fp16 = 1,
}

impl Precision {
    pub(super) fn from_format(format: Format) -> Self {
        if format.frac_bits <= Format::FP16.frac_bits {
            Self::Fp16
        } else {
            Self::Fp32
        }
    }
}

/// A limit of `ulp_per_term * n + fixed_ulp` ULPs, for `n` input elements per output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UlpLimit {
    /// The ULPs that are allowed for each input element of an output.
    pub ulp_per_term: u64,
    /// The ULPs that are allowed regardless of the number of input elements.
    pub fixed_ulp: u64,
}

/// A tolerance rule, and the operators that share it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OperatorRule {
    /// The names of the operators, separated by spaces.
    pub names: &'static str,
    /// The category of the operators.
    pub category: Category,
    ulp_per_term: u64,
    /// This array and the next are indexed by [`Precision`]: first fp32, then fp16.
    fixed_ulp: [u64; 2],
    absolute_limit: [f64; 2],
    /// For a recurrent operator, the name and the count of each operator in one time step.
    cell_operators: &'static [(&'static str, u64)],
}

/// Creates a rule that allows `ulp_per_term` ULPs for each input element of an output, plus
/// `fixed_ulp`. The latter has one entry for fp32 and one for fp16.
const fn create_ulp_rule(
    category: Category,
    names: &'static str,
    ulp_per_term: u64,
    fixed_ulp: [u64; 2],
) -> OperatorRule {
    OperatorRule {
        names,
        category,
        ulp_per_term,
        fixed_ulp,
        absolute_limit: [0.0; 2],
        cell_operators: &[],
    }
}

const fn create_absolute_rule(
    category: Category,
    names: &'static str,
    absolute_limit: [f64; 2],
) -> OperatorRule {
    OperatorRule {
        absolute_limit,
        ..create_ulp_rule(category, names, 0, [0; 2])
    }
}

const fn create_recurrent_rule(
    names: &'static str,
    cell_operators: &'static [(&'static str, u64)],
) -> OperatorRule {
    OperatorRule {
        cell_operators,
        ..create_ulp_rule(Category::Recurrent, names, 0, [0; 2])
    }
}

/// The rules of WebNN's conformance tests, and those of the recurrent operators.
///
/// A recurrent rule is the sum of the rules of one cell's operators. Each gate of a cell counts as
/// one matrix product over the input and the state, and three additions. The additions sum the
/// product of the input, the product of the state, and two biases.
pub const OPERATOR_RULES: &[OperatorRule] = {
    use Category::{Accumulation, Complex, DataMovement, Exact, Simple, Trigonometric};
    &[
        create_ulp_rule(
            DataMovement,
            "concat depthToSpace diagonalMatrix expand gather gatherElements gatherND identity \
             pad resample2dNearest reshape reverse scatter scatterElements scatterND slice \
             spaceToDepth split squeeze tile topK transpose triangular trilu unsqueeze where",
            0,
            [0; 2],
        ),
        create_ulp_rule(
            Exact,
            "abs argMax argMin ceil clamp equal floor greater greaterOrEqual lesser lesserOrEqual \
             max maxPool2d min neg notEqual reduceMax reduceMin relu",
            0,
            [0; 2],
        ),
        create_ulp_rule(Simple, "add sub mul prelu", 0, [1; 2]),
        create_ulp_rule(Simple, "leakyRelu", 0, [1, 2]),
        create_ulp_rule(Simple, "div reciprocal linear hardSigmoid", 0, [2; 2]),
        create_ulp_rule(Simple, "hardSwish", 0, [4; 2]),
        create_ulp_rule(Complex, "sqrt", 0, [1; 2]),
        create_ulp_rule(Complex, "softsign", 0, [3; 2]),
        create_ulp_rule(Complex, "elu gelu softplus", 0, [18; 2]),
        create_ulp_rule(Complex, "exp", 0, [32, 1]),
        create_ulp_rule(Complex, "pow", 0, [32, 2]),
        create_ulp_rule(Complex, "sigmoid", 0, [34, 10]),
        create_ulp_rule(Complex, "softmax", 3, [3; 2]),
        create_absolute_rule(Complex, "log", [1.0 / 1024.0; 2]),
        create_absolute_rule(Complex, "erf", [1.0 / 1024.0, 1.0 / 512.0]),
        create_absolute_rule(Trigonometric, "sin cos tan", [1.0 / 1024.0, 1.0 / 512.0]),
        create_ulp_rule(Trigonometric, "tanh", 0, [16; 2]),
        create_ulp_rule(
            Accumulation,
            "matmul gemm conv2d convTranspose2d reduceSumSquare",
            2,
            [0; 2],
        ),
        create_ulp_rule(Accumulation, "reduceSum reduceL1 reduceProduct", 1, [0; 2]),
        create_ulp_rule(Accumulation, "reduceMean averagePool2d l2Pool2d", 1, [2; 2]),
        create_ulp_rule(Accumulation, "reduceL2", 2, [2; 2]),
        create_ulp_rule(Accumulation, "reduceLogSum", 1, [18; 2]),
        create_ulp_rule(Accumulation, "reduceLogSumExp", 2, [18; 2]),
        create_ulp_rule(Accumulation, "batchNormalization", 0, [6; 2]),
        create_ulp_rule(Accumulation, "instanceNormalization", 0, [840, 8400]),
        create_ulp_rule(Accumulation, "resample2dLinear", 0, [84, 10]),
        create_recurrent_rule("rnn", &[("matmul", 1), ("add", 3), ("tanh", 1)]),
        create_recurrent_rule(
            "gru gruCell",
            &[
                ("matmul", 3),
                ("add", 10),
                ("sub", 1),
                ("mul", 3),
                ("sigmoid", 2),
                ("tanh", 1),
            ],
        ),
        create_recurrent_rule(
            "lstm lstmCell",
            &[
                ("matmul", 4),
                ("add", 13),
                ("mul", 3),
                ("sigmoid", 3),
                ("tanh", 2),
            ],
        ),
    ]
};

impl OperatorRule {
    /// Returns the ULP limit. That of a recurrent operator is the sum over one time step.
    pub fn get_ulp_limit(&self, precision: Precision) -> UlpLimit {
        let mut limit = UlpLimit {
            ulp_per_term: self.ulp_per_term,
            fixed_ulp: self.fixed_ulp[precision as usize],
        };
        for &(name, count) in self.cell_operators {
            let operator = Operator::from_name(name).expect("a cell consists of listed operators");
            let operator_limit = operator.rule.get_ulp_limit(precision);
            limit.ulp_per_term += count * operator_limit.ulp_per_term;
            limit.fixed_ulp += count * operator_limit.fixed_ulp;
        }
        limit
    }

    /// Returns the absolute limit, which is 0 for a rule in ULPs.
    pub fn get_absolute_limit(&self, precision: Precision) -> f64 {
        self.absolute_limit[precision as usize]
    }
}

/// One operator, with its rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Operator {
    /// The name as [`OPERATOR_RULES`] spells it.
    pub name: &'static str,
    pub rule: &'static OperatorRule,
}

fn iter_operators() -> impl Iterator<Item = Operator> {
    OPERATOR_RULES.iter().flat_map(|rule| {
        rule.names
            .split(' ')
            .map(move |name| Operator { name, rule })
    })
}

impl Operator {
    /// Finds an operator. Letter case, `_` and `-` in `name` are ignored.
    pub fn from_name(name: &str) -> Result<Self> {
        let normalized_name = name.replace(['_', '-'], "");
        let is_match = |operator: &Self| operator.name.eq_ignore_ascii_case(&normalized_name);
        iter_operators().find(is_match).ok_or_else(|| {
            Error::from_unknown_name(
                "operator",
                name,
                iter_operators().map(|operator| operator.name),
            )
        })
    }
}
