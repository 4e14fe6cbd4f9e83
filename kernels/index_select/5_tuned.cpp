// Stage 5, tuned: any shape, walked in the order its strides ask for, with prefetching, huge
// pages and streaming stores. It costs what a copy costs.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <optional>

#include "../common/huge_pages.h"
#include "../common/runs.h"
#include "../common/streaming.h"
#include "checks.h"

// The hardware cannot foresee where an index leads, so we ask for memory this far ahead.
constexpr int64_t kPrefetchBytes = 2048;

struct Axis {
  int64_t size, stride;
};

// Dimensions `begin` up to `end` of x as one axis, if a single stride steps through them all.
std::optional<Axis> merge_dims(const at::Tensor& x, int64_t begin, int64_t end) {
  Axis axis{1, 0};
  for (int64_t dim = end - 1; dim >= begin; --dim) {
    if (x.size(dim) == 1) continue;
    if (axis.size == 1) axis.stride = x.stride(dim);
    if (x.stride(dim) != axis.size * axis.stride) return std::nullopt;
    axis.size *= x.size(dim);
  }
  return axis;
}

// Fills the matrix `out`: copy_run(row, col, count, to) writes a run of its elements at `to`.
// Unless `strip` is 0, x runs down the columns, and is best read that many columns at a time.
template <typename T, typename CopyRun>
void fill(T* out, int64_t rows, int64_t cols, int64_t strip, int64_t grain, bool streaming,
          CopyRun copy_run) {
  if (cols < 8) {
    // Runs this short cost more to start than to copy, so move single elements, down a few rows.
    at::parallel_for(0, rows, grain / cols, [=](int64_t begin, int64_t end) {
      for (int64_t top = begin; top < end; top += 64) {
        for (int64_t col = 0; col < cols; ++col) {
          for (int64_t row = top; row < std::min(top + 64, end); ++row) {
            copy_run(row, col, 1, out + row * cols + col);
          }
        }
      }
    });
  } else if (strip > 0) {
    parallel_strips(rows, cols, strip, 1, [=](auto row, auto col, auto count) {
      copy_run(row, col, count, out + row * cols + col);
    });
  } else {
    auto copy_range = [=](int64_t begin, int64_t end, T* to) {
      // A private copy of copy_run lives in registers; a shared one is reloaded after every store.
      for_each_run(begin, end, cols, [&to, copy_run](int64_t row, int64_t col, int64_t count) {
        copy_run(row, col, count, to);
        to += count;
      });
    };
    at::parallel_for(0, rows * cols, grain, [&](int64_t begin, int64_t end) {
      streaming ? stream_through_buffer(out, begin, end, copy_range)
                : copy_range(begin, end, out + begin);
    });
  }
}

// Along the last dimension, each index picks one element from every row.
template <typename T>
void pick_elements(const T* x, const int64_t* index, T* out, Axis outer, Axis picked,
                   bool streaming) {
  const int64_t ahead = at::divup(kPrefetchBytes / sizeof(T), picked.size) * outer.stride;
  const bool transposed = outer.stride != 0 && outer.stride < picked.stride;
  // A line of each column must stay cached. Far fewer fit when they lie whole kilobytes apart.
  const int64_t strip = picked.stride * sizeof(T) % 1024 == 0 ? 16 : 512;
  const int64_t grain = kElementsPerThread / 4;  // Each element has an index to follow.
  fill(out, outer.size, picked.size, transposed ? strip : 0, grain, streaming,
       [=](int64_t row, int64_t col, int64_t count, T* to) {
         const T* from = x + row * outer.stride;
         const int64_t* picks = index + col;
         int64_t i = 0;
         for (; i + kLanes<T> <= count && picked.stride == 1; i += kLanes<T>) {
           __builtin_prefetch(from + ahead + col + i);
           store(to + i, gather<T>([&](int lane) { return from[picks[i + lane]]; }));
         }
         for (; i < count; ++i) to[i] = from[picks[i] * picked.stride];
       });
}

// Along any other, each index picks a whole slice.
template <typename T>
void pick_slices(const T* x, const int64_t* index, T* out, Axis outer, Axis picked, Axis inner,
                 bool streaming) {
  auto slice = [=](int64_t row) {
    if (row < picked.size) return x + index[row] * picked.stride;  // Spares a division.
    return x + row / picked.size * outer.stride + index[row % picked.size] * picked.stride;
  };
  const int64_t rows = outer.size * picked.size,
                ahead = at::divup(kPrefetchBytes / sizeof(T), inner.size);
  const bool transposed = picked.stride != 0 && picked.stride < inner.stride;
  fill(out, rows, inner.size, /*strip=*/transposed ? 16 : 0, kElementsPerThread, streaming,
       [=](int64_t row, int64_t col, int64_t count, T* to) {
         const T* from = slice(row) + col * inner.stride;
         if (inner.stride != 1 || count < kLanes<T>) {
           for (int64_t i = 0; i < count; ++i) to[i] = from[i * inner.stride];
           return;
         }
         const T* later = slice(std::min(row + ahead, rows - 1)) + col;
         const int64_t last = count - kLanes<T>;  // It may overlap the vector before it.
         for (int64_t i = 0; i < last; i += kLanes<T>) {
           __builtin_prefetch(later + i);
           store(to + i, load(from + i));
         }
         __builtin_prefetch(later + last);
         store(to + last, load(from + last));
       });
}

// In cache there is nothing to prefetch or stream, and torch starts a short run sooner than we do.
bool torch_is_quicker(const at::Tensor& x, Axis inner, const at::Tensor& out) {
  return x.is_contiguous() && 4 <= inner.size && inner.size < 32 && out.nbytes() < (1 << 20);
}

void write_selected(const at::Tensor& x, int64_t dim, const at::Tensor& index, at::Tensor out,
                    bool streaming) {
  const at::Tensor picks = check_in_range(index, x.size(dim));
  if (out.numel() == 0) return;
  if (x.size(dim) == 1 && picks.numel() == 1 && x.is_contiguous() && out.is_contiguous()) {
    out.view(-1).copy_(x.view(-1));
    return;
  }
  const auto outer = merge_dims(x, 0, dim), inner = merge_dims(x, dim + 1, x.dim());
  if (!outer || !inner || !out.is_contiguous() || torch_is_quicker(x, *inner, out)) {
    at::index_select_out(out, x, dim, picks);  // Torch's own loop takes the rare layouts too.
    return;
  }
  const Axis picked{picks.numel(), x.stride(dim)};
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "index_select", [&] {
    const scalar_t* from = x.const_data_ptr<scalar_t>();
    const int64_t* where = picks.const_data_ptr<int64_t>();
    scalar_t* to = out.data_ptr<scalar_t>();
    inner->size == 1 ? pick_elements(from, where, to, *outer, picked, streaming)
                     : pick_slices(from, where, to, *outer, picked, *inner, streaming);
  });
}

at::Tensor select_new(const at::Tensor& x, int64_t dim, const at::Tensor& index) {
  dim = check_index_select(x, dim, index);
  const at::Tensor out = on_huge_pages(at::empty(selected_shape(x, dim, index), x.options()));
  write_selected(x, dim, index, out, /*streaming=*/false);
  return out;
}

void select_into(const at::Tensor& x, int64_t dim, const at::Tensor& index, const at::Tensor& out) {
  dim = check_index_select(x, dim, index);
  check_selected_out(x, dim, index, out);
  if (may_overlap(out, x)) {
    out.copy_(select_new(x, dim, index));
    return;
  }
  write_selected(x, dim, index, out, /*streaming=*/out.nbytes() >= kStreamingBytes);
}

TORCH_LIBRARY(kernels, m) {
  m.def("index_select(Tensor x, int dim, Tensor index) -> Tensor");
  m.def("index_select_out(Tensor x, int dim, Tensor index, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("index_select", select_new);
  m.impl("index_select_out", select_into);
}
