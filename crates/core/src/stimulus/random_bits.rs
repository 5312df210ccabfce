//! A buffered source of random bits, for the many small choices that generators make.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::batch::{GROUP_SIZE, Row};
use crate::simd::run_vectorised;

/// The number of offsets at which a row can start in each of the two word pools.
const POOL_OFFSET_COUNT: usize = 1024;

/// Returns the output of ChaCha8 a few bits at a time, so that small choices are cheap.
pub(super) struct RandomBits {
    rng: ChaCha8Rng,
    /// The unused bits of the last word from `rng`, in the low `buffered_bit_count` bits.
    buffer: u64,
    buffered_bit_count: u32,
    /// Two pools of random words for [`Self::fill_rows`], which are drawn on first use.
    word_pools: Vec<[u32; POOL_OFFSET_COUNT + GROUP_SIZE]>,
}

impl RandomBits {
    pub fn new(rng: ChaCha8Rng) -> Self {
        Self {
            rng,
            buffer: 0,
            buffered_bit_count: 0,
            word_pools: Vec::new(),
        }
    }

    /// Returns one of the independent streams of a ChaCha8 key.
    pub fn from_stream(key: [u8; 32], stream_index: u64) -> Self {
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(stream_index);
        Self::new(rng)
    }

    /// Returns an independent source that is seeded from this one.
    pub fn fork_stream(&mut self) -> Self {
        Self::new(ChaCha8Rng::from_rng(&mut self.rng))
    }

    /// Fills `rows` directly from ChaCha8, so that all bits are independent.
    #[inline]
    pub fn fill_independent_rows(&mut self, rows: &mut [Row]) {
        self.rng.fill_bytes(bytemuck::cast_slice_mut(rows));
    }

    /// Fills `rows` with uniform bits, using only 25 bits of ChaCha8 output for each row.
    ///
    /// A row is the XOR of one slice from each word pool, with each word of the second slice
    /// bit-rotated. This is several times as fast as [`Self::fill_independent_rows`]. It is
    /// unsuitable for statistics, because the rows of a long sequence are not independent.
    pub fn fill_rows(&mut self, rows: &mut [Row]) {
        if self.word_pools.is_empty() {
            self.word_pools = vec![[0; POOL_OFFSET_COUNT + GROUP_SIZE]; 2];
            self.rng
                .fill_bytes(bytemuck::cast_slice_mut(&mut self.word_pools));
        }
        run_vectorised(
            #[inline(always)]
            || {
                for row in rows {
                    // The selector is {5-bit rotation, 10-bit second offset, 10-bit first offset}.
                    let selector = self.draw_bits(25) as usize;
                    let first_offset = selector % POOL_OFFSET_COUNT;
                    let second_offset = selector / POOL_OFFSET_COUNT % POOL_OFFSET_COUNT;
                    let rotation = (selector / POOL_OFFSET_COUNT / POOL_OFFSET_COUNT) as u32;
                    let first = &self.word_pools[0][first_offset..][..GROUP_SIZE];
                    let second = &self.word_pools[1][second_offset..][..GROUP_SIZE];
                    let mut words = [0; GROUP_SIZE];
                    for index in 0..GROUP_SIZE {
                        words[index] = first[index] ^ second[index].rotate_left(rotation);
                    }
                    *row = Row(words);
                }
            },
        );
    }

    /// Returns `bit_count` random bits. `bit_count` is at most 63.
    #[inline]
    pub fn draw_bits(&mut self, bit_count: u32) -> u64 {
        if self.buffered_bit_count < bit_count {
            self.buffer = self.rng.next_u64();
            self.buffered_bit_count = 64;
        }
        let bits = self.buffer & ((1 << bit_count) - 1);
        self.buffer >>= bit_count;
        self.buffered_bit_count -= bit_count;
        bits
    }

    #[inline]
    pub fn draw_bool(&mut self) -> bool {
        self.draw_bits(1) == 1
    }

    /// Returns a number in `0..bound`. It is nearly uniform for a bound of up to a few thousand.
    #[inline]
    pub fn draw_below(&mut self, bound: usize) -> usize {
        (self.draw_bits(16) as usize * bound) >> 16
    }

    /// Returns `true` with probability `1 / denominator`.
    #[inline]
    pub fn draw_one_in(&mut self, denominator: usize) -> bool {
        self.draw_below(denominator) == 0
    }

    /// Returns a number in `min..=max`, or `min` if that range is empty.
    #[inline]
    pub fn draw_between(&mut self, min: i32, max: i32) -> i32 {
        min + self.draw_below((max - min + 1).max(0) as usize) as i32
    }

    /// Returns one of `choices`. Callers repeat a choice to give it more weight.
    #[inline]
    pub fn choose_from<T: Copy, const LEN: usize>(&mut self, choices: [T; LEN]) -> T {
        choices[self.draw_below(LEN)]
    }

    /// Returns `width` bits that are either uniform or a pattern that exercises carry chains and
    /// sticky bits, such as a single set bit or a run of ones.
    #[inline]
    pub fn draw_pattern(&mut self, width: u32) -> u64 {
        let all_ones = (1 << width) - 1;
        let single_bit = 1 << self.draw_below(width as usize);
        let low_mask = single_bit - 1;
        let uniform = self.draw_bits(width);
        let top_bits = uniform & !(all_ones >> 3);
        let pattern = self.choose_from([
            0,
            all_ones,
            single_bit,
            !single_bit,
            low_mask,
            !low_mask,
            single_bit | 1,
            1,
            top_bits,
            top_bits,
            uniform & !low_mask,
            uniform | low_mask,
            uniform,
            uniform,
            uniform,
            uniform,
        ]);
        pattern & all_ones
    }
}
