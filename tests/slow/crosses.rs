//! Checks that the default stimulus triggers bugs that need several corner cases in one vector.
//!
//! Each bug is written as its trigger condition. In the descriptions, a tie is "broken up" or
//! "broken down" if the sum is one set bit above or below it, and is "on odd" or "on even"
//! according to the truncated significand. The conditions are evaluated in f64, independently of
//! the generator's own classification. `DOTCHECK_CROSS_SEEDS=20` with `--nocapture` prints how many
//! of 20 seeds trigger each bug.

use dotcheck::batch::Batch;
use dotcheck::bench::{Target, Top};
use dotcheck::number::Format;
use dotcheck::stimulus::{Generator, Stimulus};
use dotcheck::unit::Unit;

const DEFAULT_VECTOR_COUNT: u64 = 1_000_000;

/// An operand and its format.
#[derive(Clone, Copy)]
struct Operand {
    format: Format,
    bits: u64,
}

impl Operand {
    fn get_value(self) -> f64 {
        self.format.to_f64(self.bits)
    }

    fn get_magnitude(self) -> u64 {
        self.format.get_magnitude(self.bits)
    }

    fn is_min_subnormal(self) -> bool {
        self.get_magnitude() == 1
    }

    fn is_subnormal(self) -> bool {
        (1..1 << self.format.frac_bits).contains(&self.get_magnitude())
    }

    fn is_min_normal(self) -> bool {
        self.get_magnitude() == 1 << self.format.frac_bits
    }

    fn is_max_finite(self) -> bool {
        self.get_magnitude() == self.format.get_max_magnitude()
    }

    fn get_alignment_exponent(self) -> i32 {
        self.format.unpack_fields(self.bits).exponent
    }
}

/// A finite, nonzero sum. `a` and `b` are the factors of its largest product.
struct Sum {
    a: Operand,
    b: Operand,
    c: Operand,
    is_negative: bool,
    exponent: i32,
    /// `exponent` minus the exponent of the largest term.
    binade_change: i32,
    /// The value of one unit in the last place of the result.
    ulp: f64,
    /// The truncated magnitude, in ULPs.
    significand: u64,
    /// The magnitude minus the midpoint between `significand` and `significand + 1` ULPs. It is 0
    /// for a tie.
    tie_offset: f64,
}

fn get_exponent(value: f64) -> i32 {
    (value.abs().to_bits() >> 52) as i32 - 1023
}

fn multiply_factors([a, b]: [Operand; 2]) -> f64 {
    a.get_value() * b.get_value()
}

/// Returns the sum of the products and c, each truncated to the unit's alignment window.
fn add_truncated_terms(unit: &Unit, lanes: &[[Operand; 2]], c: Operand) -> Option<f64> {
    let nonzero_lanes = lanes.iter().filter(|&&lane| multiply_factors(lane) != 0.0);
    let product_exponents =
        nonzero_lanes.map(|[a, b]| a.get_alignment_exponent() + b.get_alignment_exponent());
    let c_exponent = (c.get_value() != 0.0).then(|| c.get_alignment_exponent());
    let alignment = product_exponents
        .chain(c_exponent)
        .chain(unit.min_align_exp)
        .max()?;
    let window_lsb = 2f64.powi(alignment - unit.frac_bits? as i32);
    let terms = lanes
        .iter()
        .copied()
        .map(multiply_factors)
        .chain([c.get_value()]);
    Some(
        terms
            .map(|term| (term / window_lsb).trunc() * window_lsb)
            .sum(),
    )
}

impl Sum {
    /// Returns the aligned sum of vector `index`, or `None` if it is zero or not finite. The unit
    /// must have either one lane, or one block and a window that truncates.
    fn from_vector(unit: &Unit, batch: &Batch, index: usize) -> Option<Self> {
        let layout = batch.get_layout();
        let read_operand = |format, field| Operand {
            format,
            bits: batch.get_table().get(index, field),
        };
        let read_lane = |lane| {
            [
                read_operand(unit.in_format, layout.get_a_field(lane)),
                read_operand(unit.b_format, layout.get_b_field(lane)),
            ]
        };
        let c = read_operand(unit.acc_format, layout.c);
        let lanes: Vec<_> = (0..unit.lanes).map(read_lane).collect();
        let [a, b] = *lanes
            .iter()
            .max_by_key(|&&lane| multiply_factors(lane).abs().to_bits())?;
        let product = multiply_factors([a, b]);

        // This is the TwoSum algorithm: the sum is exactly `high + low`.
        let mut high = product + c.get_value();
        let rounded_c = high - product;
        let mut low = (product - (high - rounded_c)) + (c.get_value() - rounded_c);
        if unit.frac_bits.is_some() {
            high = add_truncated_terms(unit, &lanes, c)?;
            low = 0.0;
        }
        if high == 0.0 || !high.is_finite() {
            return None;
        }
        let magnitude_error = low * high.signum();
        let magnitude_floor = if magnitude_error < 0.0 {
            high.abs().next_down()
        } else {
            high.abs()
        };
        let exponent = get_exponent(magnitude_floor);
        let format = unit.acc_format;
        let ulp = 2f64.powi(exponent.max(format.get_emin()) - format.frac_bits as i32);
        let significand = (magnitude_floor / ulp).floor();
        let largest_term = product.abs().max(c.get_value().abs());
        Some(Self {
            a,
            b,
            c,
            is_negative: high < 0.0,
            exponent,
            binade_change: exponent - get_exponent(largest_term),
            ulp,
            significand: significand as u64,
            tie_offset: (high.abs() - (significand + 0.5) * ulp) + magnitude_error,
        })
    }

    fn is_tie(&self) -> bool {
        self.tie_offset == 0.0
    }

    /// Returns whether the sum differs from a tie by a single set bit: upward if `direction` is 1,
    /// and downward if it is -1.
    fn is_broken_tie(&self, direction: f64) -> bool {
        let distance = self.tie_offset * direction;
        // The shift removes the sign and the exponent. A power of two has a zero fraction.
        distance > 0.0 && distance < self.ulp / 2.0 && distance.to_bits() << 12 == 0
    }

    fn is_odd(&self) -> bool {
        self.significand % 2 == 1
    }

    /// Returns whether every fraction bit of the truncated significand is 1.
    fn has_all_ones(&self) -> bool {
        (self.significand + 1).is_multiple_of(1 << self.c.format.frac_bits)
    }
}

struct Bug {
    description: &'static str,
    is_triggered: fn(&Sum) -> bool,
}

impl Bug {
    const fn new(description: &'static str, is_triggered: fn(&Sum) -> bool) -> Self {
        Self {
            description,
            is_triggered,
        }
    }
}

const FP32_MIN_SUBNORMAL: f64 = f32::from_bits(1) as f64;

const FP32_FMA_BUGS: [Bug; 10] = [
    Bug::new(
        "the LSB of a subnormal c breaks a tie one binade down",
        |sum| {
            (sum.a.is_min_subnormal() || sum.b.is_min_subnormal())
                && sum.c.is_subnormal()
                && sum.tie_offset.abs() == FP32_MIN_SUBNORMAL
                && sum.is_broken_tie(sum.tie_offset.signum())
                && sum.binade_change == -1
        },
    ),
    Bug::new(
        "the LSB of a subnormal c makes a negative tie one binade down",
        |sum| {
            sum.a.is_min_subnormal()
                && sum.c.is_subnormal()
                && sum.ulp == 2.0 * FP32_MIN_SUBNORMAL
                && sum.is_tie()
                && sum.is_negative
                && sum.binade_change == -1
        },
    ),
    Bug::new(
        "the smallest subnormal c breaks the tie at the overflow threshold",
        |sum| {
            sum.c.is_min_subnormal()
                && sum.exponent == 127
                && sum.has_all_ones()
                && sum.is_broken_tie(-1.0)
        },
    ),
    Bug::new(
        "a cancelled sum ties just below the smallest normal",
        |sum| {
            sum.b.is_subnormal()
                && sum.binade_change < -1
                && sum.exponent == -127
                && sum.has_all_ones()
                && sum.is_tie()
        },
    ),
    Bug::new("the largest c drops a binade to a tie on odd", |sum| {
        sum.c.is_max_finite() && sum.binade_change == -1 && sum.is_tie() && sum.is_odd()
    }),
    Bug::new(
        "two subnormal factors borrow from the smallest normal c",
        |sum| {
            sum.a.is_subnormal()
                && sum.b.is_min_subnormal()
                && sum.c.is_min_normal()
                && sum.binade_change == -1
        },
    ),
    Bug::new(
        "a product alone is one bit above a subnormal tie on even",
        |sum| {
            sum.a.is_subnormal()
                && sum.c.get_magnitude() == 0
                && (-140..-126).contains(&sum.exponent)
                && sum.is_broken_tie(1.0)
                && !sum.is_odd()
                && sum.is_negative
        },
    ),
    Bug::new(
        "subnormal terms carry to a tie on odd in the smallest normal binade",
        |sum| {
            sum.b.is_min_subnormal()
                && sum.c.is_subnormal()
                && sum.exponent == -126
                && sum.binade_change == 1
                && sum.is_tie()
                && sum.is_odd()
        },
    ),
    Bug::new(
        "cancellation into the smallest normal binade leaves a tie broken down",
        |sum| {
            sum.a.is_subnormal()
                && sum.exponent == -126
                && sum.binade_change < -1
                && sum.is_broken_tie(-1.0)
        },
    ),
    Bug::new(
        "a subnormal times the largest b carries, and rounding carries again",
        |sum| {
            sum.a.is_subnormal()
                && sum.b.is_max_finite()
                && sum.has_all_ones()
                && sum.is_broken_tie(1.0)
        },
    ),
];

const FP16_DOT_BUGS: [Bug; 5] = [
    Bug::new(
        "the smallest normal c cancels to a subnormal tie broken up",
        |sum| {
            sum.a.is_min_subnormal()
                && sum.c.is_min_normal()
                && sum.binade_change < -1
                && sum.exponent < -14
                && sum.is_broken_tie(1.0)
        },
    ),
    Bug::new(
        "products carry to the overflow threshold beside a subnormal c",
        |sum| {
            sum.b.is_max_finite()
                && sum.c.is_subnormal()
                && sum.exponent == 15
                && sum.binade_change > 0
                && sum.has_all_ones()
                && sum.is_tie()
        },
    ),
    Bug::new(
        "a carry into the smallest normal binade ties on even",
        |sum| {
            sum.a.is_min_normal()
                && sum.c.is_min_subnormal()
                && sum.exponent == -14
                && sum.binade_change > 0
                && sum.is_tie()
                && !sum.is_odd()
        },
    ),
    Bug::new("the largest c drops a binade to a tie broken down", |sum| {
        sum.a.is_max_finite()
            && sum.c.is_max_finite()
            && sum.binade_change == -1
            && sum.is_broken_tie(-1.0)
    }),
    Bug::new(
        "a smallest subnormal factor rounds the largest subnormal up",
        |sum| {
            sum.a.is_min_subnormal()
                && sum.exponent == -15
                && sum.has_all_ones()
                && sum.is_broken_tie(1.0)
                && sum.is_negative
        },
    ),
];

const BF16_DOT_BUGS: [Bug; 3] = [
    Bug::new(
        "a subnormal factor ties just below the smallest normal",
        |sum| {
            sum.a.is_subnormal()
                && sum.c.get_magnitude() == 0
                && sum.exponent == -127
                && sum.has_all_ones()
                && sum.is_tie()
        },
    ),
    Bug::new(
        "the largest c carries past overflow to a tie broken up",
        |sum| {
            sum.b.is_max_finite()
                && sum.c.is_max_finite()
                && sum.binade_change > 0
                && sum.is_broken_tie(1.0)
        },
    ),
    Bug::new(
        "the smallest normal a and c drop a binade to a subnormal tie",
        |sum| {
            sum.a.is_min_normal()
                && sum.c.is_min_normal()
                && sum.binade_change == -1
                && sum.exponent == -127
                && sum.is_tie()
        },
    ),
];

/// Returns, for each bug, whether a default run with `seed` triggers it.
fn find_caught_bugs(target: &Target, bugs: &[Bug], seed: u64) -> Vec<bool> {
    let stimulus = Stimulus::new(target, Generator::Mixed, seed).unwrap();
    let mut are_caught = vec![false; bugs.len()];
    for chunk_id in stimulus.list_chunks(DEFAULT_VECTOR_COUNT) {
        let batch = stimulus.generate_chunk(chunk_id).batch;
        for sum in (0..batch.len())
            .filter_map(|index| Sum::from_vector(&target.get_modes()[0], &batch, index))
        {
            for (bug, is_caught) in bugs.iter().zip(&mut are_caught) {
                *is_caught |= (bug.is_triggered)(&sum);
            }
        }
        if !are_caught.contains(&false) {
            break;
        }
    }
    are_caught
}

/// Returns the fraction of the combinations of a bug and a seed in which the bug is triggered.
fn measure_catch_rate(unit: &str, bugs: &[Bug]) -> f64 {
    let target = Target::unit(unit, Top::Dot).unwrap();
    let seed_count =
        std::env::var("DOTCHECK_CROSS_SEEDS").map_or(3, |count| count.parse().unwrap());
    let catches: Vec<_> = (1..=seed_count)
        .map(|seed| find_caught_bugs(&target, bugs, seed))
        .collect();
    let mut total_count = 0;
    for (index, Bug { description, .. }) in bugs.iter().enumerate() {
        let catch_count = catches
            .iter()
            .filter(|are_caught| are_caught[index])
            .count();
        println!("{unit}: {catch_count} of {seed_count}: {description}");
        total_count += catch_count;
    }
    total_count as f64 / (bugs.len() * catches.len()) as f64
}

#[test]
fn every_seed_triggers_all_fma_cross_bugs() {
    assert_eq!(measure_catch_rate("ieee", &FP32_FMA_BUGS), 1.0);
}

/// A dot product has several times as many crosses (combinations of corner cases) as an FMA, and
/// with each seed the generator misses a few.
#[test]
fn most_seeds_trigger_dot_product_cross_bugs() {
    assert!(measure_catch_rate("v100-fp16-fp16", &FP16_DOT_BUGS) > 0.85);
    assert!(measure_catch_rate("a100-bf16-fp32", &BF16_DOT_BUGS) > 0.85);
}
