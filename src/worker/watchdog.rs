//! Detects a child process that has stopped making progress.

use std::time::{Duration, Instant};

/// Measures the time since a process last made progress.
pub(crate) struct Watchdog {
    timeout: Duration,
    idle_time: Duration,
    last_update: Instant,
}

impl Watchdog {
    /// The longest time that a caller should block between calls of [`Watchdog::record_progress`].
    pub const POLL_INTERVAL_MS: u16 = 50;

    /// The longest interval that one call of `record_progress` adds to the idle time. A longer
    /// interval means that this process was suspended, by Ctrl-Z or by a job scheduler, and that
    /// must not count as a hang of the child.
    const MAX_COUNTED_INTERVAL: Duration = Duration::from_millis(2 * Self::POLL_INTERVAL_MS as u64);

    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            idle_time: Duration::ZERO,
            last_update: Instant::now(),
        }
    }

    /// Records whether the process has made progress since the previous call.
    pub fn record_progress(&mut self, has_progressed: bool) {
        let now = Instant::now();
        let interval = now - std::mem::replace(&mut self.last_update, now);
        if has_progressed {
            self.idle_time = Duration::ZERO;
        } else {
            self.idle_time += interval.min(Self::MAX_COUNTED_INTERVAL);
        }
    }

    pub fn has_expired(&self) -> bool {
        self.idle_time >= self.timeout
    }

    /// Returns the text that explains an expired watchdog in an error message.
    pub fn describe_timeout(&self) -> String {
        format!(
            "the process made no progress for {} s",
            self.timeout.as_secs_f32()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Updates `watchdog` as if `interval` had elapsed without progress.
    fn simulate_idle_interval(watchdog: &mut Watchdog, interval: Duration) {
        watchdog.last_update -= interval;
        watchdog.record_progress(false);
    }

    #[test]
    fn watchdog_expires_after_timeout_and_restarts_on_progress() {
        let mut watchdog = Watchdog::new(3 * Watchdog::MAX_COUNTED_INTERVAL);
        for _ in 0..3 {
            assert!(!watchdog.has_expired());
            simulate_idle_interval(&mut watchdog, Watchdog::MAX_COUNTED_INTERVAL);
        }
        assert!(watchdog.has_expired());
        watchdog.record_progress(true);
        assert!(!watchdog.has_expired());
    }

    #[test]
    fn watchdog_does_not_count_suspended_time() {
        let mut watchdog = Watchdog::new(Duration::from_secs(1));
        simulate_idle_interval(&mut watchdog, Duration::from_secs(5));
        assert!(!watchdog.has_expired());
    }
}
