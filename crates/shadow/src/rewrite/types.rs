//! Finds the `float` and `double` scalars within a value of any type. Each has its own shadow.

use std::collections::HashMap;

use super::syntax::{split_top_level, strip_delimiters};

/// An array or vector with more elements than this has no shadows while it is held as one SSA
/// value. clang emits no such values.
const MAX_ELEMENT_COUNT: usize = 1024;

/// An element of an LLVM vector.
#[derive(Clone, Debug, PartialEq)]
pub struct VectorLane {
    pub vector_type: String,
    pub index: usize,
}

/// One `float` or `double` within a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// The position of this scalar among all scalars of the value.
    pub index: usize,
    /// The indices into nested structs and arrays.
    pub path: Vec<usize>,
    /// The element, if the path ends at a vector.
    pub lane: Option<VectorLane>,
    /// Whether it is a `float` rather than a `double`.
    pub is_float: bool,
}

impl Scalar {
    pub fn get_type(&self) -> &'static str {
        if self.is_float { "float" } else { "double" }
    }
}

/// Returns the type of each element of an array `[N x T]` or a vector `<N x T>`.
fn list_element_types(type_name: &str) -> Vec<&str> {
    let Some((count, element_type)) = strip_delimiters(type_name).split_once(" x ") else {
        return Vec::new();
    };
    match count.parse() {
        Ok(count @ ..=MAX_ELEMENT_COUNT) => vec![element_type; count],
        _ => Vec::new(),
    }
}

/// The definition of each named type of a module.
pub struct NamedTypes<'a>(HashMap<&'a str, &'a str>);

impl<'a> NamedTypes<'a> {
    pub fn from_module(ir: &'a str) -> Self {
        let definitions = ir.lines().filter(|line| line.starts_with('%'));
        Self(
            definitions
                .filter_map(|line| line.split_once(" = type "))
                .collect(),
        )
    }

    /// Returns the scalars of a value of this type, in memory order. Pointers have none.
    pub fn list_scalars(&self, type_name: &str) -> Vec<Scalar> {
        let is_float = type_name == "float";
        let member_types = match type_name.as_bytes() {
            b"float" | b"double" => {
                return vec![Scalar {
                    index: 0,
                    path: Vec::new(),
                    lane: None,
                    is_float,
                }];
            }
            [b'%', ..] => {
                let definition = self.0.get(type_name);
                return definition.map_or(Vec::new(), |definition| self.list_scalars(definition));
            }
            // A packed struct is written `<{ ... }>`.
            [b'<', b'{', .., b'>'] => return self.list_scalars(strip_delimiters(type_name)),
            [b'{', .., b'}'] => split_top_level(strip_delimiters(type_name), b','),
            [b'<', .., b'>'] | [b'[', .., b']'] => list_element_types(type_name),
            _ => Vec::new(),
        };
        let is_vector = type_name.starts_with('<');
        let mut scalars = Vec::new();
        for (member_index, member_type) in member_types.into_iter().enumerate() {
            for mut scalar in self.list_scalars(member_type) {
                scalar.index = scalars.len();
                if is_vector {
                    let vector_type = type_name.to_owned();
                    scalar.lane = Some(VectorLane {
                        vector_type,
                        index: member_index,
                    });
                } else {
                    scalar.path.insert(0, member_index);
                }
                scalars.push(scalar);
            }
        }
        scalars
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_are_found_in_nested_types_but_not_behind_pointers() {
        let types =
            NamedTypes::from_module("%record = type { i32, [2 x double], <2 x float>, float* }");
        let scalars = types.list_scalars("%record");
        let paths: Vec<&[usize]> = scalars.iter().map(|scalar| &scalar.path[..]).collect();
        assert_eq!(paths, [&[1, 0][..], &[1, 1], &[2], &[2]]);
        let scalar_types: Vec<&str> = scalars.iter().map(Scalar::get_type).collect();
        assert_eq!(scalar_types, ["double", "double", "float", "float"]);
        assert_eq!(scalars[3].index, 3);
        assert_eq!(
            scalars[3].lane,
            Some(VectorLane {
                vector_type: "<2 x float>".into(),
                index: 1
            })
        );
        for type_name in ["%record*", "<4 x i32>", "<2 x float>*", "x86_fp80", ""] {
            assert_eq!(types.list_scalars(type_name), []);
        }
    }
}
