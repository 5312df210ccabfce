//! The sequence of transfers that a driver sends for one batch.

use std::ops::Range;

use dotcheck_core::batch::{Table, TransactionTiming};

/// The relation of one transfer to the vectors and results of its batch.
#[derive(Clone)]
pub(super) struct TransferInfo {
    /// The vectors of a tile, or the one vector that an accumulator's beat belongs to.
    pub vectors: Range<usize>,
    /// The first transfer of those vectors.
    pub first_transfer: usize,
    /// The number of results that earlier transfers produce.
    pub earlier_result_count: usize,
    pub produces_result: bool,
    /// Whether it is the last transfer of its vectors, so that its result is not a partial sum.
    pub is_last: bool,
}

pub(crate) struct Transfers<'a> {
    /// The value of `in_data` for each transfer.
    pub frames: &'a Table,
    /// The timing of each transfer. Transfers beyond this list are sent back to back.
    pub(super) timings: &'a [TransactionTiming],
    /// One entry for each transfer. It is empty if each transfer is one vector.
    pub(super) transfer_infos: &'a [TransferInfo],
    /// Whether each transfer produces one result that depends on no other transfer.
    pub are_independent: bool,
    /// The number of passes over the batch after the first.
    pub repeat_count: u32,
    /// The largest number of beats in one sum. It is 0 unless the design is an accumulator.
    pub longest_sum: u32,
}

/// The position from which a driver resends the transfers after a reset or a flush.
pub(super) struct RestartPoint {
    pub transfer: usize,
    /// The number of results that the transfers before it produce.
    pub result_count: usize,
}

impl Transfers<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    #[inline(always)]
    pub fn has_timing(&self) -> bool {
        !self.timings.is_empty()
    }

    #[inline(always)]
    pub fn get_timing(&self, transfer: usize) -> TransactionTiming {
        self.timings.get(transfer).copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn produces_result(&self, transfer: usize) -> bool {
        self.transfer_infos
            .get(transfer)
            .is_none_or(|info| info.produces_result)
    }

    #[inline(always)]
    pub fn get_vectors(&self, transfer: usize) -> Range<usize> {
        self.transfer_infos
            .get(transfer)
            .map_or(transfer..transfer + 1, |info| info.vectors.clone())
    }

    #[inline(always)]
    pub fn get_last_vector_index(&self, transfer: usize) -> usize {
        self.get_vectors(transfer).end - 1
    }

    /// Returns the first transfer of the vector that `transfer` belongs to.
    #[inline(always)]
    pub fn get_vector_start(&self, transfer: usize) -> usize {
        self.transfer_infos
            .get(transfer)
            .map_or(transfer, |info| info.first_transfer)
    }

    /// Returns the index after the last transfer of the vector that `transfer` belongs to.
    #[inline(always)]
    pub fn find_vector_end(&self, transfer: usize) -> usize {
        let remaining_infos = self.transfer_infos.get(transfer..).unwrap_or_default();
        transfer
            + 1
            + remaining_infos
                .iter()
                .take_while(|info| !info.is_last)
                .count()
    }

    /// Returns the index of the result that `transfer` produces.
    #[inline(always)]
    pub fn get_result_index(&self, transfer: usize) -> usize {
        self.transfer_infos
            .get(transfer)
            .map_or(transfer, |info| info.earlier_result_count)
    }

    /// Returns the number of results in one pass. The last transfer always produces a result.
    pub fn count_results(&self) -> usize {
        self.transfer_infos
            .last()
            .map_or(self.len(), |info| info.earlier_result_count + 1)
    }

    /// Returns the start of the first vector that is unfinished after `received_count` results.
    pub(super) fn find_restart_point(&self, received_count: usize) -> RestartPoint {
        let first_unfinished = self
            .transfer_infos
            .partition_point(|info| info.earlier_result_count < received_count);
        let Some(info) = self.transfer_infos.get(first_unfinished) else {
            return RestartPoint {
                transfer: received_count,
                result_count: received_count,
            };
        };
        let transfer = info.first_transfer;
        RestartPoint {
            transfer,
            result_count: self.transfer_infos[transfer].earlier_result_count,
        }
    }
}
