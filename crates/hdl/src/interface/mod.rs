//! Reads the ports and parameters of a design's top module from Verilator's elaborated tree.
//!
//! Verilator writes that tree as XML before version 5.024, and as JSON from that version on.

mod declarations;
mod json;
mod xml;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{Error, IoResultExt, Result, bail};

use crate::design::{Design, Direction, Port, WRAPPER_MODULE, render_instance};
use crate::elaboration;
use crate::invocation::{Invocation, MIN_JSON_VERSION};
use crate::verilator::Verilator;
use declarations::{Declarations, PortDeclaration};

/// The maximum width of a port. It is far above that of any real port, and low enough that wiring
/// each bit stays fast.
const MAX_PORT_BITS: usize = 1 << 22;
/// The file in the cached artifact that contains the elaborated tree.
const TREE_FILE: &str = "tree";
/// `--cc` is needed because Verilator records which files it read only when it generates C++. Lint
/// warnings are left to the build of the model, so that `init` can read a design that will need a
/// waiver.
const INTERFACE_FLAGS: [&str; 2] = ["--cc", "-Wno-lint"];

/// The interface of a design's top module, with its parameters applied.
pub struct ModuleInterface {
    /// The ports, in the order of their declaration.
    pub ports: Vec<Port>,
    /// The width in bits of each parameter that has a packed type.
    pub parameter_widths: BTreeMap<String, usize>,
}

impl Verilator {
    /// Elaborates `design`, and returns the ports and parameters of its top module.
    pub fn read_interface(&self, design: &Design) -> Result<ModuleInterface> {
        let instance = render_instance(design, &[]);
        let wrapper =
            format!("`timescale 1ns/1ps\nmodule {WRAPPER_MODULE};\n{instance}endmodule\n");
        let artifact_directory = self.get_or_build(
            "ports",
            &design.sources,
            &wrapper,
            &INTERFACE_FLAGS,
            write_tree,
        )?;
        let declarations = self.read_declarations(&artifact_directory.join(TREE_FILE))?;

        let mut ports = Vec::new();
        for declaration in &declarations.ports {
            ports.push(resolve_port(declaration, &declarations, &design.module)?);
        }
        let mut parameter_widths = BTreeMap::new();
        for (name, type_id) in &declarations.parameter_type_ids {
            if let Some(parameter_type) = declarations.resolve_type(type_id)
                && parameter_type.get_unpacked_dimensions().is_empty()
            {
                parameter_widths.insert(name.clone(), parameter_type.get_width());
            }
        }
        Ok(ModuleInterface {
            ports,
            parameter_widths,
        })
    }

    fn read_declarations(&self, path: &Path) -> Result<Declarations> {
        let text = fs::read_to_string(path).with_path(path)?;
        let declarations = if self.tool.version >= MIN_JSON_VERSION {
            json::parse_declarations(&text)
        } else {
            xml::parse_declarations(&text)
        };
        declarations.ok_or_else(|| {
            let path = path.display();
            Error::Tool(format!(
                "{path}: cannot find the top module in Verilator's syntax tree"
            ))
        })
    }
}

/// Writes the elaborated tree into the output directory, and returns the paths on which the tree
/// depends.
fn write_tree(invocation: &Invocation) -> Result<Vec<PathBuf>> {
    let files_read = elaboration::verilate_unchecked(invocation, &INTERFACE_FLAGS)?;
    invocation.remove_generated_code()?;
    let tree = invocation.dump_tree(invocation.create_sources_command())?;
    let path = invocation.output_directory.join(TREE_FILE);
    fs::write(&path, tree).with_path(&path)?;
    Ok(invocation.sources.add_shadowing_paths(files_read))
}

fn resolve_port(port: &PortDeclaration, declarations: &Declarations, module: &str) -> Result<Port> {
    let name = port.name.clone();
    match (
        port.direction.parse::<Direction>(),
        declarations.resolve_type(&port.type_id),
    ) {
        (Ok(direction), Some(port_type)) if port_type.get_width() <= MAX_PORT_BITS => Ok(Port {
            name,
            direction,
            port_type,
        }),
        _ => bail!(
            "the port `{name}` of `{module}` has an unsupported type: expected a bit vector, a \
             packed struct or an array of those, with at most {MAX_PORT_BITS} bits; wrap the \
             design in a module that has such ports"
        ),
    }
}
