//! The `cxx` bridge to the C-model and to verilated designs. `harness/bridge.cpp` is its C++
//! side.

#![expect(unsafe_code, reason = "calls into C++")]

#[cxx::bridge(namespace = "dotcheck")]
pub(super) mod ffi {
    // cxx checks at compile time that these match the enums in `dot_model.h`.
    #[namespace = "dotcheck::cmodel"]
    #[repr(u8)]
    enum Specials {
        Ieee,
        NanOnly,
        Fnuz,
        Finite,
        P3109,
    }

    #[namespace = "dotcheck::cmodel"]
    #[repr(u8)]
    enum Round {
        Rtz,
        Rne,
        Rdn,
        Rup,
        Rna,
        SrA,
        SrB,
        SrC,
        SrEqual,
    }

    #[namespace = "dotcheck::cmodel"]
    #[repr(u8)]
    enum Scale {
        None,
        Ue8m0,
        Ue4m3,
    }

    #[namespace = "dotcheck::cmodel"]
    #[repr(u8)]
    enum Structure {
        Fused,
        ViaFp16,
        LateC,
        LateCEvenOdd,
        FtzTree,
        Grouped,
        Fma,
    }

    /// Mirrors `cmodel::Format`.
    struct CFormat {
        exp_bits: i32,
        frac_bits: i32,
        bias: i32,
        pad_bits: i32,
        specials: Specials,
    }

    /// Mirrors `cmodel::Unit`. Each optional C++ field becomes a Boolean and a value.
    struct CUnit {
        in_format: CFormat,
        acc_format: CFormat,
        block: i32,
        is_exact: bool,
        frac_bits: i32,
        align_round: Round,
        has_min_align_exp: bool,
        min_align_exp: i32,
        out_round: Round,
        out_frac_bits: i32,
        signed_zero: bool,
        random_bits: i32,
        structure: Structure,
        has_b_format: bool,
        b_format: CFormat,
        scale_format: Scale,
        scale_block: i32,
        group: i32,
        b_is_one: bool,
        omits_c: bool,
    }

    /// Mirrors `cmodel::Layout`.
    struct CLayout {
        lanes: usize,
        slot_bits: usize,
        words: usize,
        b_word: usize,
        c_word: usize,
        a_scale_word: usize,
        b_scale_word: usize,
        random_word: usize,
        has_beats: bool,
        beats_word: usize,
    }

    #[namespace = "dotcheck::cmodel"]
    extern "C++" {
        include!("dot_model.h");
        type Specials;
        type Round;
        type Scale;
        type Structure;
    }

    unsafe extern "C++" {
        include!("bridge.h");

        fn get_cmodel_rejection(unit: &CUnit) -> &'static str;
        fn compute_cmodel_groups(
            unit: &CUnit,
            layout: &CLayout,
            groups: &[u32],
            d: &mut [u64],
            isa: u8,
        ) -> Result<()>;

        type Simulator;

        /// # Safety
        /// `factory_address` must be the address of a `SimulatorFactory` function.
        unsafe fn create_simulator(
            factory_address: usize,
            seed: u32,
        ) -> Result<UniquePtr<Simulator>>;
        fn get_frame_word_count(self: &Simulator) -> usize;
        fn get_result_word_count(self: &Simulator) -> usize;
        /// # Safety
        /// `frame` must point to `get_frame_word_count` words with a stride of `GROUP_SIZE` (64)
        /// words, and `out_data` must have room for `get_result_word_count` words.
        unsafe fn run_cycle(
            self: Pin<&mut Simulator>,
            control: u32,
            frame: *const u32,
            out_data: *mut u32,
        ) -> Result<u32>;
        /// # Safety
        /// `path` must end with a zero byte.
        unsafe fn start_instrumentation(
            self: Pin<&mut Simulator>,
            path: *const c_char,
        ) -> Result<()>;
        fn finish_simulation(self: Pin<&mut Simulator>) -> Result<()>;
    }
}
