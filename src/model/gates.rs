//! The RTL model on the gate engine, which simulates 512 instances of the synthesized netlist in
//! parallel. In lockstep, it instead applies the inputs that Verilator gets in each cycle.

use std::cell::RefCell;

use dotcheck_core::batch::{Batch, Chunk, Results, Schedule};
use dotcheck_core::error::Result;
use dotcheck_core::simd::Isa;
use dotcheck_hdl::Yosys;
use dotcheck_hdl::design::Design;
use dotcheck_toolchain::Cache;

use super::fault::Fault;
use super::interface::Model;
use super::kind::ModelKind;
use super::rtl::WrappedDesign;
use super::tools::find_yosys;
use crate::bench::Target;
use crate::netlist::{
    BitSlicedDriver, CompiledNetlist, Divergence, INSTANCE_COUNT, LockstepSimulator, Netlist,
    NetlistState, Plane, SynthesisGoal, WideMask, shorten_pauses, synthesize_netlist,
};
use crate::protocol::{Framing, Outputs, Protocol, TestbenchSetup, run_serial_driver};

/// The number of distinct sets of 512 random power-up states. A set has one state for each
/// instance, and is computed only once.
const POWER_UP_SET_COUNT: u32 = 8;
/// A pause is an input gap or an output stall. All instances wait for the instance with the longest
/// pause, so only one in this many chunks gets pauses of up to [`LONG_PAUSE_CYCLES`].
const LONG_PAUSE_PERIOD: u32 = 16;
const LONG_PAUSE_CYCLES: u16 = 64;
const SHORT_PAUSE_CYCLES: u16 = 8;

/// Returns the longest gap or stall that the bit-sliced driver applies for `schedule`.
fn get_max_pause(schedule: &Schedule) -> u16 {
    let has_long_pauses = schedule.power_up_seed % LONG_PAUSE_PERIOD == LONG_PAUSE_PERIOD - 1;
    if has_long_pauses {
        LONG_PAUSE_CYCLES
    } else {
        SHORT_PAUSE_CYCLES
    }
}

/// Maps `schedule.power_up_seed` to a seed from 1 to [`POWER_UP_SET_COUNT`], which is uncorrelated
/// with the result of [`get_max_pause`]. A seed of 0, which clears all registers, stays 0.
fn select_power_up_seed(schedule: &Schedule) -> u32 {
    match schedule.power_up_seed {
        0 => 0,
        seed => 1 + seed / LONG_PAUSE_PERIOD % POWER_UP_SET_COUNT,
    }
}

/// A design that has been synthesized and compiled.
#[derive(Clone, Debug)]
pub(crate) struct GateBuild {
    design: Design,
    netlist: Netlist,
    code: CompiledNetlist,
    /// The name and version number that Yosys prints.
    pub yosys_version: String,
}

impl GateBuild {
    pub fn new(target: &Target) -> Result<Self> {
        let WrappedDesign {
            design, wrapper, ..
        } = WrappedDesign::new(target)?;
        let yosys = find_yosys()?;
        let goal = SynthesisGoal::FewestGates;
        let synthesized =
            synthesize_netlist(&yosys, &target.name, &design.sources, &wrapper, goal)?;
        Self::from_netlist(
            design,
            synthesized.netlist,
            &yosys,
            &Cache::from_environment()?,
        )
    }

    /// Compiles a `netlist` that `yosys` synthesized from `design`, and stores the code in `cache`.
    pub fn from_netlist(
        design: Design,
        netlist: Netlist,
        yosys: &Yosys,
        cache: &Cache,
    ) -> Result<Self> {
        let version_text = yosys
            .tool
            .version_output
            .split('(')
            .next()
            .unwrap_or_default();
        Ok(Self {
            design,
            code: CompiledNetlist::new(&netlist, Isa::get_current(), cache)?,
            netlist,
            yosys_version: version_text.trim().into(),
        })
    }

    /// Returns a digest of the netlist, which represents the sources that Yosys read. A netlist
    /// contains no names or paths, so the digest is the same in every checkout.
    pub fn get_netlist_digest(&self) -> blake3::Hash {
        blake3::hash(&postcard::to_stdvec(&self.netlist).expect("a netlist is serialisable"))
    }

    /// Loads the compiled netlist. This must be called in a worker process.
    pub fn open_model(&self, target: &Target) -> Result<GateModel<'_>, Fault> {
        let code = self.code.load_library();
        let code = code.map_err(|error| Fault::from_load_error(ModelKind::Rtl, error))?;
        let protocol = Protocol::new(&self.design, target.top);
        Ok(GateModel {
            driver: BitSlicedDriver::new(NetlistState::new(&self.netlist, code), protocol.clone()),
            protocol,
            framing: Framing::new(&self.design, &target.modes, target.top),
            outputs: Outputs::default(),
        })
    }
}

/// A loaded netlist. As a [`Model`], it distributes the vectors of a batch over all instances, and
/// sends the batch only once. A schedule may repeat its batch, but the repetitions run only under
/// Verilator and in lockstep.
pub(crate) struct GateModel<'a> {
    driver: BitSlicedDriver<'a>,
    protocol: Protocol,
    framing: Framing,
    outputs: Outputs,
}

impl Model for GateModel<'_> {
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        let transfers = self.framing.build_transfers(batch, schedule);
        let seed = select_power_up_seed(schedule);
        let driver_result =
            self.driver
                .run_transfers(&transfers, seed, get_max_pause(schedule), &mut self.outputs);
        self.framing.collect_results(batch, &self.outputs, results);
        Ok(driver_result?)
    }
}

impl GateModel<'_> {
    /// Evaluates `chunk` with exactly the inputs that Verilator gets in each cycle.
    pub fn evaluate_in_lockstep(
        &mut self,
        chunk: &Chunk,
        results: &mut Results,
    ) -> Result<(), Fault> {
        self.run_lockstep(chunk, results, None)
    }

    fn run_lockstep(
        &mut self,
        chunk: &Chunk,
        results: &mut Results,
        divergences: Option<&RefCell<Vec<Divergence>>>,
    ) -> Result<(), Fault> {
        let setup = TestbenchSetup {
            protocol: &self.protocol,
            transfers: &self.framing.build_transfers(&chunk.batch, &chunk.schedule),
            instrumentation: None,
            power_up_seed: chunk.schedule.power_up_seed,
        };
        let create_simulator = |seed| {
            let state = self.driver.get_state().create_powered_up_copy(seed);
            Ok(LockstepSimulator::new(state, divergences))
        };
        let driver_result = run_serial_driver(setup, create_simulator, &mut self.outputs);
        self.framing
            .collect_results(&chunk.batch, &self.outputs, results);
        self.framing
            .collect_partial_sums(&chunk.batch, &self.outputs, results);
        Ok(driver_result?)
    }

    /// Returns a chunk with the vectors and the timing of the instance that received
    /// `vector_index`. `chunk` must be the one that [`Model::evaluate_batch`] last evaluated.
    pub fn extract_instance_chunk(&mut self, chunk: &Chunk, vector_index: usize) -> Chunk {
        let transfers = self.framing.build_transfers(&chunk.batch, &chunk.schedule);
        let list_vectors = |instance| {
            let instance_transfers = self.driver.iter_instance_transfers(instance);
            let mut indices: Vec<usize> = instance_transfers
                .flat_map(|transfer| transfers.get_vectors(transfer))
                .collect();
            indices.dedup();
            indices
        };
        let indices = (0..INSTANCE_COUNT)
            .map(list_vectors)
            .find(|indices| indices.contains(&vector_index));
        let max_pause = get_max_pause(&chunk.schedule);
        let mut excerpt = Chunk::new(*chunk.batch.get_layout());
        excerpt.schedule.power_up_seed = chunk.schedule.power_up_seed;
        for index in indices.unwrap_or(vec![vector_index]) {
            excerpt.batch.push_from(&chunk.batch, index);
            let timing = shorten_pauses(chunk.schedule.get_timing(index), max_pause);
            excerpt.schedule.timings.push(timing);
        }
        // The timing of the chunk's first vector decides `in_valid` at power-up for all instances.
        excerpt.schedule.timings[0].offer_in_reset |= chunk.schedule.get_timing(0).offer_in_reset;
        excerpt
    }

    /// Turns on the fault switch `selected_switch`, or none, in every instance. A fault switch is a
    /// netlist input that enables one injected fault.
    pub fn select_mutation(&mut self, selected_switch: Option<usize>) {
        for (switch, plane) in self.driver.get_switches_mut().iter_mut().enumerate() {
            *plane = Plane::from_bool(Some(switch) == selected_switch);
        }
    }

    /// Evaluates `chunk` in lockstep, with fault switch `i` turned on in instance `i + 1`.
    ///
    /// `results` receives the results of instance 0, which has no fault. An instance with a fault
    /// is a mutant. For each mutant with a result that differs from instance 0, `report_mutant`
    /// gets the index of its switch and its results, which are valid up to the first difference.
    /// A mutant is omitted if its first difference is in the handshake signals.
    pub fn run_all_mutants(
        &mut self,
        chunk: &Chunk,
        results: &mut Results,
        mut report_mutant: impl FnMut(usize, &Results),
    ) -> Result<(), Fault> {
        let switches = self.driver.get_switches_mut();
        let switch_count = switches.len();
        for (instance, plane) in (1..).zip(switches) {
            *plane = Plane::from_mask(WideMask::from_instance(instance));
        }
        let divergences = RefCell::default();
        self.run_lockstep(chunk, results, Some(&divergences))?;

        let mut mutant_results = Results::default();
        for Divergence {
            instance,
            cycle,
            mut out_data,
        } in divergences.into_inner()
        {
            // A result that a reset or a flush discarded is not among the outputs.
            let Ok(result_index) = self.outputs.cycles.binary_search(&cycle) else {
                continue;
            };
            if instance > switch_count {
                continue;
            }
            // Swap the mutant's result into `self.outputs` for `collect_results`, then restore the
            // original.
            let word_range = result_index * out_data.len()..(result_index + 1) * out_data.len();
            self.outputs.words[word_range.clone()].swap_with_slice(&mut out_data);
            self.framing
                .collect_results(&chunk.batch, &self.outputs, &mut mutant_results);
            self.outputs.words[word_range].swap_with_slice(&mut out_data);
            report_mutant(instance - 1, &mutant_results);
        }
        Ok(())
    }
}
