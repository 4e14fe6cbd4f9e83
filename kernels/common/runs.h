// Two orders in which to visit a matrix. Both hand out runs: visit(row, col, count) covers `count`
// neighbouring elements of one row.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <cstdint>

// Waking a thread costs about as much as this many elements of simple work.
constexpr int64_t kElementsPerThread = 32768;

// Row by row, over the elements numbered `begin` up to `end`.
template <typename Visit>
inline void for_each_run(int64_t begin, int64_t end, int64_t cols, Visit visit) {
  for (int64_t row = begin / cols, col = begin % cols; begin < end; ++row, col = 0) {
    const int64_t count = std::min(cols - col, end - begin);
    visit(row, col, count);
    begin += count;
  }
}

// Down one strip of at most `widest` columns and then the next, on all threads. Each element of
// the matrix stands for `cost` elements of work.
template <typename Visit>
inline void parallel_strips(int64_t rows, int64_t cols, int64_t widest, int64_t cost, Visit visit) {
  // With few rows, narrower strips keep every thread busy.
  const int64_t for_balance = std::min(at::divup(4 * at::get_num_threads(), rows), cols / 64);
  const int64_t width = at::divup(cols, std::max(at::divup(cols, widest), for_balance));
  const int64_t grain = at::divup(kElementsPerThread, width * cost);
  at::parallel_for(0, at::divup(cols, width) * rows, grain, [&](int64_t begin, int64_t end) {
    for_each_run(begin, end, rows, [&](int64_t strip, int64_t first_row, int64_t height) {
      const int64_t col = strip * width, count = std::min(width, cols - col);
      for (int64_t row = first_row; row < first_row + height; ++row) visit(row, col, count);
    });
  });
}
