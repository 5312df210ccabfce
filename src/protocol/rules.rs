//! The timing that a design's ports and bench file allow a driver to apply.

use dotcheck_core::batch::{AbortKind, Top, TransactionTiming};
use dotcheck_hdl::design::{Design, Role};

/// The minimum length of the reset at power-up.
const MIN_POWER_UP_CYCLES: u32 = 8;
/// A design without a reset idles after power-up for its latency plus this many cycles, so that the
/// random power-up values leave its pipeline.
const POWER_UP_CYCLES_WITHOUT_RESET: u32 = 128;

/// The handshake rules of one design.
#[derive(Clone, Debug, Default)]
pub(crate) struct Protocol {
    /// Whether the design or its wrapper has registers, and so needs a clock edge in each cycle.
    pub is_clocked: bool,
    /// Whether `out_ready` may be low.
    pub can_stall: bool,
    /// Whether `in_valid` may be low between transfers.
    pub can_idle: bool,
    /// Whether `out_ready` may stay low until `out_valid` is high.
    pub can_wait_for_valid: bool,
    /// Whether the role `enable` stops the whole design while `out_ready` is low.
    pub has_enable: bool,
    pub has_flush: bool,
    /// Whether `in_valid` may be high during a reset.
    pub can_offer_in_reset: bool,
    /// Whether `in_valid` may be high during a flush.
    pub can_offer_in_flush: bool,
    /// The length of a reset during a run. It is 0 if the design has no reset, or must not be reset
    /// with vectors in flight.
    pub reset_cycles: u32,
    pub power_up_cycles: u32,
    /// The maximum number of cycles for which the design may make no progress.
    pub timeout_cycles: u32,
    /// The latency to check, if the bench file states one for a design that has `out_valid`.
    pub expected_latency: Option<u32>,
}

/// The control signals of one reset or flush.
#[derive(Clone, Copy)]
pub(crate) struct AbortSignals {
    pub cycle_count: u32,
    pub in_valid: bool,
    /// Whether `out_ready` may be low during the reset or flush.
    pub can_stall: bool,
}

impl Protocol {
    pub fn new(design: &Design, top: Top) -> Self {
        let latency = design.latency.unwrap_or(0);
        let has_enable = design.has_role(Role::Enable);
        let has_in_valid = design.has_role(Role::InValid);
        let has_out_ready = design.has_role(Role::OutReady);
        let rules = &design.handshake_rules;
        let reset = design.reset.as_ref();
        let in_flight_reset = reset.filter(|reset| reset.is_allowed_in_flight);
        let power_up_cycles = match reset {
            Some(reset) => reset.cycle_count.max(MIN_POWER_UP_CYCLES),
            None => POWER_UP_CYCLES_WITHOUT_RESET + latency,
        };
        let wrapper_has_registers = design.interval > 1 || design.has_role(Role::TagIn);
        Self {
            is_clocked: !design.clocks.is_empty() || wrapper_has_registers,
            can_stall: has_out_ready || has_enable,
            // Without `in_valid`, an accumulator would add the data of an idle cycle to its sum.
            can_idle: has_in_valid || top != Top::Accumulator,
            // While `enable` is low, the design is stopped and no result can arrive.
            can_wait_for_valid: has_out_ready && !has_enable && rules.wait_for_valid,
            has_enable,
            has_flush: design.has_role(Role::Flush),
            can_offer_in_reset: has_in_valid && reset.is_some() && rules.offer_in_reset,
            can_offer_in_flush: rules.offer_in_flush,
            reset_cycles: in_flight_reset.map_or(0, |reset| reset.cycle_count),
            power_up_cycles,
            timeout_cycles: design.timeout + latency + design.interval,
            expected_latency: design.latency.filter(|_| design.has_role(Role::OutValid)),
        }
    }

    /// Returns whether `in_valid` is high during the reset at power-up, which depends on
    /// `first_timing`, the timing of the first vector.
    pub fn is_offered_at_power_up(&self, first_timing: TransactionTiming) -> bool {
        self.can_offer_in_reset && first_timing.offer_in_reset
    }

    /// Returns whether `out_ready` may be low during a flush. A design may ignore a flush while its
    /// `enable` is low.
    #[inline(always)]
    pub fn can_stall_in_flush(&self) -> bool {
        self.can_stall && !self.has_enable
    }

    /// Returns the signals of the reset or flush that `timing` requests, if the design allows it.
    #[inline(always)]
    pub fn get_abort_signals(&self, timing: TransactionTiming) -> Option<AbortSignals> {
        match timing.abort {
            // A reset must also work on a stalled pipeline.
            AbortKind::Reset if self.reset_cycles > 0 => Some(AbortSignals {
                cycle_count: self.reset_cycles,
                in_valid: self.can_offer_in_reset && timing.offer_in_reset,
                can_stall: self.can_stall,
            }),
            AbortKind::Flush if self.has_flush => Some(AbortSignals {
                cycle_count: 1,
                in_valid: self.can_offer_in_flush && timing.offer_in_reset,
                can_stall: self.can_stall_in_flush(),
            }),
            _ => None,
        }
    }

    /// Returns `timing` with `gap`, `stall` and `wait_for_valid` cleared if the design does not
    /// allow them.
    #[inline(always)]
    pub fn restrict_pauses(&self, timing: TransactionTiming) -> TransactionTiming {
        let gap = if self.can_idle { timing.gap } else { 0 };
        TransactionTiming {
            gap,
            stall_start: timing.stall_start.min(gap),
            stall: if self.can_stall { timing.stall } else { 0 },
            wait_for_valid: timing.wait_for_valid && self.can_wait_for_valid,
            ..timing
        }
    }
}
