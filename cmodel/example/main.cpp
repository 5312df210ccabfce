// Computes three corner cases of an H100 tensor core from C++. Exits with status 1 on a mismatch.
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../dot_model.h"

namespace {

namespace cmodel = dotcheck::cmodel;

struct CornerCase {
  const char* description;
  std::vector<uint32_t> a;
  std::vector<uint32_t> b;
  uint32_t c;
  uint32_t expected;
};

cmodel::Unit make_h100_unit() {
  cmodel::Unit unit;
  unit.in_format = cmodel::kFp16;
  unit.acc_format = cmodel::kFp32;
  unit.block = 16;
  unit.frac_bits = 25;
  unit.align_round = cmodel::Round::Rtz;
  unit.min_align_exp = -133;
  unit.out_round = cmodel::Round::Rtz;
  unit.out_frac_bits = 23;
  return unit;
}

}  // namespace

int main() {
  const cmodel::Unit unit = make_h100_unit();
  const std::vector<uint32_t> almost_two(16, 0x3fff);
  const std::vector<CornerCase> corners{
      {"alignment has no sticky bit", {0x3c00, 0x8001}, {0x3c00, 0x3400}, 0, 0x3f800000},
      {"the largest sum of a block", almost_two, almost_two, 0x3fffffff, 0x4283e001},
      {"infinity times zero", {0x7c00}, {0x0000}, 0x3f800000, 0x7fffffff},
  };

  int status = EXIT_SUCCESS;
  for (const CornerCase& corner : corners) {
    const uint32_t d =
        cmodel::dot(unit, corner.a.data(), corner.b.data(), corner.a.size(), corner.c);
    std::printf("%08" PRIx32 "  %s\n", d, corner.description);
    if (d != corner.expected) {
      std::printf("mismatch: expected %08" PRIx32 "\n", corner.expected);
      status = EXIT_FAILURE;
    }
  }
  return status;
}
