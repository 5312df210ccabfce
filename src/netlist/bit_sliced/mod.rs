//! Distributes the transfers of a batch over 512 instances of a netlist, each with its own timing.

mod dispatcher;
mod driver;
mod idle_patterns;
mod input_buffer;
mod ports;
mod transfer_lists;

pub(crate) use dispatcher::shorten_pauses;
pub(crate) use driver::BitSlicedDriver;
