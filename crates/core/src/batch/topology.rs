//! How a design accepts its vectors: as a dot product, an accumulator or a tile.

use crate::error::{Error, Result, bail};
use crate::unit::parse_integer;

/// The maximum number of rows or columns of a tile.
const MAX_TILE_SIDE: usize = 64;

/// The interface through which a design accepts its vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Top {
    /// One transfer carries a complete vector.
    #[default]
    Dot,
    /// One transfer carries one block, which is added to a running sum.
    Accumulator,
    /// One transfer carries `rows * cols` vectors, which share rows of a and columns of b.
    Tile {
        /// The number of rows, m.
        rows: usize,
        /// The number of columns, n.
        cols: usize,
    },
}

/// The dimensions of a tile, whose elements are consecutive vectors in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileSize {
    /// The number of rows, m.
    pub row_count: usize,
    /// The number of columns, n.
    pub column_count: usize,
}

impl TileSize {
    /// A tile of one element, which shares no operands.
    pub const SINGLE_ELEMENT: Self = Self {
        row_count: 1,
        column_count: 1,
    };
}

impl Top {
    /// Returns the number of rows of results in one transfer.
    pub fn get_row_count(self) -> usize {
        if let Self::Tile { rows, .. } = self {
            rows
        } else {
            1
        }
    }

    /// Returns the number of columns of results in one transfer.
    pub fn get_column_count(self) -> usize {
        if let Self::Tile { cols, .. } = self {
            cols
        } else {
            1
        }
    }

    /// Returns the number of results in one transfer.
    pub fn get_element_count(self) -> usize {
        self.get_row_count() * self.get_column_count()
    }
}

fn parse_tile_size(size: &str) -> Result<Top> {
    let parse_side = |text| parse_integer(text, 1..=MAX_TILE_SIDE).ok();
    if let Some((row_text, column_text)) = size.split_once('x')
        && let Some(rows) = parse_side(row_text)
        && let Some(cols) = parse_side(column_text)
    {
        return Ok(Top::Tile { rows, cols });
    }
    bail!("tile size `{size}` is not MxN with each from 1 to {MAX_TILE_SIDE}")
}

impl std::str::FromStr for Top {
    type Err = Error;

    /// Parses `dot`, `accumulator`, `tile:MxN`, or `tile`, which means `tile:2x2`.
    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            None if text == "dot" => Ok(Self::Dot),
            None if text == "accumulator" => Ok(Self::Accumulator),
            None if text == "tile" => Ok(Self::Tile { rows: 2, cols: 2 }),
            Some(("tile", size)) => parse_tile_size(size),
            _ => Err(Error::from_unknown_name(
                "top",
                text,
                ["dot", "accumulator", "tile", "tile:MxN"],
            )),
        }
    }
}

impl std::fmt::Display for Top {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Dot => f.write_str("dot"),
            Self::Accumulator => f.write_str("accumulator"),
            Self::Tile { rows, cols } => write!(f, "tile:{rows}x{cols}"),
        }
    }
}
