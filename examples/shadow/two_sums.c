// Sums the same addends twice. The second sum starts so large that every addend is rounded away.
//
//   dotcheck shadow examples/shadow/two_sums.c

#include <stdio.h>

int main(void) {
  float small_sum = 0.0F;
  float large_sum = 1.0e7F;
  for (int i = 0; i < 1000; i++) {
    const float addend = 0.2F + (float)(i % 7) / 30.0F;
    small_sum += addend;
    large_sum += addend;
  }
  printf("%.9g %.9g\n", small_sum, large_sum);
  return 0;
}
