//! Tests of the command line that need no Verilator build. They do not test the RTL, so plain
//! `cargo test` omits them. Run them with `make test` or `cargo test --test commands`.

mod common;

mod commands {
    mod basic;
    mod output_files;
    mod probe;
    mod stats;
    mod text_files;
    mod tool_setup;
    mod verdict_scope;
    mod workload;
}
