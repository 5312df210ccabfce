//! Resolves a module's debug metadata to source lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::syntax::{split_top_level, strip_delimiters, unescape_string};
use crate::location::SourceLocation;

/// Returns whether `file` is a system header. Arithmetic there is attributed to the calling line.
fn is_system_header(file: &Path) -> bool {
    let name = file.to_string_lossy();
    name.contains("/include/c++/")
        || name.contains("/lib/clang/")
        || file.starts_with("/usr/include")
        || file.starts_with("/usr/local/include")
}

/// Returns the value of `key` in a metadata node such as `!DILocation(line: 3, scope: !7)`.
fn get_field<'a>(node: &'a str, key: &str) -> Option<&'a str> {
    let fields = strip_delimiters(&node[node.find('(')?..]);
    let mut fields = split_top_level(fields, b',').into_iter();
    fields.find_map(|field| field.strip_prefix(key)?.strip_prefix(": "))
}

/// Returns the path of a `DIFile` node.
fn parse_file_path(node: &str) -> PathBuf {
    let parse_component = |key| {
        let bytes = unescape_string(strip_delimiters(get_field(node, key).unwrap_or_default()));
        PathBuf::from(String::from_utf8_lossy(&bytes).as_ref())
    };
    let path = parse_component("directory").join(parse_component("filename"));
    // One header can be included under several paths.
    path.canonicalize().unwrap_or(path)
}

pub struct DebugInfo<'a> {
    /// The text of each metadata node, by its name, such as `!7`.
    nodes: HashMap<&'a str, &'a str>,
    /// The path of each `DIFile` node, by its name.
    files: HashMap<&'a str, PathBuf>,
}

impl<'a> DebugInfo<'a> {
    pub fn from_module(ir: &'a str) -> Self {
        let metadata_lines = ir.lines().filter(|line| line.starts_with('!'));
        let nodes: HashMap<_, _> = metadata_lines
            .filter_map(|line| line.split_once(" = "))
            .collect();
        let file_nodes = nodes
            .iter()
            .filter(|(_, node)| node.starts_with("!DIFile("));
        let files = file_nodes
            .map(|(&name, node)| (name, parse_file_path(node)))
            .collect();
        Self { nodes, files }
    }

    /// Returns the line of a `DILocation` or `DISubprogram` node.
    pub fn find_location(&self, node_name: &str) -> Option<SourceLocation> {
        let node = self.nodes.get(node_name)?;
        let get_scope_file = || get_field(self.nodes.get(get_field(node, "scope")?)?, "file");
        let file = self
            .files
            .get(get_field(node, "file").or_else(get_scope_file)?)?
            .clone();
        let line = get_field(node, "line")?
            .parse()
            .ok()
            .filter(|&line| line > 0)?;
        Some(SourceLocation { file, line })
    }

    /// Returns the innermost line outside system headers, from the location of `node_name` and its
    /// chain of `inlinedAt` call sites.
    pub fn find_user_location(&self, node_name: &str) -> Option<SourceLocation> {
        let get_call_site = |name: &str| get_field(self.nodes.get(name)?, "inlinedAt");
        std::iter::successors(Some(node_name), |name| get_call_site(name))
            .filter_map(|name| self.find_location(name))
            .find(|location| !is_system_header(&location.file))
    }
}
