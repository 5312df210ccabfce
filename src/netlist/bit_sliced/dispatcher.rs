//! Assigns transfers to the instances that are free, and schedules the timing of each instance. A
//! transaction is one transfer together with its timing: a reset or a flush (an abort), a gap (idle
//! input cycles) and a stall (cycles with `out_ready` low). A bank is `GROUP_SIZE` consecutive
//! instances.

use dotcheck_core::batch::{AbortKind, GROUP_SIZE, TransactionTiming};

use super::input_buffer::InputBuffer;
use super::transfer_lists::{TransferLists, fill_sequence};
use crate::netlist::wide_mask::{BANK_COUNT, INSTANCE_COUNT, WideMask, iter_set_bits};
use crate::protocol::{InstanceMask, Protocol, Transfers};

/// The timing events of one cycle. Each field is a set of instances. An instance that is in none of
/// the sets offers its transfer and has `out_ready` high.
#[derive(Clone, Copy, Default)]
pub(super) struct CycleSchedule {
    /// These instances do not offer their transfer, because of a gap, a reset or a flush.
    pub paused: WideMask,
    pub stalled: WideMask,
    pub reset: WideMask,
    pub flush: WideMask,
    /// These instances have `in_valid` high during their reset or flush.
    pub valid_in_abort: WideMask,
    /// In these instances, `out_ready` falls and stays low until `out_valid` is high.
    pub starts_waiting: WideMask,
}

pub(super) struct Dispatcher<'a> {
    transfers: &'a Transfers<'a>,
    protocol: &'a Protocol,
    max_pause: u16,
    pub lists: &'a mut TransferLists,
    /// The number of transfers that have been assigned to an instance.
    assigned_count: usize,
    /// The transfer that each instance is offering, or is about to offer.
    current_transfers: [u32; INSTANCE_COUNT],
    /// For each instance, the first transfer whose reset or flush has not been applied yet.
    first_unaborted: [u32; INSTANCE_COUNT],
    /// The instances whose current transfer has not been accepted.
    pub busy: WideMask,
    /// The instances whose current transfer produces a result.
    pub produces_result: WideMask,
    /// The instances that have more transfers in their list after the current one.
    has_backlog: WideMask,
    /// A ring buffer with the schedule of each coming cycle. Its length is a power of two.
    schedules: Vec<CycleSchedule>,
}

/// Returns the timing that an instance applies in place of `timing`.
///
/// A gap or a stall of more than `max_pause` cycles becomes `1 + cycles % max_pause` cycles long,
/// so that all shorter lengths stay about equally likely. `abort_delay` becomes 0, so a reset or a
/// flush is never delayed.
#[inline(always)]
pub(crate) fn shorten_pauses(timing: TransactionTiming, max_pause: u16) -> TransactionTiming {
    let wrap_length = |cycles: u16| {
        if cycles > max_pause {
            1 + cycles % max_pause
        } else {
            cycles
        }
    };
    let gap = wrap_length(timing.gap);
    TransactionTiming {
        gap,
        stall_start: timing.stall_start.min(gap),
        stall: wrap_length(timing.stall),
        abort_delay: 0,
        ..timing
    }
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        transfers: &'a Transfers,
        protocol: &'a Protocol,
        max_pause: u16,
        lists: &'a mut TransferLists,
    ) -> Self {
        lists.reset_lists(transfers.len());
        // A transaction schedules at most a reset or a flush, a gap and a stall, in that order.
        let max_scheduled_cycles = protocol.reset_cycles as usize + 2 * usize::from(max_pause) + 2;
        Self {
            transfers,
            protocol,
            max_pause,
            lists,
            assigned_count: 0,
            current_transfers: [0; INSTANCE_COUNT],
            first_unaborted: [0; INSTANCE_COUNT],
            busy: WideMask::EMPTY,
            produces_result: WideMask::ALL,
            has_backlog: WideMask::EMPTY,
            schedules: vec![CycleSchedule::default(); max_scheduled_cycles.next_power_of_two()],
        }
    }

    #[inline(always)]
    pub fn is_finished(&self) -> bool {
        self.assigned_count == self.transfers.len() && self.lists.are_all_completed()
    }

    #[inline(always)]
    fn get_schedule_mut(&mut self, cycle: u32) -> &mut CycleSchedule {
        let index_mask = self.schedules.len() - 1;
        &mut self.schedules[cycle as usize & index_mask]
    }

    /// Starts a transaction in each free instance, and returns the schedule of `cycle`.
    #[inline(always)]
    pub fn begin_cycle(&mut self, cycle: u32, buffer: &mut InputBuffer) -> CycleSchedule {
        for bank in 0..BANK_COUNT {
            let free = !self.busy.0[bank];
            let mut starting = free & self.has_backlog.0[bank];
            for bit in iter_set_bits(starting) {
                let instance = GROUP_SIZE * bank + bit;
                let next_transfer = self.lists.get_successor(self.current_transfers[instance]);
                self.select_transfer(instance, next_transfer, buffer);
            }
            starting |= self.assign_transfers(bank, free & !starting, buffer);
            self.busy.0[bank] |= starting;
            for bit in iter_set_bits(self.find_timed_instances(bank, starting)) {
                self.schedule_transaction(GROUP_SIZE * bank + bit, cycle, buffer);
            }
        }
        let mut schedule = std::mem::take(self.get_schedule_mut(cycle));
        if !self.protocol.can_stall_in_flush() {
            // The stall of an earlier transaction may overlap the flush.
            schedule.stalled = schedule.stalled & !schedule.flush;
        }
        schedule
    }

    /// Returns the instances in `bank_mask` whose current transfer has a pause, a reset or a flush.
    /// The loop body is branchless, because a branch on the timing would often be mispredicted.
    #[inline(always)]
    fn find_timed_instances(&self, bank: usize, bank_mask: u64) -> u64 {
        let mut timed = 0;
        for bit in iter_set_bits(if self.transfers.has_timing() {
            bank_mask
        } else {
            0
        }) {
            let transfer = self.current_transfers[GROUP_SIZE * bank + bit];
            let timing = self.transfers.get_timing(transfer as usize);
            let events =
                timing.gap | timing.stall | timing.abort as u16 | u16::from(timing.wait_for_valid);
            timed |= u64::from(events != 0) << bit;
        }
        timed
    }

    /// Makes `transfer`, which is in the list of `instance`, its current transfer.
    #[inline(always)]
    fn select_transfer(&mut self, instance: usize, transfer: u32, buffer: &mut InputBuffer) {
        self.current_transfers[instance] = transfer;
        let transfer = transfer as usize;
        buffer.load_frame(instance, self.transfers.frames, transfer);
        let is_last = self.lists.get_last_transfer(instance) == Some(transfer);
        self.has_backlog.set_instance(instance, !is_last);
        self.produces_result
            .set_instance(instance, self.transfers.produces_result(transfer));
    }

    /// Assigns new transfers to the `free` instances of `bank`. Returns the mask of the instances
    /// that received a transfer.
    #[inline(always)]
    fn assign_transfers(&mut self, bank: usize, free: u64, buffer: &mut InputBuffer) -> u64 {
        let first_transfer = self.assigned_count;
        let first_instance = GROUP_SIZE * bank;
        let free_count = free.count_ones() as usize;
        if !self.transfers.are_independent || first_transfer + free_count > self.transfers.len() {
            return self.assign_whole_vectors(bank, free, buffer);
        }
        buffer.load_frames(bank, free, self.transfers.frames, first_transfer);
        self.assigned_count += free_count;
        if free == u64::MAX && self.lists.append_to_bank(bank, first_transfer) {
            fill_sequence(
                &mut self.current_transfers[first_instance..],
                first_transfer,
            );
        } else {
            for (bit, transfer) in iter_set_bits(free).zip(first_transfer..) {
                self.lists.append_transfer(first_instance + bit, transfer);
                self.current_transfers[first_instance + bit] = transfer as u32;
            }
        }
        free
    }

    /// The general case of [`Dispatcher::assign_transfers`], in which an instance gets all beats of
    /// a sum, and there may be fewer unassigned transfers than `free` instances.
    #[inline(always)]
    fn assign_whole_vectors(&mut self, bank: usize, free: u64, buffer: &mut InputBuffer) -> u64 {
        let mut assigned = 0;
        for bit in iter_set_bits(free) {
            let first_transfer = self.assigned_count;
            if first_transfer == self.transfers.len() {
                break;
            }
            let instance = GROUP_SIZE * bank + bit;
            self.assigned_count = self.transfers.find_vector_end(first_transfer);
            for transfer in first_transfer..self.assigned_count {
                self.lists.append_transfer(instance, transfer);
            }
            self.select_transfer(instance, first_transfer as u32, buffer);
            assigned |= 1 << bit;
        }
        assigned
    }

    /// Schedules the timing of the current transfer of `instance`, from `cycle` on.
    #[inline(always)]
    fn schedule_transaction(&mut self, instance: usize, cycle: u32, buffer: &mut InputBuffer) {
        let cycle = cycle + self.schedule_abort(instance, cycle, buffer);
        let requested = self
            .transfers
            .get_timing(self.current_transfers[instance] as usize);
        let timing = self
            .protocol
            .restrict_pauses(shorten_pauses(requested, self.max_pause));
        if timing.wait_for_valid {
            self.get_schedule_mut(cycle)
                .starts_waiting
                .set_instance(instance, true);
        }
        for offset in 0..u32::from(timing.gap) {
            self.get_schedule_mut(cycle + offset)
                .paused
                .set_instance(instance, true);
        }
        let stall_start = cycle + u32::from(timing.stall_start);
        for offset in 0..u32::from(timing.stall) {
            self.get_schedule_mut(stall_start + offset)
                .stalled
                .set_instance(instance, true);
        }
    }

    /// Schedules the reset or flush of the current transfer, unless it was already applied, and
    /// moves `instance` back to its first unfinished vector. Returns the length of the reset or
    /// flush in cycles, or 0 if none was scheduled.
    #[inline(always)]
    fn schedule_abort(&mut self, instance: usize, cycle: u32, buffer: &mut InputBuffer) -> u32 {
        let transfer = self.current_transfers[instance];
        let timing = self.transfers.get_timing(transfer as usize);
        let Some(signals) = self.protocol.get_abort_signals(timing) else {
            return 0;
        };
        if transfer < self.first_unaborted[instance] {
            return 0;
        }
        self.first_unaborted[instance] = transfer + 1;
        for offset in 0..signals.cycle_count {
            let schedule = self.get_schedule_mut(cycle + offset);
            let is_reset = timing.abort == AbortKind::Reset;
            let port = if is_reset {
                &mut schedule.reset
            } else {
                &mut schedule.flush
            };
            port.set_instance(instance, true);
            schedule.paused.set_instance(instance, true);
            schedule
                .valid_in_abort
                .set_instance(instance, signals.in_valid);
            if signals.can_stall && timing.stall > 0 {
                schedule.stalled.set_instance(instance, true);
            }
        }
        let first_incomplete = self.lists.get_first_incomplete(instance) as usize;
        let restart_transfer = self.transfers.get_vector_start(first_incomplete) as u32;
        self.lists.restart_from(instance, restart_transfer);
        self.select_transfer(instance, restart_transfer, buffer);
        signals.cycle_count
    }
}
