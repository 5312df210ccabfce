//! Evaluates a stream of vectors with the golden model, as an external program for `--exec` does.

use std::io::Read;
use std::path::Path;

use dotcheck_core::batch::{Layout, Results};
use dotcheck_core::error::Result;
use dotcheck_core::golden::Golden;
use dotcheck_core::unit::Unit;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::layout::convert_layout;
use crate::vector_file::VectorReader;

/// Reads a vector file from `input`, and passes the results of each chunk to `write_results`.
///
/// The file's lane count replaces that of `unit`. If the unit rounds stochastically and the file
/// has no random words, the words are generated from `seed`.
pub fn evaluate_vector_stream(
    unit: &Unit,
    input: impl Read + 'static,
    seed: u64,
    mut write_results: impl FnMut(&[u64]) -> Result<()>,
) -> Result<()> {
    let mut reader = VectorReader::new(Path::new("standard input"), input)?;
    // The recorded results are not used.
    reader.accept_missing_results();
    let modes = [unit.with_lanes(reader.get_lane_count())];
    let unit_layout = Layout::new(&modes, reader.has_column("beats"));
    let mut file_layout = unit_layout;
    if !reader.has_column("r0") {
        file_layout.random_word_count = 0;
    }
    let mut golden = Golden::new(&modes[0]);
    let mut results = Results::default();
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    while let Some(chunk) = reader.read_chunk(&modes, file_layout)? {
        let mut batch = chunk.batch;
        if file_layout != unit_layout {
            batch = convert_layout(&batch, unit_layout, 0, &mut rng);
        }
        golden.evaluate(&batch, false, &mut results);
        write_results(&results.d)?;
    }
    Ok(())
}
