// Computes the softmax of many rows of scores.
//
//   dotcheck shadow examples/shadow/softmax.c -- 1000

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRowLength = 512 };

static void apply_softmax(float* row) {
  float max_score = row[0];
  for (int i = 1; i < kRowLength; i++) {
    max_score = row[i] > max_score ? row[i] : max_score;
  }
  float sum = 0;
  for (int i = 0; i < kRowLength; i++) {
    row[i] = expf(row[i] - max_score);
    sum += row[i];
  }
  for (int i = 0; i < kRowLength; i++) {
    row[i] /= sum;
  }
}

int main(int argc, char** argv) {
  double first_weight_sum = 0;
  unsigned random_state = 1;
  for (long row_count = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; row_count > 0; row_count--) {
    float row[kRowLength];
    for (int i = 0; i < kRowLength; i++) {
      random_state = random_state * 1664525 + 1013904223;
      row[i] = (float)(random_state >> 20) / 400.0F;
    }
    apply_softmax(row);
    first_weight_sum += row[0];
  }
  printf("%a\n", first_weight_sum);
  return 0;
}
