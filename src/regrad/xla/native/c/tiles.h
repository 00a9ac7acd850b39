// The inner loop of matrix products and convolutions: a tile of sums, held in registers.
#pragma once
#include "vectors.h"

enum { TALLEST = 10, AHEAD = 12, PANEL = WIDEST * LANES };

// c[i][j] = the sum over r and k of a[rows[i] + runs[r] + k * step] * b[r * length + k][j].
// So `a` is read where it lies, be it a matrix, its transpose or the windows of an image.
typedef struct {
  const float* a;
  const Size *rows, *runs;
  Size height, run_count, length, step;
  const float* b;  // its rows can be read in whole vectors
  Size b_stride;
  float* c;
  Size c_stride, width;  // at most PANEL
  int add;               // to what `c` holds
  // Even columns take the element of `a`, and odd ones the next. A tile one vector wide would wait
  // for its loads, so callers make it two wide this way.
  int pairs;
} Tile;

INLINE void tile_of(const Tile* t, const int height, const int vectors, const int pairs) {
  Vector sums[TALLEST][WIDEST];
  const float *a[TALLEST], *b = t->b;
  const Size step = t->step, b_stride = t->b_stride;
  UNROLLED for (int i = 0; i < height; i++) {
    a[i] = t->a + t->rows[least(i, t->height - 1)];
    UNROLLED for (int j = 0; j < vectors; j++) {
      sums[i][j] = all(0);
      __builtin_prefetch(t->c + i * t->c_stride + j * LANES, 1);
    }
  }
  for (Size r = 0; r < t->run_count; r++) {
    Size at = t->runs[r];
    const Size end = at + t->length * step;
    do {
      Vector row[WIDEST];
      UNROLLED for (int j = 0; j < vectors; j++) row[j] = load(b + j * LANES);
      UNROLLED for (int i = 0; i < height; i++) {
        Vector x = pairs ? all_pairs(a[i] + at) : all(a[i][at]);
        UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = SIMD(fmadd)(x, row[j], sums[i][j]);
      }
      b += b_stride;
    } while ((at += step) != end);
  }
  const Size rows = t->height, width = t->width, c_stride = t->c_stride, add = t->add;
  float* c = t->c;
  UNROLLED for (int i = 0; i < height; i++, c += c_stride) {
    if (i == rows) return;
    UNROLLED for (int j = 0; j < vectors; j++) {
      Size count = j < vectors - 1 ? LANES : width - j * LANES;
      if (add) sums[i][j] += load_some(c + j * LANES, count);
      store_some(c + j * LANES, sums[i][j], count);
    }
  }
}

// The tile that fills the registers, and a lower one for the rows that are left.
typedef struct {
  Size height;
  void (*tall)(const Tile*), (*low)(const Tile*);
} Shapes;

#define SHAPES(name, height, vectors, pairs)                                     \
  static void name##_tall(const Tile* t) { tile_of(t, height, vectors, pairs); } \
  static void name##_low(const Tile* t) { tile_of(t, 4, vectors, pairs); }       \
  static const Shapes name = {height, name##_tall, name##_low};

SHAPES(one, 10, 1, 0)
#if defined(__AVX512F__)
SHAPES(paired, 10, 2, 1)
SHAPES(two, 10, 2, 0)
SHAPES(three, 8, 3, 0)
SHAPES(four, 6, 4, 0)
static const Shapes* const BY_VECTORS[] = {&one, &two, &three, &four};
#else
SHAPES(paired, 6, 2, 1)
SHAPES(two, 6, 2, 0)
static const Shapes* const BY_VECTORS[] = {&one, &two};
#endif

// The same for any height.
static void tiles(Tile t) {
  const Shapes* shapes = t.pairs ? &paired : BY_VECTORS[(t.width - 1) / LANES];
  for (Size left = t.height; left; left -= t.height) {
    int low = left <= 4 || (left > shapes->height && left <= 8);
    t.height = least(left, low ? 4 : shapes->height);
    (low ? shapes->low : shapes->tall)(&t);
    t.rows += t.height, t.c += t.height * t.c_stride;
  }
}

INLINE Size whole_vectors(Size width) { return blocks(width, LANES) * LANES; }

// Copy rows so that they lie one after the other, filled up with zeros to whole vectors.
static void pack(float* to, const float* from, Size stride, Size height, Size width) {
  for (Size i = 0; i < height; i++, from += stride)
    for (Size j = 0; j < width; j += LANES, to += LANES) {
      __builtin_prefetch(from + AHEAD * stride + j);  // the processor does not look past a page
      store(to, load_some(from + j, width - j));
    }
}

// What often follows a product, done while its result is still in the cache.
typedef struct {
  const float* bias;    // added to each row
  const float* addend;  // laid out like the result
  Size rectify;
  const float* gate;  // likewise: the result is kept where this is positive
} Finish;

static void finish(Finish f, float* c, Size stride, Size top, Size height, Size left, Size width) {
  if (!f.bias && !f.addend && !f.rectify && !f.gate) return;
  for (Size i = top; i < top + height; i++)
    for (Size j = left; j < left + width; j += LANES) {
      Size at = i * stride + j, count = left + width - j;
      Vector y = load_some(c + at, count);
      if (f.bias) y += load_some(f.bias + j, count);
      if (f.addend) y += load_some(f.addend + at, count);
      if (f.rectify) y = SIMD(max)(all(0), y);  // in this order it keeps NaN
      if (f.gate) y = choose(load_some(f.gate + at, count) > 0, y, all(0));
      store_some(c + at, y, count);
    }
}
