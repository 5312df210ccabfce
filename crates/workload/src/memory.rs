//! Checks the available memory before a computation starts, because a failed allocation aborts.

use dotcheck_core::error::{Result, bail};

use crate::parallel::get_thread_count;

/// Smaller allocations are not checked, because the check takes longer than a small matrix product.
const MIN_CHECKED_BYTES: usize = 1 << 22;
/// The address space of one thread: its stack, and the arena that glibc's allocator reserves for
/// it.
const THREAD_BYTES: usize = 66 << 20;

/// Fails unless this process can allocate `byte_count` more bytes and start `jobs` threads.
///
/// `description` names the computation in the error message.
pub(crate) fn check_memory(
    description: &str,
    byte_count: usize,
    jobs: Option<usize>,
) -> Result<()> {
    if byte_count < MIN_CHECKED_BYTES {
        return Ok(());
    }
    let thread_count = get_thread_count(jobs);
    let thread_bytes = if thread_count > 1 {
        thread_count * THREAD_BYTES
    } else {
        0
    };
    // The allowance for threads is capped at `byte_count`, so it at most doubles the request.
    let total_bytes = byte_count.saturating_add(thread_bytes.min(byte_count));
    let mut reservation = Vec::<u8>::new();
    let is_allocated = reservation.try_reserve_exact(total_bytes).is_ok();
    // The optimiser would otherwise remove the unused allocation, and assume that it succeeds.
    std::hint::black_box(&reservation);
    if !is_allocated {
        bail!(
            "{description} needs about {} MiB more memory, which this process cannot allocate; use \
             smaller arrays, or raise the memory limit",
            total_bytes >> 20
        );
    }
    Ok(())
}
