// Matrix products on a tile's rows. Unlike torch's, these read rows from wherever they lie, and
// the weights are put in order once for all tiles.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cstring>

#include "../common/runs.h"
#include "../common/vector.h"
#include "rows.h"

template <typename T>
constexpr int64_t kPanel = 2 * kLanes<T>;

// A matrix cut into panels of kPanel columns. Each panel is dense, so it stays in the first cache.
template <typename T>
struct Panels {
  T* data;
  int64_t rows, cols;

  static int64_t padded(int64_t cols) { return at::divup(cols, kPanel<T>) * kPanel<T>; }

  // `data` has room for rows * padded(cols). Element (k, c) is copied from row(k)[c * step].
  template <typename Row>
  Panels(T* data, int64_t rows, int64_t cols, Row row, int64_t step)
      : data(data), rows(rows), cols(cols) {
    const int64_t grain = at::divup(kElementsPerThread, 1 + rows * kPanel<T>);
    at::parallel_for(0, padded(cols) / kPanel<T>, grain, [=](int64_t begin, int64_t end) {
      for (int64_t col = begin * kPanel<T>; col < end * kPanel<T>; col += kPanel<T>) {
        for (int64_t k = 0; k < rows; ++k) {
          const T* from = row(k) + col * step;
          T* to = data + col * rows + k * kPanel<T>;
          if (step == 1 && col + kPanel<T> <= cols) {
            std::memcpy(to, from, kPanel<T> * sizeof(T));
          } else {
            for (int64_t c = 0; c < kPanel<T>; ++c) to[c] = col + c < cols ? from[c * step] : 0;
          }
        }
      }
    });
  }

  // The top of a column, whose elements lie kPanel apart.
  const T* column(int64_t col) const {
    return data + col / kPanel<T> * kPanel<T> * rows + col % kPanel<T>;
  }
};

// Stores or adds the first `count` lanes, or all of them if there are no more.
template <bool kAdd, typename T, int Lanes = kLanes<T>>
inline void put(T* to, Vector<T, Lanes> values, int64_t count) {
  if (count >= Lanes) [[likely]] {
    store<T, Lanes>(to, kAdd ? load<T, Lanes>(to) + values : values);
  } else if constexpr (constexpr int kHalf = Lanes / 2; kHalf > 0) {
    put<kAdd, T, kHalf>(to, gather<T, kHalf>([&](int i) { return values[i]; }), count);
    if (count <= kHalf) return;
    put<kAdd, T, kHalf>(to + kHalf, gather<T, kHalf>([&](int i) { return values[kHalf + i]; }),
                        count - kHalf);
  }
}

// The columns of a @ b that come from the panel at `col`.
template <bool kAdd, int64_t kStep, typename T, typename Row>
void multiply_panel(T* out, int64_t rows, Row row, const Panels<T> b, int64_t col) {
  constexpr int kRows = 6;
  const T* panel = b.column(col);
  for (int64_t top = 0; top < rows; top += kRows) {
    // Twelve sums stay in registers. Past the last row, the spare ones repeat it.
    const T* from[kRows];
    Vector<T> left[kRows] = {}, right[kRows] = {};
    for (int r = 0; r < kRows; ++r) from[r] = row(std::min(top + r, rows - 1));
#pragma GCC unroll 4
    for (int64_t k = 0; k < b.rows; ++k) {
      const Vector<T> b_left = load(panel + k * kPanel<T>),
                      b_right = load(panel + k * kPanel<T> + kLanes<T>);
      for (int r = 0; r < kRows; ++r) {
        left[r] += from[r][k * kStep] * b_left;
        right[r] += from[r][k * kStep] * b_right;
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      if (top + r == rows) break;
      T* to = out + (top + r) * b.cols + col;
      put<kAdd>(to, left[r], b.cols - col);
      put<kAdd>(to + kLanes<T>, right[r], b.cols - col - kLanes<T>);
    }
  }
}

// out = a @ b, or out += a @ b, for a dense `out`. Element (r, k) of `a` is row(r)[k * kStep].
// Threads share the panels, unless they are sharing tiles already.
template <bool kAdd, int64_t kStep, typename T, typename Row>
void multiply(T* out, int64_t rows, Row row, const Panels<T> b) {
  const int64_t grain = at::divup(kElementsPerThread, 1 + rows * b.rows);
  at::parallel_for(0, at::divup(b.cols, kPanel<T>), grain, [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      multiply_panel<kAdd, kStep>(out, rows, row, b, panel * kPanel<T>);
    }
  });
}

// A square matrix, ready to multiply rows by.
template <typename T>
struct Weights {
  const at::Tensor memory;
  const Panels<T> panels;

  explicit Weights(const at::Tensor& w)
      : memory(at::empty({w.size(0), Panels<T>::padded(w.size(1))}, w.options())),
        panels(memory.mutable_data_ptr<T>(), w.size(0), w.size(1),
               Rows<const T>{w.const_data_ptr<T>(), w.stride(0)}, w.stride(1)) {}

  // Multiplies the rows from `first` to `end`, and lays the results one after another in `out`.
  void apply(Rows<T> rows, int64_t first, int64_t end, T* out) const {
    multiply</*kAdd=*/false, 1>(
        out, end - first, [=](int64_t r) { return rows.fetch(first + r); }, panels);
  }
};
