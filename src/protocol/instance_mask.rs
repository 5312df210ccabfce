//! Sets of design instances, which let one monitor check either one instance or many at once.

use std::ops::{BitAnd, BitOr, Not};

/// One bit for each instance of a design. It is a signal's value in every instance, or equally the
/// set of instances in which that signal is high.
pub(crate) trait InstanceMask:
    Copy + PartialEq + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    const INSTANCE_COUNT: usize;
    const EMPTY: Self;

    type Counter: InstanceCounter<Self>;

    fn has_instance(&self, instance: usize) -> bool;

    /// Returns the lowest instance in the set.
    fn find_first_instance(self) -> Option<usize>;
}

/// One unsigned counter for each instance. All counters start at 0.
pub(crate) trait InstanceCounter<Mask>: Default {
    fn increment_counts(&mut self, instances: Mask);

    /// Decrements the counters of `instances`, none of which may be 0.
    fn decrement_counts(&mut self, instances: Mask);

    fn clear_counts(&mut self, instances: Mask);

    /// Returns the instances whose counter equals `count`.
    fn find_count(&self, count: u32) -> Mask;

    fn get_count(&self, instance: usize) -> u32;
}

/// The mask of an engine that simulates a single instance.
impl InstanceMask for bool {
    const INSTANCE_COUNT: usize = 1;
    const EMPTY: Self = false;

    type Counter = u32;

    #[inline(always)]
    fn has_instance(&self, _instance: usize) -> bool {
        *self
    }

    #[inline(always)]
    fn find_first_instance(self) -> Option<usize> {
        self.then_some(0)
    }
}

impl InstanceCounter<bool> for u32 {
    #[inline(always)]
    fn increment_counts(&mut self, instances: bool) {
        *self += u32::from(instances);
    }

    #[inline(always)]
    fn decrement_counts(&mut self, instances: bool) {
        *self -= u32::from(instances);
    }

    #[inline(always)]
    fn clear_counts(&mut self, instances: bool) {
        *self = if instances { 0 } else { *self };
    }

    #[inline(always)]
    fn find_count(&self, count: u32) -> bool {
        *self == count
    }

    #[inline(always)]
    fn get_count(&self, _instance: usize) -> u32 {
        *self
    }
}
