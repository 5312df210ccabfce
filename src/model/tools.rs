//! Finds the tools that build models at run time.

use dotcheck_core::error::Result;
use dotcheck_core::simd::Isa;
use dotcheck_hdl::{Verilator, Yosys};
use dotcheck_toolchain::{Cache, Compiler};

/// The compiler flags for a processor that supports AVX2.
const AVX2_FLAGS: &[&str] = &["-mavx2", "-mbmi", "-mbmi2", "-mlzcnt", "-mpopcnt"];

/// Returns a compiler whose output may use the instruction set extensions of this processor.
pub(super) fn find_host_compiler() -> Result<Compiler> {
    let has_avx2 = Isa::get_current() >= Isa::Avx2;
    Compiler::from_environment(if has_avx2 { AVX2_FLAGS } else { &[] })
}

pub(crate) fn find_verilator() -> Result<Verilator> {
    Verilator::from_environment(Cache::from_environment()?, find_host_compiler()?)
}

pub(crate) fn find_yosys() -> Result<Yosys> {
    Yosys::from_environment(Cache::from_environment()?)
}

/// Returns whether Yosys is installed, which the gate engine requires.
pub(crate) fn has_yosys() -> bool {
    find_yosys().is_ok()
}
