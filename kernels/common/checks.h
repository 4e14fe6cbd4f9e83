// Argument checks that several operators share. Every message names the argument.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <cstdint>
#include <utility>

inline void check_floating(const at::Tensor& tensor, const char* name) {
  TORCH_CHECK_TYPE(tensor.scalar_type() == at::kFloat || tensor.scalar_type() == at::kDouble, name,
                   " must be float32 or float64, got ", tensor.scalar_type());
}

// `tensor` must have the dtype and device of `model`.
inline void check_like(const at::Tensor& tensor, const char* name, const at::Tensor& model,
                       const char* model_name) {
  TORCH_CHECK_TYPE(tensor.scalar_type() == model.scalar_type(), name, " must have the dtype of ",
                   model_name, ", ", model.scalar_type(), ", got ", tensor.scalar_type());
  TORCH_CHECK(tensor.device() == model.device(), name, " must be on the device of ", model_name,
              ", ", model.device(), ", got ", tensor.device());
}

inline void check_shape(const at::Tensor& tensor, const char* name, at::IntArrayRef shape) {
  TORCH_CHECK_VALUE(tensor.sizes() == shape, name, " must have shape ", shape, ", got ",
                    tensor.sizes());
}

// Each element of an output needs its own address: taken from the smallest stride up, every
// dimension must step past all that the smaller ones reach.
inline void check_writable(const at::Tensor& out, const char* name) {
  if (out.is_contiguous()) return;
  c10::SmallVector<std::pair<int64_t, int64_t>, 6> dims;
  for (int64_t dim = 0; dim < out.dim(); ++dim) dims.emplace_back(out.stride(dim), out.size(dim));
  std::sort(dims.begin(), dims.end());
  int64_t reach = 0;
  for (auto [stride, size] : dims) {
    TORCH_CHECK_VALUE(size == 1 || stride > reach, name, " must not overlap itself, got shape ",
                      out.sizes(), " with strides ", out.strides());
    reach += stride * (size - 1);
  }
}

// Compares address ranges, since two storages can wrap one buffer, as from_numpy's do.
inline bool may_overlap(const at::Tensor& a, const at::Tensor& b) {
  if (a.numel() == 0 || b.numel() == 0) return false;
  auto first = [](const at::Tensor& t) { return reinterpret_cast<uintptr_t>(t.const_data_ptr()); };
  auto last = [&](const at::Tensor& t) {
    int64_t reach = 0;
    for (int64_t dim = 0; dim < t.dim(); ++dim) reach += t.stride(dim) * (t.size(dim) - 1);
    return first(t) + reach * t.element_size();
  };
  return first(a) <= last(b) && first(b) <= last(a);
}
