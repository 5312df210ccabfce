//! Runs one of dotcheck's parsers under libFuzzer.
//!
//! The environment variable `FUZZ_TARGET` selects the parser. Its seed inputs are first written to
//! the directory `FUZZ_CORPUS`, which must also be the last command-line argument.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use dotcheck::fuzz::{FuzzTarget, find_target};

static TARGET: LazyLock<&FuzzTarget> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET must name a parser");
    find_target(&name).unwrap()
});

fn write_seeds() {
    let directory = std::env::var_os("FUZZ_CORPUS").expect("FUZZ_CORPUS must name a directory");
    for (index, seed) in TARGET.seeds.iter().enumerate() {
        (TARGET.parse)(seed).unwrap_or_else(|error| panic!("seed {index} is rejected: {error}"));
        let path = PathBuf::from(&directory).join(format!("seed-{index}"));
        std::fs::write(path, seed).expect("FUZZ_CORPUS must be a writable directory");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    // A parser may reject a mutated input. Only a panic or a timeout is a failure.
    (TARGET.parse)(input).ok();
});
