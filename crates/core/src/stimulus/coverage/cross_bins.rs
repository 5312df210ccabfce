//! The cross coverage bins of a fused addition.
//!
//! The sum bins cross the sign, the rounding case, the binade change and the range of the sum. The
//! operand bins cross the class of each operand with one rounding case, binade change or range.
//!
//! The reasons for excluding a cross bin are keys in the JSON output, so their wording is fixed.

use strum::{Display, EnumCount, VariantArray};

use super::bin::{Bin, Exclusion, TOO_FEW_DROPPED_BITS};
use super::cross_bounds::{ALL_DROPPED_BITS, ClassConstraint, CrossBounds};
use crate::batch::Batch;
use crate::golden::{Source, TermTrace, Trace};
use crate::number::Format;
use crate::stimulus::crosses::{
    BinadeChange, KeptBits, OperandClass, Remainder, ResultRange, SumCase,
};
use crate::unit::{Operands, Structure, Unit};

/// The class of the bits that the final rounding discards. A tie is "broken" if the sum differs
/// from the tie by a single set bit.
#[derive(Clone, Copy, PartialEq, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum RoundingCase {
    Exact,
    BelowHalf,
    TieBrokenDown,
    TieOnEven,
    TieOnOdd,
    TieBrokenUp,
    AboveHalf,
}

impl RoundingCase {
    fn classify(case: SumCase) -> Self {
        let is_odd = matches!(case.kept_bits, KeptBits::Odd | KeptBits::AllOnes);
        match case.remainder {
            Remainder::Zero => Self::Exact,
            Remainder::JustAboveZero | Remainder::BelowHalf => Self::BelowHalf,
            Remainder::JustBelowHalf => Self::TieBrokenDown,
            Remainder::Half if is_odd => Self::TieOnOdd,
            Remainder::Half => Self::TieOnEven,
            Remainder::JustAboveHalf => Self::TieBrokenUp,
            Remainder::AboveHalf | Remainder::JustBelowOne => Self::AboveHalf,
        }
    }

    /// Returns the minimum number of bits that the sum must have below the LSB of the result.
    fn count_required_bits(self) -> i32 {
        match self {
            Self::Exact => 0,
            Self::TieOnEven | Self::TieOnOdd => 1,
            Self::TieBrokenDown | Self::TieBrokenUp => 2,
            Self::BelowHalf | Self::AboveHalf => ALL_DROPPED_BITS,
        }
    }
}

/// The index of the one value of the binade axis that follows those of [`BinadeChange`]. It stands
/// for an inexact sum whose kept bits are all ones, so that rounding up carries into the next
/// binade.
const ROUNDING_CARRIES: usize = BinadeChange::COUNT;
const BINADE_COUNT: usize = BinadeChange::COUNT + 1;
const SUM_BIN_COUNT: usize = RoundingCase::COUNT * BINADE_COUNT * ResultRange::COUNT;
const BINS_PER_CLASS: usize = RoundingCase::COUNT + BINADE_COUNT + ResultRange::COUNT;

/// The coordinates of a sum on the axes of rounding case, binade change and range.
#[derive(Clone, Copy)]
struct SumBin {
    rounding: RoundingCase,
    binade_index: usize,
    range: ResultRange,
}

impl SumBin {
    fn from_case(case: SumCase) -> Self {
        let rounding_carries =
            case.kept_bits == KeptBits::AllOnes && case.remainder != Remainder::Zero;
        Self {
            rounding: RoundingCase::classify(case),
            binade_index: if rounding_carries {
                ROUNDING_CARRIES
            } else {
                case.binade_change as usize
            },
            range: case.range,
        }
    }

    /// Iterates over every bin, in the order of [`Self::get_index`].
    fn iter_bins() -> impl Iterator<Item = Self> {
        (0..SUM_BIN_COUNT).map(|index| Self {
            rounding: RoundingCase::VARIANTS[index / ResultRange::COUNT / BINADE_COUNT],
            binade_index: index / ResultRange::COUNT % BINADE_COUNT,
            range: ResultRange::VARIANTS[index % ResultRange::COUNT],
        })
    }

    fn get_index(self) -> usize {
        (self.rounding as usize * BINADE_COUNT + self.binade_index) * ResultRange::COUNT
            + self.range as usize
    }

    /// Returns, for each of the three axes, the offset of this bin's value among the bins of one
    /// operand class.
    fn get_class_offsets(self) -> [usize; 3] {
        [
            self.rounding as usize,
            RoundingCase::COUNT + self.binade_index,
            RoundingCase::COUNT + BINADE_COUNT + self.range as usize,
        ]
    }
}

/// Returns the names of all axis values, in the order of [`SumBin::get_class_offsets`].
fn list_axis_names() -> Vec<String> {
    let roundings = RoundingCase::VARIANTS.iter().map(ToString::to_string);
    let changes = BinadeChange::VARIANTS.iter().map(ToString::to_string);
    let ranges = ResultRange::VARIANTS
        .iter()
        .map(|range| format!("result_{range}"));
    roundings
        .chain(changes)
        .chain(["rounding_carries".into()])
        .chain(ranges)
        .collect()
}

/// Returns the exclusion of each [`SumBin`].
fn find_sum_exclusions(unit: &Unit, bounds: &CrossBounds) -> Vec<Exclusion> {
    let count_bits = |range: ResultRange| {
        let mut bit_counts = [None; BINADE_COUNT];
        for &change in BinadeChange::VARIANTS {
            let bit_count = bounds.count_dropped_bits(change, range, false);
            // A subnormal result whose fraction is all ones is in the highest subnormal binade.
            let all_ones_bit_count = match range {
                ResultRange::Subnormal => bounds.count_dropped_bits(change, range, true),
                _ => bit_count,
            };
            bit_counts[change as usize] = bit_count;
            bit_counts[ROUNDING_CARRIES] = bit_counts[ROUNDING_CARRIES].max(all_ones_bit_count);
        }
        bit_counts
    };
    let bit_counts: Vec<_> = ResultRange::VARIANTS
        .iter()
        .copied()
        .map(count_bits)
        .collect();
    let find_exclusion = |bin: SumBin| {
        let rounding_carries = bin.binade_index == ROUNDING_CARRIES;
        match (
            bin.rounding,
            bit_counts[bin.range as usize][bin.binade_index],
        ) {
            (RoundingCase::Exact | RoundingCase::TieOnEven, _) if rounding_carries => {
                Some("such a sum is inexact and odd")
            }
            (RoundingCase::TieOnOdd, _) if !rounding_carries && unit.out_frac_bits <= 1 => {
                Some("every odd fraction is all ones")
            }
            (_, None) => Some("the terms' exponents allow no such sum"),
            (rounding, Some(bit_count)) if bit_count < rounding.count_required_bits() => {
                Some(TOO_FEW_DROPPED_BITS)
            }
            _ => None,
        }
    };
    SumBin::iter_bins().map(find_exclusion).collect()
}

/// Returns the exclusion of each axis value. A value is reachable if any reachable [`SumBin`] has it.
fn project_onto_axes(sum_exclusions: &[Exclusion]) -> [Exclusion; BINS_PER_CLASS] {
    let mut exclusions = [Some("no sum with such an operand has it"); BINS_PER_CLASS];
    for (sum_bin, sum_exclusion) in SumBin::iter_bins().zip(sum_exclusions) {
        if sum_exclusion.is_none() {
            for offset in sum_bin.get_class_offsets() {
                exclusions[offset] = None;
            }
        }
    }
    exclusions
}

/// An operand whose class is an axis of the operand bins. `A` and `B` are the factors of the
/// block's largest product.
#[derive(Clone, Copy, PartialEq, Display)]
#[strum(serialize_all = "snake_case")]
enum CrossedOperand {
    A,
    B,
    C,
}

impl CrossedOperand {
    fn get_format(self, unit: &Unit) -> Format {
        match self {
            Self::A => unit.in_format,
            Self::B => unit.b_format,
            Self::C => unit.acc_format,
        }
    }

    fn constrain_to_class(self, class: OperandClass) -> ClassConstraint {
        match self {
            Self::A => ClassConstraint {
                factors: [Some(class), None],
                c: None,
            },
            Self::B => ClassConstraint {
                factors: [None, Some(class)],
                c: None,
            },
            Self::C => ClassConstraint {
                factors: [None; 2],
                c: Some(class),
            },
        }
    }

    /// Returns the reason why the operand never has `class`, or `None` if it can.
    fn find_class_exclusion(self, unit: &Unit, class: OperandClass) -> Exclusion {
        let format = self.get_format(unit);
        let min_normal = 1 << format.frac_bits;
        let example_magnitude = match class {
            OperandClass::Zero => 0,
            OperandClass::LeastSubnormal => 1,
            OperandClass::Subnormal => 2,
            OperandClass::LeastNormal => min_normal,
            OperandClass::Normal => min_normal + 1,
            OperandClass::Largest => format.get_max_magnitude(),
        };
        if OperandClass::classify(format, format.pack_fields(false, example_magnitude)) != class {
            return Some("the format has no such number");
        }
        let is_subnormal = matches!(
            class,
            OperandClass::LeastSubnormal | OperandClass::Subnormal
        );
        (is_subnormal && unit.flush_inputs).then_some("subnormal inputs are flushed")
    }
}

/// The cross bins of one unit. Only the fused structure has any.
pub(super) struct CrossBins {
    /// The bins of positive sums, then those of negative sums, then those of each operand and
    /// class.
    pub bins: Vec<Bin>,
    /// The operands that are not constant.
    operands: Vec<CrossedOperand>,
}

impl CrossBins {
    /// Creates the cross bins of `unit`. `max_sum_carry` is the maximum distance from the alignment
    /// exponent up to the leading one of a sum.
    pub fn new(unit: &Unit, max_sum_carry: i32) -> Self {
        if unit.structure != Structure::Fused {
            return Self {
                bins: Vec::new(),
                operands: Vec::new(),
            };
        }
        let has_b = unit.operands != Operands::Ac;
        let has_c = unit.operands != Operands::Ab || unit.blocks() > 1;
        let mut operands = vec![CrossedOperand::A];
        operands.extend(has_b.then_some(CrossedOperand::B));
        operands.extend(has_c.then_some(CrossedOperand::C));

        let axis_names = list_axis_names();
        let find_exclusions = |constraint| {
            find_sum_exclusions(unit, &CrossBounds::new(unit, constraint, max_sum_carry))
        };
        let mut bins = Vec::new();
        let sum_exclusions = find_exclusions(ClassConstraint::default());
        for sign in ["positive", "negative"] {
            for (sum_bin, &exclusion) in SumBin::iter_bins().zip(&sum_exclusions) {
                let [rounding, binade, range] = sum_bin
                    .get_class_offsets()
                    .map(|offset| &axis_names[offset]);
                bins.push(Bin {
                    name: format!("{sign}.{rounding}.{binade}.{range}"),
                    exclusion,
                });
            }
        }
        for operand in &operands {
            for &class in OperandClass::VARIANTS {
                let class_exclusion = operand.find_class_exclusion(unit, class);
                let sum_exclusions = find_exclusions(operand.constrain_to_class(class));
                let axis_exclusions = project_onto_axes(&sum_exclusions);
                for (axis_name, axis_exclusion) in axis_names.iter().zip(axis_exclusions) {
                    bins.push(Bin {
                        name: format!("{operand}_{class}.{axis_name}"),
                        exclusion: class_exclusion.or(axis_exclusion),
                    });
                }
            }
        }
        Self { bins, operands }
    }

    /// Sets the element of `hits` for each bin that the addition `trace` of vector `index` hits.
    /// All terms of `trace` must be finite.
    pub fn record_hits(
        &self,
        unit: &Unit,
        batch: &Batch,
        index: usize,
        trace: &Trace,
        hits: &mut [bool],
    ) {
        let Some((c, products)) = trace.terms.split_last().filter(|_| !self.bins.is_empty()) else {
            return;
        };
        // Of several equally large products the first is selected, since the last lanes may be
        // padding.
        let largest_product = products
            .iter()
            .rev()
            .max_by_key(|term| term.value.get_exponent());
        let Some(&TermTrace {
            source: Source::Product(lane),
            value: product,
            ..
        }) = largest_product
        else {
            return;
        };
        let case =
            product
                .get_exponent()
                .max(c.value.get_exponent())
                .and_then(|largest_exponent| {
                    SumCase::classify(
                        trace.sum,
                        largest_exponent,
                        trace.format,
                        unit.out_frac_bits,
                    )
                });
        let Some(bin) = case.map(SumBin::from_case) else {
            return;
        };
        hits[usize::from(trace.sum.negative) * SUM_BIN_COUNT + bin.get_index()] = true;

        let layout = batch.get_layout();
        let class_hits = hits[2 * SUM_BIN_COUNT..].chunks_mut(OperandClass::COUNT * BINS_PER_CLASS);
        for (&operand, hits) in self.operands.iter().zip(class_hits) {
            let bits = match operand {
                CrossedOperand::A => batch.get_table().get(index, layout.get_a_field(lane)),
                CrossedOperand::B => batch.get_table().get(index, layout.get_b_field(lane)),
                CrossedOperand::C => encode_magnitude(trace.format, c),
            };
            let class = OperandClass::classify(operand.get_format(unit), bits);
            // If the product is zero, the class of its nonzero factor is irrelevant.
            if operand == CrossedOperand::C || product.magnitude != 0 || class == OperandClass::Zero
            {
                for offset in bin.get_class_offsets() {
                    hits[class as usize * BINS_PER_CLASS + offset] = true;
                }
            }
        }
    }
}

/// Returns the encoding of a term's magnitude. After the first block, c is an intermediate result,
/// so it cannot be read from the batch.
fn encode_magnitude(format: Format, term: &TermTrace) -> u64 {
    let binade = term
        .exponent
        .map_or(0, |exponent| exponent.abs_diff(format.get_emin()));
    format.pack_fields(
        false,
        (u64::from(binade) << format.frac_bits) + term.value.magnitude as u64,
    )
}
