//! Bit planes, which hold one bit of each of the 512 instances, and the transposes between planes
//! and words.

use bytemuck::{Pod, Zeroable};

use super::wide_mask::{INSTANCE_COUNT, WideMask};

/// The value of one net in every instance.
///
/// The bits are in the order that makes the transposes cheapest, which is not the order of the
/// instances. Instance 0 is bit 0 of word 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Plane([u32; 16]);

/// The planes of the 32 bits of one word, lowest bit first.
pub(super) type WordPlanes = [Plane; 32];

/// The value of one word in every instance, in the order of the instances.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct InstanceWords(pub [u32; INSTANCE_COUNT]);

/// Performs one stage of a bit matrix transpose: it swaps the two off-diagonal blocks of side
/// `SIDE` within each block of side `2 * SIDE`.
#[inline(always)]
fn swap_blocks<const SIDE: usize, const ROWS: usize>(rows: &mut [u32; ROWS]) {
    let low_mask = u32::MAX / ((1 << SIDE) + 1);
    for pair in 0..ROWS / 2 {
        let upper_index = pair / SIDE * 2 * SIDE + pair % SIDE;
        let upper = rows[upper_index];
        let lower = rows[upper_index + SIDE];
        rows[upper_index] = upper & low_mask | lower << SIDE & !low_mask;
        rows[upper_index + SIDE] = upper >> SIDE & low_mask | lower & !low_mask;
    }
}

/// Transposes each block of 16 by 16 bits.
#[inline(always)]
fn transpose_blocks<const ROWS: usize>(rows: &mut [u32; ROWS]) {
    swap_blocks::<8, ROWS>(rows);
    swap_blocks::<4, ROWS>(rows);
    swap_blocks::<2, ROWS>(rows);
    swap_blocks::<1, ROWS>(rows);
}

/// Returns the instance at position `bit` of a plane's word 0. The same position of words 1 to 15
/// holds the next 15 instances.
#[inline(always)]
const fn get_first_instance(bit: usize) -> usize {
    16 * (bit % 16 * 2 + bit / 16)
}

impl Plane {
    pub const ZEROS: Self = Self([0; 16]);
    pub const ONES: Self = Self([u32::MAX; 16]);

    /// Returns a plane in which every instance has `value`.
    #[inline(always)]
    pub fn from_bool(value: bool) -> Self {
        Self([u32::from(value).wrapping_neg(); 16])
    }

    /// Converts from instance order to plane order, or back. The permutation is its own inverse.
    #[inline(always)]
    fn permute_bits(mut self) -> Self {
        if self != Self::ZEROS && self != Self::ONES {
            transpose_blocks(&mut self.0);
        }
        self
    }

    #[inline(always)]
    pub fn from_mask(mask: WideMask) -> Self {
        bytemuck::cast::<_, Self>(mask.0).permute_bits()
    }

    #[inline(always)]
    pub(super) fn to_mask(self) -> WideMask {
        WideMask(bytemuck::cast(self.permute_bits()))
    }

    /// Returns the value in instance 0.
    pub(super) fn get_first_bit(&self) -> bool {
        self.0[0] & 1 == 1
    }

    /// Applies the bitwise operation `combine_words` to two planes.
    #[inline(always)]
    pub(super) fn combine_with(
        mut self,
        other: Self,
        combine_words: impl Fn(u32, u32) -> u32,
    ) -> Self {
        (0..16).for_each(
            #[inline(always)]
            |index| self.0[index] = combine_words(self.0[index], other.0[index]),
        );
        self
    }
}

/// Views 32 planes as one array. A loop over the planes themselves would be vectorised with
/// gathers, which are slow.
#[inline(always)]
pub(super) fn as_flat_words(planes: &WordPlanes) -> &[u32; INSTANCE_COUNT] {
    bytemuck::cast_ref(planes)
}

/// The mutable form of [`as_flat_words`].
#[inline(always)]
pub(super) fn as_flat_words_mut(planes: &mut WordPlanes) -> &mut [u32; INSTANCE_COUNT] {
    bytemuck::cast_mut(planes)
}

/// Returns the OR of 32 planes. `planes` is overwritten with intermediate values.
#[inline(always)]
pub(super) fn reduce_or(planes: &mut WordPlanes) -> Plane {
    let words = as_flat_words_mut(planes);
    for half_len in [256, 128, 64, 32, 16] {
        let (low_half, high_half) = words[..2 * half_len].split_at_mut(half_len);
        for index in 0..half_len {
            low_half[index] |= high_half[index];
        }
    }
    planes[0]
}

/// Distributes the bits of each instance's word over 32 planes.
#[inline(always)]
pub(super) fn transpose_to_planes(words: &InstanceWords, planes: &mut WordPlanes) {
    for column in 0..16 {
        let mut matrix = [0; 32];
        for (bit, row) in matrix.iter_mut().enumerate() {
            *row = words.0[get_first_instance(bit) + column];
        }
        swap_blocks::<16, 32>(&mut matrix);
        transpose_blocks(&mut matrix);
        for (bit, &row) in matrix.iter().enumerate() {
            planes[bit].0[column] = row;
        }
    }
}

/// Assembles each instance's word from 32 planes.
#[inline(always)]
pub(super) fn transpose_to_words(planes: &WordPlanes, words: &mut InstanceWords) {
    for column in 0..16 {
        let mut matrix = [0; 32];
        for (row, plane) in matrix.iter_mut().zip(planes) {
            *row = plane.0[column];
        }
        swap_blocks::<16, 32>(&mut matrix);
        transpose_blocks(&mut matrix);
        for (bit, &row) in matrix.iter().enumerate() {
            words.0[get_first_instance(bit) + column] = row;
        }
    }
}
