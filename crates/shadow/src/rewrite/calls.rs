//! Emits the shadows of calls, parameters and return values.
//!
//! Function signatures do not change, so that instrumented and uninstrumented code can call each
//! other. Shadows are passed in the runtime's numbered, thread-local slots instead.

use super::emitter::{BlockEdge, Emitter, SHADOW_TYPE, get_shadow_name};
use super::operations::{Operation, find_library_operation, find_operation, get_intrinsic_name};
use super::syntax::{
    Call, Instruction, Operand, is_untracked_float, split_words, strip_delimiters,
};

/// The index of the first slot of a return value. It is half of `kSlotCount` in `runtime.h`.
const FIRST_RESULT_SLOT: usize = 64;

/// Returns the type of the struct that `argument` passes in memory, if it has `byval`.
fn get_byval_type(argument: &str) -> Option<&str> {
    let mut words = split_words(argument).into_iter();
    words
        .find_map(|word| word.strip_prefix("byval"))
        .map(strip_delimiters)
}

/// How the shadow of a call's result is computed.
enum CallKind<'a> {
    /// The runtime implements the callee as an operation on the first arguments.
    Operation(Operation),
    /// The callee is another intrinsic, which has this base name.
    Intrinsic(&'a str),
    /// The callee is a function, which exchanges shadows through slots if it is instrumented.
    Function,
}

impl Emitter<'_> {
    /// Names a new block, called a continuation block, for the normal (not unwinding) edge of each
    /// `invoke`. The code that follows an `invoke` needs such a block, and a `phi` must know its
    /// name in advance.
    pub fn plan_continuation_blocks(&mut self) {
        let mut block = String::new();
        for (index, instruction) in self.function.body.iter().enumerate() {
            if let Some(label) = instruction.parse_label() {
                block = format!("%{label}");
            } else if let Some(successor) = instruction.parse_normal_successor() {
                let edge = BlockEdge {
                    source: block.clone(),
                    destination: successor.into(),
                };
                self.continuation_blocks
                    .insert(edge, format!("%dotcheck.continuation{index}"));
            }
        }
    }

    pub fn receive_parameters(&mut self) {
        let mut slot = 0;
        for text in self.function.list_parameters() {
            let parameter = Operand::from_text(text);
            let Some(struct_type) = get_byval_type(text) else {
                slot += self.receive_shadows(&parameter, slot);
                continue;
            };
            // The address of element 1 of an array at address 0 is the size of the struct.
            let null = parameter.with_value("null");
            let end = self.emit_temporary(&format!("getelementptr {struct_type}, {null}, i32 1"));
            let address = self.emit_integer(&parameter);
            let size = self.emit_integer(&parameter.with_value(&end));
            self.emit_runtime_call(
                "receive_struct",
                &format!("i64 {slot}, i64 {address}, i64 {size}"),
            );
            slot += 1;
        }
    }

    fn send_arguments(&mut self, call: &Call) {
        let mut slot = 0;
        for text in &call.arguments {
            let argument = Operand::from_text(text);
            if get_byval_type(text).is_some() {
                let address = self.emit_integer(&argument);
                self.emit_runtime_call("send_struct", &format!("i64 {slot}, i64 {address}"));
                slot += 1;
            } else {
                slot += self.send_shadows(&argument, slot);
            }
        }
    }

    /// Sends the shadow of a return value, unless a tail call has already left it in the slots.
    pub fn send_return_value(&mut self, value: &Operand) {
        let is_tail_call_result = |instruction: &Instruction| {
            instruction.result == value.value && instruction.is_mandatory_tail_call()
        };
        if self.has_scalars(value) && !self.function.body.iter().any(is_tail_call_result) {
            self.send_shadows(value, FIRST_RESULT_SLOT);
        }
    }

    /// Writes the shadows of `value` to consecutive slots, and returns the number of slots.
    fn send_shadows(&mut self, value: &Operand, first_slot: usize) -> usize {
        let scalars = self.list_scalars(value);
        for scalar in &scalars {
            let slot = first_slot + scalar.index;
            let bits = self.emit_bits(value, scalar);
            let shadow = get_shadow_name(&value.value, scalar.index);
            let arguments = format!("i64 {slot}, i64 {bits}, {SHADOW_TYPE} {shadow}");
            self.emit_runtime_call("send_shadow", &arguments);
        }
        scalars.len()
    }

    /// Reads the shadows of `value` from consecutive slots, and returns the number of slots.
    fn receive_shadows(&mut self, value: &Operand, first_slot: usize) -> usize {
        let scalars = self.list_scalars(value);
        for scalar in &scalars {
            let slot = first_slot + scalar.index;
            let record = self.emit_record_address(scalar);
            let bits = self.emit_bits(value, scalar);
            let name = get_shadow_name(&value.value, scalar.index);
            let arguments = format!("i64 {record}, i64 {slot}, i64 {bits}");
            self.emit_shadow_call(&name, "receive_shadow", &arguments);
        }
        scalars.len()
    }

    fn is_external(&self, callee: &str) -> bool {
        !self.context.defined_functions.contains(callee)
    }

    fn classify_call<'a>(
        &self,
        callee: &'a str,
        result: &Operand,
        arguments: &[Operand],
    ) -> CallKind<'a> {
        let intrinsic_name = get_intrinsic_name(callee);
        let operation = match intrinsic_name {
            Some(name) => find_operation(name),
            None if self.is_external(callee) => find_library_operation(callee),
            None => None,
        };
        if let Some(operation) = operation
            && let Some(operands) = arguments.get(..operation.operand_count)
            && operands
                .iter()
                .all(|operand| operand.type_name == result.type_name)
            && self.has_scalars(result)
        {
            return CallKind::Operation(operation);
        }
        intrinsic_name.map_or(CallKind::Function, CallKind::Intrinsic)
    }

    /// Emits a `call` or an `invoke`, with the code that precedes and follows it.
    pub fn instrument_call(&mut self, instruction: &Instruction, call: &Call) {
        let result = Operand::new(&call.return_type, instruction.result);
        let arguments: Vec<Operand> = call
            .arguments
            .iter()
            .map(|text| Operand::from_text(text))
            .collect();
        let kind = self.classify_call(call.callee, &result, &arguments);
        if matches!(kind, CallKind::Function) {
            self.send_arguments(call);
        }
        if self
            .context
            .caller_attributed_functions
            .contains(call.callee)
        {
            let line_address = self.emit_line_address();
            self.emit_runtime_call("set_caller", &format!("i64 {line_address}"));
        }
        let successor = instruction.parse_normal_successor();
        match successor {
            Some(successor) => self.emit_invoke_with_continuation(instruction, successor),
            None => self.emit_line(instruction.text),
        }
        // LLVM allows no instruction between a mandatory tail call and its `ret`.
        if !instruction.is_mandatory_tail_call() {
            self.instrument_call_result(kind, call.callee, &result, &arguments);
        }
        if let Some(successor) = successor {
            self.emit_line(&format!("br label {successor}"));
        }
    }

    /// Emits an `invoke` that returns to its continuation block, and starts that block.
    fn emit_invoke_with_continuation(&mut self, invoke: &Instruction, successor: &str) {
        let edge = BlockEdge {
            source: self.current_block.clone(),
            destination: successor.into(),
        };
        let continuation = self.continuation_blocks[&edge].clone();
        let format_target = |block: &str| format!(" to label {block} unwind");
        self.emit_line(
            &invoke
                .text
                .replace(&format_target(successor), &format_target(&continuation)),
        );
        self.emit_line(&format!("{}:", continuation.trim_start_matches('%')));
    }

    fn instrument_call_result(
        &mut self,
        kind: CallKind,
        callee: &str,
        result: &Operand,
        arguments: &[Operand],
    ) {
        match kind {
            CallKind::Operation(operation) => {
                self.instrument_operation(operation, result, &arguments[..operation.operand_count]);
            }
            CallKind::Intrinsic(opcode @ ("fpext" | "fptrunc" | "sitofp" | "uitofp")) => {
                self.instrument_cast(opcode, &arguments[0], result);
            }
            CallKind::Intrinsic(name @ ("memcpy" | "memmove" | "memset")) => {
                self.instrument_memory_function(name, result, arguments);
            }
            CallKind::Intrinsic(_) => self.count_untracked_operation(result),
            CallKind::Function
                if self.is_external(callee) && is_untracked_float(&result.type_name) =>
            {
                self.count_untracked_operation(result);
            }
            CallKind::Function => {
                self.receive_shadows(result, FIRST_RESULT_SLOT);
                self.instrument_memory_function(callee.trim_start_matches('@'), result, arguments);
            }
        }
    }
}
