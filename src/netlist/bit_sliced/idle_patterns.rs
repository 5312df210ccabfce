//! Generates idle data, which is the value of `in_data` while `in_valid` is low, as bit planes.
//!
//! Calling the protocol's idle data generator for every word of every instance would cost about as
//! much as transposing the inputs. The generator is therefore called in advance, on a word of zeros
//! and a word of ones. In a cycle, each 0 bit of an idle instance's frame is replaced with the
//! corresponding bit of the result for zeros, and each 1 bit with that of the result for ones.

use bytemuck::Zeroable;

use crate::netlist::planes::{
    InstanceWords, Plane, WordPlanes, as_flat_words, as_flat_words_mut, transpose_to_planes,
};
use crate::netlist::wide_mask::INSTANCE_COUNT;
use crate::protocol::{derive_idle_key, generate_idle_word};

/// The patterns repeat after this many cycles, which keeps them in the level 2 cache.
const PATTERN_COUNT: u32 = 32;

/// Replaces each bit of a word with `bit & and_mask ^ xor_mask`, in all instances.
#[derive(Clone, Copy)]
pub(super) struct IdlePattern {
    and_mask: WordPlanes,
    xor_mask: WordPlanes,
}

/// One pattern for each of `PATTERN_COUNT` consecutive cycles.
pub(super) struct IdlePatterns(Vec<IdlePattern>);

impl IdlePatterns {
    pub fn new() -> Self {
        Self((0..PATTERN_COUNT).map(IdlePattern::new).collect())
    }

    #[inline(always)]
    pub fn get_pattern(&self, cycle: u32) -> &IdlePattern {
        &self.0[(cycle % PATTERN_COUNT) as usize]
    }
}

impl IdlePattern {
    fn new(salt: u32) -> Self {
        let mut and_words = InstanceWords::zeroed();
        let mut xor_words = InstanceWords::zeroed();
        for instance in 0..INSTANCE_COUNT {
            // The shift puts `instance` in other bits than `salt`, so that all keys differ.
            let key = derive_idle_key(std::iter::once((instance as u32) << 16), salt);
            let for_zeros = generate_idle_word(key, 0, 0);
            let for_ones = generate_idle_word(key, 0, u32::MAX);
            and_words.0[instance] = for_zeros ^ for_ones;
            xor_words.0[instance] = for_zeros;
        }
        let mut pattern = Self {
            and_mask: [Plane::ZEROS; 32],
            xor_mask: [Plane::ZEROS; 32],
        };
        transpose_to_planes(&and_words, &mut pattern.and_mask);
        transpose_to_planes(&xor_words, &mut pattern.xor_mask);
        pattern
    }

    /// Sets this pattern to `source` in the instances `idle`, and to the identity in all others.
    #[inline(always)]
    pub fn select_instances(&mut self, source: &Self, idle: Plane) {
        let idle_planes = [idle; 32];
        let idle_words = as_flat_words(&idle_planes);
        let and_words = as_flat_words_mut(&mut self.and_mask);
        let xor_words = as_flat_words_mut(&mut self.xor_mask);
        for index in 0..INSTANCE_COUNT {
            and_words[index] = as_flat_words(&source.and_mask)[index] | !idle_words[index];
            xor_words[index] = as_flat_words(&source.xor_mask)[index] & idle_words[index];
        }
    }

    #[inline(always)]
    pub fn apply_to_word(&self, planes: &mut WordPlanes) {
        let and_words = as_flat_words(&self.and_mask);
        let xor_words = as_flat_words(&self.xor_mask);
        let words = as_flat_words_mut(planes);
        for index in 0..INSTANCE_COUNT {
            words[index] = words[index] & and_words[index] ^ xor_words[index];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::netlist::planes::transpose_to_words;
    use crate::netlist::wide_mask::{BANK_COUNT, WideMask};

    #[test]
    fn idle_instances_get_every_kind_of_idle_data_and_others_keep_their_frame() {
        const FRAME_WORD: u32 = 0x1234_5678;
        let mut words = InstanceWords([FRAME_WORD; INSTANCE_COUNT]);
        let mut planes = [Plane::ZEROS; 32];
        transpose_to_planes(&words, &mut planes);
        let even_instances = WideMask([0x5555_5555_5555_5555; BANK_COUNT]);
        let mut pattern = IdlePattern::new(0);
        pattern.select_instances(&IdlePattern::new(1), Plane::from_mask(even_instances));
        pattern.apply_to_word(&mut planes);
        transpose_to_words(&planes, &mut words);

        assert!(
            words
                .0
                .iter()
                .skip(1)
                .step_by(2)
                .all(|&word| word == FRAME_WORD)
        );
        let idle_words: Vec<u32> = words.0.into_iter().step_by(2).collect();
        let count_word = |value| idle_words.iter().filter(|&&word| word == value).count();
        assert_eq!(count_word(FRAME_WORD), 0);
        assert!(count_word(u32::MAX) > 32 && count_word(!FRAME_WORD) > 32);
        assert!(
            idle_words
                .iter()
                .filter(|&&word| count_word(word) == 1)
                .count()
                > 64
        );
    }
}
