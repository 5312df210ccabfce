// Simulates heat diffusion on a square grid, in double precision and on several threads.
//
//   dotcheck shadow examples/shadow/stencil.c -- 100

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { kGridSize = 258, kThreadCount = 2, kRowsPerThread = (kGridSize - 2) / kThreadCount };

static double grids[2][kGridSize][kGridSize];
static int current_grid;

static void* update_rows(void* argument) {
  double(*source)[kGridSize] = grids[current_grid];
  double(*destination)[kGridSize] = grids[1 - current_grid];
  const int first_row = *(const int*)argument;
  for (int i = first_row; i < first_row + kRowsPerThread; i++) {
    for (int j = 1; j < kGridSize - 1; j++) {
      const double neighbour_sum =
          source[i - 1][j] + source[i + 1][j] + source[i][j - 1] + source[i][j + 1];
      destination[i][j] = 0.2 * neighbour_sum + 0.2 * source[i][j];
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  for (int i = 0; i < kGridSize; i++) {
    for (int j = 0; j < kGridSize; j++) {
      grids[0][i][j] = grids[1][i][j] = 20 + (i * j) % 80;
    }
  }
  for (long step_count = argc > 1 ? strtol(argv[1], NULL, 10) : 100; step_count > 0; step_count--) {
    pthread_t threads[kThreadCount];
    int first_rows[kThreadCount];
    for (int index = 0; index < kThreadCount; index++) {
      first_rows[index] = 1 + index * kRowsPerThread;
      pthread_create(&threads[index], NULL, update_rows, &first_rows[index]);
    }
    for (int index = 0; index < kThreadCount; index++) {
      pthread_join(threads[index], NULL);
    }
    current_grid = 1 - current_grid;
  }
  printf("%a\n", grids[current_grid][kGridSize / 2][kGridSize / 2]);
  return 0;
}
