// Like at::parallel_for, for items of uneven cost: a thread takes `grain` more when it is free.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

template <typename Body>
void share_out(int64_t count, int64_t grain, Body body) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, count, grain, [&](int64_t, int64_t) {
    for (int64_t first; (first = next.fetch_add(grain)) < count;) {
      for (int64_t item = first; item < std::min(first + grain, count); ++item) body(item);
    }
  });
}
