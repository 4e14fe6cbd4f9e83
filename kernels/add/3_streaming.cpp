// Stage 3, streaming stores: the output is written without being read first.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include "../common/huge_pages.h"
#include "../common/streaming.h"
#include "checks.h"

constexpr int64_t kElementsPerThread = 32768;

// A streaming store needs an aligned address, so the two ends use ordinary stores.
template <typename T>
void add_run(const T* a, const T* b, T* out, int64_t count) {
  int64_t i = 0;
  for (const int64_t head = count_before_line(out, count); i < head; ++i) out[i] = a[i] + b[i];
  for (; i + kLanes<T> <= count; i += kLanes<T>) stream(out + i, load(a + i) + load(b + i));
  for (; i < count; ++i) out[i] = a[i] + b[i];
  finish_streaming();
}

void add_into(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out) {
  check_add_out(a, b, out);
  check_flat(a, b, out);
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "add", [&] {
    at::parallel_for(0, a.numel(), kElementsPerThread, [&](int64_t begin, int64_t end) {
      add_run(a.const_data_ptr<scalar_t>() + begin, b.const_data_ptr<scalar_t>() + begin,
              out.data_ptr<scalar_t>() + begin, end - begin);
    });
  });
}

at::Tensor add_new(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor out = on_huge_pages(at::empty(a.sizes(), a.options()));
  add_into(a, b, out);
  return out;
}

TORCH_LIBRARY(kernels, m) {
  m.def("add(Tensor a, Tensor b) -> Tensor");
  m.def("add_out(Tensor a, Tensor b, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("add", add_new);
  m.impl("add_out", add_into);
}
