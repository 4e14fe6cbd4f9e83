// The arguments of block_sum, checked the same way by every stage.
#pragma once

#include <ATen/ATen.h>

#include "../common/checks.h"

inline void check_block_sum(const at::Tensor& x, int64_t block) {
  TORCH_CHECK_VALUE(x.dim() == 2, "x must have shape [rows, cols], got ", x.sizes());
  check_floating(x, "x");
  TORCH_CHECK_VALUE(block >= 1, "block must be at least 1, got ", block);
}

// The last block may be short, so round up.
inline int64_t count_blocks(int64_t rows, int64_t block) {
  return rows / block + (rows % block != 0);
}

// `grad` is the gradient of the sums of an input with this many rows.
inline void check_block_sum_backward(const at::Tensor& grad, int64_t block, int64_t rows) {
  TORCH_CHECK_VALUE(grad.dim() == 2, "grad must have shape [blocks, cols], got ", grad.sizes());
  check_floating(grad, "grad");
  TORCH_CHECK_VALUE(block >= 1, "block must be at least 1, got ", block);
  TORCH_CHECK_VALUE(rows >= 0, "rows must not be negative, got ", rows);
  check_shape(grad, "grad", {count_blocks(rows, block), grad.size(1)});
}
