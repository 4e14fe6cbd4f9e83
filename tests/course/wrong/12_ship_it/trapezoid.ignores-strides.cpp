#define TORCH_TARGET_VERSION 0x020B000000000000

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

Tensor trapezoid(const Tensor& y, double dx) {
  STD_TORCH_CHECK(y.dim() == 2, "y must be a matrix");
  const float* in = y.const_data_ptr<float>();
  const int64_t rows = y.size(0), cols = y.size(1), down = cols, across = 1;
  Tensor areas = torch::stable::new_empty(y, {rows});
  float* out = areas.mutable_data_ptr<float>();
  for (int64_t row = 0; row < rows; ++row) {
    double total = 0;
    for (int64_t col = 1; col < cols; ++col) {
      total += in[row * down + (col - 1) * across] + in[row * down + col * across];
    }
    out[row] = total * dx / 2;
  }
  return areas;
}

STABLE_TORCH_LIBRARY(exercise, m) {
  m.def("trapezoid(Tensor y, float dx) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(exercise, CPU, m) {
  m.impl("trapezoid", TORCH_BOX(&trapezoid));
}
