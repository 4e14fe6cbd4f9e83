// The three nearest points that one CUDA thread has met so far, nearest first.
#pragma once

#include <cstdint>
#include <limits>

template <typename T>
struct NearestThree {
  static constexpr T kFar = std::numeric_limits<T>::infinity();
  T distance[3] = {kFar, kFar, kFar};
  int32_t index[3] = {0, 0, 0};

  // Points come in index order, so a strict < leaves a tie with the lowest. NaN fails the test.
  // Once the loop is unrolled every subscript is a constant, so the arrays can stay in registers.
  __device__ void offer(T squared, int32_t j) {
    if (!(squared < distance[2])) return;
#pragma unroll
    for (int slot = 2; slot >= 0; --slot) {
      const int before = slot > 0 ? slot - 1 : 0;
      const bool moves = slot > 0 && squared < distance[before];
      if (squared < distance[slot]) {
        index[slot] = moves ? index[before] : j;
        distance[slot] = moves ? distance[before] : squared;
      }
    }
  }

  // The outputs are new, and so contiguous.
  __device__ void store(T* distances, int32_t* indices, int64_t row) const {
    for (int slot = 0; slot < 3; ++slot) {
      distances[3 * row + slot] = distance[slot];
      indices[3 * row + slot] = index[slot];
    }
  }
};
