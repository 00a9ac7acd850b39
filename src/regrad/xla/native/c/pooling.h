// Max pooling of images (batch, height, width, channels). A task is some of the images.
#pragma once
#include <math.h>

#include "convolution.h"

typedef struct {
  Axis y, x;
  Size batch, channels, images;  // the last in each task
} Pooling;

typedef struct {
  Size top, bottom, left, right;
} Window;

INLINE Window window(const Pooling* p, Size image, Size y, Size x) {
  const Size top = y * p->y.stride - p->y.before, left = x * p->x.stride - p->x.before;
  const Size above = image * p->y.size;
  return (Window){above + most(top, 0), above + least(top + p->y.taps, p->y.size), most(left, 0),
                  least(left + p->x.taps, p->x.size)};
}

// Gives NaN if the window has one. `winner` counts the elements before the first maximum.
INLINE Vector maximum(const Pooling* p, const float* x, Window w, Size count, Flags* winner) {
  Vector best = all(-INFINITY);
  Flags place = {0};
  *winner = place;
  for (Size i = w.top; i < w.bottom; i++)
    for (Size j = w.left; j < w.right; j++, place += 1) {
      Vector value = load_some(x + (i * p->x.size + j) * p->channels, count);
      *winner = (Flags)choose(value > best, (Vector)place, (Vector)*winner);
      best = choose(value != value, value, SIMD(max)(value, best));
    }
  return best;
}

// images -> images
KERNEL(max_pool) {
  const Pooling p = *(const Pooling*)settings;
  Flags unused;
  for (Size image = task * p.images; image < least((task + 1) * p.images, p.batch); image++)
    for (Size y = 0; y < p.y.count; y++)
      for (Size x = 0; x < p.x.count; x++) {
        const Window w = window(&p, image, y, x);
        float* to = arrays[1] + ((image * p.y.count + y) * p.x.count + x) * p.channels;
        for (Size c = 0; c < p.channels; c += LANES)
          store_some(to + c, maximum(&p, arrays[0] + c, w, p.channels - c, &unused),
                     p.channels - c);
      }
}

// (a value for each window, images, gate) -> the sums of the values, where the maxima are.
// The gate is the images again, if only positive maxima are to count.
KERNEL(to_maxima) {
  const Pooling p = *(const Pooling*)settings;
  const Size pixels = p.y.size * p.x.size;
  for (Size image = task * p.images; image < least((task + 1) * p.images, p.batch); image++) {
    memset(arrays[3] + image * pixels * p.channels, 0, 4 * pixels * p.channels);
    for (Size y = 0; y < p.y.count; y++)
      for (Size x = 0; x < p.x.count; x++) {
        const Window w = window(&p, image, y, x);
        const float* values = arrays[0] + ((image * p.y.count + y) * p.x.count + x) * p.channels;
        for (Size c = 0, count = p.channels; count > 0; c += LANES, count -= LANES) {
          Flags winner, place = {0};
          const Vector best = maximum(&p, arrays[1] + c, w, count, &winner);
          Vector value = load_some(values + c, count);
          if (arrays[2]) value = choose(best > 0, value, all(0));
          for (Size i = w.top; i < w.bottom; i++)
            for (Size j = w.left; j < w.right; j++, place += 1) {
              float* to = arrays[3] + (i * p.x.size + j) * p.channels + c;
              store_some(to, load_some(to, count) + choose(winner == place, value, all(0)), count);
            }
        }
      }
  }
}
