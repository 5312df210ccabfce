//! Adds the definitions and declarations of the runtime's functions to a module.

use std::collections::HashSet;

use super::emitter::SHADOW_TYPE;
use super::operations::iter_operations;
use super::syntax::{Call, iter_names, split_top_level};

/// The IR signatures of the runtime's functions other than the arithmetic operations. `SHADOW`
/// abbreviates the type of a shadow value.
const SUPPORT_FUNCTIONS: [&str; 14] = [
    "SHADOW @dotcheck_negate_shadow(SHADOW)",
    "SHADOW @dotcheck_load_shadow(i64, i64, i64)",
    "SHADOW @dotcheck_receive_shadow(i64, i64, i64)",
    "void @dotcheck_store_shadow(i64, i64, SHADOW)",
    "void @dotcheck_send_shadow(i64, i64, SHADOW)",
    "void @dotcheck_send_struct(i64, i64)",
    "void @dotcheck_receive_struct(i64, i64, i64)",
    "void @dotcheck_copy_shadows(i64, i64, i64)",
    "void @dotcheck_clear_shadows(i64, i64)",
    "double @dotcheck_recompute_result(i32, i32, double, double)",
    "void @dotcheck_count_untracked_operation(i64)",
    "void @dotcheck_set_caller(i64)",
    "i64 @dotcheck_take_caller(i64)",
    "i64 @dotcheck_get_records(i64, i64, i64, i64)",
];

/// Copies the functions of `inline_runtime` into `module`, and declares the runtime's remaining
/// functions.
pub fn append_runtime(module: &mut String, inline_runtime: &str) {
    let module_functions = list_function_names(module);
    for line in inline_runtime.lines() {
        if let Some(line) = convert_runtime_line(line, &module_functions) {
            module.extend([&line, "\n"]);
        }
    }
    let operation_signatures = iter_operations().map(|operation| {
        let operands = ", double, SHADOW".repeat(operation.operand_count);
        format!(
            "SHADOW @dotcheck_{}(i64, i32, double{operands})",
            operation.name
        )
    });
    let copied_functions = list_function_names(inline_runtime);
    for signature in operation_signatures.chain(SUPPORT_FUNCTIONS.map(String::from)) {
        if !iter_names(&signature, '@').any(|name| copied_functions.contains(name)) {
            *module += &format!(
                "declare {} nounwind\n",
                signature.replace("SHADOW", SHADOW_TYPE)
            );
        }
    }
}

/// Returns the names of the functions that `ir` declares or defines.
fn list_function_names(ir: &str) -> HashSet<String> {
    ir.lines()
        .filter(|line| line.starts_with("declare ") || line.starts_with("define "))
        .filter_map(|header| Some(Call::from_fields(&[header])?.callee.to_owned()))
        .collect()
}

/// Converts a line of the runtime's IR so that it can be appended to a module that already has
/// `module_functions`. Returns `None` if the line must be omitted.
fn convert_runtime_line(line: &str, module_functions: &HashSet<String>) -> Option<String> {
    // The runtime's numbered metadata, attribute groups and type names would conflict with those of
    // the module.
    let mut fields = split_top_level(line, b',');
    fields.retain(|field| !field.starts_with('!'));
    let text = fields
        .join(", ")
        .replace(" local_unnamed_addr", "")
        .replace("%struct.", "%dotcheck.struct.")
        .replace("%union.", "%dotcheck.union.");
    let text = text
        .split_once(" #")
        .map_or(text.as_str(), |(text, _)| text);

    let name = iter_names(line, '@').next().unwrap_or_default();
    match line.split(' ').next().unwrap_or_default() {
        "define" => {
            let signature = &text["define".len()..];
            Some(format!(
                "define internal{signature} alwaysinline nounwind {{"
            ))
        }
        "declare" if module_functions.contains(name) => None,
        "declare" if !name.starts_with("@llvm.") => Some(format!("{text} cold nounwind")),
        "source_filename" | "target" | "attributes" => None,
        keyword if keyword.starts_with('!') => None,
        _ => Some(text.to_owned()),
    }
}
