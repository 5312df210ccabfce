//! The fast tests of the golden model, the C-model and the RTL, which plain `cargo test` runs.
//!
//! No test here runs Verilator, except to write the waveform of a failure.

mod common;

mod quick {
    mod built_in;
    mod cmodel;
    mod corners;
    mod library;
    mod unit_keys;
}
