//! The valid/ready protocol between dotcheck and the generated wrapper around a design.
//!
//! [`Framing`] converts a batch into transfers, and the wrapper's outputs back into results. A
//! driver schedules the transfers: [`run_serial_driver`] sends them to one instance of the design,
//! and the bit-sliced driver in `netlist` distributes them over 512 instances. Both drivers follow
//! the same [`Protocol`], use the same idle data generator, and are checked by the same
//! [`ProtocolMonitor`].

mod driver_error;
mod framing;
mod idle_data;
mod instance_mask;
mod latency;
mod monitor;
#[cfg(test)]
mod monitor_tests;
mod outputs;
mod rules;
mod serial_driver;
mod simulator;
mod testbench;
mod transfers;
mod violation;

pub(crate) use driver_error::{DriverError, DriverFailure};
pub(crate) use framing::{Beat, Framing, write_beat_frames};
pub(crate) use idle_data::{derive_idle_key, generate_idle_word};
pub(crate) use instance_mask::{InstanceCounter, InstanceMask};
pub(crate) use monitor::{CycleSignals, HandshakeOutputs, ProtocolMonitor};
pub(crate) use outputs::Outputs;
pub(crate) use rules::Protocol;
pub(crate) use serial_driver::run_serial_driver;
pub(crate) use simulator::{Control, InstrumentationOutput, SimulationError, Simulator, Status};
pub(crate) use testbench::TestbenchSetup;
pub(crate) use transfers::Transfers;
pub(crate) use violation::{InstanceViolation, ProtocolViolation};
