//! Directed vectors that each test one rule of the arithmetic.
//!
//! The first two reproduce an experiment of Fasi, Higham, Mikaitis and Pranesh on a V100. The
//! others follow published models.

use dotcheck::unit::Unit;

/// A vector and its expected result on one profile.
pub struct CornerCase {
    pub profile: &'static str,
    pub products: &'static [RepeatedProduct],
    pub c: u64,
    pub d: u64,
}

/// Consecutive lanes that have the same factors.
pub struct RepeatedProduct {
    a: u64,
    b: u64,
    lane_count: usize,
}

const fn repeat_product(a: u64, b: u64, lane_count: usize) -> RepeatedProduct {
    RepeatedProduct { a, b, lane_count }
}

/// The cases for the `fused` structure, which the RTL implements.
pub const FUSED_CASES: [CornerCase; 16] = [
    // The sum is not monotonic: of these two cases, the one with the larger c has the smaller d.
    CornerCase {
        profile: "v100-fp16-fp32",
        products: &[repeat_product(0x3c00, 0x0001, 4)],
        c: 0x3f7f_ffff,
        d: 0x3f80_0001,
    },
    CornerCase {
        profile: "v100-fp16-fp32",
        products: &[repeat_product(0x3c00, 0x0001, 4)],
        c: 0x3f80_0000,
        d: 0x3f80_0000,
    },
    // 1.5 * 1.5 and 2.25 * 1 are equal, but align at different exponents, so only the first of
    // these two cases keeps its two terms of 2^-23.
    CornerCase {
        profile: "v100-fp16-fp32",
        products: &[
            repeat_product(0x3e00, 0x3e00, 1),
            repeat_product(0x0002, 0x3c00, 2),
        ],
        c: 0,
        d: 0x4010_0001,
    },
    CornerCase {
        profile: "v100-fp16-fp32",
        products: &[
            repeat_product(0x4080, 0x3c00, 1),
            repeat_product(0x0002, 0x3c00, 2),
        ],
        c: 0,
        d: 0x4010_0000,
    },
    // There is no sticky bit: in 1 - 2^-26, alignment drops the second term, and the result is 1.
    CornerCase {
        profile: "h100-fp16-fp32",
        products: &[
            repeat_product(0x3c00, 0x3c00, 1),
            repeat_product(0x8001, 0x3400, 1),
        ],
        c: 0,
        d: 0x3f80_0000,
    },
    // A zero product does not affect the alignment, but a product with a subnormal factor does.
    CornerCase {
        profile: "h100-fp16-fp32",
        products: &[repeat_product(0x0000, 0x7bff, 1)],
        c: 0x3080_0001,
        d: 0x3080_0001,
    },
    CornerCase {
        profile: "h100-fp16-fp32",
        products: &[repeat_product(0x0001, 0x7800, 1)],
        c: 0x327f_ffff,
        d: 0x3b00_0000,
    },
    // The sum needs more than a signed 32-bit word.
    CornerCase {
        profile: "h100-fp16-fp32",
        products: &[repeat_product(0x3fff, 0x3fff, 16)],
        c: 0x3fff_ffff,
        d: 0x4283_e001,
    },
    CornerCase {
        profile: "h100-fp16-fp32",
        products: &[repeat_product(0x7c00, 0x0000, 1)],
        c: 0x3f80_0000,
        d: 0x7fff_ffff,
    },
    // The next case tests the lower bound on the alignment exponent, and the one after it tests
    // that a negative sum which rounds to zero gives +0.
    CornerCase {
        profile: "h100-fp16-fp16",
        products: &[
            repeat_product(0x0c00, 0x0800, 1),
            repeat_product(0x0001, 0x0002, 1),
        ],
        c: 0,
        d: 0,
    },
    CornerCase {
        profile: "h100-fp16-fp16",
        products: &[repeat_product(0x8001, 0x0001, 1)],
        c: 0x8000,
        d: 0,
    },
    // In the next case, 2^127 * 2 overflows to infinity although the unit rounds toward zero. In
    // the one after it, c is lost in the alignment to two large products that cancel.
    CornerCase {
        profile: "h100-bf16-fp32",
        products: &[repeat_product(0x7f00, 0x4000, 1)],
        c: 0,
        d: 0x7f80_0000,
    },
    CornerCase {
        profile: "h100-bf16-fp32",
        products: &[
            repeat_product(0x7f00, 0x7f00, 1),
            repeat_product(0xff00, 0x7f00, 1),
        ],
        c: 0x3f80_0000,
        d: 0,
    },
    // Each of the two blocks rounds, and so drops a term of 2^-24. One rounding would give 1 +
    // 2^-23.
    CornerCase {
        profile: "a100-fp16-fp32",
        products: &[
            repeat_product(0x3c00, 0x3c00, 1),
            repeat_product(0, 0, 7),
            repeat_product(0x0001, 0x3c00, 1),
        ],
        c: 0x3380_0000,
        d: 0x3f80_0000,
    },
    // The result has 13 fraction bits, so 2 + 2^-13 becomes 2.
    CornerCase {
        profile: "ada-e4m3-fp32",
        products: &[repeat_product(0x38, 0x38, 1)],
        c: 0x3f80_0400,
        d: 0x4000_0000,
    },
    // The sum is exact and is rounded once, so 1 + 2^-24 + 2^-24 gives 1 + 2^-23.
    CornerCase {
        profile: "mi100-fp16-fp32",
        products: &[
            repeat_product(0x3c00, 0x3c00, 1),
            repeat_product(0x0400, 0x1400, 2),
        ],
        c: 0,
        d: 0x3f80_0001,
    },
];

/// The cases for the structures that have no RTL.
pub const CASES_WITHOUT_RTL: [CornerCase; 5] = [
    // The sum is computed in two passes, which each round. A single rounding would give 0x3c01.
    CornerCase {
        profile: "b200-e4m3-fp16",
        products: &[repeat_product(0x38, 0x38, 1), repeat_product(0x08, 0x10, 2)],
        c: 0,
        d: 0x3c00,
    },
    // With `late_c`, c is rounded down, and the sum of the products is rounded down twice.
    CornerCase {
        profile: "mi300-fp16-fp32",
        products: &[repeat_product(0x3c00, 0x3c00, 1)],
        c: 0x8000_0001,
        d: 0x3f7f_ffff,
    },
    CornerCase {
        profile: "mi300-fp16-fp32",
        products: &[
            repeat_product(0x0004, 0x3c00, 1),
            repeat_product(0x0001, 0x2000, 1),
        ],
        c: 0x3fff_ffff,
        d: 0x4000_0000,
    },
    CornerCase {
        profile: "mi300-fp16-fp32",
        products: &[
            repeat_product(0x8003, 0x3800, 1),
            repeat_product(0x0001, 0x1c00, 1),
        ],
        c: 0x3f80_0000,
        d: 0x3f7f_ffff,
    },
    // Every addition of a tree rounds, so 1 + 2^-24 + 2^-24 gives 1.
    CornerCase {
        profile: "mi250-fp16-fp32",
        products: &[
            repeat_product(0x3c00, 0x3c00, 1),
            repeat_product(0x0400, 0x1400, 2),
        ],
        c: 0,
        d: 0x3f80_0000,
    },
];

impl CornerCase {
    /// Returns a vector file with this case's operands, and with `d` as the recorded result.
    pub fn format_vector_file(&self, d: u64) -> String {
        let mut lanes = Vec::new();
        for product in self.products {
            lanes.extend(std::iter::repeat_n(
                [product.a, product.b],
                product.lane_count,
            ));
        }
        let unit: Unit = self.profile.parse().unwrap();
        lanes.resize(lanes.len().next_multiple_of(unit.block), [0, 0]);
        let mut header = String::new();
        let mut row = String::new();
        for (lane, [a, b]) in lanes.iter().enumerate() {
            header += &format!("a{lane},b{lane},");
            row += &format!("{a:#x},{b:#x},");
        }
        format!("{header}c,d\n{row}{:#x},{d:#x}\n", self.c)
    }
}
