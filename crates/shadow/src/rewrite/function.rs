//! Parses a function, and analyses how it uses its values before it is instrumented.

use std::collections::{HashMap, HashSet};

use super::syntax::{Call, Instruction, iter_names, split_words};

pub struct Function<'a> {
    /// The line that starts with `define`.
    pub header: &'a str,
    pub body: Vec<Instruction<'a>>,
    /// The number of occurrences of each local name, including its definition.
    occurrence_counts: HashMap<&'a str, usize>,
}

/// Returns whether the code generator may fuse or reorder this arithmetic instruction.
fn is_fusible_arithmetic(instruction: &Instruction) -> bool {
    let flags = split_words(instruction.get_field(0));
    ["fadd", "fsub", "fmul", "fdiv", "fneg"].contains(&instruction.opcode)
        && ["fast", "contract", "reassoc"]
            .iter()
            .any(|flag| flags.contains(flag))
}

impl<'a> Function<'a> {
    pub fn from_lines(header: &'a str, body: impl Iterator<Item = &'a str>) -> Self {
        let body: Vec<Instruction> = body.map(Instruction::from_line).collect();
        let mut occurrence_counts = HashMap::new();
        for name in body
            .iter()
            .flat_map(|instruction| iter_names(instruction.text, '%'))
        {
            *occurrence_counts.entry(name).or_default() += 1;
        }
        Self {
            header,
            body,
            occurrence_counts,
        }
    }

    pub fn get_name(&self) -> &'a str {
        Call::from_fields(&[self.header]).map_or("", |signature| signature.callee)
    }

    pub fn list_parameters(&self) -> Vec<&'a str> {
        Call::from_fields(&[self.header]).map_or(Vec::new(), |signature| signature.arguments)
    }

    /// Returns the name of the function's `DISubprogram`.
    pub fn get_debug_node(&self) -> Option<&'a str> {
        split_words(self.header)
            .into_iter()
            .skip_while(|&word| word != "!dbg")
            .nth(1)
    }

    fn count_uses(&self, name: &str) -> usize {
        self.occurrence_counts
            .get(name)
            .map_or(0, |count| count - 1)
    }

    /// Returns the results of the instructions that the code generator may fuse with the only
    /// instruction that uses them. A second use, by the instrumentation, would prevent the fusion
    /// and change the program's results.
    pub fn find_fusible_results(&self) -> HashSet<&'a str> {
        let instructions: Vec<&Instruction> = self
            .body
            .iter()
            .filter(|instruction| is_fusible_arithmetic(instruction))
            .collect();
        let fields = instructions
            .iter()
            .flat_map(|instruction| &instruction.fields);
        let operands: HashSet<&str> = fields.flat_map(|field| iter_names(field, '%')).collect();
        let results = instructions.iter().map(|instruction| instruction.result);
        results
            .filter(|result| operands.contains(result) && self.count_uses(result) == 1)
            .collect()
    }

    /// Returns the local variables that are only loaded and stored with their own type. Their
    /// shadows are local variables too, so that the optimiser can promote both to registers.
    pub fn find_promotable_variables(&self) -> HashSet<&'a str> {
        // The key is the name of the pointer and the type that is accessed.
        let mut access_counts: HashMap<(String, String), usize> = HashMap::new();
        for access in &self.body {
            if ["load", "store"].contains(&access.opcode) {
                let key = (
                    access.parse_operand(1).value,
                    access.parse_operand(0).type_name,
                );
                *access_counts.entry(key).or_default() += 1;
            }
        }
        let is_promotable = |variable: &&Instruction| {
            let key = (
                variable.result.to_owned(),
                variable.parse_operand(0).type_name,
            );
            access_counts.get(&key) == Some(&self.count_uses(variable.result))
        };
        let variables = self
            .body
            .iter()
            .filter(|instruction| instruction.opcode == "alloca");
        variables
            .filter(is_promotable)
            .map(|variable| variable.result)
            .collect()
    }
}
