//! Builds the shared library for a netlist, loads it and calls it.

use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_core::simd::Isa;
use dotcheck_toolchain::{CSources, Cache, Compiler, run_command};

use super::register_allocation::generate_program;
use super::source::{get_register_count, render_function};
use crate::netlist::logic_graph::lower_to_two_input_gates;
use crate::netlist::planes::Plane;
use crate::netlist::structure::Netlist;
use crate::netlist::structure::outputs::OUT_DATA;
use crate::worker::{LoadError, load_symbol};

const LIBRARY_NAME: &str = "kernel.so";

type CycleFunction = unsafe extern "C" fn(slots: *mut Plane);

/// The part of a netlist that a cycle evaluates. The library has one function for each variant.
#[derive(Clone, Copy)]
pub(crate) enum CycleScope {
    AllOutputs,
    /// Omits the gates and flip-flops that only `out_data` depends on.
    HandshakeOnly,
}

impl CycleScope {
    fn get_function_name(self) -> &'static str {
        match self {
            Self::AllOutputs => "dotcheck_cycle",
            Self::HandshakeOnly => "dotcheck_handshake",
        }
    }

    pub fn count_outputs(self, netlist: &Netlist) -> usize {
        match self {
            Self::AllOutputs => netlist.outputs.len(),
            Self::HandshakeOnly => OUT_DATA,
        }
    }
}

/// A shared library that simulates one clock cycle of a netlist.
#[derive(Clone, Debug)]
pub(crate) struct CompiledNetlist {
    library: PathBuf,
    slot_count: usize,
}

/// A [`CompiledNetlist`] that is loaded into this process.
#[derive(Clone, Copy)]
pub(crate) struct LoadedNetlist {
    full_cycle: CycleFunction,
    handshake_cycle: CycleFunction,
    /// The minimum length of the `slots` array that the functions access. A slot is one `Plane`,
    /// which holds the value of one signal in all instances.
    pub slot_count: usize,
}

/// Compiles `source` into the library in `directory`, and deletes the large intermediate files.
fn compile_library(compiler: &Compiler, source: &str, isa: Isa, directory: &Path) -> Result<()> {
    let source_path = directory.join("kernel");
    let object_path = directory.join("kernel.o");
    std::fs::write(&source_path, source).with_path(&source_path)?;
    let language = if isa == Isa::Portable {
        "c"
    } else {
        "assembler"
    };
    let mut command = compiler.create_compile_command(&object_path);
    run_command(
        command
            .args(["-Og", "-w", "-x", language])
            .arg(&source_path),
    )?;
    let objects = std::slice::from_ref(&object_path);
    compiler.link_library(objects, &CSources::default(), &directory.join(LIBRARY_NAME))?;
    [source_path, object_path]
        .iter()
        .try_for_each(std::fs::remove_file)
        .with_path(directory)
}

impl CompiledNetlist {
    /// Compiles `netlist` for `isa`, or finds its library in `cache`.
    pub fn new(netlist: &Netlist, isa: Isa, cache: &Cache) -> Result<Self> {
        let lowered_netlist = (isa != Isa::Avx512).then(|| lower_to_two_input_gates(netlist));
        let netlist = lowered_netlist.as_ref().unwrap_or(netlist);
        let mut source = String::new();
        let mut slot_count = 0;
        for scope in [CycleScope::AllOutputs, CycleScope::HandshakeOnly] {
            let output_count = scope.count_outputs(netlist);
            let program = generate_program(netlist, output_count, get_register_count(isa));
            source += &render_function(scope.get_function_name(), &program, isa);
            slot_count = slot_count.max(program.slot_count);
        }
        let compiler = Compiler::from_environment(&[])?;
        let build_library = |directory: &Path| {
            compile_library(&compiler, &source, isa, directory).map(|()| Vec::new())
        };
        let cache_key = (compiler.get_identity(), &source);
        let directory = cache.get_or_build("kernel", cache_key, build_library)?;
        Ok(Self {
            library: directory.join(LIBRARY_NAME),
            slot_count,
        })
    }

    #[expect(unsafe_code, reason = "a loaded symbol has no type")]
    pub fn load_library(&self) -> Result<LoadedNetlist, LoadError> {
        let load_function = |scope: CycleScope| {
            let address = load_symbol(&self.library, scope.get_function_name())?;
            // SAFETY: `render_function` wrote the function with this signature.
            Ok(unsafe { std::mem::transmute::<*const (), CycleFunction>(address) })
        };
        Ok(LoadedNetlist {
            full_cycle: load_function(CycleScope::AllOutputs)?,
            handshake_cycle: load_function(CycleScope::HandshakeOnly)?,
            slot_count: self.slot_count,
        })
    }
}

impl LoadedNetlist {
    /// Sets the outputs in `slots` to their values just before a rising edge, and the flip-flops to
    /// their values just after it.
    #[expect(unsafe_code, reason = "calls generated code")]
    pub fn run_cycle(&self, slots: &mut [Plane], scope: CycleScope) {
        assert!(
            slots.len() >= self.slot_count,
            "the memory is too small for the netlist"
        );
        let function = match scope {
            CycleScope::AllOutputs => self.full_cycle,
            CycleScope::HandshakeOnly => self.handshake_cycle,
        };
        // SAFETY: the code accesses only its slots, and was generated for this processor.
        unsafe { function(slots.as_mut_ptr()) }
    }
}
