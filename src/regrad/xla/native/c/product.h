// Matrix products. A task is a block of the result.
#pragma once
#include "tasks.h"
#include "tiles.h"

enum { DEPTH = 256, STRIP = 120, FEW_ROWS = 32 };

typedef struct {
  Size rows, columns, depth, a_turned, b_turned, block_rows, block_columns, rectify;
} Product;

INLINE void turn_8x8(float* to, Size to_stride, const float* from, Size stride) {
  __m256 x[8], y[8];
  UNROLLED for (int i = 0; i < 8; i++) {
    const float* low = from + i % 4 * stride + i / 4 * 4;
    x[i] = _mm256_set_m128(_mm_loadu_ps(low + 4 * stride), _mm_loadu_ps(low));
  }
  UNROLLED for (int i = 0; i < 8; i += 2) {
    y[i] = _mm256_unpacklo_ps(x[i], x[i + 1]);
    y[i + 1] = _mm256_unpackhi_ps(x[i], x[i + 1]);
  }
  UNROLLED for (int i = 0; i < 8; i += 2) {
    const int from = i / 4 * 4 + i % 4 / 2;
    _mm256_storeu_ps(to + i * to_stride, _mm256_shuffle_ps(y[from], y[from + 2], 0x44));
    _mm256_storeu_ps(to + (i + 1) * to_stride, _mm256_shuffle_ps(y[from], y[from + 2], 0xee));
  }
}

// `pack` for the transpose of `from`.
static void pack_turned(float* to, const float* from, Size stride, Size height, Size width) {
  const Size full = whole_vectors(width);
  for (Size j = 0; j < full; j += 8) {
    Size i = 0;
    for (; j + 8 <= width && i + 8 <= height; i += 8)
      turn_8x8(to + i * full + j, full, from + j * stride + i, stride);
    for (; i < height; i++)
      for (Size k = j; k < j + 8; k++) to[i * full + k] = k < width ? from[k * stride + i] : 0;
  }
}

// Panels of nearly equal width, since a narrow one at the end would be slow.
INLINE Size next_panel(Size columns) {
  return least(whole_vectors(blocks(columns, blocks(columns, PANEL))), columns);
}

// (a, b, bias, addend, gate) -> c, each with a leading axis of separate products.
KERNEL(product) {
  const Product p = *(const Product*)settings;
  const Size across = blocks(p.columns, p.block_columns), down = blocks(p.rows, p.block_rows);
  const Size which = task / across / down, first = 0;
  const Size top = task / across % down * p.block_rows, bottom = least(top + p.block_rows, p.rows);
  const Size left = task % across * p.block_columns,
             width = least(p.block_columns, p.columns - left);
  const float *a = arrays[0] + which * p.rows * p.depth,
              *b = arrays[1] + which * p.depth * p.columns;
  float* c = arrays[5] + which * p.rows * p.columns;
  const Finish after = {arrays[2], arrays[3], p.rectify, arrays[4]};
  // Few rows, as in a step of a recurrence, would not earn back a copy of `b`.
  const Size unpacked = !p.b_turned && p.rows <= FEW_ROWS ? width / LANES * LANES : 0;
  const Size each = blocks(p.depth, blocks(p.depth, DEPTH));
  float *strip = scratch, *panels = scratch + DEPTH * whole_vectors(STRIP);
  Size rows[STRIP];
  for (Size i = 0; i < STRIP; i++) rows[i] = p.a_turned ? i : i * p.depth;

  for (Size k = 0; k < p.depth; k += each) {
    const Size depth = least(each, p.depth - k);
    for (Size j = 0, count; j < width; j += count) {
      count = next_panel(width - j);
      if (p.b_turned)
        pack_turned(panels + j * depth, b + (left + j) * p.depth + k, p.depth, depth, count);
      else if (j + count > unpacked)
        pack(panels + j * depth, b + k * p.columns + left + j, p.columns, depth, count);
    }
    for (Size i = top; i < bottom; i += STRIP) {
      Tile t = {.a = a + i * p.depth + k,
                .rows = rows,
                .height = least(STRIP, bottom - i),
                .runs = &first,
                .run_count = 1,
                .length = depth,
                .step = 1,
                .c_stride = p.columns,
                .add = k > 0};
      if (p.a_turned) {
        pack(strip, a + k * p.rows + i, p.rows, depth, t.height);
        t.a = strip, t.step = whole_vectors(t.height);
      }
      for (Size j = 0; j < width; j += t.width) {
        t.width = next_panel(width - j), t.c = c + i * p.columns + left + j;
        t.b = panels + j * depth, t.b_stride = whole_vectors(t.width);
        if (j + t.width <= unpacked) t.b = b + k * p.columns + left + j, t.b_stride = p.columns;
        tiles(t);
      }
      if (k + depth == p.depth)
        finish(after, arrays[5], p.columns, which * p.rows + i, t.height, left, width);
    }
  }
}
