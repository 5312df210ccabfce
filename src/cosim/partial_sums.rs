//! Compares an accumulator's partial sums with the golden model. A partial sum is the result of
//! any beat except the last beat of a sum.

use crate::model::{Fault, FaultKind, GoldenModes, ModelKind, add_c_operand};
use crate::vector_file::format_hex;
use dotcheck_core::batch::{Batch, PartialSum, Results};
use dotcheck_core::unit::Unit;

/// The maximum number of partial sums in one call of the golden model. It limits the memory for
/// the copies of their vectors.
const MAX_BATCH_LEN: usize = 1024;

pub(super) struct PartialSumChecker<'a> {
    modes: &'a [Unit],
    /// The model that computes the first segment of a sum. A segment is a sequence of beats that
    /// starts at the vector's first block, and a long sum, which has more beats than its vector has
    /// blocks, has several segments.
    initial_model: GoldenModes,
    /// The model that continues a long sum from `c`, even if the unit has no operand `c`.
    continuing_model: GoldenModes,
}

impl<'a> PartialSumChecker<'a> {
    pub fn new(modes: &'a [Unit]) -> Self {
        let continuing_modes: Vec<Unit> = modes.iter().map(add_c_operand).collect();
        Self {
            modes,
            initial_model: GoldenModes::new(modes, false),
            continuing_model: GoldenModes::new(&continuing_modes, false),
        }
    }

    /// Checks the RTL's partial sums, and returns the first wrong one as a fault. A later segment of
    /// a long sum starts from the RTL's previous result, which has already been checked.
    pub fn check_sums(&mut self, batch: &Batch, rtl_results: &mut Results) -> Result<(), Fault> {
        let layout = *batch.get_layout();
        let Some(beats_field) = layout.beats else {
            return Ok(());
        };
        // One copy of a vector for each partial sum, limited to its first `block_count` blocks.
        let mut prefixes = Batch::new(layout);
        let mut expected = Results::default();
        let is_same_segment_kind = |left: &PartialSum, right: &PartialSum| {
            left.initial_sum.is_some() == right.initial_sum.is_some()
        };
        let runs = rtl_results.partial_sums.chunk_by(is_same_segment_kind);
        for sums in runs.flat_map(|run| run.chunks(MAX_BATCH_LEN)) {
            prefixes.get_table_mut().resize(0);
            for (position, sum) in sums.iter().enumerate() {
                prefixes.push_from(batch, sum.index);
                prefixes
                    .get_table_mut()
                    .set(position, beats_field, sum.block_count.into());
                if let Some(initial_sum) = sum.initial_sum {
                    let width = self.modes[batch.get_mode(sum.index)].acc_format.get_width();
                    let c = initial_sum & (u64::MAX >> (64 - width));
                    prefixes.get_table_mut().set(position, layout.c, c);
                }
            }
            match sums[0].initial_sum {
                None => self.initial_model.compute_batch(&prefixes, &mut expected),
                Some(_) => self
                    .continuing_model
                    .compute_batch(&prefixes, &mut expected),
            }
            for (sum, &expected_d) in sums.iter().zip(&expected.d) {
                let unit = &self.modes[batch.get_mode(sum.index)];
                rtl_results.timing.compared_partial_sums += 1;
                if !unit.is_same_result(expected_d, sum.d) {
                    return Err(create_fault(unit, sum, expected_d));
                }
            }
        }
        Ok(())
    }
}

fn create_fault(unit: &Unit, sum: &PartialSum, expected_d: u64) -> Fault {
    let width = unit.acc_format.get_width();
    Fault {
        model: ModelKind::Rtl,
        kind: FaultKind::WrongPartialSum,
        cause: format!(
            "d is {} after beat {}, but the golden model's partial sum is {}",
            format_hex(sum.d, width),
            sum.beat,
            format_hex(expected_d, width)
        ),
        vector_index: sum.index,
        cycle: Some(sum.cycle),
    }
}
