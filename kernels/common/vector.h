// One SIMD register of T, written once for SSE2, AVX2, AVX-512 and Arm. The compiler supplies
// +, -, *, comparisons, `mask ? a : b` and v[lane]; a scalar operand applies to every lane.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <typename T>
struct VectorOf {
  typedef T type __attribute__((vector_size(kVectorBytes)));
};

template <typename T>
using Vector = typename VectorOf<T>::type;

template <typename T>
constexpr int64_t kLanes = kVectorBytes / sizeof(T);

// memcpy compiles to one instruction and, unlike a pointer cast, is right at any alignment.
template <typename T>
inline Vector<T> load(const T* from) {
  Vector<T> values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

template <typename T>
inline void store(T* to, Vector<T> values) {
  std::memcpy(to, &values, sizeof values);
}

template <typename T>
inline Vector<T> splat(T value) {
  return value - Vector<T>{};
}
