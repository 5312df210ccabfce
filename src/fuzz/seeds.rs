//! The valid inputs from which fuzzing starts. A fuzzer rarely guesses the name of a key, so the
//! seeds use as many keys as possible.

/// The names and contents of the files that the bench files and regression lists refer to. The
/// sources are empty, because the parsers only check that they exist.
pub(super) const REFERENCED_FILES: &[(&str, &str)] = &[
    ("tiny.toml", include_str!("../../tests/designs/tiny.toml")),
    (
        "stream.toml",
        include_str!("../../tests/designs/stream.toml"),
    ),
    (
        "library/packages.f",
        include_str!("../../tests/designs/library/packages.f"),
    ),
    (
        "library/top.f",
        include_str!("../../tests/designs/library/top.f"),
    ),
    ("signatures.toml", SIGNATURE_FILE),
    ("corpus/case.csv", "a0,b0,c,d\n0x0,0x0,0x0,0x0\n"),
    ("include/empty.svh", ""),
    ("stochastic.sv", ""),
    ("fixed_latency.sv", ""),
    ("mac.sv", ""),
    ("multicycle.sv", ""),
    ("stream.sv", ""),
    ("tile.sv", ""),
    ("port_types.sv", ""),
    ("port_types_pkg.sv", ""),
    ("tiny.c", ""),
    ("hash_key.c", ""),
];

pub(super) const BENCH_FILES: &[&[u8]] = &[
    include_bytes!("../../tests/designs/stochastic.toml"),
    include_bytes!("../../tests/designs/fixed_latency.toml"),
    include_bytes!("../../tests/designs/mac.toml"),
    include_bytes!("../../tests/designs/model.toml"),
    include_bytes!("../../tests/designs/multicycle.toml"),
    include_bytes!("../../tests/designs/stream.toml"),
    include_bytes!("../../tests/designs/tile.toml"),
    include_bytes!("../../tests/designs/port_types.toml"),
];

pub(super) const REGRESSION_LISTS: &[&[u8]] = &[
    b"[tier.smoke]\nseed = 1\n\
      [[entry]]\nunits = ['t4-fp16-fp32']\nsweep = { block = [1, 2] }\ntops = ['tile:2x4']\n\
      vectors = 1e8\n",
    b"corpus = 'corpus'\n[tier.smoke]\n[tier.nightly]\n\
      [[entry]]\nname = 'stream'\nbench = 'stream.toml'\nmodels = ['golden', 'rtl']\n\
      engines = ['verilator', 'gates']\ntiers = ['smoke', 'nightly']\n",
    b"signatures = 'signatures.toml'\n[[entry]]\nunits = ['v100-fp16-fp16']\n",
    b"[[entry]]\nunits = ['tiny.toml:lanes=6', 'v100-fp16-fp16']\ntops = ['dot', 'accumulator']\n\
      sweep = { out_round = ['rne', 'rtz'] }\nstimulus = ['bits', 'normal']\nstatistics = false\n\
      rtl_coverage = true\n",
];

pub(super) const VECTOR_FILES: &[&[u8]] = &[
    b"a0,a1,b0,b1,c,d,flags\n0x3c00,0x1,0x2,0x3,0x3c00,0x0,0x1\n",
    b"Title\nA0;B0;C;D;case;power_up;interrupt;gap;stall_at;stall\r\n\
      3c00;0001;3c00;0000;1;5;reset;2;1;3\r\n1000;0001;3c00;0000;2;0;none;0;0;0\r\n",
    b"3C00 3C00 3C00 4000 00\n",
    b"a0\tb0\tc\td\tr0\tnote\n0x1\t0x2\t0x3\t0x4\t0xffffffff\t\"two\nlines\"\n",
    b"a0,b0,c,d,sa0,sb0\n0x1,0x2,0x3,0x4,0x38,0x38\n",
    b"a0,b0,c,d,beats,peek,mode\n0x1,0x2,0x3,0x4,1,1,0\n",
    b"a0|c|d\n0x1|0x2|0x3\na0|c|d\n0x4|0x5|0x6",
];

pub(super) const TEXT_MATRICES: &[&[u8]] = &[
    b"x;y\r\n1.5;\"-2e3\"\r\n# note\r\n3;inf\r\n",
    b"Layer 1\n\n 1 2  3\n-4 nan 6.0\n",
    b"19,22\n43,50\n",
    b"1.500000e-03\n-2.500000e+01\n",
    b"\xff\xfe1\0\t\x002\0\n\0",
];

/// Each file has the magic string, the version, and the header's length as a little-endian number.
pub(super) const NPY_FILES: &[&[u8]] = &[
    b"\x93NUMPY\x01\x00\x3b\x00{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3), }\n\
      000011112222333344445555",
    b"\x93NUMPY\x01\x00\x3b\x00{'descr': '>f16', 'fortran_order': False, 'shape': (1,), }\n\
      \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
    b"\x93NUMPY\x02\x00\x3a\0\0\0{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }\n0011",
    b"\x93NUMPY\x01\x00\x38\x00{'descr': '<V1', 'fortran_order': False, 'shape': (), }\n0",
];

const SIGNATURE_FILE: &str =
    "format = 1\n[unit.v100-fp16-fp16]\nsamples = 4000\nmse = 1.5e3\nspread = 2.5\n";

pub(super) const SIGNATURE_FILES: &[&[u8]] = &[SIGNATURE_FILE.as_bytes()];

pub(super) const UNITS: &[&[u8]] = &[
    b"h100-fp16-fp32:frac_bits=24,block=3,lanes=7,min_align_exp=-20,out_frac_bits=13",
    b"fixed-float:addends=16,extra_bits=2,out_round=sr_a,random_bits=4",
    b"ieee:in_format=e4m3b11fnuz,b_format=binary8p4,acc_format=e8m10b100,nan=0x3ffff",
    b"ieee:structure=tree,block=5,order=((0+1)+c)+[2+3+4],node_format=e6m9",
    b"b200_tcgen05-nvfp4-fp32:scale_block=16,group=8,block=32",
    b"mi300-fp16-fp32:frac_bits=20,block=8",
];

pub(super) const TOPOLOGIES: &[&[u8]] = &[b"tile:2x3", b"accumulator"];

pub(super) const KERNELS: &[&[u8]] = &[
    b"simd-sum:len=64,simd=4,strided=true",
    b"tree-sum:len=4,order=(0+1)+(2+3)",
    b"matmul:m=8,n=8,k=64,fma=true",
    b"block-sum:len=64,block=16,extra_bits=2",
    b"add:sigma=1,ratio=1",
];

pub(super) const OPERATOR_CHAINS: &[&[u8]] = &[b"conv2d:27+add+relu", b"lstm:64+softmax:10"];

pub(super) const PORT_SELECTIONS: &[&[u8]] = &[b"[1].low[7:4]", b"[0].low[2+:3]", b"[1:0]"];
