//! Renders a program as assembly for AVX-512 and AVX2, or as C for any other processor.

use std::fmt::Write;

use dotcheck_core::circuit::truth_table::{
    AND, AND_NOT, INPUTS, OR, TruthTable, XOR, compose_tables,
};
use dotcheck_core::simd::Isa;

use super::instruction::{Instruction, Operand, Program};
use crate::netlist::planes::Plane;

const PLANE_BYTES: usize = size_of::<Plane>();
/// The number of planes that AVX-512 can address from one base register with a one-byte offset.
const SLOTS_PER_BASE: usize = 256;
/// Each of these registers points to the middle of [`SLOTS_PER_BASE`] slots. Short offsets matter
/// because the speed of the generated code is limited by instruction fetch.
const BASE_REGISTERS: [&str; 9] = ["rdi", "rsi", "rdx", "rcx", "rax", "r8", "r9", "r10", "r11"];
/// The portable code computes a plane as this many 16-byte vectors, in one loop iteration each.
const C_VECTORS_PER_PLANE: usize = PLANE_BYTES / 16;
/// A compiler's run time grows faster than the length of a function, so the C code is split.
const MAX_C_FUNCTION_INSTRUCTIONS: usize = 400;

pub(super) fn get_register_count(isa: Isa) -> usize {
    if isa == Isa::Avx512 { 32 } else { 16 }
}

/// Returns the source of a function `name`, whose only argument is the address of slot 0.
pub(super) fn render_function(name: &str, program: &Program, isa: Isa) -> String {
    match isa {
        Isa::Portable => render_c_function(name, program),
        Isa::Avx2 | Isa::Avx512 => render_assembly_function(name, program, isa),
    }
}

fn render_operand(operand: Operand, isa: Isa) -> String {
    match operand {
        Operand::Register(index) => match isa {
            Isa::Avx512 => format!("%zmm{index}"),
            Isa::Avx2 => format!("%ymm{index}"),
            Isa::Portable => format!("r{index}"),
        },
        Operand::Memory(slot) if isa == Isa::Portable => {
            format!("m[{}]", C_VECTORS_PER_PLANE * slot)
        }
        Operand::Memory(slot) => {
            let last_base = if isa == Isa::Avx512 {
                BASE_REGISTERS.len() - 1
            } else {
                0
            };
            let base = (slot / SLOTS_PER_BASE).min(last_base);
            let base_slot = SLOTS_PER_BASE * base + SLOTS_PER_BASE / 2;
            let offset = (slot as isize - base_slot as isize) * PLANE_BYTES as isize;
            format!("{offset}(%{})", BASE_REGISTERS[base])
        }
    }
}

fn render_move(destination: Operand, source: Operand, isa: Isa) -> String {
    let destination = render_operand(destination, isa);
    let source = render_operand(source, isa);
    match isa {
        Isa::Portable => format!("{destination}={source};\n"),
        Isa::Avx2 | Isa::Avx512 => format!("vmovaps {source},{destination}\n"),
    }
}

/// Renders a logic instruction. `operands` are its destination, its first and its second operand.
fn render_logic(operands: [Operand; 3], table: TruthTable, isa: Isa) -> String {
    let [destination, first, second] = operands.map(|operand| render_operand(operand, isa));
    let render_binary = |mnemonic: &str, c_expression: String| match isa {
        Isa::Avx512 => format!("vp{mnemonic}d {second},{first},{destination}\n"),
        Isa::Avx2 => format!("vp{mnemonic} {second},{first},{destination}\n"),
        Isa::Portable => format!("{destination}={c_expression};\n"),
    };
    match table {
        AND => render_binary("and", format!("{first}&{second}")),
        AND_NOT => render_binary("andn", format!("~{first}&{second}")),
        OR => render_binary("or", format!("{first}|{second}")),
        XOR => render_binary("xor", format!("{first}^{second}")),
        _ => {
            assert_eq!(
                isa,
                Isa::Avx512,
                "the netlist must be lowered to two-input gates"
            );
            // In the truth table of `vpternlogd`, bit 0 of the index is the `second` operand. In
            // `table` it is the `first` operand, so inputs 0 and 1 are swapped.
            let table = compose_tables(table, [INPUTS[1], INPUTS[0], INPUTS[2]]);
            format!("vpternlogd ${table},{second},{first},{destination}\n")
        }
    }
}

fn render_instructions(instructions: &[Instruction], isa: Isa) -> String {
    let render_instruction = |instruction: &Instruction| match *instruction {
        Instruction::Load {
            destination,
            source,
        } => render_move(Operand::Register(destination), source, isa),
        Instruction::Store {
            destination,
            source,
        } => render_move(Operand::Memory(destination), Operand::Register(source), isa),
        Instruction::Logic {
            destination,
            first,
            second,
            table,
        } => render_logic(
            [
                Operand::Register(destination),
                Operand::Register(first),
                second,
            ],
            table,
            isa,
        ),
    };
    instructions.iter().map(render_instruction).collect()
}

fn render_assembly_function(name: &str, program: &Program, isa: Isa) -> String {
    let mut text = format!(".text\n.globl {name}\n.type {name},@function\n{name}:\n");
    _ = writeln!(text, "add ${},%rdi", SLOTS_PER_BASE / 2 * PLANE_BYTES);
    for (index, register) in BASE_REGISTERS.iter().enumerate().skip(1) {
        _ = writeln!(
            text,
            "lea {}(%rdi),%{register}",
            SLOTS_PER_BASE * index * PLANE_BYTES
        );
    }
    let body = render_instructions(&program.instructions, isa);
    if isa == Isa::Avx2 {
        // An AVX2 register holds half of a plane, so the body runs once for each half. Planes are
        // aligned to 64 bytes, so bit 5 of `rdi` is set only during the second iteration.
        _ = writeln!(text, "1:\n{body}add $32,%rdi\ntest $32,%edi\njnz 1b");
    } else {
        text += &body;
    }
    text + "vzeroupper\nret\n.section .note.GNU-stack,\"\",@progbits\n"
}

/// In the generated code, `V` is the vector type, `m` is the memory, and `s` saves the registers
/// between the parts of the function.
fn render_c_function(name: &str, program: &Program) -> String {
    let register_count = get_register_count(Isa::Portable);
    let prologue: String = (0..register_count)
        .map(|index| format!("V r{index}=s[{index}];"))
        .collect();
    let epilogue: String = (0..register_count)
        .map(|index| format!("s[{index}]=r{index};"))
        .collect();
    let mut text = "typedef unsigned V __attribute__((vector_size(16)));\n".to_string();
    let mut calls = String::new();
    for (index, part) in program
        .instructions
        .chunks(MAX_C_FUNCTION_INSTRUCTIONS)
        .enumerate()
    {
        let body = render_instructions(part, Isa::Portable);
        _ = writeln!(
            text,
            "__attribute__((noinline)) static void {name}{index}(volatile V *m, V *s)"
        );
        _ = writeln!(text, "{{{prologue}\n{body}{epilogue}}}");
        _ = writeln!(calls, "{name}{index}(m + i, s);");
    }
    _ = writeln!(
        text,
        "void {name}(V *m) {{ V s[{register_count}] = {{0}}; \
         for (int i = 0; i < {C_VECTORS_PER_PLANE}; ++i) {{\n{calls}}} }}"
    );
    text
}
