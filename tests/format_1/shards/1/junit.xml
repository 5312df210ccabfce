<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="dotcheck" tests="2" skipped="0" failures="1" errors="0">
    <testsuite name="list.toml, tier smoke" tests="2" skipped="0" errors="0" failures="1">
        <properties>
            <property name="seed" value="7"/>
        </properties>
        <testcase name="unit.toml" classname="dotcheck" time="0.034"/>
        <testcase name="my_dot" classname="dotcheck" time="0.016">
            <failure message="16 x rtl stands alone: NaN in place of a normal number; 13 x rtl stands alone: infinity in place of NaN; 2 x rtl stands alone: NaN in place of zero">rtl stands alone: NaN in place of a normal number
first at vector 16390, and shrunk to this
lane  a             b
0     0x3c00 = 1.0  0x3c00 = 1.0
the other lanes are +0
c       0x00000000 = 0.0
golden  0x3f800000 = 1.0
cmodel  0x3f800000 = 1.0
rtl     0x7fffffff = NaN
it takes 3 vector(s):
  0: back to back
  1: back to back  &lt;- this one
  2: out_ready low for 1 cycles from cycle 0 of its turn
the golden model&apos;s steps:
  term   exact              exponent  shift  aligned            dropped
  a0*b0  +0x100000 * 2^-20  0         0      +0x800000 * 2^-23  nothing
  alignment exponent 0; 23 bits are kept below it
  sum +0x800000 * 2^-23 needs no rounding
  result 0x3f800000 = 1.0

dotcheck replay --bench bench.toml shards/1/failures/2-dd26be32.csv
rtl stands alone: infinity in place of NaN
first at vector 16391, and shrunk to this
every lane is +0
c       0x7f800400 = NaN
golden  0x7fffffff = NaN
cmodel  0x7fffffff = NaN
rtl     0x7f800000 = inf
it takes 2 vector(s):
  0: back to back
  1: out_ready low for 2 cycles from cycle 0 of its turn  &lt;- this one
the golden model&apos;s steps:
  an infinity or a NaN decides; result 0x7fffffff = NaN

dotcheck replay --bench bench.toml shards/1/failures/2-ff4e0589.csv
rtl stands alone: NaN in place of zero
first at vector 16585, and shrunk to this
every lane is +0
c       0x00000000 = 0.0
golden  0x00000000 = 0.0
cmodel  0x00000000 = 0.0
rtl     0x7fffffff = NaN
it takes 3 vector(s):
  0: back to back
  1: back to back  &lt;- this one
  2: after 1 idle cycles, out_ready low for 1 cycles from cycle 0 of its turn
the golden model&apos;s steps:
  every term is zero; result 0x00000000 = 0.0

dotcheck replay --bench bench.toml shards/1/failures/2-1b6b0b0e.csv
</failure>
        </testcase>
    </testsuite>
</testsuites>
