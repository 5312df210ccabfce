//! Selects the SIMD instruction set at run time, so that a default build uses the fastest one.

use std::sync::atomic::{AtomicU8, Ordering};

/// The instruction sets for which hot loops are compiled, slowest first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    /// The baseline of the compilation target.
    Portable,
    /// x86-64-v3.
    Avx2,
    /// x86-64-v4.
    Avx512,
}

/// The discriminant of the fastest [`Isa`] that this process may use.
static MAX_ISA: AtomicU8 = AtomicU8::new(Isa::Avx512 as u8);

impl Isa {
    /// Returns the fastest instruction set that the processor supports and [`Isa::set_as_limit`]
    /// allows.
    pub fn get_current() -> Self {
        let is_allowed = |isa: &Self| *isa as u8 <= MAX_ISA.load(Ordering::Relaxed);
        let fastest = [Self::Avx512, Self::Avx2]
            .into_iter()
            .filter(is_allowed)
            .find(Self::is_supported);
        fastest.unwrap_or(Self::Portable)
    }

    /// Prevents this process from using an instruction set that is faster than `self`. All
    /// instruction sets give the same results.
    pub fn set_as_limit(self) {
        MAX_ISA.store(self as u8, Ordering::Relaxed);
    }

    fn is_supported(&self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => pulp::x86::V4::is_available(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => pulp::x86::V3::is_available(),
            _ => *self == Self::Portable,
        }
    }
}

/// Runs a version of `body` that is compiled for [`Isa::get_current`]. Only inlined code uses that
/// instruction set, so the closure and every function that its loops call must be
/// `#[inline(always)]`.
#[inline(always)]
pub fn run_vectorised<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    match (
        Isa::get_current(),
        pulp::x86::V4::try_new(),
        pulp::x86::V3::try_new(),
    ) {
        (Isa::Avx512, Some(avx512), _) => return avx512.vectorize(body),
        (Isa::Avx2, _, Some(avx2)) => return avx2.vectorize(body),
        _ => {}
    }
    body()
}
