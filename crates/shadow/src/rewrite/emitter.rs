//! The state and the basic operations for writing one instrumented function.

use std::collections::{HashMap, HashSet};

use super::context::ModuleContext;
use super::function::Function;
use super::line_table::LineTable;
use super::syntax::Operand;
use super::types::Scalar;
use crate::counts::RECORD_SIZE;
use crate::location::SourceLocation;

/// The IR type of a shadow value, which is `ShadowValue` in `runtime.h`.
pub const SHADOW_TYPE: &str = "<2 x double>";
/// The shadow of a value that has no error.
pub const EXACT_SHADOW: &str = "zeroinitializer";

/// Returns the IR name of the shadow of the scalar (`float` or `double`) at `scalar_index` in
/// `value`. A constant's shadow is exact.
///
/// The name is derived from the value's name, because a `phi` can use it before its definition.
pub fn get_shadow_name(value: &str, scalar_index: usize) -> String {
    match value.strip_prefix('%') {
        Some(name) => format!("%\"shadow{scalar_index} {}\"", name.trim_matches('"')),
        None => EXACT_SHADOW.into(),
    }
}

/// Returns the name of the `double` that the runtime recomputes for a scalar of a fusible result.
pub fn get_recomputed_name(value: &str, scalar: &Scalar) -> String {
    let name = value.trim_start_matches('%').trim_matches('"');
    format!("%\"recomputed{} {name}\"", scalar.index)
}

/// An edge of the control-flow graph. Both blocks are named with their `%`.
#[derive(PartialEq, Eq, Hash)]
pub struct BlockEdge {
    pub source: String,
    pub destination: String,
}

pub struct Emitter<'a> {
    pub context: &'a ModuleContext<'a>,
    pub function: &'a Function<'a>,
    pub promotable_variables: HashSet<&'a str>,
    /// The results that the code generator may fuse into their only user. A read by the
    /// instrumentation would prevent that fusion, so the runtime recomputes each of them.
    pub fusible_results: HashSet<&'a str>,
    /// For the normal edge of each `invoke`, the new block that is inserted on it.
    pub continuation_blocks: HashMap<BlockEdge, String>,
    /// The basic block that is being written, with its `%`.
    pub current_block: String,
    /// The source line to which the current instruction is attributed. `None` means the line that
    /// called this library function.
    pub current_location: Option<SourceLocation>,
    pub output: String,
    pub has_used_records: bool,
    pub has_called_runtime: bool,
    line_table: &'a mut LineTable,
    temporary_count: usize,
}

impl<'a> Emitter<'a> {
    pub fn new(
        context: &'a ModuleContext,
        function: &'a Function,
        line_table: &'a mut LineTable,
    ) -> Self {
        Self {
            context,
            function,
            promotable_variables: function.find_promotable_variables(),
            fusible_results: function.find_fusible_results(),
            continuation_blocks: HashMap::new(),
            current_block: String::new(),
            current_location: context.find_user_location(function),
            output: String::new(),
            has_used_records: false,
            has_called_runtime: false,
            line_table,
            temporary_count: 0,
        }
    }

    pub fn emit_line(&mut self, text: &str) {
        self.output.extend([text, "\n"]);
    }

    /// Assigns `expression` to a new temporary, and returns its name.
    pub fn emit_temporary(&mut self, expression: &str) -> String {
        self.temporary_count += 1;
        let name = format!("%dotcheck.{}", self.temporary_count);
        self.emit_line(&format!("{name} = {expression}"));
        name
    }

    /// Defines the shadow `name` as a copy of the shadow `source`.
    pub fn emit_shadow_copy(&mut self, name: &str, source: &str) {
        self.emit_line(&format!(
            "{name} = bitcast {SHADOW_TYPE} {source} to {SHADOW_TYPE}"
        ));
    }

    /// Gives each scalar of `result` the shadow of the same scalar of the value `source`.
    pub fn emit_shadow_copies(&mut self, result: &Operand, source: &str) {
        for Scalar { index, .. } in self.list_scalars(result) {
            let name = get_shadow_name(&result.value, index);
            self.emit_shadow_copy(&name, &get_shadow_name(source, index));
        }
    }

    /// Calls the runtime's `dotcheck_FUNCTION`, which returns nothing.
    pub fn emit_runtime_call(&mut self, function: &str, arguments: &str) {
        self.has_called_runtime = true;
        self.emit_line(&format!("call void @dotcheck_{function}({arguments})"));
    }

    /// Defines the shadow `name` as the result of the runtime's `dotcheck_FUNCTION`.
    pub fn emit_shadow_call(&mut self, name: &str, function: &str, arguments: &str) {
        self.has_called_runtime = true;
        self.emit_line(&format!(
            "{name} = call {SHADOW_TYPE} @dotcheck_{function}({arguments})"
        ));
    }

    /// Returns the address of the first record (set of counters) of the current source line.
    pub fn emit_line_address(&mut self) -> String {
        self.has_used_records = true;
        let Some(location) = &self.current_location else {
            return "%dotcheck.caller".into();
        };
        let offset = self.line_table.get_record_offset(location);
        self.emit_temporary(&format!("add i64 %dotcheck.records, {offset}"))
    }

    /// Returns the address of the current line's record for the format of `scalar`.
    pub fn emit_record_address(&mut self, scalar: &Scalar) -> String {
        let line_address = self.emit_line_address();
        if scalar.is_float {
            return line_address;
        }
        self.emit_temporary(&format!("add i64 {line_address}, {RECORD_SIZE}"))
    }

    pub fn list_scalars(&self, operand: &Operand) -> Vec<Scalar> {
        self.context.types.list_scalars(&operand.type_name)
    }

    pub fn has_scalars(&self, operand: &Operand) -> bool {
        !self.list_scalars(operand).is_empty()
    }

    /// Returns the value of `scalar` within `operand`.
    fn emit_scalar(&mut self, operand: &Operand, scalar: &Scalar) -> String {
        let mut value = operand.value.clone();
        if !scalar.path.is_empty() {
            let indices: String = scalar
                .path
                .iter()
                .map(|index| format!(", {index}"))
                .collect();
            value = self.emit_temporary(&format!("extractvalue {operand}{indices}"));
        }
        if let Some(lane) = &scalar.lane {
            let vector = Operand::new(&lane.vector_type, &value);
            value = self.emit_temporary(&format!("extractelement {vector}, i32 {}", lane.index));
        }
        // Vectorised code leaves some lanes undefined, and the runtime branches on its arguments.
        self.emit_temporary(&format!("freeze {} {value}", scalar.get_type()))
    }

    /// Returns the value of `scalar` within `operand`, as a `double`.
    pub fn emit_double(&mut self, operand: &Operand, scalar: &Scalar) -> String {
        if self.fusible_results.contains(operand.value.as_str()) {
            return get_recomputed_name(&operand.value, scalar);
        }
        let value = self.emit_scalar(operand, scalar);
        if !scalar.is_float {
            return value;
        }
        self.emit_temporary(&format!("fpext float {value} to double"))
    }

    /// Returns the encoding of `scalar` within `operand`, as an `i64`.
    pub fn emit_bits(&mut self, operand: &Operand, scalar: &Scalar) -> String {
        let value = self.emit_scalar(operand, scalar);
        if !scalar.is_float {
            return self.emit_temporary(&format!("bitcast double {value} to i64"));
        }
        let bits = self.emit_temporary(&format!("bitcast float {value} to i32"));
        self.emit_temporary(&format!("zext i32 {bits} to i64"))
    }

    /// Returns a pointer or an unsigned integer as an `i64`.
    pub fn emit_integer(&mut self, operand: &Operand) -> String {
        let type_name = &operand.type_name;
        if type_name.ends_with('*') || type_name.starts_with("ptr") {
            self.emit_temporary(&format!("ptrtoint {operand} to i64"))
        } else if type_name == "i64" {
            operand.value.clone()
        } else {
            self.emit_temporary(&format!("zext {operand} to i64"))
        }
    }
}
