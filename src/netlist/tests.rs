//! Tests the compiled netlists and the bit-sliced data structures against scalar references.

use bytemuck::Zeroable;
use dotcheck_core::circuit::truth_table::compose_tables;
use dotcheck_core::simd::Isa;
use dotcheck_toolchain::Cache;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::codegen::{CompiledNetlist, CycleScope};
use super::planes::{InstanceWords, Plane, reduce_or, transpose_to_planes, transpose_to_words};
use super::state::NetlistState;
use super::structure::nets::{ONE, RESET, ZERO};
use super::structure::outputs::OUT_DATA;
use super::structure::{FlipFlop, Netlist};
use super::wide_mask::{BitSlicedCounter, INSTANCE_COUNT, WideMask};
use crate::protocol::{InstanceCounter, InstanceMask};

/// Returns a netlist that has every gate function, more live values than the processor has
/// registers, and flip-flops that feed each other.
fn generate_netlist(rng: &mut ChaCha8Rng) -> Netlist {
    let flip_flops = vec![
        FlipFlop {
            next: ZERO,
            initial_value: None
        };
        100
    ];
    let mut netlist = Netlist {
        input_word_count: 1,
        flip_flops,
        ..Netlist::default()
    };
    for table in (0..=u8::MAX).chain(0..=u8::MAX) {
        let inputs = [(); 3].map(|()| rng.random_range(0..netlist.get_net_count()));
        netlist.add_gate(inputs, table);
    }
    let net_count = netlist.get_net_count();
    for flip_flop in &mut netlist.flip_flops {
        flip_flop.next = rng.random_range(0..net_count);
    }
    netlist.outputs = (0..OUT_DATA + 96)
        .map(|_| rng.random_range(0..net_count))
        .collect();
    netlist.outputs[OUT_DATA..][..2].copy_from_slice(&[ZERO, ONE]);
    netlist
}

/// Computes every net from the nets before the gates, one gate and eight instances at a time.
fn interpret_netlist(netlist: &Netlist, sources: &[Plane]) -> Vec<Plane> {
    let mut nets: Vec<[u8; 64]> = bytemuck::cast_slice(sources).to_vec();
    for gate in &netlist.gates {
        let compute_byte =
            |index| compose_tables(gate.table, gate.inputs.map(|net| nets[net][index]));
        nets.push(std::array::from_fn(compute_byte));
    }
    nets.into_iter().map(bytemuck::cast).collect()
}

fn assert_code_matches_interpreter(isa: Isa, rng: &mut ChaCha8Rng) {
    let cache_directory = tempfile::tempdir().unwrap();
    let cache = Cache::new(cache_directory.path()).unwrap();
    let netlist = generate_netlist(rng);
    let code = CompiledNetlist::new(&netlist, isa, &cache)
        .unwrap()
        .load_library()
        .unwrap();
    let mut state = NetlistState::new(&netlist, code);
    state.initialize_flip_flops(1);
    let mut sources = state.planes[..netlist.get_first_gate()].to_vec();
    for cycle in 0..8 {
        let inputs = RESET..netlist.get_first_flip_flop();
        rng.fill_bytes(bytemuck::cast_slice_mut(&mut sources[inputs.clone()]));
        state.planes[inputs.clone()].copy_from_slice(&sources[inputs]);
        let expected_nets = interpret_netlist(&netlist, &sources);
        let scope = if cycle < 5 {
            CycleScope::AllOutputs
        } else {
            CycleScope::HandshakeOnly
        };
        state.run_cycle(scope);
        let outputs = &netlist.outputs[..scope.count_outputs(&netlist)];
        for (&net, plane) in outputs.iter().zip(state.get_outputs()) {
            assert_eq!(
                expected_nets[net], *plane,
                "{isa:?}, cycle {cycle}, net {net}"
            );
        }
        for (net, flip_flop) in (netlist.get_first_flip_flop()..).zip(&netlist.flip_flops) {
            sources[net] = expected_nets[flip_flop.next];
        }
    }
}

#[test]
fn compiled_netlist_matches_interpreter_on_each_supported_instruction_set() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for isa in [Isa::Portable, Isa::Avx2, Isa::Avx512] {
        if isa <= Isa::get_current() {
            assert_code_matches_interpreter(isa, &mut rng);
        } else {
            // Unlike `eprintln!`, this is not captured, so it is visible when the test passes.
            let note = format!("compiled netlists: SKIPPED {isa}, which this processor lacks\n");
            std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
        }
    }
}

#[test]
fn transposes_map_each_word_bit_to_its_plane_and_back() {
    let mut words = InstanceWords::zeroed();
    ChaCha8Rng::seed_from_u64(1).fill_bytes(bytemuck::bytes_of_mut(&mut words));
    let mut planes = [Plane::ZEROS; 32];
    transpose_to_planes(&words, &mut planes);
    for (bit, plane) in planes.iter().enumerate() {
        let expected = (0..INSTANCE_COUNT).filter(|&instance| words.0[instance] >> bit & 1 == 1);
        assert!(plane.to_mask().iter_instances().eq(expected));
        assert_eq!(plane.get_first_bit(), words.0[0] >> bit & 1 == 1);
    }
    let mut round_trip = InstanceWords::zeroed();
    transpose_to_words(&planes, &mut round_trip);
    assert_eq!(words.0, round_trip.0);
}

#[test]
fn reduce_or_includes_every_plane() {
    let mut planes = std::array::from_fn(|bit| Plane::from_mask(WideMask::from_instance(15 * bit)));
    let instances = reduce_or(&mut planes).to_mask().iter_instances();
    assert!(instances.eq((0..32).map(|bit| 15 * bit)));
}

#[test]
fn bit_sliced_counter_matches_scalar_counters() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut generate_mask = || WideMask(rng.random());
    let mut counter = BitSlicedCounter::default();
    let mut scalar_counters = [0u32; INSTANCE_COUNT];
    for step in 0..200 {
        let incremented = generate_mask() | generate_mask();
        counter.increment_counts(incremented);
        let decremented = generate_mask() & generate_mask() & !counter.find_count(0);
        counter.decrement_counts(decremented);
        let cleared = if step % 70 == 69 {
            generate_mask()
        } else {
            WideMask::EMPTY
        };
        counter.clear_counts(cleared);
        let matches = counter.find_count(step / 3);
        for (instance, expected) in scalar_counters.iter_mut().enumerate() {
            expected.increment_counts(incremented.has_instance(instance));
            expected.decrement_counts(decremented.has_instance(instance));
            expected.clear_counts(cleared.has_instance(instance));
            assert_eq!(counter.get_count(instance), *expected, "step {step}");
            assert_eq!(
                matches.has_instance(instance),
                *expected == step / 3,
                "step {step}"
            );
        }
        assert_eq!(counter.find_count(1 << 10), WideMask::EMPTY);
    }
}
