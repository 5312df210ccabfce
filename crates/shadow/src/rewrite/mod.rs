//! Adds the shadow computation to a module of LLVM's textual IR.
//!
//! The program's instructions are not changed. Each `float` or `double` gets a *shadow value* that
//! holds its error, and each operation is followed by a call to the runtime in `runtime/`.

mod aggregates;
mod arithmetic;
mod body;
mod calls;
mod context;
mod debug_info;
mod emitter;
mod fast_math;
mod function;
mod line_table;
mod memory;
mod operations;
mod runtime;
mod syntax;
mod types;

use std::collections::{HashMap, HashSet};

use body::{instrument_function, needs_line_records};
use context::ModuleContext;
pub use fast_math::{has_fast_math, has_vectorization_pragma};
use function::Function;
use line_table::LineTable;
use runtime::append_runtime;
use syntax::{Instruction, split_words};

/// Returns the instrumented module. `inline_runtime` is the IR of `inline.c`, which is copied into
/// the module; if `inline_runtime` is empty, the module calls the linked runtime instead.
pub fn instrument_module(ir: &str, inline_runtime: &str) -> String {
    // LLVM prints an `invoke` on two lines.
    let ir = ir.replace("\n          to label ", " to label ");
    let mut functions = Vec::new();
    let mut output = String::new();
    let mut lines = ir.lines();
    while let Some(line) = lines.next() {
        if line.starts_with("define ") {
            let body = lines.by_ref().take_while(|&line| line != "}");
            functions.push(Function::from_lines(line, body));
        } else if line.starts_with("attributes #") {
            output += &remove_memory_attributes(line);
        } else {
            output.extend([line, "\n"]);
        }
    }
    let mut context = ModuleContext::new(&ir, &functions);
    context.caller_attributed_functions = find_caller_attributed_functions(&context, &functions);
    let mut line_table = LineTable::default();
    for function in &functions {
        output += &instrument_function(&context, function, &mut line_table);
    }
    output += &line_table.render_definitions();
    append_runtime(&mut output, inline_runtime);
    output
}

/// Returns the library functions (those with no location in the user's code) that use floating
/// point, directly or through other library functions. Their operations are attributed to the
/// user's line that calls them.
fn find_caller_attributed_functions<'a>(
    context: &ModuleContext,
    functions: &[Function<'a>],
) -> HashSet<&'a str> {
    let mut callers: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut pending = Vec::new();
    for function in functions {
        if context.find_user_location(function).is_some() {
            continue;
        }
        for call in function.body.iter().filter_map(Instruction::parse_call) {
            callers
                .entry(call.callee)
                .or_default()
                .push(function.get_name());
        }
        if needs_line_records(context, function) {
            pending.push(function.get_name());
        }
    }
    let mut names = HashSet::new();
    while let Some(name) = pending.pop() {
        if names.insert(name) {
            pending.extend(callers.get(name).into_iter().flatten());
        }
    }
    names
}

/// Removes from the attribute `group` the attributes that declare a function pure, because an
/// instrumented function writes counters and shadow values.
fn remove_memory_attributes(group: &str) -> String {
    const PURITY_ATTRIBUTES: [&str; 5] = [
        "readnone",
        "readonly",
        "writeonly",
        "argmemonly",
        "speculatable",
    ];
    let Some((declaration, attributes)) = group.split_once('{') else {
        return format!("{group}\n");
    };
    let mut attributes = split_words(attributes.trim_end_matches('}'));
    attributes.retain(|name| !name.starts_with("memory(") && !PURITY_ATTRIBUTES.contains(name));
    // The added attribute keeps the group from being empty, which LLVM rejects.
    format!("{declaration}{{ {} \"dotcheck\" }}\n", attributes.join(" "))
}
