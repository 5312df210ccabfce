//! Parses Verilator's elaborated tree into one representation, from either XML or JSON.

use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// A node, with its operands in Verilator's order. An assignment has its value before its target.
#[derive(Debug, Default)]
pub(super) struct Node {
    /// Verilator's name for the type of node, as in the JSON tree but in lower case.
    pub kind: String,
    pub name: String,
    /// The index of the first token on the node's line of the `AnalysisText`, which is the copy of
    /// the design that Verilator elaborated.
    pub token_index: usize,
    /// The direction of a port: `input`, `output`, `inout` or `ref`. It is empty for other nodes.
    pub direction: String,
    /// The width of a `sel` node, if Verilator gives it as an attribute and not as the third
    /// operand.
    pub select_width: Option<u64>,
    /// The scopes before the name in a hierarchical reference (a `varxref` node).
    pub scope_path: String,
    pub children: Vec<Node>,
    /// The identifier by which other nodes refer to this one.
    id: String,
    /// The identifier of the module of a `cell`, or of the port of a `pin`.
    target_id: String,
    /// The position of a port or a pin, by which the XML matches one to the other.
    port_number: Option<u32>,
    type_id: String,
    /// The identifier of the type for which this type is an alias.
    referenced_type_id: String,
    bounds: [Option<i64>; 2],
    is_packed: bool,
}

impl Node {
    pub fn is_any_of(&self, kinds: &[&str]) -> bool {
        kinds.contains(&self.kind.as_str())
    }

    pub fn is_assignment(&self) -> bool {
        self.is_any_of(&["assign", "assigndly", "assignw"]) && self.children.len() >= 2
    }

    pub fn is_select(&self) -> bool {
        self.is_any_of(&["sel", "arraysel", "slicesel", "structsel"]) && !self.children.is_empty()
    }

    pub fn is_variable_reference(&self) -> bool {
        self.is_any_of(&["varref", "varxref"])
    }

    /// Returns the expression that a chain of selects starts from.
    pub fn get_select_root(&self) -> &Node {
        if self.is_select() {
            self.children[0].get_select_root()
        } else {
            self
        }
    }

    /// Yields the node and its descendants in pre-order.
    pub fn iter_subtree(&self) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// Returns the variables and selects that an assignment to this expression writes.
    pub fn get_written_parts(&self) -> Vec<&Node> {
        if self.is_select() || self.is_variable_reference() {
            vec![self]
        } else {
            self.children
                .iter()
                .flat_map(Node::get_written_parts)
                .collect()
        }
    }

    fn set_attribute(&mut self, key: &str, value: &str) {
        match key {
            "type" => self.kind = value.to_lowercase(),
            "name" => self.name = value.into(),
            // JSON has `file,line:column,...`, and XML `file,line,column,...`.
            "loc" => {
                let line = value
                    .split([',', ':'])
                    .nth(1)
                    .and_then(|line| line.parse().ok());
                self.token_index = line.unwrap_or(0);
            }
            "direction" | "dir" if value != "NONE" => self.direction = value.to_lowercase(),
            "dotted" => self.scope_path = value.into(),
            "addr" | "id" => self.id = value.into(),
            "modp" | "modVarp" | "defName" => self.target_id = value.into(),
            "pinIndex" | "portIndex" => self.port_number = value.parse().ok(),
            "dtypep" | "dtype_id" => self.type_id = value.into(),
            "refDTypep" | "sub_dtype_id" => self.referenced_type_id = value.into(),
            "widthConst" => self.select_width = value.parse().ok(),
            "left" => self.bounds[0] = value.parse().ok(),
            "right" => self.bounds[1] = value.parse().ok(),
            "range" => {
                let (left, right) = value.split_once(':').unwrap_or_default();
                self.bounds = [left.parse().ok(), right.parse().ok()];
            }
            "packed" => self.is_packed = value == "true",
            _ => {}
        }
    }

    fn from_xml_element(element: roxmltree::Node) -> Self {
        let kind = match element.tag_name().name() {
            "contassign" => "assignw",
            "instance" => "cell",
            "port" => "pin",
            other => other,
        };
        // The XML does not say whether a struct is packed, so every struct counts as packed. The
        // versions of Verilator that write XML have little support for unpacked structs.
        let mut node = Self {
            kind: kind.into(),
            is_packed: true,
            ..Self::default()
        };
        for attribute in element.attributes() {
            node.set_attribute(attribute.name(), attribute.value());
        }
        if node.is_any_of(&["module", "iface"]) {
            node.id.clone_from(&node.name);
        }
        let children = element.children().filter(roxmltree::Node::is_element);
        node.children = children.map(Self::from_xml_element).collect();
        node
    }

    /// Converts each `token_index` in this subtree from the line number that the parser stored in
    /// it to the index of a token.
    fn convert_lines_to_tokens(&mut self, first_tokens: &[usize]) {
        let line_index = self.token_index.saturating_sub(1);
        self.token_index = first_tokens.get(line_index).copied().unwrap_or(0);
        self.children
            .iter_mut()
            .for_each(|child| child.convert_lines_to_tokens(first_tokens));
    }
}

/// A value in the JSON. A list contains child nodes, and any other value is an attribute.
enum JsonValue {
    Attribute(String),
    Nodes(Vec<Node>),
}

impl<'de> Deserialize<'de> for JsonValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = JsonValue;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a node, a list of nodes or an attribute")
    }

    fn visit_bool<E>(self, value: bool) -> Result<JsonValue, E> {
        Ok(JsonValue::Attribute(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<JsonValue, E> {
        Ok(JsonValue::Attribute(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<JsonValue, E> {
        Ok(JsonValue::Attribute(value.to_string()))
    }

    fn visit_str<E>(self, value: &str) -> Result<JsonValue, E> {
        Ok(JsonValue::Attribute(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<JsonValue, A::Error> {
        let mut nodes = Vec::new();
        while let Some(element) = elements.next_element()? {
            if let JsonValue::Nodes(element_nodes) = element {
                nodes.extend(element_nodes);
            }
        }
        Ok(JsonValue::Nodes(nodes))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<JsonValue, A::Error> {
        let mut node = Node::default();
        while let Some((key, value)) = fields.next_entry::<String, JsonValue>()? {
            match value {
                JsonValue::Attribute(value) => node.set_attribute(&key, &value),
                JsonValue::Nodes(nodes) => node.children.extend(nodes),
            }
        }
        Ok(JsonValue::Nodes(vec![node]))
    }
}

/// Parses a tree in XML or in JSON. `first_tokens` has the index of the first token of each line of
/// the `AnalysisText` that Verilator read.
pub(super) fn parse_tree(text: &str, first_tokens: &[usize]) -> Result<Node, String> {
    let mut root = if text.starts_with('<') {
        let document = roxmltree::Document::parse(text).map_err(|error| error.to_string())?;
        let netlist = document
            .descendants()
            .find(|element| element.has_tag_name("netlist"));
        Node::from_xml_element(netlist.ok_or("the XML has no netlist")?)
    } else {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        // A long expression in the design gives a deeply nested tree.
        deserializer.disable_recursion_limit();
        match JsonValue::deserialize(&mut deserializer).map_err(|error| error.to_string())? {
            JsonValue::Nodes(mut nodes) if nodes.len() == 1 => nodes.remove(0),
            _ => return Err("the JSON has no netlist".into()),
        }
    };
    root.convert_lines_to_tokens(first_tokens);
    Ok(root)
}

/// A tree with an index that resolves references to modules, ports and types.
pub(super) struct SyntaxTree<'a> {
    root: &'a Node,
    nodes_by_id: HashMap<&'a str, &'a Node>,
}

impl<'a> SyntaxTree<'a> {
    pub fn new(root: &'a Node) -> Self {
        let is_referenced = |node: &&Node| {
            node.is_any_of(&["module", "iface"])
                || node.kind.ends_with("dtype")
                || !node.direction.is_empty()
        };
        let nodes = root
            .iter_subtree()
            .filter(is_referenced)
            .filter(|node| !node.id.is_empty());
        Self {
            root,
            nodes_by_id: nodes.map(|node| (node.id.as_str(), node)).collect(),
        }
    }

    /// Yields the design's modules, interfaces and packages, once for each set of parameters.
    pub fn get_modules(&self) -> impl Iterator<Item = &'a Node> {
        let is_design_unit = |node: &&Node| {
            node.is_any_of(&["module", "iface"]) || (node.kind == "package" && node.name != "std")
        };
        self.root.children.iter().filter(is_design_unit)
    }

    pub fn find_cell_module(&self, cell: &Node) -> Option<&'a Node> {
        self.nodes_by_id.get(cell.target_id.as_str()).copied()
    }

    /// Returns the declaration of the port that `pin` of `cell` connects.
    pub fn find_pin_port(&self, cell: &Node, pin: &Node) -> Option<&'a Node> {
        self.nodes_by_id
            .get(pin.target_id.as_str())
            .copied()
            .or_else(|| {
                let mut items = self.find_cell_module(cell)?.children.iter();
                let is_positional = pin.name.starts_with("__pinNumber");
                items.find(|item| {
                    let is_match = if is_positional {
                        item.port_number == pin.port_number
                    } else {
                        item.name == pin.name
                    };
                    item.kind == "var" && is_match
                })
            })
    }

    /// Returns the data type of `node`, with aliases resolved.
    fn get_type(&self, node: &Node) -> Option<&'a Node> {
        let mut data_type = *self.nodes_by_id.get(node.type_id.as_str())?;
        while data_type.is_any_of(&[
            "refdtype",
            "enumdtype",
            "constdtype",
            "memberdtype",
            "paramtypedtype",
        ]) {
            let ids = [&data_type.referenced_type_id, &data_type.type_id];
            let id = ids
                .into_iter()
                .find(|id| !id.is_empty() && **id != data_type.id)?;
            data_type = self.nodes_by_id.get(id.as_str())?;
        }
        Some(data_type)
    }

    /// Returns whether the value of `node` is a vector of bits.
    pub fn is_packed(&self, node: &Node) -> bool {
        self.get_type(node)
            .is_some_and(|data_type| match data_type.kind.as_str() {
                "basicdtype" => !["real", "string", "chandle", "event"].contains(&&*data_type.name),
                "structdtype" | "uniondtype" => data_type.is_packed,
                other => other == "packarraydtype",
            })
    }

    /// Returns the width of an expression whose type is a one-dimensional vector.
    pub fn get_width(&self, node: &Node) -> Option<u32> {
        let data_type = self
            .get_type(node)
            .filter(|data_type| data_type.kind == "basicdtype")?;
        let [left, right] = data_type.bounds.map(Option::unwrap_or_default);
        u32::try_from(left.abs_diff(right) + 1).ok()
    }
}
