// CUDA's integer, bit and load intrinsics.
#pragma once

#include <ladder/math.h>

inline int __popc(unsigned x) {
  return std::popcount(x);
}
inline int __popcll(unsigned long long x) {
  return std::popcount(x);
}
inline int __clz(int x) {
  return std::countl_zero(unsigned(x));
}
inline int __clzll(long long x) {
  return std::countl_zero(uint64_t(x));
}
inline int __ffs(int x) {
  return __builtin_ffs(x);
}
inline int __ffsll(long long x) {
  return __builtin_ffsll(x);
}
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) {
  return __brevll(x) >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << shift % 32 >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) >> shift % 32;
}
inline int __mul24(int a, int b) {
  return int64_t(a << 8 >> 8) * (b << 8 >> 8);
}
inline unsigned __umul24(unsigned a, unsigned b) {
  return (a & 0xffffff) * (b & 0xffffff);
}
inline int __mulhi(int a, int b) {
  return int64_t(a) * b >> 32;
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return uint64_t(a) * b >> 32;
}
inline long long __mul64hi(long long a, long long b) {
  return __int128_t(a) * b >> 64;
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t(a) * b >> 64;
}
inline unsigned __sad(int a, int b, unsigned sum) {
  return sum + std::abs(int64_t(a) - b);
}
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + max(a, b) - min(a, b);
}
template <std::integral T>
T __dp4a(T a, T b, std::type_identity_t<T> sum) {
  using Byte = std::conditional_t<std::is_signed_v<T>, int8_t, uint8_t>;
  for (int shift = 0; shift < 32; shift += 8) sum += Byte(a >> shift) * Byte(b >> shift);
  return sum;
}

// There is no cache to give hints to.
template <typename T>
__attribute__((always_inline)) inline T __ldg(const T* address) {
  return *address;
}
template <typename T>
__attribute__((always_inline)) inline void __stwb(T* address, std::type_identity_t<T> value) {
  *address = value;
}
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldlu __ldg
#define __ldcv __ldg
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb
#ifndef __clang__
#define __builtin_assume(condition) void()
#endif
#define __trap() ladder_assert_fail("__trap()", __FILE__, __LINE__, __func__)
