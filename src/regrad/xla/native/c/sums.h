// Sums over the rows of a matrix, as for batch normalisation and the gradient of a bias.
#pragma once
#include "tasks.h"

enum { BLOCK = 64 };  // rows that are summed apart, which keeps the rounding small

typedef struct {
  Size rows, columns, parts;
} Sums;

INLINE Vector centred(const float* x, Size at, Vector centre, Size count) {
  return load_some(x + at, count) - centre;
}

// (a, its centre, b, its centre) -> (parts, columns), yet to be summed. Each term is the product
// of `a` and `b`, less their centres, which are rows. All but `a` may be missing.
KERNEL(column_sums) {
  const Sums p = *(const Sums*)settings;
  const Size stop = p.rows * (task + 1) / p.parts;
  const float *a = arrays[0], *b = arrays[2];
  float* sums = arrays[4] + task * p.columns;
  const Size block = p.columns > 16 * LANES ? 8 : BLOCK;
  memset(sums, 0, 4 * p.columns);
  for (Size top = p.rows * task / p.parts; top < stop; top += block)
    for (Size j = 0, count = p.columns; count > 0; j += LANES, count -= LANES) {
      const Vector of_a = arrays[1] ? load_some(arrays[1] + j, count) : all(0);
      const Vector of_b = arrays[3] ? load_some(arrays[3] + j, count) : all(0);
      Vector sum = all(0);
      for (Size i = top; i < least(top + block, stop); i++) {
        const Size at = i * p.columns + j;
        sum += b ? centred(a, at, of_a, count) * centred(b, at, of_b, count)
                 : centred(a, at, of_a, count);
      }
      store_some(sums + j, load_some(sums + j, count) + sum, count);
    }
}
