//! Reads arrays from `.npy` files and text files.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::files::open_input;
use dotcheck_core::number::Format;

use super::npy::{NPY_MAGIC, read_npy};
use super::text::read_text_matrix;
use super::typed::{ElementType, ReadOptions, TypedArray};
use super::types::Array;

impl Array {
    /// Reads a `.npy` file or a text matrix.
    ///
    /// NumPy saves most floats of 8 bits or fewer without a type name. Such elements are decoded as
    /// `untyped_format`.
    pub fn read_file(path: &Path, untyped_format: Format) -> Result<Self> {
        let options = ReadOptions {
            format: Some(untyped_format),
            are_integers_encodings: false,
        };
        Ok(TypedArray::read_file(path, options)?.array)
    }
}

impl TypedArray {
    /// Reads a `.npy` file or a text matrix.
    pub fn read_file(path: &Path, options: ReadOptions) -> Result<Self> {
        let mut file = BufReader::new(open_input(path)?);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let has_npy_magic = file.fill_buf().with_path(path)?.starts_with(NPY_MAGIC);
        let array = if has_npy_magic || extension == "npy" || extension == "npz" {
            read_npy(file, options)
        } else {
            read_text_matrix(file).map(|array| Self::new(array, ElementType::Text))
        };
        array.map_err(|error| error.with_context(path.display()))
    }

    /// Reads up to three operands, in the order A, B, C.
    ///
    /// If `formats` has one entry, it applies to both A and B. Otherwise its entries are in the
    /// order of `paths`.
    pub fn read_operands(
        paths: &[PathBuf],
        formats: &[Format],
        are_integers_encodings: bool,
    ) -> Result<Vec<Self>> {
        if formats.len() > paths.len() {
            bail!(
                "--input-format lists {} formats, but there are only {} input files",
                formats.len(),
                paths.len()
            );
        }
        let mut operands = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let format_index = if formats.len() == 1 && index == 1 {
                0
            } else {
                index
            };
            let format = formats.get(format_index).copied();
            operands.push(Self::read_file(
                path,
                ReadOptions {
                    format,
                    are_integers_encodings,
                },
            )?);
        }
        if !formats.is_empty() && !operands.iter().any(Self::has_encodings) {
            bail!(
                "--input-format applies to no file: it gives the format of one-byte elements that \
                 have no type name and, with --encodings, of integer arrays"
            );
        }
        Ok(operands)
    }
}
