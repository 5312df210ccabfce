name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  regress:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - name: Install Verilator and Yosys
        run: make tools
      - name: Run the nightly tier
        run: cargo run --release --locked -- regress --tier nightly --out sim_results/nightly
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: nightly
          path: |
            sim_results/nightly
            !sim_results/nightly/pieces

  seeded-bugs:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - name: Install Verilator and Yosys
        run: make tools
      - name: Run every seeded bug on the gate engine
        # `shell: bash` enables pipefail. `cargo test` succeeds if its filter matches no test, so
        # the number of seeded bugs that ran is checked too.
        shell: bash
        env:
          DOTCHECK_BUG_STRIDE: 1
        run: |
          cargo test --release --locked --test slow -- --ignored --nocapture \
            gate_engine_catches_every_nth_bug | tee seeded-bugs.log
          grep -E 'running ([0-9]+) of \1 seeded bugs' seeded-bugs.log
