//! Fuzzes every parser with random mutations of its seeds. For a long run, use
//! `PROPTEST_CASES=1000000 cargo test --lib fuzz`.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{TARGETS, find_target};

/// Boundary values and punctuation, separated by spaces.
const TOKENS: &str = "0 1 -1 63 64 65 4096 2147483647 -2147483648 4294967296 9223372036854775807 \
    -9223372036854775808 18446744073709551615 1e308 nan 0x \
    [ ] ( ) { } , ; : = + . ' \" \n \r \t \0 é";

/// A replacement of one part of an input.
#[derive(Clone, Debug)]
struct Mutation {
    position: Index,
    /// Whether the next number is replaced, rather than `byte_count` bytes.
    replaces_number: bool,
    byte_count: usize,
    replacement: Vec<u8>,
}

impl Mutation {
    fn apply_to_input(&self, input: &mut Vec<u8>) {
        let start = self.position.index(input.len() + 1);
        let number_offset = input[start..].iter().position(u8::is_ascii_digit);
        let range = match number_offset.filter(|_| self.replaces_number) {
            Some(offset) => {
                let digits = input[start + offset..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit());
                start + offset..start + offset + digits.count()
            }
            None => start..input.len().min(start + self.byte_count),
        };
        input.splice(range, self.replacement.iter().copied());
    }
}

prop_compose! {
    fn generate_mutation()(
        position: Index,
        replaces_number: bool,
        byte_count in 0..6usize,
        replacement in prop_oneof![
            3 => select(Vec::from_iter(TOKENS.split(' '))).prop_map(Vec::from),
            1 => prop::collection::vec(any::<u8>(), 0..2),
        ],
    ) -> Mutation {
        Mutation { position, replaces_number, byte_count, replacement }
    }
}

/// If a seed were rejected, the fuzzer would rarely reach the code after the rejection.
#[test]
fn every_seed_is_accepted() {
    let mut errors = Vec::new();
    for target in &TARGETS {
        for (index, seed) in target.seeds.iter().enumerate() {
            if let Err(error) = (target.parse)(seed) {
                errors.push(format!("{}, seed {index}: {error}", target.name));
            }
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn mutated_seeds_cause_no_panic(
        seed_index: Index,
        mutations in prop::collection::vec(generate_mutation(), 1..4),
    ) {
        for target in &TARGETS {
            let mut input = seed_index.get(target.seeds).to_vec();
            mutations.iter().for_each(|mutation| mutation.apply_to_input(&mut input));
            let result = std::panic::catch_unwind(|| (target.parse)(&input).is_ok());
            prop_assert!(result.is_ok(), "{} panicked on `{}`", target.name, input.escape_ascii());
        }
    }
}

#[test]
fn makefile_names_existing_targets() {
    let makefile = include_str!("../../Makefile");
    let names = makefile
        .lines()
        .find_map(|line| line.strip_prefix("FUZZ_TARGETS ?= "))
        .unwrap();
    for name in names.split(' ') {
        assert_eq!(find_target(name).unwrap().name, name);
    }
}
