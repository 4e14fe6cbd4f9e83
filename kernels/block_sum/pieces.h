// How the tuned stage cuts x into pieces, and the SIMD loops that sum one piece.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "../common/vector.h"

// Some rows of x, the first of them at `data`.
template <typename T>
struct Piece {
  const T* data;
  int64_t rows, row_stride, col_stride;

  Piece slice(int64_t first, int64_t most) const {
    return {data + first * row_stride, std::min(most, rows - first), row_stride, col_stride};
  }
  Piece every(int64_t step, int64_t first) const {
    return {data + first * row_stride, at::divup(rows - first, step), step * row_stride,
            col_stride};
  }
};

// A piece is a block, or part of a long one. Summing the parts and then their sums gives every
// thread some work, and keeps rounding error from growing with the length of the block.
template <typename T>
struct Pieces : Piece<T> {
  int64_t cols, block, height, per_block, count;

  Pieces(const at::Tensor& x, int64_t block_rows)
      : Piece<T>{x.const_data_ptr<T>(), x.size(0), x.stride(0), x.stride(1)},
        cols(x.size(1)),
        block(std::min(block_rows, x.size(0))),
        height(std::min<int64_t>(block, 512)),
        per_block(at::divup(block, height)),
        count(x.size(0) / block * per_block + at::divup(x.size(0) % block, height)) {}

  // The piece numbered `index`, from column `col` on.
  Piece<T> at(int64_t index, int64_t col = 0) const {
    const bool whole = per_block == 1;  // Spares the usual case a division.
    const int64_t skipped = whole ? 0 : index % per_block * height;
    const int64_t first = (whole ? index : index / per_block) * block + skipped;
    Piece<T> piece = this->slice(first, std::min(height, block - skipped));
    piece.data += col * this->col_stride;
    return piece;
  }
};

// `Dense` promises that the stride along a vector is 1, which makes the load one instruction.
template <bool Dense, typename T, int Lanes = kLanes<T>>
inline Vector<T, Lanes> load_every(const T* from, int64_t stride) {
  if constexpr (Dense) return load<T, Lanes>(from);
  return gather<T, Lanes>([=](int lane) { return from[lane * stride]; });
}

// Vectors across the rows: `Width` columns at a time, then those left over at half that width.
// `Rows`, unless it is 0, promises that x has that many.
template <bool Dense, int Rows = 0, typename T, int Width = (Dense ? 4 : 1) * kLanes<T>>
inline void sum_across(Piece<T> x, int64_t cols, T* sums, bool accumulate) {
  constexpr int Lanes = std::min<int>(Width, kLanes<T>), Count = Width / Lanes;
  const int64_t rows = Rows > 0 ? Rows : x.rows, col_stride = Dense ? 1 : x.col_stride;
  auto read = [=](const T* row, int i) {
    return load_every<Dense, T, Lanes>(row + i * Lanes * col_stride, col_stride);
  };
  for (; cols >= Width; cols -= Width, x.data += Width * col_stride, sums += Width) {
    Vector<T, Lanes> total[Count] = {};
    const T* row = x.data;
    int64_t left = rows;
    // In pairs, so that fewer adds wait for one another.
    for (; left >= 2; left -= 2, row += 2 * x.row_stride) {
      for (int i = 0; i < Count; ++i) total[i] += read(row, i) + read(row + x.row_stride, i);
    }
    for (int i = 0; i < Count; ++i) {
      if (left == 1) total[i] += read(row, i);
      if (accumulate) total[i] += load<T, Lanes>(sums + i * Lanes);
      store<T, Lanes>(sums + i * Lanes, total[i]);
    }
  }
  if constexpr (Width > 1) {
    if (cols > 0) sum_across<Dense, Rows, T, Width / 2>(x, cols, sums, accumulate);
  }
}

// Vectors down the columns, whose lanes are added up at the end.
template <bool Dense, typename T>
inline void sum_down(Piece<T> x, int64_t cols, T* sums) {
  const int64_t row_stride = Dense ? 1 : x.row_stride;
  auto read = [&](int64_t row) {
    return load_every<Dense, T>(x.data + row * row_stride, row_stride);
  };
  for (int64_t col = 0; col < cols; ++col, x.data += x.col_stride) {
    int64_t row = 0;
    Vector<T> lanes{};
    for (; row + 2 * kLanes<T> <= x.rows; row += 2 * kLanes<T>) {
      lanes += read(row) + read(row + kLanes<T>);
    }
    T total = row > 0 ? sum_lanes<T>(lanes) : 0;
    for (; row < x.rows; ++row) total += x.data[row * row_stride];
    sums[col] = total;
  }
}
