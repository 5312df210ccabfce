//! Emits the shadows of arithmetic instructions and conversions.

use super::emitter::{EXACT_SHADOW, Emitter, SHADOW_TYPE, get_recomputed_name, get_shadow_name};
use super::operations::{CONVERSION, Operation};
use super::syntax::{Instruction, Operand, is_untracked_float};

impl Emitter<'_> {
    /// Emits the shadow of an operation that applies to each scalar (`float` or `double`) of its
    /// operands.
    pub fn instrument_operation(
        &mut self,
        operation: Operation,
        result: &Operand,
        operands: &[Operand],
    ) {
        if is_untracked_float(&result.type_name) {
            return self.count_untracked_operation(result);
        }
        for scalar in self.list_scalars(result) {
            let mut operand_arguments = String::new();
            for operand in operands {
                // The operand of a conversion has a different type from the result.
                let operand_scalar = self.list_scalars(operand).swap_remove(scalar.index);
                let value = self.emit_double(operand, &operand_scalar);
                let shadow = get_shadow_name(&operand.value, scalar.index);
                operand_arguments += &format!(", double {value}, {SHADOW_TYPE} {shadow}");
            }
            let record = self.emit_record_address(&scalar);
            let value = self.emit_double(result, &scalar);
            let is_float = u8::from(scalar.is_float);
            let arguments =
                format!("i64 {record}, i32 {is_float}, double {value}{operand_arguments}");
            let name = get_shadow_name(&result.value, scalar.index);
            self.emit_shadow_call(&name, operation.name, &arguments);
        }
    }

    pub fn instrument_negation(&mut self, result: &str, operand: &Operand) {
        for scalar in self.list_scalars(operand) {
            let argument = format!(
                "{SHADOW_TYPE} {}",
                get_shadow_name(&operand.value, scalar.index)
            );
            self.emit_shadow_call(
                &get_shadow_name(result, scalar.index),
                "negate_shadow",
                &argument,
            );
        }
    }

    pub fn instrument_cast(&mut self, opcode: &str, source: &Operand, result: &Operand) {
        let scalar_count = self.list_scalars(result).len();
        if scalar_count == 0 {
            return;
        }
        if ["sitofp", "uitofp"].contains(&opcode) {
            // The integer, converted to double, is taken as the exact operand.
            let double_type = result.type_name.replace("float", "double");
            let value = self.emit_temporary(&format!("{opcode} {source} to {double_type}"));
            let exact_operand = Operand::new(&double_type, &value);
            self.emit_shadow_copies(&exact_operand, EXACT_SHADOW);
            self.instrument_operation(CONVERSION, result, &[exact_operand]);
        } else if self.list_scalars(source).len() != scalar_count {
            self.count_untracked_operation(result);
        } else if opcode == "fptrunc" {
            self.instrument_operation(CONVERSION, result, std::slice::from_ref(source));
        } else {
            self.emit_shadow_copies(result, &source.value);
        }
    }

    /// Counts an operation that has no shadow computation, if its result is floating-point, and
    /// treats that result as exact.
    pub fn count_untracked_operation(&mut self, result: &Operand) {
        if is_untracked_float(&result.type_name) || self.has_scalars(result) {
            let record = self.emit_line_address();
            self.emit_runtime_call("count_untracked_operation", &format!("i64 {record}"));
            self.emit_shadow_copies(result, EXACT_SHADOW);
        }
    }

    /// Computes a second time a result that the code generator may fuse into its only user. If the
    /// instrumentation read the original result, that second use would prevent the fusion.
    pub fn recompute_result(&mut self, instruction: &Instruction) {
        let left = instruction.parse_operand(0);
        for scalar in self.list_scalars(&left) {
            let name = get_recomputed_name(instruction.result, &scalar);
            let a = self.emit_double(&left, &scalar);
            if instruction.opcode == "fneg" {
                self.emit_line(&format!("{name} = fneg double {a}"));
                continue;
            }
            let b = self.emit_double(&left.with_value(instruction.get_field(1)), &scalar);
            // The runtime identifies the opcode by the letter after its `f`.
            let opcode_initial = instruction.opcode.as_bytes()[1];
            let is_float = u8::from(scalar.is_float);
            let arguments = format!("i32 {opcode_initial}, i32 {is_float}, double {a}, double {b}");
            self.emit_line(&format!(
                "{name} = call double @dotcheck_recompute_result({arguments})"
            ));
        }
    }
}
