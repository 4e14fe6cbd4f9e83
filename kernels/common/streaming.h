// Streaming stores go straight to memory, without first reading the cache line that they fill.
#pragma once

#include <algorithm>
#include <cstdint>

#include "vector.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

constexpr int64_t kCacheLineBytes = 64;

// `to` must be aligned to kVectorBytes.
template <typename T>
inline void stream(T* to, Vector<T> values) {
#if defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), (__m512i)values);
#elif defined(__AVX__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), (__m256i)values);
#elif defined(__x86_64__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), (__m128i)values);
#else
  store(to, values);  // Arm cores notice a run of whole-line writes and stream it themselves.
#endif
}

// Streaming stores are not ordered with other stores: each thread calls this after its last one.
inline void finish_streaming() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

// How many of the `count` elements at `start` come before the next cache line begins.
template <typename T>
inline int64_t count_before_line(const T* start, int64_t count) {
  const int64_t bytes = -reinterpret_cast<uintptr_t>(start) % kCacheLineBytes;
  return std::min<int64_t>(count, bytes / sizeof(T));
}
