//! Finds simple vectors on which two units give different results.

use dotcheck_core::batch::{Layout, Vector};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::stimulus::shrink::simplify_vector;
use dotcheck_core::unit::{Nan, Operands, Unit};

use crate::generate::distinguishing::DistinguishingSearch;
use crate::observations::UnitEvaluator;
use crate::terms::measure_complexity;

/// The largest number of distinguishing vectors that can be requested.
const MAX_VECTOR_COUNT: usize = 1000;
/// Many differences simplify to the same vector, so up to this many searches are run.
const MAX_SEARCH_COUNT: u64 = 8;

/// A vector on which two units differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The operands.
    pub vector: Vector,
    /// The result of the first unit.
    pub first_d: u64,
    /// The result of the second unit.
    pub second_d: u64,
}

/// The vectors on which two units were found to differ.
#[derive(Clone, Debug)]
pub struct DistinguishingVectors {
    /// The first unit, with the lanes and operands of the vectors.
    pub unit: Unit,
    /// The differences, the simplest first.
    pub vectors: Vec<Difference>,
}

/// Simplifies a vector on which the two units differ, for as long as they still differ.
pub(crate) fn simplify_difference(first: &Unit, second: &Unit, vector: Vector) -> Difference {
    let mut first_evaluator = UnitEvaluator::new(first);
    let mut second_evaluator = UnitEvaluator::new(second);
    let vector = simplify_vector(first, vector, |vector| {
        let first_d = first_evaluator.evaluate_vector(vector);
        !second.is_same_result(first_d, second_evaluator.evaluate_vector(vector))
    });
    Difference {
        first_d: first_evaluator.evaluate_vector(&vector),
        second_d: second_evaluator.evaluate_vector(&vector),
        vector,
    }
}

/// Adapts two units so that they read the same vectors. Both get the larger number of lanes, and
/// only the operands that both have.
fn adapt_to_common_interface(units: [&Unit; 2]) -> Result<[Unit; 2]> {
    let [first_formats, second_formats] =
        units.map(|unit| format!("{}, {}, {}", unit.in_format, unit.b_format, unit.acc_format));
    if first_formats != second_formats {
        bail!(
            "the units read different formats for a, b and c: {first_formats} and {second_formats}"
        );
    }
    let operands = match units.map(|unit| unit.operands) {
        [Operands::Abc, operands] | [operands, Operands::Abc] => operands,
        [first, second] if first == second => first,
        [first, second] => bail!(
            "operands={first} and operands={second} are incompatible: one unit has no b, and the \
             other has no c"
        ),
    };
    let lane_count = units[0].lanes.max(units[1].lanes);
    let accepts_any_nan = units.iter().any(|unit| unit.nan == Nan::Any);
    let [first, second] = units.map(|unit| {
        let mut adapted = unit.with_lanes(lane_count).with_operands(operands);
        if accepts_any_nan {
            adapted.nan = Nan::Any;
        }
        adapted
    });
    if Layout::from_unit(&first) != Layout::from_unit(&second)
        || first.scale_format != second.scale_format
    {
        bail!(
            "the units read different random words or block scales, so no vector is an input of both"
        );
    }
    Ok([first, second])
}

/// Finds up to `max_vector_count` simple vectors on which two units differ. The unit with fewer
/// lanes is extended to the lanes of the other, by chaining more blocks.
///
/// The result is empty if `attempt_count` vectors show no difference. That does not prove that the
/// units are equivalent.
pub fn distinguish_units(
    units: [&Unit; 2],
    max_vector_count: usize,
    attempt_count: usize,
    seed: u64,
) -> Result<DistinguishingVectors> {
    if max_vector_count > MAX_VECTOR_COUNT {
        bail!(
            "--vectors {max_vector_count}: at most {MAX_VECTOR_COUNT} distinguishing vectors can \
             be requested"
        );
    }
    let [first, second] = adapt_to_common_interface(units)?;
    let mut differences = Vec::new();
    for search_index in 0..MAX_SEARCH_COUNT {
        let search_seed = seed
            .wrapping_mul(MAX_SEARCH_COUNT)
            .wrapping_add(search_index);
        let mut search = DistinguishingSearch::new(&first, search_seed);
        let vectors = search.find_differences(&second, attempt_count);
        if vectors.is_empty() {
            break;
        }
        // Simplification produces duplicates, so four times `max_vector_count` are simplified.
        for vector in vectors.into_iter().take(4 * max_vector_count) {
            let difference = simplify_difference(&first, &second, vector);
            if !differences.contains(&difference) {
                differences.push(difference);
            }
        }
        if differences.len() >= max_vector_count {
            break;
        }
    }
    differences.sort_by_key(|difference| measure_complexity(&difference.vector));
    differences.truncate(max_vector_count);
    Ok(DistinguishingVectors {
        unit: first,
        vectors: differences,
    })
}
