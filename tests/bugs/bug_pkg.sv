// The seeded bugs. Each design has an input `bug_i` that enables one of them.
// tests/slow/bugs.rs reads this list: one name per line.
// The names of the accumulator's bugs start with `Acc`.
package bug_pkg;

  typedef enum logic [6:0] {
    None,

    // Results near the smallest normal, the largest number and powers of two
    UnderflowLostAtSmallestNormal,  // tininess is derived from the rounded encoding
    TininessBeforeRounding,
    SubnormalCarryLost,             // the largest subnormal rounds up to zero
    RoundCarryLost,                 // fp32: the fraction's carry is not added to the exponent
    OverflowBeforeRounding,         // no overflow flag if only the rounding causes the overflow
    OverflowIgnoresSign,            // rounding down saturates for both signs
    NegativePowerOfTwo,             // the leading one is detected before the +1 of the negation

    // Ties, and sums that differ from a tie by one low bit
    NegativeTieRoundsAway,
    SubnormalTieRoundsAway,
    StickyMissesLastBit,  // round to nearest: bit 0 of the sum cannot break a tie
    StickyMissesOneBit,   // round to nearest: bit 12 below the guard bit cannot break a tie
    RoundsThroughFp32,    // fp16 results are rounded twice
    SubnormalRoundsTwice,
    GuardLostBelowSubnormals,  // the denormalising shift saturates one position early

    // Alignment distances
    ShiftWrapsInLane11,  // the shift distance wraps at 32
    ShiftOfCWrapsAt128,
    WindowEdgeInLane6,    // the largest distance that should keep one bit keeps none
    ShifterTapInLane2,    // at distance 19, bit 0 is taken from bit 18 instead of bit 19
    NegatesFirstInLane13, // negates before the shift, and so rounds down instead of toward zero

    // Negative terms and totals
    ExactCNegatedWithoutOne,  // the +1 is omitted when c is shifted without losing a bit
    ShiftedOutLane4IsMinusOne,  // a negative term that is shifted out entirely adds -1
    AbsoluteCarryStopsAtBit24,  // the +1 that negates a negative total never carries into bit 24
    NegationCountWraps,  // the +1s of 16 or 17 negative terms are counted in four bits

    // Cancellation and zeros
    CancellationIsAlwaysPositive,  // terms that cancel give +0, even when rounding down
    ZeroSignSkipsLane7,
    ZeroSignSkipsC,
    ZeroInLane12HasSignOfA,
    LeadingOneMissedAtBit1,
    LeadingOneMissedAtBit13,  // a leading one at bit 13 is missed if bits 12 and 11 are set
    SumOfOneIsZero,  // a total whose magnitude is one LSB becomes zero
    ZeroInLane9RaisesExponent,
    MaxExponentStartsTooHigh,  // the largest exponent is never below -28, that of 2^-14 * 2^-14
    UnderflowLosesSign,

    // Subnormals
    HiddenBitInLane10,  // a subnormal b gets a hidden bit of 1
    TwoSubnormalsInLane3,  // the product of two subnormals has an exponent 1 too small
    SmallestSubnormalIsZeroInLane14,
    SubnormalNormalisedInLane1,
    SubnormalFp32CFlushed,

    // NaN and infinities
    ZeroTimesInfinityInLane5,  // 0 * inf is missed, but inf * 0 is detected
    InfinityTimesSubnormalInLane8,  // the product is treated as infinity times zero
    NanWithLowPayloadInLane15,  // the NaN is decoded as infinity
    NanWithLowPayloadInC,       // fp32: only the high half of the fraction is tested
    InfinitySignInLane2,  // -inf * -inf is negative
    OppositeInfinitiesInLanes6And7,
    OppositeInfinitiesInLane0AndC,
    SignallingNanQuietInLane4,
    NanHidesInvalidInLane11,  // a NaN in c masks that lane's infinity times zero
    ProductOverflowsInLane13, // fp16: a large product becomes infinite, even if the sum is finite

    // Order of operations: a pair that cancels is dropped before the exponents are compared
    Lanes2And3CancelEarly,
    Lanes4And12CancelEarly,
    Lane15AndCCancelEarly,

    // Large sums, long carries and operands with many set bits
    SumOneBitShort,  // the total loses its top bit
    HalfSumOneBitShort,  // the sum of the first half of the lanes loses its top bit
    CarrySkipFails,  // in the addition of c, a carry through all of bits 4 to 23 is lost
    LargestProductInLane7,  // bit 12 is lost if both significands are all ones
    ProductLowBitInLane0,  // bit 0 of the product is stuck at 0
    LowBitOfCDropped,  // bit 0 of c is lost if the low eight bits of its fraction are all ones

    // Modes that change from cycle to cycle
    LateModeInOverflow,  // the four `Late*` bugs read the mode port, not the pipelined mode
    LateModeInZeroSign,
    LateModeInTininess,
    LateFormatInNan,
    ModeMovesInStall,  // the second stage's rounding mode is overwritten during a stall

    // One format only
    Fp16ShiftOfCWraps,  // the shift distance wraps at 32
    Fp16SubnormalCExponent,  // the exponent of a subnormal c is 1 too small

    // Stalls, bubbles, idle inputs and repeated operands
    SignOverwrittenInStallInLane9,
    IdleNanLeaks,           // a NaN in lane 3 of an idle cycle reaches the next vector
    ClockGateWakesLate,     // c is stale after 32 idle cycles
    LongStallDropsResult,   // an 8-bit stall counter wraps
    FlagsChangeInStall,     // the flags are read at the write pointer while the queue is full
    RepeatedFactorsGateC,   // repeated a and b disable the whole first stage, including c
    RepeatedBGatesSignOfA,  // a repeated b keeps the previous sign of lane 6

    // Lost, duplicated and spurious results
    PushLostAtWrap,       // a push is lost during a pop, at the last slot of a nearly full queue
    LastResultNotDrained,  // the pipeline stops when no later vector follows
    EntersWithoutReady,   // a vector enters an empty first stage although in_ready is low
    PopLostWhenFull,      // a pop is lost when the queue has been full for exactly one cycle
    BubbleBecomesResult,  // during a stall, an empty second stage becomes valid

    // Reset and power-up
    ResetMissesSecondStage,
    ResetIgnoredWhenFull,
    ResetMissesReadPointer,  // only the reset at power-up clears the read pointer
    BypassNotReset,          // a flag without a reset may zero lane 0 of the first vector

    // The e4m3 accumulator
    AccMaxFiniteIsNanInLane2,  // 448, the largest number, is decoded as NaN
    AccNegativeNanMissedInLane1,
    AccClearKeepsNan,
    AccSingleBeatKeepsSum,  // `clear` is ignored together with `last` after a stall
    AccIdleClearCounts,  // a `clear` in an idle cycle restarts the sum at the next beat
    AccStallAddsTwice,
    AccEighthBeatLost,
    AccNegativeZeroLostBetweenBeats,
    AccResetKeepsResult
  } bug_e;

endpackage
