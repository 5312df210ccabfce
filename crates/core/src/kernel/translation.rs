//! Translates a software loop into the unit that performs the same roundings.

use std::fmt::Display;

use itertools::Itertools;

use super::software_loop::{LoopKind, SoftwareLoop};
use crate::error::{Error, Result, bail};
use crate::number::Format;
use crate::unit::{Key, MAX_BLOCK, MAX_LANES, Operands, Settings, Unit};

/// The maximum number of scalar products, `m * n * k`, in one matrix product.
const MAX_PRODUCT_COUNT: usize = 1 << 21;

/// The unit keys that the algorithm determines, and that a specification may therefore not set.
const RESERVED_KEYS: [Key; 5] = [
    Key::Lanes,
    Key::Block,
    Key::Operands,
    Key::Structure,
    Key::Order,
];

/// The unit, tile size and input distribution that are equivalent to a software loop.
pub(super) struct Translation {
    pub unit: Unit,
    pub row_count: usize,
    pub column_count: usize,
    /// The standard deviations of the first lanes of a.
    pub standard_deviations: Vec<f64>,
}

/// The state of a translation in progress.
struct Translator<'a> {
    source: &'a SoftwareLoop,
    format: Format,
    settings: Settings,
    lane_count: usize,
    row_count: usize,
    column_count: usize,
    standard_deviations: Vec<f64>,
    /// Whether all lanes form one block, which may then exceed [`MAX_BLOCK`].
    is_single_tree: bool,
}

/// Translates `source`. The caller adds the loop's name to any error.
pub(super) fn translate_loop(source: &SoftwareLoop) -> Result<Translation> {
    let format = source
        .get_text("format")
        .map_or(Ok(Format::FP32), str::parse)?;
    let mut translator = Translator {
        source,
        format,
        settings: "ieee".parse()?,
        lane_count: source.get_integer("len", 64, 1..=MAX_LANES)?,
        row_count: 1,
        column_count: 1,
        standard_deviations: Vec::new(),
        is_single_tree: false,
    };
    translator.set_key(Key::InFormat, format);
    translator.set_key(Key::AccFormat, format);
    translator.set_key(Key::Operands, Operands::Ac);
    match source.kind {
        LoopKind::Round => translator.translate_round()?,
        LoopKind::Add => translator.translate_add()?,
        LoopKind::SimdSum => translator.translate_simd_sum()?,
        LoopKind::TreeSum => translator.translate_tree_sum(),
        LoopKind::BlockSum => translator.translate_block_sum()?,
        LoopKind::Dot => translator.translate_dot()?,
        LoopKind::Matmul => translator.translate_matmul()?,
    }
    translator.build_translation()
}

/// Returns an expression such as `(0+1+2)`, which adds `terms` from left to right.
fn format_sequential_sum(terms: impl Iterator<Item = impl Display>) -> String {
    format!("({})", terms.format("+"))
}

impl Translator<'_> {
    fn set_key(&mut self, key: Key, value: impl Display) {
        self.settings
            .set_value_without_location(key, &value.to_string());
    }

    fn set_tree_order(&mut self, order: &str) {
        self.set_key(Key::Structure, "tree");
        self.set_key(Key::ProductFormat, "exact");
        self.set_key(Key::Order, order);
    }

    fn translate_round(&mut self) -> Result<()> {
        self.set_key(Key::InFormat, Format::FP64);
        self.lane_count = 1;
        self.standard_deviations = vec![self.source.get_real("sigma")?];
        Ok(())
    }

    /// `sigma` is the standard deviation of the sum, and `ratio` is the ratio of the variances of
    /// the two addends.
    fn translate_add(&mut self) -> Result<()> {
        let sigma = self.source.get_real("sigma")?;
        let ratio = self.source.get_real("ratio")?;
        let first_deviation = sigma / (1.0 + ratio).sqrt();
        self.set_key(Key::Block, 2);
        self.lane_count = 2;
        self.standard_deviations = vec![first_deviation, first_deviation * ratio.sqrt()];
        Ok(())
    }

    fn translate_simd_sum(&mut self) -> Result<()> {
        let lane_count = self.lane_count;
        let block_sum = if self.source.get_boolean("strided", false)? {
            let simd_width = self.source.get_integer("simd", 1, 1..=lane_count)?;
            if lane_count > MAX_BLOCK {
                bail!(
                    "len={lane_count} is too large: with strided=true, len is at most {MAX_BLOCK}"
                );
            }
            let format_lane_sum =
                |first_lane| format_sequential_sum((first_lane..lane_count).step_by(simd_width));
            self.set_key(Key::Block, lane_count);
            format_sequential_sum((0..simd_width).map(format_lane_sum))
        } else {
            let simd_width = self
                .source
                .get_integer("simd", 1, 1..=lane_count.min(MAX_BLOCK))?;
            self.set_key(Key::Block, simd_width);
            format_sequential_sum(0..simd_width)
        };
        self.set_tree_order(&format!("{block_sum}+c"));
        Ok(())
    }

    fn translate_tree_sum(&mut self) {
        let order = self.source.get_text("order").unwrap_or("balanced");
        let is_explicit = order.contains(|character: char| character.is_ascii_digit());
        if is_explicit {
            self.set_key(Key::Block, self.lane_count);
            self.set_tree_order(&format!("({order})+c"));
        } else {
            self.set_tree_order(order);
            self.is_single_tree = order != "sequential";
        }
    }

    fn translate_block_sum(&mut self) -> Result<()> {
        let extra_bits = self.source.get_integer("extra_bits", 2, 0..=500)?;
        let default_block = self.lane_count.min(MAX_BLOCK);
        let block = self
            .source
            .get_integer("block", default_block, 1..=MAX_BLOCK)?;
        self.set_key(Key::Block, block);
        self.set_key(Key::FracBits, self.format.frac_bits as usize + extra_bits);
        self.set_key(Key::AlignRound, "rne");
        Ok(())
    }

    fn translate_dot(&mut self) -> Result<()> {
        self.set_key(Key::Operands, Operands::Ab);
        self.set_key(Key::StartsFromZero, "yes");
        if !self.source.get_boolean("fma", true)? {
            self.set_key(Key::Structure, "tree");
        }
        Ok(())
    }

    fn translate_matmul(&mut self) -> Result<()> {
        self.translate_dot()?;
        self.row_count = self.source.get_integer("m", 8, 1..=64)?;
        self.column_count = self.source.get_integer("n", 8, 1..=64)?;
        self.lane_count = self.source.get_integer("k", 64, 1..=MAX_LANES)?;
        let product_count = self.row_count * self.column_count * self.lane_count;
        if product_count > MAX_PRODUCT_COUNT {
            bail!("m * n * k is {product_count}, but may be at most {MAX_PRODUCT_COUNT}");
        }
        Ok(())
    }

    /// Applies the unit keys that the specification sets, and builds the unit.
    fn build_translation(mut self) -> Result<Translation> {
        self.set_key(Key::Lanes, self.lane_count);
        let loop_keys = self.source.kind.get_keys();
        for (name, value) in &self.source.values {
            match name.parse() {
                _ if loop_keys.contains(&name.as_str()) => {}
                Ok(key) if !RESERVED_KEYS.contains(&key) => self.set_key(key, value),
                _ => return Err(Error::from_unknown_name("key", name, loop_keys)),
            }
        }
        let mut unit = self.settings.parse_values()?;
        unit.validate_keys()?;
        if self.is_single_tree {
            // The limit on a block's size applies to hardware only.
            unit.block = self.lane_count;
        }
        Ok(Translation {
            unit,
            row_count: self.row_count,
            column_count: self.column_count,
            standard_deviations: self.standard_deviations,
        })
    }
}
