// Stage 7, tuned: sums stay in SIMD registers, and memory is read the way it likes best: front to
// back, in four places at once.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <algorithm>

#include "../common/huge_pages.h"
#include "../common/runs.h"
#include "../common/streaming.h"
#include "backward.h"
#include "checks.h"
#include "pieces.h"

constexpr int64_t kStreams = 4;

// The hardware fetches ahead only once it has seen a stream begin, so ask for the first few lines.
// Forced inline, because g++ deletes calls to a function that does nothing but prefetch.
template <typename T>
[[gnu::always_inline]] inline void prefetch_start(const T* stream) {
  for (int i = 0; i < 4; ++i) __builtin_prefetch(stream + i * kCacheLineBytes / sizeof(T));
}

// Each pass reads one row from each quarter of the piece, and adds those four to the sums.
template <bool Dense, typename T>
void sum_in_passes(Piece<T> piece, Piece<T> next, int64_t cols, T* sums) {
  const int64_t passes = at::divup(piece.rows, kStreams);
  for (int64_t pass = 0; pass < passes; ++pass) {
    if (pass + 1 == passes) {
      for (int64_t row = 0; row < next.rows; row += passes) prefetch_start(next.slice(row, 1).data);
      prefetch_start(sums + cols);
    }
    // A row count that the compiler knows lets it unroll the loop over the rows.
    const Piece<T> rows = piece.every(passes, pass);
    rows.rows == kStreams ? sum_across<Dense, kStreams>(rows, cols, sums, pass > 0)
                          : sum_across<Dense>(rows, cols, sums, pass > 0);
  }
}

// Long rows: one piece after another, in strips whose sums stay in the cache from pass to pass.
template <bool Dense, typename T>
void sum_long_rows(Pieces<T> x, T* sums) {
  parallel_strips(x.count, x.cols, 16384, x.height, [=](int64_t index, int64_t col, int64_t cols) {
    const int64_t next = std::min(index + 1, x.count - 1);
    sum_in_passes<Dense>(x.at(index, col), x.at(next, col), cols, sums + index * x.cols + col);
  });
}

// Short rows: a piece is too small to hold four streams, so four distant pieces take turns.
template <bool Dense, typename T>
void sum_short_rows(Pieces<T> x, T* sums) {
  const bool cached = x.rows * x.row_stride * sizeof(T) < (8 << 20);  // Then long turns cost less.
  const int64_t turn =
      cached ? at::divup(16384 / sizeof(T), x.cols) : at::divup(512 / sizeof(T), x.cols);
  const int64_t grain = at::divup(kElementsPerThread, x.height * x.cols);
  at::parallel_for(0, x.count, grain, [=](int64_t begin, int64_t end) {
    const int64_t apart = at::divup(end - begin, kStreams);
    for (int64_t first = begin; first < begin + apart; ++first) {
      Piece<T> pieces[kStreams];
      int64_t count = 0;
      for (int64_t index = first; index < end; index += apart) pieces[count++] = x.at(index);
      for (int64_t row = 0; row < x.height; row += turn) {
        for (int64_t k = 0; k < count; ++k) {
          T* to = sums + (first + k * apart) * x.cols;
          sum_across<Dense>(pieces[k].slice(row, turn), x.cols, to, row > 0);
        }
      }
    }
  });
}

// Transposed: a column is what lies together in memory, so each column is a stream.
template <bool Dense, typename T>
void sum_columns(Pieces<T> x, T* sums) {
  const int64_t widest = x.height < 64 ? kCacheLineBytes / sizeof(T) : kStreams;
  parallel_strips(x.count, x.cols, widest, x.height, [=](int64_t index, int64_t col, int64_t cols) {
    sum_down<Dense>(x.at(index, col), cols, sums + index * x.cols + col);
  });
}

// Transposed, in blocks of one row: there is nothing to add, and a plain loop starts sooner.
template <typename T>
void copy_columns(Pieces<T> x, T* sums) {
  const int64_t widest = std::max<int64_t>(16, 4096 / x.col_stride);
  parallel_strips(x.rows, x.cols, widest, 1, [=](int64_t row, int64_t col, int64_t cols) {
    const T* from = x.data + row * x.row_stride;
    for (int64_t c = col; c < col + cols; ++c) sums[row * x.cols + c] = from[c * x.col_stride];
  });
}

template <typename T>
void sum_pieces(Pieces<T> x, T* sums) {
  const bool transposed = 0 < x.row_stride && x.row_stride < x.col_stride;
  if (transposed && x.block == 1) {
    copy_columns(x, sums);
  } else if (x.cols == 1 || transposed) {
    x.row_stride == 1 ? sum_columns<true>(x, sums) : sum_columns<false>(x, sums);
  } else if (x.cols * sizeof(T) < 2048) {
    x.col_stride == 1 ? sum_short_rows<true>(x, sums) : sum_short_rows<false>(x, sums);
  } else {
    x.col_stride == 1 ? sum_long_rows<true>(x, sums) : sum_long_rows<false>(x, sums);
  }
}

at::Tensor block_sum(const at::Tensor& x, int64_t block) {
  check_block_sum(x, block);
  if (x.numel() == 0) return at::empty({count_blocks(x.size(0), block), x.size(1)}, x.options());
  if (block == 1 && x.is_contiguous()) {
    // Flat, or copy_ may take a single row for a transposed column, and go the slow way.
    const at::Tensor copy = on_huge_pages(x.new_empty(x.sizes()));
    copy.view(-1).copy_(x.view(-1));
    return copy;
  }
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "block_sum", [&] {
    const Pieces<scalar_t> pieces(x, block);
    const at::Tensor sums = on_huge_pages(at::empty({pieces.count, pieces.cols}, x.options()));
    sum_pieces(pieces, sums.data_ptr<scalar_t>());
    return pieces.per_block == 1 ? sums : block_sum(sums, pieces.per_block);
  });
}

TORCH_LIBRARY(kernels, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
  m.def("block_sum_backward(Tensor grad, int block, SymInt rows) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("block_sum", block_sum);
  m.impl("block_sum_backward", block_sum_backward);
}
