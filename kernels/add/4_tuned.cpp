// Stage 4, tuned: stream only where that pays, and take any layout and any overlap.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include "../common/huge_pages.h"
#include "../common/runs.h"
#include "../common/streaming.h"
#include "checks.h"

template <typename T>
void add_run(const T* a, const T* b, T* out, int64_t count, bool streaming) {
  int64_t i = 0;
  for (const int64_t head = count_before_line(out, count); i < head; ++i) out[i] = a[i] + b[i];
  // Several loads before any store keep more of them in flight.
  for (; i + 4 * kLanes<T> <= count; i += 4 * kLanes<T>) {
    Vector<T> sums[4];
    for (int k = 0; k < 4; ++k) sums[k] = load(a + i + k * kLanes<T>);
    for (int k = 0; k < 4; ++k) sums[k] += load(b + i + k * kLanes<T>);
    for (int k = 0; k < 4; ++k) {
      streaming ? stream(out + i + k * kLanes<T>, sums[k])
                : store(out + i + k * kLanes<T>, sums[k]);
    }
  }
  if (streaming) finish_streaming();
  for (; i < count; ++i) out[i] = a[i] + b[i];
}

void write_sum(const at::Tensor& a, const at::Tensor& b, at::Tensor out, bool streaming) {
  // Three gapless tensors with the same strides are three flat arrays, transposed or not. On any
  // other layout the strides set the pace, and torch's own loop is as good as ours would be.
  if (!out.is_non_overlapping_and_dense() || a.strides() != out.strides() ||
      b.strides() != out.strides()) {
    at::add_out(out, a, b);
    return;
  }
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "add", [&] {
    at::parallel_for(0, a.numel(), kElementsPerThread, [&](int64_t begin, int64_t end) {
      add_run(a.const_data_ptr<scalar_t>() + begin, b.const_data_ptr<scalar_t>() + begin,
              out.data_ptr<scalar_t>() + begin, end - begin, streaming);
    });
  });
}

at::Tensor add_new(const at::Tensor& a, const at::Tensor& b) {
  check_add(a, b);
  const at::Tensor out = on_huge_pages(empty_sum(a, b));
  // The system has just zeroed each new page, which leaves it in the cache: no need to stream.
  write_sum(a, b, out, /*streaming=*/false);
  return out;
}

void add_into(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out) {
  check_add_out(a, b, out);
  if (may_clobber(out, a) || may_clobber(out, b)) {
    out.copy_(add_new(a, b));
    return;
  }
  // In place, each line is read anyway, so streaming saves nothing.
  const bool in_place = may_overlap(out, a) || may_overlap(out, b);
  write_sum(a, b, out, /*streaming=*/!in_place && out.nbytes() >= kStreamingBytes);
}

TORCH_LIBRARY(kernels, m) {
  m.def("add(Tensor a, Tensor b) -> Tensor");
  m.def("add_out(Tensor a, Tensor b, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("add", add_new);
  m.impl("add_out", add_into);
}
