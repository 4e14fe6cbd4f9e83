// CUDA's half and bfloat16, stored as PyTorch's and convertible to and from them.
#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
#include <ladder/math.h>
#include <vector_types.h>

namespace ladder::sim {

// A float that rounds to 16 bits as the double would have: an inexact result is made odd.
inline float round_to_odd(double exact) {
  const float nearest = exact;
  if (nearest == exact || std::isnan(exact)) return nearest;
  return __uint_as_float((__float_as_uint(nearest) - (std::abs(nearest) > std::abs(exact))) | 1);
}

template <int kExponentBits>
struct Raw {
  unsigned short x;
};

#define LADDER_OPERATOR(T, op, result)                                   \
  friend T operator op(std::same_as<T> auto a, std::same_as<T> auto b) { \
    return result;                                                       \
  }                                                                      \
  friend T& operator op## = (T & a, T b) {                               \
    return a = a op b;                                                   \
  }

// With Storage as the parameter, argument-dependent lookup would find its rival operators.
template <int kExponentBits>
struct Narrow {
  using Storage = std::conditional_t<kExponentBits == 5, c10::Half, c10::BFloat16>;

  Narrow() = default;
  Narrow(Storage value) : storage(value) {}
  Narrow(Raw<kExponentBits> raw) : storage(raw.x, Storage::from_bits()) {}
  template <Number T>
  explicit(std::is_class_v<T>) Narrow(T value) : storage(round_to_odd(value)) {}

  operator float() const { return storage; }
  template <std::same_as<Storage> T>
  operator T() const {
    return storage;
  }
  template <std::same_as<Raw<kExponentBits>> T>
  operator T() const {
    return {storage.x};
  }

  // Shared memory is often volatile.
  template <std::same_as<Narrow> T>
  Narrow(const volatile T& other) : storage(other.storage.x, Storage::from_bits()) {}
  template <int = 0>
  void operator=(Narrow other) volatile {
    storage.x = other.storage.x;
  }

  LADDER_OPERATOR(Narrow, +, float(a) + float(b))
  LADDER_OPERATOR(Narrow, -, float(a) - float(b))
  LADDER_OPERATOR(Narrow, *, float(a) * float(b))
  LADDER_OPERATOR(Narrow, /, float(a) / float(b))
  Narrow operator-() const { return -float(*this); }

  // The nearest value that is not on the wrong side of `exact`, going towards `direction`.
  static Narrow towards(double exact, float direction) {
    Narrow result = exact;
    if (direction < exact ? result > exact : result < exact) {
      result.storage.x += std::abs(float(result)) > std::abs(exact) ? -1 : 1;
    }
    return result;
  }

  Storage storage;
};

template <typename T>
struct alignas(4) Pair {
  LADDER_OPERATOR(Pair, +, (Pair{a.x + b.x, a.y + b.y}))
  LADDER_OPERATOR(Pair, -, (Pair{a.x - b.x, a.y - b.y}))
  LADDER_OPERATOR(Pair, *, (Pair{a.x * b.x, a.y * b.y}))
  LADDER_OPERATOR(Pair, /, (Pair{a.x / b.x, a.y / b.y}))
  Pair operator-() const { return {-x, -y}; }
  friend bool operator==(Pair a, Pair b) { return a.x == b.x && a.y == b.y; }

  Pair() = default;
  Pair(T x, T y) : x(x), y(y) {}
  T x, y;
};

}  // namespace ladder::sim
