//! Parses the declarations of the top module from the output of `verilator --json-only`.

use serde::Deserialize;
use serde_json::Value;

use super::declarations::{Declarations, MemberDeclaration, PortDeclaration, TypeDeclaration};
use crate::design::{ArrayBounds, WRAPPER_MODULE};

/// Returns the declarations of the module that the wrapper instantiates.
pub(super) fn parse_declarations(text: &str) -> Option<Declarations> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    // A long expression in the design gives a deeply nested tree.
    deserializer.disable_recursion_limit();
    let root = Value::deserialize(&mut deserializer).ok()?;
    let nodes = list_nodes(&root);
    let find_module = |key: &str, value: &Value| {
        nodes
            .iter()
            .find(|node| node["type"] == "MODULE" && node[key] == *value)
    };
    let wrapper_items = find_module("name", &WRAPPER_MODULE.into())?["stmtsp"].as_array()?;
    let instance = wrapper_items.iter().find(|item| item["type"] == "CELL")?;
    let top_items = find_module("addr", &instance["modp"])?["stmtsp"].as_array()?;

    let mut declarations = Declarations::default();
    for variable in top_items.iter().filter(|item| item["type"] == "VAR") {
        let name = get_string(variable, "name");
        let type_id = get_string(variable, "dtypep");
        let is_interface_port = variable["varType"] == "IFACEREF" && !name.contains("__Viftop");
        if variable["varType"] == "GPARAM" {
            declarations.parameter_type_ids.insert(name, type_id);
        } else if variable["direction"] != "NONE" || is_interface_port {
            let direction = get_string(variable, "direction");
            declarations.ports.push(PortDeclaration {
                name,
                direction,
                type_id,
            });
        }
    }
    for node in nodes
        .iter()
        .filter(|node| get_string(node, "type").ends_with("DTYPE"))
    {
        declarations
            .types_by_id
            .insert(get_string(node, "addr"), parse_type(node));
    }
    Some(declarations)
}

/// Lists `root` and all its descendants. A node has its children in the fields that are arrays.
fn list_nodes(root: &Value) -> Vec<&Value> {
    let mut nodes = Vec::new();
    let mut unvisited = vec![root];
    while let Some(node) = unvisited.pop() {
        if let Some(fields) = node.as_object() {
            unvisited.extend(fields.values().filter_map(Value::as_array).flatten());
        }
        nodes.push(node);
    }
    nodes
}

fn get_string(node: &Value, key: &str) -> String {
    node[key].as_str().unwrap_or_default().into()
}

fn parse_type(node: &Value) -> TypeDeclaration {
    let inner_type_key = if node["refDTypep"].is_string() {
        "refDTypep"
    } else {
        "dtypep"
    };
    let members = node["membersp"].as_array().into_iter().flatten();
    let members = members.map(|member| MemberDeclaration {
        name: get_string(member, "name"),
        type_id: get_string(member, "refDTypep"),
    });
    TypeDeclaration {
        kind: get_string(node, "type").to_lowercase(),
        keyword: get_string(node, "keyword"),
        bounds: parse_bounds(node),
        inner_type_id: get_string(node, inner_type_key),
        members: members.collect(),
        is_packed: node["packed"] == true,
    }
}

/// Parses the bounds of a type. A built-in type has them as `"range": "7:0"`, and an array as
/// `"declRange": "[7:0]"`.
fn parse_bounds(node: &Value) -> Option<ArrayBounds> {
    let range = get_string(node, "range") + &get_string(node, "declRange");
    let (left, right) = range.trim_matches(['[', ']']).split_once(':')?;
    Some(ArrayBounds {
        left: left.parse().ok()?,
        right: right.parse().ok()?,
    })
}
