//! Truth tables of gates with up to three inputs.

/// A function of the inputs `i0`, `i1` and `i2`. Bit `i0 + 2*i1 + 4*i2` of the table is the
/// function's output for those input values.
pub type TruthTable = u8;

/// The functions that return input 0, input 1 and input 2 unchanged.
pub const INPUTS: [TruthTable; 3] = [0xaa, 0xcc, 0xf0];
/// `i0 & i1`.
pub const AND: TruthTable = INPUTS[0] & INPUTS[1];
/// `!i0 & i1`.
pub const AND_NOT: TruthTable = !INPUTS[0] & INPUTS[1];
/// `i0 | i1`.
pub const OR: TruthTable = INPUTS[0] | INPUTS[1];
/// `i0 ^ i1`.
pub const XOR: TruthTable = INPUTS[0] ^ INPUTS[1];
/// `if i2 { i1 } else { i0 }`.
pub const MUX: TruthTable = 0xca;

/// Returns the function whose output is always `value`.
pub const fn from_constant(value: bool) -> TruthTable {
    if value { TruthTable::MAX } else { 0 }
}

/// Returns the function that `table` computes when its inputs are the functions `inputs`.
pub fn compose_tables(table: TruthTable, inputs: [TruthTable; 3]) -> TruthTable {
    let select_row = |bit: usize| {
        (0..3)
            .map(|pin| (inputs[pin] >> bit & 1) << pin)
            .sum::<u8>()
    };
    (0..8)
        .map(|bit| (table >> select_row(bit) & 1) << bit)
        .sum()
}

/// Returns whether the output of `table` depends on input `pin`.
pub fn has_dependency(table: TruthTable, pin: usize) -> bool {
    // The shift aligns each row in which the input is 1 with the same row in which it is 0.
    (table ^ table >> (1 << pin)) & !INPUTS[pin] != 0
}
