// Like at::parallel_for, for items of uneven cost. Each thread works through a share of its own,
// which keeps threads out of each other's cache lines, and then helps with the other shares.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

template <typename Body>
void share_out(int64_t count, int64_t grain, Body body) {
  struct alignas(64) Share {
    std::atomic<int64_t> taken;
  };
  const int64_t threads = std::clamp<int64_t>(count / grain, 1, at::get_num_threads());
  std::vector<Share> shares(threads);
  at::parallel_for(0, threads, 1, [&](int64_t own, int64_t) {
    for (int64_t turn = 0; turn < threads; ++turn) {
      const int64_t share = (own + turn) % threads;
      const int64_t begin = count * share / threads, end = count * (share + 1) / threads;
      for (int64_t first; (first = begin + shares[share].taken.fetch_add(grain)) < end;) {
        for (int64_t item = first; item < std::min(first + grain, end); ++item) body(item);
      }
    }
  });
}
