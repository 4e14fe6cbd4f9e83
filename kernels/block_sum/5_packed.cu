// Stage 5, CUDA: a thread for each sum, and packed accessors to carry the strides to the GPU.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "checks.h"

constexpr int kThreadsPerBlock = 64;

// The loops over the output have become the grid. No two threads write the same sum.
template <typename T>
__global__ void add_rows(at::PackedTensorAccessor32<const T, 2> x,
                         at::PackedTensorAccessor32<T, 2> sums, int block) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread >= sums.size(0) * sums.size(1)) return;
  const int sum = thread / sums.size(1), col = thread % sums.size(1);
  const int first = sum * block, count = min(block, x.size(0) - first);
  T total = 0;
  for (int row = first; row < first + count; ++row) {
    total += x[row][col];
  }
  sums[sum][col] = total;
}

// packed_accessor32 checks the number of elements, but a strided view reaches further than that.
void check_32_bits(const at::Tensor& x) {
  const int64_t last = (x.size(0) - 1) * x.stride(0) + (x.size(1) - 1) * x.stride(1);
  TORCH_CHECK_VALUE(last <= INT32_MAX, "x reaches too far for this stage's 32-bit indices");
}

at::Tensor block_sum(const at::Tensor& x, int64_t block) {
  check_block_sum(x, block);
  check_32_bits(x);
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor sums = at::empty({count_blocks(x.size(0), block), x.size(1)}, x.options());
  if (sums.numel() == 0) return sums;

  const int blocks = (sums.numel() + kThreadsPerBlock - 1) / kThreadsPerBlock;
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "block_sum", [&] {
    add_rows<scalar_t><<<blocks, kThreadsPerBlock, 0, stream>>>(
        x.packed_accessor32<const scalar_t, 2>(), sums.packed_accessor32<scalar_t, 2>(),
        std::min(block, x.size(0)));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return sums;
}

TORCH_LIBRARY(kernels, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("block_sum", block_sum);
}
