//! Tests `probe` on every profile, on random units and on seeded bugs, and `identify` on vectors
//! that were recorded from silicon.

use std::collections::HashSet;
use std::time::Instant;

use dotcheck::batch::{Batch, Results, Vector};
use dotcheck::golden::Golden;
use dotcheck::number::Format;
use dotcheck::probe::{Conclusion, MAX_INVOCATIONS, Options, Shape, distinguish_units, probe};
use dotcheck::unit::{Key, Settings, Unit, get_profiles};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{TestDirectory, get_test_data_path};

/// Each key with the values, separated by spaces, from which a random unit draws it. A repeated
/// value is more likely.
const KEY_VALUES: [(Key, &str); 12] = [
    (
        Key::InFormat,
        "fp16 fp16 bf16 bf16 tf32 fp32 e4m3 e5m2 e4m3fnuz e5m2fnuz",
    ),
    (Key::Operands, "abc abc abc abc abc abc abc abc ab ac"),
    (Key::AlignRound, "rtz rtz rne rdn rup rna rto"),
    (Key::OutRound, "rtz rne rne rdn rup rna rto"),
    (Key::NormalizeProducts, "no no carry yes"),
    (Key::Sticky, "no no no yes"),
    (Key::SignedZero, "no yes"),
    (Key::IeeeZero, "no no yes"),
    (Key::Overflow, "infinity infinity ieee saturate"),
    (Key::FlushInputs, "no no yes"),
    (Key::FlushOutputs, "no no yes"),
    (Key::Nan, "all_ones quiet"),
];
const STRUCTURES: &str =
    "fused fused fused fused fused fused tree tree tree ftz_tree via_fp16 late_c late_c_even_odd";

fn choose_word(rng: &mut ChaCha8Rng, words: &str) -> String {
    let words: Vec<&str> = words.split(' ').collect();
    words.choose(rng).unwrap().to_string()
}

/// Draws a value of the key `order` for `block` products and `c`.
fn draw_order(rng: &mut ChaCha8Rng, block: usize, allows_fused_additions: bool) -> String {
    let mut subtrees: Vec<String> = (0..block).map(|lane| lane.to_string()).collect();
    subtrees.push("c".into());
    if rng.random() {
        subtrees.shuffle(rng);
    }
    while subtrees.len() > 1 {
        let term_count = if allows_fused_additions {
            rng.random_range(2..=subtrees.len().min(5))
        } else {
            2
        };
        let start = rng.random_range(0..=subtrees.len() - term_count);
        let terms: Vec<String> = subtrees.drain(start..start + term_count).collect();
        let sum = terms.join("+");
        let subtree = if term_count > 2 {
            format!("[{sum}]")
        } else {
            format!("({sum})")
        };
        subtrees.insert(start, subtree);
    }
    subtrees.remove(0)
}

/// Draws every key that affects a result, except for stochastic rounding. A third of the trees
/// mix fused additions with rounded ones. The settings may not form a valid unit.
fn draw_settings(rng: &mut ChaCha8Rng) -> Settings {
    let acc_name = choose_word(rng, "fp32 fp32 fp32 fp16 fp16 bf16");
    let acc_format: Format = acc_name.parse().unwrap();
    let block = if rng.random() {
        1 << rng.random_range(0..=5)
    } else {
        rng.random_range(1..=24)
    };
    let lanes = match rng.random_range(0..4) {
        0 | 1 => block,
        2 => block * rng.random_range(1..=(32 / block).clamp(2, 4)),
        _ => rng.random_range(block..=32),
    };
    let structure = choose_word(rng, STRUCTURES);
    let frac_bits = match rng.random_range(0..8) {
        0 => "exact".into(),
        1 => rng.random_range(3..=80).to_string(),
        2 | 3 => rng.random_range(6..=40).to_string(),
        _ => (acc_format.frac_bits + rng.random_range(0..=6) - 2).to_string(),
    };
    let min_align_exp = if rng.random() {
        "none".into()
    } else {
        (acc_format.get_emin() + rng.random_range(-12..=4)).to_string()
    };
    let out_frac_bits = if rng.random_bool(0.75) {
        acc_format.frac_bits
    } else {
        rng.random_range(3..=acc_format.frac_bits)
    };
    let mut settings = Settings::default()
        .with_value(Key::AccFormat, &acc_name)
        .with_value(Key::Block, block)
        .with_value(Key::Lanes, lanes)
        .with_value(Key::Structure, &structure)
        .with_value(Key::FracBits, frac_bits)
        .with_value(Key::MinAlignExp, min_align_exp)
        .with_value(Key::OutFracBits, out_frac_bits);
    for (key, values) in KEY_VALUES {
        settings = settings.with_value(key, choose_word(rng, values));
    }
    if !structure.ends_with("tree") {
        return settings;
    }
    let order = match rng.random_range(0..3) {
        0 => choose_word(rng, "balanced strided sequential"),
        kind => draw_order(rng, block, kind == 2),
    };
    let product_formats = format!("exact exact {acc_name} {acc_name} fp32 bf16 fp16");
    let node_formats = format!("{acc_name} {acc_name} {acc_name} fp32 tf32 fp16");
    settings
        .with_value(Key::Order, order)
        .with_value(Key::ProductFormat, choose_word(rng, &product_formats))
        .with_value(Key::NodeFormat, choose_word(rng, &node_formats))
}

fn draw_unit(seed: u64) -> Unit {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    loop {
        if let Ok(unit) = draw_settings(&mut rng).build_unit() {
            return unit;
        }
    }
}

/// The resources that a probe used to infer a unit.
#[derive(Debug)]
struct ProbeCost {
    /// The number of vectors that the probe evaluated before it checked the inferred unit.
    vector_count: u64,
    invocation_count: u64,
}

/// Probes `dotcheck eval` of `expected`, and compares the inferred unit with `expected` on 131,072
/// vectors that the probe has not seen.
fn recover_unit(expected: &Unit) -> Result<ProbeCost, String> {
    let directory = TestDirectory::new();
    let unit_file = toml::to_string(expected).unwrap();
    directory.write_file("device.toml", &unit_file);
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_dotcheck")).unwrap();
    let command = format!("{program} eval device.toml");
    let Shape {
        in_format,
        b_format,
        acc_format,
        lanes,
        operands,
    } = Shape::of(expected);
    let output = directory.run_dotcheck(&format!(
        "probe --json --out inferred.toml --exec {} --in-format {in_format} --b-format {b_format} \
         --acc-format {acc_format} --lanes {lanes} --operands {operands}",
        shlex::try_quote(&command).unwrap()
    ));
    let keys = unit_file
        .replace(" = ", "=")
        .replace('"', "")
        .replace('\n', ",");
    if output.status != 0 {
        let compact_report: String = output.stdout.split_whitespace().collect();
        return Err(format!("{keys}\n{}{compact_report}", output.stderr));
    }
    let report = output.parse_json();
    let get_count = |key: &str| report[key].as_u64().unwrap();
    assert!(get_count("vectors") <= 20_000);
    assert!(get_count("starts") <= MAX_INVOCATIONS as u64);

    let inferred_path = directory.get_path("inferred.toml");
    let actual: Unit = inferred_path.to_str().unwrap().parse().unwrap();
    let differences = distinguish_units([expected, &actual], 1, 1 << 17, 99).unwrap();
    if let Some(difference) = differences.vectors.first() {
        let wrong_keys: Vec<_> = actual
            .iter_key_values()
            .filter(|(key, value)| *value != expected.format_value(*key))
            .collect();
        return Err(format!("{keys}\n{wrong_keys:?} differs on {difference:x?}"));
    }
    Ok(ProbeCost {
        vector_count: get_count("vectors") - get_count("checked"),
        invocation_count: get_count("starts"),
    })
}

fn print_median_and_max(label: &str, counts: impl Iterator<Item = u64>) {
    let mut counts: Vec<u64> = counts.collect();
    counts.sort_unstable();
    let median = counts[counts.len() / 2];
    let max = counts[counts.len() - 1];
    println!(
        "{} recovered; {label}: median {median}, maximum {max}",
        counts.len()
    );
}

/// Asserts that `probe` recovers each named unit, and prints what that cost.
fn assert_all_recovered(units: impl Iterator<Item = (String, Unit)>) {
    let mut costs = Vec::new();
    let mut failed_names = Vec::new();
    for (name, unit) in units {
        let start_time = Instant::now();
        match recover_unit(&unit) {
            Ok(cost) => {
                println!("{name}: recovered, {cost:?}, {:.1?}", start_time.elapsed());
                costs.push(cost);
            }
            Err(reason) => {
                println!("{name}: {reason}\n");
                failed_names.push(name);
            }
        }
    }
    print_median_and_max(
        "vectors before the check",
        costs.iter().map(|cost| cost.vector_count),
    );
    print_median_and_max(
        "invocations",
        costs.iter().map(|cost| cost.invocation_count),
    );
    assert!(failed_names.is_empty(), "not recovered: {failed_names:?}");
}

#[test]
fn probe_recovers_every_unscaled_profile() {
    let mut distinct_units = HashSet::new();
    let units = get_profiles()
        .iter()
        .map(|profile| (profile.name.clone(), profile.settings.build_unit().unwrap()))
        .filter(|(_, unit)| unit.scale_format.is_none() && distinct_units.insert(unit.clone()));
    assert_all_recovered(units);
}

/// `DOTCHECK_PROBE_SEEDS=0..500` selects a larger range of seeds.
#[test]
fn probe_recovers_random_units() {
    let range = std::env::var("DOTCHECK_PROBE_SEEDS").unwrap_or("0..12".into());
    let (start, end) = range.split_once("..").unwrap();
    let seeds = start.parse().unwrap()..end.parse().unwrap();
    assert_all_recovered(seeds.map(|seed| (format!("seed {seed}"), draw_unit(seed))));
}

#[test]
fn probe_recovers_units_with_local_minima() {
    let lines = (1..).zip(include_str!("hard_units.txt").lines());
    let units = lines
        .filter(|(_, line)| line.starts_with("ieee:"))
        .map(|(line_number, spec)| (format!("line {line_number}"), spec.parse().unwrap()));
    assert_all_recovered(units);
}

/// Computes the result of a faulty device, given the golden model of the correct one.
type FaultyDevice = fn(&mut Golden, Vector) -> u64;

fn evaluate_vector(golden: &mut Golden, vector: &Vector) -> u64 {
    golden.dot(&vector.a, &vector.b, vector.c).bits
}

const SEEDED_BUGS: [(&str, FaultyDevice); 6] = [
    ("one lane flushes a subnormal a", |golden, mut vector| {
        if vector.a[5] & 0x7c00 == 0 {
            vector.a[5] &= 0x8000;
        }
        evaluate_vector(golden, &vector)
    }),
    (
        "the last bit of one lane's b is stuck at 0",
        |golden, mut vector| {
            vector.b[2] &= !1;
            evaluate_vector(golden, &vector)
        },
    ),
    ("one lane reads a NaN as zero", |golden, mut vector| {
        if vector.b[7] & 0x7fff > 0x7c00 {
            vector.b[7] = 0;
        }
        evaluate_vector(golden, &vector)
    }),
    ("one result exponent is off by one", |golden, vector| {
        let d = evaluate_vector(golden, &vector);
        if d >> 23 & 0xff == 140 {
            d + (1 << 23)
        } else {
            d
        }
    }),
    ("a negative c loses its last bit", |golden, mut vector| {
        vector.c &= !(vector.c >> 31);
        evaluate_vector(golden, &vector)
    }),
    ("the top carry is lost", |golden, vector| {
        let is_max_sum = vector
            .a
            .iter()
            .chain(&vector.b)
            .all(|&bits| bits & 0x7fff == 0x3fff);
        evaluate_vector(golden, &vector) - if is_max_sum { 1 << 23 } else { 0 }
    }),
];

#[test]
fn probe_fits_no_unit_to_seeded_bug() {
    let unit: Unit = "a100-fp16-fp32".parse().unwrap();
    for (name, evaluate_faulty) in SEEDED_BUGS {
        let mut golden = Golden::new(&unit);
        let mut evaluate_batch = |batch: &Batch| {
            let vectors = (0..batch.len()).map(|index| batch.get_vector(index));
            Ok(vectors
                .map(|vector| evaluate_faulty(&mut golden, vector))
                .collect())
        };
        let outcome = probe(&Shape::of(&unit), &mut evaluate_batch, &Options::default()).unwrap();
        let Conclusion::NoFit(no_fit) = outcome.conclusion else {
            panic!("{name}: {outcome:?}")
        };
        assert_eq!(no_fit.closest_unit.block, 8, "{name}");
        assert_eq!(no_fit.closest_unit.frac_bits, Some(24), "{name}");
        let vector = no_fit.counterexample.vector;
        let expected = evaluate_vector(&mut golden, &vector);
        assert_ne!(evaluate_faulty(&mut golden, vector), expected, "{name}");
        assert!(no_fit.headroom.is_exceeded || !name.contains("carry"));
    }
}

#[test]
fn dependence_on_previous_vector_is_not_reported_as_stochastic() {
    let unit: Unit = "a100-fp16-fp32".parse().unwrap();
    let mut golden = Golden::new(&unit);
    let mut results = Results::default();
    let mut evaluate_batch = |batch: &Batch| {
        golden.evaluate(batch, false, &mut results);
        let previous_results = [0].iter().chain(&results.d);
        let pairs = previous_results.zip(&results.d);
        Ok(pairs.map(|(previous, d)| d ^ previous >> 31).collect())
    };
    let outcome = probe(&Shape::of(&unit), &mut evaluate_batch, &Options::default()).unwrap();
    let Conclusion::Nondeterministic(details) = outcome.conclusion else {
        panic!("{outcome:?}")
    };
    assert!(details.stochastic_rounding.is_none());
}

#[test]
#[ignore = "needs DOTCHECK_TEST_DATA"]
fn identify_matches_each_silicon_capture() {
    let entries = std::fs::read_dir(get_test_data_path("captures")).unwrap();
    let paths: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "csv"))
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let name_parts: Vec<&str> = name.split('-').collect();
        let [_, in_format, acc_format] = name_parts[..] else {
            panic!("{name}")
        };
        let file = shlex::try_quote(path.to_str().unwrap()).unwrap();
        let command =
            format!("identify {file} --in-format {in_format} --acc-format {acc_format} --json");
        let ranking = TestDirectory::new()
            .run_dotcheck(&command)
            .assert_exit_code(0)
            .parse_json();
        let matches = ranking["matches"].as_array().unwrap();
        let profile_match = matches
            .iter()
            .find(|entry| entry["name"] == name)
            .expect(name);
        assert_eq!(profile_match["rate"], 1.0, "{name}");
    }
}

#[test]
fn probe_of_bench_file_ignores_its_declared_unit() {
    const WRONG_UNIT: &str = "v100-fp16-fp32:frac_bits=7,out_round=rup";
    let directory = TestDirectory::new();
    directory.copy_project_files("examples/own_design", ".");
    directory.replace_text("dotcheck.toml", "v100-fp16-fp32", WRONG_UNIT);
    for model in ["rtl", "cmodel"] {
        let report = directory
            .run_dotcheck(&format!(
                "probe --bench dotcheck.toml --model {model} --json"
            ))
            .assert_exit_code(0)
            .parse_json();
        assert_eq!(report["profiles"], serde_json::json!(["v100-fp16-fp32"]));
    }
    directory.replace_text("dotcheck.toml", WRONG_UNIT, "sim_results/unit.toml");
    directory
        .run_dotcheck("run --bench dotcheck.toml --stimulus mixed --vectors 100000")
        .assert_exit_code(0);

    directory.write_file(
        "my_model.c",
        "unsigned my_dot(const void *a, const void *b, unsigned c) { __builtin_trap(); }",
    );
    directory
        .run_dotcheck("probe --bench dotcheck.toml --model cmodel")
        .assert_exit_code(1)
        .assert_output_contains("the model crashed at row 1 of");
}

#[test]
fn distinguish_is_inconclusive_for_equivalent_units() {
    TestDirectory::new()
        .run_dotcheck("vectors --distinguish h100-fp16-fp32 h100-fp16-fp32:min_align_exp=none")
        .assert_exit_code(3)
        .assert_output_contains("no input was found");
}
