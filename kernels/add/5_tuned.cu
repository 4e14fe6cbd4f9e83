// Stage 5, CUDA: each thread moves 16 bytes at a time, which keeps enough loads in flight to
// fill the memory bus.
#include <torch/library.h>

#include "../common/launch.cuh"
#include "checks.h"

template <typename T>
__global__ void add_packs(const T* a, const T* b, T* out, int64_t count) {
  constexpr int kWidth = kWidest<T>;
  const int64_t first = thread_in_grid() * kWidth;
  if (first + kWidth <= count) {
    Pack<T, kWidth> sum = load_pack<kWidth>(a + first);
    sum += load_pack<kWidth>(b + first);
    store_pack(out + first, sum);
  } else {
    for (int64_t i = first; i < count; ++i) out[i] = a[i] + b[i];
  }
}

void write_sum(const at::Tensor& a, const at::Tensor& b, at::Tensor out) {
  const c10::cuda::CUDAGuard on_device(a.device());
  if (out.numel() == 0) return;
  // Three gapless tensors with the same strides are three flat arrays, transposed or not. On any
  // other layout, packs cannot be used, and torch's own kernel is as good as ours would be.
  const auto is_flat = [&](const at::Tensor& x) {
    return x.is_non_overlapping_and_dense() && x.strides() == out.strides() && starts_on_pack(x);
  };
  if (!is_flat(a) || !is_flat(b) || !is_flat(out)) {
    at::add_out(out, a, b);
    return;
  }
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "add", [&] {
    const unsigned blocks = blocks_for(out.numel(), kThreads * kWidest<scalar_t>);
    add_packs<<<blocks, kThreads, 0, current_stream()>>>(a.const_data_ptr<scalar_t>(),
                                                         b.const_data_ptr<scalar_t>(),
                                                         out.data_ptr<scalar_t>(), out.numel());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
}

at::Tensor add_new(const at::Tensor& a, const at::Tensor& b) {
  check_add(a, b);
  const at::Tensor out = empty_sum(a, b);
  write_sum(a, b, out);
  return out;
}

void add_into(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out) {
  check_add_out(a, b, out);
  if (may_clobber(out, a) || may_clobber(out, b)) {
    out.copy_(add_new(a, b));
  } else {
    write_sum(a, b, out);
  }
}

TORCH_LIBRARY(kernels, m) {
  m.def("add(Tensor a, Tensor b) -> Tensor");
  m.def("add_out(Tensor a, Tensor b, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("add", add_new);
  m.impl("add_out", add_into);
}
