//! Identifies one of the shards into which a regression is divided.

use std::fmt;
use std::str::FromStr;

use dotcheck_core::error::{Error, Result, bail};
use serde::{Deserialize, Serialize};

const MAX_SHARD_COUNT: usize = 100_000;

/// Shard number `index` of `count`, written `I/N`. The first shard has index 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// The only shard of an unsharded run.
    pub const UNSHARDED: Self = Self { index: 1, count: 1 };

    pub(super) fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MAX_SHARD_COUNT
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        match shard {
            Some(shard) if shard.is_valid() => Ok(shard),
            _ => bail!(
                "the shard `{text}` must have the form I/N, with I from 1 to N and N at most \
                 {MAX_SHARD_COUNT}"
            ),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
