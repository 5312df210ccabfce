//! Parses as much of LLVM's textual IR as the instrumentation needs.

use std::fmt;

/// Splits `text` at each `separator` outside brackets and quotes. Empty parts are omitted.
pub fn split_top_level(text: &str, separator: u8) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut part_start = 0;
    let mut depth = 0;
    let mut is_quoted = false;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ if byte == separator && depth == 0 => {
                parts.push(text[part_start..offset].trim());
                part_start = offset + 1;
            }
            _ => {}
        }
    }
    parts.push(text[part_start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

pub fn split_words(text: &str) -> Vec<&str> {
    split_top_level(text, b' ')
}

/// Removes the first and the last character of `text`, which are brackets or quotes.
pub fn strip_delimiters(text: &str) -> &str {
    text.get(1..text.len().saturating_sub(1))
        .unwrap_or_default()
        .trim()
}

/// Returns every identifier in `text` that starts with `sigil`, which is `%` or `@`.
pub fn iter_names(text: &str, sigil: char) -> impl Iterator<Item = &str> {
    let is_delimiter =
        |character: char| !character.is_ascii_alphanumeric() && !"._-$".contains(character);
    text.match_indices(sigil).map(move |(start, _)| {
        let after_sigil = &text[start + 1..];
        let name_len = match after_sigil.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|end| end + 2),
            None => after_sigil.find(is_delimiter),
        };
        &text[start..=start + name_len.unwrap_or(after_sigil.len())]
    })
}

/// Returns the bytes of a string constant, which is given without its quotes.
pub fn unescape_string(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut remaining = text;
    while let Some((literal, escape)) = remaining.split_once('\\') {
        bytes.extend(literal.bytes());
        // An escape is either two hexadecimal digits or a second backslash.
        let code = escape
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        let escape_len = if code.is_some() { 2 } else { 1 };
        remaining = escape.get(escape_len..).unwrap_or_default();
    }
    bytes.extend(remaining.bytes());
    bytes
}

fn is_type(word: &str) -> bool {
    let name = word.trim_end_matches('*');
    let is_integer = name
        .strip_prefix('i')
        .is_some_and(|width| width.parse::<u32>().is_ok());
    word.starts_with(['<', '{', '[', '%'])
        || is_integer
        || is_untracked_float(name)
        || ["void", "ptr", "float", "double", "metadata"].contains(&name)
}

/// Returns whether this is a floating-point type that has no shadow, or a vector of such a type.
pub fn is_untracked_float(type_name: &str) -> bool {
    let element_type = type_name
        .trim_end_matches('>')
        .rsplit(' ')
        .next()
        .unwrap_or_default();
    ["half", "bfloat", "x86_fp80", "fp128", "ppc_fp128"].contains(&element_type)
}

/// A typed value, without its flags and attributes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operand {
    pub type_name: String,
    pub value: String,
}

impl Operand {
    pub fn new(type_name: &str, value: &str) -> Self {
        Self {
            type_name: type_name.into(),
            value: value.into(),
        }
    }

    pub fn from_text(text: &str) -> Self {
        const ATOMIC_ORDERINGS: [&str; 6] = [
            "unordered",
            "monotonic",
            "acquire",
            "release",
            "acq_rel",
            "seq_cst",
        ];
        let mut words = split_words(text);
        words.retain(|word| !ATOMIC_ORDERINGS.contains(word) && !word.starts_with("syncscope("));
        let Some(type_start) = words.iter().position(|word| is_type(word)) else {
            return Self::default();
        };
        // An address space, or the parameter list of a function pointer, is part of the type.
        let is_type_suffix = |word: &str| {
            word.starts_with("addrspace(") || (word.starts_with('(') && word.ends_with('*'))
        };
        let mut type_end = type_start + 1;
        while words.get(type_end).is_some_and(|word| is_type_suffix(word)) {
            type_end += 1;
        }
        // The value is the last word, unless it is a constant expression, which consists of an
        // opcode, its flags and its parenthesised operands.
        let is_after_opcode = |word: &str| {
            word.starts_with('(')
                || word.starts_with("inrange(")
                || ["inbounds", "nuw", "nsw", "nusw"].contains(&word)
        };
        let mut value_start = (words.len() - 1).max(type_end);
        while value_start > type_end && is_after_opcode(words[value_start]) {
            value_start -= 1;
        }
        Self {
            type_name: words[type_start..type_end].join(" "),
            value: words[value_start..].join(" "),
        }
    }

    /// Returns another value of the same type.
    pub fn with_value(&self, value: &str) -> Self {
        Self::new(&self.type_name, value)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.type_name, self.value)
    }
}

/// A line of a function's body. If it is a label or a comment, its opcode is meaningless.
pub struct Instruction<'a> {
    pub text: &'a str,
    /// The name of the result, which is empty if there is none.
    pub result: &'a str,
    pub opcode: &'a str,
    /// The text after the opcode, split at commas, without metadata.
    pub fields: Vec<&'a str>,
    /// The name of the instruction's `DILocation`.
    pub debug_node: Option<&'a str>,
}

impl<'a> Instruction<'a> {
    pub fn from_line(text: &'a str) -> Self {
        let line = text.trim();
        let result = iter_names(line, '%')
            .next()
            .filter(|_| line.starts_with('%'));
        let result = result.unwrap_or_default();
        let operation = line[result.len()..].trim_start_matches([' ', '=']);
        let call_markers = ["tail ", "musttail ", "notail "];
        let unmarked = call_markers
            .iter()
            .find_map(|marker| operation.strip_prefix(marker));
        let operation = unmarked.unwrap_or(operation);
        let (opcode, operands) = operation.split_once(' ').unwrap_or((operation, ""));
        let mut fields = split_top_level(operands, b',');
        let debug_node = fields.iter().find_map(|field| field.strip_prefix("!dbg "));
        fields.retain(|field| !field.starts_with('!'));
        Self {
            text,
            result,
            opcode,
            fields,
            debug_node,
        }
    }

    /// Returns the field at `index`, or an empty string if there is none.
    pub fn get_field(&self, index: usize) -> &'a str {
        self.fields.get(index).copied().unwrap_or_default()
    }

    pub fn parse_operand(&self, index: usize) -> Operand {
        Operand::from_text(self.get_field(index))
    }

    /// Returns the name of the basic block that this line starts, without its `%`.
    pub fn parse_label(&self) -> Option<&'a str> {
        if self.text.starts_with(' ') {
            return None;
        }
        split_words(self.text).first()?.strip_suffix(':')
    }

    pub fn parse_call(&self) -> Option<Call<'a>> {
        if !["call", "invoke"].contains(&self.opcode) {
            return None;
        }
        Call::from_fields(&self.fields)
    }

    /// Returns the block at which an `invoke` continues when the callee returns normally.
    pub fn parse_normal_successor(&self) -> Option<&'a str> {
        if self.opcode != "invoke" {
            return None;
        }
        let (_, labels) = self.text.rsplit_once(" to label ")?;
        iter_names(labels, '%').next()
    }

    /// Returns whether this is a call that must be followed directly by a `ret`.
    pub fn is_mandatory_tail_call(&self) -> bool {
        self.text.contains("musttail call")
    }
}

/// A call, or the header of a function.
pub struct Call<'a> {
    pub return_type: String,
    /// The callee with its sigil. It is empty for inline assembly and for a constant expression.
    pub callee: &'a str,
    /// The arguments, with their attributes.
    pub arguments: Vec<&'a str>,
}

impl<'a> Call<'a> {
    pub fn from_fields(fields: &[&'a str]) -> Option<Self> {
        let words: Vec<&str> = fields.iter().flat_map(|field| split_words(field)).collect();
        let has_named_callee = |word: &&str| word.starts_with(['@', '%']) && word.ends_with(')');
        let named_index = words.iter().position(has_named_callee);
        let index = named_index.or_else(|| words.iter().rposition(|word| word.ends_with(')')))?;
        let word = words[index];
        let mut callee = "";
        let arguments_start = if named_index.is_some() {
            callee = iter_names(word, word.chars().next()?).next()?;
            callee.len()
        } else {
            find_last_parenthesis_group(word)?
        };
        Some(Self {
            return_type: Operand::from_text(&words[..index].join(" ")).type_name,
            callee,
            arguments: split_top_level(strip_delimiters(&word[arguments_start..]), b','),
        })
    }
}

/// Returns the offset of the `(` that matches the `)` at the end of `text`.
fn find_last_parenthesis_group(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operand_omits_flags_and_attributes() {
        for (text, type_name, value) in [
            ("fast float noundef nofpclass(nan inf) %x", "float", "%x"),
            ("float (i32)* %f", "float (i32)*", "%f"),
            (
                "<2 x float> <float 1.0, float 2.0>",
                "<2 x float>",
                "<float 1.0, float 2.0>",
            ),
            (
                "i8* align 4 bitcast (float* @g to i8*)",
                "i8*",
                "bitcast (float* @g to i8*)",
            ),
            ("ptr %\"a, b\" seq_cst", "ptr", "%\"a, b\""),
            ("volatile double", "double", ""),
            ("", "", ""),
        ] {
            assert_eq!(Operand::from_text(text), Operand::new(type_name, value));
        }
    }

    #[test]
    fn every_form_of_call_is_parsed() {
        for (text, return_type, callee, argument_count) in [
            (
                "  %r = tail call noundef float @f(float %a, i32 1) #2, !dbg !7",
                "float",
                "@f",
                2,
            ),
            (
                "  %r = call double (i8*, ...) %p(i8* null)",
                "double",
                "%p",
                1,
            ),
            (
                "  %r = call float (i32)* @pick()",
                "float (i32)*",
                "@pick",
                0,
            ),
            (
                "  %r = call float asm \"nop (\", \"=x,0\"(float %a)",
                "float",
                "",
                1,
            ),
            (
                "  invoke void @g(float %a) to label %b unwind label %c",
                "void",
                "@g",
                1,
            ),
        ] {
            let call = Instruction::from_line(text).parse_call().unwrap();
            assert_eq!(call.return_type, return_type, "{text}");
            assert_eq!(call.callee, callee, "{text}");
            assert_eq!(call.arguments.len(), argument_count, "{text}");
        }
    }

    #[test]
    fn string_escapes_are_decoded() {
        assert_eq!(unescape_string(r"a\22b\\c\C3\A9"), "a\"b\\cé".as_bytes());
    }
}
