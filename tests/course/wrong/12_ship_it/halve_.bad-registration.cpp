#define TORCH_TARGET_VERSION 0x020B000000000000

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

template <typename T>
void halve_each(const Tensor& x) {
  T* data = x.mutable_data_ptr<T>();
  const int64_t count = x.size(0), stride = x.stride(0);
  for (int64_t i = 0; i < count; ++i) data[i * stride] /= 2;
}

void halve_(const Tensor& x) {
  STD_TORCH_CHECK(x.dim() == 1, "x must be a vector");
  if (x.scalar_type() == ScalarType::Double) {
    halve_each<double>(x);
  } else {
    halve_each<float>(x);
  }
}

STABLE_TORCH_LIBRARY(exercise, m) {
  m.def("halve_(Tensor x) -> ()");
}

STABLE_TORCH_LIBRARY_IMPL(exercise, CPU, m) {
  m.impl("halve_", TORCH_BOX(&halve_));
}
