//! Moves vectors to a rounding boundary, where the smallest change of an input changes the result.
//!
//! The final rounding hides most differences in the unrounded sum. At a boundary the rounding hides
//! none: a unit whose sum differs in any bit gives a different result on one of the two sides.

use dotcheck_core::batch::{Batch, Field};
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Operands, Unit};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::subtree_lanes::SubtreeLanes;
use crate::observations::UnitEvaluator;
use crate::terms::{
    FRACTION_BITS, Factors, MAX_FRACTION, Term, build_batch, get_fraction_bit,
    get_product_exponents,
};

/// The number of inputs that are bisected in turn. Each bisection reduces the remaining distance
/// between the unrounded sum and the boundary.
const BISECTION_COUNT: usize = 4;
/// The number of vectors that each initial vector gives: one on each side of the boundary that each
/// bisection finds.
pub const VECTORS_PER_START: usize = 2 * BISECTION_COUNT;

/// The location and the format of one operand of a vector.
#[derive(Clone, Copy)]
struct OperandField {
    field: Field,
    format: Format,
}

/// One vector within a batch.
#[derive(Clone, Copy)]
struct VectorView<'a> {
    unit: &'a Unit,
    batch: &'a Batch,
    index: usize,
}

impl VectorView<'_> {
    fn get_bits(self, operand: OperandField) -> u64 {
        self.batch.get_table().get(self.index, operand.field)
    }

    fn is_positive(self, operand: OperandField) -> bool {
        self.get_bits(operand) & operand.format.get_sign_bit() == 0
    }

    fn get_c_field(self) -> OperandField {
        OperandField {
            field: self.batch.get_layout().c,
            format: self.unit.acc_format,
        }
    }

    /// Returns the fields of `a` and of `b` in `lane`.
    fn get_factor_fields(self, lane: usize) -> [OperandField; 2] {
        let layout = self.batch.get_layout();
        [
            OperandField {
                field: layout.get_a_field(lane),
                format: self.unit.in_format,
            },
            OperandField {
                field: layout.get_b_field(lane),
                format: self.unit.b_format,
            },
        ]
    }

    fn is_product_zero(self, lane: usize) -> bool {
        let is_zero =
            |factor: OperandField| factor.format.get_magnitude(self.get_bits(factor)) == 0;
        self.get_factor_fields(lane).into_iter().any(is_zero)
    }

    /// Draws the lane to vary. It is usually in a block that already has a nonzero product.
    fn draw_lane(self, subtree_lanes: &SubtreeLanes, rng: &mut ChaCha8Rng) -> usize {
        let Unit {
            lanes: lane_count,
            block,
            ..
        } = *self.unit;
        let random_lane = rng.random_range(0..lane_count);
        let mut lanes = (0..lane_count).map(|offset| (random_lane + offset) % lane_count);
        let used_lane = lanes.find(|&lane| !self.is_product_zero(lane));
        let anchor_lane = used_lane
            .filter(|_| rng.random_bool(0.9))
            .unwrap_or(random_lane);
        let block_start = anchor_lane / block * block;
        let nearby_lanes = used_lane.and_then(|lane| subtree_lanes.draw_nearby_lanes(lane, rng));
        if let Some(lane) = used_lane
            && rng.random_bool(0.2)
        {
            return lane;
        }
        match nearby_lanes {
            Some(lanes) => lanes[rng.random_range(0..lanes.len())],
            None => rng.random_range(block_start..(block_start + block).min(lane_count)),
        }
    }
}

/// An input whose values are numbered so that the sum changes monotonically. The number of a value
/// is its position, and position 0 is the value that the vector already has.
struct BisectionAxis {
    input: VariedInput,
    max_position: u64,
}

enum VariedInput {
    /// A lane whose product was zero takes increasing products with the sign and `b` of `template`.
    ZeroProduct {
        lane: usize,
        template: Term,
        initial_factors: Factors,
    },
    /// An operand steps through its encodings from the signed magnitude `start`; `step` is 1 or -1.
    Operand {
        operand: OperandField,
        start: i64,
        step: i64,
    },
}

/// Returns the number of low bits of a position that hold a product's fraction. The other 13 or
/// more bits hold the exponent, which is enough for a product of two fp64 numbers.
fn get_position_fraction_bits(unit: &Unit) -> u32 {
    unit.in_format.frac_bits.min(u64::BITS - 13)
}

impl BisectionAxis {
    /// Draws an axis along which the sum of `vector` increases, or decreases.
    fn draw_axis(
        vector: VectorView,
        is_increasing: bool,
        subtree_lanes: &SubtreeLanes,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let operands = vector.unit.operands;
        let lane = vector.draw_lane(subtree_lanes, rng);
        let c = vector.get_c_field();
        let is_product_zero = vector.is_product_zero(lane);
        let c_probability = if vector.get_bits(c) == 0 || !is_product_zero {
            0.3
        } else {
            0.1
        };
        if operands != Operands::Ab && rng.random_bool(c_probability) {
            return Self::from_operand(vector, c, is_increasing);
        }
        if is_product_zero {
            return Self::from_zero_product(vector, lane, is_increasing, rng);
        }
        let factors = vector.get_factor_fields(lane);
        let varied_index = usize::from(operands != Operands::Ac && rng.random());
        let is_other_factor_positive = vector.is_positive(factors[1 - varied_index]);
        Self::from_operand(
            vector,
            factors[varied_index],
            is_increasing == is_other_factor_positive,
        )
    }

    fn from_operand(vector: VectorView, operand: OperandField, is_increasing: bool) -> Self {
        let max_magnitude = operand.format.get_max_magnitude();
        let magnitude = operand
            .format
            .get_magnitude(vector.get_bits(operand))
            .min(max_magnitude);
        let sign = if vector.is_positive(operand) { 1 } else { -1 };
        let start = sign * magnitude as i64;
        let step = if is_increasing { 1 } else { -1 };
        let max_position = (step * max_magnitude as i64).abs_diff(start);
        Self {
            input: VariedInput::Operand {
                operand,
                start,
                step,
            },
            max_position,
        }
    }

    fn from_zero_product(
        vector: VectorView,
        lane: usize,
        is_increasing: bool,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let unit = vector.unit;
        let single_bit = get_fraction_bit(rng.random_range(0..=unit.b_format.frac_bits));
        let b_fractions = [0, 0, 0, single_bit, rng.random()];
        let b_fraction = MAX_FRACTION & b_fractions[rng.random_range(0..b_fractions.len())];
        let template = Term {
            is_negative: !is_increasing,
            b_fraction,
            ..Term::default()
        };
        let [a, b] = vector
            .get_factor_fields(lane)
            .map(|factor| vector.get_bits(factor));
        let exponent_count = get_product_exponents(unit).count() as u64;
        Self {
            input: VariedInput::ZeroProduct {
                lane,
                template,
                initial_factors: Factors { a, b },
            },
            max_position: exponent_count << get_position_fraction_bits(unit),
        }
    }

    /// Writes the value at `position` into the vector at `index` of `batch`.
    fn set_position(&self, unit: &Unit, batch: &mut Batch, index: usize, position: u64) {
        match self.input {
            VariedInput::Operand {
                operand,
                start,
                step,
            } => {
                let value = start.wrapping_add(step.wrapping_mul(position as i64));
                let bits = operand.format.pack_fields(value < 0, value.unsigned_abs());
                batch.get_table_mut().set(index, operand.field, bits);
            }
            VariedInput::ZeroProduct {
                lane,
                template,
                initial_factors,
            } => {
                let fraction_bits = get_position_fraction_bits(unit);
                let factors = position.checked_sub(1).map_or(initial_factors, |offset| {
                    let min_exponent = *get_product_exponents(unit).start();
                    let exponent = min_exponent + (offset >> fraction_bits) as i32;
                    let fraction = (offset << (FRACTION_BITS - fraction_bits)) & MAX_FRACTION;
                    Term {
                        exponent,
                        fraction,
                        ..template
                    }
                    .encode_factors(unit)
                });
                let a_field = batch.get_layout().get_a_field(lane);
                let b_field = batch.get_layout().get_b_field(lane);
                batch.get_table_mut().set(index, a_field, factors.a);
                batch.get_table_mut().set(index, b_field, factors.b);
            }
        }
    }
}

/// Two positions on an axis that enclose a boundary.
struct Interval {
    /// A position that gives the same result as position 0.
    low: u64,
    /// A position that gives a different result. `max_position` is assumed to give one.
    high: u64,
}

/// Bisects each vector of `batch` along its axis, and returns the positions beside each boundary.
fn bisect_axes(
    unit: &Unit,
    evaluator: &mut UnitEvaluator,
    batch: &mut Batch,
    axes: &[BisectionAxis],
) -> Vec<Interval> {
    for (index, axis) in axes.iter().enumerate() {
        axis.set_position(unit, batch, index, 0);
    }
    let initial_results = evaluator.evaluate_batch(batch).to_vec();
    let mut intervals: Vec<Interval> = axes
        .iter()
        .map(|axis| Interval {
            low: 0,
            high: axis.max_position,
        })
        .collect();
    while intervals
        .iter()
        .any(|interval| interval.high - interval.low > 1)
    {
        for (index, interval) in intervals.iter().enumerate() {
            axes[index].set_position(unit, batch, index, interval.low.midpoint(interval.high));
        }
        let results = evaluator.evaluate_batch(batch);
        for (index, interval) in intervals.iter_mut().enumerate() {
            let midpoint = interval.low.midpoint(interval.high);
            if results[index] == initial_results[index] {
                interval.low = midpoint;
            } else {
                interval.high = midpoint;
            }
        }
    }
    intervals
}

/// Moves each vector of `batch` to successively finer rounding boundaries of `unit`, and returns
/// the vectors on both sides of each boundary.
pub fn find_boundary_vectors(
    unit: &Unit,
    mut batch: Batch,
    subtree_lanes: &SubtreeLanes,
    rng: &mut ChaCha8Rng,
) -> Batch {
    let mut evaluator = UnitEvaluator::new(unit);
    let mut boundary_vectors = build_batch(unit, []);
    let mut is_increasing: Vec<bool> = (0..batch.len()).map(|_| rng.random()).collect();
    for _ in 0..BISECTION_COUNT {
        let draw_axis = |index: usize| {
            let vector = VectorView {
                unit,
                batch: &batch,
                index,
            };
            BisectionAxis::draw_axis(vector, is_increasing[index], subtree_lanes, rng)
        };
        let axes: Vec<BisectionAxis> = (0..batch.len()).map(draw_axis).collect();
        let intervals = bisect_axes(unit, &mut evaluator, &mut batch, &axes);
        for (index, Interval { low, high }) in intervals.into_iter().enumerate() {
            // The next bisection starts from the position that is written last. It sometimes starts
            // beyond the boundary, and approaches it from that side.
            let starts_beyond_boundary = rng.random_bool(0.25);
            is_increasing[index] ^= starts_beyond_boundary;
            let positions = if starts_beyond_boundary {
                [low, high]
            } else {
                [high, low]
            };
            for position in positions {
                axes[index].set_position(unit, &mut batch, index, position);
                boundary_vectors.push_from(&batch, index);
            }
        }
    }
    boundary_vectors
}
