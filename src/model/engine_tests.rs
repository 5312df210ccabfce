//! Checks that Verilator and the gate engine report the same protocol violation for a faulty
//! design.

use std::time::Duration;

use dotcheck_core::batch::{Batch, Results, Schedule, TransactionTiming, Vector};

use super::{Backend, Fault, FaultKind, GateBuild, Model, ModelKind, SupervisedModel};
use crate::bench::Target;
use crate::netlist::INSTANCE_COUNT;
use crate::worker::Supervisor;

/// A pipeline of one stage. The operand `a` of the last accepted vector selects its fault.
const FAULTY_DESIGN: &str = "module faulty (
  input logic clk, rst, in_valid, out_ready, input logic [3:0] a, c, tag_in,
  output logic in_ready, out_valid, output logic [3:0] d, tag_out);
  logic [3:0] fault;
  logic [4:0] idle_cycles;
  logic valid, was_delivered;
  wire accepts = in_valid && in_ready;
  assign in_ready = (out_ready || !valid) && fault != 6;
  assign out_valid = valid && fault != 5 && (out_ready || fault != 7)
      || fault == 3 && was_delivered
      || fault == 8 && idle_cycles > 4 && a == 4'hf && c == 4'hf;
  always_ff @(posedge clk) begin
    if (out_ready || fault == 1) valid <= 1'b0;
    if (fault == 2) d <= ~d;
    if (accepts) {valid, fault, d, tag_out} <= {1'b1, a, c, tag_in ^ 4'(a == 4)};
    was_delivered <= valid && out_ready;
    idle_cycles <= in_valid ? '0 : idle_cycles + 5'(idle_cycles != '1);
    if (rst) {valid, fault, was_delivered, idle_cycles} <= '0;
  end
endmodule
";

const BENCH_FILE: &str = r#"
unit = "ieee:in_format=e2m1,acc_format=e2m1,operands=ac,out_round=rtz,overflow=saturate"
[rtl]
top = "faulty"
sources = ["faulty.sv"]
clock = "clk"
reset = { port = "rst", active = "high" }
[rtl.ports]
a = "a"
c = "c"
d = "d"
in_valid = "in_valid"
in_ready = "in_ready"
out_valid = "out_valid"
out_ready = "out_ready"
tag_in = "tag_in"
tag_out = "tag_out"
"#;

/// The builds of [`FAULTY_DESIGN`] for Verilator and for the gate engine.
struct Engines {
    target: Target,
    verilator_backend: Backend,
    gate_build: GateBuild,
    supervisor: Supervisor,
}

impl Engines {
    fn new(target: Target) -> Self {
        Self {
            verilator_backend: Backend::build_model(&target, ModelKind::Rtl).unwrap(),
            gate_build: GateBuild::new(&target).unwrap(),
            supervisor: Supervisor::new(1, Duration::from_secs(60)),
            target,
        }
    }

    /// Sends two vectors that select `fault` to every instance of the design. Returns the faults
    /// under Verilator and on the gate engine.
    fn run_fault(&self, fault: u64, timing: TransactionTiming) -> [Option<Fault>; 2] {
        let create_batch = |vector_count| {
            let mut batch = Batch::new(self.target.get_layout());
            for _ in 0..vector_count {
                batch.push(&Vector {
                    a: vec![fault],
                    b: vec![0],
                    ..Vector::default()
                });
            }
            batch
        };
        let schedule = Schedule {
            power_up_seed: 1,
            timings: vec![timing; 2 * INSTANCE_COUNT],
            repeat_count: 0,
        };
        let mut verilator_model =
            SupervisedModel::new(&self.verilator_backend, &self.target, false);
        let verilator_result =
            verilator_model.evaluate_in_worker(&self.supervisor, &create_batch(2), &schedule);
        let gate_result = self.supervisor.run_job(|| {
            let mut model = self.gate_build.open_model(&self.target)?;
            model.evaluate_batch(
                &create_batch(2 * INSTANCE_COUNT),
                &schedule,
                &mut Results::default(),
            )
        });
        [
            verilator_result.unwrap().err(),
            gate_result.unwrap().unwrap().err(),
        ]
    }
}

#[test]
#[ignore = "needs Yosys"]
fn both_engines_report_same_violation_in_same_cycle() {
    let directory = tempfile::tempdir().unwrap();
    let bench_path = directory.path().join("dotcheck.toml");
    std::fs::write(directory.path().join("faulty.sv"), FAULTY_DESIGN).unwrap();
    std::fs::write(&bench_path, BENCH_FILE).unwrap();
    let engines = Engines::new(Target::from_bench(&bench_path, None).unwrap().remove(0));

    let back_to_back = TransactionTiming::default();
    let stalled = TransactionTiming {
        stall: 4,
        ..back_to_back
    };
    let waiting = TransactionTiming {
        wait_for_valid: true,
        ..back_to_back
    };
    for timing in [back_to_back, stalled, waiting] {
        assert_eq!(engines.run_fault(0, timing), [None, None]);
    }
    for (fault, timing, expected_kind) in [
        (1, stalled, FaultKind::NotHeld),
        (2, stalled, FaultKind::NotHeld),
        // Fault 3 duplicates a result. The duplicate also has the wrong tag, so the expected kind
        // depends on the order of the protocol checks.
        (3, back_to_back, FaultKind::Spurious),
        (4, back_to_back, FaultKind::WrongTag),
        (5, stalled, FaultKind::Lost),
        (6, back_to_back, FaultKind::Stuck),
        (7, waiting, FaultKind::WaitsForReady),
    ] {
        let [verilator_fault, gate_fault] = engines.run_fault(fault, timing).map(Option::unwrap);
        assert_eq!(verilator_fault.kind, expected_kind, "fault {fault}");
        // The gate engine distributes a larger batch over its instances, so `vector_index` is
        // excluded from the comparison.
        let vector_index = verilator_fault.vector_index;
        assert_eq!(
            Fault {
                vector_index,
                ..gate_fault
            },
            verilator_fault,
            "fault {fault}"
        );
    }
    // Fault 8 needs all ones on `a` and `c` in an idle cycle after the last result. The engines
    // apply that pattern in different cycles, so only the fault kinds are compared.
    let kinds = engines
        .run_fault(8, back_to_back)
        .map(|fault| fault.unwrap().kind);
    assert_eq!(kinds, [FaultKind::Spurious; 2]);
}
