//! Converts a batch to the layout that a unit or a design reads.

use dotcheck_core::batch::{Batch, Layout};
use rand::Rng;

/// Copies the operands of `batch` into `layout`. Every vector gets `mode` and new random words.
pub(super) fn convert_layout(
    batch: &Batch,
    layout: Layout,
    mode: usize,
    rng: &mut impl Rng,
) -> Batch {
    let mut converted = Batch::new(layout);
    for index in 0..batch.len() {
        let mut vector = batch.get_vector(index);
        vector.mode = mode;
        vector.random = (0..layout.random_word_count)
            .map(|_| rng.next_u32())
            .collect();
        converted.push(&vector);
    }
    converted
}
