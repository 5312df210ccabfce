// Conjugate gradients on a dense 1-D stiffness matrix that is shifted to be nearly singular.
//
//   dotcheck shadow examples/shadow/cg.c -- 200
//
// -DWIDE=double widens the values that the report suggests, and -DREAL=double widens all values.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef REAL
#define REAL float
#endif
#ifndef WIDE
#define WIDE REAL
#endif

static WIDE compute_dot(size_t n, const WIDE* x, const WIDE* y) {
  WIDE sum = 0;
  for (size_t i = 0; i < n; i++) {
    sum += x[i] * y[i];
  }
  return sum;
}

static void multiply_matrix(size_t n, const WIDE* matrix, const WIDE* x, WIDE* product) {
  for (size_t i = 0; i < n; i++) {
    WIDE sum = 0;
    for (size_t j = 0; j < n; j++) {
      sum += matrix[i * n + j] * x[j];
    }
    product[i] = sum;
  }
}

// Solves matrix * x = (1, ..., 1) from x = 0, and returns the number of iterations.
static int solve_system(size_t n, const WIDE* matrix, REAL* x) {
  WIDE* residual = calloc(3 * n, sizeof *residual);
  WIDE* direction = residual + n;
  WIDE* product = direction + n;
  for (size_t i = 0; i < n; i++) {
    residual[i] = direction[i] = 1;
  }
  WIDE norm_squared = compute_dot(n, residual, residual);
  const REAL threshold = (REAL)norm_squared * 1e-12F;
  int iteration_count = 0;
  for (; norm_squared > threshold && iteration_count < 5000; iteration_count++) {
    multiply_matrix(n, matrix, direction, product);
    const WIDE alpha = norm_squared / compute_dot(n, direction, product);
    for (size_t i = 0; i < n; i++) {
      x[i] += (REAL)alpha * (REAL)direction[i];
      residual[i] -= alpha * product[i];  // This is the residual update.
    }
    const WIDE next_norm_squared = compute_dot(n, residual, residual);
    const WIDE beta = next_norm_squared / norm_squared;
    for (size_t i = 0; i < n; i++) {
      direction[i] = residual[i] + beta * direction[i];
    }
    norm_squared = next_norm_squared;
  }
  free(residual);
  return iteration_count;
}

int main(int argc, char** argv) {
  const size_t n = argc > 1 ? strtoul(argv[1], NULL, 10) : 200;
  if (n < 1 || n > 10000) {
    fprintf(stderr, "the matrix size is %zu, but must be from 1 to 10000\n", n);
    return 1;
  }
  WIDE* matrix = calloc(n * n, sizeof *matrix);
  REAL* x = calloc(n, sizeof *x);
  const double diagonal = 2 * cos(acos(-1.0) / (double)(n + 1)) + 1e-4;
  for (size_t i = 0; i < n; i++) {
    matrix[i * n + i] = (WIDE)diagonal;
    if (i > 0) {
      matrix[i * n + i - 1] = matrix[(i - 1) * n + i] = -1;
    }
  }
  const int iteration_count = solve_system(n, matrix, x);
  printf("%d iterations, middle element of x %a\n", iteration_count, x[n / 2]);
  free(matrix);
  free(x);
  return 0;
}
