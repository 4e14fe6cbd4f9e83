// The backward kernel of the tuned stage.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Dispatch.h>

#include <algorithm>

#include "../common/huge_pages.h"
#include "../common/runs.h"
#include "checks.h"

// Every row of a block went into its sum once, so every row gets that sum's gradient.
inline at::Tensor block_sum_backward(const at::Tensor& grad, int64_t block, int64_t rows) {
  check_block_sum_backward(grad, block, rows);
  const int64_t cols = grad.size(1);
  const at::Tensor dense = grad.contiguous();
  const at::Tensor grad_x = on_huge_pages(at::empty({rows, cols}, grad.options()));
  AT_DISPATCH_FLOATING_TYPES(grad.scalar_type(), "block_sum_backward", [&] {
    const scalar_t* from = dense.const_data_ptr<scalar_t>();
    scalar_t* to = grad_x.data_ptr<scalar_t>();
    at::parallel_for(0, rows, kElementsPerThread / (cols + 1), [&](int64_t begin, int64_t end) {
      for_each_run(begin, end, block, [&](int64_t sum, int64_t skipped, int64_t count) {
        scalar_t* row = to + (sum * block + skipped) * cols;
        if (cols == 1) {
          std::fill_n(row, count, from[sum]);
        } else {
          for (; count > 0; --count) row = std::copy_n(from + sum * cols, cols, row);
        }
      });
    });
  });
  return grad_x;
}
