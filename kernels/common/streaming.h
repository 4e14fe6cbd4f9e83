// Streaming stores go straight to memory, without first reading the cache line that they fill.
#pragma once

#include <algorithm>
#include <cstdint>

#include "vector.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

constexpr int64_t kCacheLineBytes = 64;

// A smaller output is better left in the cache, where whatever reads it next will find it.
constexpr int64_t kStreamingBytes = 16 << 20;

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

// Streams out[begin] up to out[end], for a kernel that cannot make its values a vector at a time:
// fill(first, last, buffer) writes those of out[first] up to out[last] into a small buffer.
template <typename T, typename Fill>
inline void stream_through_buffer(T* out, int64_t begin, int64_t end, Fill fill) {
  constexpr int64_t kBuffered = 1024 / sizeof(T);
  int64_t i = begin + count_before_line(out + begin, end - begin);
  fill(begin, i, out + begin);
  for (; i + kBuffered <= end; i += kBuffered) {
    alignas(kCacheLineBytes) T buffer[kBuffered];
    fill(i, i + kBuffered, buffer);
    for (int64_t k = 0; k < kBuffered; k += kLanes<T>) stream(out + i + k, load(buffer + k));
  }
  fill(i, end, out + i);
  finish_streaming();
}
