//! Provides a fuzzing entry point and valid seed inputs for each parser.
//!
//! A parser may accept or reject any input, but must not panic or hang. No entry point builds or
//! runs a design. `cargo test` mutates the seeds at random, and `make fuzz` mutates them under
//! libFuzzer's coverage guidance.

mod seeds;
#[cfg(test)]
mod tests;

use std::io::Cursor;
use std::path::Path;

use tempfile::TempDir;

use crate::bench::{Target, Top};
use crate::regress::RegressionList;
use crate::vector_file::VectorReader;
use crate::workload::array::Array;
use crate::workload::tolerance::Chain;
use dotcheck_core::batch::Results;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::golden::{Golden, Kernel};
use dotcheck_core::number::Format;
use dotcheck_core::stats::ErrorSignatures;
use dotcheck_core::stimulus::{ChunkId, Generator, Stimulus};
use dotcheck_hdl::design::{ArrayBounds, PortType, StructMember};

/// A parser to be fuzzed.
pub struct FuzzTarget {
    /// The name by which `make fuzz` selects it.
    pub name: &'static str,
    /// Valid inputs, which `parse` accepts.
    pub seeds: &'static [&'static [u8]],
    /// Parses one input.
    pub parse: fn(&[u8]) -> Result<()>,
}

const TARGETS: [FuzzTarget; 11] = [
    FuzzTarget {
        name: "bench",
        seeds: seeds::BENCH_FILES,
        parse: parse_bench_file,
    },
    FuzzTarget {
        name: "list",
        seeds: seeds::REGRESSION_LISTS,
        parse: parse_regression_list,
    },
    FuzzTarget {
        name: "vector",
        seeds: seeds::VECTOR_FILES,
        parse: parse_vector_file,
    },
    FuzzTarget {
        name: "matrix",
        seeds: seeds::TEXT_MATRICES,
        parse: parse_array,
    },
    FuzzTarget {
        name: "npy",
        seeds: seeds::NPY_FILES,
        parse: parse_array,
    },
    FuzzTarget {
        name: "signatures",
        seeds: seeds::SIGNATURE_FILES,
        parse: parse_signatures,
    },
    FuzzTarget {
        name: "unit",
        seeds: seeds::UNITS,
        parse: parse_unit,
    },
    FuzzTarget {
        name: "top",
        seeds: seeds::TOPOLOGIES,
        parse: parse_topology,
    },
    FuzzTarget {
        name: "kernel",
        seeds: seeds::KERNELS,
        parse: parse_kernel,
    },
    FuzzTarget {
        name: "chain",
        seeds: seeds::OPERATOR_CHAINS,
        parse: parse_operator_chain,
    },
    FuzzTarget {
        name: "port",
        seeds: seeds::PORT_SELECTIONS,
        parse: parse_port_selection,
    },
];

/// Returns the fuzz target that has the name `name`.
pub fn find_target(name: &str) -> Result<&'static FuzzTarget> {
    let target = TARGETS.iter().find(|target| target.name == name);
    let names = TARGETS.iter().map(|target| target.name);
    target.ok_or_else(|| dotcheck_core::error::Error::from_unknown_name("fuzz target", name, names))
}

thread_local! {
    /// Holds the current input as a file, and the files that the seeds refer to.
    static INPUT_DIRECTORY: TempDir = create_input_directory();
}

fn create_input_directory() -> TempDir {
    let directory = tempfile::tempdir().expect("the temporary directory is writable");
    for (name, contents) in seeds::REFERENCED_FILES {
        let path = directory.path().join(name);
        let parent = path.parent().expect("the path is inside the directory");
        std::fs::create_dir_all(parent).expect("the temporary directory is writable");
        std::fs::write(path, contents).expect("the temporary directory is writable");
    }
    directory
}

/// Writes `input` to a file, and calls `read_file` with its path.
fn parse_as_file<T>(input: &[u8], read_file: impl FnOnce(&Path) -> Result<T>) -> Result<()> {
    let path = INPUT_DIRECTORY.with(|directory| directory.path().join("input.toml"));
    std::fs::write(&path, input).expect("the temporary directory is writable");
    let result = read_file(&path).map(drop);
    // The file is deleted instead of overwritten by the next input. ext4 flushes a file that is
    // truncated and written again, which would slow the fuzzer down.
    std::fs::remove_file(&path).expect("the temporary directory is writable");
    result
}

/// Rejects an input that could name a file outside the input directory, such as a device.
fn check_paths_are_local(input: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(input);
    // A `/` that does not follow a letter may start an absolute path, or follow `..`.
    let leaves_directory = text.match_indices('/').any(|(index, _)| {
        !text[..index].ends_with(|character: char| character.is_ascii_alphabetic())
    });
    if leaves_directory {
        bail!("the input has a path outside its directory");
    }
    Ok(())
}

fn parse_bench_file(input: &[u8]) -> Result<()> {
    check_paths_are_local(input)?;
    parse_as_file(input, |path| Target::from_bench(path, None))
}

fn parse_regression_list(input: &[u8]) -> Result<()> {
    check_paths_are_local(input)?;
    parse_as_file(input, |path| RegressionList::read_file(Some(path), None))
}

fn parse_signatures(input: &[u8]) -> Result<()> {
    parse_as_file(input, ErrorSignatures::read_file)
}

fn parse_array(input: &[u8]) -> Result<()> {
    parse_as_file(input, |path| Array::read_file(path, Format::E4M3))
}

/// Parses `input` as a vector file. The unit is chosen to match its columns, such as `sa0` for
/// scales or `r0` for random words, so that every column is parsed.
fn parse_vector_file(input: &[u8]) -> Result<()> {
    let mut reader = VectorReader::new(Path::new("input"), Cursor::new(input.to_vec()))?;
    let unit = if reader.has_column("sa0") {
        "b200_tcgen05-nvfp4-fp32"
    } else if reader.has_column("r0") {
        "v100-fp16-fp16:out_round=sr_a"
    } else if reader.has_column("b0") {
        "v100-fp16-fp16"
    } else {
        "fixed-float"
    };
    let top = if reader.has_column("beats") {
        Top::Accumulator
    } else {
        Top::Dot
    };
    let target = Target::unit(unit, top)?.with_lane_count(reader.get_lane_count())?;
    while reader
        .read_chunk(target.get_modes(), target.get_layout())?
        .is_some()
    {}
    Ok(())
}

/// Evaluates one vector, because a unit that the parser accepts must not cause a later panic.
fn evaluate_one_vector(target: &Target) {
    let stimulus = Stimulus::new(target, Generator::Mixed, 1).expect("any target has stimulus");
    let batch = stimulus.generate_chunk(ChunkId { index: 0, len: 1 }).batch;
    let mut results = Results::default();
    Golden::new(&target.get_modes()[0]).evaluate(&batch, true, &mut results);
    assert_eq!(results.d.len(), 1);
}

fn parse_unit(input: &[u8]) -> Result<()> {
    check_paths_are_local(input)?;
    evaluate_one_vector(&Target::unit(&String::from_utf8_lossy(input), Top::Dot)?);
    Ok(())
}

fn parse_topology(input: &[u8]) -> Result<()> {
    let top = String::from_utf8_lossy(input).parse()?;
    evaluate_one_vector(&Target::unit("v100-fp16-fp32", top)?);
    Ok(())
}

fn parse_kernel(input: &[u8]) -> Result<()> {
    check_paths_are_local(input)?;
    String::from_utf8_lossy(input).parse::<Kernel>().map(drop)
}

fn parse_operator_chain(input: &[u8]) -> Result<()> {
    let chain = Chain::parse(&String::from_utf8_lossy(input), None)?;
    std::hint::black_box(&chain.tolerance(Format::FP16));
    Ok(())
}

fn parse_port_selection(input: &[u8]) -> Result<()> {
    let element = Box::new(PortType::Struct(vec![StructMember {
        name: "low".into(),
        member_type: PortType::from_width(8),
    }]));
    let port_type = PortType::Array {
        bounds: ArrayBounds { left: 1, right: 0 },
        is_packed: true,
        element,
    };
    let Ok(bits) = port_type.select_bits(&String::from_utf8_lossy(input)) else {
        bail!("the selection is not valid");
    };
    assert!(bits.start < bits.end && bits.end <= 16, "{bits:?}");
    Ok(())
}
