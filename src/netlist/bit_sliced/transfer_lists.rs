//! Records which transfers were assigned to each instance, as one linked list per instance.

use dotcheck_core::batch::GROUP_SIZE;

use crate::netlist::wide_mask::INSTANCE_COUNT;

/// The successor of the last node of a list.
const END_OF_LIST: u32 = u32::MAX;

/// The transfers of each list are in ascending order.
///
/// A node is an index into `successors`. The nodes below `transfer_count` are the transfers.
/// After them, each instance has a head node, whose successor is its first transfer. After those,
/// each instance has a restart node, whose successor is the transfer that the instance resumed from
/// after its last reset or flush.
pub(super) struct TransferLists {
    successors: Vec<u32>,
    transfer_count: usize,
    /// The last node of each instance's list.
    tails: [u32; INSTANCE_COUNT],
    /// For each instance, the node before the first transfer whose result is still due.
    completed: [u32; INSTANCE_COUNT],
}

/// Returns `values[0]` if the first [`GROUP_SIZE`] values are consecutive integers.
#[inline(always)]
fn find_sequence_start(values: &[u32]) -> Option<usize> {
    let values: &[u32; GROUP_SIZE] = values.first_chunk()?;
    let mut differences = 0;
    for (offset, &value) in values.iter().enumerate() {
        differences |= value.wrapping_sub(offset as u32) ^ values[0];
    }
    (differences == 0).then_some(values[0] as usize)
}

/// Sets the first [`GROUP_SIZE`] values to the consecutive integers from `start`.
#[inline(always)]
pub(super) fn fill_sequence(values: &mut [u32], start: usize) {
    for (offset, value) in values[..GROUP_SIZE].iter_mut().enumerate() {
        *value = (start + offset) as u32;
    }
}

impl TransferLists {
    pub fn new() -> Self {
        Self {
            successors: Vec::new(),
            transfer_count: 0,
            tails: [0; INSTANCE_COUNT],
            completed: [0; INSTANCE_COUNT],
        }
    }

    /// Empties the lists for a batch of `transfer_count` transfers.
    pub fn reset_lists(&mut self, transfer_count: usize) {
        self.transfer_count = transfer_count;
        self.successors.clear();
        self.successors
            .resize(transfer_count + 2 * INSTANCE_COUNT, END_OF_LIST);
        self.tails = std::array::from_fn(|instance| (transfer_count + instance) as u32);
        self.completed = self.tails;
    }

    #[inline(always)]
    pub fn get_successor(&self, node: u32) -> u32 {
        self.successors[node as usize]
    }

    /// Returns the last transfer that was assigned to `instance`, if any was.
    #[inline(always)]
    pub fn get_last_transfer(&self, instance: usize) -> Option<usize> {
        Some(self.tails[instance] as usize).filter(|&node| node < self.transfer_count)
    }

    /// Returns the first transfer of `instance` after the last one whose result was delivered.
    #[inline(always)]
    pub fn get_first_incomplete(&self, instance: usize) -> u32 {
        self.get_successor(self.completed[instance])
    }

    /// Returns whether every instance has delivered the result of its last transfer.
    #[inline(always)]
    pub fn are_all_completed(&self) -> bool {
        self.completed == self.tails
    }

    pub fn iter_transfers(&self, instance: usize) -> impl Iterator<Item = usize> {
        let find_next =
            |&node: &u32| Some(self.get_successor(node)).filter(|&next| next != END_OF_LIST);
        let head = (self.transfer_count + instance) as u32;
        std::iter::successors(find_next(&head), find_next).map(|node| node as usize)
    }

    #[inline(always)]
    pub fn append_transfer(&mut self, instance: usize, transfer: usize) {
        self.successors[self.tails[instance] as usize] = transfer as u32;
        self.tails[instance] = transfer as u32;
    }

    /// Appends consecutive transfers to the instances of `bank`, one each, if the last nodes of
    /// their lists are consecutive too. Returns whether the transfers were appended. This is the
    /// fast path for a bank without pauses.
    #[inline(always)]
    pub fn append_to_bank(&mut self, bank: usize, first_transfer: usize) -> bool {
        let tails = &mut self.tails[GROUP_SIZE * bank..];
        let Some(first_tail) = find_sequence_start(tails) else {
            return false;
        };
        fill_sequence(&mut self.successors[first_tail..], first_transfer);
        fill_sequence(tails, first_transfer);
        true
    }

    /// Records that `instance` has delivered the result of `transfer`.
    #[inline(always)]
    pub fn complete_transfer(&mut self, instance: usize, transfer: u32) {
        self.completed[instance] = transfer;
    }

    /// Completes the next transfer of every instance of `bank` if those transfers are consecutive,
    /// and returns the first of them. This is the fast path for a bank without pauses.
    #[inline(always)]
    pub fn complete_bank(&mut self, bank: usize) -> Option<usize> {
        let completed = &mut self.completed[GROUP_SIZE * bank..];
        let first_node = find_sequence_start(completed)?;
        let first_transfer = find_sequence_start(&self.successors[first_node..])?;
        fill_sequence(completed, first_transfer);
        Some(first_transfer)
    }

    /// Records that the results of `instance` are due again from `transfer` on.
    #[inline(always)]
    pub fn restart_from(&mut self, instance: usize, transfer: u32) {
        let restart_node = self.transfer_count + INSTANCE_COUNT + instance;
        self.successors[restart_node] = transfer;
        self.completed[instance] = restart_node as u32;
    }
}
