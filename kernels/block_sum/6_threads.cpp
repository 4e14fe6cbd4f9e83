// Stage 6, threads: each takes whole blocks, so no two of them ever write the same sum.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <algorithm>

#include "checks.h"

// Waking a thread costs about as much as adding this many elements.
constexpr int64_t kElementsPerThread = 32768;

template <typename T>
void add_rows(at::TensorAccessor<const T, 2> x, at::TensorAccessor<T, 2> sums, int64_t block) {
  const int64_t grain = kElementsPerThread / block / std::max<int64_t>(x.size(1), 1);
  at::parallel_for(0, sums.size(0), grain, [&](int64_t first_block, int64_t end_block) {
    const int64_t end_row = std::min(end_block * block, x.size(0));
    for (int64_t row = first_block * block; row < end_row; ++row) {
      for (int64_t col = 0; col < x.size(1); ++col) {
        sums[row / block][col] += x[row][col];
      }
    }
  });
}

at::Tensor block_sum(const at::Tensor& x, int64_t block) {
  check_block_sum(x, block);
  at::Tensor sums = at::zeros({count_blocks(x.size(0), block), x.size(1)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "block_sum", [&] {
    add_rows<scalar_t>(x.accessor<const scalar_t, 2>(), sums.accessor<scalar_t, 2>(), block);
  });
  return sums;
}

TORCH_LIBRARY(kernels, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("block_sum", block_sum);
}
