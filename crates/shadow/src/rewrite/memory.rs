//! Emits the code that moves shadows when the program moves values through memory. A shadow holds
//! the error of one `float` or `double`.

use super::emitter::{EXACT_SHADOW, Emitter, SHADOW_TYPE, get_shadow_name};
use super::syntax::Operand;
use super::types::Scalar;

impl Emitter<'_> {
    fn is_promotable(&self, pointer: &Operand) -> bool {
        self.promotable_variables.contains(pointer.value.as_str())
    }

    /// Allocates a local shadow for each scalar of a promotable variable, which is a local variable
    /// that is only loaded and stored with its own type. `variable` has the name of the `alloca`
    /// and the allocated type.
    pub fn instrument_alloca(&mut self, variable: &Operand) {
        if !self.is_promotable(variable) {
            return;
        }
        for scalar in self.list_scalars(variable) {
            let name = get_shadow_name(&variable.value, scalar.index);
            self.emit_line(&format!("{name} = alloca {SHADOW_TYPE}"));
            self.emit_line(&format!(
                "store {SHADOW_TYPE} {EXACT_SHADOW}, {SHADOW_TYPE}* {name}"
            ));
        }
    }

    pub fn instrument_load(&mut self, result: &Operand, pointer: &Operand) {
        for scalar in self.list_scalars(result) {
            let name = get_shadow_name(&result.value, scalar.index);
            if self.is_promotable(pointer) {
                let variable = get_shadow_name(&pointer.value, scalar.index);
                self.emit_line(&format!(
                    "{name} = load {SHADOW_TYPE}, {SHADOW_TYPE}* {variable}"
                ));
                continue;
            }
            let record = self.emit_record_address(&scalar);
            let bits = self.emit_bits(result, &scalar);
            let address = self.emit_scalar_address(&result.type_name, pointer, &scalar);
            let arguments = format!("i64 {record}, i64 {address}, i64 {bits}");
            self.emit_shadow_call(&name, "load_shadow", &arguments);
        }
    }

    pub fn instrument_store(&mut self, value: &Operand, pointer: &Operand) {
        for scalar in self.list_scalars(value) {
            let shadow = get_shadow_name(&value.value, scalar.index);
            if self.is_promotable(pointer) {
                let variable = get_shadow_name(&pointer.value, scalar.index);
                self.emit_line(&format!(
                    "store {SHADOW_TYPE} {shadow}, {SHADOW_TYPE}* {variable}"
                ));
                continue;
            }
            let address = self.emit_scalar_address(&value.type_name, pointer, &scalar);
            let bits = self.emit_bits(value, &scalar);
            let arguments = format!("i64 {address}, i64 {bits}, {SHADOW_TYPE} {shadow}");
            self.emit_runtime_call("store_shadow", &arguments);
        }
    }

    /// Copies or clears shadows after a call, if `function` is a C function that copies or fills
    /// memory.
    pub fn instrument_memory_function(
        &mut self,
        function: &str,
        result: &Operand,
        arguments: &[Operand],
    ) {
        match (function, arguments) {
            (
                "memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk",
                [destination, source, size, ..],
            ) => self.emit_call_with_integers("copy_shadows", &[destination, source, size]),
            ("memset" | "__memset_chk", [destination, _, size, ..]) => {
                self.emit_call_with_integers("clear_shadows", &[destination, size]);
            }
            ("realloc", [source, size]) => {
                self.emit_call_with_integers("copy_shadows", &[result, source, size]);
            }
            _ => {}
        }
    }

    fn emit_call_with_integers(&mut self, function: &str, operands: &[&Operand]) {
        let arguments: Vec<String> = operands
            .iter()
            .map(|operand| format!("i64 {}", self.emit_integer(operand)))
            .collect();
        self.emit_runtime_call(function, &arguments.join(", "));
    }

    /// Returns, as an `i64`, the address of `scalar` within the `pointee_type` at `pointer`.
    fn emit_scalar_address(
        &mut self,
        pointee_type: &str,
        pointer: &Operand,
        scalar: &Scalar,
    ) -> String {
        let indices = scalar
            .path
            .iter()
            .chain(scalar.lane.as_ref().map(|lane| &lane.index));
        let indices: String = indices.map(|index| format!(", i32 {index}")).collect();
        let address = self.emit_temporary(&format!(
            "getelementptr {pointee_type}, {pointer}, i32 0{indices}"
        ));
        // A version of LLVM that has opaque pointers reads `float*` as `ptr`.
        let pointer_type = format!("{}*", scalar.get_type());
        self.emit_integer(&Operand::new(&pointer_type, &address))
    }
}
