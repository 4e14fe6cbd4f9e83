// Stage 3, data_ptr: ask for the address once, then read plain memory.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "checks.h"

// row * cols + col is where an element lies only if the rows are stored one after another.
void add_rows(const float* x, float* sums, int64_t rows, int64_t cols, int64_t block) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) {
      sums[row / block * cols + col] += x[row * cols + col];
    }
  }
}

at::Tensor block_sum(const at::Tensor& x, int64_t block) {
  check_block_sum(x, block);
  TORCH_CHECK_TYPE(x.scalar_type() == at::kFloat, "x must be float32, got ", x.scalar_type());
  at::Tensor sums = at::zeros({count_blocks(x.size(0), block), x.size(1)}, x.options());
  // This may be a copy. Giving it a name keeps it alive for as long as the pointer is used.
  const at::Tensor dense = x.contiguous();
  add_rows(dense.const_data_ptr<float>(), sums.data_ptr<float>(), x.size(0), x.size(1), block);
  return sums;
}

TORCH_LIBRARY(kernels, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("block_sum", block_sum);
}
