// The arguments of add, checked the same way by every stage.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>

#include "../common/checks.h"

inline void check_add(const at::Tensor& a, const at::Tensor& b) {
  check_floating(a, "a");
  check_like(b, "b", a, "a");
  check_shape(b, "b", a.sizes());
}

inline void check_add_out(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out) {
  check_add(a, b);
  check_like(out, "out", a, "a");
  check_shape(out, "out", a.sizes());
  check_writable(out, "out");
}

// Adding in place is safe: each element is read just before it is written. With any other
// overlap, a write could change an element that has yet to be read.
inline bool may_clobber(const at::Tensor& out, const at::Tensor& input) {
  const bool in_place =
      out.const_data_ptr() == input.const_data_ptr() && out.strides() == input.strides();
  return !in_place && may_overlap(out, input);
}

// For the stages that walk all three tensors with one flat index.
inline void check_flat(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out) {
  TORCH_CHECK(a.is_contiguous(), "a must be contiguous");
  TORCH_CHECK(b.is_contiguous(), "b must be contiguous");
  TORCH_CHECK(out.is_contiguous(), "out must be contiguous");
  TORCH_CHECK(!may_clobber(out, a) && !may_clobber(out, b), "out must not partly overlap a or b");
}

// A new sum is laid out like its inputs, so that all three are walked in the order they are
// stored. An expanded input has no order of its own.
inline at::Tensor empty_sum(const at::Tensor& a, const at::Tensor& b) {
  return at::empty_like(std::count(a.strides().begin(), a.strides().end(), 0) > 0 ? b : a);
}
