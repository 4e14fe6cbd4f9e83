// The names and intrinsics of half and bfloat16.
#pragma once

#include <ladder/narrow.h>

using __half = ladder::sim::Narrow<5>;
using __half2 = ladder::sim::Pair<__half>;
using __half_raw = ladder::sim::Raw<5>;
using __nv_bfloat16 = ladder::sim::Narrow<8>;
using __nv_bfloat162 = ladder::sim::Pair<__nv_bfloat16>;
using __nv_bfloat16_raw = ladder::sim::Raw<8>;
using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

// Each defines a function of single values and its twin for pairs.
#define LADDER_UNARY(T, T2, one, two, value) \
  inline T one(T narrow) {                   \
    const float x = narrow;                  \
    return value;                            \
  }                                          \
  inline T2 two(T2 a) {                      \
    return {one(a.x), one(a.y)};             \
  }
#define LADDER_MATH(T, T2, name, value) LADDER_UNARY(T, T2, h##name, h2##name, value)
#define LADDER_BINARY(T, T2, Result, name, suffix, value)              \
  inline Result __h##name##suffix(T a, T b) {                          \
    return value;                                                      \
  }                                                                    \
  inline T2 __h##name##2##suffix(T2 a, T2 b) {                         \
    return {__h##name##suffix(a.x, b.x), __h##name##suffix(a.y, b.y)}; \
  }
#define LADDER_ROUNDED(T, T2, name, op)      \
  LADDER_BINARY(T, T2, T, name, , a op b)    \
  LADDER_BINARY(T, T2, T, name, _rn, a op b) \
  LADDER_BINARY(T, T2, T, name, _sat, __saturatef(a op b))
#define LADDER_COMPARISON(T, T2, name, value)          \
  LADDER_BINARY(T, T2, bool, name, , value)            \
  inline bool __hb##name##2(T2 a, T2 b) {              \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y); \
  }
#define LADDER_FUSED(T, T2, suffix, value)                                 \
  inline T __hfma##suffix(T a, T b, T c) {                                 \
    const T x = std::fma(double(a), double(b), double(c));                 \
    return value;                                                          \
  }                                                                        \
  inline T2 __hfma2##suffix(T2 a, T2 b, T2 c) {                            \
    return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)}; \
  }
#define LADDER_DIRECTED(T, name, From) \
  inline T name##_rz(From x) {         \
    return T::towards(x, 0);           \
  }                                    \
  inline T name##_rd(From x) {         \
    return T::towards(x, -HUGE_VALF);  \
  }                                    \
  inline T name##_ru(From x) {         \
    return T::towards(x, HUGE_VALF);   \
  }

#define LADDER_NARROW(T, T2, name)                            \
  LADDER_CONVERSIONS(name, T)                                 \
  LADDER_TO_INTEGER(__##name##2short, T, short)               \
  LADDER_TO_INTEGER(__##name##2ushort, T, unsigned short)     \
  inline T __short2##name##_rn(short x) {                     \
    return x;                                                 \
  }                                                           \
  inline T __ushort2##name##_rn(unsigned short x) {           \
    return x;                                                 \
  }                                                           \
  inline T __float2##name(float x) {                          \
    return x;                                                 \
  }                                                           \
  inline T __float2##name##_rn(float x) {                     \
    return x;                                                 \
  }                                                           \
  LADDER_DIRECTED(T, __float2##name, float)                   \
  LADDER_DIRECTED(T, __int2##name, int)                       \
  LADDER_DIRECTED(T, __uint2##name, unsigned)                 \
  inline T __double2##name(double x) {                        \
    return x;                                                 \
  }                                                           \
  inline float __##name##2float(T x) {                        \
    return x;                                                 \
  }                                                           \
  inline short __##name##_as_short(T x) {                     \
    return x.storage.x;                                       \
  }                                                           \
  inline unsigned short __##name##_as_ushort(T x) {           \
    return x.storage.x;                                       \
  }                                                           \
  inline T __short_as_##name(short x) {                       \
    return std::bit_cast<T>(x);                               \
  }                                                           \
  inline T __ushort_as_##name(unsigned short x) {             \
    return std::bit_cast<T>(x);                               \
  }                                                           \
  inline T2 make_##name##2(T x, T y) {                        \
    return {x, y};                                            \
  }                                                           \
  inline T2 __halves2##name##2(T x, T y) {                    \
    return {x, y};                                            \
  }                                                           \
  inline T2 __##name##2##name##2(T x) {                       \
    return {x, x};                                            \
  }                                                           \
  inline T2 __float2##name##2_rn(float x) {                   \
    return {x, x};                                            \
  }                                                           \
  inline T2 __floats2##name##2_rn(float x, float y) {         \
    return {x, y};                                            \
  }                                                           \
  inline T2 __float22##name##2_rn(float2 a) {                 \
    return {a.x, a.y};                                        \
  }                                                           \
  inline float2 __##name##22float2(T2 a) {                    \
    return {a.x, a.y};                                        \
  }                                                           \
  inline float __low2float(T2 a) {                            \
    return a.x;                                               \
  }                                                           \
  inline float __high2float(T2 a) {                           \
    return a.y;                                               \
  }                                                           \
  inline T __low2##name(T2 a) {                               \
    return a.x;                                               \
  }                                                           \
  inline T __high2##name(T2 a) {                              \
    return a.y;                                               \
  }                                                           \
  inline T2 __low2##name##2(T2 a) {                           \
    return {a.x, a.x};                                        \
  }                                                           \
  inline T2 __high2##name##2(T2 a) {                          \
    return {a.y, a.y};                                        \
  }                                                           \
  inline T2 __lows2##name##2(T2 a, T2 b) {                    \
    return {a.x, b.x};                                        \
  }                                                           \
  inline T2 __highs2##name##2(T2 a, T2 b) {                   \
    return {a.y, b.y};                                        \
  }                                                           \
  inline T2 __lowhigh2highlow(T2 a) {                         \
    return {a.y, a.x};                                        \
  }                                                           \
  inline T __hdiv(T a, T b) {                                 \
    return a / b;                                             \
  }                                                           \
  inline T2 __h2div(T2 a, T2 b) {                             \
    return a / b;                                             \
  }                                                           \
  inline bool __hisnan(T x) {                                 \
    return std::isnan(float(x));                              \
  }                                                           \
  inline int __hisinf(T x) {                                  \
    return std::isinf(float(x)) ? (x < 0 ? -1 : 1) : 0;       \
  }                                                           \
  LADDER_ROUNDED(T, T2, add, +)                               \
  LADDER_ROUNDED(T, T2, sub, -)                               \
  LADDER_ROUNDED(T, T2, mul, *)                               \
  LADDER_FUSED(T, T2, , x)                                    \
  LADDER_FUSED(T, T2, _sat, __saturatef(x))                   \
  LADDER_FUSED(T, T2, _relu, x < 0 ? T(0) : x)                \
  LADDER_BINARY(T, T2, T, min, , min(a, b))                   \
  LADDER_BINARY(T, T2, T, max, , max(a, b))                   \
  LADDER_BINARY(T, T2, T, min, _nan, a < b || a != a ? a : b) \
  LADDER_BINARY(T, T2, T, max, _nan, a > b || a != a ? a : b) \
  LADDER_COMPARISON(T, T2, eq, a == b)                        \
  LADDER_COMPARISON(T, T2, ne, a<b || a> b)                   \
  LADDER_COMPARISON(T, T2, lt, a < b)                         \
  LADDER_COMPARISON(T, T2, le, a <= b)                        \
  LADDER_COMPARISON(T, T2, gt, a > b)                         \
  LADDER_COMPARISON(T, T2, ge, a >= b)                        \
  LADDER_UNARY(T, T2, __hneg, __hneg2, -x)                    \
  LADDER_UNARY(T, T2, __habs, __habs2, std::abs(x))           \
  LADDER_MATH(T, T2, sqrt, std::sqrt(x))                      \
  LADDER_MATH(T, T2, rsqrt, rsqrtf(x))                        \
  LADDER_MATH(T, T2, rcp, 1 / x)                              \
  LADDER_MATH(T, T2, exp, std::exp(x))                        \
  LADDER_MATH(T, T2, exp2, std::exp2(x))                      \
  LADDER_MATH(T, T2, exp10, std::pow(10.f, x))                \
  LADDER_MATH(T, T2, log, std::log(x))                        \
  LADDER_MATH(T, T2, log2, std::log2(x))                      \
  LADDER_MATH(T, T2, log10, std::log10(x))                    \
  LADDER_MATH(T, T2, sin, std::sin(x))                        \
  LADDER_MATH(T, T2, cos, std::cos(x))                        \
  LADDER_MATH(T, T2, tanh, std::tanh(x))                      \
  LADDER_MATH(T, T2, floor, std::floor(x))                    \
  LADDER_MATH(T, T2, ceil, std::ceil(x))                      \
  LADDER_MATH(T, T2, trunc, std::trunc(x))                    \
  LADDER_MATH(T, T2, rint, std::nearbyint(x))

LADDER_NARROW(__half, __half2, half)
LADDER_NARROW(__nv_bfloat16, __nv_bfloat162, bfloat16)
