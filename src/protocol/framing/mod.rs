//! Converts the vectors of a batch into transfers, and the wrapper's outputs back into results.
//!
//! A transfer carries one frame, which is the value of the wrapper's `in_data`. Depending on the
//! topology, a frame holds one vector, one beat of an accumulator's sum, or one tile.

mod beat_frames;
mod result_collection;
mod tile_frames;
mod transfer_builder;

pub(crate) use beat_frames::{Beat, write_beat_frames};
pub(crate) use transfer_builder::Framing;
