//! Infers the order of the device's additions from cancellation tests.
//!
//! Each test sends a large term, its negative and a small term. The small term is preserved if the
//! two large terms cancel before it is added to either of them. Testing many triples of slots
//! therefore shows which slots are added first. A slot is a lane or `c`.

use std::collections::HashMap;

use itertools::Itertools;

use super::exponent_range::{CancellationTest, ExponentRange};
use crate::oracle::{Oracle, ProbeError};
use crate::terms::count_slots;

/// The order is inferred for at most this many lanes, because the cost grows with their square.
pub const MAX_ORDERED_LANES: usize = 64;
/// The maximum number of batches of tests. Each resolves one more level of nested subtrees.
const MAX_ITERATION_COUNT: usize = 14;

/// How an addition of two terms is written in a value of the key `order`.
#[derive(Clone, Copy, PartialEq)]
pub enum PairKind {
    /// `(x+y)` is an exact sum that is rounded.
    Rounded,
    /// `[x+y]` aligns its terms in the unit's window.
    Fused,
}

/// The measured order of additions.
pub struct Grouping {
    /// The sets of slots that some addition sums. Any two sets are nested or disjoint.
    groups: Vec<Vec<usize>>,
    c_slot: usize,
    /// The number of lanes that were tested.
    pub lane_count: usize,
}

/// A group of slots whose inner order is still unknown.
struct UnresolvedGroup {
    /// The slot to which the others are compared.
    pivot: usize,
    other_slots: Vec<usize>,
}

impl UnresolvedGroup {
    /// Returns three tests for each pair of other slots, with the small term in each position.
    fn iter_tests(&self) -> impl Iterator<Item = CancellationTest> {
        let slots = self.other_slots.iter().copied();
        let pairs = slots
            .clone()
            .cartesian_product(slots)
            .filter(|(low, high)| low < high);
        pairs.flat_map(|(low, high)| {
            [
                CancellationTest::new(self.pivot, low, high),
                CancellationTest::new(self.pivot, high, low),
                CancellationTest::new(low, high, self.pivot),
            ]
        })
    }
}

/// Runs `tests` on the device, and returns for each whether its small term was preserved.
fn run_tests(
    oracle: &mut Oracle,
    range: ExponentRange,
    tests: &[CancellationTest],
) -> Result<Vec<bool>, ProbeError> {
    let unit = oracle.default_unit.clone();
    let vectors: Vec<_> = tests
        .iter()
        .map(|test| test.to_vector(&unit, range))
        .collect();
    let results = oracle.query_device(&vectors)?;
    Ok(results
        .into_iter()
        .map(|d| range.is_small_term(&unit, d))
        .collect())
}

/// Measures the order of additions among `c` and the first `lane_count` lanes, and leaves at least
/// `reserved_budget` vectors of the query budget of `oracle` unused.
///
/// Each iteration takes a pivot in every unresolved group. It sorts the other slots by how early
/// they are added to the pivot, and finds which of them are added to each other before that.
pub fn measure_grouping(
    oracle: &mut Oracle,
    range: ExponentRange,
    lane_count: usize,
    reserved_budget: usize,
) -> Result<Grouping, ProbeError> {
    let lane_count = lane_count.min(MAX_ORDERED_LANES);
    let c_slot = oracle.default_unit.lanes;
    let slot_count = count_slots(&oracle.default_unit);
    let mut grouping = Grouping {
        groups: Vec::new(),
        c_slot,
        lane_count,
    };
    let other_slots = (1..lane_count).chain(c_slot..slot_count).collect();
    let mut unresolved = vec![UnresolvedGroup {
        pivot: 0,
        other_slots,
    }];
    for _ in 0..MAX_ITERATION_COUNT {
        let tests: Vec<_> = unresolved
            .iter()
            .flat_map(UnresolvedGroup::iter_tests)
            .collect();
        if tests.is_empty() || tests.len() + reserved_budget > oracle.get_remaining_budget() {
            break;
        }
        let results = run_tests(oracle, range, &tests)?;
        let is_preserved: HashMap<_, _> = tests.into_iter().zip(results).collect();
        unresolved = unresolved
            .iter()
            .flat_map(|group| grouping.resolve_group(group, &is_preserved))
            .collect();
    }
    let has_c = slot_count > c_slot;
    let has_no_subgroups = grouping.groups.iter().all(|group| group.len() > lane_count);
    let has_budget = lane_count * lane_count + reserved_budget < oracle.get_remaining_budget();
    if has_no_subgroups && has_c && range.min_c < range.min && has_budget {
        grouping.measure_with_small_c(
            oracle,
            ExponentRange {
                min: range.min_c,
                ..range
            },
        )?;
    }
    Ok(grouping)
}

impl Grouping {
    /// Uses `c` as the small term, for formats whose range is so narrow that no product is lost by
    /// rounding when it is added to another product.
    ///
    /// Sums of such products are exact, so the tests show only which products are added to each
    /// other before they are added to `c`. The order in which those groups are added to `c` cannot
    /// be measured, and is assumed to be that of their first lanes.
    fn measure_with_small_c(
        &mut self,
        oracle: &mut Oracle,
        range: ExponentRange,
    ) -> Result<(), ProbeError> {
        let mut tests = Vec::new();
        for high in 0..self.lane_count {
            tests.extend((0..high).map(|low| CancellationTest::new(high, low, self.c_slot)));
        }
        let is_preserved = run_tests(oracle, range, &tests)?;
        // Each lane is labelled with the first lane of its group.
        let mut labels: Vec<usize> = (0..self.lane_count).collect();
        for (test, _) in tests
            .iter()
            .zip(is_preserved)
            .filter(|&(_, is_preserved)| is_preserved)
        {
            labels[test.positive_slot] = labels[test.positive_slot].min(test.negative_slot);
        }
        let mut accumulated_slots = vec![self.c_slot];
        for first_lane in (0..self.lane_count).filter(|&lane| labels[lane] == lane) {
            let lanes: Vec<usize> = labels
                .iter()
                .positions(|&label| label == first_lane)
                .collect();
            accumulated_slots.extend(&lanes);
            self.groups.push(lanes);
            self.groups.push(accumulated_slots.clone());
        }
        Ok(())
    }

    /// Records the additions on the path from the pivot of `group` to its root, and returns the
    /// sibling subtrees along that path, whose inner order is still unknown.
    fn resolve_group(
        &mut self,
        group: &UnresolvedGroup,
        is_preserved: &HashMap<CancellationTest, bool>,
    ) -> Vec<UnresolvedGroup> {
        let UnresolvedGroup {
            pivot,
            ref other_slots,
        } = *group;
        let get_result = |positive_slot, negative_slot, small_slot| {
            is_preserved[&CancellationTest {
                positive_slot,
                negative_slot,
                small_slot,
            }]
        };
        // An exact addition of three terms preserves each of them, so `first` counts as earlier
        // only if the test with `first` and `second` exchanged loses its small term.
        let is_added_earlier = |first: usize, second: usize| {
            first != second && get_result(pivot, first, second) && !get_result(pivot, second, first)
        };
        let is_in_same_subtree = |first: usize, second: usize| {
            get_result(first.min(second), first.max(second), pivot)
                && !get_result(pivot, first, second)
        };
        let count_earlier_slots = |slot: usize| {
            other_slots
                .iter()
                .filter(|&&other| is_added_earlier(other, slot))
                .count()
        };
        // Each pair is (number of slots that are added to the pivot earlier, slot).
        let ranked_slots: Vec<(usize, usize)> = other_slots
            .iter()
            .map(|&slot| (count_earlier_slots(slot), slot))
            .sorted()
            .collect();

        let mut accumulated_slots = vec![pivot];
        let mut unresolved = Vec::new();
        for level in ranked_slots.chunk_by(|(rank, _), (next_rank, _)| rank == next_rank) {
            let mut subtrees: Vec<Vec<usize>> = Vec::new();
            for &(_, slot) in level {
                accumulated_slots.push(slot);
                match subtrees
                    .iter_mut()
                    .find(|subtree| is_in_same_subtree(subtree[0], slot))
                {
                    Some(subtree) => subtree.push(slot),
                    None => subtrees.push(vec![slot]),
                }
            }
            self.groups.push(accumulated_slots.clone());
            for mut slots in subtrees.into_iter().filter(|subtree| subtree.len() > 1) {
                self.groups.push(slots.clone());
                let pivot = slots.remove(slots.len() / 2);
                unresolved.push(UnresolvedGroup {
                    pivot,
                    other_slots: slots,
                });
            }
        }
        unresolved
    }

    /// Formats the order of a block of `block` products as a value of the key `order`.
    ///
    /// If the unit has no `c`, the order is taken from the second block, whose `c` is the result of
    /// the first. If there is no second block either, `c` is added last.
    pub fn format_order(&self, block: usize, pair_kind: PairKind, has_c: bool) -> String {
        if has_c {
            let slots: Vec<usize> = (0..block).chain([self.c_slot]).collect();
            self.format_subtree(&slots, 0, pair_kind)
        } else if 2 * block <= self.lane_count {
            let slots: Vec<usize> = (block..2 * block).chain([0]).collect();
            self.format_subtree(&slots, block, pair_kind)
        } else {
            let slots: Vec<usize> = (0..block).collect();
            format!("{}+c", self.format_subtree(&slots, 0, pair_kind))
        }
    }

    /// Formats the sum of `slots` in the block that starts at lane `block_start`. A slot before
    /// that lane represents `c`.
    fn format_subtree(&self, slots: &[usize], block_start: usize, pair_kind: PairKind) -> String {
        if let &[slot] = slots {
            let is_c = slot == self.c_slot || slot < block_start;
            return if is_c {
                "c".into()
            } else {
                (slot - block_start).to_string()
            };
        }
        let mut remaining_slots = slots.to_vec();
        let mut terms = Vec::new();
        while let Some(&slot) = remaining_slots.first() {
            let subgroup = self.find_largest_subgroup(slots, slot);
            remaining_slots.retain(|slot| !subgroup.contains(slot));
            terms.push(self.format_subtree(&subgroup, block_start, pair_kind));
        }
        let sum = terms.join("+");
        if terms.len() == 2 && pair_kind == PairKind::Rounded {
            format!("({sum})")
        } else {
            format!("[{sum}]")
        }
    }

    /// Returns the largest proper subset of `slots` that contains `member` and that one addition
    /// sums.
    fn find_largest_subgroup(&self, slots: &[usize], member: usize) -> Vec<usize> {
        let intersect_group = |group: &Vec<usize>| -> Vec<usize> {
            slots
                .iter()
                .copied()
                .filter(|slot| group.contains(slot))
                .collect()
        };
        self.groups
            .iter()
            .filter(|group| group.contains(&member))
            .map(intersect_group)
            .filter(|subgroup| subgroup.len() < slots.len())
            .max_by_key(Vec::len)
            .unwrap_or(vec![member])
    }
}
