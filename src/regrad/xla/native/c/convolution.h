// Convolutions of images (batch, height, width, channels), read in place with no matrix of windows.
//
// The output rows of all images are numbered through. A band of them is worked at a time, from a
// padded copy of the input rows that it sees.
#pragma once
#include "tasks.h"
#include "tiles.h"

enum { CHUNK = 120, CACHED_DEPTH = 1024 };

typedef struct {
  Size size, taps, stride, before, gap, count;  // `before` is padding; `count` is of the windows
} Axis;

typedef struct {
  Axis y, x;
  Size batch, channels, filters, band, parts, rectify, pairs;
} Convolution;

INLINE Size reach(Axis a) { return (a.count - 1) * a.stride + (a.taps - 1) * a.gap + 1; }

// Where an output row's windows start among the padded rows of all images.
INLINE Size first_seen(Axis y, Size row) {
  return row / y.count * reach(y) + row % y.count * y.stride;
}

// Gives the end of the copy, rounded up to a whole vector.
static float* copy_band(const Convolution* p, const float* images, Size top, Size bottom,
                        float* to) {
  const Size line = reach(p->x) * p->channels, source = p->x.size * p->channels;
  const Size shift = p->x.before * p->channels;
  const Size start = least(most(shift, 0), line), stop = most(least(shift + source, line), start);
  const Size end = first_seen(p->y, bottom - 1) + (p->y.taps - 1) * p->y.gap + 1;
  Size at = 0;
  for (Size row = first_seen(p->y, top); row < end; row++, at += line) {
    const Size image = row / reach(p->y), y = row % reach(p->y) - p->y.before;
    const Size given = y >= 0 && y < p->y.size ? stop - start : 0;
    memset(to + at, 0, 4 * start);
    if (given)
      memcpy(to + at + start, images + (image * p->y.size + y) * source + start - shift, 4 * given);
    memset(to + at + start + given, 0, 4 * (line - start - given));
  }
  return to + whole_vectors(at);
}

// With `pairs`, a row of sums is (2, LANES / 4, 2, 2): filter 4q + 2h + e is at [h][q][e], once for
// each of two channels. That order needs only the cheapest shuffles.
static void add_pairs(float* to, const float* from, Size height, Size width) {
  for (Size i = 0; i < height; i++, from += 2 * LANES) {
    const Vector a = load(from), b = load(from + LANES);
    store_some(to + i * width, SIMD(shuffle)(a, b, 0x88) + SIMD(shuffle)(a, b, 0xdd), width);
  }
}

static void pack_twice(float* to, const float* from, Size height, Size width) {
  for (Size i = 0; i < height; i++, to += 2 * LANES) {
    const Vector row = load_some(from + i * width, width);
    store(to, SIMD(unpacklo)(row, row));
    store(to + LANES, SIMD(unpackhi)(row, row));
  }
}

// (images, kernel, bias, addend, gate) -> images. The kernel is (panels, weights, width), or with
// `pairs`, (weights / 2, a row of sums).
KERNEL(convolve) {
  const Convolution p = *(const Convolution*)settings;
  const Size bands = blocks(p.batch * p.y.count, p.band), line = reach(p.x) * p.channels;
  const Size top = task % bands * p.band, bottom = least(top + p.band, p.batch * p.y.count);
  const Size left = task / bands * PANEL, width = least(PANEL, whole_vectors(p.filters));
  const Size across = p.x.gap == 1 ? 1 : p.x.taps, length = p.x.taps / across * p.channels;
  const Size run_count = p.y.taps * across, group = most(CACHED_DEPTH / length, 1);
  const float* panel = arrays[1] + task / bands * run_count * length * width;
  const Size columns = least(PANEL, p.filters - left);
  const Finish after = {arrays[2], arrays[3], p.rectify, arrays[4]};
  Size rows[CHUNK], runs[run_count];
  for (Size r = 0; r < run_count; r++)
    runs[r] = r / across * p.y.gap * line + r % across * p.x.gap * p.channels;
  copy_band(&p, arrays[0], top, bottom, scratch);

  Tile t = {.a = scratch,
            .rows = rows,
            .length = length,
            .step = 1,
            .b_stride = width,
            .c_stride = p.filters,
            .width = columns,
            .pairs = p.pairs};
  float halves[CHUNK * 2 * LANES];
  if (p.pairs) t.length /= 2, t.step = 2, t.b_stride = t.c_stride = t.width = 2 * LANES;
  for (Size pixel = top * p.x.count, row = top, x = 0, start = 0; row < bottom; pixel += t.height) {
    for (t.height = 0; t.height < CHUNK && row < bottom; t.height++) {
      rows[t.height] = start + x * p.x.stride * p.channels;
      if (++x == p.x.count) x = 0, start = (first_seen(p.y, ++row) - first_seen(p.y, top)) * line;
    }
    t.c = p.pairs ? halves : arrays[5] + pixel * p.filters + left;
    for (Size r = 0; r < run_count; r += group) {
      t.runs = runs + r, t.run_count = least(group, run_count - r), t.add = r > 0;
      t.b = panel + r * length * width;
      tiles(t);
    }
    if (p.pairs) add_pairs(arrays[5] + pixel * p.filters, halves, t.height, columns);
    finish(after, arrays[5], p.filters, pixel, t.height, left, columns);
  }
}

// (images, slopes of the result) -> (parts, weights, filters), yet to be summed. With `pairs` it
// is (parts, weights / 2, a row of sums).
KERNEL(kernel_slope) {
  const Convolution p = *(const Convolution*)settings;
  const Size part = task % p.parts, left = task / p.parts * PANEL, line = reach(p.x) * p.channels;
  const Size weights = p.y.taps * p.x.taps * p.channels >> p.pairs, all_rows = p.batch * p.y.count;
  const Size start = all_rows * part / p.parts, stop = all_rows * (part + 1) / p.parts;
  Size rows[CHUNK], runs[p.band];
  Tile t = {.a = scratch,
            .rows = rows,
            .runs = runs,
            .length = p.x.count,
            .step = p.x.stride * p.channels,
            .c_stride = p.filters,
            .width = least(PANEL, p.filters - left),
            .pairs = p.pairs};
  if (p.pairs) t.c_stride = t.width = 2 * LANES;
  t.b_stride = whole_vectors(t.width);

  for (Size top = start; top < stop; top += p.band) {
    t.run_count = least(p.band, stop - top), t.add = top > start;
    float* panel = copy_band(&p, arrays[0], top, top + t.run_count, scratch);
    t.b = arrays[1] + top * p.x.count * p.filters + left;
    if (p.pairs)
      pack_twice(panel, t.b, t.run_count * p.x.count, p.filters), t.b = panel;
    else if (t.b_stride != p.filters)
      pack(panel, t.b, p.filters, t.run_count * p.x.count, t.width), t.b = panel;
    for (Size r = 0; r < t.run_count; r++)
      runs[r] = (first_seen(p.y, top + r) - first_seen(p.y, top)) * line;
    for (Size weight = 0, y = 0, x = 0, channel = 0; weight < weights; weight += t.height) {
      for (t.height = 0; t.height < CHUNK && y < p.y.taps; t.height++) {
        rows[t.height] = y * p.y.gap * line + x * p.x.gap * p.channels + channel;
        if ((channel += 1 + p.pairs) == p.channels) channel = 0, x++;
        if (x == p.x.taps) x = 0, y++;
      }
      t.c = arrays[2] + (part * weights + weight) * t.c_stride + left;
      tiles(t);
    }
  }
}
