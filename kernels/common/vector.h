// One SIMD register of T, written once for SSE2, AVX2, AVX-512 and Arm. The compiler supplies
// +, -, *, comparisons, `mask ? a : b` and v[lane]; a scalar operand applies to every lane.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <typename T>
constexpr int64_t kLanes = kVectorBytes / sizeof(T);

template <typename T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <typename T>
struct VectorOf<T, 1> {
  using type = T;
};

// A whole register, unless fewer lanes (a power of two) are asked for.
template <typename T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;

// A plain cast to Vector* would promise an alignment that a tensor's elements do not have.
template <typename T, int Lanes>
struct __attribute__((packed, may_alias)) Unaligned {
  Vector<T, Lanes> values;
};

template <typename T, int Lanes = kLanes<T>>
inline Vector<T, Lanes> load(const T* from) {
  return reinterpret_cast<const Unaligned<T, Lanes>*>(from)->values;
}

template <typename T, int Lanes = kLanes<T>>
inline void store(T* to, Vector<T, Lanes> values) {
  reinterpret_cast<Unaligned<T, Lanes>*>(to)->values = values;
}

template <typename T>
inline Vector<T> splat(T value) {
  return value - Vector<T>{};
}

// Lane i holds element(i): a load from scattered addresses.
template <typename T, int Lanes = kLanes<T>, typename Element>
inline Vector<T, Lanes> gather(Element element) {
  return [&]<int... lane>(std::integer_sequence<int, lane...>) {
    return Vector<T, Lanes>{element(lane)...};
  }(std::make_integer_sequence<int, Lanes>{});
}

// Adds one half of the lanes to the other, until one lane is left.
template <typename T, int Lanes = kLanes<T>>
inline T sum_lanes(Vector<T, Lanes> values) {
  if constexpr (Lanes == 1) {
    return values;
  } else {
    constexpr int kHalf = Lanes / 2;
    return sum_lanes<T, kHalf>(gather<T, kHalf>([&](int i) { return values[i]; }) +
                               gather<T, kHalf>([&](int i) { return values[kHalf + i]; }));
  }
}
