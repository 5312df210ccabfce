//! Minimizes a failing case by removing vectors, cycles and operand bits while it still fails.

use std::ops::Range;

use dotcheck_core::batch::{AbortKind, Chunk, TransactionTiming};
use dotcheck_core::stimulus::shrink::{clear_lanes, iter_bisection_ranges, simplify_operands_once};

use super::case::{Case, CaseRow};
use crate::bench::Target;

/// The budget limits the time of the search, and is counted in trials. A trial is one run of a
/// candidate case. Simulating this many vectors or cycles takes as long as starting a trial, so it
/// counts as one more trial.
const VECTORS_PER_BUDGET_UNIT: usize = 256;
/// The factor by which the budget grows for a failure that needs repeated passes. The increase
/// covers the bisection of the repeat count.
const REPEAT_BUDGET_FACTOR: usize = 4;

/// A greedy search for a smaller case that still fails.
pub(super) struct Shrinker<'a, F> {
    target: &'a Target,
    /// Runs one trial, and returns whether the case shows the failure.
    is_failing: F,
    /// The remaining budget. A trial costs 1, and a long trial costs more.
    budget: usize,
}

impl<'a, F: FnMut(&Case) -> bool> Shrinker<'a, F> {
    pub fn new(target: &'a Target, is_failing: F, budget: usize) -> Self {
        Self {
            target,
            is_failing,
            budget,
        }
    }

    /// Returns a failing case with the fewest vectors and cycles found around the vector at
    /// `index`, or `None` if no part of `chunk` fails.
    pub fn isolate_failure(&mut self, chunk: &Chunk, index: usize) -> Option<Case> {
        let mut case = self.find_initial_case(chunk, index)?;
        self.try_edit(&mut case, |case| {
            case.rows.iter_mut().for_each(clear_timing)
        });
        let repeat_count = case.repeat_count;
        self.minimize_count(&mut case, repeat_count, |case, count| {
            case.repeat_count = count
        });
        // Simpler timing can make more rows removable, so there are two rounds.
        for _ in 0..2 {
            for rows in iter_bisection_ranges(case.rows.len()) {
                if rows.end <= case.rows.len() {
                    self.try_edit(&mut case, |case| remove_rows(case, rows));
                }
            }
            self.simplify_timing(&mut case);
        }
        self.try_edit(&mut case, |case| case.power_up_seed = 0);
        Some(case)
    }

    /// Sets as many lanes as possible to zero, and simplifies the remaining operands.
    pub fn simplify_operands(&mut self, case: &mut Case) {
        let modes = &self.target.modes;
        for rows in iter_bisection_ranges(case.rows.len()) {
            self.try_edit(case, |case| {
                for row in &mut case.rows[rows] {
                    clear_lanes(&modes[row.vector.mode], &mut row.vector, 0..modes[0].lanes);
                }
            });
        }
        loop {
            let previous_case = case.clone();
            for row in 0..case.rows.len() {
                let mut vector = case.rows[row].vector.clone();
                simplify_operands_once(&modes[vector.mode], &mut vector, |candidate| {
                    self.try_edit(case, |case| case.rows[row].vector = candidate.clone())
                });
            }
            if *case == previous_case {
                break;
            }
        }
    }

    /// Returns the first failing case among growing ranges of vectors around `index`.
    ///
    /// These trials do not count against the budget. The entire chunk may cost more than the
    /// budget, and a failure without a case could not be replayed.
    fn find_initial_case(&mut self, chunk: &Chunk, index: usize) -> Option<Case> {
        let chunk_len = chunk.batch.len();
        let tile_len = self.target.top.get_element_count();
        // A vector's index determines its element of a tile, so a range contains only entire tiles.
        // For the other topologies, `tile_len` is 1.
        let extract_case = |radius_in_tiles: usize| {
            let tile_index = index / tile_len;
            let start = tile_index.saturating_sub(radius_in_tiles) * tile_len;
            let end = chunk_len.min((tile_index + 1 + radius_in_tiles) * tile_len);
            Case::from_chunk_range(chunk, start..end)
        };
        // Each number is a radius: the tiles that are included on each side of the failing one.
        let mut single_pass_cases = [0, 8, 128, 2048, chunk_len].into_iter().map(extract_case);
        let single_pass_case = single_pass_cases.find(|case| (self.is_failing)(case));
        if single_pass_case.is_some() || chunk.schedule.repeat_count == 0 {
            return single_pass_case;
        }
        // Repeat each range until it sends as many vectors as the chunk does.
        self.budget *= REPEAT_BUDGET_FACTOR;
        let vector_count = chunk_len * (1 + chunk.schedule.repeat_count as usize);
        [0, 128, chunk_len]
            .into_iter()
            .map(extract_case)
            .find_map(|mut case| {
                case.extend_repeats_to(vector_count);
                (self.is_failing)(&case).then_some(case)
            })
    }

    /// Applies `edit` to `case` if that changes it and it still fails. Returns whether the edit was
    /// applied.
    fn try_edit(&mut self, case: &mut Case, edit: impl FnOnce(&mut Case)) -> bool {
        if self.budget == 0 {
            return false;
        }
        let mut candidate = case.clone();
        edit(&mut candidate);
        if candidate == *case || candidate.rows.is_empty() {
            return false;
        }
        self.budget = self.budget.saturating_sub(estimate_cost(&candidate));
        let is_accepted = (self.is_failing)(&candidate);
        if is_accepted {
            *case = candidate;
        }
        is_accepted
    }

    /// Bisects for the smallest count, up to `initial_count`, with which `case` still fails.
    fn minimize_count(
        &mut self,
        case: &mut Case,
        initial_count: u32,
        set_count: impl Fn(&mut Case, u32),
    ) {
        let mut min_count = 0;
        let mut failing_count = initial_count;
        // Most counts do not affect the failure, so 0 is tried first.
        let mut candidate = 0;
        while min_count < failing_count {
            if self.try_edit(case, |case| set_count(case, candidate)) {
                failing_count = candidate;
            } else {
                min_count = candidate + 1;
            }
            candidate = min_count.midpoint(failing_count);
        }
    }

    fn simplify_timing(&mut self, case: &mut Case) {
        for rows in iter_bisection_ranges(case.rows.len()) {
            self.try_edit(case, |case| {
                case.rows[rows].iter_mut().for_each(clear_timing)
            });
        }
        for row in 0..case.rows.len() {
            if case.rows[row].timing != TransactionTiming::default() {
                self.simplify_row_timing(case, row);
            }
        }
    }

    fn simplify_row_timing(&mut self, case: &mut Case, row: usize) {
        let edits: [fn(&mut TransactionTiming); 4] = [
            |timing| timing.abort = AbortKind::None,
            |timing| timing.read_every_beat = false,
            |timing| timing.offer_in_reset = false,
            |timing| timing.wait_for_valid = false,
        ];
        for edit in edits {
            self.try_edit(case, |case| edit(&mut case.rows[row].timing));
        }
        let mut count_selectors: Vec<fn(&mut TransactionTiming) -> &mut u16> = vec![
            |timing| &mut timing.abort_delay,
            |timing| &mut timing.stall,
            |timing| &mut timing.stall_start,
            |timing| &mut timing.gap,
        ];
        // A recorded result is valid only for the recorded number of beats.
        if case.rows[row].recorded.is_none() {
            count_selectors.push(|timing| &mut timing.prefix_beats);
            count_selectors.push(|timing| &mut timing.total_beats);
        }
        for select_count in count_selectors {
            let initial_count = *select_count(&mut case.rows[row].timing);
            self.minimize_count(case, initial_count.into(), |case, count| {
                let timing = &mut case.rows[row].timing;
                *select_count(timing) = count as u16;
                timing.stall_start = timing.stall_start.min(timing.gap);
            });
        }
    }
}

/// Returns the part of the budget that one trial of `case` uses.
fn estimate_cost(case: &Case) -> usize {
    let mut cycle_count = case.get_vector_count();
    for CaseRow { timing, .. } in &case.rows {
        for extra_cycles in [
            timing.abort_delay,
            timing.gap,
            timing.stall,
            timing.total_beats,
        ] {
            cycle_count += usize::from(extra_cycles);
        }
    }
    1 + cycle_count / VECTORS_PER_BUDGET_UNIT
}

/// Makes `row` follow the previous row back to back. Its beat counts determine the result, so they
/// are unchanged.
fn clear_timing(row: &mut CaseRow) {
    let TransactionTiming {
        total_beats,
        prefix_beats,
        ..
    } = row.timing;
    row.timing = TransactionTiming {
        total_beats,
        prefix_beats,
        ..TransactionTiming::default()
    };
}

/// Removes `rows`. A repeated case gets more passes, so that it still sends as many vectors.
fn remove_rows(case: &mut Case, rows: Range<usize>) {
    let vector_count = case.get_vector_count();
    case.rows.drain(rows);
    if case.repeat_count > 0 {
        case.extend_repeats_to(vector_count);
    }
}
