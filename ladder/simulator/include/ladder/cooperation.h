// How threads work together: barriers, warp-level calls and atomics.
#pragma once

#include <cuda_fp16.h>
#include <ladder/math.h>
#include <ladder/scheduler.h>

#include <cstring>

namespace ladder::sim {

// As a default argument, this is the place of the call.
constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line};
}

template <typename T>
uint64_t to_bits(T value) {
  static_assert(sizeof value <= 8, "shuffles and atomics take at most 64 bits");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <typename T>
T from_bits(uint64_t bits) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

// Lanes form segments of `width`. A source past the end of the caller's segment gives it its own.
template <typename T>
T shuffle(unsigned mask, T value, unsigned source, int width, Site site) {
  if (source > (lane() | (width - 1))) source = lane();
  return from_bits<T>(exchange(Collective::shuffle, mask, to_bits(value), source, site));
}

template <typename T, typename Combine>
T reduce(unsigned mask, T value, Site site, Combine combine) {
  uint32_t lanes = exchange(Collective::ballot, mask, 1, 0, site);
  T total = shuffle(mask, value, std::countr_zero(lanes), kWarpSize, site);
  while (lanes &= lanes - 1) {
    total = combine(total, shuffle(mask, value, std::countr_zero(lanes), kWarpSize, site));
  }
  return total;
}

// No other thread runs in between, so a read and a write are atomic.
template <typename T, typename Update>
__attribute__((always_inline)) inline T atomic(T* address, Update update, bool swap = false) {
  const T old = from_bits<T>(begin_atomic(address, sizeof(T), swap));
  end_atomic(address, sizeof(T), to_bits<T>(update(old)));
  return old;
}

}  // namespace ladder::sim

// The address of its site tells one barrier from another, even on the same line.
#define LADDER_BARRIER_SITE                                        \
  [] {                                                             \
    static constexpr ::ladder::sim::Site site{__FILE__, __LINE__}; \
    return &site;                                                  \
  }()
#define __syncthreads() ladder_sync(LADDER_BARRIER_SITE)
#define __syncthreads_count(...) ladder_sync_count(LADDER_BARRIER_SITE, __VA_ARGS__)
#define __syncthreads_or(...) ladder_sync_or(LADDER_BARRIER_SITE, __VA_ARGS__)
#define __syncthreads_and(...) ladder_sync_and(LADDER_BARRIER_SITE, __VA_ARGS__)

inline void ladder_sync(const ladder::sim::Site* site) {
  barrier(site, false);
}
inline int ladder_sync_count(const ladder::sim::Site* site, int vote) {
  return barrier(site, vote);
}
inline int ladder_sync_or(const ladder::sim::Site* site, int vote) {
  return barrier(site, vote) > 0;
}
inline int ladder_sync_and(const ladder::sim::Site* site, int vote) {
  return barrier(site, !vote) == 0;
}

inline void __threadfence() {
  ladder::sim::fence();
}
inline void __threadfence_block() {
  ladder::sim::fence();
}
inline void __threadfence_system() {
  ladder::sim::fence();
}
inline void __nanosleep(unsigned) {
  ladder::sim::spin();
}

#define LADDER_SITE ladder::sim::Site site = ladder::sim::here()

inline unsigned __activemask(LADDER_SITE) {
  return ladder::sim::converge(2 * site.line);
}
inline void __syncwarp(unsigned mask = ~0u, LADDER_SITE) {
  exchange(ladder::sim::Collective::sync, mask, 0, 0, site);
}
inline unsigned __ballot_sync(unsigned mask, int vote, LADDER_SITE) {
  return exchange(ladder::sim::Collective::ballot, mask, vote != 0, 0, site);
}
inline int __any_sync(unsigned mask, int vote, LADDER_SITE) {
  return __ballot_sync(mask, vote, site) != 0;
}
inline int __all_sync(unsigned mask, int vote, LADDER_SITE) {
  return __ballot_sync(mask, !vote, site) == 0;
}
inline int __uni_sync(unsigned mask, int vote, LADDER_SITE) {
  return __all_sync(mask, vote, site) || !__any_sync(mask, vote, site);
}
template <typename T>
unsigned __match_any_sync(unsigned mask, T value, LADDER_SITE) {
  return exchange(ladder::sim::Collective::match, mask, ladder::sim::to_bits(value), 0, site);
}
template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int* same, LADDER_SITE) {
  *same = __match_any_sync(mask, value, site) == __ballot_sync(mask, 1, site);
  return *same ? mask : 0;
}

// Templates on T, but chosen after any overload that an extension adds for its own types.
#define LADDER_SHUFFLE(name, source)                                        \
  template <typename T>                                                     \
  T name(unsigned mask, T value, unsigned n, int width = 32, LADDER_SITE) { \
    const unsigned lane = ladder::sim::lane();                              \
    [[maybe_unused]] const unsigned first = lane & -width;                  \
    n %= ladder::sim::kWarpSize;                                            \
    return shuffle(mask, value, source, width, site);                       \
  }
LADDER_SHUFFLE(__shfl_sync, first + n % width)
LADDER_SHUFFLE(__shfl_up_sync, lane >= first + n ? lane - n : lane)
LADDER_SHUFFLE(__shfl_down_sync, lane + n)
LADDER_SHUFFLE(__shfl_xor_sync, lane ^ n)

#define LADDER_REDUCE(name, combined)                                                 \
  template <std::integral T>                                                          \
  T __reduce_##name##_sync(unsigned mask, T value, LADDER_SITE) {                     \
    return ladder::sim::reduce(mask, value, site, [](T a, T b) { return combined; }); \
  }
LADDER_REDUCE(add, unsigned(a) + b)
LADDER_REDUCE(min, std::min(a, b))
LADDER_REDUCE(max, std::max(a, b))
LADDER_REDUCE(and, a& b)
LADDER_REDUCE(or, a | b)
LADDER_REDUCE(xor, a ^ b)

// Exactly CUDA's overloads, since extensions define the missing ones themselves.
#define LADDER_ATOMIC(name, T, updated)                                                   \
  __attribute__((always_inline)) inline T name(T* address, T value) {                     \
    return ladder::sim::atomic(address, [=]([[maybe_unused]] T old) { return updated; }); \
  }                                                                                       \
  inline T name##_block(T* address, T value) {                                            \
    return name(address, value);                                                          \
  }                                                                                       \
  inline T name##_system(T* address, T value) {                                           \
    return name(address, value);                                                          \
  }
#define LADDER_INTEGER_ATOMICS(name, updated) \
  LADDER_ATOMIC(name, int, updated)           \
  LADDER_ATOMIC(name, unsigned, updated)      \
  LADDER_ATOMIC(name, unsigned long long, updated)
#define LADDER_SIGNED_ATOMICS(name, updated) \
  LADDER_INTEGER_ATOMICS(name, updated)      \
  LADDER_ATOMIC(name, long long, updated)

LADDER_INTEGER_ATOMICS(atomicAdd, 0u + old + value)
LADDER_ATOMIC(atomicAdd, float, old + value)
LADDER_ATOMIC(atomicAdd, double, old + value)
LADDER_ATOMIC(atomicAdd, __half, old + value)
LADDER_ATOMIC(atomicAdd, __half2, old + value)
LADDER_ATOMIC(atomicAdd, __nv_bfloat16, old + value)
LADDER_ATOMIC(atomicAdd, __nv_bfloat162, old + value)
LADDER_ATOMIC(atomicSub, int, 0u + old - value)
LADDER_ATOMIC(atomicSub, unsigned, old - value)
LADDER_INTEGER_ATOMICS(atomicExch, value)
LADDER_ATOMIC(atomicExch, float, value)
LADDER_SIGNED_ATOMICS(atomicMin, min(old, value))
LADDER_SIGNED_ATOMICS(atomicMax, max(old, value))
LADDER_SIGNED_ATOMICS(atomicAnd, old& value)
LADDER_SIGNED_ATOMICS(atomicOr, old | value)
LADDER_SIGNED_ATOMICS(atomicXor, old ^ value)
LADDER_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
LADDER_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)

#define LADDER_COMPARE_AND_SWAP(T)                                                     \
  __attribute__((always_inline)) inline T atomicCAS(T* address, T expected, T value) { \
    return ladder::sim::atomic(                                                        \
        address, [=](T old) { return old == expected ? value : old; }, true);          \
  }
LADDER_COMPARE_AND_SWAP(int)
LADDER_COMPARE_AND_SWAP(unsigned)
LADDER_COMPARE_AND_SWAP(unsigned short)
LADDER_COMPARE_AND_SWAP(unsigned long long)
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS
