//! The instruction set of an abstract processor with SIMD registers, each of which holds one plane
//! (the value of one net in every instance).

use dotcheck_core::circuit::truth_table::TruthTable;

/// The index of a plane in memory. For a constant, an input or a flip-flop, the slot equals the
/// net's index. The slots of the outputs follow, and then the slots for spilled registers.
pub(super) type Slot = usize;

pub(super) type Register = usize;

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(Register),
    Memory(Slot),
}

#[derive(Clone, Copy)]
pub(super) enum Instruction {
    Load {
        destination: Register,
        source: Operand,
    },
    Store {
        destination: Slot,
        source: Register,
    },
    /// Sets `destination` to the function `table` of `first`, `second` and its own previous value.
    Logic {
        destination: Register,
        first: Register,
        second: Operand,
        table: TruthTable,
    },
}

/// The straight-line code of one clock cycle.
pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// The number of planes of memory that the code uses.
    pub slot_count: usize,
}
