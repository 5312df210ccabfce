//! Parses the declarations of the top module from the output of `verilator --xml-only`.

use roxmltree::{Document, Node};

use super::declarations::{Declarations, MemberDeclaration, PortDeclaration, TypeDeclaration};
use crate::design::{ArrayBounds, WRAPPER_MODULE};

/// Returns the declarations of the module that the wrapper instantiates.
pub(super) fn parse_declarations(text: &str) -> Option<Declarations> {
    let document = Document::parse(text).ok()?;
    let find_module = |name: &str| {
        let mut modules = document
            .descendants()
            .filter(|node| node.has_tag_name("module"));
        modules.find(|module| module.attribute("name") == Some(name))
    };
    let wrapper = find_module(WRAPPER_MODULE)?;
    let top_name = wrapper
        .children()
        .find_map(|node| node.attribute("defName"))?;
    let top_module = find_module(top_name)?;

    let mut declarations = Declarations::default();
    for variable in top_module
        .children()
        .filter(|node| node.has_tag_name("var"))
    {
        let name = get_attribute(variable, "name");
        let type_id = get_attribute(variable, "dtype_id");
        if variable.has_attribute("pinIndex") {
            let direction = get_attribute(variable, "dir");
            declarations.ports.push(PortDeclaration {
                name,
                direction,
                type_id,
            });
        } else if variable.has_attribute("param") {
            declarations.parameter_type_ids.insert(name, type_id);
        }
    }
    for node in document
        .descendants()
        .filter(|node| node.tag_name().name().ends_with("dtype"))
    {
        declarations
            .types_by_id
            .insert(get_attribute(node, "id"), parse_type(node));
    }
    Some(declarations)
}

fn get_attribute(node: Node, name: &str) -> String {
    node.attribute(name).unwrap_or_default().into()
}

fn parse_type(node: Node) -> TypeDeclaration {
    let members = node
        .children()
        .filter(|child| child.has_tag_name("memberdtype"));
    let members = members.map(|member| MemberDeclaration {
        name: get_attribute(member, "name"),
        type_id: get_attribute(member, "sub_dtype_id"),
    });
    TypeDeclaration {
        kind: node.tag_name().name().into(),
        keyword: get_attribute(node, "name"),
        bounds: parse_bounds(node),
        inner_type_id: get_attribute(node, "sub_dtype_id"),
        members: members.collect(),
        // The XML does not say whether a struct is packed, so every struct counts as packed.
        is_packed: true,
    }
}

/// Parses the bounds of a type. An array has them in a `range` element, and a built-in type has
/// them in attributes.
fn parse_bounds(node: Node) -> Option<ArrayBounds> {
    let ranges = node.children().filter(|child| child.has_tag_name("range"));
    let element_bounds = ranges
        .flat_map(|range| range.children())
        .filter_map(parse_constant);
    let attribute_bounds = ["left", "right"]
        .into_iter()
        .filter_map(|name| node.attribute(name)?.parse().ok());
    let mut bounds = element_bounds.chain(attribute_bounds);
    Some(ArrayBounds {
        left: bounds.next()?,
        right: bounds.next()?,
    })
}

/// Parses a signed 32-bit constant, whose name has the form `32'sh1f`.
fn parse_constant(constant: Node) -> Option<i64> {
    let (_, digits) = constant.attribute("name")?.split_once('h')?;
    Some(u32::from_str_radix(digits, 16).ok()?.cast_signed().into())
}
