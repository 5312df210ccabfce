//! Divides a run into chunks.

use serde::{Deserialize, Serialize};

/// Identifies the first `len` items of a chunk. An item is a vector or a statistical sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChunkId {
    /// The index of the chunk in the run.
    pub index: u64,
    /// The number of items.
    pub len: usize,
}

impl ChunkId {
    /// Returns chunk `index` of a run of `item_count` items, in which every chunk but the last has
    /// `full_len` items. A chunk beyond the end of the run is empty.
    pub fn from_run(index: u64, item_count: u64, full_len: usize) -> Self {
        let remaining_count = item_count.saturating_sub(index.saturating_mul(full_len as u64));
        Self {
            index,
            len: remaining_count.min(full_len as u64) as usize,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ChunkId;

    #[test]
    fn only_last_chunk_of_run_is_short() {
        let lengths = [0, 1, 2, 3, u64::MAX].map(|index| ChunkId::from_run(index, 250, 100).len);
        assert_eq!(lengths, [100, 100, 50, 0, 0]);
    }
}
