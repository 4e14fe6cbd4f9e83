// CUDA's vector types, with CUDA's alignments.
#pragma once

#include <algorithm>

// clang-format off
#define LADDER_VECTORS(name, T)                                                     \
  struct name##1 { T x; };                                                          \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                \
  struct name##3 { T x, y, z; };                                                    \
  struct alignas(std::min<size_t>(4 * sizeof(T), 16)) name##4 { T x, y, z, w; };    \
  inline name##1 make_##name##1(T x) { return {x}; }                                \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                        \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format on

LADDER_VECTORS(char, signed char)
LADDER_VECTORS(uchar, unsigned char)
LADDER_VECTORS(short, short)
LADDER_VECTORS(ushort, unsigned short)
LADDER_VECTORS(int, int)
LADDER_VECTORS(uint, unsigned)
LADDER_VECTORS(long, long)
LADDER_VECTORS(ulong, unsigned long)
LADDER_VECTORS(longlong, long long)
LADDER_VECTORS(ulonglong, unsigned long long)
LADDER_VECTORS(float, float)
LADDER_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
