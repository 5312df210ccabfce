//! A safe handle on one instance of a verilated wrapper.

#![expect(unsafe_code, reason = "calls into verilated C++")]

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cxx::{Exception, UniquePtr};
use dotcheck_core::batch::{GROUP_SIZE, Table};

use crate::model::bridge::ffi;
use crate::protocol::{Control, SimulationError, Simulator, Status};
use crate::worker::{LoadError, load_symbol};

/// A pointer to a `SimulatorFactory` function of `simulator.h`.
pub(super) type SimulatorFactory = unsafe extern "C" fn(seed: u32) -> *mut c_void;

/// Loads the factory of the verilated class `class_name` from `library`.
pub(super) fn load_factory(
    library: &Path,
    class_name: &str,
) -> Result<SimulatorFactory, LoadError> {
    let address = load_symbol(library, &format!("{class_name}_new"))?;
    // SAFETY: `DOTCHECK_EXPORT_MODEL` defines that symbol with this signature.
    Ok(unsafe { std::mem::transmute::<*const (), SimulatorFactory>(address) })
}

#[cold]
fn convert_exception(exception: Exception) -> SimulationError {
    SimulationError(exception.what().into())
}

pub(super) struct VerilatedSimulator {
    instance: UniquePtr<ffi::Simulator>,
    frame_word_count: usize,
    out_data: Vec<u32>,
}

impl VerilatedSimulator {
    /// Creates an instance whose registers power up from `seed`.
    pub fn new(factory: SimulatorFactory, seed: u32) -> Result<Self, SimulationError> {
        // SAFETY: `factory` has the type that `create_simulator` requires.
        let instance =
            unsafe { ffi::create_simulator(factory as usize, seed) }.map_err(convert_exception)?;
        Ok(Self {
            frame_word_count: instance.get_frame_word_count(),
            out_data: vec![0; instance.get_result_word_count()],
            instance,
        })
    }
}

impl Simulator for VerilatedSimulator {
    #[inline(always)]
    fn run_cycle(
        &mut self,
        control: Control,
        frames: &Table,
        index: usize,
    ) -> Result<Status, SimulationError> {
        let group: &[u32] = bytemuck::cast_slice(frames.get_group(index));
        let expected_len = self.frame_word_count * GROUP_SIZE;
        assert_eq!(
            group.len(),
            expected_len,
            "the frames do not match the wrapper's in_data"
        );
        let frame = group[index % GROUP_SIZE..].as_ptr();
        let out_data = self.out_data.as_mut_ptr();
        // SAFETY: the group has a row for each word of a frame, and `out_data` has the length that
        // the instance reported.
        let status = unsafe {
            self.instance
                .pin_mut()
                .run_cycle(control.bits(), frame, out_data)
        };
        status
            .map(Status::from_bits_retain)
            .map_err(convert_exception)
    }

    #[inline(always)]
    fn get_out_data(&self) -> &[u32] {
        &self.out_data
    }

    fn start_instrumentation(&mut self, file: &Path) -> Result<(), SimulationError> {
        let path = CString::new(file.as_os_str().as_bytes()).expect("a path has no zero byte");
        // SAFETY: a `CString` ends with a zero byte.
        let result = unsafe { self.instance.pin_mut().start_instrumentation(path.as_ptr()) };
        result.map_err(convert_exception)
    }

    fn finish_simulation(&mut self) -> Result<(), SimulationError> {
        self.instance
            .pin_mut()
            .finish_simulation()
            .map_err(convert_exception)
    }
}
