// Vectors of floats, as wide as the processor has them.
#pragma once
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 12")

#if defined(__AVX512F__)
enum { LANES = 16, WIDEST = 4 };  // WIDEST: vectors in a row of a tile, for 32 registers
#define SIMD(name) _mm512_##name##_ps
#define PAIRS _mm512_set1_epi64
#elif defined(__AVX2__) && defined(__FMA__)
enum { LANES = 8, WIDEST = 2 };
#define SIMD(name) _mm256_##name##_ps
#define PAIRS _mm256_set1_epi64x
#else
#error "this processor has neither AVX-512 nor AVX2"
#endif

typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int32_t Flags __attribute__((vector_size(4 * LANES)));
typedef int64_t Size;

INLINE Size least(Size a, Size b) { return a < b ? a : b; }
INLINE Size most(Size a, Size b) { return a > b ? a : b; }
INLINE Size blocks(Size count, Size each) { return (count + each - 1) / each; }
INLINE Vector all(float x) { return SIMD(set1)(x); }
INLINE Vector load(const float* from) { return SIMD(loadu)(from); }
INLINE void store(float* to, Vector x) { SIMD(storeu)(to, x); }

// Two neighbours, over and over.
INLINE Vector all_pairs(const float* from) {
  int64_t both;
  memcpy(&both, from, sizeof both);
  return (Vector)PAIRS(both);
}

INLINE Vector choose(Flags first, Vector a, Vector b) {
  return (Vector)((first & (Flags)a) | (~first & (Flags)b));
}

// These touch no more than `count` floats. Lanes past them are loaded as zeros.
#if defined(__AVX512F__)
INLINE Vector load_some(const float* from, Size count) {
  return count >= LANES ? load(from) : (Vector)_mm512_maskz_loadu_ps((1u << count) - 1, from);
}

INLINE void store_some(float* to, Vector x, Size count) {
  count >= LANES ? store(to, x) : _mm512_mask_storeu_ps(to, (1u << count) - 1, x);
}
#else
INLINE __m256i lanes(Size count) { return (__m256i)((Flags){0, 1, 2, 3, 4, 5, 6, 7} < (int)count); }

INLINE Vector load_some(const float* from, Size count) {
  return count >= LANES ? load(from) : (Vector)_mm256_maskload_ps(from, lanes(count));
}

INLINE void store_some(float* to, Vector x, Size count) {
  count >= LANES ? store(to, x) : _mm256_maskstore_ps(to, lanes(count), x);
}
#endif
