//! Ranks units by how many results of a vector file they reproduce.

use std::path::Path;

use dotcheck_core::batch::Layout;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use dotcheck_core::unit::Operands;
use dotcheck_probe::{ObservationBatch, Ranking, Shape, rank_units};

use crate::vector_file::VectorReader;

/// The formats of the columns of a vector file.
#[derive(Clone, Copy, Debug)]
pub struct OperandFormats {
    /// The format of `a`.
    pub in_format: Format,
    /// The format of `b`.
    pub b_format: Format,
    /// The format of `c` and `d`.
    pub acc_format: Format,
}

/// Derives the lanes and operands of a vector file from its header.
fn read_shape(reader: &VectorReader, path: &Path, formats: OperandFormats) -> Result<Shape> {
    let path = path.display();
    if reader.has_column("sa0") {
        bail!("{path}: vectors with block scales (column `sa0`) cannot be identified");
    }
    if reader.has_column("beats") {
        bail!("{path}: vectors with a column `beats` cannot be identified");
    }
    if !reader.has_column("d") {
        bail!("{path}: the header has no column `d`, which must hold the recorded results");
    }
    let operands = if !reader.has_column("b0") {
        Operands::Ac
    } else if reader.has_column("c") {
        Operands::Abc
    } else {
        Operands::Ab
    };
    let OperandFormats {
        in_format,
        b_format,
        acc_format,
    } = formats;
    Ok(Shape {
        in_format,
        b_format,
        acc_format,
        lanes: reader.get_lane_count(),
        operands,
    })
}

/// Ranks profiles, and units derived from them by changing keys, by how many results of the vector
/// file at `path` they reproduce, as [`rank_units`] describes.
pub fn identify_vector_file(path: &Path, formats: OperandFormats) -> Result<Ranking> {
    let mut reader = VectorReader::open(path)?;
    let shape = read_shape(&reader, path, formats)?;
    let modes = [shape.build_default_unit()?];
    let read_batch = || -> Result<Option<ObservationBatch>> {
        let chunk = reader.read_chunk(&modes, Layout::from_unit(&modes[0]))?;
        Ok(chunk
            .map(|chunk| ObservationBatch::new(chunk.batch, chunk.recorded.unwrap_or_default().d)))
    };
    match rank_units(&shape, read_batch)? {
        Some(ranking) => Ok(ranking),
        None => bail!("{}: the file has no vectors", path.display()),
    }
}
