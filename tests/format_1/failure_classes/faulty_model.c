// Wrappers around a correct C-model. Each produces failures of known classes on any stimulus.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t my_dot(const uint16_t* a, const uint16_t* b, uint32_t c);

// Corrupts the correct result in a way that depends on its class.
uint32_t corrupt_result(const uint16_t* a, const uint16_t* b, uint32_t c) {
  const uint32_t result = my_dot(a, b, c);
  const uint32_t magnitude = result & 0x7fffffff;
  if (magnitude == 0) return result ^ 0x80000000;
  if (magnitude == 0x7f800000) return 0x3f800000;
  if (magnitude > 0x7f800000) return result ^ 0x100;
  if (magnitude < 0x00800000) return 0;
  switch (result % 3) {
    case 0:
      return result ^ 1;
    case 1:
      return result ^ 0x100;
    default:
      return 0x7fffffff;
  }
}

uint32_t crash(const uint16_t* a, const uint16_t* b, uint32_t c) { abort(); }

uint32_t hang(const uint16_t* a, const uint16_t* b, uint32_t c) {
  for (;;) pause();
}
