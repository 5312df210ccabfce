//! Loads a compiled model's shared library into a worker.

#![expect(unsafe_code, reason = "loading a library runs its code")]

use std::error::Error;
use std::path::Path;

use super::runtime_inputs::record_library_load;

/// The dynamic loader's message for a library or a symbol that could not be loaded.
#[derive(Debug)]
pub(crate) struct LoadError(pub String);

/// Returns the address of the function `name` in a shared library, which is never unloaded.
pub(crate) fn load_symbol(library_path: &Path, name: &str) -> Result<*const (), LoadError> {
    let load_address = || -> Result<*const (), libloading::Error> {
        // SAFETY: this runs in a worker, so a crash in the library's initialisers is reported as a
        // fault of the model.
        let library = Box::leak(Box::new(unsafe { libloading::Library::new(library_path) }?));
        // SAFETY: the symbol is only read as an address.
        Ok(*unsafe { library.get::<*const ()>(name) }?)
    };
    record_library_load(library_path, load_address).map_err(|error| {
        LoadError(
            error
                .source()
                .map_or_else(|| error.to_string(), ToString::to_string),
        )
    })
}
