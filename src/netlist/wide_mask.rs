//! The instance mask and the counters with which the protocol monitor checks 512 instances at once.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use dotcheck_core::batch::GROUP_SIZE;

use crate::protocol::{InstanceCounter, InstanceMask};

/// The number of instances of a netlist that are simulated together.
pub(crate) const INSTANCE_COUNT: usize = 512;
/// A bank is [`GROUP_SIZE`] consecutive instances, one for each vector in a group of a batch.
pub(super) const BANK_COUNT: usize = INSTANCE_COUNT / GROUP_SIZE;

/// One word for each bank. Bit `i` of word `bank` belongs to instance `GROUP_SIZE * bank + i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct WideMask(pub [u64; BANK_COUNT]);

/// Returns the positions of the set bits of `word`, lowest first.
#[inline(always)]
pub(super) fn iter_set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let position = (word != 0).then_some(word.trailing_zeros() as usize);
            word &= word.wrapping_sub(1);
            position
        },
    )
}

impl WideMask {
    pub const ALL: Self = Self([u64::MAX; BANK_COUNT]);

    pub fn from_instance(instance: usize) -> Self {
        let mut mask = Self::EMPTY;
        mask.set_instance(instance, true);
        mask
    }

    #[inline(always)]
    pub(super) fn set_instance(&mut self, instance: usize, value: bool) {
        let word = &mut self.0[instance / GROUP_SIZE];
        let position = instance % GROUP_SIZE;
        *word = *word & !(1 << position) | u64::from(value) << position;
    }

    /// Returns the instances in the set, lowest first.
    pub(super) fn iter_instances(self) -> impl Iterator<Item = usize> {
        (0..BANK_COUNT).flat_map(move |bank| {
            iter_set_bits(self.0[bank]).map(move |bit| GROUP_SIZE * bank + bit)
        })
    }
}

macro_rules! implement_bitwise_operator {
    ($operator:ident, $method:ident) => {
        impl $operator for WideMask {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for bank in 0..BANK_COUNT {
                    self.0[bank] = self.0[bank].$method(other.0[bank]);
                }
                self
            }
        }
    };
}

implement_bitwise_operator!(BitAnd, bitand);
implement_bitwise_operator!(BitOr, bitor);
implement_bitwise_operator!(BitXor, bitxor);

impl Not for WideMask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}

impl InstanceMask for WideMask {
    const INSTANCE_COUNT: usize = INSTANCE_COUNT;
    const EMPTY: Self = Self([0; BANK_COUNT]);

    type Counter = BitSlicedCounter;

    #[inline(always)]
    fn has_instance(&self, instance: usize) -> bool {
        self.0[instance / GROUP_SIZE] >> (instance % GROUP_SIZE) & 1 == 1
    }

    #[inline(always)]
    fn find_first_instance(self) -> Option<usize> {
        // The mask is almost always empty, and one comparison is faster than the search.
        if self == Self::EMPTY {
            None
        } else {
            self.iter_instances().next()
        }
    }
}

/// One binary counter for each instance. An operation costs a few SIMD instructions for each bit of
/// the largest count so far, however many instances it applies to.
#[derive(Default)]
pub(crate) struct BitSlicedCounter {
    /// Element `i` holds bit `i` of every counter. Higher bits are 0.
    bits: Vec<WideMask>,
}

impl InstanceCounter<WideMask> for BitSlicedCounter {
    #[inline(always)]
    fn increment_counts(&mut self, instances: WideMask) {
        let mut carry = instances;
        for bit in &mut self.bits {
            let carry_out = *bit & carry;
            *bit = *bit ^ carry;
            carry = carry_out;
        }
        if carry != WideMask::EMPTY {
            self.bits.push(carry);
        }
    }

    #[inline(always)]
    fn decrement_counts(&mut self, instances: WideMask) {
        let mut borrow = instances;
        for bit in &mut self.bits {
            let borrow_out = !*bit & borrow;
            *bit = *bit ^ borrow;
            borrow = borrow_out;
        }
    }

    #[inline(always)]
    fn clear_counts(&mut self, instances: WideMask) {
        for bit in &mut self.bits {
            *bit = *bit & !instances;
        }
    }

    #[inline(always)]
    fn find_count(&self, count: u32) -> WideMask {
        if u64::from(count) >> self.bits.len() != 0 {
            return WideMask::EMPTY;
        }
        let mut matches = WideMask::ALL;
        for (position, &bit) in self.bits.iter().enumerate() {
            matches = matches
                & if count >> position & 1 == 1 {
                    bit
                } else {
                    !bit
                };
        }
        matches
    }

    fn get_count(&self, instance: usize) -> u32 {
        self.bits.iter().rfold(0, |count, bit| {
            count << 1 | u32::from(bit.has_instance(instance))
        })
    }
}
