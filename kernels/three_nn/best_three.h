// The three nearest points that one query has met so far, nearest first.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <limits>

template <typename T>
struct BestThree {
  static constexpr T kFar = std::numeric_limits<T>::infinity();
  T distance[3] = {kFar, kFar, kFar};
  int32_t index[3] = {0, 0, 0};

  // Points come in index order, so a strict < leaves a tie with the lowest. NaN fails the test.
  void offer(T squared, int32_t j) {
    if (!(squared < distance[2])) return;
    int slot = 2;
    for (; slot > 0 && squared < distance[slot - 1]; --slot) {
      distance[slot] = distance[slot - 1];
      index[slot] = index[slot - 1];
    }
    distance[slot] = squared;
    index[slot] = j;
  }

  // The outputs are new, and so contiguous.
  void store(const at::Tensor& distances, const at::Tensor& indices, int64_t row) const {
    std::copy_n(distance, 3, distances.mutable_data_ptr<T>() + 3 * row);
    std::copy_n(index, 3, indices.mutable_data_ptr<int32_t>() + 3 * row);
  }
};
