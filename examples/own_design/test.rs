// Runs a bench file as a test. In your crate, put this file in `tests/`, and list dotcheck under
// `[dev-dependencies]`.

#[test]
fn my_dot_matches_v100() {
    dotcheck::assert_bench_passes("examples/own_design/dotcheck.toml", &Default::default());
}
