//! Tests the `gemm`, `compare` and `study` commands, and the library calls behind them.

mod compare;
mod curate;
mod derived_limits;
mod gemm;
mod helpers;
mod invalid_input;
mod near_zero;
mod study;
mod text_types;
