// A decaying running total along each row: out[row][t] = x[row][t] + decay * out[row][t - 1].
// Replace it with your own loop.

// The oldest torch that the wheel must load in, 2.11. This also makes ATen's headers an error.
#define TORCH_TARGET_VERSION 0x020B000000000000

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/TensorAccessor.h>

#include <algorithm>

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

template <typename T>
using Matrix = torch::headeronly::HeaderOnlyTensorAccessor<T, 2>;

// The stable Tensor has no accessor(), so make one from its pointer, sizes and strides.
template <typename T>
Matrix<const T> reading(const Tensor& tensor) {
  return {tensor.const_data_ptr<T>(), tensor.sizes().data(), tensor.strides().data()};
}

template <typename T>
Matrix<T> writing(const Tensor& tensor) {
  return {tensor.mutable_data_ptr<T>(), tensor.sizes().data(), tensor.strides().data()};
}

// Waking a thread costs about as much as visiting this many elements.
constexpr int64_t kElementsPerThread = 32768;

template <typename T>
void scan_rows(Matrix<const T> in, Matrix<T> out, T decay, bool reversed) {
  const int64_t steps = in.size(1), grain = kElementsPerThread / std::max<int64_t>(steps, 1);
  torch::stable::parallel_for(0, in.size(0), grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      T total = 0;
      for (int64_t step = 0; step < steps; ++step) {
        const int64_t t = reversed ? steps - 1 - step : step;
        total = in[row][t] + decay * total;
        out[row][t] = total;
      }
    }
  });
}

Tensor scan(const Tensor& in, const char* name, double decay, bool reversed) {
  const ScalarType dtype = in.scalar_type();
  STD_TORCH_CHECK(in.dim() == 2, name, " must have 2 dimensions, got ", in.dim());
  STD_TORCH_CHECK(dtype == ScalarType::Float || dtype == ScalarType::Double, name,
                  " must be float32 or float64, got ", dtype);
  const Tensor out = torch::stable::new_empty(in, in.sizes());
  if (dtype == ScalarType::Float) {
    scan_rows<float>(reading<float>(in), writing<float>(out), decay, reversed);
  } else {
    scan_rows<double>(reading<double>(in), writing<double>(out), decay, reversed);
  }
  return out;
}

Tensor forward(const Tensor& x, double decay) {
  return scan(x, "x", decay, false);
}

// x[t] reaches every later output, so its gradient is the same total taken from the other end.
Tensor backward(const Tensor& grad, double decay) {
  return scan(grad, "grad", decay, true);
}

STABLE_TORCH_LIBRARY(my_operator_ops, m) {
  m.def("my_operator(Tensor x, float decay) -> Tensor");
  m.def("my_operator_backward(Tensor grad, float decay) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(my_operator_ops, CPU, m) {
  m.impl("my_operator", TORCH_BOX(&forward));
  m.impl("my_operator_backward", TORCH_BOX(&backward));
}
