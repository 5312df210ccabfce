//! The facts about a module that the instrumentation of every function needs.

use std::collections::HashSet;

use super::debug_info::DebugInfo;
use super::function::Function;
use super::types::NamedTypes;
use crate::location::SourceLocation;

pub struct ModuleContext<'a> {
    pub types: NamedTypes<'a>,
    pub debug_info: DebugInfo<'a>,
    /// The names of the functions that the module defines, with their `@`.
    pub defined_functions: HashSet<&'a str>,
    /// The library functions (those defined in system headers) whose operations are attributed to
    /// the line that calls them.
    pub caller_attributed_functions: HashSet<&'a str>,
}

impl<'a> ModuleContext<'a> {
    pub fn new(ir: &'a str, functions: &[Function<'a>]) -> Self {
        Self {
            types: NamedTypes::from_module(ir),
            debug_info: DebugInfo::from_module(ir),
            defined_functions: functions.iter().map(Function::get_name).collect(),
            caller_attributed_functions: HashSet::new(),
        }
    }

    /// Returns where the user's code defines `function`, or `None` for a library function.
    pub fn find_user_location(&self, function: &Function) -> Option<SourceLocation> {
        self.debug_info
            .find_user_location(function.get_debug_node()?)
    }
}
