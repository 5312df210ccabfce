//! The shared memory in which a worker publishes its progress to its supervisor.

#![expect(unsafe_code, reason = "shared memory")]

use std::num::{NonZeroU8, NonZeroUsize};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};

use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, munmap};

/// Identifies the code that a crash or a hang is attributed to. The caller chooses its meaning.
/// Tagged code is the code that [`WorkerProgress::run_tagged`] calls.
pub(crate) type CodeTag = NonZeroU8;

/// The progress of one worker. All zeros is a valid state, in which no tagged code is running.
pub(crate) struct WorkerProgress {
    /// The [`CodeTag`] of the running code, or 0 outside tagged code.
    tag: AtomicU8,
    vector_index: AtomicUsize,
    cycle: AtomicU32,
    /// Counts the calls of tagged code, so that each call is seen as progress.
    call_count: AtomicU32,
}

/// The values of a [`WorkerProgress`] at one moment.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ProgressSnapshot {
    pub tag: Option<CodeTag>,
    pub vector_index: usize,
    pub cycle: u32,
    call_count: u32,
}

/// Receives the updates in a process that is not a worker. Nothing reads it.
static UNSUPERVISED_PROGRESS: WorkerProgress = WorkerProgress {
    tag: AtomicU8::new(0),
    vector_index: AtomicUsize::new(0),
    cycle: AtomicU32::new(0),
    call_count: AtomicU32::new(0),
};

static CURRENT_PROGRESS: AtomicPtr<WorkerProgress> =
    AtomicPtr::new((&raw const UNSUPERVISED_PROGRESS).cast_mut());

impl WorkerProgress {
    /// Returns the progress record of this process.
    pub fn get_current() -> &'static Self {
        // SAFETY: the pointer refers to a static, or to a mapping that a worker never unmaps.
        unsafe { &*CURRENT_PROGRESS.load(Relaxed) }
    }

    /// Calls `action`. If it crashes or hangs, the supervisor reports a failure with `tag`.
    pub fn run_tagged<T>(&self, tag: CodeTag, action: impl FnOnce() -> T) -> T {
        self.set_vector_index(0);
        self.set_cycle(0);
        self.call_count.fetch_add(1, Relaxed);
        self.tag.store(tag.get(), Relaxed);
        let output = action();
        self.tag.store(0, Relaxed);
        output
    }

    #[inline(always)]
    pub fn set_vector_index(&self, index: usize) {
        self.vector_index.store(index, Relaxed);
    }

    #[inline(always)]
    pub fn set_cycle(&self, cycle: u32) {
        self.cycle.store(cycle, Relaxed);
    }
}

/// A [`WorkerProgress`] in a mapping that parent and child still share after `fork`.
pub(super) struct SharedProgress(NonNull<WorkerProgress>);

impl SharedProgress {
    const SIZE: NonZeroUsize = NonZeroUsize::new(size_of::<WorkerProgress>()).unwrap();

    pub fn new() -> nix::Result<Self> {
        let protection = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new anonymous mapping overlaps nothing, and is aligned and zeroed.
        let memory = unsafe { mmap_anonymous(None, Self::SIZE, protection, MapFlags::MAP_SHARED) }?;
        Ok(Self(memory.cast()))
    }

    /// Makes [`WorkerProgress::get_current`] return this record for the lifetime of the process.
    pub fn set_as_current(self) {
        CURRENT_PROGRESS.store(self.0.as_ptr(), Relaxed);
        std::mem::forget(self);
    }

    pub fn read_snapshot(&self) -> ProgressSnapshot {
        // SAFETY: the mapping lives as long as `self`, and contains only atomics.
        let progress = unsafe { self.0.as_ref() };
        ProgressSnapshot {
            tag: CodeTag::new(progress.tag.load(Relaxed)),
            vector_index: progress.vector_index.load(Relaxed),
            cycle: progress.cycle.load(Relaxed),
            call_count: progress.call_count.load(Relaxed),
        }
    }
}

impl Drop for SharedProgress {
    fn drop(&mut self) {
        // SAFETY: nothing in this process refers to the mapping any more.
        unsafe { munmap(self.0.cast(), Self::SIZE.get()) }.ok();
    }
}
