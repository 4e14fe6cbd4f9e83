// The arguments of index_select, checked the same way by every stage.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <functional>

#include "../common/checks.h"

// Returns `dim` counted from the front. The index's values are checked apart, by check_in_range.
inline int64_t check_index_select(const at::Tensor& x, int64_t dim, const at::Tensor& index) {
  check_floating(x, "x");
  TORCH_CHECK_VALUE(x.dim() >= 1, "x must have at least one dimension");
  TORCH_CHECK_INDEX(-x.dim() <= dim && dim < x.dim(), "dim must be from ", -x.dim(), " to ",
                    x.dim() - 1, ", got ", dim);
  TORCH_CHECK_VALUE(index.dim() == 1, "index must have one dimension, got shape ", index.sizes());
  TORCH_CHECK_TYPE(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
                   "index must be int64 or int32, got ", index.scalar_type());
  TORCH_CHECK(index.device() == x.device(), "index must be on the device of x, ", x.device(),
              ", got ", index.device());
  return dim < 0 ? dim + x.dim() : dim;
}

inline at::DimVector selected_shape(const at::Tensor& x, int64_t dim, const at::Tensor& index) {
  at::DimVector shape(x.sizes());
  shape[dim] = index.numel();
  return shape;
}

inline void check_selected_out(const at::Tensor& x, int64_t dim, const at::Tensor& index,
                               const at::Tensor& out) {
  check_like(out, "out", x, "x");
  check_shape(out, "out", selected_shape(x, dim, index));
  check_writable(out, "out");
  TORCH_CHECK(!may_overlap(out, index), "out must not overlap index");
}

// Returns the index as contiguous int64. It reads the values, so `index` must be on the CPU.
inline at::Tensor check_in_range(const at::Tensor& index, int64_t size) {
  const at::Tensor dense =
      (index.scalar_type() == at::kLong ? index : index.to(at::kLong)).contiguous();
  const int64_t* values = dense.const_data_ptr<int64_t>();
  const int64_t count = dense.numel();
  // Counting has no early exit, so it vectorises. Only a failure looks for the culprit.
  auto is_bad = [=](int64_t value) { return (value < 0) | (value >= size); };
  auto count_bad = [=](int64_t begin, int64_t end, int64_t) -> int64_t {
    return std::count_if(values + begin, values + end, is_bad);
  };
  if (at::parallel_reduce(0, count, 32768, int64_t{0}, count_bad, std::plus<>()) > 0) {
    const int64_t* bad = std::find_if(values, values + count, is_bad);
    TORCH_CHECK_INDEX(false, "index[", bad - values, "] is ", *bad,
                      ", out of range for a dimension of size ", size);
  }
  return dense;
}

// For the stages that take only a matrix, and cannot read and write the same memory.
inline void check_matrices(const at::Tensor& x, const at::Tensor& out) {
  TORCH_CHECK_VALUE(x.dim() == 2, "x must have shape [rows, cols], got ", x.sizes());
  TORCH_CHECK(!may_overlap(out, x), "out must not overlap x");
}
