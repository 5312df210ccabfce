//! Detects IR whose floating-point results depend on how it is optimised.

/// The instruction flags that allow reordering or approximation.
const FAST_MATH_FLAGS: [&str; 4] = ["fast", "reassoc", "arcp", "afn"];
/// The flags of an instruction are within this many words after its `=`. They follow the opcode,
/// which has two words in `tail call`.
const MAX_FLAG_POSITION: usize = 8;

/// Returns whether the code generator may reorder or approximate the arithmetic of `ir`. How it
/// does so depends on the surrounding instructions, which the instrumentation changes.
pub fn has_fast_math(ir: &str) -> bool {
    let has_fast_math_flag = |line: &str| {
        let Some((_, instruction)) = line.split_once(" = ") else {
            return false;
        };
        let mut words = instruction.split(' ').take(MAX_FLAG_POSITION);
        words.any(|word| FAST_MATH_FLAGS.contains(&word))
    };
    // Intrinsics such as `_mm512_reduce_add_ps` have a fast-math flag, but always expand to the
    // same tree of operations, so their lines are skipped.
    ir.lines()
        .filter(|line| line.starts_with("  %") && !line.contains("@llvm.vector.reduce."))
        .any(has_fast_math_flag)
}

/// Returns whether a pragma such as `omp simd` requests vectorisation, which can reorder a sum.
pub fn has_vectorization_pragma(ir: &str) -> bool {
    ir.contains("!\"llvm.loop.vectorize.enable\", i1 true")
        || ir.contains("!\"llvm.loop.vectorize.width\"")
}
