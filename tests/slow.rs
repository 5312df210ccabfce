//! Tests that need a Verilator build or take long. `make test` runs them. Those that need external
//! data or tools are ignored unless `--include-ignored` is given.

mod common;

mod slow {
    mod bench_files;
    mod bugs;
    mod changed_inputs;
    mod containment;
    mod crosses;
    mod elaboration;
    mod faults;
    mod format_1;
    mod gates;
    mod interfaces;
    mod library;
    mod manual;
    mod own_design;
    mod probe;
    mod profiles;
    mod regress;
    mod shadow;
    mod silicon;
    mod stats;
    mod timing;
    mod verdict_scope;
    mod wiring;
    mod workload;
}
