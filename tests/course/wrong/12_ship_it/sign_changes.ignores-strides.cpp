#define TORCH_TARGET_VERSION 0x020B000000000000

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

int64_t sign_changes(const Tensor& x) {
  STD_TORCH_CHECK(x.dim() == 1, "x must be a vector");
  const float* in = x.const_data_ptr<float>();
  const int64_t count = x.size(0), stride = 1;
  int64_t changes = 0;
  for (int64_t i = 1; i < count; ++i) changes += (in[(i - 1) * stride] < 0) != (in[i * stride] < 0);
  return changes;
}

STABLE_TORCH_LIBRARY(exercise, m) {
  m.def("sign_changes(Tensor x) -> int");
}

STABLE_TORCH_LIBRARY_IMPL(exercise, CPU, m) {
  m.impl("sign_changes", TORCH_BOX(&sign_changes));
}
