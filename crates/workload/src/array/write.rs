//! Writes arrays as `.npy` or text files, according to the file name's extension.

use std::io::{self, Write};
use std::path::Path;

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::files::AtomicFile;

use super::npy::write_npy;
use super::types::EncodedArray;

/// The file format in which an array is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// NumPy's binary format.
    Npy,
    /// Decimal numbers, with one row on each line.
    Text {
        /// The character between the numbers of a row.
        delimiter: char,
    },
}

impl FileKind {
    /// Selects the kind by the extension of `path`. A path without one, such as `/dev/stdout`,
    /// selects `.npy`.
    pub fn from_path(path: &Path) -> Result<Self> {
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        Ok(match extension.as_str() {
            "npy" | "" => Self::Npy,
            "csv" => Self::Text { delimiter: ',' },
            "tsv" => Self::Text { delimiter: '\t' },
            "txt" => Self::Text { delimiter: ' ' },
            _ => bail!(
                "{}: an array cannot be written as `.{extension}`; use .npy, .csv, .tsv or .txt",
                path.display()
            ),
        })
    }
}

impl EncodedArray {
    /// Writes the values to `path` atomically.
    ///
    /// The extensions `.csv`, `.tsv` and `.txt` select text. `.npy` selects the narrowest NumPy
    /// float type that represents every value of the array's format.
    pub fn write_file(&self, path: &Path) -> Result<()> {
        let kind = FileKind::from_path(path)?;
        let mut file = AtomicFile::create(path)?;
        self.write_to_stream(kind, &mut file).with_path(path)?;
        file.commit()
    }

    /// Writes the contents of a file of the given `kind` to `writer`.
    pub fn write_to_stream(&self, kind: FileKind, writer: &mut impl Write) -> io::Result<()> {
        match kind {
            FileKind::Npy => write_npy(self, writer),
            FileKind::Text { delimiter } => self.write_text(delimiter, writer),
        }
    }

    /// Writes each value with enough digits to be read back as the same f64.
    fn write_text(&self, delimiter: char, writer: &mut impl Write) -> io::Result<()> {
        let column_count = if let [_, .., last_length] = self.shape[..] {
            last_length
        } else {
            1
        };
        for (index, &code) in self.codes.iter().enumerate() {
            let is_end_of_row = (index + 1).is_multiple_of(column_count);
            let terminator = if is_end_of_row { '\n' } else { delimiter };
            write!(writer, "{:?}{terminator}", self.format.to_f64(code))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use dotcheck_core::number::Format;

    use super::*;
    use crate::array::npy::read_npy;
    use crate::array::text::read_text_matrix;
    use crate::array::{Array, ReadOptions};

    #[test]
    fn written_arrays_are_read_back_unchanged() {
        let array = Array::new([2, 2], [0.1, -0.0, 300.0, 1e-40]).unwrap();
        for format in [
            Format::E4M3,
            Format::FP16,
            Format::BF16,
            Format::TF32,
            Format::FP64,
        ] {
            let encoded = array.to_encoded(format);

            let mut npy_file = Vec::new();
            encoded
                .write_to_stream(FileKind::Npy, &mut npy_file)
                .unwrap();
            let npy_array = read_npy(&npy_file[..], ReadOptions::default())
                .unwrap()
                .array;
            assert_eq!(npy_array.to_encoded(format), encoded);

            let mut csv_file = Vec::new();
            encoded
                .write_to_stream(FileKind::Text { delimiter: ',' }, &mut csv_file)
                .unwrap();
            assert_eq!(
                read_text_matrix(&csv_file[..]).unwrap().to_encoded(format),
                encoded
            );
        }
    }
}
