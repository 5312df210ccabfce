//! The `vectors` command, which exports stimulus with the expected results.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::enum_parser::create_enum_parser;
use super::{CommandOutput, ignore_broken_pipe, parse_count};
use crate::bench::{Target, Top};
use crate::files::{AtomicFile, check_is_not_input};
use crate::probe::distinguish_units;
use crate::report::{render_distinguishing_json, write_distinguishing_vectors};
use crate::vector_file::{
    FLAG_BIT_COUNT, VectorWriter, format_hex, write_readmemh, write_readmemh_header,
};
use dotcheck_core::batch::{Batch, Chunk, Results};
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::golden::Golden;
use dotcheck_core::stats::Verdict;
use dotcheck_core::stimulus::{Generator, Stimulus};
use dotcheck_core::unit::Unit;

const DEFAULT_VECTOR_COUNT: u64 = 1000;
const DEFAULT_DISTINGUISHING_COUNT: u64 = 5;
/// `--distinguish` stops after this many vectors on which the two units agree.
const MAX_SEARCH_VECTOR_COUNT: usize = 1 << 19;

/// Write stimulus with the golden model's results, for use in another simulator
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck vectors h100-fp16-fp32 --vectors 1000 > vectors.csv
  dotcheck vectors v100-fp16-fp32 --format readmemh --out vectors.hex
  dotcheck vectors --distinguish a100-fp16-fp32 h100-fp16-fp32")]
pub(super) struct VectorsArguments {
    /// The unit for which to generate vectors
    #[arg(required_unless_present = "distinguish")]
    unit: Option<String>,
    /// Write minimal inputs on which two units differ; column `d` is A's result and `other` is B's
    #[arg(long, num_args = 2, value_names = ["A", "B"], action = clap::ArgAction::Set,
        conflicts_with_all = ["unit", "stimulus", "format", "has_flags"])]
    distinguish: Vec<String>,
    /// The number of vectors [default: 1000; with --distinguish, at most 5]
    #[arg(long = "vectors", value_parser = parse_count, value_name = "N")]
    vector_count: Option<u64>,
    /// The random seed of the stimulus
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    /// The stimulus generator
    #[arg(long, default_value_t, value_name = "NAME", value_parser = create_enum_parser::<Generator>())]
    stimulus: Generator,
    /// The file format
    #[arg(long, default_value = "csv")]
    format: OutputFormat,
    /// Add a column with the IEEE exception flags (csv only)
    #[arg(long = "flags")]
    has_flags: bool,
    /// The file to write [default: standard output]
    #[arg(long = "out", short = 'o', value_name = "FILE")]
    output_path: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OutputFormat {
    /// A vector file, as `replay` reads it
    Csv,
    /// One hex word for each vector, for $readmemh
    Readmemh,
}

impl VectorsArguments {
    pub(super) fn run_command(self, is_json: bool) -> Result<CommandOutput> {
        if self.has_flags && self.format != OutputFormat::Csv {
            bail!("--flags needs --format csv, not --format readmemh");
        }
        let Some(spec) = &self.unit else {
            return self.run_distinguish(is_json);
        };
        let target = Target::unit(spec, Top::Dot)?;
        let stimulus = Stimulus::new(&target, self.stimulus, self.seed)?;
        if is_json && self.output_path.is_none() {
            bail!("--json uses standard output, so the vectors need a file: give --out");
        }
        let vector_count = self.vector_count.unwrap_or(DEFAULT_VECTOR_COUNT);
        let unit = &target.get_modes()[0];
        self.write_output(|output| self.write_vectors(unit, &stimulus, vector_count, output))?;
        let summary =
            json!({ "unit": target.get_name(), "vectors": vector_count, "seed": self.seed });
        Ok(CommandOutput::without_verdict(String::new(), summary))
    }

    /// Calls `write_contents` with the file of `--out`, or with standard output.
    fn write_output(
        &self,
        write_contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let Some(path) = &self.output_path else {
            return ignore_broken_pipe(write_contents(&mut io::stdout().lock()));
        };
        check_is_not_input(path)?;
        let mut file = AtomicFile::create(path)?;
        write_contents(&mut file).with_path(path)?;
        file.commit()
    }

    fn run_distinguish(&self, is_json: bool) -> Result<CommandOutput> {
        let first_unit = self.distinguish[0].parse()?;
        let second_unit = self.distinguish[1].parse()?;
        let requested_count = self.vector_count.unwrap_or(DEFAULT_DISTINGUISHING_COUNT);
        let max_count = usize::try_from(requested_count).unwrap_or(usize::MAX);
        let differences = distinguish_units(
            [&first_unit, &second_unit],
            max_count,
            MAX_SEARCH_VECTOR_COUNT,
            self.seed,
        )?;
        if self.output_path.is_some() || !is_json {
            self.write_output(|output| write_distinguishing_vectors(&differences, output))?;
        }
        let verdict = if differences.vectors.is_empty() {
            eprintln!("no input was found on which the two units differ");
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        Ok(CommandOutput {
            verdict,
            text: String::new(),
            json: render_distinguishing_json(&self.distinguish, &differences),
        })
    }

    fn write_vectors(
        &self,
        unit: &Unit,
        stimulus: &Stimulus,
        vector_count: u64,
        output: impl Write,
    ) -> io::Result<()> {
        let mut output = BufWriter::with_capacity(1 << 16, output);
        let mut golden = Golden::new(unit);
        let mut chunk = Chunk::new(stimulus.get_layout());
        let mut results = Results::default();
        for chunk_id in stimulus.list_chunks(vector_count) {
            stimulus.fill_chunk(chunk_id, &mut chunk);
            golden.evaluate(&chunk.batch, self.has_flags, &mut results);
            let needs_header = chunk_id.index == 0;
            match self.format {
                OutputFormat::Csv => output.write_all(&self.render_csv(
                    unit,
                    &chunk.batch,
                    &results,
                    needs_header,
                )?)?,
                OutputFormat::Readmemh => {
                    if needs_header {
                        write_readmemh_header(&mut output, unit)?;
                    }
                    for (index, &d) in results.d.iter().enumerate() {
                        write_readmemh(&mut output, unit, &chunk.batch, index, d)?;
                    }
                }
            }
        }
        output.flush()
    }

    fn render_csv(
        &self,
        unit: &Unit,
        batch: &Batch,
        results: &Results,
        needs_header: bool,
    ) -> io::Result<Vec<u8>> {
        let mut writer = VectorWriter::new(Vec::new(), std::slice::from_ref(unit));
        if needs_header {
            writer.write_header(batch.get_layout(), self.has_flags.then_some("flags"))?;
        }
        for index in 0..batch.len() {
            let flags = self
                .has_flags
                .then(|| format_hex(results.flags[index].bits().into(), FLAG_BIT_COUNT));
            writer.write_row(batch, index, results.d[index], flags)?;
        }
        writer.finish()
    }
}
