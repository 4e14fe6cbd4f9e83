// Stage 4, accessors: they carry the strides, so any layout is read in place, with no copy.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include "checks.h"

// With rows as the outer loop, the inner loop moves through neighbouring addresses of a
// row-major input.
template <typename T>
void add_rows(at::TensorAccessor<const T, 2> x, at::TensorAccessor<T, 2> sums, int64_t block) {
  for (int64_t row = 0; row < x.size(0); ++row) {
    for (int64_t col = 0; col < x.size(1); ++col) {
      sums[row / block][col] += x[row][col];
    }
  }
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
