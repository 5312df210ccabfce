//! Compiles and calls a user's C or C++ model, which is one function that is called for each vector
//! or, for an accumulator, for each beat.

use std::path::{Path, PathBuf};

use dotcheck_core::batch::{Batch, GROUP_SIZE, Results, Row, Schedule, Table, Top};
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_hdl::design::Frame;
use dotcheck_toolchain::{Cache, CompiledObjects, Compiler, run_command};

use super::fault::Fault;
use super::interface::Model;
use super::kind::ModelKind;
use super::tools::find_host_compiler;
use crate::bench::{Target, UserModel};
use crate::protocol::{Beat, write_beat_frames};
use crate::worker::{WorkerProgress, load_symbol};

const ADAPTER_SYMBOL: &str = "dotcheck_call";
const LIBRARY_NAME: &str = "model.so";

/// The generated C function that calls the user's function. `record` points to the operands of one
/// call, in the layout of a [`Frame`].
type Adapter = extern "C" fn(record: *const u32, c: u64) -> u64;

/// One parameter of the user's function.
struct Parameter {
    c_type: String,
    /// The C expression that the adapter passes for it.
    argument: String,
}

impl Parameter {
    fn new(c_type: impl Into<String>, argument: impl Into<String>) -> Self {
        Self {
            c_type: c_type.into(),
            argument: argument.into(),
        }
    }

    /// Returns a parameter that points to an array of `element_bits`-bit elements, which starts at
    /// word `first_word` of the adapter's `record`.
    fn from_array(element_bits: u32, first_word: usize) -> Self {
        let argument = format!("(const void *)(record + {first_word})");
        Self::new(format!("const uint{element_bits}_t *"), argument)
    }
}

/// Returns the operand layout of one call. A tile's C-model computes a single dot product.
fn create_call_frame(target: &Target) -> Frame {
    let top = if target.top == Top::Accumulator {
        Top::Accumulator
    } else {
        Top::Dot
    };
    Frame::new(&target.modes, top)
}

/// Returns the C source of the adapter, which has the same signature for every design.
fn render_adapter(function: &str, target: &Target) -> String {
    let layout = create_call_frame(target).element_layout;
    let result_widths = target
        .modes
        .iter()
        .map(|unit| unit.acc_format.get_slot_bits());
    let result_type = format!("uint{}_t", result_widths.max().unwrap_or(32));
    let mut parameters = vec![
        Parameter::from_array(layout.slot_bits, 0),
        Parameter::from_array(layout.slot_bits, layout.operand_word_count),
        Parameter::new(&result_type, "c"),
    ];
    if layout.scale_count > 0 {
        for field in layout.get_scale_fields(0) {
            parameters.push(Parameter::from_array(8, field.get_word_index()));
        }
    }
    if let Some(field) = layout.mode {
        parameters.push(Parameter::new(
            "unsigned",
            format!("record[{}]", field.get_word_index()),
        ));
    }
    if layout.random_word_count > 0 {
        parameters.push(Parameter::from_array(32, layout.first_random_word));
    }
    let c_types: Vec<&str> = parameters
        .iter()
        .map(|parameter| &*parameter.c_type)
        .collect();
    let arguments: Vec<&str> = parameters
        .iter()
        .map(|parameter| &*parameter.argument)
        .collect();
    format!(
        "#include <stdint.h>\n\
         {result_type} {function}({});\n\
         uint64_t {ADAPTER_SYMBOL}(const uint32_t *record, uint64_t c) {{ return {function}({}); }}\n",
        c_types.join(", "),
        arguments.join(", ")
    )
}

/// Compiles `model` into a shared library, or finds it in the cache, and returns the library's
/// path.
pub(super) fn build_user_cmodel(model: &UserModel, target: &Target) -> Result<PathBuf> {
    let compiler = find_host_compiler()?;
    let adapter = render_adapter(&model.function, target);
    let cache_key = (
        compiler.get_identity(),
        format!("{:?}", model.sources),
        &adapter,
    );
    let build_library = |directory: &Path| {
        let CompiledObjects {
            objects,
            inputs: input_files,
        } = compiler.compile_sources(&model.sources, &[], directory)?;
        let adapter_source = directory.join("adapter.c");
        let adapter_object = directory.join("adapter.o");
        std::fs::write(&adapter_source, &adapter).with_path(&adapter_source)?;
        let mut command = compiler.create_compile_command(&adapter_object);
        run_command(command.args(["-O2", "-x", "c"]).arg(adapter_source))?;
        link_model(
            &compiler,
            model,
            &objects,
            adapter_object,
            &directory.join(LIBRARY_NAME),
        )?;
        Ok(input_files)
    };
    let directory = Cache::from_environment()?.get_or_build("cmodel", cache_key, build_library)?;
    Ok(directory.join(LIBRARY_NAME))
}

/// Links the user's objects and the adapter into `library`.
fn link_model(
    compiler: &Compiler,
    model: &UserModel,
    user_objects: &[PathBuf],
    adapter_object: PathBuf,
    library: &Path,
) -> Result<()> {
    let objects = [user_objects, &[adapter_object]].concat();
    let result = compiler.link_library(&objects, &model.sources, library);
    // The adapter refers only to the user's function. If the link succeeds without the adapter,
    // that function is the undefined symbol, whatever the wording of the linker's message.
    if result.is_err()
        && compiler
            .link_library(user_objects, &model.sources, library)
            .is_ok()
    {
        bail!(
            "the C-model defines no function `{}`; in C++, declare it extern \"C\"",
            model.function
        );
    }
    result
}

pub(super) struct UserCmodel {
    adapter: Adapter,
    frame: Frame,
    lanes_per_beat: usize,
    /// The records (operand words) of one group of `GROUP_SIZE` vectors. The elements have 64 bits
    /// so that fp64 lanes are aligned.
    record_buffer: Vec<u64>,
    beat_frames: Table,
}

/// Transposes a group of a table into consecutive records, four words at a time where possible.
fn unpack_group(records: &mut [u32], group: &[Row]) {
    let stride = records.len() / GROUP_SIZE;
    let (row_quads, remaining_rows) = group.as_chunks::<4>();
    for (index, record) in (0..GROUP_SIZE).zip(records.chunks_exact_mut(stride)) {
        for (words, rows) in record.as_chunks_mut::<4>().0.iter_mut().zip(row_quads) {
            *words = std::array::from_fn(|word| rows[word].0[index]);
        }
        for (word, row) in record[4 * row_quads.len()..].iter_mut().zip(remaining_rows) {
            *word = row.0[index];
        }
    }
}

impl UserCmodel {
    #[expect(unsafe_code, reason = "a loaded symbol has no type")]
    pub fn from_library(library: &Path, target: &Target) -> Result<Self, Fault> {
        let address = load_symbol(library, ADAPTER_SYMBOL)
            .map_err(|error| Fault::from_load_error(ModelKind::Cmodel, error))?;
        // SAFETY: `render_adapter` wrote the function with this signature.
        let adapter = unsafe { std::mem::transmute::<*const (), Adapter>(address) };
        let frame = create_call_frame(target);
        let word_count = frame.get_word_count();
        Ok(Self {
            adapter,
            frame,
            lanes_per_beat: target.modes[0].block,
            record_buffer: vec![0; GROUP_SIZE * word_count.div_ceil(2)],
            beat_frames: Table::new(word_count),
        })
    }

    fn compute_dot_products(&mut self, batch: &Batch, results: &mut [u64]) {
        let progress = WorkerProgress::get_current();
        let records: &mut [u32] = bytemuck::cast_slice_mut(&mut self.record_buffer);
        let stride = records.len() / GROUP_SIZE;
        for (index, d) in results.iter_mut().enumerate() {
            progress.set_vector_index(index);
            // A whole group is unpacked ahead of its calls, because a SIMD load stalls on words
            // that were stored just before it.
            if index % GROUP_SIZE == 0 {
                unpack_group(records, batch.get_table().get_group(index));
            }
            let c = batch.get_table().get(index, batch.get_layout().c);
            *d = (self.adapter)(records[index % GROUP_SIZE * stride..].as_ptr(), c);
        }
    }

    /// Calls the model for each beat of each vector, with the previous result as `c`.
    fn compute_sums(&mut self, batch: &Batch, results: &mut [u64]) {
        let progress = WorkerProgress::get_current();
        let lanes_per_beat = self.lanes_per_beat;
        let mut beats = Vec::new();
        for (vector_index, d) in results.iter_mut().enumerate() {
            *d = batch.get_table().get(vector_index, batch.get_layout().c);
            let block_count = batch
                .count_used_lanes(vector_index, lanes_per_beat)
                .div_ceil(lanes_per_beat);
            beats.extend((0..block_count).map(|block| Beat {
                vector_index,
                block: Some(block),
            }));
        }
        write_beat_frames(&mut self.beat_frames, &self.frame, batch, &beats);

        let record: &mut [u32] = bytemuck::cast_slice_mut(&mut self.record_buffer);
        for (beat_index, beat) in beats.iter().enumerate() {
            progress.set_vector_index(beat.vector_index);
            let frame_words = self.beat_frames.iter_record_words(beat_index);
            for (word, frame_word) in record.iter_mut().zip(frame_words) {
                *word = frame_word;
            }
            let sum = &mut results[beat.vector_index];
            *sum = (self.adapter)(record.as_ptr(), *sum);
        }
    }
}

impl Model for UserCmodel {
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        _schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        results.resize(batch.len());
        if self.frame.top == Top::Accumulator {
            self.compute_sums(batch, &mut results.d);
        } else {
            self.compute_dot_products(batch, &mut results.d);
        }
        Ok(())
    }
}
