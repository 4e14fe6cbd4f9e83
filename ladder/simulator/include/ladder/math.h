// CUDA's math and conversions. Fast approximations such as __expf are exact here.
#pragma once

#include <ATen/native/Math.h>
#include <math.h>
#include <stdlib.h>

#include <bit>
#include <cfloat>
#include <climits>
#include <concepts>
#include <limits>

#define CUDART_INF_F HUGE_VALF
#define CUDART_INF HUGE_VAL
#define CUDART_NAN_F NAN
#define CUDART_NAN double(NAN)
#define CUDART_PI M_PI
#define CUDART_PI_F float(M_PI)
#define CUDART_MAX_NORMAL_F FLT_MAX

namespace ladder::sim {

// The type that CUDA's overloads would convert a T to: at::Half, for one, goes to float.
template <typename T>
using Promoted = decltype(+std::conditional_t<std::is_class_v<T>, float, T>{});

template <typename T>
concept Number = std::is_convertible_v<T, float>;

template <typename Integer>
Integer saturate(double whole) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(whole)) return sizeof(Integer) == 8 ? Integer(1ull << 63) : 0;
  if (whole <= double(Limits::min())) return Limits::min();
  return whole >= double(Limits::max()) ? Limits::max() : Integer(whole);
}

// Stops the compiler from fusing this value into a multiply-add.
template <typename T>
T rounded(T value) {
  const volatile T stored = value;
  return stored;
}

}  // namespace ladder::sim

#define LADDER_EXTREME(name, better)                                                  \
  template <ladder::sim::Number A, ladder::sim::Number B>                             \
  constexpr auto name(A first, B second) {                                            \
    using T = std::common_type_t<ladder::sim::Promoted<A>, ladder::sim::Promoted<B>>; \
    const T a = first, b = second;                                                    \
    return a better b || b != b ? a : b;                                              \
  }
LADDER_EXTREME(min, <)
LADDER_EXTREME(max, >)
inline unsigned umin(unsigned a, unsigned b) {
  return min(a, b);
}
inline unsigned umax(unsigned a, unsigned b) {
  return max(a, b);
}
inline long long llmin(long long a, long long b) {
  return min(a, b);
}
inline long long llmax(long long a, long long b) {
  return max(a, b);
}

// Templates, so that they yield to a C library that has functions of the same names.
#define LADDER_REAL(name, value)     \
  template <typename T>              \
    requires std::is_arithmetic_v<T> \
  double name(T any) {               \
    const double x = any;            \
    return value;                    \
  }                                  \
  template <int = 0>                 \
  float name(float x) {              \
    return name(double(x));          \
  }                                  \
  template <int = 0>                 \
  float name##f(float x) {           \
    return name(double(x));          \
  }
LADDER_REAL(rsqrt, 1 / std::sqrt(x))
LADDER_REAL(rcbrt, 1 / std::cbrt(x))
LADDER_REAL(sinpi, std::sin(M_PI* std::remainder(x, 2)))
LADDER_REAL(cospi, std::sin(M_PI * (0.5 - std::abs(std::remainder(x, 2)))))
LADDER_REAL(normcdf, std::erfc(-x* M_SQRT1_2) / 2)
LADDER_REAL(erfinv, calc_erfinv(x))

template <int = 0>
void sincos(float x, float* sine, float* cosine) {
  *sine = std::sin(x);
  *cosine = std::cos(x);
}
template <typename T>
void sincospi(std::type_identity_t<T> x, T* sine, T* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
inline double norm3d(double x, double y, double z) {
  return std::hypot(x, y, z);
}
inline float norm3df(float x, float y, float z) {
  return norm3d(x, y, z);
}
inline float rnorm3df(float x, float y, float z) {
  return 1 / norm3d(x, y, z);
}
inline float rhypotf(float x, float y) {
  return 1 / std::hypot(x, y);
}

// Macros, since glibc declares these names without exporting them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincos<0>
#define sincospif sincospi<float>

inline float fdividef(float a, float b) {
  return a / b;
}
inline float __fdividef(float a, float b) {
  return a / b;
}
inline float __saturatef(float x) {
  return min(max(x, 0.f), 1.f);
}
inline float __frsqrt_rn(float x) {
  return rsqrtf(x);
}
inline float __fmaf_rn(float a, float b, float c) {
  return std::fma(a, b, c);
}
inline double __fma_rn(double a, double b, double c) {
  return std::fma(a, b, c);
}

#define LADDER_ARITHMETIC(prefix, T)                          \
  inline T prefix##add_rn(T a, T b) {                         \
    return ladder::sim::rounded(a) + ladder::sim::rounded(b); \
  }                                                           \
  inline T prefix##sub_rn(T a, T b) {                         \
    return prefix##add_rn(a, -b);                             \
  }                                                           \
  inline T prefix##mul_rn(T a, T b) {                         \
    return ladder::sim::rounded(a * b);                       \
  }                                                           \
  inline T prefix##div_rn(T a, T b) {                         \
    return a / b;                                             \
  }                                                           \
  inline T prefix##rcp_rn(T x) {                              \
    return 1 / x;                                             \
  }                                                           \
  inline T prefix##sqrt_rn(T x) {                             \
    return std::sqrt(x);                                      \
  }
LADDER_ARITHMETIC(__f, float)
LADDER_ARITHMETIC(__d, double)

#define LADDER_TO_INTEGER(name, From, To)                        \
  inline To name##_rn(From x) {                                  \
    return ladder::sim::saturate<To>(std::nearbyint(double(x))); \
  }                                                              \
  inline To name##_rz(From x) {                                  \
    return ladder::sim::saturate<To>(std::trunc(double(x)));     \
  }                                                              \
  inline To name##_rd(From x) {                                  \
    return ladder::sim::saturate<To>(std::floor(double(x)));     \
  }                                                              \
  inline To name##_ru(From x) {                                  \
    return ladder::sim::saturate<To>(std::ceil(double(x)));      \
  }
#define LADDER_CONVERSIONS(name, Real)                        \
  LADDER_TO_INTEGER(__##name##2int, Real, int)                \
  LADDER_TO_INTEGER(__##name##2uint, Real, unsigned)          \
  LADDER_TO_INTEGER(__##name##2ll, Real, long long)           \
  LADDER_TO_INTEGER(__##name##2ull, Real, unsigned long long) \
  inline Real __int2##name##_rn(int x) {                      \
    return x;                                                 \
  }                                                           \
  inline Real __uint2##name##_rn(unsigned x) {                \
    return x;                                                 \
  }                                                           \
  inline Real __ll2##name##_rn(long long x) {                 \
    return x;                                                 \
  }                                                           \
  inline Real __ull2##name##_rn(unsigned long long x) {       \
    return x;                                                 \
  }
LADDER_CONVERSIONS(float, float)
LADDER_CONVERSIONS(double, double)
inline float __double2float_rn(double x) {
  return x;
}

inline int __float_as_int(float x) {
  return std::bit_cast<int>(x);
}
inline unsigned __float_as_uint(float x) {
  return std::bit_cast<unsigned>(x);
}
inline float __int_as_float(int x) {
  return std::bit_cast<float>(x);
}
inline float __uint_as_float(unsigned x) {
  return std::bit_cast<float>(x);
}
inline long long __double_as_longlong(double x) {
  return std::bit_cast<long long>(x);
}
inline double __longlong_as_double(long long x) {
  return std::bit_cast<double>(x);
}
inline int __double2hiint(double x) {
  return __double_as_longlong(x) >> 32;
}
inline int __double2loint(double x) {
  return __double_as_longlong(x);
}
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(uint64_t(high) << 32 | unsigned(low));
}
