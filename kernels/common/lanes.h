// Vectors whose lanes take different decisions: masks, and indices that fit beside the values.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "vector.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

template <typename T>
constexpr T kFar = std::numeric_limits<T>::infinity();

// An integer as wide as T, so that one mask can choose among both values and indices.
template <typename T>
using Index = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

// What comparing two Vector<T> gives: -1 in the lanes where it holds, and 0 in the others.
template <typename T>
using Mask = decltype(Vector<T>{} < Vector<T>{});

// One bit for each lane of a mask, so that ordinary code can branch on it.
template <typename M>
inline unsigned bits(M mask) {
  constexpr bool wide = sizeof(mask[0]) == 8;
#if defined(__AVX512F__)
  const auto all = (__m512i)mask;
  return wide ? _mm512_test_epi64_mask(all, all) : _mm512_test_epi32_mask(all, all);
#elif defined(__AVX__)
  return wide ? _mm256_movemask_pd((__m256d)mask) : _mm256_movemask_ps((__m256)mask);
#elif defined(__x86_64__)
  return wide ? _mm_movemask_pd((__m128d)mask) : _mm_movemask_ps((__m128)mask);
#else
  unsigned result = 0;
  for (int lane = 0; lane < (wide ? 2 : 4); ++lane) result |= mask[lane] & (1 << lane);
  return result;
#endif
}

template <typename V>
inline V smaller(V a, V b) {
  return a < b ? a : b;
}

template <typename V>
inline V larger(V a, V b) {
  return a > b ? a : b;
}
