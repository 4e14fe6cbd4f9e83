// Stands in front of torch's header in traced builds, so that a range too small to be worth
// threads is split all the same, and a race shows on a small input.
#pragma once

#define parallel_for parallel_for_with_grain
#define parallel_reduce parallel_reduce_with_grain
#include_next <ATen/Parallel-inl.h>
#undef parallel_for
#undef parallel_reduce

extern "C" __attribute__((visibility("default"))) int64_t ladder_trace_grain(int64_t length,
                                                                             int64_t grain);

namespace at {

template <class F>
inline void parallel_for(int64_t begin, int64_t end, int64_t grain, const F& f) {
  parallel_for_with_grain(begin, end, ladder_trace_grain(end - begin, grain), f);
}

template <class T, class F, class Combine>
inline T parallel_reduce(int64_t begin, int64_t end, int64_t grain, const T identity, const F& f,
                         const Combine& combine) {
  grain = ladder_trace_grain(end - begin, grain);
  return parallel_reduce_with_grain(begin, end, grain, identity, f, combine);
}

}  // namespace at
