//! Instruments a function: it copies each instruction, and adds the code for its shadow.

use super::context::ModuleContext;
use super::emitter::{BlockEdge, Emitter, SHADOW_TYPE, get_shadow_name};
use super::function::Function;
use super::line_table::LineTable;
use super::operations::find_operation;
use super::syntax::{Instruction, Operand, split_top_level, split_words, strip_delimiters};
use crate::location::SourceLocation;

/// Returns whether the instrumented `function` updates the counters of any source line.
pub fn needs_line_records(context: &ModuleContext, function: &Function) -> bool {
    let mut line_table = LineTable::default();
    let mut emitter = Emitter::new(context, function, &mut line_table);
    emitter.instrument_body();
    emitter.has_used_records
}

/// Returns the text of the instrumented `function`, and adds its lines to `line_table`.
pub fn instrument_function(
    context: &ModuleContext,
    function: &Function,
    line_table: &mut LineTable,
) -> String {
    let mut emitter = Emitter::new(context, function, line_table);
    // The prologue depends on what the body uses, so it is emitted second.
    emitter.instrument_body();
    let body = std::mem::take(&mut emitter.output);
    emitter.emit_prologue();
    emitter.output + &body + "}\n"
}

/// One entry `[ value, block ]` of a `phi`.
struct IncomingValue<'a> {
    value: &'a str,
    block: String,
}

impl Emitter<'_> {
    /// Emits the header, the first label, and the addresses of the records that the body uses.
    fn emit_prologue(&mut self) {
        let function = self.function;
        self.emit_line(function.header);
        if let Some(label) = function.body.first().and_then(Instruction::parse_label) {
            self.emit_line(&format!("{label}:"));
        }
        if self.has_called_runtime {
            self.emit_line("%dotcheck.records = call i64 @dotcheck.get_module_records()");
        }
        let is_library_function = self.context.find_user_location(function).is_none();
        if self.has_used_records && is_library_function {
            // If no caller has set its line, the function's operations are attributed to the line
            // of its definition.
            let debug_info = &self.context.debug_info;
            let definition = function
                .get_debug_node()
                .and_then(|node| debug_info.find_location(node));
            self.current_location = Some(definition.unwrap_or_else(SourceLocation::create_unknown));
            let default_address = self.emit_line_address();
            self.emit_line(&format!(
                "%dotcheck.caller = call i64 @dotcheck_take_caller(i64 {default_address})"
            ));
        }
    }

    fn instrument_body(&mut self) {
        self.plan_continuation_blocks();
        self.receive_parameters();
        let debug_info = &self.context.debug_info;
        for (index, instruction) in self.function.body.iter().enumerate() {
            if let Some(label) = instruction.parse_label() {
                self.current_block = format!("%{label}");
                // The prologue has the label of the entry block.
                if index == 0 {
                    continue;
                }
            }
            // An instruction that has no line of user code is attributed to the previous line.
            let location = instruction
                .debug_node
                .and_then(|node| debug_info.find_user_location(node));
            if location.is_some() {
                self.current_location = location;
            }
            self.instrument_instruction(instruction);
        }
    }

    fn instrument_instruction(&mut self, instruction: &Instruction) {
        if let Some(call) = instruction.parse_call() {
            return self.instrument_call(instruction, &call);
        }
        match instruction.opcode {
            "phi" => return self.instrument_phi(instruction),
            "ret" => self.send_return_value(&instruction.parse_operand(0)),
            _ => {}
        }
        self.emit_line(instruction.text);
        if self.fusible_results.contains(instruction.result) {
            self.recompute_result(instruction);
        }
        self.emit_result_shadow(instruction);
    }

    /// Emits the code that follows an instruction other than a call or a `phi`.
    fn emit_result_shadow(&mut self, instruction: &Instruction) {
        let opcode = instruction.opcode;
        let first = instruction.parse_operand(0);
        // `result` is valid only for the opcodes whose first field has the result's type.
        let result = first.with_value(instruction.result);
        match opcode {
            "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => {
                let operation = find_operation(opcode).expect("the runtime has these operations");
                let second = first.with_value(instruction.get_field(1));
                self.instrument_operation(operation, &result, &[first, second]);
            }
            "fneg" => self.instrument_negation(instruction.result, &first),
            "fpext" | "fptrunc" | "sitofp" | "uitofp" | "bitcast" => {
                if let Some((source, result_type)) = instruction.get_field(0).rsplit_once(" to ") {
                    let result = Operand::new(result_type, instruction.result);
                    self.instrument_cast(opcode, &Operand::from_text(source), &result);
                }
            }
            "alloca" => self.instrument_alloca(&result),
            "load" => self.instrument_load(&result, &instruction.parse_operand(1)),
            "store" => self.instrument_store(&first, &instruction.parse_operand(1)),
            "freeze" => self.emit_shadow_copies(&result, &first.value),
            "select" => self.instrument_select(instruction),
            "extractelement" => self.instrument_extract_element(instruction),
            "insertelement" => self.instrument_insert_element(instruction),
            "shufflevector" => self.instrument_shuffle(instruction),
            "extractvalue" => self.instrument_extract_value(instruction),
            "insertvalue" => self.instrument_insert_value(instruction),
            "atomicrmw" | "va_arg" => {
                let result = instruction.parse_operand(1).with_value(instruction.result);
                self.count_untracked_operation(&result);
            }
            _ => {}
        }
    }

    /// Parses an entry of a `phi`. If its block ends in an `invoke`, the entry gets that `invoke`'s
    /// continuation block, which the instrumentation inserts on the `invoke`'s normal edge.
    fn parse_incoming_value<'a>(&self, entry: &'a str) -> Option<IncomingValue<'a>> {
        let [value, block] = split_top_level(strip_delimiters(entry), b',')[..] else {
            return None;
        };
        let edge = BlockEdge {
            source: block.into(),
            destination: self.current_block.clone(),
        };
        let block = self
            .continuation_blocks
            .get(&edge)
            .cloned()
            .unwrap_or(edge.source);
        Some(IncomingValue { value, block })
    }

    /// Emits a `phi` with updated predecessors, and one more `phi` for each of its shadows.
    fn instrument_phi(&mut self, phi: &Instruction) {
        // The first field has the flags, the type and the first entry.
        let mut type_words = split_words(phi.get_field(0));
        let entries = type_words
            .pop()
            .into_iter()
            .chain(phi.fields.iter().skip(1).copied());
        let incoming_values: Vec<IncomingValue> = entries
            .filter_map(|entry| self.parse_incoming_value(entry))
            .collect();
        let format_entries = |format_value: &dyn Fn(&str) -> String| {
            let entries = incoming_values
                .iter()
                .map(|entry| format!("[ {}, {} ]", format_value(entry.value), entry.block));
            entries.collect::<Vec<_>>().join(", ")
        };
        let flags_and_type = type_words.join(" ");
        let entries = format_entries(&str::to_owned);
        self.emit_line(&format!("{} = phi {flags_and_type} {entries}", phi.result));
        for scalar in self.list_scalars(&Operand::from_text(&flags_and_type)) {
            let name = get_shadow_name(phi.result, scalar.index);
            let entries = format_entries(&|value| get_shadow_name(value, scalar.index));
            self.emit_line(&format!("{name} = phi {SHADOW_TYPE} {entries}"));
        }
    }
}
