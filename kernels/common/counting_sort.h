// Sorting by a small integer key takes linear time: count each key, then deal the items out.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

// Calls place(item, position) for each item, keeping the order of equals, and returns where each
// key's run starts. Every chunk of items has its own counts, so threads share nothing and the
// result does not depend on how many there are.
template <typename KeyOf, typename Place>
std::vector<int64_t> counting_sort(int64_t items, int64_t keys, KeyOf key_of, Place place) {
  const int64_t chunks = std::clamp<int64_t>(items / (keys / 2 + 2048), 1, at::get_num_threads());
  const int64_t stride = keys + 16;  // Keeps each chunk's counts off the next one's cache lines.
  std::vector<int64_t> counts(chunks * stride), start(keys + 1, items);
  const auto for_each_item = [&](auto shared_visit) {
    at::parallel_for(0, chunks, 1, [&](int64_t first, int64_t last) {
      const auto visit = shared_visit;  // A copy stays in registers, whatever is stored.
      for (int64_t chunk = first; chunk < last; ++chunk) {
        int64_t* own = counts.data() + chunk * stride;
        const int64_t end = items * (chunk + 1) / chunks;
        for (int64_t item = items * chunk / chunks; item < end; ++item) visit(item, own);
      }
    });
  };
  for_each_item([=](int64_t item, int64_t* count) { ++count[key_of(item)]; });
  for (int64_t key = 0, position = 0; key < keys; ++key) {
    start[key] = position;
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      position += std::exchange(counts[chunk * stride + key], position);
    }
  }
  for_each_item([=](int64_t item, int64_t* next) { place(item, next[key_of(item)]++); });
  return start;
}
