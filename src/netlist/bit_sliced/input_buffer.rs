//! Holds the current frame (the value of `in_data`) of each instance as 32-bit words, before the
//! words are transposed into bit planes.

use bytemuck::Zeroable;
use dotcheck_core::batch::{GROUP_SIZE, Row, Table};

use crate::netlist::planes::InstanceWords;
use crate::netlist::wide_mask::{BANK_COUNT, iter_set_bits};

pub(super) struct InputBuffer {
    /// One element for each word of a frame.
    pub words: Vec<InstanceWords>,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<pulp::x86::V4>,
}

impl InputBuffer {
    pub fn new(word_count: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        use dotcheck_core::simd::Isa;
        Self {
            words: vec![InstanceWords::zeroed(); word_count],
            #[cfg(target_arch = "x86_64")]
            avx512: pulp::x86::V4::try_new().filter(|_| Isa::get_current() == Isa::Avx512),
        }
    }

    /// Copies the frame at `index` of `frames` to the words of `instance`.
    #[inline(always)]
    pub fn load_frame(&mut self, instance: usize, frames: &Table, index: usize) {
        for (words, row) in self.words.iter_mut().zip(frames.get_group(index)) {
            words.0[instance] = row.0[index % GROUP_SIZE];
        }
    }

    /// Gives consecutive frames, from `first_index` on, to the instances of `bank` that are set in
    /// `bank_mask`.
    #[inline(always)]
    pub fn load_frames(&mut self, bank: usize, bank_mask: u64, frames: &Table, first_index: usize) {
        if bank_mask == u64::MAX && first_index.is_multiple_of(GROUP_SIZE) {
            for (words, row) in self.words.iter_mut().zip(frames.get_group(first_index)) {
                bytemuck::cast_mut::<_, [Row; BANK_COUNT]>(words)[bank] = *row;
            }
            return;
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = self.avx512 {
            return self.load_frames_avx512(avx512, bank, bank_mask, frames, first_index);
        }
        for (bit, index) in iter_set_bits(bank_mask).zip(first_index..) {
            self.load_frame(GROUP_SIZE * bank + bit, frames, index);
        }
    }

    /// Does the work of [`InputBuffer::load_frames`] for 16 instances at a time. The instances get
    /// consecutive frames, so the values of each frame word lie within two aligned SIMD vectors of
    /// 16 words, and one permutation gathers them.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn load_frames_avx512(
        &mut self,
        simd: pulp::x86::V4,
        bank: usize,
        bank_mask: u64,
        frames: &Table,
        mut first_index: usize,
    ) {
        use std::arch::x86_64::__m512i;

        use bytemuck::{cast, cast_mut, cast_ref};

        let simd = simd.avx512f;
        for quarter in 0..4 {
            let mask = (bank_mask >> (16 * quarter)) as u16;
            if mask == 0 {
                continue;
            }
            let last_index = first_index + mask.count_ones() as usize - 1;
            let offsets: [u32; 16] =
                std::array::from_fn(|offset| (first_index % 16 + offset) as u32);
            let permutation = simd._mm512_maskz_expand_epi32(mask, cast(offsets));
            let rows = frames
                .get_group(first_index)
                .iter()
                .zip(frames.get_group(last_index));
            for (words, (first_row, last_row)) in self.words.iter_mut().zip(rows) {
                let low = cast_ref::<_, [__m512i; 4]>(first_row)[first_index / 16 % 4];
                let high = cast_ref::<_, [__m512i; 4]>(last_row)[last_index / 16 % 4];
                let gathered = simd._mm512_permutex2var_epi32(low, permutation, high);
                let destination = &mut cast_mut::<_, [__m512i; 32]>(words)[4 * bank + quarter];
                *destination = simd._mm512_mask_mov_epi32(*destination, mask, gathered);
            }
            first_index = last_index + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn load_frames_matches_load_frame_and_changes_only_selected_instances() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut frames = Table::new(2);
        frames.resize(3 * GROUP_SIZE);
        for group in frames.iter_groups_mut() {
            rng.fill_bytes(bytemuck::cast_slice_mut(group));
        }
        let mut actual = InputBuffer::new(2);
        let mut expected = InputBuffer::new(2);
        for first_index in 0..=2 * GROUP_SIZE {
            let bank_mask = if first_index % 8 == 0 {
                u64::MAX
            } else {
                rng.next_u64()
            };
            let bank = first_index % 7;
            for (bit, index) in iter_set_bits(bank_mask).zip(first_index..) {
                expected.load_frame(GROUP_SIZE * bank + bit, &frames, index);
            }
            actual.load_frames(bank, bank_mask, &frames, first_index);
            for (actual_words, expected_words) in actual.words.iter().zip(&expected.words) {
                assert!(
                    actual_words.0 == expected_words.0,
                    "first index {first_index}"
                );
            }
        }
    }
}
