//! The declarations of a top module, in one form for both Verilator's XML and its JSON.

use std::collections::HashMap;

use crate::design::{ArrayBounds, PortType, StructMember};

/// The built-in types that are not made of bits.
const NON_INTEGRAL_TYPES: [&str; 4] = ["real", "string", "chandle", "event"];

/// The ports and parameters of the top module, and all types of the design.
#[derive(Default)]
pub(super) struct Declarations {
    pub types_by_id: HashMap<String, TypeDeclaration>,
    pub ports: Vec<PortDeclaration>,
    /// The type of each value parameter, by the parameter's name.
    pub parameter_type_ids: HashMap<String, String>,
}

pub(super) struct PortDeclaration {
    pub name: String,
    pub direction: String,
    pub type_id: String,
}

pub(super) struct TypeDeclaration {
    /// Verilator's name for the kind of type, such as `basicdtype` or `packarraydtype`.
    pub kind: String,
    /// The keyword of a built-in type, such as `logic`.
    pub keyword: String,
    pub bounds: Option<ArrayBounds>,
    /// The element type of an array, or the type that an alias refers to.
    pub inner_type_id: String,
    pub members: Vec<MemberDeclaration>,
    /// Whether a struct or a union is packed.
    pub is_packed: bool,
}

pub(super) struct MemberDeclaration {
    pub name: String,
    pub type_id: String,
}

impl Declarations {
    /// Returns the type with the identifier `type_id`, or `None` if a port cannot have that type.
    pub fn resolve_type(&self, type_id: &str) -> Option<PortType> {
        let declaration = self.types_by_id.get(type_id)?;
        let create_array = |element, is_packed| {
            let bounds = declaration.bounds?;
            Some(PortType::Array {
                bounds,
                is_packed,
                element: Box::new(element),
            })
        };
        let resolve_inner_type = || self.resolve_type(&declaration.inner_type_id);
        let mut members = declaration
            .members
            .iter()
            .map(|member| self.resolve_member(member));
        match declaration.kind.as_str() {
            "basicdtype" if NON_INTEGRAL_TYPES.contains(&declaration.keyword.as_str()) => None,
            "basicdtype" => create_array(PortType::Bit, true).or(Some(PortType::Bit)),
            "packarraydtype" => create_array(resolve_inner_type()?, true),
            "unpackarraydtype" => create_array(resolve_inner_type()?, false),
            "structdtype" if declaration.is_packed => {
                members.collect::<Option<_>>().map(PortType::Struct)
            }
            "uniondtype" if declaration.is_packed => {
                let first_member = members.next().flatten()?;
                Some(PortType::from_width(first_member.member_type.get_width()))
            }
            "refdtype" | "enumdtype" | "paramtypedtype" | "constdtype" => resolve_inner_type(),
            _ => None,
        }
    }

    fn resolve_member(&self, member: &MemberDeclaration) -> Option<StructMember> {
        let member_type = self.resolve_type(&member.type_id)?;
        Some(StructMember {
            name: member.name.clone(),
            member_type,
        })
    }
}
