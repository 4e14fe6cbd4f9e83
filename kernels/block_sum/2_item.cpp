// Stage 2, item(): the Python loop, word for word in C++. Every [] still makes a tensor.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "checks.h"

void add_rows(const at::Tensor& x, at::Tensor& sums, int64_t block) {
  for (int64_t row = 0; row < x.size(0); ++row) {
    for (int64_t col = 0; col < x.size(1); ++col) {
      sums[row / block][col] += x[row][col].item<double>();
    }
  }
}

at::Tensor block_sum(const at::Tensor& x, int64_t block) {
  check_block_sum(x, block);
  at::Tensor sums = at::zeros({count_blocks(x.size(0), block), x.size(1)}, x.options());
  add_rows(x, sums, block);
  return sums;
}

TORCH_LIBRARY(kernels, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("block_sum", block_sum);
}
