//! Lists the instructions and the math functions for which the runtime has a shadow computation.

/// An operation that the runtime implements as the function `dotcheck_NAME`.
#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    pub operand_count: usize,
}

impl Operation {
    const fn new(name: &'static str, operand_count: usize) -> Self {
        Self {
            name,
            operand_count,
        }
    }
}

/// The conversion from a wider format or from an integer.
pub const CONVERSION: Operation = Operation::new("convert", 1);
/// The operations that `inline.c` implements, other than the conversion.
const INLINE_OPERATIONS: [Operation; 10] = [
    Operation::new("fadd", 2),
    Operation::new("fsub", 2),
    Operation::new("fmul", 2),
    Operation::new("fdiv", 2),
    Operation::new("fma", 3),
    Operation::new("sqrt", 1),
    Operation::new("fabs", 1),
    Operation::new("copysign", 2),
    Operation::new("fmin", 2),
    Operation::new("fmax", 2),
];
/// The operations that `runtime.c` implements, as lines such as `UNARY(exp)`.
const MATH_FUNCTIONS: &str = include_str!("../../runtime/math_functions.inc");

/// Returns every operation that the runtime implements.
pub fn iter_operations() -> impl Iterator<Item = Operation> {
    let math_functions = MATH_FUNCTIONS.lines().filter_map(|line| {
        let (macro_name, name) = line.strip_suffix(')')?.split_once('(')?;
        Some(Operation::new(
            name,
            if macro_name == "UNARY" { 1 } else { 2 },
        ))
    });
    INLINE_OPERATIONS
        .into_iter()
        .chain([CONVERSION])
        .chain(math_functions)
}

/// Returns the operation of an opcode, of an intrinsic's base name or of a C function's name.
pub fn find_operation(name: &str) -> Option<Operation> {
    let name = match name {
        "fmuladd" => "fma",
        "frem" => "fmod",
        "minnum" | "minimum" => "fmin",
        "maxnum" | "maximum" => "fmax",
        // A function named `convert` in the program is unrelated to the runtime's `CONVERSION`.
        "convert" => return None,
        _ => name,
    };
    iter_operations().find(|operation| operation.name == name)
}

/// Returns the base name of an intrinsic, such as `fadd` for
/// `@llvm.experimental.constrained.fadd.f32`, or `None` if `callee` is not an intrinsic.
pub fn get_intrinsic_name(callee: &str) -> Option<&str> {
    let name = callee.strip_prefix("@llvm.")?;
    name.strip_prefix("experimental.constrained.")
        .unwrap_or(name)
        .split('.')
        .next()
}

/// Returns the operation of a C library function, in its `double` or its `float` version.
pub fn find_library_operation(callee: &str) -> Option<Operation> {
    let find_math_function = |name: &str| {
        // <math.h> has functions with these names, but they narrow their result to `float`.
        let is_narrowing = ["fadd", "fsub", "fmul", "fdiv"].contains(&name);
        find_operation(name).filter(|_| !is_narrowing)
    };
    let name = callee.strip_prefix('@')?;
    find_math_function(name).or_else(|| find_math_function(name.strip_suffix('f')?))
}
