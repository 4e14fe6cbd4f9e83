// Matrix products on a tile's rows, from inside a parallel loop.
#pragma once

#include <ATen/ATen.h>
#include <ATen/ops/addmm_cpu_dispatch.h>

#include <algorithm>

#include "../common/vector.h"

template <typename T>
struct Strided {
  const T* data;
  int64_t rows, cols, row_step, col_step;
};

// out = a @ b, or out += a @ b. Both `b` and `out` are dense, and `width` columns wide.
template <typename T>
void multiply(T* out, Strided<T> a, const T* b, int64_t width, bool add) {
  constexpr int64_t kRows = 6, kCols = 2 * kLanes<T>;
  // torch's product first copies both sides into a better order, which only wide ones repay.
  if (width > 128 || width % kCols != 0) {
    const auto matrix = [](const T* data, at::IntArrayRef shape, at::IntArrayRef steps) {
      return at::from_blob(const_cast<T*>(data), shape, steps, c10::CppTypeToScalarType<T>::value);
    };
    at::Tensor result = matrix(out, {a.rows, width}, {width, 1});
    at::cpu::addmm_(result, matrix(a.data, {a.rows, a.cols}, {a.row_step, a.col_step}),
                    matrix(b, {a.cols, width}, {width, 1}), int{add});
    return;
  }
  // Twelve sums stay in registers. Past the last row, the spare ones repeat it.
  for (int64_t top = 0; top < a.rows; top += kRows) {
    for (int64_t col = 0; col < width; col += kCols) {
      const T* from[kRows];
      T* to[kRows];
      Vector<T> left[kRows], right[kRows];
      for (int r = 0; r < kRows; ++r) {
        const int64_t row = std::min(top + r, a.rows - 1);
        from[r] = a.data + row * a.row_step, to[r] = out + row * width + col;
        left[r] = add ? load(to[r]) : Vector<T>{};
        right[r] = add ? load(to[r] + kLanes<T>) : Vector<T>{};
      }
      for (int64_t k = 0; k < a.cols; ++k) {
        const Vector<T> b_left = load(b + k * width + col),
                        b_right = load(b + k * width + col + kLanes<T>);
        for (int r = 0; r < kRows; ++r) {
          left[r] += from[r][k * a.col_step] * b_left;
          right[r] += from[r][k * a.col_step] * b_right;
        }
      }
      for (int r = 0; r < kRows; ++r) store(to[r], left[r]), store(to[r] + kLanes<T>, right[r]);
    }
  }
}
